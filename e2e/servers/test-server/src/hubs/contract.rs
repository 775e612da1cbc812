use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::{Stream, StreamExt, stream};
use serde_json::json;
use serde_json::value::RawValue;
use throughline_signalr::{ClientStream, Context, Error, HubError, Invocation, Next, Reply, hub};
use tokio::time::{sleep, timeout};

use super::auth::{Admin, User};

const SECRET: &str = "secret-detail";

#[derive(Default)]
pub(crate) struct ContractHub {
    cancelled: Mutex<HashSet<String>>,
}

type Notes = Mutex<Vec<String>>;

fn note(context: &Context, text: &str) {
    context
        .data::<Notes>()
        .lock()
        .unwrap()
        .push(text.to_owned());
}

struct RecordOnDrop<'a>(&'a ContractHub, String);

impl Drop for RecordOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cancelled.lock().unwrap().insert(self.1.clone());
    }
}

#[hub]
impl ContractHub {
    #[hub(on_connect)]
    async fn connected(&self, context: Context) -> Result<(), Error> {
        let me = context.connection_id();
        context.caller().send("Welcome", (me,)).await?;
        context
            .group("presence")
            .send("Connected", (me, context.user_id()))
            .await
    }

    #[hub(on_disconnect)]
    async fn disconnected(&self, context: Context) -> Result<(), Error> {
        let who = (context.connection_id(), context.user_id());
        context.group("presence").send("Disconnected", who).await
    }

    async fn echo(&self, value: Box<RawValue>) -> Box<RawValue> {
        value
    }

    async fn add(&self, a: i32, b: i32) -> i32 {
        a.wrapping_add(b)
    }

    async fn nothing(&self) {}

    async fn fail(&self, message: String) -> Result<(), HubError> {
        Err(HubError::new(message))
    }

    async fn crash(&self) -> std::io::Result<()> {
        Err(std::io::Error::other(SECRET))
    }

    async fn abort(&self, context: Context) {
        context.abort();
    }

    async fn note(&self, context: Context, text: String, delay_ms: u64) {
        sleep(Duration::from_millis(delay_ms)).await;
        note(&context, &text);
    }

    async fn notes(&self, context: Context) -> Vec<String> {
        context.data::<Notes>().lock().unwrap().clone()
    }

    async fn filtered(&self, context: Context, text: String) -> String {
        note(&context, &text);
        format!("method({text})")
    }

    async fn signed_in_only(&self, User(name): User, context: Context) -> &'static str {
        note(&context, "SignedInOnly");
        name
    }

    async fn admin_only(&self, Admin(name): Admin, context: Context) -> &'static str {
        note(&context, "AdminOnly");
        name
    }

    async fn who_am_i(
        &self,
        admin: Result<Admin, StatusCode>,
        context: Context,
    ) -> Result<(), Error> {
        let you = json!({ "connectionId": context.connection_id(), "user": context.user_id(), "isAdmin": admin.is_ok() });
        context.caller().send("YouAre", (you,)).await
    }

    async fn send_all(&self, context: Context, text: String) -> Result<(), Error> {
        context
            .all()
            .send("Message", (context.connection_id(), text))
            .await
    }

    async fn send_others(&self, context: Context, text: String) -> Result<(), Error> {
        context
            .others()
            .send("Message", (context.connection_id(), text))
            .await
    }

    async fn send_group(&self, context: Context, group: String, text: String) -> Result<(), Error> {
        context
            .group(group)
            .send("Message", (context.connection_id(), text))
            .await
    }

    async fn send_others_in_group(
        &self,
        context: Context,
        group: String,
        text: String,
    ) -> Result<(), Error> {
        context
            .others_in_group(group)
            .send("Message", (context.connection_id(), text))
            .await
    }

    async fn send_user(&self, context: Context, user: String, text: String) -> Result<(), Error> {
        context
            .user(user)
            .send("Message", (context.connection_id(), text))
            .await
    }

    async fn send_connection(
        &self,
        context: Context,
        id: String,
        text: String,
    ) -> Result<(), Error> {
        context
            .client(&id)
            .send("Message", (context.connection_id(), text))
            .await
    }

    async fn join(&self, context: Context, group: String) {
        context.join(&group);
    }

    async fn leave(&self, context: Context, group: String) {
        context.leave(&group);
    }

    async fn count(&self, n: i32, delay_ms: u64) -> impl Stream<Item = i32> {
        spaced(1..=n, delay_ms)
    }

    async fn count_then_fail(
        &self,
        n: i32,
        expected: bool,
    ) -> impl Stream<Item = Result<i32, HubError>> {
        let error = if expected {
            HubError::new("stream broke")
        } else {
            std::io::Error::other(SECRET).into()
        };
        stream::iter((1..=n).map(Ok).chain([Err(error)]))
    }

    async fn endless(&self, key: String) -> impl Stream<Item = i32> {
        let record = RecordOnDrop(self, key);
        spaced(1..=i32::MAX, 20).inspect(move |_| {
            let _held = &record;
        })
    }

    async fn was_cancelled(&self, key: String) -> bool {
        self.cancelled.lock().unwrap().contains(&key)
    }

    async fn sum(&self, start: i32, mut numbers: ClientStream<i32>) -> Result<i32, HubError> {
        let mut sum = start;
        while let Some(number) = numbers.recv().await {
            sum = sum.wrapping_add(number?);
        }
        Ok(sum)
    }

    async fn ask(
        &self,
        context: Context,
        id: String,
        question: String,
    ) -> Result<String, HubError> {
        let client = context.client(&id);
        match timeout(
            Duration::from_secs(10),
            client.invoke::<String>("Question", (question,)),
        )
        .await
        {
            Ok(Ok(answer)) => Ok(format!("answer:{answer}")),
            _ => Err(HubError::new("no answer")),
        }
    }
}

fn spaced(numbers: impl Iterator<Item = i32>, delay_ms: u64) -> impl Stream<Item = i32> {
    stream::iter(numbers).then(move |number| async move {
        if number > 1 && delay_ms > 0 {
            sleep(Duration::from_millis(delay_ms)).await;
        }
        number
    })
}

pub(crate) async fn filter(call: Invocation, next: Next) -> Result<Reply, HubError> {
    if call.method() != "Filtered" {
        return next.run().await;
    }
    if call.argument::<String>(0)? == "blocked" {
        return Err(HubError::new("blocked by filter"));
    }
    let result: String = next.run().await?.parse()?;
    Reply::new(format!("filter({result})"))
}

pub(crate) struct SecureHub;

#[hub(guard = User)]
impl SecureHub {
    async fn name(&self, context: Context) -> Option<String> {
        context.user_id().map(str::to_owned)
    }

    /// It has no guard of its own, and nothing can lift the hub's.
    async fn open(&self) -> &'static str {
        "open"
    }
}
