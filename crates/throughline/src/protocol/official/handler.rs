//! The SDK has one trait method for each of MCP's methods. Each passes its request to the dispatcher.

use rmcp::{
    ErrorData, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CancelTaskParams, CompleteRequestParams,
        CompleteResult, DiscoverResult, GetPromptRequestParams, GetPromptResponse, GetTaskParams,
        GetTaskResult, InitializeRequestParams, InitializeResult, InputRequiredResult,
        ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
        MetaObject, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
        ServerConfig, Tool, UpdateTaskParams,
    },
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{RmcpTools, SdkContext, admitted, progress, translate};
use crate::{
    access::Challenge,
    json,
    server::{Era, Outcome},
};

type Page = Option<PaginatedRequestParams>;

#[derive(Deserialize)]
#[serde(untagged)]
enum OrAsking<T> {
    Asking(InputRequiredResult),
    Complete(T),
}

/// Generates a `ServerHandler` method that passes a paginated list request to `Server::dispatch`.
macro_rules! list_method {
    ($name:ident, $method:literal, $result:ty) => {
        async fn $name(&self, page: Page, sdk: SdkContext) -> Result<$result, ErrorData> {
            self.answer($method, page, &sdk).await
        }
    };
}

impl ServerHandler for RmcpTools {
    fn get_info(&self) -> ServerConfig {
        let server = self.server.latest();
        let introduction = &server.introduction;
        let capabilities = server.capabilities(server.catalogue.offer(), Era::Modern);
        let mut info = ServerConfig::new(translate::own_json(&capabilities));
        info.server_info = translate::own_json(&introduction.server_info);
        info.instructions = introduction
            .instructions
            .as_deref()
            .map(translate::own_json);
        info
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        sdk: SdkContext,
    ) -> Result<InitializeResult, ErrorData> {
        sdk.peer.set_peer_info(request.clone());
        let mut result = self.negotiate_initialize(&request)?;
        let (admitted, context) = admitted(&sdk, "initialize")?;
        let instructions = admitted.server.instructions(&context).await;
        result.instructions = instructions.as_deref().map(translate::own_json);
        Ok(result)
    }

    async fn discover(&self, sdk: SdkContext) -> Result<DiscoverResult, ErrorData> {
        self.answer("server/discover", (), &sdk).await
    }

    list_method!(list_tools, "tools/list", ListToolsResult);
    list_method!(list_prompts, "prompts/list", ListPromptsResult);
    list_method!(list_resources, "resources/list", ListResourcesResult);
    list_method! { list_resource_templates, "resources/templates/list", ListResourceTemplatesResult }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        sdk: SdkContext,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Ok(match self.answer("resources/read", request, &sdk).await? {
            OrAsking::Asking(asking) => ReadResourceResponse::InputRequired(asking),
            OrAsking::Complete(result) => ReadResourceResponse::Complete(result),
        })
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        sdk: SdkContext,
    ) -> Result<GetPromptResponse, ErrorData> {
        Ok(match self.answer("prompts/get", request, &sdk).await? {
            OrAsking::Asking(asking) => GetPromptResponse::InputRequired(asking),
            OrAsking::Complete(result) => GetPromptResponse::Complete(result),
        })
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        sdk: SdkContext,
    ) -> Result<CompleteResult, ErrorData> {
        self.answer("completion/complete", request, &sdk).await
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        sdk: SdkContext,
    ) -> Result<GetTaskResult, ErrorData> {
        self.answer("tasks/get", request, &sdk).await
    }

    async fn update_task(
        &self,
        request: UpdateTaskParams,
        sdk: SdkContext,
    ) -> Result<(), ErrorData> {
        self.answer("tasks/update", request, &sdk)
            .await
            .map(|IgnoredAny| ())
    }

    async fn cancel_task(
        &self,
        request: CancelTaskParams,
        sdk: SdkContext,
    ) -> Result<(), ErrorData> {
        self.answer("tasks/cancel", request, &sdk)
            .await
            .map(|IgnoredAny| ())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        // The SDK calls this on every tool call to check the `Mcp-Param-*` headers, which our transport
        // has already done. So we answer only if the application's own handler might need the tool.
        let catalogue = self
            .is_wrapped
            .then(|| self.server.latest().catalogue.clone())?;
        // The SDK does not say who asks, so a tool that not everyone may use is not given.
        let tool = (catalogue.tool(name)).filter(|tool| tool.permits(None))?;
        translate::written(|out| tool.write(out)).ok()
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        sdk: SdkContext,
    ) -> Result<CallToolResponse, ErrorData> {
        let (admitted, mut context) = admitted(&sdk, "tools/call")?;
        let parsed = request.arguments.map(Value::Object);
        // The client's own text has the exact digits, so it is used unless a handler changed the call.
        let is_unchanged =
            |text: &&str| !self.is_wrapped || serde_json::from_str::<Value>(text).ok() == parsed;
        let original = admitted.arguments.as_deref().filter(is_unchanged);
        let changed = parsed
            .filter(|_| original.is_none())
            .map(|parsed| parsed.to_string());
        let name = json::quote(&request.name);
        let responses = request
            .input_responses
            .and_then(|all| serde_json::to_string(&all).ok());
        let state = request.request_state.as_deref().map(json::quote);
        let params = translate::members([
            ("name", Some(&*name)),
            ("arguments", original.or(changed.as_deref())),
            ("inputResponses", responses.as_deref()),
            ("requestState", state.as_deref()),
        ]);

        let relay = progress::Relay::new(&mut context, &sdk);
        let calling = self.dispatch("tools/call", params, admitted, &context, &sdk);
        let (outcome, has_reported) = match relay {
            Some(relay) => Box::pin(relay.run_beside(calling, &sdk)).await,
            None => (calling.await, false),
        };
        let executed = match outcome? {
            Outcome::Called(executed) => executed,
            task @ Outcome::Task(_) => {
                return admitted
                    .written(&task, &context)
                    .map(CallToolResponse::Task);
            }
            asking => {
                return admitted
                    .written(&asking, &context)
                    .map(CallToolResponse::InputRequired);
            }
        };
        // Once a notification has begun the stream, the HTTP status can no longer change.
        let in_result = executed.challenge.as_ref().and_then(Challenge::for_result);
        let is_status =
            |challenge: &Challenge| !has_reported && challenge.is_status_for(&context.caller);
        admitted.replace_challenge(executed.challenge.filter(is_status));
        let mut result = translate::call_result(executed.result)?;
        result.meta = (context.client.era == Era::Modern).then(|| MetaObject::clone(&self.meta));
        if let Some((name, value)) = in_result {
            result
                .meta
                .get_or_insert_default()
                .insert(name.into(), value);
        }
        Ok(CallToolResponse::Complete(result))
    }
}
