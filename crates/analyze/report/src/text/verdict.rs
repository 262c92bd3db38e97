//! The first lines about a run: what failed, where its time went, and what to make of that.
//!
//! `run`, `report` and the page share these sentences. What they return is escaped.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;

use wakeline_model::Op;
use wakeline_summary::{Cause, Doubt, ErrorRow, GapRow, RunRow, State, Summary, Work};

use super::gaps::describe_gap;
use super::page::keep_ends;
use super::words;
use crate::{escape, units};

/// Smaller parts of a run are left out of its one-line split.
const LEAST_PERCENT: u128 = 2;
/// The kinds of failure that are told before anything else.
const FAILURES: usize = 3;

pub(crate) fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::FileCalls => "file calls",
        Cause::PageFaults => "page faults",
        Cause::IoLibraries => "I/O libraries",
        Cause::Peers => "waiting for ranks",
        Cause::Network => "network",
        Cause::Runnable => "waiting for a core",
        Cause::Compute => "compute",
        Cause::OtherWaits => "other waits",
    }
}

pub(super) fn work(work: Work) -> &'static str {
    match work {
        Work::Calls(op) => op.name(),
        Work::Other(Cause::FileCalls) => "pipe/socket/aio",
        Work::Other(Cause::IoLibraries) => "I/O library",
        Work::Other(other) => cause(other),
    }
}

/// `1.20 s: 86% I/O (58% file calls, 28% I/O libraries), 12% compute`.
pub(crate) fn time(row: &RunRow) -> Option<String> {
    let (split, run_ns) = row.time.zip(row.verdict.elapsed_ns)?;
    let (elapsed, share) = (units::duration(run_ns), |ns| units::share(Some(ns), run_ns));
    if row.is_coarse() {
        let whose = if row.run.ranks > Some(1) {
            " on the slowest rank"
        } else {
            ""
        };
        let libraries = split
            .ns(Cause::IoLibraries)
            .map_or("", |_| " and I/O libraries");
        return Some(format!(
            "{elapsed}: {} in file calls{libraries}{whose}",
            share(split.io_ns())
        ));
    }
    let mut parts = Vec::from_iter(
        Cause::ALL
            .into_iter()
            .filter_map(|it| Some((it, split.ns(it)?))),
    );
    parts.retain(|&(_, ns)| ns > 0 && u128::from(ns) * 100 >= u128::from(run_ns) * LEAST_PERCENT);
    parts.sort_by_key(|&(_, ns)| Reverse(ns));
    let (io, others): (Vec<_>, Vec<_>) = parts.into_iter().partition(|(it, _)| it.is_io());
    let part = |&(it, ns): &(Cause, u64)| format!("{} {}", share(ns), cause(it));
    let kinds = match io[..] {
        [] => String::new(),
        [(only, ns)] if share(ns) == share(split.io_ns()) => format!(" ({})", cause(only)),
        _ => format!(" ({})", Vec::from_iter(io.iter().map(part)).join(", ")),
    };
    let others = String::from_iter(others.iter().map(|it| format!(", {}", part(it))));
    Some(format!(
        "{elapsed}: {} I/O{kinds}{others}",
        share(split.io_ns())
    ))
}

/// `86%`.
pub(crate) fn io_share(row: &RunRow) -> Option<String> {
    let (split, run_ns) = row.time.zip(row.verdict.elapsed_ns)?;
    Some(units::share(Some(split.io_ns()), run_ns))
}

/// `340 MiB/s`, while the run waited for files. A filter keeps only some of that time's bytes.
pub(crate) fn rate(summary: &Summary, row: &RunRow) -> Option<String> {
    let rate = row.bytes_per_second().filter(|_| !summary.filtered)?;
    Some(format!("{}/s", units::bytes(rate as u64)))
}

/// `12.1 s a rank in file calls, on average; the job's I/O ran at 3.20 GiB/s`.
pub(crate) fn pace(summary: &Summary, input: usize) -> Option<String> {
    let row = &summary.runs[input];
    let all_ns = row.totals.measured_ns()?;
    let (ns, ranks) = match row.is_counted {
        // Counters list only some ranks, so it is not known how many a filter kept.
        true if summary.filtered => return None,
        true => (all_ns, row.job?.ranks_recorded as u64),
        // A launcher is no rank, and a filter may keep only some.
        false => (summary.ranks.iter().filter(|it| it.input == input))
            .fold((0, 0), |(ns, ranks), it| {
                (it.totals.duration_ns.saturating_add(ns), ranks + 1)
            }),
    };
    let mean = (ranks > 1).then(|| units::duration(ns / ranks))?;
    let rate = rate(summary, row).map(|rate| format!("; the job's I/O ran at {rate}"));
    Some(format!(
        "{mean} a rank in file calls, on average{}",
        rate.unwrap_or_default()
    ))
}

/// `No space left on device`.
pub(crate) fn error(errno: u32) -> String {
    let text = io::Error::from_raw_os_error(errno.cast_signed()).to_string();
    text.replace(&format!(" (os error {errno})"), "")
}

/// The calls of one site that failed alike, whatever their files.
pub(crate) struct Failure<'a> {
    pub(crate) first: &'a ErrorRow,
    pub(crate) calls: u64,
    rows: Vec<&'a ErrorRow>,
}

impl<'a> Failure<'a> {
    /// Those of the storage, earliest first, and then the commonest. Programs look for absent files
    /// all the time, so people are not shown those.
    pub(crate) fn all(summary: &'a Summary) -> Vec<Self> {
        let (mut all, mut positions) = (Vec::new(), HashMap::new());
        for row in summary
            .errors
            .iter()
            .flatten()
            .filter(|row| row.errno.cast_signed() != libc::ENOENT)
        {
            let at = *positions
                .entry((row.input, row.errno, row.op, &row.site))
                .or_insert_with(|| {
                    all.push(Self {
                        first: row,
                        calls: 0,
                        rows: Vec::new(),
                    });
                    all.len() - 1
                });
            all[at].calls += row.calls;
            all[at].rows.push(row);
        }
        all.sort_by_key(|it| (!it.first.is_storage_failure()).then_some(Reverse(it.calls)));
        all
    }

    /// `/data/a and 3 other files`.
    pub(crate) fn files(&self, room: usize) -> String {
        let mut paths = self.rows.iter().filter_map(|row| row.path.as_deref());
        let path = escape::name(paths.next().unwrap_or_default());
        let others = match paths.count() {
            0 => String::new(),
            count if count + 1 < self.rows.len() => format!(" and over {count} other files"),
            count => format!(" and {}", units::counted(count as u64, "other file")),
        };
        keep_ends(&path, room.saturating_sub(others.len()).max(room / 2)) + &others
    }
}

/// The storage's failures, earliest first: each as what happened, and where in the program.
pub(crate) fn failures(summary: &Summary, room: usize) -> Vec<(String, Option<String>)> {
    let mut kinds = Failure::all(summary);
    kinds.retain(|it| it.first.is_storage_failure());
    let describe = |failure: &Failure<'_>| {
        let first = failure.first;
        let (calls, files) = (
            units::counted(failure.calls, first.op.name()),
            failure.files(room),
        );
        let joint = match first.op {
            Op::Write => "to",
            Op::Read => "from",
            _ => "of",
        };
        let mut text = format!("{}: {calls} {joint} {files} failed", error(first.errno));
        if summary.runs.len() > 1 {
            text += &format!(", in {}", escape::name(&summary.runs[first.input].name));
        }
        (
            text,
            first
                .site
                .as_ref()
                .map(|site| format!("at {}", words::site(site, room))),
        )
    };
    let mut told = Vec::from_iter(kinds.iter().take(FAILURES).map(describe));
    if let more @ 1.. = kinds.len().saturating_sub(FAILURES) as u64 {
        told.push((
            format!("and {}", units::counted(more, "more such failure")),
            None,
        ));
    }
    told
}

/// The run whose state speaks for a summary: the gravest, and among equals the first.
fn gravest(summary: &Summary) -> Option<&RunRow> {
    summary.runs.iter().min_by_key(|row| row.verdict.state)
}

/// What to make of a summary, its failures aside; `None` if those say it all.
pub(crate) fn judgement(summary: &Summary) -> Option<String> {
    if !summary.findings.is_empty() {
        return Some(findings(summary));
    }
    let row = gravest(summary)?;
    let share = io_share(row);
    let run = if summary.filtered {
        "the whole run"
    } else {
        "the run"
    };
    let scope = if summary.filtered {
        " in what passes the filter"
    } else {
        ""
    };
    let text = match (row.verdict.state, share) {
        (_, Some(share)) if row.verdict.is_io_bound => {
            let rate = rate(summary, row).map(|rate| format!(", at {rate}"));
            format!(
                "I/O-bound: {share} of {run}{}. No rule finds a change to make{scope}.",
                rate.unwrap_or_default()
            )
        }
        (State::Errors, _) => return None,
        (State::Healthy, Some(share)) => {
            let io = units::duration(row.time.map_or(0, |split| split.io_ns()));
            match row.io_share() < Some(State::BOUND_PERCENT as f64 / 100.0) {
                true => format!("The I/O looks healthy{scope}: {share} of {run}."),
                false => {
                    format!("The I/O looks healthy{scope}: {share} of {run}, but only {io}.")
                }
            }
        }
        _ => {
            let doubts = Vec::from_iter(row.verdict.doubts.iter().map(|it| doubt(row, it)));
            format!(
                "Unknown: more I/O could be hidden, because {}.",
                doubts.join(", and ")
            )
        }
    };
    Some(match summary.runs.len() {
        1 => text,
        _ => format!(
            "{text} That is {}; no other log is graver.",
            escape::name(&row.name)
        ),
    })
}

fn doubt(row: &RunRow, doubt: &Doubt) -> String {
    match doubt {
        Doubt::Gap(reason) => format!("the log has a gap ({})", escape::prose(reason)),
        Doubt::Unfinished => "some calls never finished".to_owned(),
        Doubt::Stuck => "it ended in a wait, as on a pipe, that never finished".to_owned(),
        Doubt::Asleep => "it slept, perhaps waiting for the I/O of other threads".to_owned(),
        Doubt::HeldUp => {
            "it would be I/O-bound but for its waits for a core or the spool".to_owned()
        }
        Doubt::NoEnd => "the run's end was not seen".to_owned(),
        Doubt::Unmeasured(_) if row.is_coarse() => "the log times only file calls".to_owned(),
        Doubt::Unmeasured(causes) => {
            let causes = Vec::from_iter(causes.iter().map(|&it| cause(it)));
            format!("{} were not sampled", causes.join(" and "))
        }
    }
}

/// `I/O is 86% of the run; 2 changes could save about 900 ms of its 1.20 s`.
fn findings(summary: &Summary) -> String {
    let savings = summary.findings.iter().map(|finding| finding.saving_ns);
    let saving = units::duration(savings.fold(0, u64::saturating_add));
    let changes = units::counted(summary.findings.len() as u64, "change");
    let text = format!("{changes} could save about {saving}");
    if let [row] = &summary.runs[..]
        && let Some((share, run_ns)) = io_share(row).zip(row.verdict.elapsed_ns)
    {
        let run = units::duration(run_ns);
        return format!("I/O is {share} of the run; {text} of its {run}");
    }
    text
}

/// What lies behind a judgement without findings: the costliest line, or what is missing.
pub(crate) fn grounds(summary: &Summary, room: usize) -> Option<String> {
    let row = gravest(summary).filter(|_| summary.findings.is_empty())?;
    if !row.verdict.is_io_bound {
        let is_doubt = |gap: &&GapRow| {
            row.verdict
                .doubts
                .contains(&Doubt::Gap(gap.gap.reason.clone()))
                && std::ptr::eq(row, &summary.runs[gap.input])
        };
        return summary
            .gaps
            .iter()
            .find(is_doubt)
            .filter(|_| row.verdict.state == State::Unknown)
            .map(describe_gap);
    }
    Some(match row.lines.first() {
        Some(line) => {
            let (time, work) = (units::duration(line.waited_ns), work(line.work));
            format!(
                "Costliest line: {}, {time}, mostly {work}",
                words::site(&line.site, room)
            )
        }
        None => {
            let file = summary
                .files
                .iter()
                .next()
                .filter(|_| summary.runs.len() == 1)?;
            format!(
                "Costliest file: {}",
                keep_ends(&escape::name(file.path), room)
            )
        }
    })
}
