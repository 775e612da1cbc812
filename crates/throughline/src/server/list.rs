//! The listings of tools, resources and prompts.

use futures_util::future::Either;

use super::{Context, Fault, Message, Server, stand_ins};
use crate::{
    access::Busy,
    catalogue::{Catalogue, Tool},
    json::{self, ObjectWriter},
    operation::Kind,
};

/// What a listing needs besides its tools: the JSON-RPC envelope, and the server's name.
const ENVELOPE_BYTES: usize = 500;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum List {
    #[default]
    Tools,
    Resources,
    Templates,
    Prompts,
}

impl List {
    fn kind(self) -> Kind {
        match self {
            Self::Tools => Kind::Tool,
            Self::Resources | Self::Templates => Kind::Resource,
            Self::Prompts => Kind::Prompt,
        }
    }

    fn key(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
            Self::Prompts => "prompts",
        }
    }

    /// The key and the value by which this list knows a resource. One with optional arguments is in both.
    fn address(self, resource: &Tool) -> Option<(&'static str, String)> {
        match self {
            Self::Templates => Some(("uriTemplate", resource.address()?.template()?)),
            _ => Some(("uri", resource.address()?.uri()?.to_owned())),
        }
    }

    fn write(self, entry: &Tool, out: &mut Vec<u8>) {
        let Some((key, address)) = self.address(entry) else {
            return entry.write(out);
        };
        json::write_object(out, |resource| {
            json::write_string(resource.key(key), &address);
            json::write_string(resource.key("name"), entry.name());
            if let Some(mime_type) = entry.mime_type() {
                json::write_string(resource.key("mimeType"), mime_type);
            }
            resource.merge(&entry.listing.json);
        });
    }
}

/// One page of a listing.
#[derive(Default)]
pub(crate) struct Page<'a> {
    list: List,
    /// The JSON text of each tool that the server adds.
    stand_ins: Vec<String>,
    tools: Vec<&'a Tool>,
    has_more: bool,
    /// The caller has waived the budgets, so no tool is folded.
    is_unfolded: bool,
}

impl<'a> Page<'a> {
    /// The stand-ins, and those of the visible tools that are always listed.
    pub(crate) fn of_stand_ins(catalogue: &Catalogue, mut visible: Vec<&'a Tool>) -> Self {
        let listing = |name: &&str| stand_ins::listing(name, catalogue, &visible);
        let stand_ins = stand_ins::STAND_INS.iter().map(listing).collect();
        visible.retain(|tool| tool.listing.is_always_listed);
        Self {
            stand_ins,
            tools: visible,
            ..Self::default()
        }
    }

    /// The tools themselves, with the stand-in that opens them if any is folded.
    fn of_compact_tools(catalogue: &Catalogue, tools: Vec<&'a Tool>) -> Self {
        let is_any_folded = tools.iter().any(|tool| tool.listing.unfolded.is_some());
        let describe = || stand_ins::listing(stand_ins::DESCRIBE, catalogue, &tools);
        Self {
            stand_ins: is_any_folded.then(describe).into_iter().collect(),
            tools,
            ..Self::default()
        }
    }

    pub(crate) fn size_hint(&self) -> usize {
        let tools = self.tools.iter().map(|tool| tool.listed_bytes());
        let all = self.stand_ins.iter().map(String::len).chain(tools);
        all.fold(ENVELOPE_BYTES, |sum, bytes| sum + bytes + 1)
    }

    /// Adds the members of a `ListToolsResult` or its kin.
    pub(super) fn write(&self, result: &mut ObjectWriter<'_>) {
        let stand_ins = self.stand_ins.iter().map(Either::Left);
        let all = stand_ins.chain(self.tools.iter().map(Either::Right));
        json::write_array(result.key(self.list.key()), all, |entry, out| match entry {
            Either::Left(stand_in) => out.extend_from_slice(stand_in.as_bytes()),
            Either::Right(tool) if self.is_unfolded => tool.write_unfolded(out),
            Either::Right(tool) => self.list.write(tool, out),
        });
        if let Some(cursor) = self.next_cursor() {
            json::write_string(result.key("nextCursor"), cursor);
        }
    }

    /// The cursor is the last name shown, so any replica can continue from it and it reveals nothing.
    pub(super) fn next_cursor(&self) -> Option<&str> {
        Some(self.tools.last().filter(|_| self.has_more)?.name())
    }
}

impl Server {
    pub(super) async fn list<'a>(
        &self,
        list: List,
        request: &Message<'_>,
        context: &'a Context,
    ) -> Result<Page<'a>, Fault> {
        let catalogue = &*context.catalogue;
        let all = catalogue.of_kind(list.kind());
        let is_unfolded = list == List::Tools && context.caller.waives_budgets();
        let has_pages = list != List::Tools || !catalogue.has_stand_ins() || is_unfolded;
        let start = match request.param("cursor") {
            None if has_pages => 0,
            None => return self.list_in_one_page(context).await,
            Some(_) => {
                let cursor = request.string_param("cursor")?;
                match all.binary_search_by(|entry| entry.name().cmp(&cursor)) {
                    Ok(last) if has_pages && context.caller.may_know(&all[last]) => last + 1,
                    _ => {
                        let advice =
                            "The cursor is not one that this server gave; list again without it";
                        return Err(Fault::invalid_params(advice));
                    }
                }
            }
        };
        let belongs =
            |entry: &&Tool| list.kind() != Kind::Resource || list.address(entry).is_some();
        let rest = all[start..].iter().filter(belongs);
        let wanted = self.page_size.saturating_add(1);
        let mut tools = self.lister.shown(&context.caller, rest, wanted).await?;
        let mut stand_ins = Vec::new();
        if list == List::Tools && start == 0 {
            stand_ins = self
                .query_listings(&tools, tools.len() < wanted, context)
                .await?;
        }
        // A page needs one tool of the catalogue, whose name is its cursor.
        let room = self.page_size.saturating_sub(stand_ins.len()).max(1);
        let has_more = tools.len() > room;
        tools.truncate(room);
        Ok(Page {
            list,
            stand_ins,
            tools,
            has_more,
            is_unfolded,
        })
    }

    pub(super) async fn is_shown(&self, one: &Tool, context: &Context) -> Result<bool, Busy> {
        let shown = self.lister.shown(&context.caller, std::iter::once(one), 1);
        Ok(!shown.await?.is_empty())
    }

    async fn list_in_one_page<'a>(&self, context: &'a Context) -> Result<Page<'a>, Fault> {
        let catalogue = &*context.catalogue;
        let visible = self
            .lister
            .shown(&context.caller, catalogue.tools().iter(), usize::MAX);
        let mut page = Page::of_compact_tools(catalogue, visible.await?);
        let queries = self.query_listings(&page.tools, true, context).await?;
        let queries_bytes: usize = queries.iter().map(|listing| listing.len() + 1).sum();
        let fits = |page: &Page<'_>| {
            catalogue
                .budgets()
                .is_none_or(|budgets| page.size_hint() + queries_bytes <= budgets.list)
        };
        if catalogue.is_search_mode() || !fits(&page) {
            page = Page::of_stand_ins(catalogue, page.tools);
        }
        if fits(&page) {
            page.stand_ins.extend(queries);
        }
        Ok(page)
    }
}
