//! Finds the routes of the application that options such as `task` name.

use std::sync::Arc;

use axum::routing::MethodFilter;
use http::Method;

use super::{
    annotation,
    routing::{Record, Stub},
};
use crate::operation::{
    Access, Delivery, Destination, Entry, Operation, Responses, Route, Target, ToolOptions,
};

/// Resolves each link that no document has. It must run after every document has been read.
pub(crate) fn resolve_links(record: &Record, operations: &mut [Operation]) {
    for operation in operations {
        if matches!(operation.delivery.destination, Destination::Remote { .. }) {
            continue;
        }
        let variants = operation.variants.iter_mut();
        for link in variants.flat_map(|variant| variant.publishing.open_links()) {
            link.target = find(record, &link.name, &operation.delivery);
        }
    }
}

/// `name` is a path, or the type name of a handler. A handler under `#[mcp_ignore]` is never reached.
fn find(record: &Record, name: &str, like: &Delivery) -> Option<Arc<Target>> {
    let routed_for = |method: MethodFilter| {
        let stubs = record.stubs.iter();
        stubs.filter(move |stub| stub.methods.or(method) == stub.methods && !stub.is_in_service)
    };
    let is_open = |stub: &&Stub| !annotation::is_ignored(stub.function);
    let named =
        routed_for(MethodFilter::GET).filter(|stub| stub.path == name || stub.function == name);
    let mut named = named.filter(is_open);
    let (Some(get), None) = (named.next(), named.next()) else {
        return None;
    };
    let delete = routed_for(MethodFilter::DELETE).find(|other| other.path == get.path);
    Some(Arc::new(Target {
        get: unmarked(get, Method::GET, like),
        delete: (delete.filter(is_open)).map(|stub| unmarked(stub, Method::DELETE, like)),
    }))
}

/// All that is known of a handler without its attribute.
fn unmarked(stub: &Stub, method: Method, like: &Delivery) -> Operation {
    Operation {
        origin: stub.function.to_owned(),
        default_name: "link".into(),
        description: String::new(),
        method,
        route: Route::parse(&stub.path),
        parameters: Vec::new(),
        body: None,
        responses: Responses::default(),
        definitions: Arc::default(),
        variants: vec![ToolOptions::new()],
        warnings: Vec::new(),
        entry: Entry {
            path: stub.path.clone(),
            ..Entry::default()
        },
        access: Access::Unknown,
        coverage: stub.coverage,
        assumed_guards: None,
        delivery: Delivery {
            api: like.api.clone(),
            headers: like.headers.clone(),
            query: like.query.clone(),
            ..Delivery::default()
        },
    }
}
