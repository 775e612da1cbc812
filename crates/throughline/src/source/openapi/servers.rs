//! The address under which an operation's path lives.

use http::Uri;

use super::{
    document::{Document, Node, Version},
    template,
};
use crate::url;

const LONGEST_ADDRESS: usize = 2_048;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Base {
    /// The scheme and authority. A relative address has none.
    pub(super) origin: Option<String>,
    /// Empty, or a path with no slash at its end.
    pub(super) prefix: String,
}

impl Base {
    /// Reads an address, resolving a relative one against the address of the document.
    pub(super) fn parse(address: &str, document: Option<&Uri>) -> Result<Self, String> {
        let address = address.trim();
        let scheme = document.and_then(Uri::scheme_str).unwrap_or("https");
        let absolute = match address.strip_prefix("//") {
            Some(rest) => Some(format!("{scheme}://{rest}")),
            None => address.contains("://").then(|| address.to_owned()),
        };
        if address.contains(['?', '#', '{', '}']) {
            return Err("a server address cannot have a query, a fragment or braces".into());
        }
        let (origin, path) = match absolute {
            Some(absolute) => {
                let uri = absolute.parse::<Uri>();
                let uri = uri.map_err(|error| format!("the server address is invalid: {error}"))?;
                (Some(origin_of(&uri)?), uri.path().to_owned())
            }
            None => {
                let folder = document
                    .filter(|_| !address.starts_with('/'))
                    .and_then(|document| Some(document.path().rsplit_once('/')?.0));
                let path = format!("{}/{address}", folder.unwrap_or_default());
                (document.map(origin_of).transpose()?, path)
            }
        };
        let mut segments = Vec::new();
        for segment in path.split('/') {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop()),
                _ => segments.push(format!("/{}", template::encode(segment))),
            }
        }
        Ok(Self {
            origin,
            prefix: segments.concat(),
        })
    }
}

fn origin_of(uri: &Uri) -> Result<String, String> {
    match (uri.scheme_str(), uri.authority()) {
        (_, Some(authority)) if authority.as_str().contains('@') => {
            Err("a server address cannot hold a password; send it as a header".into())
        }
        (Some(scheme @ ("http" | "https")), Some(authority)) => {
            let origin = format!("{scheme}://{authority}");
            url::parse(&origin).map(|_| origin)
        }
        _ => Err("a server address must start with http:// or https://".into()),
    }
}

/// The address that the first of `scopes` to name a server gives.
pub(super) fn declared(
    document: &Document,
    scopes: &[Node<'_>],
    url: Option<&Uri>,
) -> Result<String, String> {
    let bounded = |address: String| match address.len() {
        ..=LONGEST_ADDRESS => Ok(address),
        _ => Err(format!(
            "its server address is longer than {LONGEST_ADDRESS} bytes"
        )),
    };
    if document.version == Version::Swagger2 {
        return bounded(swagger_address(document.root(), scopes, url));
    }
    let Some(server) = scopes
        .iter()
        .find_map(|scope| scope.elements("servers").next())
    else {
        return Ok("/".into());
    };
    let template = bounded(server.text("url").unwrap_or("/".into()).into_owned())?;
    let mut address = String::new();
    let mut rest = &*template;
    while let Some((literal, after)) = rest.split_once('{')
        && let Some((name, after)) = after.split_once('}')
    {
        let value = server
            .get("variables")
            .and_then(|all| all.get(name)?.text("default"));
        let value = value.ok_or_else(|| {
            format!("the server variable `{name}` has no default; set a base URL")
        })?;
        address = bounded(address + literal + &value)?;
        rest = after;
    }
    Ok(address + rest)
}

fn swagger_address(root: Node<'_>, scopes: &[Node<'_>], url: Option<&Uri>) -> String {
    let path = root.text("basePath").unwrap_or_default();
    let path = path.trim_start_matches('/');
    let Some(host) = root.text("host").filter(|host| !host.is_empty()) else {
        return format!("/{path}");
    };
    let scope = scopes.iter().find(|scope| scope.get("schemes").is_some());
    let schemes: Vec<_> = scope
        .into_iter()
        .flat_map(|scope| scope.elements("schemes").filter_map(Node::as_text))
        .collect();
    let scheme = ["https", "http"]
        .into_iter()
        .find(|scheme| schemes.iter().any(|listed| listed == scheme))
        .or(url.and_then(Uri::scheme_str));
    format!("{}://{host}/{path}", scheme.unwrap_or("https"))
}
