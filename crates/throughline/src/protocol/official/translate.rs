//! Conversions between the server's values and the SDK's types.

use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock, ErrorCode},
};
use serde::de::DeserializeOwned;

use crate::{
    execute::result::{Block, ToolResult},
    json::Members,
    server::Fault,
};

pub(super) fn members<'a, 'k: 'a, 'v: 'a>(
    all: impl IntoIterator<Item = (&'k str, Option<&'v str>)>,
) -> Members<'a> {
    let present = |(key, text): (&'k str, Option<&'v str>)| Some((key.into(), text?));
    all.into_iter().filter_map(present).collect()
}

/// Reads JSON that the server wrote about itself at start-up.
pub(super) fn own_json<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).expect("the server describes itself in MCP's schema")
}

/// Parses the JSON that `write` produces, so that both protocol layers share one serializer.
pub(super) fn written<T: DeserializeOwned>(
    write: impl FnOnce(&mut Vec<u8>),
) -> Result<T, ErrorData> {
    let mut json = Vec::new();
    write(&mut json);
    serde_json::from_slice(&json).map_err(unreadable)
}

/// Text blocks are moved without going through JSON, since escaping and unescaping them is expensive.
pub(super) fn call_result(result: ToolResult) -> Result<CallToolResult, ErrorData> {
    let mut translated = CallToolResult::default();
    let structured = result.structured().map(|text| serde_json::from_str(&text));
    translated.structured_content = structured.transpose().map_err(unreadable)?;
    translated.is_error = Some(result.is_error);
    let notes: Vec<_> = result.note_blocks().collect();
    for block in result.blocks.into_iter().chain(notes) {
        translated.content.push(match block {
            Block::Text { text } => ContentBlock::text(text),
            other => written(|out| other.write(out))?,
        });
    }
    Ok(translated)
}

pub(super) fn error(fault: Fault) -> ErrorData {
    let data = fault.data.as_deref().map(own_json);
    ErrorData::new(ErrorCode(fault.code as i32), fault.message, data)
}

fn unreadable(error: serde_json::Error) -> ErrorData {
    ErrorData::internal_error(format!("The SDK cannot carry this result: {error}"), None)
}
