//! The head of a report: what ran, and its totals.

use std::io;

use wakeline_model::Exit;
use wakeline_summary::{RunRow, Summary};

use super::page::{FAINT, LABEL_WIDTH, Page, STRONG, label};
use super::{ranks, span_io, verdict, words};
use crate::{escape, units};

pub(super) fn runs(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let runs = &summary.runs;
    for (input, row) in runs.iter().enumerate().take(page.style.top) {
        run(page, row)?;
        if runs.len() > 1 {
            page.line(&label(""), FAINT, &escape::name(&row.name))?;
        }
        verdict::time(row).map_or(Ok(()), |time| page.field("Time", &time))?;
        verdict::pace(summary, input).map_or(Ok(()), |pace| page.field("", &pace))?;
    }
    page.left_out(page.style.top, runs.len(), "run")
}

pub(super) fn run(page: &mut Page<'_>, row: &RunRow) -> io::Result<()> {
    command(page, row)?;
    super::gaps::waiting(row).map_or(Ok(()), |waited| page.field("Waited", &waited))?;
    ranks::job(row).map_or(Ok(()), |job| page.field("Job", &job))
}

fn command(page: &mut Page<'_>, row: &RunRow) -> io::Result<()> {
    let run = &row.run;
    if run.command.is_empty() {
        return page.field("Run", "not recorded");
    }
    let command = page.excerpt(&escape::command(&run.command), LABEL_WIDTH);
    page.line(&label("Run"), STRONG, &command)?;
    page.field("", &course(row))
}

/// How it ended, and when and where it started.
pub(crate) fn course(row: &RunRow) -> String {
    let run = &row.run;
    let ending = match (row.exit, run.duration_ns) {
        (Exit::Running, Some(ns)) => format!("recorded for {}", units::duration(ns)),
        (Exit::Running, None) => "still running".to_owned(),
        (Exit::Unknown, None) => "its end was not seen".to_owned(),
        (Exit::Unknown, Some(ns)) if row.is_counted => format!("ran for {}", units::duration(ns)),
        (exit, None) => words::exit(exit),
        (exit, Some(ns)) => format!("{} after {}", words::exit(exit), units::duration(ns)),
    };
    let mut text = ending;
    if run.start_unix_ns > 0 {
        text += &format!("; started {}", units::date(run.start_unix_ns));
    }
    if !run.host.is_empty() {
        text += &format!(" on {}", escape::prose(&run.host));
    }
    if let Some(id) = &run.job_id {
        text += &format!(", job {}", escape::prose(id));
    }
    text
}

pub(super) fn totals(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    if let Some(spans) = span_io::census(&summary.spans) {
        page.field("Spans", &spans)?;
    }
    let totals = &summary.totals;
    if totals.calls == 0 {
        return page.field("I/O", words::why_empty(summary));
    }
    let summed = words::summed(summary);
    let scope = if summary.filtered { " (filtered)" } else { "" };
    let time = words::time_in(summary, totals.measured_ns());
    page.field("I/O", &(time + &words::calls(summary) + scope))?;
    let moved = |verb: &str, bytes, calls| match calls {
        0 => format!("{verb} nothing"),
        _ => {
            let calls = units::counted(calls, "call");
            format!("{verb} {} in {calls}", units::bytes(bytes))
        }
    };
    let read = moved("read", totals.bytes_read, totals.reads);
    let written = moved("wrote", totals.bytes_written, totals.writes);
    page.field("", &format!("{read}; {written}"))?;
    let sampled = words::sampled(totals).filter(|_| summed.is_none());
    sampled.map_or(Ok(()), |text| page.field("", &format!("and {text}")))?;
    if totals.buffered_calls > 0 {
        let calls = units::counted(totals.buffered_calls, "more call");
        page.field("", &format!("stdio buffers served {calls}"))?;
    }
    if totals.mpiio.calls > 0 {
        let mpiio = &totals.mpiio;
        let time = words::time_in(summary, mpiio.measured_ns());
        let calls = units::counted(mpiio.calls, "call");
        let text = format!("{time}{calls}, included above");
        page.field("MPI-IO", &text)?;
        let read = moved("read", mpiio.bytes_read, mpiio.reads);
        let written = moved("wrote", mpiio.bytes_written, mpiio.writes);
        page.field("", &format!("{read}; {written}"))?;
    }
    summed.map_or(Ok(()), |text| page.field("", text))
}
