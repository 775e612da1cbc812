//! The embedded store: a folder that one process uses at a time.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::{self, Arc, PoisonError},
    time::Duration,
};

use futures_util::future::BoxFuture;
use quick_cache::unsync::Cache;
use redb::{ReadableDatabase, ReadableTable, ReadableTableMetadata, Table, TableDefinition};
use tokio::{sync::Mutex, task::spawn_blocking, time::timeout};

use super::{
    Opened, Opening, Place, Records, StoreError, Stored, blame,
    database::{FILE, Reopening, private_file},
};
use crate::base::{
    Clock, Error,
    seal::{Key, random_secret},
};

/// Each value is its expiry, as eight bytes with the highest first, followed by the record.
const RECORDS: TableDefinition<&str, &[u8]> = TableDefinition::new("records");
type RecordTable<'a> = Table<'a, &'static str, &'static [u8]>;

const MOST_RECENT: usize = 2048;
const SWEEP_SECONDS: u64 = 600;
const WRITE_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Folder(pub(crate) PathBuf);

impl Place for Folder {
    fn open<'a>(&'a self, opening: Opening<'a>) -> BoxFuture<'a, Result<Opened, Error>> {
        Box::pin(async move {
            let name = format!("the store in {}", self.0.display());
            let opened = FileStore::open(
                self.0.clone(),
                opening.secret,
                opening.most_records,
                opening.clock,
            )
            .await;
            let (store, secret) = opened.map_err(|error| blame(&name, &error))?;
            Ok(Opened {
                records: Box::new(store),
                secret,
                name,
            })
        })
    }
}

impl Records for FileStore {
    fn read<'a>(&'a self, name: &'a str) -> Stored<'a, Option<Vec<u8>>> {
        Box::pin(async move { self.get(name) })
    }

    fn write<'a>(
        &'a self,
        name: &'a str,
        old: Option<&'a [u8]>,
        new: Vec<u8>,
        expires: u64,
    ) -> Stored<'a, bool> {
        Box::pin(self.swap(name, old, new, expires))
    }

    fn delete<'a>(&'a self, name: &'a str) -> Stored<'a, ()> {
        Box::pin(self.remove(name))
    }
}

struct FileStore {
    database: Arc<Reopening>,
    /// Values that were read lately. A reader holds the lock until it has added what it read, and a writer
    /// removes its value after the commit. So none is older than the last write that was answered.
    recent: Arc<sync::Mutex<Cache<String, Vec<u8>>>>,
    /// When expired records were last removed. Writers wait for this lock, and not each on a thread.
    swept: Arc<Mutex<u64>>,
    most_records: u64,
    clock: Clock,
}

impl FileStore {
    /// Gives the secret too, which is the folder's own unless one is given.
    async fn open(
        folder: PathBuf,
        secret: Option<Vec<u8>>,
        most_records: u64,
        clock: Clock,
    ) -> Result<(Self, Vec<u8>), StoreError> {
        let file = folder.join(FILE);
        let opening = spawn_blocking(move || {
            let is_lost = fs::metadata(folder.join(FILE))
                .map_or_else(|_| folder.join("key").exists(), |file| file.len() == 0);
            // The database is opened first, because its lock also guards the making of the key.
            let database = Reopening::open(folder.clone())?;
            let secret = secret.map_or_else(|| own_secret(&folder), Ok)?;
            Ok::<_, StoreError>((database, secret, is_lost))
        });
        let (database, secret, is_lost) = opening.await.map_err(failed)??;
        if is_lost {
            tracing::warn!(
                "{} was empty or missing, so everybody must sign in again; if it should have had grants, stop and restore it",
                file.display()
            );
        }
        let store = Self {
            database: Arc::new(database),
            recent: Arc::new(Cache::new(MOST_RECENT).into()),
            swept: Arc::default(),
            most_records,
            clock,
        };
        Ok((store, secret))
    }

    /// Reads on the caller's thread. What calls need is in memory, and a read waits for no commit.
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let record = |value: &[u8]| unexpired(value, (self.clock)()).map(<[u8]>::to_vec);
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = recent.get(name) {
            return Ok(record(value));
        }
        let stored = self.database.with(|database| {
            let records = database.begin_read()?.open_table(RECORDS)?;
            Ok(records.get(name)?.map(|value| value.value().to_vec()))
        })?;
        let found = stored.as_deref().and_then(record);
        stored
            .into_iter()
            .for_each(|value| recent.insert(name.to_owned(), value));
        Ok(found)
    }

    async fn swap(
        &self,
        name: &str,
        old: Option<&[u8]>,
        new: Vec<u8>,
        expires: u64,
    ) -> Result<bool, StoreError> {
        let (old, most_records) = (old.map(<[u8]>::to_vec), self.most_records);
        let change = move |records: &mut RecordTable<'_>, name: &str, now| {
            let stored = records.get(name)?;
            if stored
                .as_ref()
                .and_then(|value| unexpired(value.value(), now))
                != old.as_deref()
            {
                return Ok(Change::Needless);
            }
            drop(stored);
            if old.is_none() && expires != super::NEVER && records.len()? >= most_records {
                return Ok(Change::NoRoom);
            }
            records.insert(name, [&expires.to_be_bytes()[..], &new].concat().as_slice())?;
            Ok(Change::Made)
        };
        match self.write(name, change).await? {
            Change::NoRoom => Err(StoreError::full(most_records)),
            change => Ok(change == Change::Made),
        }
    }

    async fn remove(&self, name: &str) -> Result<(), StoreError> {
        let removal = self.write(name, |records, name, _| {
            Ok(records
                .remove(name)?
                .map_or(Change::Needless, |_| Change::Made))
        });
        removal.await.map(drop)
    }

    /// Runs `change` in a transaction, with the record's name and the time.
    async fn write(
        &self,
        name: &str,
        change: impl Fn(&mut RecordTable<'_>, &str, u64) -> Result<Change, redb::Error> + Send + 'static,
    ) -> Result<Change, StoreError> {
        let turn = timeout(WRITE_TIME, self.swept.clone().lock_owned()).await;
        let mut swept = turn.map_err(|_| StoreError("writes are too slow".into()))?;
        let (database, now) = (self.database.clone(), (self.clock)());
        let (recent, name) = (self.recent.clone(), name.to_owned());
        let writing = spawn_blocking(move || {
            let sweeps = now.abs_diff(*swept) >= SWEEP_SECONDS;
            let outcome = database.with(|database| {
                let transaction = database.begin_write()?;
                let mut records = transaction.open_table(RECORDS)?;
                if sweeps {
                    records.retain(|_, value| unexpired(value, now).is_some())?;
                }
                let outcome = change(&mut records, &name, now)?;
                drop(records);
                if sweeps || outcome == Change::Made {
                    transaction.commit()?;
                }
                Ok(outcome)
            });
            if sweeps && outcome.is_ok() {
                *swept = now;
            }
            recent
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .remove(&name);
            outcome
        });
        writing.await.map_err(failed)?
    }
}

#[derive(PartialEq)]
enum Change {
    Made,
    Needless,
    NoRoom,
}

fn unexpired(value: &[u8], now: u64) -> Option<&[u8]> {
    let (expires, record) = value.split_first_chunk()?;
    (now < u64::from_be_bytes(*expires)).then_some(record)
}

fn failed(error: impl ToString) -> StoreError {
    StoreError(error.to_string())
}

/// Reads the file `key`, which the first start makes. It is text, so that it can move to a secret store.
fn own_secret(folder: &Path) -> Result<Vec<u8>, StoreError> {
    let path = folder.join("key");
    let blame = |error: io::Error| StoreError(format!("the file `key`: {error}"));
    match fs::read(&path) {
        Ok(text) if text.trim_ascii().len() >= Key::LEAST_BYTES => Ok(text.trim_ascii().to_vec()),
        Ok(_) => Err(failed(
            "the file `key` is shorter than 32 bytes; restore it",
        )),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            // A crash must not leave half a key, so the file gets its name only when it is whole.
            let (secret, draft) = (random_secret(), folder.join("key.new"));
            let mut file = private_file(&draft).map_err(blame)?;
            (file.write_all(secret.as_bytes()))
                .and_then(|()| file.sync_all())
                .and_then(|()| fs::rename(draft, path))
                .map_err(blame)?;
            Ok(secret.into_bytes())
        }
        Err(error) => Err(blame(error)),
    }
}
