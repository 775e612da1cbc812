use std::{any::Any, sync::Arc};

use axum::extract::{Request, State};
use throughline_signalr::{
    AccessTokenLayer, HubServer,
    embedding::{Method, Role, into_endpoint},
};
use tower::Layer;

use super::{record::RoutedHub, router::Router};
use crate::source::{
    annotation::Annotation,
    application::{BoxService, Wrapper},
    shadow,
};

#[derive(Debug)]
pub(crate) struct HubMethod {
    pub(crate) index: MethodIndex,
    /// The name by which SignalR clients invoke the method.
    pub(crate) name: &'static str,
    pub(crate) returns_stream: bool,
    /// One for each of the annotation's arguments.
    pub(crate) parameters: Vec<(&'static str, Role)>,
    pub(crate) annotation: Arc<Annotation>,
}

/// A request extension that tells a hub's stub which method's guards to run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MethodIndex(usize);

impl<S: Clone + Send + Sync + 'static> Router<S> {
    /// Serves a SignalR hub at `path`, and publishes its `#[mcp_tool]` methods.
    ///
    /// Each tool call opens an in-memory connection through the application's layers, as the MCP
    /// caller. The hub's guards, filters and hooks run as they do for a live client.
    ///
    /// ```
    /// use throughline::{Router, mcp_tool};
    /// use throughline_signalr::{Context, Error, HubServer, hub};
    ///
    /// struct ChatHub;
    ///
    /// #[hub]
    /// impl ChatHub {
    ///     /// Sends a message to everyone in the room.
    ///     #[mcp_tool]
    ///     async fn send_message(&self, context: Context, text: String) -> Result<(), Error> {
    ///         context.all().send("message", (text,)).await
    ///     }
    /// }
    ///
    /// let api: Router = Router::new().hub("/hubs/chat", HubServer::new(ChatHub));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`route`](Self::route) does, if `path` or `{path}/negotiate` is invalid or taken.
    #[track_caller]
    pub fn hub(mut self, path: &str, hub: HubServer<S>) -> Self {
        let endpoint = into_endpoint(hub);
        let methods = endpoint.definition().methods.iter().enumerate();
        let methods: Vec<_> = methods.filter_map(HubMethod::if_tool).collect();
        self.real = endpoint.clone().mount(self.real, path);
        if !methods.is_empty() {
            let stub = async move |State(state): State<S>, request: Request| {
                let (mut parts, _) = request.into_parts();
                let method = parts.extensions.get().map(|MethodIndex(index)| *index);
                let verdict = endpoint.check_guards(method, &mut parts, &state).await;
                verdict.map(|()| shadow::reached())
            };
            self.shadow = self.shadow.route(path, axum::routing::post(stub));
        }
        self.record.hubs.push(RoutedHub {
            path: path.to_owned(),
            methods,
        });
        self
    }
}

impl RoutedHub {
    pub(crate) fn tools(&self) -> impl Iterator<Item = Arc<HubMethod>> {
        self.methods
            .iter()
            .filter_map(|method| method.clone().downcast().ok())
    }
}

impl HubMethod {
    fn if_tool<S>((index, method): (usize, &Method<S>)) -> Option<Arc<dyn Any + Send + Sync>> {
        let annotation: &Arc<Annotation> = method.annotation.as_ref()?.downcast_ref()?;
        let parameters = method.parameters.iter();
        Some(Arc::new(Self {
            index: MethodIndex(index),
            name: method.name,
            returns_stream: method.returns_stream,
            parameters: parameters.map(|each| (each.name, each.role)).collect(),
            annotation: annotation.clone(),
        }))
    }
}

impl Router {
    /// Lets every layer see a browser's `access_token` as a bearer token, on hub paths.
    pub(crate) fn accept_access_tokens(&mut self, wrappers: &mut Vec<Wrapper>) {
        if self.record.hubs.is_empty() {
            return;
        }
        let layer = AccessTokenLayer::new(self.record.hubs.iter().map(|hub| &hub.path));
        self.real = std::mem::take(&mut self.real).layer(layer.clone());
        // The wrappers run before routing and need the token too. Without `MatchedPath`, the layer
        // recognises only hub paths that have no parameter, so the copy inside the router stays.
        if !wrappers.is_empty() {
            wrappers.push(Arc::new(move |inner| BoxService::new(layer.layer(inner))));
        }
    }
}
