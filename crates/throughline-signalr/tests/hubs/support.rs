//! A hub to test, and a client that speaks the protocol over a real WebSocket.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Request, StatusCode};
use axum::serve::Listener;
use futures_util::{SinkExt, Stream, StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use throughline_signalr::{
    ClientStream, Context, Error, HubError, HubHandle, HubServer, RouterExt, hub,
};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, duplex};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{WebSocketStream, client_async};
use tower::ServiceExt;

pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
pub(crate) const HANDSHAKE: &str = "{\"protocol\":\"json\",\"version\":1}\x1e";

#[derive(Clone, Default)]
pub(crate) struct Shared {
    pub(crate) events: Arc<Mutex<Vec<String>>>,
    pub(crate) revoked: Arc<Mutex<Vec<String>>>,
}

impl Shared {
    pub(crate) fn log(&self, event: impl Into<String>) {
        self.events.lock().unwrap().push(event.into());
    }

    pub(crate) fn events(&self) -> Vec<String> {
        self.events.lock().unwrap().clone()
    }
}

/// Like token claims, it is both an extractor and `Deserialize`. Its token is `NAME` or `NAME.x`.
#[derive(Deserialize)]
pub(crate) struct User(pub(crate) String);

impl FromRequestParts<Shared> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, shared: &Shared) -> Result<Self, StatusCode> {
        let header = parts
            .headers
            .get("authorization")
            .and_then(|value| value.to_str().ok());
        let name = header.and_then(|value| value.strip_prefix("Bearer ")?.split('.').next());
        name.map(str::to_owned)
            .filter(|name| !shared.revoked.lock().unwrap().contains(name))
            .map(Self)
            .ok_or(StatusCode::UNAUTHORIZED)
    }
}

struct TestHub(Shared);

#[hub(state = Shared)]
impl TestHub {
    #[hub(on_connect)]
    async fn connected(&self, context: Context) -> Result<(), HubError> {
        if context.user_id() == Some("banned") {
            return Err(HubError::new("You are banned."));
        }
        context.join("everyone");
        self.0.log("connected");
        Ok(())
    }

    #[hub(on_disconnect)]
    async fn disconnected(&self) {
        self.0.log("disconnected");
    }

    async fn my_name(&self, User(name): User) -> String {
        name
    }

    #[hub(name = "Address")]
    async fn uri(&self, context: Context) -> String {
        context.request().uri.to_string()
    }

    async fn note(&self, text: String, delay_ms: u64) {
        sleep(Duration::from_millis(delay_ms)).await;
        self.0.log(text);
    }

    async fn panic(&self) {
        panic!("secret");
    }

    async fn abort(&self, context: Context) {
        context.abort();
    }

    async fn flood(&self, context: Context, times: usize) -> Result<(), Error> {
        for _ in 0..times {
            context.caller().send("Part", ("x".repeat(100),)).await?;
        }
        Ok(())
    }

    async fn forever(&self) -> Result<impl Stream<Item = u8>, HubError> {
        Ok(stream::repeat(0))
    }

    async fn silent(&self) -> impl Stream<Item = u8> {
        stream::pending()
    }

    async fn drain(&self, delay_ms: u64, mut items: ClientStream<u32>) -> Result<u32, HubError> {
        sleep(Duration::from_millis(delay_ms)).await;
        let mut count = 0;
        while let Some(item) = items.recv().await {
            item.inspect_err(|error| self.0.log(error.to_string()))?;
            count += 1;
        }
        Ok(count)
    }

    async fn ask(&self, context: Context) -> Result<u32, HubError> {
        let answer = context.caller().invoke("Question", ()).await;
        answer.map_err(|error| HubError::new(error.to_string()))
    }

    async fn ask_then_drain(
        &self,
        context: Context,
        items: ClientStream<u32>,
    ) -> Result<(u32, u32), HubError> {
        Ok((self.ask(context).await?, self.drain(0, items).await?))
    }

    async fn repeat(&self, text: String, times: usize) -> String {
        text.repeat(times)
    }

    async fn id(&self, context: Context) -> String {
        context.connection_id().to_owned()
    }

    #[cfg(any())]
    async fn compiled_out(&self, _: Missing) {}
}

pub(crate) fn test_hub(shared: &Shared) -> HubServer<Shared> {
    HubServer::new(TestHub(shared.clone()))
        .identify(|user: Result<User, StatusCode>| Some(user.ok()?.0))
}

pub(crate) fn anonymous_hub(shared: &Shared) -> HubServer<Shared> {
    HubServer::new(TestHub(shared.clone()))
}

pub(crate) struct App {
    pub(crate) router: Router,
    pub(crate) handle: HubHandle,
    pub(crate) shared: Shared,
}

impl App {
    pub(crate) fn new(configure: impl FnOnce(HubServer<Shared>) -> HubServer<Shared>) -> Self {
        let shared = Shared::default();
        let hub = configure(test_hub(&shared));
        let handle = hub.handle();
        let router = Router::new()
            .hub("/hub", hub)
            .hub("/other", anonymous_hub(&shared))
            .with_state(shared.clone());
        Self {
            router,
            handle,
            shared,
        }
    }

    pub(crate) async fn http(
        &self,
        method: &str,
        uri: &str,
        token: Option<&str>,
        body: &str,
    ) -> (u16, String) {
        let mut request = Request::builder().method(method).uri(uri);
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.body(Body::from(body.to_owned())).unwrap();
        let response = self.router.clone().oneshot(request).await.unwrap();
        let status = response.status().as_u16();
        let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        (status, String::from_utf8(body.into()).unwrap())
    }

    /// Returns the query that opens the transport.
    pub(crate) async fn negotiate(&self, hub: &str, token: Option<&str>) -> String {
        let (status, body) = self
            .http(
                "POST",
                &format!("{hub}/negotiate?negotiateVersion=1"),
                token,
                "",
            )
            .await;
        assert_eq!(status, 200, "{body}");
        let reply: Value = serde_json::from_str(&body).unwrap();
        format!("?id={}", reply["connectionToken"].as_str().unwrap())
    }

    /// Returns the URI of a long-polling connection that has done its handshake.
    pub(crate) async fn long_polling(&self) -> String {
        let uri = format!("/hub{}", self.negotiate("/hub", None).await);
        self.http("GET", &uri, None, "").await;
        self.http("POST", &uri, None, HANDSHAKE).await;
        assert_eq!(
            self.http("GET", &uri, None, "").await,
            (200, "{}\x1e".to_owned())
        );
        uri
    }

    pub(crate) async fn connect(&self, query: &str) -> Socket {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, self.router.clone()).into_future());
        let path = format!("/hub{query}");
        Socket::open(stream.await.unwrap(), &path, HANDSHAKE).await
    }

    /// Serves one HTTP connection in memory. Unlike a real socket, it works while time is paused.
    pub(crate) fn pipe(&self) -> DuplexStream {
        let (client, server) = duplex(64 * 1024);
        tokio::spawn(axum::serve(OnePipe(Some(server)), self.router.clone()).into_future());
        client
    }

    pub(crate) async fn connect_by_pipe(&self) -> Socket {
        Socket::open(self.pipe(), "/hub", HANDSHAKE).await
    }

    pub(crate) async fn until_empty(&self) {
        let empty = async {
            while self.handle.connection_count() > 0 {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(PATIENCE, empty)
            .await
            .expect("a connection is left");
        assert_eq!(self.handle.group_count(), 0);
    }
}

struct OnePipe(Option<DuplexStream>);

impl Listener for OnePipe {
    type Io = DuplexStream;
    type Addr = ();

    async fn accept(&mut self) -> (DuplexStream, ()) {
        match self.0.take() {
            Some(pipe) => (pipe, ()),
            None => std::future::pending().await,
        }
    }

    fn local_addr(&self) -> std::io::Result<()> {
        Ok(())
    }
}

pub(crate) trait Io: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Io for T {}

pub(crate) struct Socket {
    pub(crate) socket: WebSocketStream<Box<dyn Io>>,
    unread: Vec<Value>,
}

pub(crate) fn call(target: &str, arguments: Value) -> Value {
    json!({ "type": 1, "invocationId": "a\"1", "target": target, "arguments": arguments })
}

pub(crate) fn records(records: impl IntoIterator<Item = Value>) -> String {
    let each = records.into_iter().map(|record| format!("{record}\x1e"));
    each.collect()
}

impl Socket {
    pub(crate) async fn open(stream: impl Io, path: &str, handshake: &str) -> Self {
        let stream: Box<dyn Io> = Box::new(stream);
        let opening = client_async(format!("ws://localhost{path}"), stream);
        let (mut socket, _) = opening.await.unwrap();
        socket.send(Message::text(handshake)).await.unwrap();
        let mut socket = Self {
            socket,
            unread: Vec::new(),
        };
        assert_eq!(socket.next().await, json!({}));
        socket
    }

    /// Sends the records in one frame.
    pub(crate) async fn send(&mut self, values: impl IntoIterator<Item = Value>) {
        let frame = Message::text(records(values));
        self.socket.send(frame).await.unwrap();
    }

    pub(crate) async fn next(&mut self) -> Value {
        while self.unread.is_empty() {
            let frame = timeout(PATIENCE, self.socket.next())
                .await
                .unwrap()
                .unwrap()
                .unwrap();
            let records = frame.to_text().unwrap().split_terminator('\x1e').rev();
            self.unread = records
                .map(|record| serde_json::from_str(record).unwrap())
                .collect();
        }
        self.unread.pop().unwrap()
    }

    pub(crate) async fn next_of_type(&mut self, kind: u8) -> Value {
        loop {
            let record = self.next().await;
            if record["type"] == kind {
                return record;
            }
        }
    }

    pub(crate) async fn call(&mut self, target: &str, arguments: Value) -> Value {
        self.send([call(target, arguments)]).await;
        self.next_of_type(3).await
    }
}

#[track_caller]
pub(crate) fn assert_error(record: &Value, expected: &str) {
    assert!(
        record["error"]
            .as_str()
            .is_some_and(|error| error.contains(expected)),
        "{record}"
    );
}
