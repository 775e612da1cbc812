//! Finds the resource that a URI or a path belongs to, and joins tools to their views.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use super::{Catalogue, Tool, address::Address};
use crate::operation::{Delivery, Kind};

/// The media type and the scheme by which MCP Apps knows a view.
pub(crate) const VIEW_TYPE: &str = "text/html;profile=mcp-app";
const VIEW_SCHEME: &str = "ui://";

impl Tool {
    /// Present for a resource.
    pub(crate) fn address(&self) -> Option<&Address> {
        self.listing.extras.as_ref()?.address.as_ref()
    }

    pub(crate) fn mime_type(&self) -> Option<&str> {
        self.listing.extras.as_ref()?.mime_type.as_deref()
    }

    pub(super) fn is_at(&self, other: &Delivery) -> bool {
        self.plan.request.delivery.is_at(other)
    }
}

impl Catalogue {
    /// The resource that `uri` names, and the JSON text of the arguments that it gives.
    pub(crate) fn resource_at(&self, uri: &str) -> Option<(&Tool, String)> {
        let resources = self.of_kind(Kind::Resource).iter();
        closest(resources, |resource, address| {
            address.arguments(uri, &resource.plan.request)
        })
    }

    /// The resource that reads this path of a server, and its URI.
    pub(crate) fn resource_for(&self, path: &str, delivery: &Delivery) -> Option<(&Tool, String)> {
        let resources = self.of_kind(Kind::Resource).iter();
        let resources = resources.filter(|resource| resource.is_at(delivery));
        closest(resources, |resource, address| {
            address.uri_of(path, &resource.plan.request)
        })
    }
}

fn closest<'a>(
    resources: impl Iterator<Item = &'a Tool>,
    matches: impl Fn(&Tool, &Address) -> Option<String>,
) -> Option<(&'a Tool, String)> {
    let found =
        resources.filter_map(|resource| Some((resource, matches(resource, resource.address()?)?)));
    found.min_by_key(|(resource, _)| Reverse(resource.address().map(Address::fixed_length)))
}

/// The URI of the tool's view, if it has one. That resource gets the scheme and the media type of MCP Apps.
pub(super) fn join_view(tool: &Tool, resources: &mut [Tool]) -> Result<Option<String>, String> {
    let extras = tool.listing.extras.as_ref();
    let Some(view) = extras.and_then(|extras| extras.view.as_ref()) else {
        return Ok(None);
    };
    let route = view.route();
    let is_view = |one: &&mut Tool| one.route() == route && one.is_at(&view.plan.request.delivery);
    let uri = resources.iter_mut().find(is_view).and_then(make_view);
    uri.map(Some).ok_or_else(|| format!(
        "{}: `view` names `{route}`, which must be published as a resource that needs no argument, and whose `uri`, if it has one, begins with `{VIEW_SCHEME}`",
        tool.listing.origin
    ))
}

fn make_view(resource: &mut Tool) -> Option<String> {
    let extras = Arc::make_mut(&mut resource.listing).extras.as_mut()?;
    let address = extras.address.as_ref()?.under(VIEW_SCHEME);
    let uri = address
        .uri()
        .filter(|uri| uri.starts_with(VIEW_SCHEME))?
        .to_owned();
    (extras.address, extras.mime_type) = (Some(address), Some(VIEW_TYPE.into()));
    Some(uri)
}

pub(super) fn check_addresses(resources: &[Tool], problems: &mut Vec<String>) {
    let mut owners = HashMap::new();
    for resource in resources {
        let origin = &resource.listing.origin;
        let shape = resource.address().map(Address::shape).unwrap_or_default();
        if let Some(first) = owners.insert(shape.clone(), origin) {
            problems.push(format!("two resources have the URI `{shape}`, at {first} and at {origin}; give one a `uri` of its own"));
        }
    }
}
