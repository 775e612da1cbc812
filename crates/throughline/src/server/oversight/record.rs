use std::{
    fmt,
    net::IpAddr,
    time::{Duration, SystemTime},
};

use http::StatusCode;
use serde::{Serialize, Serializer, ser::SerializeStruct};
use serde_json::value::RawValue;

use super::arguments;
use crate::{
    access::{Forwarding, Principal},
    catalogue::Tool,
    server::{CallMethod, Context, Message},
};

/// One call, for [`Mcp::audit`](crate::Mcp::audit). Reading a resource, getting a prompt, completing an
/// argument and each request about a task are calls too.
///
/// It serializes as an object with `time`, `subject`, `address`, `method`, `tool`, `outcome`, `status`,
/// `duration_ms` and `may_have_written`, and with `client_id` and `trace_id` where those are known. The arguments are left out. With
/// [`Mcp::audit_before_writes`](crate::Mcp::audit_before_writes), both records of a write have one `write_id`.
pub struct CallRecord<'a> {
    pub(super) time: SystemTime,
    pub(super) duration: Duration,
    pub(super) method: CallMethod,
    pub(super) tool: Option<&'a Tool>,
    /// A name that the server gave, and no caller: that of the tool, or of a stand-in.
    pub(super) own_name: Option<&'a str>,
    pub(super) unknown_name: Option<String>,
    pub(super) outcome: CallOutcome,
    pub(super) status: Option<StatusCode>,
    pub(super) write_id: Option<u64>,
    pub(super) trace_id: Option<u128>,
    pub(super) may_have_written: bool,
    pub(super) result_bytes: usize,
    pub(super) request: &'a Message<'a>,
    pub(super) context: &'a Context,
    pub(super) forwarding: &'a Forwarding,
}

impl CallRecord<'_> {
    /// When the call began.
    #[must_use]
    pub fn time(&self) -> SystemTime {
        self.time
    }

    /// How long it took, without the gate and the sending of the answer.
    #[must_use]
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Who called, if the gate said.
    #[must_use]
    pub fn subject(&self) -> Option<&str> {
        self.principal().map(Principal::subject)
    }

    /// All that the gate said of the caller, such as its claims and its client.
    #[must_use]
    pub fn principal(&self) -> Option<&Principal> {
        self.context.caller.principal.as_ref()
    }

    /// The W3C trace that it belongs to, if it has a span in one or its client named one.
    #[must_use]
    pub fn trace_id(&self) -> Option<u128> {
        self.trace_id
    }

    /// Whether the caller had no credentials, and was let in by [`Mcp::anonymous`](crate::Mcp::anonymous).
    #[must_use]
    pub fn is_guest(&self) -> bool {
        self.context.caller.is_guest()
    }

    /// The peer of the connection, if the server has `ConnectInfo<SocketAddr>`. It may be a proxy.
    #[must_use]
    pub fn address(&self) -> Option<IpAddr> {
        self.context.caller.visitor.address()
    }

    /// The MCP method, such as `tools/call`.
    #[must_use]
    pub fn method(&self) -> &str {
        self.method.name()
    }

    /// The name of the tool, resource or prompt, also if a stand-in such as `call_read_tool` called it.
    /// If there is none of that name, this is the caller's own text.
    #[must_use]
    pub fn tool(&self) -> Option<&str> {
        self.own_name.or(self.unknown_name.as_deref())
    }

    /// How it ended.
    #[must_use]
    pub fn outcome(&self) -> CallOutcome {
        self.outcome
    }

    /// The status that the application answered with, if it did.
    #[must_use]
    pub fn status(&self) -> Option<StatusCode> {
        self.status
    }

    /// Whether a request that can change something was let through to the application.
    #[must_use]
    pub fn may_have_written(&self) -> bool {
        self.may_have_written
    }

    /// The bytes of text and data in the result.
    #[must_use]
    pub fn result_bytes(&self) -> usize {
        self.result_bytes
    }

    /// The arguments, with `"(redacted)"` for each value that is, or is named like, a credential. Past
    /// 16 KiB, only sizes are given. They are worked out by this call, and cost nothing otherwise.
    #[must_use]
    pub fn arguments(&self) -> Option<Box<RawValue>> {
        RawValue::from_string(arguments::masked(self)?).ok()
    }
}

impl Serialize for CallRecord<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = humantime::format_rfc3339_millis(self.time.max(SystemTime::UNIX_EPOCH));
        let client_id = self.principal().and_then(Principal::client_id);
        let optional = [
            client_id.is_some(),
            self.trace_id.is_some(),
            self.write_id.is_some(),
        ];
        let mut record = serializer.serialize_struct(
            "CallRecord",
            9 + optional.map(usize::from).iter().sum::<usize>(),
        )?;
        record.serialize_field("time", &format_args!("{time}"))?;
        record.serialize_field("subject", &self.subject())?;
        record.serialize_field("address", &self.address())?;
        record.serialize_field("method", self.method())?;
        record.serialize_field("tool", &self.tool())?;
        record.serialize_field("outcome", self.outcome.as_str())?;
        record.serialize_field("status", &self.status.map(|status| status.as_u16()))?;
        record.serialize_field("duration_ms", &(self.duration.as_micros() as f64 / 1e3))?;
        record.serialize_field("may_have_written", &self.may_have_written)?;
        if let Some(id) = client_id {
            record.serialize_field("client_id", id)?;
        }
        if let Some(id) = self.trace_id {
            record.serialize_field("trace_id", &format_args!("{id:032x}"))?;
        }
        if let Some(id) = self.write_id {
            record.serialize_field("write_id", &format_args!("{id:016x}"))?;
        }
        record.end()
    }
}

impl fmt::Debug for CallRecord<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallRecord")
            .field("subject", &self.subject())
            .field("tool", &self.tool())
            .field("outcome", &self.outcome)
            .finish_non_exhaustive()
    }
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallOutcome {
    /// It succeeded.
    Ok,
    /// The application answered with a failure.
    Error,
    /// The application could not be reached or did not answer, the server was busy, or a batch was used up.
    Failed,
    /// A rule or the need to sign in refused the caller, or the application did with 401 or 403.
    Refused,
    /// The caller was past its rate limit.
    RateLimited,
    /// The user did not confirm it, or could not be asked.
    Declined,
    /// It would have changed something while no record could be kept.
    AuditUnavailable,
    /// There is no such tool, resource, prompt or task.
    Unknown,
    /// The request was wrong, as in an argument. Nothing was sent.
    Invalid,
    /// The client was asked for a confirmation or an answer. The call that brings it has its own record.
    InputRequired,
    /// It began a task. Each poll has its own record.
    Accepted,
    /// The client cancelled it or went away, or the server stopped.
    Cancelled,
    /// It has not ended. It is a write that is about to be sent.
    Sending,
}

impl CallOutcome {
    /// Its name in records and metrics, such as `rate_limited`.
    #[must_use]
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Failed => "failed",
            Self::Refused => "refused",
            Self::RateLimited => "rate_limited",
            Self::Declined => "declined",
            Self::AuditUnavailable => "audit_unavailable",
            Self::Unknown => "unknown",
            Self::Invalid => "invalid",
            Self::InputRequired => "input_required",
            Self::Accepted => "accepted",
            Self::Cancelled => "cancelled",
            Self::Sending => "sending",
        }
    }
}
