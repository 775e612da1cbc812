//! Tells the clients that listen when a reload has changed their lists.

use std::{
    hash::{DefaultHasher, Hasher},
    sync::{Arc, Weak},
};

use http::StatusCode;
use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, sleep_until},
};

use super::{ClientProfile, Code, Context, Fault, LISTEN, Line, Message, Server, list::List};
use crate::{
    access::Caller,
    execute::Progress,
    json,
    lasting::Lasting,
    limits::{Limits, OwnedPermit, Quota, deadline_after},
};

const ID_KEY: &str = "io.modelcontextprotocol/subscriptionId";
/// The id is kept for as long as the subscription lasts.
const MOST_ID_BYTES: usize = 256;
/// After a reload the listeners take turns to compare their lists, so that calls do not queue behind them all.
const COMPARISONS_AT_ONCE: usize = 4;

/// What a client can ask to be told about.
struct Topic {
    filter: &'static str,
    notification: &'static str,
    lists: &'static [List],
}

static TOPICS: [Topic; 3] = [
    Topic {
        filter: "toolsListChanged",
        notification: "notifications/tools/list_changed",
        lists: &[List::Tools],
    },
    Topic {
        filter: "resourcesListChanged",
        notification: "notifications/resources/list_changed",
        lists: &[List::Resources, List::Templates],
    },
    Topic {
        filter: "promptsListChanged",
        notification: "notifications/prompts/list_changed",
        lists: &[List::Prompts],
    },
];

/// What a server that can be reloaded shares with those that replace it.
pub(crate) struct Succession {
    /// Whether the capabilities say `listChanged`. Legacy clients are told nothing without that.
    pub(crate) is_announced: bool,
    latest: watch::Sender<Latest>,
    listeners: Quota,
    /// Guests get half of the places, so that they cannot shut out those who have signed in.
    guests: Quota,
    turns: Arc<Semaphore>,
}

#[derive(Default)]
struct Latest {
    server: Weak<Server>,
    is_stopping: bool,
}

impl Succession {
    pub(crate) fn new(is_announced: bool, limits: &Limits, lasting: &mut Lasting) -> Self {
        Self {
            is_announced,
            latest: lasting.keep((), watch::Sender::default),
            listeners: Quota::lasting(lasting, "listeners", limits.listeners),
            guests: Quota::lasting(lasting, "listening guests", limits.listeners.div_ceil(2)),
            turns: lasting.keep("comparisons", || Semaphore::new(COMPARISONS_AT_ONCE).into()),
        }
    }

    pub(crate) fn end_subscriptions(&self) {
        self.latest.send_modify(|latest| latest.is_stopping = true);
    }
}

impl Server {
    pub(crate) fn announces_changes(&self) -> bool {
        (self.succession.as_ref()).is_some_and(|succession| succession.is_announced)
    }

    /// Makes this the latest server, and wakes the listeners.
    pub(crate) fn take_over(self: &Arc<Self>) {
        if let Some(Succession { latest, .. }) = &self.succession {
            latest.send_modify(|latest| latest.server = Arc::downgrade(self));
        }
    }

    /// The server that has replaced this one, or else this one.
    pub(crate) fn latest(self: &Arc<Self>) -> Arc<Self> {
        let succession = self.succession.as_ref();
        let latest = succession.and_then(|shared| shared.latest.borrow().server.upgrade());
        latest.unwrap_or_else(|| self.clone())
    }

    /// `subscriptions/listen`.
    pub(super) async fn subscribe(
        &self,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Listener, Fault> {
        if !context.client.takes_notifications {
            let advice = "Accept `text/event-stream` to be sent notifications";
            return Err(Fault::invalid_request(StatusCode::NOT_ACCEPTABLE, advice));
        }
        let id = request.id.filter(|id| id.len() <= MOST_ID_BYTES);
        let id = id.ok_or_else(|| {
            let advice = format!("A subscription's `id` may have at most {MOST_ID_BYTES} bytes");
            Fault::bad_request(Code::InvalidRequest, advice)
        })?;
        let filter = request.param("notifications").and_then(json::members);
        let filter =
            filter.ok_or_else(|| Fault::invalid_params("`notifications` must be an object"))?;
        let mut wanted = [false; 3];
        for (Topic { filter: key, .. }, is_wanted) in TOPICS.iter().zip(&mut wanted) {
            *is_wanted = match json::member(&filter, key) {
                Some("true") => true,
                None | Some("false" | "null") => false,
                Some(_) => return Err(Fault::invalid_params(format!("`{key}` must be a boolean"))),
            };
        }
        self.listener(wanted, Some(id), context).await
    }

    /// A legacy client asks for nothing, and is told about each list that the capabilities name.
    pub(crate) async fn legacy_listener(&self, context: &Context) -> Result<Listener, Fault> {
        let offer = context.catalogue.offer();
        let wanted = [offer.tools, offer.resources, offer.prompts];
        self.listener(wanted, None, context).await
    }

    async fn listener(
        &self,
        wanted: [bool; 3],
        id: Option<&str>,
        context: &Context,
    ) -> Result<Listener, Fault> {
        let unavailable = |cause| {
            let message = format!("The server {cause}; listen again later");
            let status = StatusCode::SERVICE_UNAVAILABLE;
            Fault::new(status, Code::InternalError, message)
        };
        let succession = self.succession.as_ref();
        let succession = succession.filter(|shared| !shared.latest.borrow().is_stopping);
        let succession = succession.ok_or_else(|| unavailable("is stopping"))?;
        let guests = context.caller.is_guest().then_some(&succession.guests);
        let quotas = guests.into_iter().chain([&succession.listeners]);
        let places: Option<Vec<_>> = quotas.map(Quota::take_owned).collect();
        let places = places.ok_or_else(|| unavailable("has as many listeners as it may"))?;

        let mut latest = succession.latest.subscribe();
        // A reload may have come since this request was admitted.
        if !std::ptr::eq(latest.borrow_and_update().server.as_ptr(), self) {
            latest.mark_changed();
        }
        let mut topics = Vec::new();
        for (topic, is_wanted) in TOPICS.iter().zip(wanted) {
            if is_wanted {
                topics.push((topic, self.digest(topic, context).await));
            }
        }
        Ok(Listener {
            caller: context.caller.clone(),
            client: context.client,
            meta: id.map(|id| json::object([(ID_KEY, id)])),
            topics,
            latest,
            turns: succession.turns.clone(),
            // Over stdio the credentials are the process's own, and the input's end is the bound.
            deadline: (context.client.is_over_http)
                .then(|| deadline_after(self.limits.listen_time)),
            _places: places,
        })
    }

    /// A hash of every page that this caller would be given, or `None` if the server is too busy to list.
    async fn digest(&self, topic: &Topic, context: &Context) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        for &list in topic.lists {
            let mut cursor = None::<String>;
            loop {
                let params = cursor.iter().map(|cursor| ("cursor".into(), &**cursor));
                let request = Message {
                    id: None,
                    method: LISTEN.into(),
                    params: params.collect(),
                    meta: Vec::new(),
                };
                let page = self.list(list, &request, context).await.ok()?;
                let mut written = Vec::with_capacity(page.size_hint());
                json::write_object(&mut written, |result| page.write(result));
                hasher.write(&written);
                cursor = page.next_cursor().map(json::quote);
                if cursor.is_none() {
                    break;
                }
            }
        }
        Some(hasher.finish())
    }
}

/// One client that waits for changes. It holds no catalogue, so one that was replaced is freed.
pub(crate) struct Listener {
    caller: Arc<Caller>,
    client: ClientProfile,
    /// The `_meta` of a modern subscription's messages.
    meta: Option<String>,
    /// Each with the digest of what the client last knew.
    topics: Vec<(&'static Topic, Option<u64>)>,
    latest: watch::Receiver<Latest>,
    turns: Arc<Semaphore>,
    deadline: Option<Instant>,
    _places: Vec<OwnedPermit>,
}

impl Listener {
    /// Sends notifications until the line closes, the time is up or the server stops. For a modern
    /// subscription, it then gives the JSON text of the result.
    pub(crate) async fn serve(mut self, line: &Line) -> Option<String> {
        if self.meta.is_some() {
            let topics = self.topics.iter().map(|(topic, _)| (topic.filter, "true"));
            let topics = json::object(topics);
            let first = self.message("notifications/subscriptions/acknowledged", Some(&topics));
            // A closed line also ends the wait below.
            let _ = line.send(first).await;
        }
        let (deadline, mut stopping) = (self.deadline, self.latest.clone());
        tokio::select! {
            _ = self.report_changes(line) => {}
            () = line.closed() => {}
            () = async { drop(stopping.wait_for(|latest| latest.is_stopping).await) } => {}
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
        }
        let meta = self.meta?;
        Some(format!(r#"{{"resultType":"complete","_meta":{meta}}}"#))
    }

    async fn report_changes(&mut self, line: &Line) -> Option<()> {
        loop {
            self.latest.changed().await.ok()?;
            for topic in self.changed_topics().await? {
                let notification = self.message(topic.notification, None);
                line.send(notification).await.ok()?;
            }
        }
    }

    async fn changed_topics(&mut self) -> Option<Vec<&'static Topic>> {
        let _turn = self.turns.acquire().await.ok()?;
        // Otherwise one listener wakes the next, and the runtime does not look at its sockets in between.
        tokio::task::yield_now().await;
        let server = self.latest.borrow_and_update().server.upgrade()?;
        let context = Context {
            caller: self.caller.clone(),
            catalogue: server.catalogue.clone(),
            client: self.client,
            progress: Progress::default(),
            batch: None,
            trail: None,
        };
        let mut changed = Vec::new();
        for (topic, known) in &mut self.topics {
            let digest = server.digest(topic, &context).await;
            if std::mem::replace(known, digest) != digest || digest.is_none() {
                changed.push(*topic);
            }
        }
        Some(changed)
    }

    fn message(&self, method: &str, topics: Option<&str>) -> Vec<u8> {
        let meta = self.meta.as_deref();
        let params = json::object_of_some([("_meta", meta), ("notifications", topics)]);
        format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#).into_bytes()
    }
}
