//! Tells an API who the caller is, where all callers share one credential.

use axum::extract::Request;
use http::HeaderValue;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::Failure;
use crate::{
    access::Caller,
    operation::{Delivery, headers},
};

/// A server trims spaces from a header, so two subjects could otherwise become one.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

pub(super) fn add(
    request: &mut Request,
    delivery: &Delivery,
    caller: &Caller,
) -> Result<(), Failure> {
    let Some(name) = delivery
        .api
        .as_ref()
        .and_then(|api| api.subject_header.as_ref())
    else {
        return Ok(());
    };
    let headers = request.headers_mut();
    // Many frameworks read `X_User` as `X-User`.
    while let Some(alike) = headers
        .keys()
        .find(|other| headers::are_alike(other, name))
        .cloned()
    {
        headers.remove(alike);
    }
    let subject = caller
        .principal
        .as_ref()
        .map(|principal| utf8_percent_encode(principal.subject(), ESCAPED).to_string());
    match subject
        .and_then(|subject| HeaderValue::try_from(subject).ok())
        .filter(|subject| !subject.is_empty())
    {
        Some(subject) => drop(headers.insert(name, subject)),
        // With no name, the API would take the call for one of the credential's owner.
        None if caller.is_behind_gate => {
            return Err(Failure::Refused(
                "This API must be told who calls, and the gate has not named this caller".into(),
            ));
        }
        None => {}
    }
    Ok(())
}
