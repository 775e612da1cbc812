//! Works out the server address to which an operation's path is appended.

use url::Url;

use super::{
    document::{Document, Node, Version},
    template,
};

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
    pub(super) fn parse(address: &str, document: Option<&Url>) -> Result<Self, String> {
        if address.contains(['?', '#', '{', '}']) {
            let address = address
                .split('?')
                .next()
                .unwrap_or_default()
                .rsplit('@')
                .next()
                .unwrap_or_default();
            return Err(format!(
                "the server address `{address}` cannot have a query, a fragment or braces"
            ));
        }
        // A relative address needs a base. If the document's own address is unknown, we use a host
        // that cannot exist, and remove it afterwards.
        let nowhere = Url::parse("https://nowhere.invalid/").expect("a valid URL");
        // The dot keeps a path such as `v1:beta` from being read as a scheme.
        let address = address.trim();
        let dot = if address.contains("://") || address.starts_with('/') {
            ""
        } else {
            "./"
        };
        let url = document
            .unwrap_or(&nowhere)
            .join(&format!("{dot}{address}"));
        let url = url.map_err(|error| format!("the server address is not a URL: {error}"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("a server address cannot hold a password; send it as a header".into());
        }
        if !matches!(url.scheme(), "http" | "https") {
            return Err("a server address must start with http:// or https://".into());
        }
        let segments = url.path().split('/').filter(|segment| !segment.is_empty());
        Ok(Self {
            origin: (url.origin() != nowhere.origin()).then(|| url.origin().ascii_serialization()),
            prefix: segments
                .map(|segment| format!("/{}", template::encode(segment)))
                .collect(),
        })
    }
}

/// The server address of the first of `scopes` that names one, with its variables filled in.
pub(super) fn declared(
    document: &Document,
    scopes: &[Node<'_>],
    url: Option<&Url>,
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
    if template.contains("{{") {
        return Err(format!(
            "the server address `{template}` has a Postman variable, whose value is not in the document"
        ));
    }
    let mut address = String::new();
    let mut rest = &*template;
    while let Some((literal, after)) = rest.split_once('{')
        && let Some((name, after)) = after.split_once('}')
    {
        let value = server
            .get("variables")
            .and_then(|all| all.get(name)?.text("default"));
        let value = value.ok_or_else(|| format!("the server variable `{name}` has no default"))?;
        address = bounded(address + literal + &value)?;
        rest = after;
    }
    Ok(address + rest)
}

fn swagger_address(root: Node<'_>, scopes: &[Node<'_>], url: Option<&Url>) -> String {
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
        .or(url.map(Url::scheme));
    format!("{}://{host}/{path}", scheme.unwrap_or("https"))
}
