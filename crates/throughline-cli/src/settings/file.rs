//! Reads the settings file, and describes it.

use std::{fmt, fs::File, io::Read, path::Path};

use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::Value;
use toml::de::{DeTable, Deserializer};

use super::{groups, written::Written};

const MOST_BYTES: u64 = 4 << 20;

const BACKSLASHES: &str = r"between double quotes, TOML reads a backslash as an escape; put a Windows path in single quotes, as in 'C:\api\openapi.yaml'";

impl Written {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let blame = |reason: &dyn fmt::Display| format!("{}: {reason}", path.display());
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| blame(&format!("cannot read the file: {error}")))?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(blame(&"the file is larger than 4 MiB"));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(blame(&"the file is not UTF-8 text; save it as UTF-8"));
        }
        // Otherwise a multi-line string would keep the line ends of the editor that saved it.
        let text = text.replace("\r\n", "\n");
        let mut written = Self::parse(&text).map_err(|error| blame(&error))?;

        // In "C:\new" the escape is a valid one, and gives a line break.
        let mut places = written.apis.iter().flat_map(|api| {
            api.overlays
                .iter()
                .filter_map(|path| path.to_str())
                .chain(api.openapi.as_deref())
        });
        if let Some(place) = places.find(|place| place.trim().contains(char::is_control)) {
            return Err(blame(&format!("{place:?}: {BACKSLASHES}")));
        }

        // Paths are relative to the file, because MCP clients start the program in any folder.
        let folder = path.parent().unwrap_or(Path::new(""));
        written
            .apis
            .iter_mut()
            .for_each(|api| api.resolve_paths(folder));
        let audit_file = written
            .audit
            .as_mut()
            .filter(|audit| !audit.is_on_standard_output())
            .map(|audit| &mut audit.file);
        for path in written.gate.ca_file.iter_mut().chain(audit_file) {
            *path = folder.join(&*path);
        }
        if let Some(sign_in) = &mut written.sign_in {
            sign_in.resolve_paths(folder);
        }
        Ok(written)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut table = DeTable::parse(text).map_err(|error| syntax_error(&error, text))?;
        let limits = table
            .get_ref()
            .get("limits")
            .and_then(|limits| limits.get_ref().as_table());
        let limit_keys = limits
            .into_iter()
            .flat_map(DeTable::keys)
            .map(ToString::to_string)
            .collect();
        let schema = schema_with_groups();
        groups::gather(table.get_mut(), &schema);
        let mut written = Self::deserialize(Deserializer::from(table)).map_err(|mut error| {
            error.set_input(Some(text));
            groups::spell_out(error.to_string(), &schema)
        })?;
        written.limits.keys = limit_keys;
        if let Some(api) = written.unnamed_api.take() {
            written.apis.change_unnamed(|unnamed| *unnamed = api);
        }
        Ok(written)
    }
}

/// The parser takes a Windows path in double quotes for faulty escapes.
fn syntax_error(error: &toml::de::Error, text: &str) -> String {
    let before = error
        .span()
        .and_then(|span| text.get(..span.start))
        .unwrap_or_default();
    let in_string = before.rsplit(['"', '\n']).next().unwrap_or_default();
    match in_string.contains('\\') {
        true => format!("line {}: {BACKSLASHES}", before.split('\n').count()),
        false => error.to_string(),
    }
}

fn schema_with_groups() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings
        .into_generator()
        .into_root_schema_for::<Written>()
        .to_value()
}

/// The JSON Schema of the file.
pub(crate) fn schema() -> Value {
    let mut schema = schema_with_groups();
    groups::dissolve(&mut schema);
    tidy(&mut schema);
    schema
}

/// Takes out what only Rust has a use for: links between items, and null, which TOML cannot write.
fn tidy(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return schema.as_array_mut().into_iter().flatten().for_each(tidy);
    };
    keywords.retain(|keyword, value| {
        keyword != "x-in-rules" && !(keyword == "default" && value.is_null())
    });
    if let Some(Value::Array(types)) = keywords.get_mut("type") {
        types.retain(|name| name != "null");
    }
    if let Some(Value::String(text)) = keywords.get_mut("description") {
        while let Some((before, rest)) = text.split_once("[`")
            && let Some((name, rest)) = rest.split_once("`](")
            && let Some((_, after)) = rest.split_once(')')
        {
            let key = name
                .rsplit("::")
                .next()
                .unwrap_or(name)
                .replace("_time", "_seconds");
            *text = format!("{before}`{key}`{after}");
        }
        *text = text.replace('\n', " ");
    }
    keywords.values_mut().for_each(tidy);
}
