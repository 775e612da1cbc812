//! Options for the official SDK's protocol layer.

use std::any::Any;

use rmcp::{ServerHandler, transport::StreamableHttpServerConfig};

use super::Mcp;
use crate::{protocol::official::RmcpTools, transport::OfficialOptions};

impl Mcp {
    /// Serves the endpoint through the official SDK's Streamable HTTP transport, stateless. The
    /// gate, the limits and the tools stay the same.
    pub fn rmcp(self) -> Self {
        self.with_rmcp(|_| {})
    }

    /// Serves through the SDK, and changes its transport options, such as sessions. Each request
    /// of a session is still authorized by its own credentials.
    pub fn rmcp_config(
        self,
        configure: impl FnOnce(StreamableHttpServerConfig) -> StreamableHttpServerConfig
        + Send
        + 'static,
    ) -> Self {
        self.with_rmcp(|options| options.configure.push(Box::new(configure)))
    }

    /// Serves through the SDK with your own handler, which has tools, prompts or resources of its
    /// own beside the published ones. `make` runs for each request, or for each session.
    ///
    /// The gate guards all of it. Anonymous callers can at most list what you add, and never use it.
    pub fn rmcp_handler<H: ServerHandler>(
        self,
        make: impl Fn(RmcpTools) -> H + Send + Sync + 'static,
    ) -> Self {
        self.with_rmcp(|options| options.set_handler(make))
    }

    fn with_rmcp(mut self, change: impl FnOnce(&mut OfficialOptions)) -> Self {
        let earlier = self
            .other_layer
            .take()
            .map(|options| options as Box<dyn Any>);
        let mut options: Box<OfficialOptions> = earlier
            .and_then(|options| options.downcast().ok())
            .unwrap_or_default();
        change(&mut options);
        self.other_layer = Some(options);
        self
    }
}
