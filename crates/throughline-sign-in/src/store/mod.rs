//! Named records that expire, in a file or in Redis. A store never sees what a record means.

mod database;
mod file;
#[cfg(feature = "redis")]
mod redis;

use std::path::PathBuf;

use self::file::FileStore;
#[cfg(feature = "redis")]
use self::redis::RedisStore;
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

pub(crate) enum Place {
    Folder(PathBuf),
    #[cfg(feature = "redis")]
    Redis(String),
}

pub(crate) enum Store {
    File(FileStore),
    #[cfg(feature = "redis")]
    Redis(Box<RedisStore>),
}

impl Store {
    /// Opens the store, and gives the key that its records are sealed with.
    pub(crate) async fn open(
        place: Place,
        secret: Option<Vec<u8>>,
        #[cfg_attr(not(feature = "redis"), expect(unused_variables))] resource: &str,
        most_records: u64,
        clock: Clock,
    ) -> Result<(Self, Key), Error> {
        if secret
            .as_ref()
            .is_some_and(|secret| secret.len() < Key::LEAST_BYTES)
        {
            return Err(Error::new(
                "the key is shorter than 32 bytes; make one with `openssl rand -base64 32`",
            ));
        }
        let (store, secret, name) = match place {
            Place::Folder(folder) => {
                let name = format!("the store in {}", folder.display());
                let opened = FileStore::open(folder, secret, most_records, clock).await;
                let (store, secret) = opened.map_err(|error| blame(&name, &error))?;
                (Self::File(store), secret, name)
            }
            #[cfg(feature = "redis")]
            Place::Redis(url) => {
                let secret = secret.ok_or_else(|| {
                    Error::new(
                        "replicas that share Redis must share a key too; give one with `key`",
                    )
                })?;
                let store = RedisStore::open(&url, resource, most_records, clock).await;
                let store = store.map_err(|error| blame("Redis", &error))?;
                let name = format!("the store in Redis under `{}*`", store.prefix);
                (Self::Redis(Box::new(store)), secret, name)
            }
        };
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

    async fn get_or_insert(&self, name: &str, value: &str) -> Result<String, StoreError> {
        self.swap(name, None, value.into(), NEVER).await?;
        let stored = self.get(name).await?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&stored).into_owned())
    }

    pub(crate) async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        match self {
            Self::File(store) => store.get(name),
            #[cfg(feature = "redis")]
            Self::Redis(store) => Box::pin(store.get(name)).await,
        }
    }

    /// Writes a record only if it is still `old`, as one step. Says whether it did.
    pub(crate) async fn swap(
        &self,
        name: &str,
        old: Option<&[u8]>,
        new: Vec<u8>,
        expires: u64,
    ) -> Result<bool, StoreError> {
        match self {
            Self::File(store) => store.swap(name, old, new, expires).await,
            #[cfg(feature = "redis")]
            Self::Redis(store) => store.swap(name, old, new, expires).await,
        }
    }

    pub(crate) async fn remove(&self, name: &str) -> Result<(), StoreError> {
        match self {
            Self::File(store) => store.remove(name).await,
            #[cfg(feature = "redis")]
            Self::Redis(store) => store.remove(name).await,
        }
    }
}

fn blame(store: &str, StoreError(cause): &StoreError) -> Error {
    Error::new(format!("cannot use {store}: {cause}"))
}
