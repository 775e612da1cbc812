//! The rows of a table while its pages are read. Only the columns that the SQL may use keep their values.

use std::{collections::HashMap, sync::Arc};

use super::sql::Statement;
use crate::json::{self, Members, Type};

/// SQLite allows 2,000, and a map with a key for each record would have no end of them.
const MOST_COLUMNS: usize = 1_000;

/// The rows that one list has given.
#[derive(Default)]
pub(crate) struct Rows {
    pub(super) columns: Columns,
    pub(super) pages: Vec<Cells>,
    pub(crate) count: usize,
    /// The row of `each` that the list was read for, as JSON texts.
    pub(crate) own: Vec<String>,
}

#[derive(Default)]
pub(super) struct Columns {
    pub(super) all: Vec<Column>,
    positions: HashMap<String, usize>,
}

pub(super) struct Column {
    pub(super) name: String,
    pub(super) is_used: bool,
    pub(super) has_text: bool,
    pub(super) has_numbers: bool,
}

/// The values of one page, one after the other.
#[derive(Default)]
pub(super) struct Cells {
    text: String,
    /// For each value, its column and where its text ends.
    values: Vec<(u32, u32)>,
    /// For each row, where its values end.
    rows: Vec<u32>,
}

impl Cells {
    /// Each row, as the columns that it has and their JSON texts.
    pub(super) fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = (usize, &str)>> {
        let starts = [0].into_iter().chain(self.rows.iter().copied());
        starts.zip(&self.rows).map(move |(first, &end)| {
            (first as usize..end as usize).map(move |at| {
                let (start, (column, end)) = (
                    at.checked_sub(1).map_or(0, |before| self.values[before].1),
                    self.values[at],
                );
                (column as usize, &self.text[start as usize..end as usize])
            })
        })
    }
}

impl Columns {
    pub(super) fn position(
        &mut self,
        name: &str,
        is_used: impl FnOnce() -> bool,
    ) -> Result<usize, String> {
        if let Some(&position) = self.positions.get(name) {
            return Ok(position);
        }
        if self.all.len() == MOST_COLUMNS {
            return Err(format!(
                "its items have more than {MOST_COLUMNS} different fields"
            ));
        }
        self.positions.insert(name.to_owned(), self.all.len());
        self.all.push(Column {
            name: name.to_owned(),
            is_used: is_used(),
            has_text: false,
            has_numbers: false,
        });
        Ok(self.all.len() - 1)
    }
}

impl Column {
    pub(super) fn note(&mut self, value: &str) {
        match Type::of(value) {
            Type::Null => {}
            Type::Boolean => self.has_numbers = true,
            Type::Number if !is_too_long(value) => self.has_numbers = true,
            _ => self.has_text = true,
        }
    }
}

/// Whether a number is an integer that does not fit in 64 bits. It is kept as text, so that it stays exact.
pub(super) fn is_too_long(number: &str) -> bool {
    number.len() > 18 && !number.contains(['.', 'e', 'E']) && number.parse::<i64>().is_err()
}

impl Rows {
    /// The fields of each item. An item that is no object is the one field `value`.
    pub(crate) fn fields<'a>(items: &[&'a str]) -> Vec<Members<'a>> {
        let fields = |item: &&'a str| {
            Some(item)
                .filter(|item| Type::of(item) == Type::Object)
                .and_then(|item| json::members(item))
                .unwrap_or_else(|| vec![("value".into(), *item)])
        };
        items.iter().map(fields).collect()
    }

    pub(crate) fn add(
        &mut self,
        items: &[Members<'_>],
        statements: &[Arc<Statement>],
    ) -> Result<(), String> {
        let mut cells = Cells::default();
        for item in items {
            for (at, (name, value)) in item.iter().enumerate() {
                // The items of a list mostly have the same fields in the same order.
                let position = match self.columns.all.get(at) {
                    Some(column) if column.name == *name => at,
                    _ => self
                        .columns
                        .position(name, || Statement::any_uses(statements, name))?,
                };
                let column = &mut self.columns.all[position];
                if column.is_used && *value != "null" {
                    column.note(value);
                    cells.text += value;
                    cells
                        .values
                        .push((position as u32, cells.text.len() as u32));
                }
            }
            cells.rows.push(cells.values.len() as u32);
        }
        cells.text.shrink_to_fit();
        self.pages.push(cells);
        self.count += items.len();
        Ok(())
    }
}

/// A table that has been read whole.
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) lists: Vec<Rows>,
    /// The fields that its tool declares, which it has even if no row does.
    pub(crate) declared: Vec<String>,
    /// The columns of its `each`.
    pub(crate) own_columns: Vec<String>,
}
