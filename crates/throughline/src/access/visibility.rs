use futures_util::{FutureExt, future::BoxFuture};
use http::{StatusCode, request, response};

use crate::catalogue::Tool;

/// Which tools a caller is shown.
///
/// The application's own guards decide, in a dry run that runs no handler. If their answer is unclear,
/// the tool stays listed. Hiding is only a convenience: the guards check every call again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// Every tool, with no dry run.
    #[default]
    All,
    /// Hides the tools whose guards answer 401 or a redirect, because the caller is not signed in.
    Authenticated,
    /// Hides those tools too, and also the ones whose guards answer 403.
    Authorized,
}

/// Judges the response of a dry run that did not reach its stub.
pub(crate) type Hides = dyn Fn(&response::Parts) -> bool + Send + Sync;

/// Answers whether the tool is shown, with no dry run.
pub(super) type Decide = dyn Fn(Tool, request::Parts) -> BoxFuture<'static, bool> + Send + Sync;

pub(crate) enum Hiding {
    Nothing,
    Refusals(Box<Hides>),
    Custom(Box<Decide>),
    /// Several of the above, in order. Each can hide the tool.
    Steps(Vec<Hiding>),
}

impl Hiding {
    pub(crate) fn custom<F: Future<Output = bool> + Send + 'static>(
        decide: impl Fn(Tool, request::Parts) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::Custom(Box::new(move |tool, request| decide(tool, request).boxed()))
    }

    /// Also hides the tools whose dry runs get a response for which `hides` holds.
    pub(crate) fn or_refusals(
        self,
        hides: impl Fn(&response::Parts) -> bool + Send + Sync + 'static,
    ) -> Self {
        match self {
            Self::Refusals(first) => {
                Self::Refusals(Box::new(move |response| first(response) || hides(response)))
            }
            _ => Self::Refusals(Box::new(hides)),
        }
    }

    pub(crate) fn followed_by(self, mut rules: Vec<Self>) -> Self {
        if rules.is_empty() {
            return self;
        }
        rules.insert(0, self);
        Self::Steps(rules)
    }

    pub(super) fn steps(&self) -> &[Self] {
        match self {
            Self::Steps(steps) => steps,
            one => std::slice::from_ref(one),
        }
    }
}

impl From<Visibility> for Hiding {
    fn from(visibility: Visibility) -> Self {
        if visibility == Visibility::All {
            return Self::Nothing;
        }
        Self::Refusals(Box::new(move |response| match response.status {
            StatusCode::UNAUTHORIZED => true,
            StatusCode::FORBIDDEN => visibility == Visibility::Authorized,
            StatusCode::NOT_MODIFIED => false,
            status => status.is_redirection(),
        }))
    }
}
