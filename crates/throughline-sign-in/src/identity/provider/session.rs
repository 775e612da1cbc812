use serde::{Deserialize, Serialize};
use throughline_base::claims::{Claims, is_unverified};

use super::claims::without_unverified_email;

/// The provider is asked about each person at least this often.
const MOST_SECONDS: u64 = 3600;
const MOST_SECONDS_IF_STRICT: u64 = 300;

/// A token is renewed this long before it expires, so that it outlasts the call that carries it.
const MARGIN_SECONDS: u64 = 60;

/// A sign-in that cannot last longer than this keeps the claims of its one ID token. Entra ID's tokens last
/// up to 90 minutes, and its user info has no roles.
const SHORT_SIGN_IN_SECONDS: u64 = 2 * 3600;

/// How soon the bridge must notice that the provider has disabled a person.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Vigilance {
    /// Every call carries the person's own token, so the API notices by itself.
    Usual,
    /// Some calls rest on the bridge's word alone.
    Strict,
}

/// A person's standing with the provider. This is part of the stored format.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Session {
    pub(crate) subject: String,
    /// The provider named nobody, so the subject is random.
    pub(crate) is_unnamed: bool,
    pub(crate) scopes: Vec<String>,
    pub(super) id_token_claims: Claims,
    pub(super) id_token_at: u64,
    /// Until this time its claims hold with no new ID token.
    #[serde(default)]
    pub(super) id_token_until: u64,
    #[serde(default)]
    pub(super) access_token_claims: Claims,
    pub(super) userinfo_claims: Claims,
    /// The claims that were dropped although the provider never said that they no longer hold.
    #[serde(default)]
    pub(crate) lapsed_claims: Vec<String>,
    pub(crate) access_token: String,
    pub(super) access_token_expires: Option<u64>,
    pub(super) refresh_token: Option<String>,
    /// When the provider last vouched for the person.
    pub(crate) confirmed_at: u64,
    /// From this time on, a call first asks the provider again.
    renew_at: u64,
    /// From this time on, calls fail unless the provider has answered.
    pub(crate) good_until: u64,
    /// Until this time nobody asks the provider, because somebody is asking or has just failed.
    pub(crate) paused_until: u64,
    pub(crate) has_failed: bool,
}

impl Session {
    pub(super) fn asking_for(scopes: &[String]) -> Self {
        Self {
            scopes: scopes.to_vec(),
            ..Self::default()
        }
    }

    pub(crate) fn claims(&self) -> Claims {
        let sources = [
            &self.access_token_claims,
            &self.id_token_claims,
            &self.userinfo_claims,
        ];
        let sources = sources.map(|claims| without_unverified_email(claims.clone()));
        let mut claims = without_unverified_email(sources.into_iter().flatten().collect());
        claims.insert("sub".into(), self.subject.clone().into());
        claims
    }

    /// Whether there is a request by which the provider would say that the person is disabled.
    pub(crate) fn can_be_asked(&self) -> bool {
        self.refresh_token.is_some() || !self.userinfo_claims.is_empty()
    }

    /// Whether the provider must be asked before a call.
    pub(crate) fn is_due(&self, vigilance: Vigilance, now: u64) -> bool {
        self.renew_at <= now
            || (self.can_be_asked() && self.is_overdue(vigilance, now + MARGIN_SECONDS))
    }

    /// Whether a call may go on if the provider does not answer.
    pub(crate) fn is_good(&self, vigilance: Vigilance, now: u64) -> bool {
        now < self.good_until && !self.is_overdue(vigilance, now)
    }

    pub(crate) fn is_overdue(&self, vigilance: Vigilance, now: u64) -> bool {
        vigilance == Vigilance::Strict && self.confirmed_at + MOST_SECONDS_IF_STRICT <= now
    }

    /// For a renewal that brought no ID token. Only the other sources then say what still holds, since a
    /// provider leaves a claim out when a person loses their last group.
    pub(super) fn forget_old_claims(&mut self, now: u64) {
        let has_refreshed = self.refresh_token.is_some();
        let end = self.access_token_expires.filter(|_| !has_refreshed);
        if now < self.id_token_until
            || end.is_some_and(|end| end <= self.id_token_at + SHORT_SIGN_IN_SECONDS)
        {
            return;
        }
        // Without this warning, an address in the user info would begin to count.
        let warns = is_unverified(&self.id_token_claims, "email");
        (self.id_token_claims).retain(|name, _| {
            matches!(&**name, "iss" | "sub") || (warns && name == "email_verified")
        });
        if !has_refreshed {
            self.access_token_claims.clear();
        }
    }

    /// Takes in what a renewal has changed. If a source that has just answered leaves out a claim that it had
    /// `before`, the person has lost it, whatever an older source says. Any other claim that is gone has lapsed.
    pub(super) fn compare_claims(&mut self, before: &Self, has_new_id_token: bool) {
        let has_new_access_claims =
            self.refresh_token.is_some() && !self.access_token_claims.is_empty();
        let sources = [
            (
                &before.id_token_claims,
                &self.id_token_claims,
                has_new_id_token,
            ),
            (
                &before.access_token_claims,
                &self.access_token_claims,
                has_new_access_claims,
            ),
            (
                &before.userinfo_claims,
                &self.userinfo_claims,
                !self.userinfo_claims.is_empty(),
            ),
        ];
        let answered = sources
            .into_iter()
            .filter(|(.., has_answered)| *has_answered);
        let restated: Vec<_> = answered
            .flat_map(|(old, new, _)| old.keys().chain(new.keys()))
            .cloned()
            .collect();
        let is_kept = |name: &String, _: &mut _| {
            matches!(&**name, "iss" | "sub" | "email_verified") || !restated.contains(name)
        };
        if !has_new_id_token {
            self.id_token_claims.retain(is_kept);
        }
        if !has_new_access_claims {
            self.access_token_claims.retain(is_kept);
        }
        let held = self.claims();
        let earlier = before
            .claims()
            .into_iter()
            .map(|(name, _)| name)
            .chain(before.lapsed_claims.clone());
        self.lapsed_claims = earlier
            .filter(|name| !held.contains_key(name) && !restated.contains(name))
            .collect();
    }

    /// Notes that the provider has just answered.
    pub(super) fn confirm(&mut self, now: u64, has_new_id_token: bool) {
        let left = self
            .access_token_expires
            .map(|expires| expires.saturating_sub(now));
        let seconds = left.unwrap_or(MOST_SECONDS).clamp(2, MOST_SECONDS);
        if self.can_be_asked() || self.confirmed_at == 0 {
            self.confirmed_at = now;
        }
        self.good_until = now + seconds;
        self.renew_at = self.good_until - MARGIN_SECONDS.min(seconds / 2);
        if has_new_id_token {
            self.id_token_until = self.renew_at;
        }
    }
}
