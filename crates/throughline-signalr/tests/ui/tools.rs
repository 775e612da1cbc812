use throughline_macros::mcp_tool;
use throughline_signalr::hub;

struct Hooked;

#[hub]
impl Hooked {
    #[hub(on_connect)]
    #[mcp_tool]
    async fn connected(&self) {}
}

struct Misspelled;

#[hub]
impl Misspelled {
    #[mcp_tool(timeout_seconds = 0)]
    async fn send(&self, #[mcp(name = "words")] _text: String) {}
}

fn main() {}
