//! The parts of a report that only parallel jobs have. None grows with the number of ranks.

use std::io;

use unicode_width::UnicodeWidthStr;
use wakeline_summary::{RankSpread, RunRow, Spread, Summary};

use super::page::{PLAIN, Page, STRONG, keep_ends};
use super::tables::{mpiio_moved, mpiio_title, read, written};
use super::words;
use crate::{escape, units};

/// `64 ranks on 2 hosts; clocks measured against rank 0's, to within 12.0 µs`.
pub(crate) fn job(row: &RunRow) -> Option<String> {
    let job = row.job?;
    let recorded = job.ranks_recorded as u64;
    let mut text = match row.run.ranks.map(u64::from) {
        Some(all) if all > recorded => {
            let all = units::counted(all, "rank");
            format!("{} of {all} recorded", units::count(recorded))
        }
        _ => units::counted(recorded, "rank"),
    };
    if job.hosts > 0 {
        text += &format!(" on {}", units::counted(job.hosts as u64, "host"));
    }
    match row.run.clock {
        _ if job.hosts == 1 => text += ", with one clock",
        None => {}
        Some(clock) => {
            text += match clock.measured {
                true => "; clocks measured against rank 0's",
                false => "; times aligned by the hosts' wall clocks",
            };
            match clock.uncertainty_ns {
                Some(ns) => text += &format!(", to within {}", units::duration(ns)),
                None => text += ", with unknown uncertainty",
            }
        }
    }
    Some(text)
}

/// `rank 7 on node2, 1.20 s, 3.1× the median`; `None` if no rank is above the median.
pub(super) fn slowest(summary: &Summary) -> Option<String> {
    let row = *summary.slowest_ranks().first()?;
    let time = units::duration(row.totals.duration_ns);
    let mut text = format!("{}, {time}", words::rank(row.rank, &row.host));
    if let Some(ratio) = row.ratio_to_median() {
        text += &format!(", {} the median", units::ratio(ratio));
    }
    Some(text)
}

pub(super) fn by_time(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    if summary.ranks.is_empty() && !summary.runs.iter().any(|run| run.is_counted) {
        return Ok(());
    }
    page.heading(STRONG, "Ranks by time")?;
    if summary.ranks.is_empty() {
        return page.prose(
            "  ",
            "The log has only the sum of these calls over all ranks.",
        );
    }
    if summary.without_rank.calls > 0 {
        let calls = units::counted(summary.without_rank.calls, "call");
        let time = units::measured(summary.without_rank.measured_ns());
        let whose = match summary.runs.iter().any(|run| run.is_counted) {
            true => "Not in these, since the log has only their sum over all ranks",
            false => "Without a rank",
        };
        page.prose("  ", &format!("{whose}: {calls}, {time}."))?;
    }
    let in_run = |input: usize| escape::name(&summary.runs[input].name);
    let has_many_runs = summary.runs.len() > 1;
    let mut rows = summary.ranks_by_time();
    rows.truncate(page.style.top);
    let cells = rows.iter().map(|row| {
        let ratio = row.ratio_to_median();
        [
            // A rank's calls beneath shared MPI-IO calls have no time of their own.
            units::measured(
                (row.totals.measured_ns()).filter(|ns| *ns > 0 || row.median_ns.is_some()),
            ),
            ratio.map_or_else(|| "-".to_owned(), units::ratio),
            units::count(row.totals.calls),
            read(&row.totals),
            written(&row.totals),
            mpiio_moved(&row.totals),
            row.rank.to_string(),
        ]
    });
    let mpiio = mpiio_title(summary);
    let titles = [
        "Time",
        "To median",
        "Calls",
        "Read",
        "Written",
        mpiio,
        "Rank",
    ];
    let leads = page.columns(titles, "Host", cells)?;
    for (lead, row) in leads.iter().zip(&rows) {
        let mut text = match escape::prose(&row.host) {
            host if host.is_empty() => "-".to_owned(),
            host => host.into_owned(),
        };
        if has_many_runs {
            text += &format!(", in {}", in_run(row.input));
        }
        page.line(lead, PLAIN, &keep_ends(&text, page.room(lead.width())))?;
    }
    page.left_out(rows.len(), summary.ranks.len(), "rank")?;
    let spreads = summary.rank_spreads.iter().filter(|row| row.ranks > 1);
    for row in spreads.take(page.style.top) {
        let lead = match has_many_runs {
            true => format!("In {}, each rank", in_run(row.input)),
            false => "Each rank".to_owned(),
        };
        page.prose("  ", &format!("{lead} {}.", spread(row)))?;
    }
    Ok(())
}

/// `took 1.00 s to 3.00 s (median 1.10 s) and moved 4.00 MiB; 2 made no call`.
fn spread(row: &RankSpread) -> String {
    let range = |spread: Spread, unit: fn(u64) -> String| {
        let [min, median, max] = [spread.min, spread.median, spread.max].map(unit);
        match min == max {
            true => min,
            false => format!("{min} to {max} (median {median})"),
        }
    };
    let time = |ns| format!("took {} and ", range(ns, units::duration));
    let mut text = row.duration_ns.map(time).unwrap_or_default();
    text += &format!("moved {}", range(row.bytes, units::bytes));
    if row.idle > 0 {
        text += &format!("; {} made no call", units::count(row.idle as u64));
    }
    text
}

pub(super) fn sharing(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let Some(sharing) = &summary.sharing else {
        return Ok(());
    };
    page.heading(STRONG, "Shared and per-rank files")?;
    let groups = [sharing.shared, sharing.per_rank];
    let cells = groups.iter().map(|group| {
        let ns = group.totals.measured_ns();
        [
            units::measured(ns),
            units::share(ns, summary.totals.duration_ns),
            units::count(group.totals.calls),
            read(&group.totals),
            written(&group.totals),
            mpiio_moved(&group.totals),
            units::count(group.files),
        ]
    });
    let mpiio = mpiio_title(summary);
    let titles = ["Time", "Share", "Calls", "Read", "Written", mpiio, "Files"];
    let leads = page.columns(titles, "Kind", cells)?;
    for (lead, kind) in leads.iter().zip(["shared", "per-rank"]) {
        page.line(lead, PLAIN, kind)?;
    }
    Ok(())
}
