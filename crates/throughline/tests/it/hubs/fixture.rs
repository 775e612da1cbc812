//! A hub that keeps a diary, and a live client for it.

use std::{
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{SinkExt, Stream, StreamExt, stream};
use serde_json::{Value, json};
use throughline::{Anonymous, Mcp, Router, Visibility, mcp_tool};
use throughline_signalr::{ClientStream, Context, HubError, HubHandle, HubServer, hub};
use tokio::{net::TcpStream, sync::Semaphore, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{self, Message},
};

use crate::support::{Admin, Server, User, eventually};

#[derive(Clone, Default)]
pub(super) struct Diary(Arc<Mutex<Vec<String>>>);

impl Diary {
    pub(super) fn note(&self, event: impl Into<String>) {
        self.0.lock().unwrap().push(event.into());
    }

    pub(super) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub(super) fn count(&self, event: &str) -> usize {
        let events = self.0.lock().unwrap();
        events.iter().filter(|noted| *noted == event).count()
    }

    pub(super) async fn until(&self, event: &str) {
        eventually(event, || self.count(event) > 0).await;
    }
}

struct NoteOnDrop(Diary);

impl Drop for NoteOnDrop {
    fn drop(&mut self) {
        self.0.note("dropped");
    }
}

struct RoomHub {
    diary: Diary,
    release: Arc<Semaphore>,
}

#[hub]
#[mcp_tool(all)]
impl RoomHub {
    #[hub(on_connect)]
    async fn connected(&self, context: Context) -> Result<(), HubError> {
        if context.user_id() == Some("banned") {
            return Err(HubError::new("You are banned."));
        }
        self.diary.note("connected");
        context.join("room");
        context.join(context.connection_id());
        Ok(context.caller().send("welcome", ()).await?)
    }

    #[hub(on_disconnect)]
    async fn disconnected(&self) {
        self.diary.note("disconnected");
    }

    /// Adds.
    async fn add(&self, a: i64, b: Option<i64>) -> i64 {
        a + b.unwrap_or(1)
    }

    /// Broadcasts.
    async fn say(&self, user: User, context: Context, text: String) -> Result<Value, HubError> {
        context.all().send("said", (&text,)).await?;
        context.group("room").send("saidInRoom", (&text,)).await?;
        Ok(json!({ "user": user.0, "text": text }))
    }

    /// Is for administrators.
    async fn clear(&self, _: Admin) {
        self.diary.note("cleared");
    }

    /// Sends to its caller.
    async fn whisper(
        &self,
        context: Context,
        times: usize,
        result_bytes: usize,
    ) -> Result<String, HubError> {
        for number in 1..=times {
            context.caller().send("whisper", (number, "psst")).await?;
        }
        Ok("x".repeat(result_bytes))
    }

    /// Sends to a user, and to everyone else.
    async fn tell(&self, context: Context, user: String) -> Result<(), HubError> {
        context.others().send("rumour", ()).await?;
        Ok(context.user(user).send("told", ()).await?)
    }

    /// Fails, with a message or without.
    async fn fail(&self, message: Option<String>) -> Result<(), HubError> {
        Err(message.map_or_else(|| "secret".into(), HubError::new))
    }

    /// Panics.
    async fn panic(&self) {
        panic!("secret");
    }

    /// Counts, and fails at 3 if asked to.
    async fn count(
        &self,
        up_to: u64,
        fails: Option<bool>,
    ) -> impl Stream<Item = Result<u64, HubError>> {
        let watch = NoteOnDrop(self.diary.clone());
        stream::iter(1..=up_to).map(move |number| {
            let _ = &watch;
            if number == 3 && fails.is_some() {
                return Err(HubError::new("Lost count."));
            }
            Ok(number)
        })
    }

    /// Gives one item, and stays open.
    async fn ticker(&self) -> impl Stream<Item = u8> {
        stream::iter([1]).chain(stream::pending())
    }

    /// Takes a stream.
    async fn sum(&self, mut numbers: ClientStream<i64>, start: i64) -> Result<i64, HubError> {
        let mut sum = start;
        while let Some(number) = numbers.recv().await {
            sum += number?;
        }
        Ok(sum)
    }

    /// Asks its caller.
    async fn ask(&self, context: Context) -> Result<u8, HubError> {
        Ok(context.caller().invoke("question", ()).await?)
    }

    /// Ends when the test lets it.
    async fn wait(&self) -> Result<&'static str, HubError> {
        self.diary.note("waiting");
        self.release.acquire().await?.forget();
        Ok("released")
    }

    /// Never ends.
    #[mcp_tool]
    #[mcp_tool(name = "room_hang_briefly", timeout_seconds = 2)]
    async fn hang(&self) {
        let _watch = NoteOnDrop(self.diary.clone());
        self.diary.note("hanging");
        pending().await
    }
}

struct OpsHub;

#[hub(guard = Admin)]
impl OpsHub {
    /// Has no guard of its own.
    #[mcp_tool]
    async fn status(&self) -> &'static str {
        "up"
    }
}

pub(super) struct Room {
    pub(super) diary: Diary,
    pub(super) release: Arc<Semaphore>,
    pub(super) handle: HubHandle,
    pub(super) router: Router,
}

impl Room {
    pub(super) fn new() -> Self {
        Self::with(|hub| hub)
    }

    pub(super) fn with(configure: impl FnOnce(HubServer) -> HubServer) -> Self {
        let (diary, release) = (Diary::default(), Arc::new(Semaphore::new(0)));
        let hub = HubServer::new(RoomHub {
            diary: diary.clone(),
            release: release.clone(),
        });
        let hub = configure(hub.identify(|user: Result<User, _>| Some(user.ok()?.0)));
        let handle = hub.handle();
        let ops = Router::new().hub("/ops", HubServer::new(OpsHub));
        let router = Router::new().hub("/hubs/room", hub).nest("/hubs", ops);
        Self {
            diary,
            release,
            handle,
            router,
        }
    }

    pub(super) fn mcp(&self) -> Mcp {
        publish(self.router.clone())
    }
}

pub(super) fn publish(router: Router) -> Mcp {
    let mcp = Mcp::new(router.mcp_gate::<User>())
        .anonymous(Anonymous::Tools)
        .visibility(Visibility::Authorized);
    #[cfg(feature = "remote")]
    let mcp = mcp.run_hub_tools_in_process();
    mcp
}

/// A WebSocket client that sends its token as browsers do.
pub(super) struct Live {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    unread: Vec<Value>,
}

impl Live {
    /// Fails with the status of a refusal.
    pub(super) async fn connect(server: &Server, hub: &str, token: &str) -> Result<Self, u16> {
        let url = format!("ws://{}/hubs/{hub}?access_token={token}", server.address);
        let mut live = match connect_async(url).await {
            Ok((socket, _)) => Self {
                socket,
                unread: Vec::new(),
            },
            Err(tungstenite::Error::Http(response)) => return Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        };
        live.send(json!({ "protocol": "json", "version": 1 })).await;
        assert_eq!(live.next().await, json!({}));
        Ok(live)
    }

    async fn send(&mut self, record: Value) {
        let frame = Message::text(format!("{record}\x1e"));
        self.socket.send(frame).await.unwrap();
    }

    async fn next(&mut self) -> Value {
        while self.unread.is_empty() {
            let frame = timeout(Duration::from_secs(30), self.socket.next()).await;
            let frame = frame.unwrap().unwrap().unwrap();
            let records = frame.to_text().unwrap().split_terminator('\x1e').rev();
            self.unread = records
                .map(|text| serde_json::from_str(text).unwrap())
                .collect();
        }
        self.unread.pop().unwrap()
    }

    /// The next record whose `key` is `value`.
    pub(super) async fn next_with(&mut self, key: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        loop {
            let record = self.next().await;
            if record[key] == value {
                return record;
            }
        }
    }

    /// Gives the completion.
    pub(super) async fn call(&mut self, target: &str, arguments: Value) -> Value {
        let call =
            json!({ "type": 1, "invocationId": "1", "target": target, "arguments": arguments });
        self.send(call).await;
        self.next_with("type", 3).await
    }
}
