//! Files that an upload or a binary body takes `from` a read-only tool, so that no byte passes through a model.

use std::pin::pin;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::header::CONTENT_TYPE;

use super::{
    Queries,
    part::{Caller, Refusal},
    wish::{nothing_else, object, text},
};
use crate::{
    catalogue::Tool,
    execute::{Ending, Executed, Intake, Sequel},
    json::{self, Type},
    limits::within,
    server::{Fault, Server, run::Call},
    tables::Arguments,
};

const MOST_FILES: usize = 20;
/// An upload may be in a list, in a body that was not flattened.
const DEEPEST: usize = 3;

/// What stands in place of one `from`.
#[derive(Default)]
struct File {
    base64: String,
    content_type: Option<String>,
}

pub(super) async fn execute(
    queries: &Queries,
    server: &Server,
    call: Call<'_>,
    sequel: Option<&Sequel>,
) -> Result<Executed, Fault> {
    let (arguments, mut sources) = (call.arguments.unwrap_or("{}"), Vec::new());
    let emptied = replaced(call.tool, arguments, &mut |source| {
        sources.push(source.to_owned());
        File::default()
    });
    let body = call.tool.plan.request.binary_body();
    if let Some(body) =
        body.filter(|body| emptied.is_none() && has_neither_or_both(call.tool, body, arguments))
    {
        return Ok(Ending::Unsent.with_text(format!(
            "Give either `{body}`, or `from` in its place. Nothing was sent."
        )));
    }
    let Some(emptied) = emptied else {
        return server.execute(call, sequel).await;
    };
    let caller = Caller::new(server, call.request, call.context);
    let reading = async {
        // No file is read for a call that cannot be made.
        drop(
            server
                .executor
                .preview(&call.tool.plan, &emptied, call.context.for_call())?,
        );
        Ok::<_, Refusal>((
            queries.turn().await?,
            read_all(caller, &sources)
                .await
                .map_err(|refusal| refusal.about("`from`"))?,
        ))
    };
    let late = || {
        Err(Ending::Failed
            .with_text("The file did not arrive within the call's time.")
            .into())
    };
    let (_turn, files) = match within(caller.deadline, pin!(reading))
        .await
        .unwrap_or_else(late)
    {
        Ok(read) => read,
        Err(refusal) => return Ok(refusal.and("Nothing was sent.").into()),
    };
    let mut files = files.into_iter();
    let filled = replaced(call.tool, arguments, &mut |_| {
        files.next().unwrap_or_default()
    });
    server
        .execute(
            Call {
                arguments: filled.as_deref(),
                ..call
            },
            sequel,
        )
        .await
}

/// The listing does not require a binary body, since `from` can take its place.
fn has_neither_or_both(tool: &Tool, body: &str, arguments: &str) -> bool {
    let plan = &tool.plan.request;
    json::members(arguments).is_some_and(|given| match json::member(&given, body) {
        Some(_) => {
            plan.field("from").is_none()
                && json::member(&given, "from").is_some_and(|source| source != "null")
        }
        None => plan.field(body).is_some_and(|field| field.is_required()),
    })
}

pub(super) fn emptied(tool: &Tool, arguments: &str) -> Option<String> {
    replaced(tool, arguments, &mut |_| File::default())
}

async fn read_all(caller: Caller<'_>, sources: &[String]) -> Result<Vec<File>, Refusal> {
    if sources.len() > MOST_FILES {
        return Err(format!("one call can take {MOST_FILES} files from tools.").into());
    }
    let (mut files, mut room) = (Vec::new(), caller.server.limits.file_bytes);
    for source in sources {
        let mut given = Arguments::parse(source).ok_or("it must be an object with `tool`.")?;
        let (name, arguments) = (
            text(&mut given, "tool")?.ok_or("`tool` is missing.")?,
            object(&mut given, "arguments")?,
        );
        nothing_else(&given, "`tool` and `arguments`")?;
        let tool = caller.reading_tool(&name).await?;
        let executed = caller
            .read(tool, &arguments.to_json(), "", Intake::File(room))
            .await?;
        let bytes = match &executed.result.body {
            Some(bytes) => bytes,
            // Only what `keep` and `drop` leave may be passed on.
            None if tool.plan.response.shaping.is_active() => {
                executed.result.first_text().as_bytes()
            }
            None => return Err(format!("{name} does not answer with a file.").into()),
        };
        room = room.saturating_sub(bytes.len());
        files.push(File {
            base64: BASE64_STANDARD.encode(bytes),
            content_type: executed.header(CONTENT_TYPE).map(String::from),
        });
    }
    Ok(files)
}

/// The arguments with a file in place of each `from`, if they have any. `file` gets the JSON text of each.
fn replaced(tool: &Tool, arguments: &str, file: &mut dyn FnMut(&str) -> File) -> Option<String> {
    let plan = &tool.plan.request;
    let mut given = Arguments::parse(Some(arguments).filter(|text| text.contains("from"))?)?;
    let Some(body) = plan.binary_body() else {
        let mut is_changed = false;
        for field in plan.fields.iter().filter(|field| field.is_in_body()) {
            let has_declared_type = plan.body.iter().any(|body| {
                body.field_encodings
                    .get(&field.wire)
                    .is_some_and(|own| !own.media_types.is_empty())
            });
            let name = field.argument().unwrap_or_default();
            if let Some(filled) = given
                .get(name)
                .and_then(|value| in_uploads(value, has_declared_type, DEEPEST, file))
            {
                given.set(name, filled);
                is_changed = true;
            }
        }
        return is_changed.then(|| given.to_json());
    };
    let source = match given.get(body).filter(|value| *value != r#""""#) {
        Some(value) => Arguments::parse(value)
            .filter(|object| object.iter().count() == 1)?
            .take("from")?,
        None if plan.field("from").is_none() => given.take("from")?,
        None => return None,
    };
    given.set(body, format!("\"{}\"", file(&source).base64));
    Some(given.to_json())
}

fn in_uploads(
    value: &str,
    has_declared_type: bool,
    depth: usize,
    file: &mut dyn FnMut(&str) -> File,
) -> Option<String> {
    let (mut is_changed, depth) = (
        false,
        depth.checked_sub(1).filter(|_| value.contains("from"))?,
    );
    let mut inner = |value: &str, file: &mut dyn FnMut(&str) -> File| {
        let filled = in_uploads(value, has_declared_type, depth, file);
        is_changed |= filled.is_some();
        filled.unwrap_or_else(|| value.to_owned())
    };
    if Type::of(value) == Type::Array {
        let elements = json::array(
            json::elements(value)?
                .into_iter()
                .map(|element| inner(element, file)),
        );
        return is_changed.then_some(elements);
    }
    let mut upload = Arguments::parse(value)?;
    let has = |key| upload.get(key).is_some_and(|value| value != r#""""#);
    if upload.get("filename").is_none() || !has("from") || has("base64") || has("text") {
        let members = json::object(
            upload
                .iter()
                .map(|(key, value)| (key, inner(value, file)))
                .collect::<Vec<_>>(),
        );
        return is_changed.then_some(members);
    }
    let needs_type = !has("content_type") && !has_declared_type;
    let File {
        base64,
        content_type,
    } = file(&upload.take("from")?);
    upload.set("base64", format!("\"{base64}\""));
    content_type
        .filter(|_| needs_type)
        .into_iter()
        .for_each(|name| upload.set("content_type", json::quote(&name)));
    Some(upload.to_json())
}
