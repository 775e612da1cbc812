//! Options for how a call reaches the application.

use std::{convert::Infallible, sync::Arc};

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use http::HeaderName;
use tower::{Layer, Service, ServiceExt, util::BoxCloneSyncService};

use super::Mcp;
use crate::{access::copy_extension, operation::headers, source::application::BoxService};

impl Mcp {
    /// Serves calls and ordinary requests with the router that a framework has finished, with all its layers.
    ///
    /// The router that was given to [`new`](Self::new) then only describes the tools. Its layers apply to the gate
    /// and to listings, and not to calls. Each of its tools must have the same route in `finished`.
    pub fn application(mut self, finished: axum::Router) -> Self {
        let finished = finished.with_state(());
        self.problems.extend(self.router.tools_missing_from(&finished).map(|tool| {
            format!(
                "{}: the application has no route `{}`; write it as the framework does, with its prefix, its parameters' names and any final slash",
                tool.annotation.place, tool.path
            )
        }));
        self.router.real = finished;
        self
    }

    /// Copies a header of the MCP request to the gate and to every call, as `Authorization` and
    /// W3C trace context are by default. No argument can then set it.
    ///
    /// Any client can write any header, so forward one such as `X-Tenant-Id` only if a gateway
    /// before this server sets it. `Cookie`, `X-User-*` and API keys count as credentials.
    pub fn forward_header(self, name: impl AsRef<str>) -> Self {
        self.forward(name.as_ref(), false)
    }

    /// Forwards a header that says who the caller is. A caller that sends it is not anonymous. The header
    /// is never sent to a service that the caller's credentials were not issued for.
    pub fn forward_credential(self, name: impl AsRef<str>) -> Self {
        self.forward(name.as_ref(), true)
    }

    fn forward(mut self, name: &str, is_credential: bool) -> Self {
        let forwarding = &mut self.forwarding;
        match HeaderName::try_from(name) {
            Err(_) => self.problems.push(format!(
                "`{name}` cannot be forwarded: it is not a header name"
            )),
            Ok(name) if headers::is_framing(&name) => {
                self.problems.push(format!(
                    "`{name}` cannot be forwarded: it describes the MCP message, not the caller"
                ));
            }
            Ok(name) if forwarding.credentials.contains(&name) => {}
            Ok(name) => {
                forwarding.other_headers.retain(|other| other != name);
                if is_credential || headers::is_credential(&name) {
                    forwarding.credentials.push(name);
                } else {
                    forwarding.other_headers.push(name);
                }
            }
        }
        self
    }

    /// Copies an extension of the MCP request to the gate and to calls in process, as `ConnectInfo` is by
    /// default. Use it for a value that your server adds to identify the caller, such as a TLS identity.
    /// It counts as a credential: a caller that has it is not anonymous, and the gate must refuse a
    /// request that has neither it nor a credential header.
    pub fn forward_extension<T: Clone + Send + Sync + 'static>(mut self) -> Self {
        self.forwarding.extensions.push(copy_extension::<T>);
        self
    }

    /// Whether every request but GET and HEAD carries a fresh `Idempotency-Key`. Default: true.
    pub fn idempotency_keys(mut self, adds_keys: bool) -> Self {
        self.forwarding.adds_idempotency_keys = adds_keys;
        self
    }

    /// Adds a layer that must run before routing, such as `NormalizePathLayer`. Ordinary requests,
    /// calls and dry runs all pass it. A later layer goes around an earlier one.
    pub fn wrap<L>(mut self, layer: L) -> Self
    where
        L: Layer<BoxCloneSyncService<Request, Response, Infallible>> + Send + Sync + 'static,
        L::Service: Service<Request, Response: IntoResponse, Error = Infallible, Future: Send + 'static>
            + Clone
            + Send
            + Sync
            + 'static,
    {
        self.wrappers.push(Arc::new(move |inner| {
            BoxService::new(layer.layer(inner).map_response(IntoResponse::into_response))
        }));
        self
    }
}
