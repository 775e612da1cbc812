//! One API's document, with what is selected from it and the credentials for its calls.

use http::HeaderName;
use throughline::OpenApiTools;

use super::select::select;
use crate::{
    loading::{Document, LoadedApi, NetworkSettings},
    settings::{Api, Purpose},
};

/// Gives nothing while the document is missing, but still finds the mistakes in the settings.
pub(super) async fn tools(
    settings: &Api,
    loaded: &LoadedApi,
    purpose: Purpose,
) -> Result<Option<OpenApiTools>, String> {
    let (upstream, credentials) = (&settings.upstream, &loaded.credentials);
    let network = NetworkSettings::for_api(settings)?;
    let forwarded = upstream.forward_headers.iter().map(|name| {
        HeaderName::try_from(name)
            .map_err(|_| format!("`{name}` cannot be forwarded: it is not a header name"))
    });
    let forwarded: Vec<_> = forwarded.collect::<Result<_, _>>()?;
    let mut api = match &loaded.document {
        Document::OnDisk => {
            OpenApiTools::from_file(settings.openapi.as_deref().unwrap_or_default())
        }
        Document::Kept(document) => OpenApiTools::from_document(document.clone()),
        Document::Downloaded(download) => OpenApiTools::from_document(download.parse().await?),
        Document::Missing => return Ok(None),
    };
    api = loaded
        .overlays
        .iter()
        .cloned()
        .fold(api, OpenApiTools::overlay);
    if !settings.select.names_operations() {
        api = api.all();
    }
    api = select!(OpenApiTools, api, &settings.select);
    api = forwarded
        .into_iter()
        .fold(api, OpenApiTools::forward_header);
    if let Some(name) = &upstream.subject_header {
        api = api.subject_header(
            name.parse()
                .map_err(|_| format!("`subject_header`: `{name}` is not a header name"))?,
        );
    }
    api = settings.name.iter().fold(api, OpenApiTools::name);
    api = (settings.reference_root.iter()).fold(api, OpenApiTools::reference_root);
    api = (upstream.idempotency_keys.into_iter()).fold(api, OpenApiTools::idempotency_keys);
    for (operation, variants) in &settings.tools {
        for options in &variants.0 {
            api = api.tool(operation, options.clone());
        }
    }
    for (name, value) in &credentials.headers {
        api = match value.is_sensitive() {
            true => api.send_header(name.clone(), value.clone()),
            false => api.plain_header(name.clone(), value.clone()),
        };
    }
    for (name, value) in &upstream.query {
        api = api.plain_query(name, value);
    }
    for (name, value) in &credentials.secret_query {
        api = api.send_query(name, value);
    }
    if upstream.same_resource {
        api = api.same_resource();
    }
    api = match (&settings.base_url, purpose) {
        (Some(url), _) => api.base_url(url),
        (None, Purpose::Listing) => return Ok(Some(api)),
        (None, _) => api.over_http(),
    };
    api = credentials
        .oauth
        .iter()
        .cloned()
        .fold(api, OpenApiTools::oauth);
    Ok(Some(network.apply(api, purpose)))
}
