//! Finds a document from the address of a site, or of a page that shows it.

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

use throughline_base::client::{Fetched, Redirects};
use url::Url;

use super::{Download, Site, page, shown};

/// Where common frameworks serve a document, or a page that names one.
const USUAL_PLACES: [&str; 22] = [
    "api/openapi.json",
    "openapi.json",
    "openapi.yaml",
    "swagger.json",
    "v3/api-docs",
    "swagger/v1/swagger.json",
    "openapi/v1.json",
    "api/schema/",
    "api/v1/openapi.json",
    "api/swagger.json",
    "api-json",
    "api-docs/openapi.json",
    "swagger/doc.json",
    "swagger.v1.json",
    "q/openapi",
    "documentation/json",
    "schema/openapi.json",
    "v2/api-docs",
    "docs",
    "api/docs",
    "api-docs",
    "swagger",
];

/// How many of the addresses that pages name are tried.
const MOST_LEADS: usize = 12;
const LONGEST_SEARCH: Duration = Duration::from_secs(60);

/// `last` is the only address to ask, if the document has been found before.
pub(in crate::loading) async fn run(site: &Site, last: Option<&Url>) -> Result<Download, String> {
    let address = last.unwrap_or(&site.given);
    let redirects = if address == &site.given {
        Redirects::Anywhere
    } else {
        Redirects::OnOrigin
    };
    let answer = site.get(address, redirects).await?;
    let cause = match read(site, address, &answer).await {
        Ok(download) => return Ok(download),
        Err(cause) => cause,
    };
    let may_be_site = matches!(answer.status.as_u16(), 200..300 | 401 | 403..=406);
    if last.is_some()
        || page::names_a_file(address)
        || !may_be_site
        || page::claims_to_be_document(&answer.body)
    {
        return Err(cause);
    }
    // Such a redirect may lead to a sign-in service, whose own document must not be taken for the API's.
    if !site.holds(&answer.url) {
        return Err(format!(
            "{} redirects to {}, which is no OpenAPI document; give that address if it is the API's site, or else the document's own",
            shown(address),
            shown(&answer.url)
        ));
    }
    let found = tokio::time::timeout(LONGEST_SEARCH, search(site, &answer)).await;
    let late = |_| {
        Err(Some(format!(
            "the search took more than {} s",
            LONGEST_SEARCH.as_secs()
        )))
    };
    found.unwrap_or_else(late).map_err(|clue| {
        if matches!(answer.status.as_u16(), 401 | 403) {
            return cause;
        }
        let own = Some(cause).filter(|_| !page::is_html(&answer.body));
        let causes: String = own.into_iter().chain(clue).map(|cause| format!(" ({cause})")).collect();
        format!("found no OpenAPI document at {}, in its page or at the usual places{causes}; give the document's own address", shown(address))
    })
}

/// The document that an answer is, or that it holds.
async fn read(site: &Site, address: &Url, answer: &Fetched) -> Result<Download, String> {
    if !answer.status.is_success() {
        return Err(site.refusal(address, answer.status));
    }
    let whole = Download::complete(address, (answer.body.clone(), answer.url.clone()), site).await;
    match whole
        .is_err()
        .then(|| page::embedded_document(&answer.body))
        .flatten()
    {
        Some(inside) => Download::complete(address, (inside, answer.url.clone()), site).await,
        None => whole,
    }
}

/// An address to try, with the page whose addresses are relative to it, if a page named it.
type Lead = (Url, Option<Url>);

/// The error is the likeliest reason why none was found.
async fn search(site: &Site, first: &Fetched) -> Result<Download, Option<String>> {
    let mut tried = HashSet::from([site.given.clone(), first.url.clone()]);
    let mut pending: VecDeque<Lead> = usual_places(site, first).map(|url| (url, None)).collect();
    let (mut clue, mut leads_left) = (None, MOST_LEADS);
    let mut follow =
        |answer: &Fetched, page: &Url, pending: &mut VecDeque<Lead>, clue: &mut Option<String>| {
            let (own, foreign): (Vec<_>, Vec<_>) = page::leads(&answer.body, page)
                .into_iter()
                .partition(|url| site.holds(url));
            if let Some(url) = foreign.iter().find(|url| page::names_a_file(url)) {
                clue.get_or_insert(format!(
                    "the page names {}, which is on another origin",
                    shown(url)
                ));
            }
            let count = own.len().min(leads_left);
            leads_left -= count;
            own.into_iter()
                .take(count)
                .rev()
                .for_each(|url| pending.push_front((url, Some(page.clone()))));
        };
    follow(first, &first.url, &mut pending, &mut clue);
    let mut is_named_one_lost = false;
    while let Some((url, page)) = pending.pop_front() {
        // A document that a page names may be one of several, so another is no substitute for it.
        if !tried.insert(url.clone()) || (is_named_one_lost && page.is_none()) {
            continue;
        }
        let Ok(answer) = site.get(&url, Redirects::OnOrigin).await else {
            continue;
        };
        match read(site, &url, &answer).await {
            Ok(download) => return Ok(download),
            Err(cause) if page::claims_to_be_document(&answer.body) => return Err(Some(cause)),
            Err(cause) if page.is_some() && matches!(answer.status.as_u16(), 401 | 403 | 500..) => {
                (clue, is_named_one_lost) = (Some(cause), true);
            }
            Err(cause) if answer.status == 401 && first.status != 401 => {
                clue = clue.or(Some(cause))
            }
            Err(_) => follow(
                &answer,
                page.as_ref().unwrap_or(&answer.url),
                &mut pending,
                &mut clue,
            ),
        }
    }
    Err(clue)
}

/// Below the address that was given. If that is a page, then also below each folder above it.
fn usual_places(site: &Site, first: &Fetched) -> impl Iterator<Item = Url> {
    const MOST_FOLDERS: usize = 4;
    let path = site.given.path().trim_end_matches('/');
    let above = path.rmatch_indices('/').map(|(slash, _)| &path[..slash]);
    // A single-page application may give its pages only to a browser.
    let is_lost = first.status == 404 && !page::may_name_document(path);
    let above = above.filter(move |_| is_lost || page::is_html(&first.body));
    let folders = [path]
        .into_iter()
        .filter(|path| !path.ends_with(".html"))
        .chain(above)
        .take(MOST_FOLDERS);
    let places = folders.flat_map(|folder| USUAL_PLACES.map(|place| format!("{folder}/{place}")));
    let at = |path: String| {
        let mut url = site.given.clone();
        url.set_path(&path);
        url.set_query(None);
        url
    };
    // drf-yasg serves the document at the address of its page.
    let own = first
        .url
        .join("?format=openapi")
        .ok()
        .filter(|_| page::is_html(&first.body));
    own.into_iter().chain(places.map(at))
}
