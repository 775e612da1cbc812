//! One query's database. It lives in memory, and all its work runs off the async workers.

mod functions;
mod guard;
mod load;
mod statement;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use rusqlite::{Connection, limits::Limit, types::ValueRef};
use tokio::sync::OwnedSemaphorePermit;

pub(crate) use self::statement::Statement;
use self::{
    guard::{Guard, Stop},
    load::Loaded,
};
use super::Table;
use crate::{json, limits::Limits};

/// About what SQLite takes for one part of a statement.
const BYTES_PER_PART: usize = 128;
const MOST_GUESSED_COLUMNS: usize = 32;

/// Dropping it stops whatever it is running.
pub(crate) struct Database {
    guard: Arc<Guard>,
    inner: Arc<Mutex<Inner>>,
}

struct Inner {
    connection: Connection,
    guard: Arc<Guard>,
    tables: Vec<Loaded>,
    /// The strings of the tables that look like JSON, and are not to be taken for it.
    lookalikes: HashSet<String>,
    time_left: Duration,
    limits: Limits,
    /// It is held until the last statement has really stopped.
    _turn: OwnedSemaphorePermit,
}

/// The result of a SELECT.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) columns: Vec<String>,
    /// Each value is JSON text.
    pub(crate) rows: Vec<Vec<String>>,
    /// It has more rows or bytes than were allowed, and these are only the first.
    pub(crate) is_cut: bool,
}

impl Drop for Database {
    fn drop(&mut self) {
        self.guard.is_cancelled.store(true, Relaxed);
    }
}

impl Database {
    pub(crate) async fn open(limits: &Limits, turn: OwnedSemaphorePermit) -> Result<Self, String> {
        let (guard, limits) = (Arc::<Guard>::default(), limits.clone());
        off_thread(move || {
            let open = || {
                let mut connection = Connection::open_in_memory()?;
                guard.install(&mut connection)?;
                functions::install(&connection, limits.sql_bytes / 8).map(|()| connection)
            };
            let connection = open().map_err(|error| format!("SQLite cannot start: {error}"))?;
            let (tables, lookalikes, time_left) = (Vec::new(), HashSet::new(), limits.sql_time);
            let inner = Inner {
                connection,
                guard: guard.clone(),
                tables,
                lookalikes,
                time_left,
                limits,
                _turn: turn,
            };
            Ok(Self {
                guard,
                inner: Arc::new(inner.into()),
            })
        })
        .await
    }

    pub(crate) fn is_table_name(name: &str) -> bool {
        let is_plain = name.len() <= 64
            && name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|one| one.is_alphanumeric() || one == '_');
        is_plain && !guard::is_reserved(name)
    }

    /// Finds the mistakes that need no table, so that no page is read for a statement that cannot run.
    pub(crate) async fn check(&self, statement: Arc<Statement>) -> Result<(), String> {
        self.with(move |inner| {
            if statement.expanded_size() > inner.limits.sql_bytes / BYTES_PER_PART {
                return Err("it nests too many SELECTs that use each other's columns; simplify it".into());
            }
            let (prepared, _) = inner.guard.watch(inner.time_left, inner.limits.sql_bytes, || inner.connection.prepare(&statement.text).map(drop));
            match prepared.map_err(|error| message(&error)) {
                Err(cause) if cause.contains("syntax error") => Err(format!(r#"{cause}. This is SQLite, and a name that is a keyword needs quotes, as in "index""#)),
                Err(cause) if cause.contains("incomplete input") || cause.contains("unrecognized token") => Err(cause),
                _ => Ok(()),
            }
        })
        .await
    }

    /// Gives the columns of its `each` that are named `each_NAME`, since its items have such a field too.
    pub(crate) async fn add(
        &self,
        table: Table,
        statements: Vec<Arc<Statement>>,
    ) -> Result<Vec<String>, String> {
        self.with(move |inner| {
            guard::set_limit(&inner.connection, Limit::SQLITE_LIMIT_LENGTH, usize::MAX)
                .map_err(|error| message(&error))?;
            let loaded = load::table(&inner.connection, table, &statements, &mut inner.lookalikes)?;
            let renamed = loaded.renamed.clone();
            inner.tables.push(loaded);
            Ok(renamed)
        })
        .await
    }

    pub(crate) async fn select(
        &self,
        statement: Arc<Statement>,
        most_rows: usize,
        most_bytes: usize,
    ) -> Result<Selection, String> {
        self.with(move |inner| inner.select(&statement, most_rows, most_bytes))
            .await
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Inner) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let inner = self.inner.clone();
        off_thread(move || work(&mut inner.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| error.to_string())?
}

/// SQLite's own words, without the statement that rusqlite adds.
fn message(error: &rusqlite::Error) -> String {
    let text = match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    };
    json::start_within(&text, 300)
}

impl Inner {
    fn select(
        &mut self,
        statement: &Statement,
        most_rows: usize,
        most_bytes: usize,
    ) -> Result<Selection, String> {
        let mut guesses = 0..MOST_GUESSED_COLUMNS;
        loop {
            let start = Instant::now();
            let (outcome, stop) = self.guard.watch(self.time_left, self.limits.sql_bytes, || {
                self.run(statement, most_rows, most_bytes)
            });
            self.time_left = self.time_left.saturating_sub(start.elapsed());
            let cause = match (stop, outcome) {
                (None, Ok(selection)) => return Ok(selection),
                (None, Err(error)) => message(&error),
                (Some(Stop::Memory), _) => {
                    return Err(format!(
                        "it needs more than {} MiB of memory; select fewer rows or columns before you sort or group them",
                        self.limits.sql_bytes >> 20
                    ));
                }
                (Some(_), _) => {
                    return Err(format!(
                        "it ran for more than {:?}; check that each join has a condition, and each recursion an end",
                        self.limits.sql_time
                    ));
                }
            };
            if guesses.next().is_none() || !self.guess_column(&cause) {
                return Err(self.explained(&cause));
            }
        }
    }

    fn run(
        &self,
        statement: &Statement,
        most_rows: usize,
        most_bytes: usize,
    ) -> rusqlite::Result<Selection> {
        // Nothing can stop a statement between two loops, where each instruction may make one value. So all
        // of those together must fit into its memory.
        let connection = &self.connection;
        guard::set_limit(
            connection,
            Limit::SQLITE_LIMIT_LENGTH,
            self.limits.sql_bytes / 64,
        )?;
        let instructions = connection
            .prepare(&format!("EXPLAIN {}", statement.text))?
            .query_map([], |_| Ok(()))?
            .count();
        guard::set_limit(
            connection,
            Limit::SQLITE_LIMIT_LENGTH,
            self.limits.sql_bytes / (instructions / 2).max(8),
        )?;

        let mut prepared = connection.prepare(&statement.text)?;
        let columns = (0..prepared.column_count())
            .map(|index| prepared.column_name(index).map(String::from))
            .collect::<Result<Vec<_>, _>>()?;
        let mut bytes: usize = columns.iter().map(String::len).sum();
        let (mut selection, mut rows) = (
            Selection {
                columns,
                ..Selection::default()
            },
            prepared.query([])?,
        );
        while let Some(row) = rows.next()? {
            let mut values = Vec::new();
            for at in 0..selection.columns.len() {
                let value = self.to_json(row.get_ref(at)?);
                bytes += value.len() + 1;
                values.push(value);
                selection.is_cut |= bytes > most_bytes || selection.rows.len() == most_rows;
                if selection.is_cut {
                    return Ok(selection);
                }
            }
            bytes += 2;
            selection.rows.push(values);
        }
        Ok(selection)
    }

    fn to_json(&self, value: ValueRef<'_>) -> String {
        match value {
            ValueRef::Null => "null".into(),
            ValueRef::Integer(number) => number.to_string(),
            ValueRef::Real(number) => serde_json::Value::from(number).to_string(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                let is_nested = text.starts_with(['[', '{'])
                    && !self.lookalikes.contains(&*text)
                    && !json::nests_deeper_than(&text, self.limits.json_depth / 2);
                json::without_spaces(&text)
                    .filter(|_| is_nested)
                    .map_or_else(|| json::quote(&text), String::from)
            }
        }
    }

    /// Gives a missing column to an empty table whose fields are not known. Tells whether it did.
    fn guess_column(&mut self, cause: &str) -> bool {
        let Some(name) = cause
            .strip_prefix("no such column: ")
            .and_then(|rest| rest.split(" - ").next()?.rsplit('.').next())
        else {
            return false;
        };
        let name = name.trim_matches('"');
        let lacks_it = |table: &&mut Loaded| {
            table.is_unknown
                && !table
                    .columns
                    .iter()
                    .any(|own| own.eq_ignore_ascii_case(name))
        };
        self.tables.iter_mut().find(lacks_it).is_some_and(|table| {
            table.columns.push(name.to_owned());
            self.connection
                .execute_batch(&format!(
                    "ALTER TABLE {} ADD {}",
                    load::quoted(&table.name),
                    load::quoted(name)
                ))
                .is_ok()
        })
    }

    fn explained(&self, cause: &str) -> String {
        let advice = match cause {
            _ if cause.contains("authoriz") || cause.contains("prohibited") => {
                ". Only a SELECT of the given tables runs, with no file, pragma or extension"
            }
            _ if cause.contains("too big") => ". One value or row is too large; select less of it",
            _ => "",
        };
        let share = 6_000 / self.tables.len().max(1);
        let tables = self.tables.iter().map(|table| {
            format!(
                "\n{}({})",
                table.name,
                json::listed(table.columns.clone(), share)
            )
        });
        let tables: String = tables.collect();
        format!(
            "{cause}{advice}{}{tables}",
            if tables.is_empty() {
                ""
            } else {
                ". The tables are:"
            }
        )
    }
}
