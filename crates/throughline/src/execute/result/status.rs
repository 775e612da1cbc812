//! What a status says about a call, where the body alone would mislead.

use http::{StatusCode, response::Parts};

use crate::plan::ResponsePlan;

pub(in crate::execute) const MAY_HAVE_HAPPENED: &str =
    "The write may have happened: check whether it took effect before you repeat it.";

/// What a redirect means. It is an extension of the response, and one that has none is `Unexplained`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::execute) enum Redirect {
    /// The operation itself has answered with it.
    Answer,
    /// It is a 303, which usually follows a success, but nothing shows that the operation sent it.
    SeeOther,
    /// The application's guards send this caller there.
    Refusal,
    SignIn,
    #[default]
    Unexplained,
}

impl Redirect {
    pub(super) fn of(head: &Parts) -> Option<Self> {
        Self::is_one(head.status).then(|| head.extensions.get().copied().unwrap_or_default())
    }

    pub(in crate::execute) fn is_one(status: StatusCode) -> bool {
        status.is_redirection() && status != StatusCode::NOT_MODIFIED
    }

    pub(super) fn is_success(self) -> bool {
        matches!(self, Self::Answer | Self::SeeOther)
    }

    pub(super) fn sentence(self) -> &'static str {
        match self {
            Self::Answer | Self::SeeOther => {
                "The result is at its Location, which was not fetched."
            }
            Self::Refusal => "The application turns this caller away with that redirect.",
            Self::SignIn => {
                "It leads to a sign-in page, so the application does not accept these credentials."
            }
            Self::Unexplained => "Redirects are not followed.",
        }
    }
}

/// A status as in `HTTP 404 Not Found`.
pub(super) fn line(status: StatusCode) -> String {
    match status.canonical_reason() {
        Some(reason) => format!("HTTP {} {reason}", status.as_u16()),
        None => format!("HTTP {}", status.as_u16()),
    }
}

/// What the model must be told if the answer is partial or unfinished, or the outcome unknown.
pub(super) fn note(head: &Parts, plan: &ResponsePlan) -> Option<String> {
    let is_write = plan.is_write && !plan.is_poll;
    let is_unexplained = || {
        matches!(
            Redirect::of(head),
            Some(Redirect::SeeOther | Redirect::Unexplained)
        )
    };
    let note = match head.status.as_u16() {
        202 => "HTTP 202 Accepted: the work has not finished yet, and may still fail.",
        206 => "HTTP 206 Partial Content: this is only a part of the whole.",
        207 => {
            "HTTP 207 Multi-Status: each part has an outcome of its own, and some may have failed."
        }
        // A proxy has lost the application's answer. Some have codes of their own for that, from 520 on.
        502 | 504 | 520.. if is_write => MAY_HAVE_HAPPENED,
        300..400 if is_write && is_unexplained() => MAY_HAVE_HAPPENED,
        _ => return None,
    };
    Some(note.into())
}
