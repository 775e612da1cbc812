use std::fmt;

use super::{Catalogue, Tool};
use crate::{json, plan::paging::Role};

impl fmt::Display for Catalogue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_paging = self.own_tools.has_queries();
        let row = |tool: &Tool| {
            [
                tool.name().to_owned(),
                format!("{} {}", tool.method(), tool.route()),
                tool.listing.schema_bytes.to_string(),
                tool.listing.warnings.len().to_string(),
                if has_paging { paging(tool) } else { "" }.to_owned(),
            ]
        };
        let heading = [
            "TOOL",
            "ROUTE",
            "SCHEMA BYTES",
            "WARNINGS",
            if has_paging { "PAGING" } else { "" },
        ]
        .map(str::to_owned);
        let rows: Vec<_> = std::iter::once(heading)
            .chain(self.tools.iter().map(row))
            .collect();
        let width = |column: usize| {
            let lengths = rows.iter().map(|row| row[column].chars().count());
            lengths.max().unwrap_or(0)
        };
        let (name_width, route_width) = (width(0), width(1));
        for [name, route, bytes, warnings, paging] in &rows {
            let line = format!(
                "{name:name_width$}  {route:route_width$}  {bytes:>12}  {warnings:>8}  {paging}"
            );
            writeln!(f, "{}", line.trim_end())?;
        }

        for other in self.resources.iter().chain(&self.prompts) {
            let (noun, name) = (other.kind().noun(), other.name());
            let address = other
                .address()
                .and_then(|address| address.template().or(address.uri().map(str::to_owned)));
            let at = address
                .map(|address| format!(" at {address}"))
                .unwrap_or_default();
            writeln!(f, "{noun} {name}{at}: {} {}", other.method(), other.route())?;
        }

        let bytes = self.listed_bytes();
        let count = self.tools.len();
        let plural = if count == 1 { "" } else { "s" };
        write!(f, "\n{count} tool{plural}, {bytes} bytes to list")?;
        self.warnings()
            .try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

/// How its list is paged, as far as its declaration tells. An answer may still give a next address.
fn paging(tool: &Tool) -> &'static str {
    let (slots, declared) = (
        tool.plan.request.paging_slots(),
        &tool.plan.response.declared,
    );
    let has_size = slots.iter().any(|slot| slot.role == Role::Size);
    let mut positions = slots
        .iter()
        .filter(|slot| slot.field.argument().is_some() && (has_size || !slot.is_doubtful));
    let has_address = || {
        let fields = declared
            .outline
            .iter()
            .flat_map(|outline| outline.text_fields(|path| path.len() <= 2));
        let is_next = |name: &str| {
            [
                "next",
                "nextlink",
                "nexturl",
                "odatanextlink",
                "nextpageurl",
                "nextpageuri",
            ]
            .iter()
            .any(|next| json::are_alike(name, next))
        };
        declared.headers.iter().any(|(name, _)| name == "link") || fields.into_iter().any(is_next)
    };
    match positions
        .find(|slot| slot.role != Role::Size)
        .map(|slot| slot.role)
    {
        _ if !tool.listing.is_read_only => "",
        Some(Role::Token) => "token",
        Some(Role::Page) => "page",
        Some(Role::Offset) => "offset",
        Some(_) => "last id",
        None if has_address() => "address",
        None => "",
    }
}
