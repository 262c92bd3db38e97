//! The split of a run's time, by span and by round.

use std::collections::BTreeMap;

use serde::Serialize;
use wakeline_summary::{Cause, PartTime, Summary, TimeBySpan};

use super::parts::{Frame, seconds};

#[derive(Serialize)]
pub(super) struct Part<'a> {
    run: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    round: Option<u64>,
    span: Option<&'a str>,
    seconds: f64,
    io_seconds: f64,
    waiting_seconds: f64,
    time: BTreeMap<&'static str, Option<f64>>,
    site: Option<Frame<'a>>,
    site_seconds: Option<f64>,
}

/// One of the two lists, for all runs.
pub(super) fn parts(summary: &Summary, list: fn(&TimeBySpan) -> &[PartTime]) -> Vec<Part<'_>> {
    let runs = summary.runs.iter().enumerate();
    let parts = runs.flat_map(|(run, row)| list(&row.time_by_span).iter().map(move |it| (run, it)));
    Vec::from_iter(parts.map(|(run, part)| Part {
        run,
        round: part.round,
        span: part.span.as_deref(),
        seconds: seconds(part.time.total_ns()),
        io_seconds: seconds(part.time.io_ns()),
        waiting_seconds: seconds(part.waiting_ns),
        time: (Cause::ALL.map(|cause| (cause.name(), part.time.ns(cause).map(seconds)))).into(),
        site: part.site.as_deref().map(Frame::from),
        site_seconds: part.site.as_ref().map(|_| seconds(part.site_ns)),
    }))
}
