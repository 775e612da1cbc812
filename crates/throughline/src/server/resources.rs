//! `resources/read`.

use http::{StatusCode, header::CONTENT_TYPE};
use serde_json::json;
use tracing::Instrument;

use super::{
    Code, Context, Era, Fault, Message, Outcome, Server,
    run::{Call, Ran},
};
use crate::{catalogue::VIEW_TYPE, execute::Ending, json, operation::media_type};

/// A longer URI is not repeated in an error.
const LONGEST_URI: usize = 8 * 1024;

impl Server {
    pub(super) async fn read_resource(
        &self,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let uri = request.string_param("uri")?;
        let not_found = || {
            let code = match context.client.era {
                Era::Modern => Code::InvalidParams,
                Era::Legacy => Code::ResourceNotFound,
            };
            Fault {
                data: (uri.len() <= LONGEST_URI).then(|| json!({ "uri": uri }).to_string()),
                ..Fault::new(StatusCode::OK, code, "Resource not found")
            }
        };
        let found = context.catalogue.resource_at(&uri);
        let (resource, arguments) = found.unzip();
        let resource = context.known(resource);
        self.check_caller(context, resource)?;
        let (resource, arguments) = resource.zip(arguments).ok_or_else(not_found)?;

        let call = Call {
            tool: resource,
            arguments: Some(&arguments),
            request,
            context,
        };
        let span = tracing::info_span!(
            "resources/read",
            otel.kind = "server",
            mcp.method.name = "resources/read",
            resource = resource.name()
        );
        let executed = match self
            .run(call)
            .instrument(self.in_clients_trace(span, request, context))
            .await?
        {
            Ran::Done(executed) => executed,
            Ran::Asking(asking) => return Ok(Outcome::Asking(asking)),
        };
        if let Ending::Answered(StatusCode::NOT_FOUND | StatusCode::GONE) | Ending::Strayed =
            executed.ending
        {
            return Err(not_found());
        }
        let executed = executed.succeeded()?;

        let declared = executed
            .header(CONTENT_TYPE)
            .map(media_type::without_parameters);
        let text_type = match (resource.mime_type(), declared) {
            (Some(VIEW_TYPE), Some("text/html")) => VIEW_TYPE,
            (listed, declared) => declared.or(listed).unwrap_or("text/plain"),
        };
        let text_type = text_type.to_owned();
        let blocks = executed.result.blocks.into_iter();
        let contents: Vec<_> = blocks
            .filter_map(|block| block.into_contents(&uri, &text_type))
            .collect();
        let contents =
            serde_json::to_string(&contents).expect("writing strings to memory cannot fail");
        let is_modern = context.client.era == Era::Modern;
        Ok(Outcome::Answered(json::object_of_some([
            ("contents", Some(contents)),
            // Unlike an HTTP cache, a client's is not cleared by its own writes. So `max-age` is not passed on.
            ("ttlMs", is_modern.then(|| "0".into())),
            ("cacheScope", is_modern.then(|| json::quote("private"))),
        ])))
    }
}
