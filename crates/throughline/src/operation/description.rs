use std::{collections::BTreeMap, sync::Arc};

use http::{HeaderValue, Method};
use serde_json::{Value, json};

use super::{
    AssumedGuards, Coverage, Subject, delivery::Delivery, names, options::ToolOptions,
    responses::Responses, route::Route,
};
use crate::schema::Definitions;

/// One thing that the API can do, in HTTP's terms.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    /// Where the author declared it, for messages: a file and line, or a place in a document.
    pub(crate) origin: String,
    /// The name of its tool, unless a variant gives one. The catalogue makes it safe and unique.
    pub(crate) default_name: String,
    pub(crate) description: String,
    pub(crate) method: Method,
    pub(crate) route: Route,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Option<RequestBody>,
    pub(crate) responses: Responses,
    pub(crate) definitions: Arc<Definitions>,
    /// One tool is published for each.
    pub(crate) variants: Vec<ToolOptions>,
    pub(crate) warnings: Vec<String>,
    pub(crate) entry: Entry,
    pub(crate) access: Access,
    pub(crate) coverage: Coverage,
    pub(crate) assumed_guards: Option<Arc<AssumedGuards>>,
    pub(crate) delivery: Delivery,
}

impl Operation {
    pub(crate) fn subject(&self) -> Subject<'_> {
        self.entry.subject(self.delivery.api_name(), &self.method)
    }
}

/// How selections and rules know an operation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub(crate) id: Option<String>,
    /// Unlike the route, it lacks the base path of a document's server.
    pub(crate) path: String,
    pub(crate) tags: Vec<String>,
    /// The names of its tools, as they are printed.
    pub(crate) names: Vec<String>,
    /// Those of the names that `x-mcp` gives.
    pub(crate) names_in_document: Vec<String>,
    pub(crate) is_marked: bool,
    pub(crate) is_in_document: bool,
}

impl Entry {
    pub(crate) fn new(path: &str, default_name: &str, variants: &[ToolOptions]) -> Self {
        let mut all: Vec<_> = variants.iter().filter_map(|one| one.name.clone()).collect();
        if all.len() < variants.len().max(1) {
            all.push(names::for_tool(default_name, &mut Vec::new()));
        }
        Self {
            path: path.to_owned(),
            names: all,
            ..Self::default()
        }
    }

    pub(crate) fn subject<'a>(&'a self, api: Option<&'a str>, method: &'a Method) -> Subject<'a> {
        Subject {
            api,
            method,
            entry: self,
            effect: None,
        }
    }
}

/// An operation that a document has, and that the selection leaves out.
pub(crate) struct Unselected {
    pub(crate) api: Option<String>,
    pub(crate) method: Method,
    pub(crate) entry: Entry,
}

impl Unselected {
    pub(crate) fn subject(&self) -> Subject<'_> {
        self.entry.subject(self.api.as_deref(), &self.method)
    }
}

/// What a source declares about who may use an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Nothing: only a dry run can tell.
    Unknown,
    Public,
    SignedIn,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    /// Its name on the wire.
    pub(crate) name: String,
    pub(crate) location: Location,
    pub(crate) style: Style,
    /// Punctuation such as `/` and `:` is sent as it is, wherever it cannot end the value.
    pub(crate) allows_reserved: bool,
    pub(crate) schema: Value,
    pub(crate) required: bool,
}

impl Parameter {
    /// A required string, for a path parameter that is known only from the route's template.
    pub(crate) fn in_path(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            location: Location::Path,
            style: Style::Commas,
            allows_reserved: false,
            schema: json!({ "type": "string" }),
            required: true,
        }
    }
}

/// Where a value goes in the request. When two names collide, the location listed first keeps its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Location {
    BodyField,
    Query,
    Path,
    Header,
    Cookie,
    WholeBody,
}

/// How an array or object is written outside JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// `a=1&a=2`. An object's members become pairs of their own.
    Exploded,
    /// `a=1&a=2`. An object is one pair, whose value is JSON.
    Repeated,
    /// `a=1,2`. An object is `a=key,1`.
    Commas,
    Spaces,
    Pipes,
    Tabs,
    /// `a[key]=1`, at any depth.
    DeepObject,
    /// The value's JSON text.
    Json,
    /// In a path or header: `1,2`. An object is `key=1,other=2`.
    SimpleExploded,
    /// In a path: `.1,2`, or `.1.2`.
    Label {
        explode: bool,
    },
    /// In a path: `;a=1,2`, or `;a=1;a=2`.
    Matrix {
        explode: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct RequestBody {
    pub(crate) encoding: Encoding,
    pub(crate) content_type: HeaderValue,
    pub(crate) field_encodings: FieldEncodings,
    pub(crate) schema: Value,
    pub(crate) required: bool,
}

/// The fields of a form that are not written in its usual way, by name.
pub(crate) type FieldEncodings = BTreeMap<String, FieldEncoding>;

#[derive(Clone, Debug, Default)]
pub(crate) struct FieldEncoding {
    pub(crate) style: Option<Style>,
    /// The media types that its part of a multipart body may have. They may hold wildcards.
    pub(crate) media_types: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Json,
    Form(Style),
    Multipart,
    Text,
    /// Bytes, which the caller gives as base64.
    Binary,
}

impl Encoding {
    pub(crate) fn usual_content_type(self) -> HeaderValue {
        HeaderValue::from_static(match self {
            Self::Json => "application/json",
            Self::Form(_) => "application/x-www-form-urlencoded",
            Self::Multipart => "multipart/form-data",
            Self::Text => "text/plain; charset=utf-8",
            Self::Binary => "application/octet-stream",
        })
    }
}
