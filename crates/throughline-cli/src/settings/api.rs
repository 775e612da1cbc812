//! The settings of one API: `[apis.NAME]`, or the same keys at the top level.

use std::{
    collections::BTreeMap,
    fmt,
    num::NonZeroU64,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{
        MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use throughline::ToolOptions;
use throughline_base::url::is_web;

use super::{select::Select, upstream::Upstream};

/// The API of the top level has none.
pub(crate) type Name = Option<String>;

/// Every API. The one with no name comes first.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(from = "BTreeMap<String, Api>")]
#[schemars(with = "BTreeMap<String, Api>")]
pub(crate) struct Apis(Vec<Api>);

impl From<BTreeMap<String, Api>> for Apis {
    fn from(named: BTreeMap<String, Api>) -> Self {
        Self(
            named
                .into_iter()
                .map(|(name, api)| Api {
                    name: Some(name),
                    ..api
                })
                .collect(),
        )
    }
}

impl Apis {
    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Api> {
        self.0.iter()
    }

    pub(super) fn iter_mut(&mut self) -> std::slice::IterMut<'_, Api> {
        self.0.iter_mut()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.iter().any(|api| api.name.as_deref() == Some(name))
    }

    /// Changes the API with no name. Beside named ones, it exists only once something is said about it.
    pub(crate) fn change_unnamed(&mut self, change: impl FnOnce(&mut Api)) {
        if self.0.first().is_none_or(|first| first.name.is_some()) {
            self.0.insert(0, Api::default());
        }
        change(&mut self.0[0]);
        if self.0.len() > 1 && self.0[0].first_setting().is_none() {
            self.0.remove(0);
        }
    }

    /// No API inherits from the top level, so a setting that is left there must not pass in silence.
    /// It might be an exclusion that the user relies on.
    pub(super) fn refuse_stray_settings(&self) -> Result<(), String> {
        let stray = self
            .iter()
            .find(|api| api.name.is_none() && api.openapi.is_none() && self.0.len() > 1);
        stray.and_then(Api::first_setting).map_or(Ok(()), |setting| {
            Err(format!("{setting} is for one API, and those in `[apis]` do not inherit it; put it under `[apis.NAME]`"))
        })
    }
}

/// One API.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Api {
    #[serde(skip)]
    pub(crate) name: Name,
    /// Whether the file has any key of this API.
    #[serde(skip, default = "is_in_file")]
    is_in_file: bool,
    /// The document's file or URL: OpenAPI 3 or Swagger 2.0, as JSON or YAML. A URL may also be that of the API's
    /// site, or of its documentation page.
    pub(crate) openapi: Option<String>,
    /// The folder that the document's references may not leave. Default: its own.
    pub(crate) reference_root: Option<PathBuf>,
    /// Files of OpenAPI Overlays, which correct the document in this order.
    pub(crate) overlays: Vec<PathBuf>,
    /// Where the API is, in place of every server address of the document, base path included.
    pub(crate) base_url: Option<String>,
    /// Publishes only this API's tools that change nothing.
    pub(crate) read_only: bool,
    /// How often its document is fetched again, if that is at a URL. Default: as the top level says.
    pub(crate) refresh_seconds: Option<NonZeroU64>,
    /// Which operations are published. Default: all. An entry that matches nothing is an error.
    pub(crate) select: Select,
    /// The credentials, headers and certificates with which the API is called.
    pub(crate) upstream: Upstream,
    /// The options of single tools, by the operation's id. A list gives one tool for each entry.
    pub(crate) tools: BTreeMap<String, Variants>,
}

fn is_in_file() -> bool {
    true
}

impl Api {
    pub(crate) fn is_at_url(&self) -> bool {
        self.openapi.as_deref().is_some_and(is_web)
    }

    pub(super) fn resolve_paths(&mut self, folder: &Path) {
        if let Some(file) = self.openapi.as_mut().filter(|place| !is_web(place)) {
            *file = folder.join(&*file).to_string_lossy().into_owned();
        }
        let paths = [
            &mut self.reference_root,
            &mut self.upstream.ca_file,
            &mut self.upstream.client_cert_file,
            &mut self.upstream.client_key_file,
        ];
        for path in paths.into_iter().flatten().chain(&mut self.overlays) {
            *path = folder.join(&*path);
        }
    }

    /// Names one setting that is given.
    fn first_setting(&self) -> Option<&'static str> {
        let has_selection = self.select != Select::default();
        let has_upstream = self.upstream != Upstream::default();
        let settings = [
            ("`base_url` or --base-url", self.base_url.is_some()),
            ("`reference_root`", self.reference_root.is_some()),
            ("`overlays` or --overlay", !self.overlays.is_empty()),
            ("`[select]` or a flag that selects", has_selection),
            ("`[upstream]` or a flag for credentials", has_upstream),
            ("`[tools]`", !self.tools.is_empty()),
            (
                "an `[upstream]`, `[select]` or other such key at the top level",
                self.is_in_file || self.openapi.is_some(),
            ),
        ];
        let mut given = settings.into_iter().filter(|(_, is_given)| *is_given);
        given.next().map(|(setting, _)| setting)
    }

    /// A message about this API, with its name if it has one.
    pub(crate) fn blame(&self, message: impl fmt::Display) -> String {
        match &self.name {
            Some(name) => format!("{name}: {message}"),
            None => message.to_string(),
        }
    }
}

/// `[tools.ID]`, or several `[[tools.ID]]`.
#[derive(JsonSchema)]
#[schemars(with = "OneOrMany")]
pub(crate) struct Variants(pub(crate) Vec<ToolOptions>);

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum OneOrMany {
    One(Box<ToolOptions>),
    Many(Vec<ToolOptions>),
}

// This is written by hand because, with serde's untagged enums, the error for an unknown key would
// give neither its name nor its line.
impl<'de> Deserialize<'de> for Variants {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct EitherForm;

        impl<'de> Visitor<'de> for EitherForm {
            type Value = Vec<ToolOptions>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a table of a tool's options, or an array of such tables")
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
                Ok(vec![ToolOptions::deserialize(MapAccessDeserializer::new(
                    table,
                ))?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, tables: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(tables))
            }
        }

        deserializer.deserialize_any(EitherForm).map(Self)
    }
}
