//! Puts a table's rows into SQLite.

use std::{collections::HashSet, sync::Arc};

use rusqlite::{Connection, types::Null};

use super::Statement;
use crate::{
    json::{self, Type},
    tables::rows::{Column, Columns, Table, is_too_long},
};

/// A table that is in the database.
pub(super) struct Loaded {
    pub(super) name: String,
    /// All its columns, also those that were not stored since no SQL uses them.
    pub(super) columns: Vec<String>,
    /// It has no row and declares no field, so any column may be one of its own.
    pub(super) is_unknown: bool,
    /// The columns of its `each` that had to give way to a field of the same name.
    pub(super) renamed: Vec<String>,
}

pub(super) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\"").replace('\0', ""))
}

/// `lookalikes` gets each string that has the look of a JSON list or object.
pub(super) fn table(
    connection: &Connection,
    table: Table,
    statements: &[Arc<Statement>],
    lookalikes: &mut HashSet<String>,
) -> Result<Loaded, String> {
    let (mut columns, mut places) = (Columns::default(), Vec::new());
    for list in &table.lists {
        let place = |own: &Column| {
            let position = columns.position(&own.name, || own.is_used)?;
            let column = &mut columns.all[position];
            (column.has_text, column.has_numbers) = (
                column.has_text | own.has_text,
                column.has_numbers | own.has_numbers,
            );
            Ok(position)
        };
        places.push(
            list.columns
                .all
                .iter()
                .map(place)
                .collect::<Result<Vec<_>, String>>()?,
        );
    }
    for name in &table.declared {
        // A row may lack every optional field, and too many fields are no reason to fail.
        columns
            .position(name, || Statement::any_uses(statements, name))
            .ok();
    }
    let is_unknown = columns.all.is_empty();
    let mut taken = HashSet::new();
    let mut unique = |name: &str| {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        [name.to_owned()]
            .into_iter()
            .chain(numbered)
            .find(|name| taken.insert(name.to_ascii_lowercase()))
            .unwrap_or_default()
    };
    let mut names: Vec<_> = columns
        .all
        .iter()
        .map(|column| unique(&column.name))
        .collect();
    let (mut renamed, first_own) = (Vec::new(), columns.all.len());
    for (at, name) in table.own_columns.iter().enumerate() {
        let is_taken = names[..first_own]
            .iter()
            .any(|field| field.eq_ignore_ascii_case(name));
        renamed.extend(is_taken.then(|| name.clone()));
        names.push(unique(&if is_taken {
            format!("each_{name}")
        } else {
            name.clone()
        }));
        columns.all.push(Column {
            name: String::new(),
            is_used: true,
            has_text: false,
            has_numbers: false,
        });
        table
            .lists
            .iter()
            .for_each(|list| columns.all[first_own + at].note(&list.own[at]));
    }

    // With a type, `id = '7'` finds the number 7, and `code = 7` the text.
    let (mut definitions, mut numbers) = (Vec::new(), Vec::new());
    for (column, name) in columns.all.iter().zip(&names) {
        let affinity = match (column.has_text, column.has_numbers) {
            (true, false) => " TEXT",
            (false, true) => " NUMERIC",
            _ => "",
        };
        definitions.extend(column.is_used.then(|| quoted(name) + affinity));
        numbers.push(definitions.len());
    }
    if definitions.is_empty() {
        definitions.push(quoted(" "));
    }
    let fill = || {
        let (name, marks) = (quoted(&table.name), vec!["?"; definitions.len()].join(","));
        connection.execute_batch(&format!(
            "CREATE TABLE {name} ({}); BEGIN",
            definitions.join(",")
        ))?;
        let mut insert = connection.prepare(&format!("INSERT INTO {name} VALUES ({marks})"))?;
        let mut bound = Vec::new();
        // Each page is freed once it is in, so that the rows are not held twice.
        for (list, places) in table.lists.into_iter().zip(places) {
            for (at, value) in list.own.iter().enumerate() {
                bind(&mut insert, numbers[first_own + at], value, lookalikes)?;
            }
            for page in list.pages {
                for row in page.rows() {
                    for (column, value) in row {
                        bound.push(numbers[places[column]]);
                        bind(&mut insert, numbers[places[column]], value, lookalikes)?;
                    }
                    insert.raw_execute()?;
                    bound
                        .drain(..)
                        .try_for_each(|number| insert.raw_bind_parameter(number, Null))?;
                }
            }
        }
        connection.execute_batch("COMMIT")
    };
    fill().map_err(|error| error.to_string())?;
    Ok(Loaded {
        name: table.name,
        columns: names,
        is_unknown,
        renamed,
    })
}

fn bind(
    insert: &mut rusqlite::Statement<'_>,
    number: usize,
    json: &str,
    lookalikes: &mut HashSet<String>,
) -> rusqlite::Result<()> {
    let string = Some(json)
        .filter(|json| Type::of(json) == Type::String)
        .and_then(json::string);
    match (Type::of(json), string) {
        (_, Some(text)) => {
            if text.starts_with(['[', '{']) && json::trimmed(&text).is_some() {
                lookalikes.insert(text.to_string());
            }
            insert.raw_bind_parameter(number, &*text)
        }
        (Type::Null, _) => insert.raw_bind_parameter(number, Null),
        (Type::Boolean, _) => insert.raw_bind_parameter(number, json == "true"),
        (Type::Number, _) if !is_too_long(json) => match json.parse::<i64>() {
            Ok(integer) => insert.raw_bind_parameter(number, integer),
            Err(_) => insert.raw_bind_parameter(number, json.parse::<f64>().ok()),
        },
        _ => insert.raw_bind_parameter(number, json),
    }
}
