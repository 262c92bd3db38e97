//! The objects that several outputs share.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use wakeline_model as model;
use wakeline_summary::{Cause, GapRow, RunRow, Site};

use crate::escape;

/// A path or an argument.
pub struct Name<'a>(pub &'a [u8]);

impl Serialize for Name<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&escape::unicode(self.0))
    }
}

pub(super) fn names(arguments: &[Vec<u8>]) -> Vec<Name<'_>> {
    arguments.iter().map(|argument| Name(argument)).collect()
}

pub(super) fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

/// A place in the code.
#[derive(Serialize)]
pub struct Frame<'a> {
    function: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    module: Option<Name<'a>>,
    address: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

impl<'a> From<&'a Site> for Frame<'a> {
    fn from(site: &'a Site) -> Self {
        Self {
            function: site.function.as_deref(),
            file: site.file.as_deref(),
            line: site.line,
            module: site.module.as_deref().map(Name),
            address: site.address,
            text: site.text.as_deref(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Call<'a> {
    layer: &'static str,
    op: &'static str,
    call: &'a str,
}

impl<'a> From<&'a model::Call> for Call<'a> {
    fn from(call: &'a model::Call) -> Self {
        Self {
            layer: call.layer.name(),
            op: call.op.name(),
            call: &call.name,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Exit {
    state: &'static str,
    exit_code: Option<u8>,
    signal: Option<u8>,
}

impl From<model::Exit> for Exit {
    fn from(exit: model::Exit) -> Self {
        let (state, exit_code, signal) = match exit {
            model::Exit::Unknown => ("unknown", None, None),
            model::Exit::Running => ("running", None, None),
            model::Exit::Code(code) => ("exited", Some(code), None),
            model::Exit::Signal(signal) => ("killed", None, Some(signal)),
        };
        Self {
            state,
            exit_code,
            signal,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Run<'a> {
    command: Vec<Name<'a>>,
    host: Option<&'a str>,
    start_unix_ns: Option<u64>,
    duration_ns: Option<u64>,
    waited_ns: Option<u64>,
    job_id: Option<&'a str>,
    time: Option<BTreeMap<&'static str, Option<f64>>>,
    #[serde(flatten)]
    exit: Exit,
    has_stacks: bool,
    recorder: Option<&'a str>,
    ranks: Option<u32>,
    ranks_recorded: Option<usize>,
    hosts: Option<usize>,
    clock: Option<Clock>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lacks_sites: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lacks_events: Option<&'a str>,
}

/// A run whose findings were looked for, without which there is no verdict.
#[derive(Serialize)]
pub(super) struct JudgedRun<'a> {
    #[serde(flatten)]
    run: Run<'a>,
    verdict: Verdict,
}

impl<'a> From<&'a RunRow> for JudgedRun<'a> {
    fn from(row: &'a RunRow) -> Self {
        let (state, io_share) = (row.verdict.state.name(), row.io_share());
        Self {
            run: row.into(),
            verdict: Verdict { state, io_share },
        }
    }
}

#[derive(Serialize)]
struct Verdict {
    state: &'static str,
    io_share: Option<f64>,
}

#[derive(Serialize)]
struct Clock {
    alignment: &'static str,
    uncertainty_ns: Option<u64>,
}

impl<'a> From<&'a RunRow> for Run<'a> {
    fn from(row: &'a RunRow) -> Self {
        let run = &row.run;
        Self {
            command: names(&run.command),
            host: known(&run.host),
            start_unix_ns: Some(run.start_unix_ns).filter(|&ns| ns > 0),
            duration_ns: run.duration_ns,
            waited_ns: run.waited_ns,
            job_id: run.job_id.as_deref(),
            time: row.time.map(|split| {
                let seconds = |cause| split.ns(cause).map(|ns| ns as f64 / 1e9);
                Cause::ALL
                    .map(|cause| (cause.name(), seconds(cause)))
                    .into()
            }),
            exit: row.exit.into(),
            has_stacks: run.stacks,
            lacks_sites: row.lacks_sites.as_deref(),
            lacks_events: row.lacks_events.as_deref(),
            recorder: known(&run.recorder),
            ranks: run.ranks,
            ranks_recorded: row.job.map(|job| job.ranks_recorded),
            hosts: row.job.map(|job| job.hosts).filter(|&hosts| hosts > 0),
            clock: run.clock.map(|clock| Clock {
                alignment: if clock.measured {
                    "measured"
                } else {
                    "wall_clock"
                },
                uncertainty_ns: clock.uncertainty_ns,
            }),
        }
    }
}

/// The model leaves a text empty where damage took it.
pub(crate) fn known(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

#[derive(Serialize)]
pub(super) struct Accounting<'a> {
    kind: &'a str,
    attempted: u64,
    recorded: u64,
    dropped: u64,
    dropped_by_cause: &'a BTreeMap<String, u64>,
}

impl<'a> From<&'a model::Accounting> for Accounting<'a> {
    fn from(kind: &'a model::Accounting) -> Self {
        Self {
            kind: &kind.kind,
            attempted: kind.attempted(),
            recorded: kind.recorded,
            dropped: kind.total_dropped(),
            dropped_by_cause: &kind.dropped,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Gap<'a> {
    reason: &'a str,
    detail: &'a str,
    count: u64,
    run: usize,
}

impl<'a> From<&'a GapRow> for Gap<'a> {
    fn from(row: &'a GapRow) -> Self {
        Self {
            reason: &row.gap.reason,
            detail: &row.gap.detail,
            count: row.count,
            run: row.input,
        }
    }
}

/// Each row in its JSON form.
pub(super) fn list<'a, Row, Json: From<&'a Row>>(rows: &'a [Row]) -> Vec<Json> {
    rows.iter().map(Json::from).collect()
}
