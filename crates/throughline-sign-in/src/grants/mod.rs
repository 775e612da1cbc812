//! A grant is one person's consent to one client. Its code and all its tokens are one family, which
//! ends when its record is removed.

pub(crate) mod renewal;
mod ticket;

use std::sync::{Arc, atomic::AtomicU64};

use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use throughline::{Principal, front::Delegated};

pub(crate) use ticket::{GrantId, Kind, Ticket, Tickets};

use crate::{
    base::seal::{Key, Seal, encode},
    identity::Identity,
    store::{Store, StoreError},
};

pub(crate) const CODE_SECONDS: u64 = 60;
pub(crate) const ACCESS_SECONDS: u64 = 3600;
/// A grant ends when its client has not refreshed for this long.
pub(crate) const IDLE_SECONDS: u64 = 30 * 86_400;

const MOST_PER_LIST: usize = 50;
/// Grants whose person has no name share one list for each so many records that the store can hold. So
/// together they take a twentieth of it at most.
const RECORDS_PER_SHARED_LIST: u64 = 1000;
const MOST_REFRESHES_A_MINUTE: u32 = 10;
/// How long the token endpoint remembers that a grant has ended.
const ENDED_SECONDS: u64 = 60;
const MOST_RECORD_BYTES: usize = 64 << 10;
const MOST_OPENED: usize = 2048;
/// How often a write is tried again when another one came first.
const MOST_TRIES: usize = 256;

/// This is part of the stored format. A field that is added later needs a default.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Grant {
    /// The digest of the client's id.
    pub(crate) client: String,
    /// The id itself, from when the code is redeemed. Before that, it might not fit in the browser's cookie.
    pub(crate) client_id: Option<String>,
    pub(crate) redirect_uri: String,
    pub(crate) code_challenge: String,
    /// Zero until the code is redeemed, and one more with each refresh.
    pub(crate) generation: u64,
    pub(crate) created_at: u64,
    /// When this generation began.
    pub(crate) rotated_at: u64,
    pub(crate) refreshes: Refreshes,
    /// Several refreshes came with the token that began this generation.
    #[serde(default)]
    pub(crate) has_raced: bool,
    /// The person has yet to see which account the provider named, and there is no code.
    #[serde(default)]
    pub(crate) is_pending: bool,
    pub(crate) expires: u64,
    pub(crate) identity: Identity,
}

impl Grant {
    /// The client's id, or its digest if that is too long for every line of an audit trail.
    pub(crate) fn client_name(&self) -> &str {
        self.client_id
            .as_deref()
            .filter(|id| id.len() <= 512)
            .unwrap_or(&self.client)
    }
}

/// Counts a grant's refreshes, a minute at a time. It is stored, so that it holds across replicas.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(crate) struct Refreshes {
    until: u64,
    count: u32,
}

impl Refreshes {
    pub(crate) fn are_spent(self, now: u64) -> bool {
        now < self.until && self.count >= MOST_REFRESHES_A_MINUTE
    }

    pub(crate) fn add(&mut self, now: u64) {
        if self.until <= now {
            (self.until, self.count) = (now + 60, 0);
        }
        self.count += 1;
    }
}

/// A grant as it was read, with what its calls need.
pub(crate) struct Opened {
    sealed: Vec<u8>,
    pub(crate) grant: Grant,
    pub(crate) principal: Principal,
    pub(crate) credential: Option<Delegated>,
    /// Until this time, the application is not asked whose the credential is.
    pub(crate) owned_until: AtomicU64,
}

pub(crate) struct Grants {
    store: Store,
    seal: Seal,
    people: Key,
    /// Saves opening a record again while its bytes are the same. The store is still read for every call,
    /// so a grant that ends on one replica has ended on all.
    opened: Cache<GrantId, Arc<Opened>>,
    /// Grants that were not found, each with the time until which it is not looked for again.
    ended: Cache<GrantId, u64>,
    shared_lists: u64,
}

fn record_name(id: GrantId) -> String {
    format!("grant:{}", encode(id))
}

impl Grants {
    pub(crate) fn new(store: Store, key: &Key, most_records: u64) -> Self {
        Self {
            store,
            seal: key.seal_for("grant"),
            people: key.derive("person"),
            opened: Cache::new(MOST_OPENED),
            ended: Cache::new(MOST_OPENED),
            shared_lists: (most_records / RECORDS_PER_SHARED_LIST).max(1),
        }
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// The grant as this process last read it. It may have changed or ended since.
    pub(crate) fn last_read(&self, id: GrantId) -> Option<Arc<Opened>> {
        self.opened.get(&id)
    }

    /// [`get`](Self::get), but one that has ended costs the store one read a minute, however often it is asked for.
    pub(crate) async fn get_unless_ended(
        &self,
        id: GrantId,
        now: u64,
    ) -> Result<Option<Arc<Opened>>, StoreError> {
        if self.ended.get(&id).is_some_and(|until| now < until) {
            return Ok(None);
        }
        let opened = self.get(id).await?;
        if opened.is_none() {
            self.ended.insert(id, now + ENDED_SECONDS);
        }
        Ok(opened)
    }

    pub(crate) async fn get(&self, id: GrantId) -> Result<Option<Arc<Opened>>, StoreError> {
        let name = record_name(id);
        let Some(sealed) = self.store.get(&name).await? else {
            self.opened.remove(&id);
            return Ok(None);
        };
        if let Some(opened) = self
            .opened
            .get(&id)
            .filter(|opened| opened.sealed == sealed)
        {
            return Ok(Some(opened));
        }
        let Some(grant) = self.seal.open_json::<Grant>(&sealed, &name) else {
            return Ok(None);
        };
        let opened = Arc::new(Opened {
            sealed,
            principal: grant.identity.principal(),
            credential: grant.identity.credential(),
            owned_until: 0.into(),
            grant,
        });
        self.opened.insert(id, opened.clone());
        Ok(Some(opened))
    }

    /// Writes the grant only if it is still `old`, and says whether it did.
    pub(crate) async fn replace(
        &self,
        id: GrantId,
        old: Option<&Opened>,
        new: &Grant,
    ) -> Result<bool, StoreError> {
        let name = record_name(id);
        let sealed = self.seal.seal_json(new, &name);
        if sealed.len() > MOST_RECORD_BYTES {
            return Err(StoreError(
                "a person's claims and tokens are larger than 64 KiB".into(),
            ));
        }
        let old = old.map(|old| old.sealed.as_slice());
        self.store.swap(&name, old, sealed, new.expires).await
    }

    /// Changes a grant as one step. Gives false if it has ended, or if `change` declines by giving false.
    pub(crate) async fn update(
        &self,
        id: GrantId,
        change: impl Fn(&mut Grant) -> bool,
    ) -> Result<bool, StoreError> {
        for _ in 0..MOST_TRIES {
            let Some(old) = self.get(id).await? else {
                return Ok(false);
            };
            let mut new = old.grant.clone();
            if !change(&mut new) {
                return Ok(false);
            }
            if self.replace(id, Some(&old), &new).await? {
                return Ok(true);
            }
        }
        Err(contended())
    }

    pub(crate) async fn end(&self, id: GrantId) -> Result<(), StoreError> {
        self.opened.remove(&id);
        self.store.remove(&record_name(id)).await
    }

    /// Says whether it did, which it does not if the grant exists already.
    pub(crate) async fn create(&self, id: GrantId, grant: &Grant) -> Result<bool, StoreError> {
        if !self.replace(id, None, grant).await? {
            return Ok(false);
        }
        self.ended.remove(&id);
        if let Err(error) = self.enrol(id, &grant.identity, grant.expires).await {
            self.end(id).await?;
            return Err(error);
        }
        Ok(true)
    }

    /// Where the provider names nobody, each sign-in looks like a new person, so all share a few lists.
    fn list_name(&self, id: GrantId, identity: &Identity) -> String {
        if identity.session().is_some_and(|session| session.is_unnamed) {
            let number = u128::from_be_bytes(id) % u128::from(self.shared_lists);
            return format!("unnamed:{}", self.people.pseudonym(&number.to_string()));
        }
        format!("person:{}", self.people.pseudonym(identity.subject()))
    }

    /// Keeps a grant in its person's list, and that list alive at least `until` then. Past the limit,
    /// the grant that was refreshed longest ago is ended. So an account at a public provider cannot fill the store.
    pub(crate) async fn enrol(
        &self,
        id: GrantId,
        identity: &Identity,
        until: u64,
    ) -> Result<(), StoreError> {
        let name = self.list_name(id, identity);
        for _ in 0..MOST_TRIES {
            // The record is its expiry, as eight bytes with the highest first, followed by the ids.
            let old = self.store.get(&name).await?;
            let parts = old.as_deref().and_then(<[u8]>::split_first_chunk);
            let (expires, ids) = parts.unwrap_or((&[0; 8], &[]));
            let expires = u64::from_be_bytes(*expires).max(until);
            let mut ids: Vec<GrantId> = ids.as_chunks().0.to_vec();
            ids.retain(|other| *other != id);
            if ids.len() >= MOST_PER_LIST {
                ids = self.make_room(ids).await?;
            }
            ids.push(id);
            let new = [&expires.to_be_bytes()[..], ids.as_flattened()].concat();
            if self.store.swap(&name, old.as_deref(), new, expires).await? {
                return Ok(());
            }
        }
        Err(contended())
    }

    async fn make_room(&self, ids: Vec<GrantId>) -> Result<Vec<GrantId>, StoreError> {
        let mut by_age = Vec::new();
        for id in ids {
            by_age.push((
                self.get(id).await?.map(|opened| opened.grant.rotated_at),
                id,
            ));
        }
        // Ids that have no grant come first.
        by_age.sort_by_key(|(rotated_at, _)| *rotated_at);
        let mut ids = by_age.into_iter().map(|(_, id)| id);
        if let Some(first) = ids.next() {
            self.end(first).await?;
        }
        Ok(ids.collect())
    }
}

fn contended() -> StoreError {
    StoreError("too many requests are changing one record".into())
}
