//! Turns the records of calls into the lines of the audit file. No call waits for the disk unless it is
//! about to change something.

use std::{collections::BTreeMap, time::Duration};

use axum::BoxError;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use throughline::{CallOutcome, CallRecord};
use throughline_base::claims;

use super::{
    audit_file::{AuditFile, StandardOutput},
    refusals::Refusals,
};
use crate::{output::Spool, settings::Audit};

/// While this much is unwritten, writes are refused and the records of other calls are lost.
const MOST_WAITING_BYTES: usize = 8 << 20;
/// The writes that were already under way have room up to this.
const MOST_WAITING_BYTES_OF_WRITES: usize = 32 << 20;
/// How long the last records may delay the program's exit.
const FINISH_TIME: Duration = Duration::from_secs(3);

pub(super) struct AuditTrail {
    spool: Spool,
    has_arguments: bool,
    claims: Vec<String>,
    refusals: Refusals,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    record: &'a CallRecord<'a>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    claims: BTreeMap<&'a str, &'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Option<Box<RawValue>>>,
}

impl AuditTrail {
    pub(super) fn start(settings: &Audit) -> Result<Self, String> {
        Ok(Self {
            spool: match settings.is_on_standard_output() {
                true => Spool::start(StandardOutput),
                false => Spool::start(AuditFile::open(&settings.file)?),
            },
            claims: settings.claims.clone(),
            has_arguments: settings.arguments,
            refusals: Refusals::default(),
        })
    }

    pub(super) fn add<'a>(&'a self, record: &'a CallRecord<'a>) {
        let most = match record.may_have_written() {
            true => MOST_WAITING_BYTES_OF_WRITES,
            false => MOST_WAITING_BYTES,
        };
        let claim = |name: &'a String| {
            Some((
                &**name,
                claims::find(record.principal()?.claims(), name, &|_| true)?,
            ))
        };
        let mut line = Line {
            record,
            claims: self.claims.iter().filter_map(claim).collect(),
            arguments: None,
        };
        if record.outcome() == CallOutcome::RateLimited {
            self.refusals
                .count(record, || json!(line))
                .inspect(|line| self.add_line(line, most));
            return;
        }
        // Anyone can be a guest, and a full disk stops everyone's writes.
        line.arguments = (self.has_arguments && !record.is_guest()).then(|| record.arguments());
        self.add_line(&line, most);
    }

    /// Adds the counts of refused calls, for each caller whose last line is at least this old.
    pub(super) fn add_counted(&self, age: Duration) {
        for line in self.refusals.due(age) {
            self.add_line(&line, MOST_WAITING_BYTES);
        }
    }

    /// The line is lost if `most` bytes are waiting already.
    fn add_line(&self, value: &impl Serialize, most: usize) {
        let mut line = Vec::with_capacity(256);
        serde_json::to_writer(&mut line, value).expect("a record has only text, numbers and JSON");
        line.push(b'\n');
        self.spool.add(line, most);
    }

    /// Whether the file can take the record of a call that is about to be sent.
    pub(super) async fn ready(&self) -> Result<(), BoxError> {
        Ok(self.spool.ready(MOST_WAITING_BYTES).await?)
    }

    pub(super) fn finish(&self) -> Result<(), String> {
        self.add_counted(Duration::ZERO);
        match self.spool.finish(FINISH_TIME) {
            Some(0) => Ok(()),
            Some(lost) => Err(format!("{lost} audit records could not be written")),
            None => Err("the audit file is too slow, and its last records are lost".into()),
        }
    }
}
