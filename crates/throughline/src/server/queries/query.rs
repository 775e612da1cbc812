//! `query_data`.

use std::{pin::pin, sync::atomic::Ordering::Relaxed, time::Duration};

use tokio::time::{Instant, sleep};

use super::{
    Queries,
    part::{Caller, Refusal},
    reader::{Reader, Reading, in_sql},
    wish::{Wish, nothing_else},
};
use crate::{
    execute::{Ending, Executed, result::ToolResult},
    json,
    limits::within,
    tables::{Arguments, Selection},
};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// What the keys of a result may take, and what it says of each table.
const FRAME_BYTES: usize = 160;

pub(super) async fn run(
    queries: &Queries,
    caller: Caller<'_>,
    mut given: Arguments,
) -> Result<Executed, Refusal> {
    let wait = given.take("wait_seconds").filter(|text| text != r#""""#);
    let wait = wait.map(|text| {
        text.trim_matches('"')
            .parse()
            .ok()
            .and_then(|seconds: f64| Duration::try_from_secs_f64(seconds.min(1e6)).ok())
    });
    let wait = wait
        .unwrap_or(Some(Duration::ZERO))
        .ok_or("`wait_seconds` must be a number, 0 or more.")?;
    let wish = Wish::take(&mut given, caller).await?;
    nothing_else(&given, "`tables`, `sql` and `wait_seconds`")?;

    let (reader, start, mut pause) = (Reader::new(caller, &wish), Instant::now(), FIRST_PAUSE);
    let room = caller
        .room()
        .saturating_sub(FRAME_BYTES * (1 + wish.tables.len()));
    loop {
        let (began, requests) = (Instant::now(), reader.requests.load(Relaxed));
        let (
            selection,
            Reading {
                database,
                tables,
                mut notes,
            },
        ) = select(queries, caller, &reader, &wish, usize::MAX, room).await?;
        drop(database);
        if selection.is_cut {
            return Err(format!("The result is larger than {} bytes, after {} rows. Aggregate, select fewer columns, or add LIMIT.", caller.room(), selection.rows.len()).into());
        }
        // There must be time and requests for one more reading that costs what this one did.
        let (now, spent) = (Instant::now(), reader.requests.load(Relaxed));
        let last_start = (start + wait).min(caller.deadline - (now - began) * 2 - FIRST_PAUSE);
        let may_repeat =
            now < last_start && 2 * spent - requests <= caller.server.limits.query_requests;
        if selection.rows.is_empty() && may_repeat {
            sleep(pause.min(last_start - now)).await;
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
            continue;
        }
        if selection.rows.is_empty() && !wait.is_zero() {
            notes.push(format!(
                "There was still no row after {} s. Call again to wait longer.",
                start.elapsed().as_secs()
            ));
        }
        let mut result = ToolResult::exact_object(json::object([
            (
                "columns",
                json::array(selection.columns.iter().map(|name| json::quote(name))),
            ),
            ("rows", json::array(selection.rows.iter().map(json::array))),
            ("tables", tables),
        ]));
        result.notes = notes;
        return Ok(result.into());
    }
}

/// Reads the tables and runs the SQL, within the call's time.
pub(super) async fn select(
    queries: &Queries,
    caller: Caller<'_>,
    reader: &Reader<'_>,
    wish: &Wish<'_>,
    most_rows: usize,
    most_bytes: usize,
) -> Result<(Selection, Reading), Refusal> {
    let work = async {
        let reading = reader.read(queries).await?;
        Ok((
            reading
                .database
                .select(wish.sql.clone(), most_rows, most_bytes)
                .await
                .map_err(in_sql)?,
            reading,
        ))
    };
    let late = || {
        Err(Ending::Failed.with_text("The query did not finish within the call's time. Narrow its tables with the tools' own filters.").into())
    };
    within(caller.deadline, pin!(work))
        .await
        .unwrap_or_else(late)
}
