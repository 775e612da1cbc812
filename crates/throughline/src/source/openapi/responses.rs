//! Reads an operation's responses, for the media types to ask for and for how to read them.

use http::{HeaderName, HeaderValue, StatusCode};
use serde_json::Value;

use super::{
    document::Node,
    inventory::OperationEntry,
    media::{self, Media},
    reader::Reader,
};
use crate::operation::{Responses, headers, media_type};

/// Servers limit the size of a header, and the least wanted types would not be chosen anyway.
const MOST_MEDIA_TYPES: usize = 12;
const MOST_HEADERS: usize = 64;

/// How much a media type is wanted, with the most wanted first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    PlainJson,
    OtherJson,
    Text,
    Other,
    Wildcard,
    /// Only failures have this type. It is listed so that the server can still explain one.
    Failure,
}

impl Rank {
    fn of_success(media_type: &str) -> Self {
        match &*media::essence(media_type) {
            "application/json" => Self::PlainJson,
            essence if essence.contains('*') => Self::Wildcard,
            essence if media_type::is_json(essence) => Self::OtherJson,
            _ if Media::of(media_type) == Media::Text => Self::Text,
            _ => Self::Other,
        }
    }
}

impl<'a> Reader<'a> {
    /// A response that cannot be read is passed over, because a call works without it.
    pub(super) fn responses(&mut self, entry: &OperationEntry<'a>) -> Responses {
        let written = entry.operation.members("responses");
        let has_success = written.iter().any(|(status, _)| status.starts_with('2'));
        let declares_creation = written.iter().any(|(status, _)| *status == "201");
        // Swagger 2.0 gives one list of media types for all responses.
        let produces = entry.inherited("produces").into_iter();
        let produces = produces.flat_map(|list| list.value.as_array()).flatten();
        let produces = produces.filter_map(|name| name.as_str());
        let mut offers: Vec<_> = produces
            .map(|name| (Rank::of_success(name), name))
            .collect();
        let (mut names, mut redirects, mut schema) = (Vec::new(), Vec::new(), None);
        for (status, response) in written {
            redirects.extend(redirects_under(status));
            let Ok(response) = self.document.resolve(response) else {
                continue;
            };
            let is_success = status.starts_with('2') || (status == "default" && !has_success);
            offers.extend(keys(response, "content").map(|name| match is_success {
                true => (Rank::of_success(name), name),
                false => (Rank::Failure, name),
            }));
            names.extend(keys(response, "headers"));
            schema = schema.or_else(|| json_schema(response).filter(|_| is_success));
        }
        let read = offers.iter().map(|(_, name)| name).chain(&names);
        self.schemas.charge(read.map(|name| name.len()).sum());
        let mut of_successes = offers
            .iter()
            .filter(|(rank, _)| *rank != Rank::Failure)
            .peekable();
        let document = self.document;
        let follow = |file: Node<'a>, schema: &'a Value| {
            let target = document.target(file, schema["$ref"].as_str()?).ok()?;
            Some((target, target.value))
        };
        Responses {
            is_json_only: of_successes.peek().is_some()
                && of_successes.all(|(rank, _)| *rank <= Rank::OtherJson),
            redirects,
            declares_creation,
            outline: schema.map(|schema| self.outliner.read((schema, schema.value), follow)),
            accept: accept(offers),
            headers: shown_headers(names),
            are_transcripts: false,
        }
    }
}

/// The redirects that a key of `responses` stands for.
fn redirects_under(key: &str) -> impl Iterator<Item = StatusCode> {
    let all = [301, 302, 303, 307, 308]
        .into_iter()
        .filter_map(|code| StatusCode::from_u16(code).ok());
    all.filter(move |status| key == status.as_str() || key.eq_ignore_ascii_case("3XX"))
}

/// The schema of a response's JSON. Swagger 2.0 has one for all media types.
fn json_schema(response: Node<'_>) -> Option<Node<'_>> {
    let content = response.members("content").into_iter();
    let mut json =
        content.filter(|(name, _)| matches!(Media::of(name), Media::Json | Media::Anything));
    (json.find_map(|(_, offer)| offer.get("schema"))).or_else(|| response.get("schema"))
}

fn keys<'a>(response: Node<'a>, member: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let members = response.members(member).into_iter();
    members.map(|(key, _)| key).take(MOST_HEADERS)
}

/// The best types come first and have no weight, since some servers read only the first, or compare
/// the whole header. `*/*` is not added: Rails and ASP.NET ignore a header that has it.
fn accept(mut offers: Vec<(Rank, &str)>) -> Option<HeaderValue> {
    offers.retain(|(_, name)| name.parse::<mime::Mime>().is_ok() && name.is_ascii());
    // A named type counts for more than a wildcard, so listing a failure's JSON with a low weight
    // would make the server prefer anything else to JSON.
    if offers.iter().any(|(rank, _)| *rank == Rank::Wildcard) {
        offers.retain(|(rank, _)| *rank != Rank::Failure);
    }
    offers.sort_by_key(|(rank, _)| *rank);
    let best = offers.first()?.0;
    if best == Rank::Failure {
        return None;
    }
    let (mut listed, mut elements) = (Vec::new(), Vec::new());
    for (rank, name) in offers {
        if listed.len() < MOST_MEDIA_TYPES && !listed.contains(&name) {
            listed.push(name);
            elements.push(match rank == best {
                true => name.to_owned(),
                false => format!("{name};q=0.{}", 10 - rank as u8),
            });
        }
    }
    elements.join(", ").try_into().ok()
}

/// The declared headers, without those that carry a credential or that mean something only to a
/// browser or to the connection.
fn shown_headers(names: Vec<&str>) -> Vec<(HeaderName, String)> {
    let mut shown = Vec::<(HeaderName, String)>::new();
    for spelling in names {
        let Ok(name) = HeaderName::try_from(spelling) else {
            continue;
        };
        let is_withheld = headers::is_credential(&name)
            || headers::looks_like_credential(spelling)
            || name.as_str().contains("cookie")
            || name.as_str().starts_with("access-control-")
            || headers::is_framing(&name);
        let is_new = shown.iter().all(|(known, _)| *known != name);
        if !is_withheld && is_new && shown.len() < MOST_HEADERS {
            shown.push((name, spelling.to_owned()));
        }
    }
    shown
}
