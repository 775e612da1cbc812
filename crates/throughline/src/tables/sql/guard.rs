//! Keeps a connection to SELECT, and within its time and memory.
//!
//! SQLite's own limit on memory is for the whole process, so it would bind the application's databases too.
//! Here a statement is stopped once the process has grown by its allowance.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use rusqlite::{
    Connection,
    config::DbConfig,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
};

/// SQLite asks whether to go on after about this many of its instructions.
const INSTRUCTIONS: i32 = 48;
/// Reading the process's size takes a system call.
const BETWEEN_READINGS: Duration = Duration::from_millis(1);

/// These reach outside the database, or take time in proportion to the square of their input.
const REFUSED_FUNCTIONS: [&str; 9] = [
    "fts",
    "load_extension",
    "json_patch",
    "jsonb_patch",
    "rtree",
    "sqlite_",
    "unhex",
    "geopoly",
    "match",
];
const REFUSED_TABLES: [&str; 6] = [
    "bytecode",
    "dbstat",
    "fts",
    "pragma_",
    "sqlite_",
    "tables_used",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    Time,
    Memory,
    Cancelled,
}

#[derive(Default)]
pub(super) struct Guard {
    pub(super) is_cancelled: AtomicBool,
    /// Present while a caller's statement runs. The server's own statements have no limits.
    run: Mutex<Option<Run>>,
}

struct Run {
    deadline: Instant,
    next_reading: Instant,
    most_resident_bytes: usize,
    stop: Option<Stop>,
}

/// What rusqlite's setters return, which differs between the versions that an application may link.
trait Outcome {
    fn checked(self) -> rusqlite::Result<()>;
}

impl Outcome for () {
    fn checked(self) -> rusqlite::Result<()> {
        Ok(())
    }
}

impl Outcome for i32 {
    fn checked(self) -> rusqlite::Result<()> {
        Ok(())
    }
}

impl<T> Outcome for rusqlite::Result<T> {
    fn checked(self) -> rusqlite::Result<()> {
        self.map(drop)
    }
}

pub(super) fn set_limit(
    connection: &Connection,
    limit: Limit,
    value: usize,
) -> rusqlite::Result<()> {
    connection
        .set_limit(limit, value.try_into().unwrap_or(i32::MAX))
        .checked()
}

impl Guard {
    pub(super) fn install(self: &Arc<Self>, connection: &mut Connection) -> rusqlite::Result<()> {
        // The JSON tables make their schemas when they are first used, which the authorizer would refuse.
        connection.execute_batch(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF;
             CREATE TABLE warm AS SELECT 1 FROM json_each('[]'), json_tree('[]'); DROP TABLE warm",
        )?;
        // Otherwise a misspelt column in double quotes would be a string, and give a wrong answer.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        let limits = [
            (Limit::SQLITE_LIMIT_ATTACHED, 0),
            (Limit::SQLITE_LIMIT_COMPOUND_SELECT, 100),
            (Limit::SQLITE_LIMIT_EXPR_DEPTH, 200),
            (Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 500),
            (Limit::SQLITE_LIMIT_VDBE_OP, 25_000),
            (Limit::SQLITE_LIMIT_WORKER_THREADS, 0),
        ];
        limits
            .into_iter()
            .try_for_each(|(limit, value)| set_limit(connection, limit, value))?;
        let guard = self.clone();
        connection
            .progress_handler(INSTRUCTIONS, Some(move || guard.must_stop()))
            .checked()?;
        let guard = self.clone();
        connection
            .authorizer(Some(move |context: AuthContext<'_>| {
                guard.authorize(&context.action)
            }))
            .checked()
    }

    /// Runs a caller's statement. The second value says why it was stopped, if it was.
    pub(super) fn watch<T>(
        &self,
        time: Duration,
        bytes: usize,
        work: impl FnOnce() -> T,
    ) -> (T, Option<Stop>) {
        let now = Instant::now();
        *self.run() = Some(Run {
            deadline: now + time.min(Duration::from_secs(24 * 60 * 60)),
            next_reading: now + BETWEEN_READINGS,
            most_resident_bytes: resident_bytes()
                .map_or(0, |resident| resident.saturating_add(bytes)),
            stop: None,
        });
        let outcome = work();
        (outcome, self.run().take().and_then(|run| run.stop))
    }

    fn run(&self) -> std::sync::MutexGuard<'_, Option<Run>> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn must_stop(&self) -> bool {
        let Some(run) = &mut *self.run() else {
            return self.is_cancelled.load(Relaxed);
        };
        let now = Instant::now();
        if now >= run.next_reading && run.stop.is_none() {
            run.next_reading = now + BETWEEN_READINGS;
            run.stop = match resident_bytes() {
                _ if self.is_cancelled.load(Relaxed) => Some(Stop::Cancelled),
                _ if now > run.deadline => Some(Stop::Time),
                Some(bytes) if bytes <= run.most_resident_bytes => None,
                _ => Some(Stop::Memory),
            };
        }
        run.stop.is_some()
    }

    fn authorize(&self, action: &AuthAction<'_>) -> Authorization {
        let is_among = |name: &str, starts: &[&str]| {
            starts
                .iter()
                .any(|start| name.to_ascii_lowercase().starts_with(start))
        };
        let is_allowed = match action {
            _ if self.run().is_none() => true,
            AuthAction::Select | AuthAction::Recursive => true,
            AuthAction::Read { table_name, .. } => !is_reserved(table_name),
            AuthAction::Function { function_name } => !is_among(function_name, &REFUSED_FUNCTIONS),
            _ => false,
        };
        if is_allowed {
            Authorization::Allow
        } else {
            Authorization::Deny
        }
    }
}

/// Whether a table of this name would be one of SQLite's own.
pub(super) fn is_reserved(table: &str) -> bool {
    REFUSED_TABLES
        .iter()
        .any(|start| table.to_ascii_lowercase().starts_with(start))
}

fn resident_bytes() -> Option<usize> {
    memory_stats::memory_stats().map(|usage| usage.physical_mem)
}
