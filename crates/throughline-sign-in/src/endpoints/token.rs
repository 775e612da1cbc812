//! Redeems codes, rotates refresh tokens, and revokes.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderValue, StatusCode, header::AUTHORIZATION, request::Parts};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{Authority, Bridge, SCOPE, refusal::Refusal};
use crate::{
    base::{seal::digest, web::Parameters},
    clients::document_url,
    grants::{ACCESS_SECONDS, Grant, GrantId, IDLE_SECONDS, Kind, Ticket},
};

const SINGLE_PARAMETERS: [&str; 10] = [
    "client_id",
    "client_secret",
    "code",
    "code_verifier",
    "grant_type",
    "redirect_uri",
    "refresh_token",
    "scope",
    "token",
    "token_type_hint",
];

/// It does not say which check failed.
fn invalid_grant() -> Refusal {
    Refusal::new(
        "invalid_grant",
        "The code or token is wrong, expired, used or revoked. Sign in again.",
    )
}

fn required<'a>(form: &'a Parameters, name: &'static str) -> Result<&'a str, Refusal> {
    let missing = || Refusal::new("invalid_request", format!("The form has no {name}."));
    form.get(name).ok_or_else(missing)
}

impl Bridge {
    pub(super) async fn token(&self, head: &Parts, form: &Parameters) -> Result<Value, Refusal> {
        let grant_type = required(form, "grant_type")?;
        let (kind, name) = match grant_type {
            "authorization_code" => (Kind::Code, "code"),
            "refresh_token" => (Kind::Refresh, "refresh_token"),
            _ => {
                let description = "The grant_type must be authorization_code or refresh_token.";
                return Err(Refusal::new("unsupported_grant_type", description));
            }
        };
        let client_id = self.authenticate(head, form)?;
        self.check_resource(form)?;
        let ticket = self.tickets.read(kind, required(form, name)?);
        let ticket = ticket.ok_or_else(invalid_grant)?;
        let client = digest(&client_id);
        let is_proved = |grant: &Grant| {
            let has_proof = !matches!(kind, Kind::Code) || proves_code(grant, form)?;
            Ok::<_, Refusal>(has_proof && grant.client == client)
        };
        // What a request must prove never changes, so one that fails again and again needs no store.
        if let Some(known) = self.grants.last_read(ticket.grant)
            && known.grant.generation > 0
            && !is_proved(&known.grant)?
        {
            return Err(invalid_grant());
        }
        let opened = self
            .grants
            .get_unless_ended(ticket.grant, self.now())
            .await?;
        let opened = opened.ok_or_else(invalid_grant)?;
        let grant = &opened.grant;
        if !is_proved(grant)? {
            // A code gets one attempt. But once it is redeemed, whoever finds it in a log and lacks
            // the verifier must not be able to sign its owner out.
            if grant.generation == 0 {
                self.grants.end(ticket.grant).await?;
            }
            return Err(invalid_grant());
        }
        if grant.generation == ticket.generation {
            if ticket.expires <= self.now() {
                return Err(invalid_grant());
            }
            if grant.refreshes.are_spent(self.now()) {
                let description = "This sign-in was refreshed too often. Its tokens still work. Try again in a minute.";
                return Err(
                    Refusal::unavailable(description).with_status(StatusCode::TOO_MANY_REQUESTS)
                );
            }
            if let (Kind::Refresh, Authority::Provider(renewer)) = (kind, &self.authority) {
                renewer.try_now(ticket.grant, opened.clone()).await?;
            }
            if let Some(tokens) = self.rotate(ticket, grant, &client_id).await? {
                return Ok(tokens);
            }
        }
        // This goes by the grant as it was when the request came, since a slow request may have been overtaken twice.
        let was_current = grant.generation == ticket.generation && self.refresh_grace_seconds > 0;
        let was_just_spent = grant.generation == ticket.generation + 1 && self.is_in_grace(grant);
        if matches!(kind, Kind::Refresh) && (was_current || was_just_spent) {
            return self.current_tokens(ticket.grant).await;
        }
        // Two parties have held this code or token, and we cannot tell which is the thief.
        tracing::warn!(
            subject = grant.identity.subject(),
            "a {name} was used twice, which ends its sign-in"
        );
        self.grants.end(ticket.grant).await?;
        Err(invalid_grant())
    }

    /// Another replica's clock may have set `rotated_at`, so that can lie ahead.
    fn is_in_grace(&self, grant: &Grant) -> bool {
        self.now().abs_diff(grant.rotated_at) < self.refresh_grace_seconds
    }

    /// Answers a refresh that has raced with another. The grant then keeps its generation until the grace ends,
    /// so the client holds a good token whichever answer it saves last.
    async fn current_tokens(&self, id: GrantId) -> Result<Value, Refusal> {
        self.grants
            .update(id, |grant| !std::mem::replace(&mut grant.has_raced, true))
            .await?;
        let current = self.grants.get(id).await?.ok_or_else(invalid_grant)?;
        Ok(self.tokens(id, current.grant.generation, current.grant.rotated_at))
    }

    /// Gives the next generation's tokens, unless the ticket has raced with another request.
    async fn rotate(
        &self,
        used: Ticket,
        grant: &Grant,
        client_id: &str,
    ) -> Result<Option<Value>, Refusal> {
        let now = self.now();
        // Every step that can fail comes before the one that spends the ticket.
        self.grants
            .enrol(used.grant, &grant.identity, now + IDLE_SECONDS)
            .await?;
        let rotation = self.grants.update(used.grant, |grant| {
            if std::mem::take(&mut grant.has_raced) && self.is_in_grace(grant) {
                return false;
            }
            // A grant that the provider has stopped vouching for does not live on through refreshes.
            let vouched = grant
                .identity
                .session()
                .map_or(now, |session| session.good_until.min(now));
            grant.expires = vouched + IDLE_SECONDS;
            match grant.generation {
                0 => grant.client_id = Some(client_id.to_owned()),
                _ => grant.refreshes.add(now),
            }
            grant.rotated_at = now;
            grant.generation += 1;
            grant.generation == used.generation + 1
        });
        Ok(rotation
            .await?
            .then(|| self.tokens(used.grant, used.generation + 1, now)))
    }

    /// The tokens of the generation that began at `rotated_at`.
    fn tokens(&self, grant: GrantId, generation: u64, rotated_at: u64) -> Value {
        let lasting = |seconds| Ticket {
            grant,
            generation,
            expires: rotated_at + seconds,
        };
        json!({
            "access_token": self.tickets.write(Kind::Access, lasting(ACCESS_SECONDS)),
            "token_type": "Bearer",
            "expires_in": (rotated_at + ACCESS_SECONDS).saturating_sub(self.now()),
            "refresh_token": self.tickets.write(Kind::Refresh, lasting(IDLE_SECONDS)),
            "scope": SCOPE,
        })
    }

    /// Whether the form has a code or a token that this server issued, valid or not.
    pub(super) fn holds_ticket(&self, form: &Parameters) -> bool {
        let places = [
            ("code", Kind::Code),
            ("refresh_token", Kind::Refresh),
            ("token", Kind::Access),
            ("token", Kind::Refresh),
        ];
        places.into_iter().any(|(name, kind)| {
            form.get(name)
                .is_some_and(|text| self.tickets.read(kind, text).is_some())
        })
    }

    /// RFC 7009. Either kind of token ends the whole grant, and an unknown one is no error.
    pub(super) async fn revoke(&self, head: &Parts, form: &Parameters) -> Result<(), Refusal> {
        let client = digest(&self.authenticate(head, form)?);
        let token = required(form, "token")?;
        let ticket = (self.tickets.read(Kind::Access, token))
            .or_else(|| self.tickets.read(Kind::Refresh, token));
        let Some(Ticket { grant: id, .. }) = ticket else {
            return Ok(());
        };
        let opened = match self.grants.last_read(id) {
            None => self.grants.get_unless_ended(id, self.now()).await?,
            known => known,
        };
        match opened {
            Some(opened) if opened.grant.client == client => Ok(self.grants.end(id).await?),
            Some(_) => Err(Refusal::new(
                "invalid_grant",
                "The token belongs to another client.",
            )),
            None => Ok(()),
        }
    }

    /// Gives the client's id.
    fn authenticate(&self, head: &Parts, form: &Parameters) -> Result<String, Refusal> {
        if let Some(name) = form.repeated(&SINGLE_PARAMETERS) {
            return Err(Refusal::new(
                "invalid_request",
                format!("The form has more than one {name}."),
            ));
        }
        let basic = head.headers.get(AUTHORIZATION).and_then(basic_credentials);
        let (id, secret) = match (&basic, form.get("client_id"), form.get("client_secret")) {
            (None, id, secret) => (id.unwrap_or_default(), secret),
            // Some clients say the same in both places.
            (Some((id, secret)), named, repeated)
                if named.is_none_or(|named| named == id)
                    && repeated.is_none_or(|repeated| repeated == secret) =>
            {
                (
                    id.as_str(),
                    Some(secret.as_str()).filter(|secret| !secret.is_empty()),
                )
            }
            _ => {
                return Err(Refusal::new(
                    "invalid_request",
                    "The client must authenticate in one way only.",
                ));
            }
        };
        // A client with a document has no secret, and its grant already names it. So nothing is fetched.
        let shown = secret.map(digest);
        let is_known = match document_url(id) {
            Some(_) => shown.is_none(),
            None => self.registry.find(id).is_some_and(|client| {
                client.secret == shown || (client.is_secret_optional && shown.is_none())
            }),
        };
        if !is_known {
            let refusal = Refusal::new(
                "invalid_client",
                "The client is unknown, or its secret is wrong.",
            );
            return Err(refusal.with_status(StatusCode::UNAUTHORIZED));
        }
        Ok(id.to_owned())
    }
}

/// PKCE (RFC 7636). OAuth 2.1 lets a client leave out the redirect address, but not change it.
fn proves_code(grant: &Grant, form: &Parameters) -> Result<bool, Refusal> {
    let verifier = required(form, "code_verifier")?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    Ok((43..=128).contains(&verifier.len())
        && verifier.bytes().all(is_allowed)
        && digest(verifier) == grant.code_challenge
        && form
            .get("redirect_uri")
            .is_none_or(|uri| uri == grant.redirect_uri))
}

fn basic_credentials(header: &HeaderValue) -> Option<(String, String)> {
    let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
    let decoded = BASE64_STANDARD.decode(encoded.trim()).ok();
    let decoded =
        String::from_utf8(decoded.filter(|_| scheme.eq_ignore_ascii_case("basic"))?).ok()?;
    let (id, secret) = decoded.rsplit_once(':')?;
    let unescape = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((unescape(id), unescape(secret)))
}
