//! `query_data`, `call_for_each`, and files `from` other tools. All three make calls of their own, each of
//! which is an ordinary call as the caller.

mod files;
mod for_each;
mod listings;
mod part;
mod query;
mod reader;
mod wish;

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::part::{Caller, Refusal};
use super::{
    Context, Fault, Message, Outcome, Querying, Server, querying::QUERY, run::Call,
    search::own_arguments,
};
use crate::{
    catalogue::Tool,
    execute::{Ending, Executed, Sequel},
    lasting::Lasting,
    limits::{Limits, Quota, deadline_after, within},
    tables::Arguments,
};

/// How long a query waits for its turn. A model often sends a few at once.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Queries {
    turns: Arc<Semaphore>,
    waiting: Quota,
}

impl Queries {
    pub(crate) fn boxed(limits: &Limits, lasting: &mut Lasting) -> Box<dyn Querying> {
        let turns = limits.queries_in_flight.min(Semaphore::MAX_PERMITS);
        Box::new(Self {
            turns: lasting.keep(("queries", turns), || Semaphore::new(turns).into()),
            waiting: Quota::lasting(lasting, "queries", limits.calls_in_flight),
        })
    }

    async fn turn(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        let turn = within(
            deadline_after(PATIENCE),
            pin!(self.turns.clone().acquire_owned()),
        )
        .await;
        turn.and_then(Result::ok).ok_or_else(busy)
    }
}

fn busy() -> Refusal {
    Ending::Failed
        .with_text("The server is busy with other queries; try again shortly.")
        .into()
}

impl Querying for Queries {
    fn describe(&self, name: &str) -> (&'static str, serde_json::Value) {
        if name == QUERY {
            listings::query()
        } else {
            listings::for_each()
        }
    }

    fn call<'a>(
        &'a self,
        server: &'a Server,
        name: &'a str,
        request: &'a Message<'a>,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Outcome<'static>, Fault>> {
        Box::pin(async move {
            if let Some(refusal) = server.refuse_caller(context, None) {
                return Ok(Outcome::Called(refusal));
            }
            let arguments = Arguments::parse(&own_arguments(request)?).unwrap_or_default();
            let caller = Caller::new(server, request, context);
            let outcome = match self.waiting.take() {
                None => Err(busy()),
                Some(_place) if name == QUERY => query::run(self, caller, arguments)
                    .await
                    .map(Outcome::Called),
                Some(_place) => for_each::run(self, caller, arguments).await,
            };
            Ok(outcome.unwrap_or_else(|refusal| Outcome::Called(refusal.into())))
        })
    }

    fn execute_with_files<'a>(
        &'a self,
        server: &'a Server,
        call: Call<'a>,
        sequel: Option<&'a Sequel>,
    ) -> BoxFuture<'a, Result<Executed, Fault>> {
        Box::pin(files::execute(self, server, call, sequel))
    }

    fn with_empty_files(&self, tool: &Tool, arguments: &str) -> Option<String> {
        files::emptied(tool, arguments)
    }
}
