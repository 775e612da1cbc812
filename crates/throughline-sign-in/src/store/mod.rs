//! Named records that expire, in a file or in Redis. A store never sees what a record means.

mod database;
mod file;
#[cfg(feature = "redis")]
mod redis;

use futures_util::future::BoxFuture;

pub(crate) use self::file::Folder;
#[cfg(feature = "redis")]
pub(crate) use self::redis::RedisUrl;
use crate::base::{Clock, Error, seal::Key};

/// The version of the stored format: the records' names, their sealing and their contents.
const FORMAT: &str = "1";

/// A store takes no new record beyond this number. Those that it has can still change.
pub(crate) const MOST_RECORDS: u64 = 200_000;

/// The expiry of a record that has none.
const NEVER: u64 = u64::MAX;

/// The store failed or is full. The text is for the log.
#[derive(Debug)]
pub(crate) struct StoreError(pub(crate) String);

impl StoreError {
    fn full(records: u64) -> Self {
        Self(format!("it is full, with {records} records"))
    }
}

/// Where the records are kept. The feature `redis` adds one such place.
pub(crate) trait Place: Send + Sync {
    fn open<'a>(&'a self, opening: Opening<'a>) -> BoxFuture<'a, Result<Opened, Error>>;
}

pub(crate) struct Opening<'a> {
    pub(crate) secret: Option<Vec<u8>>,
    #[cfg_attr(
        not(feature = "redis"),
        expect(dead_code, reason = "only a shared place holds several resources")
    )]
    pub(crate) resource: &'a str,
    pub(crate) most_records: u64,
    pub(crate) clock: Clock,
}

pub(crate) struct Opened {
    records: Box<dyn Records>,
    /// The one that was given, or else the place's own.
    secret: Vec<u8>,
    /// What messages call the store.
    name: String,
}

type Stored<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

trait Records: Send + Sync {
    fn read<'a>(&'a self, name: &'a str) -> Stored<'a, Option<Vec<u8>>>;
    fn write<'a>(
        &'a self,
        name: &'a str,
        old: Option<&'a [u8]>,
        new: Vec<u8>,
        expires: u64,
    ) -> Stored<'a, bool>;
    fn delete<'a>(&'a self, name: &'a str) -> Stored<'a, ()>;
}

pub(crate) struct Store(Box<dyn Records>);

impl Store {
    /// Opens the store, and gives the key that its records are sealed with.
    pub(crate) async fn open(
        place: &dyn Place,
        opening: Opening<'_>,
    ) -> Result<(Self, Key), Error> {
        if opening
            .secret
            .as_ref()
            .is_some_and(|secret| secret.len() < Key::LEAST_BYTES)
        {
            return Err(Error::new(
                "the key is shorter than 32 bytes; make one with `openssl rand -base64 32`",
            ));
        }
        let Opened {
            records,
            secret,
            name,
        } = place.open(opening).await?;
        let store = Self(records);
        let key = Key::new(&secret);
        let checked = store.check(&key).await;
        checked.map_err(|error| blame(&name, &error))?;
        Ok((store, key))
    }

    /// Marks a new store with its format and its key, and refuses one that has others.
    async fn check(&self, key: &Key) -> Result<(), StoreError> {
        let format = self.get_or_insert("format", FORMAT).await?;
        if format != FORMAT {
            return Err(StoreError(format!(
                "it has format {format}, and this release reads format {FORMAT}; run the release that wrote it, or a later one"
            )));
        }
        let mark = key.pseudonym("key check");
        if self.get_or_insert("key", &mark).await? != mark {
            return Err(StoreError(
                "it was sealed with another key; give that key, or delete the store, which signs everybody out".into(),
            ));
        }
        Ok(())
    }

    /// Fails if it cannot be read or written. It writes at most once in ten seconds.
    pub(crate) async fn probe(&self, now: u64) -> Result<(), StoreError> {
        let (last, mark) = (self.get("probe").await?, (now / 10).to_be_bytes());
        if last.as_deref() != Some(&mark) {
            self.swap("probe", last.as_deref(), mark.into(), NEVER)
                .await?;
        }
        Ok(())
    }

    async fn get_or_insert(&self, name: &str, value: &str) -> Result<String, StoreError> {
        self.swap(name, None, value.into(), NEVER).await?;
        let stored = self.get(name).await?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&stored).into_owned())
    }

    pub(crate) async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.read(name).await
    }

    /// Writes a record only if it is still `old`, as one step. Says whether it did.
    pub(crate) async fn swap(
        &self,
        name: &str,
        old: Option<&[u8]>,
        new: Vec<u8>,
        expires: u64,
    ) -> Result<bool, StoreError> {
        self.0.write(name, old, new, expires).await
    }

    pub(crate) async fn remove(&self, name: &str) -> Result<(), StoreError> {
        self.0.delete(name).await
    }
}

fn blame(store: &str, StoreError(cause): &StoreError) -> Error {
    Error::new(format!("cannot use {store}: {cause}"))
}
