//! Reads a query's tables, page by page, into its database.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures_util::{StreamExt, TryStreamExt, stream};
use http::HeaderMap;

use super::{
    Queries,
    part::{Caller, Refusal},
    wish::{Source, Wish, joined, rows_as_arguments},
};
use crate::{
    execute::{Ending, Executed, Intake},
    json,
    tables::{Answer, Arguments, Database, Expected, Form, Pager, Rows, Statement, Table},
};

/// How many lists of one `each` are read at once.
const SIDE_BY_SIDE: usize = 4;
const MOST_EACH_BYTES: usize = 4 << 20;

pub(super) struct Reader<'a> {
    caller: Caller<'a>,
    wish: &'a Wish<'a>,
    statements: Vec<Arc<Statement>>,
    /// The requests count for the whole call, and the others for one reading of the tables.
    pub(super) requests: AtomicUsize,
    rows: AtomicUsize,
    bytes: AtomicUsize,
}

pub(super) struct Reading {
    pub(super) database: Database,
    /// A JSON object with the rows and requests of each table.
    pub(super) tables: String,
    pub(super) notes: Vec<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(caller: Caller<'a>, wish: &'a Wish<'a>) -> Self {
        Self {
            caller,
            wish,
            statements: wish.statements(),
            requests: 0.into(),
            rows: 0.into(),
            bytes: 0.into(),
        }
    }

    pub(super) async fn read(&self, queries: &Queries) -> Result<Reading, Refusal> {
        self.rows.store(0, Relaxed);
        self.bytes.store(0, Relaxed);
        let database = Database::open(&self.caller.server.limits, queries.turn().await?).await?;
        for statement in &self.statements {
            database.check(statement.clone()).await.map_err(in_sql)?;
        }
        let (mut tables, mut notes) = (Vec::new(), Vec::new());
        for source in &self.wish.tables {
            let facts = self.table(source, &database, &mut notes).await;
            tables.push((
                &source.name,
                facts.map_err(|refusal| refusal.about(&format!("Table `{}`", source.name)))?,
            ));
        }
        Ok(Reading {
            database,
            tables: json::object(tables),
            notes,
        })
    }

    /// Gives the JSON text of what the result says about the table.
    async fn table(
        &self,
        source: &Source<'_>,
        database: &Database,
        notes: &mut Vec<String>,
    ) -> Result<String, Refusal> {
        let (most_requests, before) = (
            self.caller.server.limits.query_requests,
            self.requests.load(Relaxed),
        );
        let (mut own_columns, mut each) = (Vec::new(), vec![(Arguments::default(), Vec::new())]);
        if let Some(statement) = &source.each {
            let selection = database
                .select(
                    statement.clone(),
                    most_requests.saturating_sub(before),
                    MOST_EACH_BYTES,
                )
                .await
                .map_err(in_sql)?;
            if selection.is_cut {
                return Err(format!("its `each` has more rows than the {most_requests} requests that a query may make; select fewer.").into());
            }
            let arguments = rows_as_arguments(&selection, &source.arguments, source.tool)?;
            (own_columns, each) = (
                selection.columns,
                arguments.into_iter().zip(selection.rows).collect(),
            );
        }
        let form = OnceLock::new();
        let lists = each
            .into_iter()
            .map(|(own, values)| self.list_for_row(source, own, values, &form));
        let lists: Vec<_> = stream::iter(lists.collect::<Vec<_>>())
            .buffered(SIDE_BY_SIDE)
            .try_collect()
            .await?;

        let (plan, rows): (_, usize) = (
            &source.tool.plan.response,
            lists.iter().map(|list| list.count).sum(),
        );
        let path: Option<Vec<_>> = match form.get() {
            Some(Form::List(path)) => Some(path.iter().map(String::as_str).collect()),
            Some(Form::Record) => Some(Vec::new()),
            _ => None,
        };
        let declared = plan
            .declared
            .outline
            .as_ref()
            .zip(path.as_ref())
            .map(|(outline, path)| {
                let names = outline.names_at(path).into_iter();
                names
                    .filter(|name| plan.shaping.shows(&[&path[..], &[name]].concat()))
                    .map(String::from)
                    .collect()
            });
        let table = Table {
            name: source.name.clone(),
            lists,
            declared: declared.unwrap_or_default(),
            own_columns,
        };
        for name in database.add(table, self.statements.clone()).await? {
            notes.push(format!("In `{}`, `{name}` is each item's own field, and `each_{name}` is the column of `each`.", source.name));
        }
        Ok(json::object_of_some([
            ("rows", Some(rows.to_string())),
            (
                "requests",
                Some((self.requests.load(Relaxed) - before).to_string()),
            ),
            (
                "list",
                path.filter(|path| !path.is_empty())
                    .map(|path| json::quote(&path.join("."))),
            ),
        ]))
    }

    async fn list_for_row(
        &self,
        source: &Source<'_>,
        own: Arguments,
        values: Vec<String>,
        form: &OnceLock<Form>,
    ) -> Result<Rows, Refusal> {
        match self
            .list(source, joined(&source.arguments, &own), form)
            .await
        {
            Ok(mut rows) => {
                rows.own = values;
                Ok(rows)
            }
            Err(refusal) if source.each.is_some() => {
                Err(refusal.about(&format!("for {}", json::start_within(&own.to_json(), 300))))
            }
            Err(refusal) => Err(refusal),
        }
    }

    async fn list(
        &self,
        source: &Source<'_>,
        arguments: Arguments,
        form: &OnceLock<Form>,
    ) -> Result<Rows, Refusal> {
        let Caller {
            server, context, ..
        } = self.caller;
        let (tool, limits, mut rows) = (source.tool, &server.limits, Rows::default());
        let mut pager = Pager::new(
            &tool.plan.request,
            arguments,
            source.list.as_deref(),
            &context.caller.visitor,
        );
        if let Some(address) = server.executor.address(
            &tool.plan,
            &pager.request.arguments.to_json(),
            context.for_call(),
        ) {
            pager.set_path(address.path());
        }
        let page_bytes = limits
            .shaping_bytes
            .max(limits.response_bytes)
            .min(limits.query_bytes)
            .min(u32::MAX as usize);
        loop {
            spend(&self.requests, 1, limits.query_requests, "requests")?;
            // An application in this process may answer without ever waiting, and would keep this thread.
            tokio::task::coop::consume_budget().await;
            let arguments = pager.request.arguments.to_json();
            let is_last = match self
                .caller
                .read(
                    tool,
                    &arguments,
                    &pager.request.query,
                    Intake::Page(page_bytes),
                )
                .await
            {
                Ok(page) => self
                    .take_page(&page, &mut pager, &mut rows, form)
                    .map_err(|cause| cause + ".")?,
                Err(failure) => match failure.ending {
                    Ending::Answered(status) => pager.after_failure(status),
                    _ => None,
                }
                .ok_or(failure)?
                .map_err(|cause| cause + ".")?,
            };
            if is_last {
                return Ok(rows);
            }
            let missing = pager
                .total()
                .map_or(0, |total| (total as usize).saturating_sub(rows.count));
            if self.rows.load(Relaxed).saturating_add(missing) > limits.query_rows {
                return Err(format!("{}.", too_many(limits.query_rows, "rows")).into());
            }
        }
    }

    /// Gives whether it was the last.
    fn take_page(
        &self,
        page: &Executed,
        pager: &mut Pager<'_>,
        rows: &mut Rows,
        form: &OnceLock<Form>,
    ) -> Result<bool, String> {
        let (limits, result, no_headers) =
            (&self.caller.server.limits, &page.result, HeaderMap::new());
        // For an empty body, the result has the status.
        let shown = Some(result.first_text())
            .filter(|text| !text.starts_with("HTTP 2"))
            .unwrap_or_default();
        if result.blocks.len() != 1 || result.first_text().is_empty() {
            return Err(
                "its answer is not JSON, so it has no rows; call the tool by itself".into(),
            );
        }
        let unshaped = result.body.as_deref().map(String::from_utf8_lossy);
        let text = unshaped.as_deref().unwrap_or(shown);
        spend(&self.bytes, text.len(), limits.query_bytes, "bytes")?;
        let answer = Answer::read(text, pager.expected())?;
        let mut items = Rows::fields(&answer.items);
        let taken = pager.after_page(
            &answer,
            &items,
            page.headers.as_deref().unwrap_or(&no_headers),
        )?;
        if unshaped.is_some() && taken.old < items.len() {
            let list = match &answer.form {
                Form::List(path) => &path[..],
                _ => &[],
            };
            let expected = Expected {
                list: Some(list),
                ..pager.expected()
            };
            let shaped = Answer::read(shown, expected).or_else(|_| {
                Answer::read(
                    shown,
                    Expected {
                        list: None,
                        ..expected
                    },
                )
            })?;
            let is_same_list = (shaped.form == Form::Record) == (answer.form == Form::Record)
                && shaped.form != Form::NoList;
            if !is_same_list || (taken.old > 0 && shaped.items.len() != items.len()) {
                return Err(
                    "the tool does not show the items of its list; call it by itself".into(),
                );
            }
            items = Rows::fields(&shaped.items);
        }
        if answer.form != Form::NoList {
            form.get_or_init(|| answer.form.clone());
        }
        let new = items.get(taken.old..).unwrap_or_default();
        spend(&self.rows, new.len(), limits.query_rows, "rows")?;
        rows.add(new, &self.statements)?;
        Ok(taken.is_last)
    }
}

pub(super) fn in_sql(cause: String) -> Refusal {
    format!("In the SQL: {cause}").into()
}

fn spend(spent: &AtomicUsize, more: usize, limit: usize, unit: &str) -> Result<(), String> {
    match spent.fetch_add(more, Relaxed).saturating_add(more) > limit {
        true => Err(too_many(limit, unit)),
        false => Ok(()),
    }
}

fn too_many(limit: usize, unit: &str) -> String {
    format!(
        "the tables take more than the limit of {limit} {unit}; narrow them with the tools' own filters"
    )
}
