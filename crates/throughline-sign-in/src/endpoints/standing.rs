//! Whether a caller is still the person who signed in, and may still enter. It is asked before every call.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use http::request::Parts;
use throughline::{
    Principal,
    front::{Behind, Delegated},
};

use super::{
    Authority, Bridge,
    refusal::{KEY_UNCHECKED, PROVIDER_DOWN, Refusal},
};
use crate::{
    grants::{
        GrantId, Opened,
        renewal::{Renewer, Unavailable},
    },
    identity::{Identity, key::Verdict, login::Ownership, provider::Vigilance},
};

/// How often an application is asked whose a session is, if it makes a new one each time.
const COSTLY_CHECK_SECONDS: u64 = 60;

/// Who a call is from, and what it carries.
pub(super) struct Standing {
    pub(super) person: Principal,
    pub(super) credential: Option<Delegated>,
}

/// The second holds the reason, for the log.
type Found = Result<Standing, &'static str>;

impl Bridge {
    /// Gives nothing if the grant has ended, as it may here. `call` has no credentials.
    pub(super) async fn standing(
        &self,
        id: GrantId,
        call: &Parts,
        app: &Behind,
    ) -> Result<Option<Standing>, Refusal> {
        let Some(opened) = self.grants.get(id).await? else {
            return Ok(None);
        };
        let found = match (&self.authority, &opened.grant.identity) {
            (Authority::Login(_), Identity::Login(_))
                if self.now() < opened.owned_until.load(Relaxed) =>
            {
                Ok(opened.standing())
            }
            (Authority::Login(login), Identity::Login(account)) => {
                match Box::pin(login.owner_of(account, app, call)).await {
                    Ownership::Same => Ok(opened.standing()),
                    Ownership::SameAtACost => {
                        opened
                            .owned_until
                            .store(self.now() + COSTLY_CHECK_SECONDS, Relaxed);
                        Ok(opened.standing())
                    }
                    Ownership::Lost(reason) => Err(reason),
                    Ownership::Unknown(answer) => return Err(Refusal::of_unclear(&answer)),
                }
            }
            (Authority::Provider(renewer), _) => {
                match self.at_provider(renewer, id, opened.clone(), app).await? {
                    Some(found) => found,
                    None => return Ok(None),
                }
            }
            (Authority::Key(checker), Identity::Key { subject, key }) => {
                match standing_of(checker.judge(key, None, app).await)? {
                    Some(standing) if standing.person.subject() == subject => Ok(standing),
                    Some(_) => Err("its key now names another account"),
                    None => Err("the API refuses its key"),
                }
            }
            _ => return Ok(None),
        };
        if let Err(reason) = found {
            tracing::info!(
                subject = opened.principal.subject(),
                "a sign-in has ended, because {reason}"
            );
            Box::pin(self.grants.end(id)).await?;
        }
        let person_at_client = |standing: Standing| Standing {
            person: standing.person.with_client_id(opened.grant.client_name()),
            ..standing
        };
        Ok(found.ok().map(person_at_client))
    }

    async fn at_provider(
        &self,
        renewer: &Renewer,
        id: GrantId,
        opened: Arc<Opened>,
        app: &Behind,
    ) -> Result<Option<Found>, Refusal> {
        let sends_token = renewer.provider.sends_token();
        let vigilance = match sends_token && !app.uses_own_credentials() {
            true => Vigilance::Usual,
            false => Vigilance::Strict,
        };
        let was_refused = opened
            .credential
            .as_ref()
            .is_some_and(Delegated::take_refusal);
        if was_refused {
            Box::pin(renewer.doubt(id, opened.clone())).await?;
        }
        let session = opened.grant.identity.session();
        let current = match was_refused
            || session.is_some_and(|session| session.is_due(vigilance, self.now()))
        {
            true => {
                Box::pin(renewer.current(id, vigilance))
                    .await
                    .map_err(|cause| match cause {
                        Unavailable::Store(error) => error.into(),
                        Unavailable::Provider => Refusal::unavailable(PROVIDER_DOWN),
                    })?
            }
            false => Some(opened),
        };
        Ok(current.and_then(|opened| {
            let session = opened.grant.identity.session()?;
            Some(if !session.can_be_asked() && session.is_overdue(vigilance, self.now()) {
                Err("the provider cannot be asked whether the person may still enter; have it give a refresh token, as with the scope `offline_access`")
            } else if session.lapsed_claims.iter().any(|name| app.asks_for_claim(name)) {
                Err("a rule asks for a claim that the provider gives only at a sign-in")
            } else {
                let mut standing = opened.standing();
                standing.credential.take_if(|_| !sends_token);
                Ok(standing)
            })
        }))
    }
}

impl Opened {
    fn standing(&self) -> Standing {
        Standing {
            person: self.principal.clone(),
            credential: self.credential.clone(),
        }
    }
}

/// Gives nothing for a key that is refused.
pub(super) fn standing_of(verdict: Verdict) -> Result<Option<Standing>, Refusal> {
    match verdict {
        Verdict::Accepted(person, credential) => Ok(Some(Standing {
            person,
            credential: Some(credential),
        })),
        Verdict::Refused(_) => Ok(None),
        Verdict::TooManyGuesses => Err(Refusal::too_many()),
        Verdict::Unknown => Err(Refusal::unavailable(KEY_UNCHECKED)),
    }
}
