use throughline_signalr::hub;

#[hub]
struct NotAnImpl;

struct OnATrait;
#[hub]
impl Default for OnATrait {
    fn default() -> Self {
        Self
    }
}

struct UnknownOption;
#[hub(gaurd = ())]
impl UnknownOption {}

struct TwoStates;
#[hub(state = (), state = u8)]
impl TwoStates {}

struct Helper;
#[hub]
impl Helper {
    fn helper(&self) {}
}

struct Generic;
#[hub]
impl Generic {
    async fn echo<T>(&self, _: T) {}
}

struct Borrowed;
#[hub]
impl Borrowed {
    async fn echo(&self, _: &str) {}
}

struct Unnamed;
#[hub]
impl Unnamed {
    async fn echo(&self, _: impl Send) {}
}

struct SameName;
#[hub]
impl SameName {
    async fn send_all(&self) {}
    #[hub(name = "sendall")]
    async fn other(&self) {}
}

struct EmptyName;
#[hub]
impl EmptyName {
    #[hub(name = "")]
    async fn send(&self) {}
}

struct TwoHooks;
#[hub]
impl TwoHooks {
    #[hub(on_connect)]
    async fn first(&self) {}
    #[hub(on_connect)]
    async fn second(&self) {}
}

struct NamedHook;
#[hub]
impl NamedHook {
    #[hub(on_connect, name = "Connect")]
    async fn connected(&self) {}
}

struct HookWithArguments;
#[hub]
impl HookWithArguments {
    #[hub(on_connect)]
    async fn connected(&self, _: u8, _: u8) {}
}

struct GuardOnMethod;
#[hub]
impl GuardOnMethod {
    #[hub(guard = ())]
    async fn send(&self) {}
}

struct UnknownMethodOption;
#[hub]
impl UnknownMethodOption {
    #[hub(anonymous)]
    async fn send(&self) {}
}

fn main() {}
