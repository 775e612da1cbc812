//! The items, in SQLite.

use std::sync::{Arc, Mutex, PoisonError};

use axum::http::StatusCode;
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use sample_support::Problem;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::model::{Attachment, Changes, Filter, NewTodo, Page, Todo};

#[derive(Clone)]
pub(crate) struct Store(Arc<Mutex<Connection>>);

pub(crate) enum Error {
    NoSuchItem(i64),
    NoSuchAttachment(i64),
    NoSuchExport(i64),
    Database(rusqlite::Error),
}

impl Store {
    pub(crate) async fn in_memory() -> rusqlite::Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(include_str!("schema.sql"))?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    /// A database in memory answers at once. With one on disk, do this in `spawn_blocking`.
    fn with<T>(&self, act: impl FnOnce(&Connection) -> T) -> T {
        act(&self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.with(|database| database.prepare(sql)?.query_map(values, read)?.collect())
    }

    fn row<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        self.with(|database| database.query_row(sql, values, read))
    }

    /// Gives the number of rows that have changed.
    fn change(&self, sql: &str, values: impl Params) -> rusqlite::Result<usize> {
        self.with(|database| database.execute(sql, values))
    }

    pub(crate) async fn list(&self, owner: &str, filter: &Filter) -> Result<Page, Error> {
        const MATCHES: &str = "FROM todos WHERE owner = ?1
            AND (?2 IS NULL OR completed = ?2)
            AND (?3 IS NULL OR instr(folded, ?3))";
        let search = filter.search.as_deref().map(fold_case);

        let sql = format!("SELECT count(*) {MATCHES}");
        let total = self.row(&sql, params![owner, filter.completed, search], |row| {
            row.get(0)
        })?;
        let sql = format!("SELECT * {MATCHES} ORDER BY id LIMIT ?4 OFFSET ?4 * (?5 - 1)");
        let values = params![
            owner,
            filter.completed,
            search,
            filter.page_size,
            filter.page
        ];
        let items = self.rows(&sql, values, todo)?;
        Ok(Page { items, total })
    }

    pub(crate) async fn create(&self, owner: &str, new: NewTodo) -> Result<Todo, Error> {
        let sql = "INSERT INTO todos (owner, title, folded, priority, tags) VALUES (?, ?, ?, ?, ?) RETURNING *";
        let [priority, tags] =
            [json!(new.priority), json!(new.tags)].map(|value| value.to_string());
        Ok(self.row(
            sql,
            params![owner, new.title, fold_case(&new.title), priority, tags],
            todo,
        )?)
    }

    pub(crate) async fn get(&self, owner: &str, id: i64) -> Result<Todo, Error> {
        let found = self.row(
            "SELECT * FROM todos WHERE id = ? AND owner = ?",
            (id, owner),
            todo,
        );
        found.optional()?.ok_or(Error::NoSuchItem(id))
    }

    pub(crate) async fn update(
        &self,
        owner: &str,
        id: i64,
        changes: Changes,
    ) -> Result<Todo, Error> {
        let sql = "UPDATE todos SET title = coalesce(?, title), folded = coalesce(?, folded),
             completed = coalesce(?, completed)
             WHERE id = ? AND owner = ? RETURNING *";
        let folded = changes.title.as_deref().map(fold_case);
        let changed = self.row(
            sql,
            (changes.title, folded, changes.completed, id, owner),
            todo,
        );
        changed.optional()?.ok_or(Error::NoSuchItem(id))
    }

    pub(crate) async fn attach(
        &self,
        owner: &str,
        id: i64,
        filename: &str,
        content: &[u8],
    ) -> Result<(), Error> {
        let sql = "INSERT INTO attachments (todo_id, filename, content)
             SELECT id, ?, ? FROM todos WHERE id = ? AND owner = ?";
        match self.change(sql, (filename, content, id, owner))? {
            0 => Err(Error::NoSuchItem(id)),
            _ => Ok(()),
        }
    }

    pub(crate) async fn attachments(&self, owner: &str, id: i64) -> Result<Vec<Attachment>, Error> {
        let todo = self.get(owner, id).await?;
        let sql =
            "SELECT id, filename, length(content) FROM attachments WHERE todo_id = ? ORDER BY id";
        Ok(self.rows(sql, [todo.id], |row| {
            let (id, filename, size) = row.try_into()?;
            Ok(Attachment { id, filename, size })
        })?)
    }

    pub(crate) async fn content(
        &self,
        owner: &str,
        id: i64,
        attachment_id: i64,
    ) -> Result<Vec<u8>, Error> {
        let todo = self.get(owner, id).await?;
        let sql = "SELECT content FROM attachments WHERE id = ? AND todo_id = ?";
        let found = self.row(sql, [attachment_id, todo.id], |row| row.get(0));
        found
            .optional()?
            .ok_or(Error::NoSuchAttachment(attachment_id))
    }

    pub(crate) async fn delete(&self, id: i64) -> Result<(), Error> {
        match self.change("DELETE FROM todos WHERE id = ?", [id])? {
            0 => Err(Error::NoSuchItem(id)),
            _ => Ok(()),
        }
    }

    pub(crate) async fn begin_export(&self, owner: &str) -> Result<i64, Error> {
        let sql = "INSERT OR REPLACE INTO exports (owner) VALUES (?) RETURNING id";
        Ok(self.row(sql, [owner], |row| row.get(0))?)
    }

    pub(crate) async fn finish_export(&self, id: i64) -> rusqlite::Result<()> {
        let sql = "UPDATE exports SET checklist = (
                 SELECT coalesce(group_concat(iif(completed, '[x] ', '[ ] ') || title, char(10) ORDER BY id), 'No items')
                 FROM todos WHERE owner = exports.owner
             ) WHERE id = ?";
        self.change(sql, [id]).map(drop)
    }

    pub(crate) async fn export(&self, owner: &str, id: i64) -> Result<Option<String>, Error> {
        let sql = "SELECT checklist FROM exports WHERE id = ? AND owner = ?";
        let found = self.row(sql, (id, owner), |row| row.get(0));
        found.optional()?.ok_or(Error::NoSuchExport(id))
    }

    pub(crate) async fn delete_export(&self, owner: &str, id: i64) -> Result<(), Error> {
        self.change(
            "DELETE FROM exports WHERE id = ? AND owner = ?",
            (id, owner),
        )?;
        Ok(())
    }
}

/// SQLite's `lower` knows only ASCII. Going down and then up also makes ß match ss, and ς match σ.
fn fold_case(text: &str) -> String {
    text.to_lowercase().to_uppercase()
}

fn todo(row: &Row<'_>) -> rusqlite::Result<Todo> {
    Ok(Todo {
        id: row.get("id")?,
        owner: row.get("owner")?,
        title: row.get("title")?,
        completed: row.get("completed")?,
        priority: from_json(row, "priority")?,
        tags: from_json(row, "tags")?,
    })
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::NoSuchItem(id) => {
                Self::new(StatusCode::NOT_FOUND, format!("There is no item {id}."))
            }
            Error::NoSuchAttachment(id) => Self::new(
                StatusCode::NOT_FOUND,
                format!("The item has no attachment {id}."),
            ),
            Error::NoSuchExport(id) => {
                Self::new(StatusCode::NOT_FOUND, format!("There is no export {id}."))
            }
            Error::Database(error) => {
                tracing::error!(%error, "a query failed");
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, "The database failed.")
            }
        }
    }
}
