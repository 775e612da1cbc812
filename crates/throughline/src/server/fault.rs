use http::StatusCode;

use crate::{
    access::{Busy, Challenge},
    execute::{Ending, InvalidArguments},
};

/// The error codes of JSON-RPC and of MCP.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Code {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    /// Only legacy revisions have this one.
    ResourceNotFound = -32002,
    HeaderMismatch = -32020,
    MissingCapability = -32021,
    UnsupportedVersion = -32022,
}

/// A JSON-RPC error, and the HTTP status that it has when it is the whole answer.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) status: StatusCode,
    pub(crate) code: Code,
    pub(crate) message: String,
    /// JSON text.
    pub(crate) data: Option<String>,
    /// The transport sends this instead, if it can still choose the HTTP status.
    pub(crate) challenge: Option<Box<Challenge>>,
    /// How far the call got, for its record.
    pub(crate) ending: Ending,
}

impl Fault {
    pub(crate) fn new(status: StatusCode, code: Code, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
            data: None,
            challenge: None,
            ending: Ending::Unsent,
        }
    }

    pub(crate) fn bad_request(code: Code, message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub(crate) fn invalid_request(status: StatusCode, message: impl Into<String>) -> Self {
        Self::new(status, Code::InvalidRequest, message)
    }

    pub(super) fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(StatusCode::OK, Code::InvalidParams, message)
    }
}

impl From<InvalidArguments> for Fault {
    fn from(InvalidArguments(message): InvalidArguments) -> Self {
        Self::invalid_params(message)
    }
}

impl From<Busy> for Fault {
    fn from(_: Busy) -> Self {
        Self::new(StatusCode::OK, Code::InternalError, Busy::MESSAGE)
    }
}
