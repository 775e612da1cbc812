//! `call_for_each`.

use std::{ops::ControlFlow, pin::pin};

use tokio::time::Instant;
use uuid::Uuid;

use super::{
    Queries,
    part::{Caller, Refusal},
    query::select,
    reader::Reader,
    wish::{Wish, joined, nothing_else, object, rows_as_arguments, text},
};
use crate::{
    catalogue::Tool,
    execute::{Ending, Executed, Sequel, narrow::fields, result::ToolResult},
    json::{self, Paths},
    limits::within,
    plan::FIELDS_ARGUMENT,
    server::{
        Outcome,
        asking::Rows,
        run::{Call, Ran},
    },
    tables::{Arguments, Selection},
};

const NOTHING_SENT: &str = "Nothing was sent.";
const LONGEST_SHOWN_VALUE: usize = 100;

/// The calls to make, all of which have been checked.
struct Batch<'a> {
    tool: &'a Tool,
    shared: Arguments,
    selection: Selection,
    rows: Vec<Arguments>,
    fields: Paths,
}

pub(super) async fn run(
    queries: &Queries,
    caller: Caller<'_>,
    given: Arguments,
) -> Result<Outcome<'static>, Refusal> {
    let batch = prepare(queries, caller, given)
        .await
        .map_err(|refusal| refusal.and(NOTHING_SENT))?;
    let (server, tool, mut history) = (caller.server, batch.tool, None);
    if tool.needs_confirmation() && !batch.rows.is_empty() {
        // The yes is bound to these arguments, in any order of rows. No argument has a space in its name,
        // so it cannot pass for the yes to a single call.
        let each: Vec<_> = batch.rows.iter().map(Arguments::to_json).collect();
        let (shared, mut sorted) = (batch.shared.to_json(), each.clone());
        sorted.sort();
        let mut members: Vec<_> = batch.shared.iter().collect();
        let sorted = json::array(sorted);
        members.push(("each row", &sorted));
        let call = Call {
            tool,
            arguments: Some(&json::object(members)),
            request: caller.request,
            context: caller.context,
        };
        match server
            .resume(
                call,
                Some(Rows {
                    shared: &shared,
                    each: &each,
                }),
            )
            .await
        {
            Ok(ControlFlow::Continue(so_far)) => history = Some(so_far),
            Ok(ControlFlow::Break(Ran::Asking(asking))) => return Ok(Outcome::Asking(asking)),
            Ok(ControlFlow::Break(Ran::Done(executed))) => return Ok(Outcome::Called(executed)),
            Err(fault) => {
                return Err(Refusal::from(fault).and(
                    "The rows may have changed since the user was asked. Call again to ask anew.",
                ));
            }
        }
    }
    let key = history
        .as_ref()
        .and_then(|history| history.sequel.idempotency_key.as_deref()?.parse().ok());
    let executed = batch.send(caller, key).await;
    history.inspect(|history| server.refund_if_turned_away(history, &executed));
    Ok(Outcome::Called(executed))
}

async fn prepare<'a>(
    queries: &Queries,
    caller: Caller<'a>,
    mut given: Arguments,
) -> Result<Batch<'a>, Refusal> {
    let (server, most_rows) = (caller.server, caller.server.limits.for_each_rows);
    let (name, mut shared) = (
        text(&mut given, "name")?.ok_or("`name` is missing.")?,
        object(&mut given, "arguments")?,
    );
    let expected = given.take("expect").and_then(|text| {
        json::as_integer(text.trim_matches('"'))?
            .parse::<usize>()
            .ok()
    });
    let expected =
        expected.ok_or("`expect` must be the number of rows, which query_data can tell.")?;
    if expected > most_rows {
        return Err(
            format!("One call may have {most_rows} rows. Do it in parts, with LIMIT.").into(),
        );
    }
    let tool = caller.tool(&name).await?;
    if tool.listing.is_read_only {
        return Err(format!("{name} is read-only, so read it as a table that has `each`.").into());
    }
    let inner_fields = tool
        .plan
        .request
        .field(FIELDS_ARGUMENT)
        .map_or_else(|| shared.take(FIELDS_ARGUMENT), |_| None);
    let fields = given
        .take(FIELDS_ARGUMENT)
        .or(inner_fields)
        .map(|text| fields::parse(&text))
        .transpose()?
        .unwrap_or_default();
    let wish = Wish::take(&mut given, caller).await?;
    nothing_else(
        &given,
        "`name`, `arguments`, `tables`, `sql`, `expect` and `_fields`",
    )?;

    let reader = Reader::new(caller, &wish);
    let (selection, _) = select(
        queries,
        caller,
        &reader,
        &wish,
        server.limits.query_rows,
        server.limits.request_bytes,
    )
    .await?;
    if selection.is_cut || selection.rows.len() != expected {
        let more = if selection.is_cut { "more than " } else { "" };
        return Err(format!(
            "The SQL gives {more}{} rows, and `expect` is {expected}.",
            selection.rows.len()
        )
        .into());
    }
    let rows = rows_as_arguments(&selection, &shared, tool)?;
    let checking = async {
        for (row, number) in rows.iter().zip(1..) {
            let checked = check(caller, tool, &joined(&shared, row).to_json()).await;
            checked.map_err(|refusal| refusal.about(&format!("Row {number}")))?;
        }
        Ok(())
    };
    let late = || {
        Err(Refusal::from(Ending::Failed.with_text(
            "The rows could not be checked within the call's time.",
        )))
    };
    within(caller.deadline, pin!(checking))
        .await
        .unwrap_or_else(late)?;
    Ok(Batch {
        tool,
        shared,
        selection,
        rows,
        fields,
    })
}

/// Fails if the call does not bind, would reach another route, or is refused by a guard.
async fn check(caller: Caller<'_>, tool: &Tool, arguments: &str) -> Result<(), Refusal> {
    let Caller {
        server,
        request,
        context,
        ..
    } = caller;
    if json::nests_deeper_than(arguments, server.limits.json_depth) {
        return Err("its arguments nest too deeply.".into());
    }
    let without_files = server
        .with_empty_files(tool, Some(arguments))
        .unwrap_or_default();
    drop(
        server
            .executor
            .preview(&tool.plan, &without_files, context.for_call())?,
    );
    let refusal = server
        .rehearse(Call {
            tool,
            arguments: Some(arguments),
            request,
            context,
        })
        .await?;
    refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
}

impl Batch<'_> {
    /// With a `key`, another replica that gets the same yes sends the same `Idempotency-Key` for each row.
    async fn send(&self, caller: Caller<'_>, key: Option<Uuid>) -> Executed {
        let (mut done, mut notes, mut stop) = (Vec::new(), Vec::new(), None);
        let mut slowest = std::time::Duration::ZERO;
        for row in &self.rows {
            // A row that is not sent is better than one whose outcome is unknown.
            let start = Instant::now();
            if start + slowest * 2 >= caller.deadline {
                notes.push(
                    "The call's time ran out. Call again for the rows that were not sent."
                        .to_owned(),
                );
                break;
            }
            let idempotency_key =
                key.map(|key| Uuid::from_u128(key.as_u128() ^ done.len() as u128).to_string());
            let (arguments, sequel) = (
                joined(&self.shared, row).to_json(),
                Sequel {
                    idempotency_key,
                    ..Sequel::default()
                },
            );
            let executed = within(
                caller.deadline,
                pin!(caller.call(self.tool, &arguments, &sequel)),
            )
            .await;
            slowest = slowest.max(start.elapsed());
            match executed {
                Some(executed) if executed.is_in_doubt() => stop = Some(("unknown", executed)),
                Some(executed) if executed.result.is_error => stop = Some(("failed", executed)),
                Some(executed) => done.push(self.shown(executed, &mut notes)),
                None => stop = Some(("unknown", Ending::Failed.with_text("It did not finish within the call's time. Check whether it took effect before you repeat it."))),
            }
            if stop.is_some() {
                break;
            }
        }
        self.report(done, stop, notes, caller.room())
    }

    /// The JSON text of one row's result. What a model must know of it goes into `notes`, once.
    fn shown(&self, executed: Executed, notes: &mut Vec<String>) -> String {
        let mut text = executed.result.first_text().to_owned();
        let of_fields = fields::apply(&mut text, &self.fields, false, 500)
            .filter(|_| executed.ending != Ending::Answered(http::StatusCode::NO_CONTENT));
        let about_outcome = executed
            .result
            .notes
            .into_iter()
            .filter(|note| note.ends_with('.'));
        for note in about_outcome.chain(of_fields) {
            notes.extend((notes.len() < 5 && !notes.contains(&note)).then_some(note));
        }
        json::without_spaces(&text).map_or_else(|| json::quote(&text), String::from)
    }

    fn report(
        &self,
        results: Vec<String>,
        stop: Option<(&str, Executed)>,
        mut notes: Vec<String>,
        room: usize,
    ) -> Executed {
        let row = |values: &Vec<String>| {
            json::array(
                values
                    .iter()
                    .map(|value| match value.len() > LONGEST_SHOWN_VALUE {
                        true => json::quote(&json::start_within(
                            value.trim_matches('"'),
                            LONGEST_SHOWN_VALUE,
                        )),
                        false => value.clone(),
                    }),
            )
        };
        let (rows, count) = (&self.selection.rows, results.len());
        let (done, rest) = rows.split_at(count);
        let (stopped, unsent) = rest.split_at(usize::from(stop.is_some()));
        let mut members = vec![
            (
                "columns",
                json::array(self.selection.columns.iter().map(|name| json::quote(name))),
            ),
            ("done", json::array(done.iter().map(row))),
        ];
        if let Some((outcome, executed)) = &stop {
            let error = json::quote(&json::start_within(executed.result.first_text(), room / 8));
            members.push((
                outcome,
                json::object([("row", row(&stopped[0])), ("error", error)]),
            ));
        }
        members
            .extend((!unsent.is_empty()).then(|| ("notSent", json::array(unsent.iter().map(row)))));
        let results = json::array(results);
        let taken: usize = members
            .iter()
            .map(|(_, text)| text.len() + 16)
            .chain(notes.iter().map(String::len))
            .sum();
        // Without `_fields`, whole records would fill a model's context with what it did not ask for.
        match taken + results.len() <= if self.fields.is_empty() { room / 8 } else { room } {
            true => members.push(("results", results)),
            false => notes.push("The results of the rows that were done are too long to show. Do not repeat the calls; next time give `_fields`.".into()),
        }
        let mut result = ToolResult::exact_object(json::object(members));
        result.notes = notes;
        if count < rows.len() {
            result.fail(format!(
                "{count} of {} rows were done. Do not repeat those.",
                rows.len()
            ));
        }
        let (ending, challenge) = stop.map_or(
            (Ending::Answered(http::StatusCode::OK), None),
            |(_, executed)| (executed.ending, executed.challenge),
        );
        // After a challenge a client sends the whole call again, and after `Unsent` its yes would count again.
        let ending = if count > 0 && ending == Ending::Unsent {
            Ending::Failed
        } else {
            ending
        };
        Executed {
            ending,
            challenge: challenge.filter(|_| count == 0),
            ..result.into()
        }
    }
}
