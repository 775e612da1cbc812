//! Follows a redirect that only changes a final slash, and works out what any other one means.

use std::{pin::pin, sync::Arc};

use axum::{extract::Request, response::Response};
use http::{
    Method, StatusCode, Uri,
    header::{HOST, LOCATION},
    uri::Authority,
};
use percent_encoding::percent_decode_str;

use super::{
    CallContext, Executor, Failure,
    result::{Bounds, Redirect},
};
use crate::{
    access::Visitor,
    json,
    limits::{deadline_after, within},
    operation::{Coverage, Destination, Piece, Route},
    plan::Plan,
    source::shadow::DryRun,
};

impl Executor {
    /// Gives the response to read. If it is still a redirect, it has a [`Redirect`] as an extension.
    pub(super) async fn after_redirect(
        &self,
        mut response: Response,
        plan: &Arc<Plan>,
        arguments: Option<&str>,
        bounds: Bounds,
        context: CallContext<'_>,
    ) -> Result<Response, Failure> {
        // The first request has been used up. Redirects are rare, so it is made again and not copied.
        let again = || Ok(self.prepare(plan, arguments, context)?.request);
        let mut request = again()?;
        let target = own_address(
            location(&response),
            &plan.request.delivery.destination,
            &context.caller.visitor,
        );
        if let Some(uri) = target.and_then(|target| with_other_slash(&request, &target)) {
            let plan = at_other_slash(plan, &uri);
            *request.uri_mut() = uri;
            let second = within(bounds.deadline, pin!(self.send(request, &plan, context))).await;
            response = second.ok_or_else(|| bounds.timed_out())??;
            request = again()?;
        }
        if Redirect::is_one(response.status()) {
            let meaning = self
                .meaning(
                    response.status(),
                    location(&response),
                    request,
                    plan,
                    bounds,
                )
                .await;
            response.extensions_mut().insert(meaning);
        }
        Ok(response)
    }

    async fn meaning(
        &self,
        status: StatusCode,
        target: &str,
        request: Request,
        plan: &Arc<Plan>,
        bounds: Bounds,
    ) -> Redirect {
        let route = &*plan.request.route.template;
        // These lead to the sign-in page when they succeed, and the guards may refuse the caller afterwards.
        let changes_session = words(route).any(|word| SESSION_ROUTES.contains(&&*word));
        if !changes_session && is_sign_in(target, route) {
            return Redirect::SignIn;
        }
        // The other statuses tell a client to send its write elsewhere, so it has not been carried out.
        let may_be_answer =
            !plan.response.is_write || matches!(status, StatusCode::FOUND | StatusCode::SEE_OTHER);
        let is_declared = may_be_answer && plan.response.declared.redirects.contains(&status);
        if !is_declared && status != StatusCode::SEE_OTHER {
            return Redirect::Unexplained;
        }
        let deadline = deadline_after(self.limits.dry_run_time).min(bounds.deadline);
        let path = |address: &str| address.split('?').next().map(str::to_owned);
        match self.ask_guards(request, plan, deadline).await {
            Some(DryRun::Answered(_)) if changes_session => Redirect::Answer,
            Some(DryRun::Answered(own))
                if own.status() == status && path(location(&own)) == path(target) =>
            {
                Redirect::Refusal
            }
            Some(DryRun::Reached(_)) if plan.request.coverage == Coverage::Full => Redirect::Answer,
            _ if is_declared => Redirect::Answer,
            _ => Redirect::SeeOther,
        }
    }
}

const SESSION_ROUTES: [&str; 5] = ["logoff", "logout", "register", "signout", "signup"];

fn location(response: &Response) -> &str {
    let location = response.headers().get(LOCATION);
    location
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

/// The segments of a path without their punctuation or extension, so `Sign_In.aspx` gives `signin`.
fn words(path: &str) -> impl Iterator<Item = String> {
    let stems = path
        .split('/')
        .filter_map(|segment| segment.split(['.', ';']).next());
    stems.map(|stem| json::folded(stem).collect())
}

/// Whether an address is that of a sign-in page. A word that the tool's own route has proves nothing.
fn is_sign_in(address: &str, route: &str) -> bool {
    const PAGES: [&str; 12] = [
        "auth",
        "authenticate",
        "authorize",
        "login",
        "logon",
        "oauth",
        "oauth2",
        "saml",
        "saml2",
        "signin",
        "sso",
        "wplogin",
    ];
    let (place, query) = address.split_once('?').unwrap_or((address, ""));
    let is_page = |word: String| PAGES.contains(&&*word) && words(route).all(|own| own != word);
    let mut names = form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name);
    // Records lie below such words too, as in `/auth/keys/7`. So only the end of the path counts.
    let segments: Vec<_> = words(place.trim_end_matches('/')).collect();
    let ends_in_id = segments
        .last()
        .is_some_and(|last| last.contains(|c: char| c.is_ascii_digit()));
    let mut ending = segments
        .into_iter()
        .rev()
        .take(if ends_in_id { 1 } else { 2 });
    ending.any(is_page)
        || place.ends_with("/session/new")
        || names.any(|name| matches!(&*name, "SAMLRequest" | "response_type" | "ReturnUrl"))
}

/// The request's own address with or without its final slash, if that is all that the target changes.
fn with_other_slash(request: &Request, target: &Uri) -> Option<Uri> {
    let uri = request.uri();
    let adds_slash = |from: &Uri, to: &Uri| to.path().strip_suffix('/') == Some(from.path());
    let is_same_query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).eq(
        form_urlencoded::parse(target.query().unwrap_or_default().as_bytes()),
    );
    if request.method() != Method::GET
        || !is_same_query
        || !(adds_slash(uri, target) || adds_slash(target, uri))
    {
        return None;
    }
    let query = uri.query().map(|query| format!("?{query}"));
    format!("{}{}", target.path(), query.unwrap_or_default())
        .parse()
        .ok()
}

/// The plan with its route spelt as `uri` is, so that the pin lets through that spelling and no other.
fn at_other_slash(plan: &Arc<Plan>, uri: &Uri) -> Arc<Plan> {
    let (mut plan, route) = (plan.clone(), &plan.request.route);
    let is_catch_all = |piece: &Piece| {
        matches!(
            piece,
            Piece::Parameter {
                is_catch_all: true,
                ..
            }
        )
    };
    if !route.pieces.iter().any(is_catch_all) {
        let slash = if uri.path().ends_with('/') { "/" } else { "" };
        let template = format!("{}{slash}", route.template.trim_end_matches('/'));
        Arc::make_mut(&mut plan).request.route = Route::parse(&template);
    }
    plan
}

/// The path and query of a `Location`, in terms of the routes of the server that answered. It is
/// `None` for a place on any other server.
pub(crate) fn own_address(
    location: &str,
    destination: &Destination,
    visitor: &Visitor,
) -> Option<Uri> {
    let location: Uri = location.parse().ok()?;
    let base = destination.base();
    if let Some(authority) = location.authority() {
        let requested = || Authority::try_from(visitor.headers.get(HOST)?.as_bytes()).ok();
        let own = base.map_or_else(requested, |base| base.authority().cloned())?;
        let port = |authority: &Authority| {
            authority
                .port_u16()
                .filter(|port| !matches!(port, 80 | 443))
        };
        if !own.host().eq_ignore_ascii_case(authority.host()) || port(&own) != port(authority) {
            return None;
        }
    }
    let prefix = base.map_or("", |base| base.path().trim_end_matches('/'));
    let address = location.path_and_query()?.as_str().strip_prefix(prefix)?;
    // A server may resolve a dot segment, and would then serve another route than the one that matched.
    let path = percent_decode_str(location.path()).decode_utf8_lossy();
    let has_dots = (path.split(['/', '\\']))
        .any(|segment| matches!(segment.split(';').next(), Some("." | "..")));
    let is_path = address.starts_with('/') && !address.starts_with("//");
    address.parse().ok().filter(|_| is_path && !has_dots)
}
