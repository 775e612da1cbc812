//! Replaces the text functions of SQLite whose time can grow with the square of their input. A statement
//! cannot be stopped inside a function, so one call of those could hold a thread for minutes.

use std::{borrow::Cow, collections::HashSet};

use rusqlite::{
    Connection, Error,
    functions::FunctionFlags,
    types::{Value, ValueRef},
};

pub(super) fn install(connection: &Connection, longest: usize) -> rusqlite::Result<()> {
    add(connection, "instr", |[text, wanted]| {
        let position = text
            .find(&*wanted)
            .map_or(0, |at| text[..at].chars().count() + 1);
        Ok(Value::Integer(position as i64))
    })?;
    add(connection, "replace", move |[text, old, new]| {
        match old.is_empty() {
            true => Ok(Value::Text(text.into_owned())),
            false if text.matches(&*old).count().saturating_mul(new.len()) > longest => {
                Err(Error::UserFunctionError("string or blob too big".into()))
            }
            false => Ok(Value::Text(text.replace(&*old, &new))),
        }
    })?;
    for (name, from_start, from_end) in [
        ("trim", true, true),
        ("ltrim", true, false),
        ("rtrim", false, true),
    ] {
        add(connection, name, move |[text, characters]| {
            let characters: HashSet<_> = characters.chars().collect();
            let rest = text.trim_start_matches(|one| from_start && characters.contains(&one));
            Ok(Value::Text(
                rest.trim_end_matches(|one| from_end && characters.contains(&one))
                    .to_owned(),
            ))
        })?;
    }
    Ok(())
}

/// Adds a function of texts, which gives NULL if any of them is NULL.
fn add<const N: usize>(
    connection: &Connection,
    name: &str,
    function: impl Fn([Cow<'_, str>; N]) -> rusqlite::Result<Value>
    + Send
    + std::panic::UnwindSafe
    + 'static,
) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function(name, N as i32, flags, move |context| {
        let texts: Option<Vec<_>> = (0..N).map(|at| text(context.get_raw(at))).collect();
        texts
            .and_then(|texts| texts.try_into().ok())
            .map_or(Ok(Value::Null), &function)
    })
}

fn text(value: ValueRef<'_>) -> Option<Cow<'_, str>> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string().into()),
        ValueRef::Real(number) => Some(format!("{number:?}").into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes)),
    }
}
