//! How a tool's list is paged, where that cannot be recognised.

use schemars::JsonSchema;
use serde::Deserialize;

/// Describes the pages of a list, for `query_data`. Arguments go by their names on the wire, and the parts
/// of an answer by dotted paths. With nothing set, one answer is the whole list.
///
/// ```
/// use throughline::{Paging, ToolOptions};
///
/// let paging = Paging::new().token("resume").next("state.resumeAt").size("batch");
/// let options = ToolOptions::new().paging(paging);
/// ```
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Paging {
    /// The argument that takes a page's number.
    pub(crate) page: Option<String>,
    /// The argument that takes how many items to pass over.
    pub(crate) offset: Option<String>,
    /// The argument that takes a token from the last answer.
    pub(crate) token: Option<String>,
    /// The argument that takes the id of the last item.
    pub(crate) last_id: Option<String>,
    /// The argument that takes how many items a page has.
    pub(crate) size: Option<String>,
    /// The field or header of an answer that has the token or the next page's address.
    pub(crate) next: Option<String>,
    /// The field of an answer that has its items.
    pub(crate) items: Option<String>,
    /// The field or header of an answer that has the number of all items.
    pub(crate) total: Option<String>,
    /// The field of an item that is its id.
    pub(crate) id: Option<String>,
}

macro_rules! setters {
    ($($name:ident: $text:literal,)*) => {$(
        #[doc = concat!("Names ", $text, ".")]
        pub fn $name(mut self, name: impl Into<String>) -> Self {
            self.$name = Some(name.into());
            self
        }
    )*};
}

impl Paging {
    /// A list that has one page.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        page: "the argument that takes a page's number",
        offset: "the argument that takes how many items to pass over",
        token: "the argument that takes a token from the last answer",
        last_id: "the argument that takes the id of the last item",
        size: "the argument that takes how many items a page has",
        next: "the field or header that has the token or the next page's address",
        items: "the field that has the items",
        total: "the field or header that has the number of all items",
        id: "the field of an item that is its id",
    }
}

impl super::table::Single for Paging {
    type Written = Self;
}
