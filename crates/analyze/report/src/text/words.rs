//! Phrases that several reports share. What they return is escaped.

use unicode_width::UnicodeWidthStr;
use wakeline_model::Exit;
use wakeline_summary::{Site, Summary, Totals};

use super::page::{keep_ends, keep_start};
use crate::{escape, units};

/// `file:line in function`, or `function (module+0xoffset)`, in at most `room` columns.
pub fn site(site: &Site, room: usize) -> String {
    let function = site.function.as_deref().map(escape::prose);
    let (place, joint_width) = match (site.source_line(), &site.module) {
        (Some((file, line)), _) => (format!("{}:{line}", escape::name(file.as_bytes())), 4),
        (None, Some(module)) => {
            let whole = format!("{}+{:#x}", escape::name(module), site.address);
            // Without a line, the function's name says more than the module's folder.
            let fits = whole.width() + function.as_deref().unwrap_or("??").width() + 3 <= room;
            match whole.rsplit_once('/') {
                Some((_, name)) if !fits => (name.to_owned(), 3),
                _ => (whole, 3),
            }
        }
        (None, None) => (format!("{:#x}", site.address), 3),
    };
    let function = match function {
        Some(function) => function,
        None if site.source_line().is_some() => return keep_ends(&place, room),
        None => "??".into(),
    };
    // The place matters more, but leaves the function at least a third.
    let room = room.saturating_sub(joint_width);
    let function = keep_start(&function, room.saturating_sub(place.width()).max(room / 3));
    let place = keep_ends(&place, room.saturating_sub(function.width()));
    match site.source_line() {
        Some(_) => format!("{place} in {function}"),
        None => format!("{function} ({place})"),
    }
}

pub(super) fn exit(exit: Exit) -> String {
    match exit {
        Exit::Unknown => "exit unknown".to_owned(),
        Exit::Running => "running".to_owned(),
        Exit::Code(code) => format!("exit {code}"),
        Exit::Signal(signal) => match i32::from(signal) {
            libc::SIGHUP => "SIGHUP",
            libc::SIGINT => "SIGINT",
            libc::SIGQUIT => "SIGQUIT",
            libc::SIGILL => "SIGILL",
            libc::SIGABRT => "SIGABRT",
            libc::SIGBUS => "SIGBUS",
            libc::SIGFPE => "SIGFPE",
            libc::SIGKILL => "SIGKILL",
            libc::SIGSEGV => "SIGSEGV",
            libc::SIGPIPE => "SIGPIPE",
            libc::SIGTERM => "SIGTERM",
            _ => return format!("signal {signal}"),
        }
        .to_owned(),
    }
}

/// `1.20 s in `, or nothing for a sum over threads that exceeds the runs themselves.
pub(super) fn time_in(summary: &Summary, ns: Option<u64>) -> String {
    let time = ns
        .filter(|&ns| ns <= elapsed_ns(summary))
        .map(units::duration);
    time.map(|time| time + " in ").unwrap_or_default()
}

/// A warning, if the time of all threads together exceeds the runs'.
pub(crate) fn summed(summary: &Summary) -> Option<&'static str> {
    let text = "Times below add up all threads and ranks, and so exceed the run's.";
    (summary.totals.whole_ns() > elapsed_ns(summary)).then_some(text)
}

/// The runs' elapsed times together. One that is not known could be any.
fn elapsed_ns(summary: &Summary) -> u64 {
    let runs = summary
        .runs
        .iter()
        .map(|row| row.verdict.elapsed_ns.unwrap_or(u64::MAX));
    runs.fold(0, u64::saturating_add)
}

/// `10,234 calls on 3 files, 12 failed`.
pub(super) fn calls(summary: &Summary) -> String {
    let calls = units::counted(summary.totals.calls, "call");
    let files = units::counted(summary.files.len() as u64, "file");
    format!("{calls} on {files}{}", mishaps(&summary.totals))
}

/// `120 ms in page faults (4.00 MiB), 30.0 ms in I/O libraries`; `None` if there is neither.
pub(super) fn sampled(totals: &Totals) -> Option<String> {
    let sampled = totals.sampled.filter(|it| it.ns() > 0)?;
    let faults = format!("page faults ({})", units::bytes(sampled.bytes_faulted));
    let parts = [
        (sampled.page_fault_ns, &*faults),
        (sampled.library_ns, "I/O libraries"),
    ];
    let parts = parts.into_iter().filter(|&(ns, _)| ns > 0);
    Some(
        Vec::from_iter(parts.map(|(ns, kind)| format!("{} in {kind}", units::duration(ns))))
            .join(", "),
    )
}

/// `, 3 failed, 1 unfinished`, or nothing.
pub(super) fn mishaps(totals: &Totals) -> String {
    [(totals.failed, "failed"), (totals.unfinished, "unfinished")]
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, word)| format!(", {} {word}", units::count(count)))
        .collect()
}

/// `rank 7 on node2`.
pub(super) fn rank(rank: u32, host: &str) -> String {
    match host {
        "" => format!("rank {rank}"),
        host => format!("rank {rank} on {}", escape::prose(host)),
    }
}

/// Why a summary has no events.
pub(crate) fn why_empty(summary: &Summary) -> &'static str {
    let has_events = summary
        .runs
        .iter()
        .any(|run| run.events > 0 || run.is_counted);
    if summary.filtered && has_events {
        "No event matches the filter. Loosen it, or leave it out to see what was recorded."
    } else if summary.gaps.is_empty() && summary.runs.iter().any(|it| it.lacks_sites.is_some()) {
        "The log records no file I/O."
    } else if summary.gaps.is_empty() && !summary.spans.is_empty() {
        "No file I/O was recorded, only spans. A program's own session never has any; \
         `wakeline run` records both."
    } else if summary.gaps.is_empty() {
        "No file I/O was recorded. Pipes, sockets, terminals, /proc and /sys are left out by \
         default, and so is whatever --include does not match."
    } else {
        "No file I/O to show. The gaps below say what is missing."
    }
}

/// Why a summary with events has no sites.
pub(crate) fn why_no_sites(summary: &Summary) -> &str {
    if summary.runs.iter().any(|row| row.run.stacks) {
        "These calls have no stacks, or come from code that was not read, so there are no source lines."
    } else if let Some(why) = summary.runs.iter().find_map(|it| it.lacks_sites.as_deref()) {
        why
    } else {
        "Stacks were not recorded, so there are no source lines. Trace again without --no-stacks \
         or DXT_ENABLE_STACK_TRACE=0."
    }
}

/// The advice for sites that lack source lines.
pub const COMPILE_WITH_G: &str =
    "Some sites have no debug information; compile with -g to see their source lines.";
