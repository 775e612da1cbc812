//! The MCP server: it admits a request, and answers each method in one place. The protocol layers
//! only translate to and from it.

mod abilities;
mod asking;
mod call;
mod completion;
mod context;
mod dispatch;
mod fault;
mod instructions;
mod introduction;
mod list;
mod listen;
mod location;
mod message;
mod method;
pub(crate) mod oversight;
mod prompts;
#[cfg(feature = "query")]
pub(crate) mod queries;
mod querying;
mod resources;
mod run;
mod seal;
mod search;
mod spans;
mod stand_ins;
mod tasks;
mod trail;

use std::sync::Arc;

use axum::response::Response;
use throughline_base::OnceAMinute;

pub(crate) use abilities::{Abilities, CAPABILITIES_KEY, SESSION_HEADER};
pub(crate) use asking::{Asking, Line, Spent, Waiting};
pub(crate) use context::{ClientProfile, Context, Era, LEGACY, MODERN, REVISIONS};
pub(crate) use dispatch::Outcome;
pub(crate) use fault::{Code, Fault};
pub(crate) use introduction::{Identity, Introduction};
pub(crate) use list::Page;
pub(crate) use listen::{Listener, Succession};
pub(crate) use message::Message;
pub(crate) use method::{CallMethod, LISTEN, Method};
pub(crate) use oversight::Oversight;
pub use oversight::{CallOutcome, CallRecord};
pub(crate) use querying::Querying;
pub(crate) use seal::{Cipher, NO_CIPHER};
pub(crate) use stand_ins::own_names;

use crate::{
    access::{Admission, Anonymous, Lister, Principal, Visitor},
    catalogue::Catalogue,
    execute::{Executor, Progress},
    limits::Limits,
};

pub(crate) struct Server {
    pub(crate) introduction: Introduction,
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) page_size: usize,
    pub(crate) limits: Limits,
    pub(crate) oversight: Option<Oversight>,
    pub(crate) querying: Option<Box<dyn Querying>>,
    pub(crate) admission: Admission,
    pub(crate) lister: Lister,
    pub(crate) executor: Executor,
    pub(crate) cipher: Arc<Cipher>,
    pub(crate) waiting: Arc<Waiting>,
    pub(crate) spent: Arc<Spent>,
    /// Present if this server can be replaced by a reload.
    pub(crate) succession: Option<Succession>,
    pub(crate) quiet: OnceAMinute,
}

impl Server {
    /// Runs the gate, before the request's body is read. This is the only way to get a `Context`.
    pub(crate) async fn admit(&self, visitor: Visitor) -> Result<Context, Response> {
        let caller = Arc::new(self.admission.admit(visitor).await?);
        let catalogue = self.catalogue.clone();
        if self.admission.anonymous == Anonymous::Tools {
            Box::pin(self.lister.log_open_tools_once(&caller, catalogue.all())).await;
        }
        let context = Context {
            caller,
            catalogue,
            client: ClientProfile::default(),
            progress: Progress::default(),
            batch: None,
            trail: None,
        };
        if let Some(cause) = context
            .missing_claim()
            .filter(|_| self.quiet.is_due("claim"))
        {
            let subject = context.caller.principal.as_ref().map(Principal::subject);
            tracing::warn!(subject, "{cause} (logged at most once a minute)");
        }
        Ok(context)
    }
}
