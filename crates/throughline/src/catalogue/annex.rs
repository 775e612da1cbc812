//! The members of a tool's listing that extensions of MCP define: its view, and how to sign in for it.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Tool;
use crate::operation::Access;

/// What a server that advertises OAuth asks of callers. ChatGPT offers to sign in for one tool only if
/// that tool's `securitySchemes` say so.
pub(crate) struct Schemes {
    /// The scopes that clients ask for at first.
    pub(crate) scopes: Vec<String>,
    pub(crate) lists_for_guests: bool,
    pub(crate) serves_guests: bool,
}

impl Schemes {
    /// There are none where every caller has signed in already, and needs no further scope.
    fn for_tool(&self, is_open: bool, own_scopes: &[String]) -> Option<Value> {
        let further = own_scopes
            .iter()
            .filter(|scope| !self.scopes.contains(scope));
        let scopes: Vec<_> = self.scopes.iter().chain(further).collect();
        let oauth = json!({ "type": "oauth2", "scopes": scopes });
        (self.lists_for_guests || !own_scopes.is_empty()).then(|| {
            match self.serves_guests && is_open {
                true => json!([{ "type": "noauth" }, oauth]),
                false => json!([oauth]),
            }
        })
    }
}

/// A JSON object to merge into a listing. The schemes are in `_meta` too, since SDKs drop members that
/// they do not know.
fn written(view: Option<&str>, schemes: Option<Value>) -> Option<Box<str>> {
    let mut annex = Map::from_iter(schemes.map(|schemes| ("securitySchemes".into(), schemes)));
    let mut meta = annex.clone();
    meta.extend(view.map(|uri| ("ui".into(), json!({ "resourceUri": uri }))));
    (!meta.is_empty()).then(|| {
        annex.insert("_meta".into(), meta.into());
        Value::from(annex).to_string().into()
    })
}

pub(super) fn for_stand_ins(schemes: Option<&Schemes>) -> Option<Box<str>> {
    written(None, schemes?.for_tool(true, &[]))
}

impl Tool {
    /// `view` is the URI of its view.
    pub(super) fn write_annex(&mut self, view: Option<&str>, schemes: Option<&Schemes>) {
        let demands = self.listing.demands.as_deref();
        let is_open = demands.is_none() && self.listing.access != Access::SignedIn;
        let scopes = demands.map_or(&[][..], |demands| &demands.scopes);
        let annex = written(
            view,
            schemes.and_then(|schemes| schemes.for_tool(is_open, scopes)),
        );
        if self.listing.annex != annex {
            Arc::make_mut(&mut self.listing).annex = annex;
        }
    }
}
