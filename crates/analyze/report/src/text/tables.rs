//! The tables of files, operations and processes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use unicode_width::UnicodeWidthStr;
use wakeline_model::Exit;
use wakeline_summary::{ProcessRow, Summary, Totals};

use super::page::{PLAIN, Page, STRONG, keep_ends};
use super::words;
use crate::{escape, units};

/// Deeper descendants are drawn at this depth, to leave room for their commands.
const MAX_DRAWN_DEPTH: usize = 8;

/// Bytes, or a dash where no call tried to move any.
fn moved(bytes: u64, tried: bool) -> String {
    if tried {
        units::bytes(bytes)
    } else {
        "-".to_owned()
    }
}

pub(super) fn read(totals: &Totals) -> String {
    moved(totals.bytes_read, totals.reads > 0)
}

pub(super) fn written(totals: &Totals) -> String {
    moved(totals.bytes_written, totals.writes > 0)
}

/// The title of the column of MPI-IO bytes: empty, which hides it, if there was no such call.
pub(super) fn mpiio_title(summary: &Summary) -> &'static str {
    match summary.totals.mpiio.calls {
        0 => "",
        _ => "MPI-IO",
    }
}

pub(super) fn mpiio_moved(totals: &Totals) -> String {
    let mpiio = &totals.mpiio;
    moved(mpiio.bytes(), mpiio.reads > 0 || mpiio.writes > 0)
}

pub(super) fn files(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    page.heading(STRONG, "Files by time")?;
    let rows = &Vec::from_iter(summary.files.iter().take(page.style.top));
    let cells = rows.iter().map(|row| {
        [
            units::measured(row.totals.measured_whole_ns()),
            units::count(row.totals.calls),
            read(&row.totals),
            written(&row.totals),
            mpiio_moved(&row.totals),
            units::count(row.ranks.unwrap_or(0).into()),
        ]
    });
    let ranks = summary.sharing.map_or("", |_| "Ranks");
    let titles = [
        "Time",
        "Calls",
        "Read",
        "Written",
        mpiio_title(summary),
        ranks,
    ];
    let leads = page.columns(titles, "File", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let note = match words::mishaps(&row.totals).strip_prefix(", ") {
            Some(mishaps) => format!(" ({mishaps})"),
            None => String::new(),
        };
        let room = page.room(lead.width() + note.len());
        let path = keep_ends(&escape::name(row.path), room);
        if note.is_empty() || path.width() + note.len() <= page.room(lead.width()) {
            page.line(lead, PLAIN, &(path + &note))?;
        } else {
            page.line(lead, PLAIN, &path)?;
            page.line(&" ".repeat(lead.width()), PLAIN, note.trim_start())?;
        }
    }
    page.left_out(rows.len(), summary.files.len(), "file")
}

pub(super) fn operations(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    page.heading(STRONG, "Operations by time")?;
    let rows = &summary.operations[..summary.operations.len().min(page.style.top)];
    let cells = rows.iter().map(|row| {
        let (totals, ns) = (&row.totals, row.totals.measured_ns());
        [
            units::measured(ns),
            units::share(ns, summary.totals.duration_ns),
            units::count(totals.calls),
            units::count(totals.failed),
            moved(totals.bytes(), totals.reads > 0 || totals.writes > 0),
            row.layer.name().to_owned(),
        ]
    });
    let titles = ["Time", "Share", "Calls", "Failed", "Bytes", "Layer"];
    let leads = page.columns(titles, "Operation", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        page.line(lead, PLAIN, row.op.name())?;
    }
    page.left_out(rows.len(), summary.operations.len(), "operation")?;
    // An exported log's trailer can list every call, failed ones too.
    if summary.runs.iter().any(|run| run.is_counted) && summary.totals.failed == 0 {
        let text = "Counters leave out failed calls. Their opens, seeks, stats and syncs are \
            `other`, but a sync's time is under `write`.";
        page.prose("  ", text)?;
    }
    if summary.totals.caused_ns > 0 {
        let time = units::duration(summary.totals.caused_ns);
        let text =
            format!("Layers overlap: {time} of the other layers' time was inside MPI-IO calls.");
        page.prose("  ", &text)?;
    }
    Ok(())
}

/// With one process for each program, the tree of processes says the same.
pub(super) fn programs(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let all = &summary.programs;
    if all.len() < 2 || all.len() == summary.processes.len() {
        return Ok(());
    }
    page.heading(STRONG, "Programs by time")?;
    let rows = &all[..all.len().min(page.style.top)];
    let cells = rows.iter().map(|row| {
        [
            units::measured(row.totals.measured_whole_ns()),
            units::count(row.totals.calls),
            read(&row.totals),
            written(&row.totals),
            units::count(row.processes),
        ]
    });
    let leads = page.columns(
        ["Time", "Calls", "Read", "Written", "Processes"],
        "Program",
        cells,
    )?;
    for (lead, row) in leads.iter().zip(rows) {
        page.line(
            lead,
            PLAIN,
            &page.excerpt(&escape::name(&row.name), lead.width()),
        )?;
    }
    page.left_out(rows.len(), all.len(), "program")
}

pub(super) fn processes(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    if summary.processes.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, "Processes")?;
    let rows = costliest_branches(&summary.processes, page.style.top);
    let cells = rows.iter().map(|row| {
        [
            units::measured(row.totals.measured_ns()),
            units::count(row.totals.calls),
            row.process.pid.to_string(),
            words::exit(row.process.exit),
        ]
    });
    let leads = page.columns(["Time", "Calls", "Pid", "State"], "Command", cells)?;
    for (lead, row) in leads.iter().zip(&rows) {
        let mut text = match row.depth.min(MAX_DRAWN_DEPTH) {
            0 => String::new(),
            depth => "  ".repeat(depth - 1) + "└ ",
        };
        if let Some(rank) = row.process.rank {
            let job = summary.runs[row.input].job;
            let has_many_hosts = job.is_some_and(|job| job.hosts > 1);
            let host = if has_many_hosts {
                &row.process.host[..]
            } else {
                ""
            };
            text += &format!("[{}] ", words::rank(rank, host));
        }
        text += &escape::command(&row.process.command);
        page.line(lead, PLAIN, &page.excerpt(&text, lead.width()))?;
    }
    page.left_out(rows.len(), summary.processes.len(), "process")?;
    if rows.len() < summary.processes.len() && !summary.ranks.is_empty() {
        page.prose("  ", &endings(&summary.processes, page.style.top))?;
    }
    Ok(())
}

/// `In all: 9,999 × exit 0; 1 × SIGKILL (rank 17).` A rank that died early took little time, so
/// the tree alone would hide it.
fn endings(rows: &[ProcessRow], top: usize) -> String {
    let mut by_state = BTreeMap::<String, (u64, Option<u32>)>::new();
    for process in rows.iter().map(|row| &row.process) {
        let (count, first) = by_state.entry(words::exit(process.exit)).or_default();
        *count += 1;
        if process.exit != Exit::Code(0) {
            *first = first.iter().copied().chain(process.rank).min();
        }
    }
    let mut states: Vec<_> = by_state.into_iter().collect();
    states.sort_by_key(|&(_, (count, _))| Reverse(count));
    let describe = |(state, (count, first)): &(String, (u64, Option<u32>))| {
        let example = match (count, first) {
            (_, None) => String::new(),
            (1, Some(rank)) => format!(" (rank {rank})"),
            (_, Some(rank)) => format!(" (such as rank {rank})"),
        };
        format!("{} × {state}{example}", units::count(*count))
    };
    let shown: Vec<_> = states.iter().take(top).map(describe).collect();
    let end = if states.len() > top { "; …" } else { "." };
    format!("In all: {}{end}", shown.join("; "))
}

/// The `top` rows in tree order. A parent's branch costs at least its child's and comes first
/// among equals, so no row is shown without its ancestors.
fn costliest_branches(rows: &[ProcessRow], top: usize) -> Vec<&ProcessRow> {
    let mut chosen: Vec<usize> = (0..rows.len()).collect();
    chosen.sort_by_key(|&row| Reverse(rows[row].tree_duration_ns));
    chosen.truncate(top);
    chosen.sort_unstable();
    chosen.into_iter().map(|row| &rows[row]).collect()
}
