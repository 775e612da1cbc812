//! Reads `tables` and `sql`, which both tools take.

use std::sync::Arc;

use super::part::{Caller, Refusal};
use crate::{
    catalogue::Tool,
    json,
    plan::{FIELDS_ARGUMENT, SKIP_ARGUMENT},
    tables::{Arguments, Database, Selection, Statement, typed},
};

const MOST_TABLES: usize = 16;

pub(super) struct Wish<'a> {
    /// A table comes after those that its `each` reads.
    pub(super) tables: Vec<Source<'a>>,
    pub(super) sql: Arc<Statement>,
}

pub(super) struct Source<'a> {
    pub(super) name: String,
    pub(super) tool: &'a Tool,
    pub(super) arguments: Arguments,
    pub(super) each: Option<Arc<Statement>>,
    pub(super) list: Option<String>,
}

pub(super) fn text(given: &mut Arguments, key: &str) -> Result<Option<String>, String> {
    let text = given.take(key).map(|text| {
        json::string(&text)
            .map(String::from)
            .ok_or(format!("`{key}` must be a string."))
    });
    Ok(text.transpose()?.filter(|text| !text.trim().is_empty()))
}

pub(super) fn object(given: &mut Arguments, key: &str) -> Result<Arguments, String> {
    let object = given.take(key).map(|text| {
        Arguments::parse(&text).ok_or(format!("`{key}` must be an object, with each key once."))
    });
    Ok(object.transpose()?.unwrap_or_default())
}

/// Fails if anything is left of the arguments, once those that are known have been taken.
pub(super) fn nothing_else(given: &Arguments, known: &str) -> Result<(), String> {
    given.iter().next().map_or(Ok(()), |(key, _)| {
        Err(format!("`{}` is not one of {known}.", json::excerpt(key)))
    })
}

fn statement(given: &mut Arguments, key: &str) -> Result<Option<Arc<Statement>>, String> {
    let statement = text(given, key)?
        .map(|text| Statement::new(&text).map_err(|cause| format!("`{key}`: {cause}.")));
    Ok(statement.transpose()?.map(Arc::new))
}

impl<'a> Wish<'a> {
    pub(super) async fn take(given: &mut Arguments, caller: Caller<'a>) -> Result<Self, Refusal> {
        let sql = statement(given, "sql")?.ok_or("`sql` is missing.")?;
        let (written, mut pending) = (object(given, "tables")?, Vec::<Source<'_>>::new());
        for (name, table) in written.iter() {
            if pending.len() == MOST_TABLES
                || !Database::is_table_name(name)
                || pending
                    .iter()
                    .any(|other| other.name.eq_ignore_ascii_case(name))
            {
                return Err(format!("There may be {MOST_TABLES} tables, each with a name of its own that is only letters, digits and `_`.").into());
            }
            pending.push(
                Source::read(name, table, caller)
                    .await
                    .map_err(|refusal| refusal.about(&format!("Table `{name}`")))?,
            );
        }
        // Clients do not keep the order of an object's keys.
        let mut tables = Vec::new();
        while !pending.is_empty() {
            let waits = |source: &Source<'_>| {
                source.each.iter().any(|each| {
                    pending
                        .iter()
                        .any(|other| other.name != source.name && each.names(&other.name))
                })
            };
            tables.push(
                pending.remove(
                    pending
                        .iter()
                        .position(|source| !waits(source))
                        .unwrap_or(0),
                ),
            );
        }
        Ok(Self { tables, sql })
    }

    pub(super) fn statements(&self) -> Vec<Arc<Statement>> {
        self.tables
            .iter()
            .filter_map(|source| source.each.clone())
            .chain([self.sql.clone()])
            .collect()
    }
}

impl<'a> Source<'a> {
    async fn read(name: &str, text_of_table: &str, caller: Caller<'a>) -> Result<Self, Refusal> {
        let mut given =
            Arguments::parse(text_of_table).ok_or("it must be an object with `tool`.")?;
        let tool = text(&mut given, "tool")?.ok_or("`tool` is missing.")?;
        let (mut arguments, each, list) = (
            object(&mut given, "arguments")?,
            statement(&mut given, "each")?,
            text(&mut given, "list")?,
        );
        nothing_else(&given, "`tool`, `arguments`, `each` and `list`")?;
        let tool = caller.reading_tool(&tool).await?;
        // The SQL chooses what is shown, and a table has every row.
        for narrowing in [FIELDS_ARGUMENT, SKIP_ARGUMENT]
            .into_iter()
            .filter(|name| tool.plan.request.field(name).is_none())
        {
            arguments.take(narrowing);
        }
        Ok(Self {
            name: name.to_owned(),
            tool,
            arguments,
            each,
            list,
        })
    }
}

/// The arguments that each row adds to `shared` in a call of this tool.
pub(super) fn rows_as_arguments(
    selection: &Selection,
    shared: &Arguments,
    tool: &Tool,
) -> Result<Vec<Arguments>, String> {
    let plan = &tool.plan.request;
    let mut fields = Vec::new();
    for (at, column) in selection.columns.iter().enumerate() {
        if shared.get(column).is_some() || selection.columns[..at].contains(column) {
            return Err(format!(
                "`{}` is given twice, by the columns or by `arguments`.",
                json::excerpt(column)
            ));
        }
        fields.push(plan.field(column).ok_or_else(|| {
            let names = plan.fields.iter().filter_map(|field| Some(format!("`{}`", field.argument()?)));
            format!("The column `{}` is not an argument of {}, which accepts {}. Name it with AS, or leave it out.", json::excerpt(column), tool.name(), json::listed(names, 1_000))
        })?);
    }
    let arguments = selection.rows.iter().zip(1..).map(|(row, number)| {
        let mut arguments = Arguments::default();
        for ((column, field), value) in selection.columns.iter().zip(&fields).zip(row) {
            // Otherwise the argument would be left out, and a filter would vanish.
            if value == "null" && !(field.is_in_body() && field.types.names_null()) {
                return Err(format!(
                    "Row {number} has NULL for `{column}`; leave such rows out."
                ));
            }
            arguments.set(column, typed(field.types, value));
        }
        Ok(arguments)
    });
    arguments.collect()
}

pub(super) fn joined(shared: &Arguments, own: &Arguments) -> Arguments {
    let mut all = shared.clone();
    own.iter()
        .for_each(|(name, value)| all.set(name, value.to_owned()));
    all
}
