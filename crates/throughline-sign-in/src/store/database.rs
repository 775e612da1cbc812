//! The embedded store's file. After one failed write, as on a full disk, redb refuses all others until the
//! file is opened again.

#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::{
    fs::{DirBuilder, File, OpenOptions},
    io,
    path::{Path, PathBuf},
    sync::{PoisonError, RwLock},
};

use redb::{Database, DatabaseError, StorageError, backends::FileBackend};

use super::StoreError;

pub(super) const FILE: &str = "grants.redb";
const CACHE_BYTES: usize = 16 << 20;

pub(super) struct Reopening {
    folder: PathBuf,
    /// Absent from a failure until it has been opened again.
    database: RwLock<Option<Database>>,
}

impl Reopening {
    pub(super) fn open(folder: PathBuf) -> Result<Self, StoreError> {
        let database = RwLock::new(Some(open(&folder)?));
        Ok(Self { folder, database })
    }

    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&Database) -> Result<T, redb::Error>,
    ) -> Result<T, StoreError> {
        let shared = self.database.read().unwrap_or_else(PoisonError::into_inner);
        let exclusive = || {
            self.database
                .write()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let outcome = if let Some(database) = &*shared {
            let outcome = work(database);
            drop(shared);
            outcome
        } else {
            drop(shared);
            let mut slot = exclusive();
            let database = slot.take().map_or_else(|| open(&self.folder), Ok)?;
            work(slot.insert(database))
        };
        outcome.map_err(|error| {
            *exclusive() = None;
            StoreError(error.to_string())
        })
    }
}

fn open(folder: &Path) -> Result<Database, StoreError> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    let file = (builder.recursive(true).create(folder))
        .and_then(|()| private_file(&folder.join(FILE)))
        .map_err(|error| {
            StoreError(format!(
                "{error}; name a folder that this process can write"
            ))
        })?;
    let opened = FileBackend::new(file).and_then(|file| {
        Database::builder()
            .set_cache_size(CACHE_BYTES)
            .create_with_backend(file)
    });
    opened.map_err(|error| {
        StoreError(match error {
            DatabaseError::DatabaseAlreadyOpen => "another process has it open; give each server its own folder, or let replicas share Redis".into(),
            DatabaseError::Storage(StorageError::Io(error)) if !matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof) => {
                format!("{FILE} cannot be written ({error}); check its disk")
            }
            other => format!("{FILE} cannot be read, since it is cut short or damaged ({other}); restore it, or delete it, which signs everybody out"),
        })
    })
}

pub(super) fn private_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}
