//! Span statistics, for people.

mod rounds;

use std::io::{self, Write};

use wakeline_instrumentation::{SpanNode, SpanRow, SpanSummary};

use super::page::{FAINT, Page, STRONG, TextStyle};
use super::{absences, gaps};
use crate::{escape, units};

/// Deeper nodes are drawn at this depth, with their own in brackets.
const MAX_DRAWN_DEPTH: usize = 16;

/// Writes the table by name, and the tree and the rounds if the summary has them. No row is left out.
pub fn write_spans(out: &mut dyn Write, summary: &SpanSummary, style: TextStyle) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    overview(page, summary)?;
    let rows = &summary.spans;
    for of_clock in rows.chunk_by(|a, b| a.clock == b.clock) {
        table(page, of_clock)?;
    }
    let nodes = summary.tree.as_deref().unwrap_or_default();
    for of_clock in nodes.chunk_by(|a, b| rows[a.row].clock == rows[b.row].clock) {
        tree(page, of_clock, rows)?;
    }
    if let Some(by_round) = &summary.rounds {
        rounds::table(page, by_round, rows)?;
    }
    unfinished(page, rows)?;
    let rounds = summary.rounds.as_ref().map(|it| it.missing());
    let missing = (&summary.missing_ranks[..], &rounds.unwrap_or_default()[..]);
    absences::section(page, "span", missing, &summary.absences)?;
    if summary.gaps.is_empty() {
        return Ok(());
    }
    let accounting = std::slice::from_ref(&summary.accounting);
    gaps::named_section(page, &summary.gaps, &summary.inputs, accounting)
}

fn overview(page: &mut Page<'_>, summary: &SpanSummary) -> io::Result<()> {
    let times = || summary.spans.iter().map(|row| &row.times);
    let finished = units::count(times().map(|it| it.count).sum());
    let mut text = format!("{finished} finished");
    for (count, words) in [
        (times().map(|it| it.unfinished).sum(), "unfinished"),
        (summary.left_out, "left out as asked"),
        (summary.dropped("torn"), "torn"),
    ] {
        if count > 0 {
            text += &format!(", {} {words}", units::count(count));
        }
    }
    page.field("Spans", &text)?;
    match summary.skipped_rounds[..] {
        [] => Ok(()),
        [round] => page.field("Skipped", &format!("round {round}")),
        [first, .., last] => page.field("Skipped", &format!("rounds {first} to {last}")),
    }
}

fn heading(page: &mut Page<'_>, title: &str, row: &SpanRow) -> io::Result<()> {
    match &row.clock {
        None => page.heading(STRONG, title),
        Some(clock) => {
            let clock = escape::name(clock.as_bytes());
            page.heading(STRONG, &format!("{title}, on the clock {clock}"))
        }
    }
}

/// A name with its clock, where no heading gives that.
fn full_name(row: &SpanRow) -> String {
    let name = escape::name(row.name.as_bytes());
    match &row.clock {
        None => name.into_owned(),
        Some(clock) => format!("{name} [{}]", escape::name(clock.as_bytes())),
    }
}

fn table(page: &mut Page<'_>, of_clock: &[SpanRow]) -> io::Result<()> {
    let rows = || of_clock.iter().filter(|row| row.times.count > 0);
    if rows().next().is_none() {
        return Ok(());
    }
    heading(page, "Spans by total time", &of_clock[0])?;
    let cells = rows().map(|row| {
        let times = &row.times;
        let about = if times.exact { "" } else { "~" };
        [
            units::count(times.count),
            units::measured(times.total_ns),
            units::measured(times.self_ns),
            units::measured(times.mean_ns),
            format!("{about}{}", units::measured(times.median_ns)),
            format!("{about}{}", units::measured(times.p99_ns)),
            units::measured(times.max_ns),
        ]
    });
    let titles = ["Count", "Total", "Self", "Mean", "Median", "p99", "Max"];
    for (lead, row) in page.columns(titles, "Name", cells)?.iter().zip(rows()) {
        page.named_line(lead, &escape::name(row.name.as_bytes()))?;
    }
    if rows().any(|row| !row.times.exact) {
        page.line("  ", FAINT, "~ is within 0.4%")?;
    }
    Ok(())
}

fn tree(page: &mut Page<'_>, nodes: &[SpanNode], rows: &[SpanRow]) -> io::Result<()> {
    heading(page, "Tree", &rows[nodes[0].row])?;
    let cells = nodes.iter().map(|node| {
        let times = [node.total_ns, node.self_ns, node.mean_ns, node.max_ns];
        let [total, own, mean, max] = times.map(units::measured);
        [units::count(node.count), total, own, mean, max]
    });
    let leads = page.columns(["Count", "Total", "Self", "Mean", "Max"], "Name", cells)?;
    for (mut lead, node) in leads.into_iter().zip(nodes) {
        lead += &"  ".repeat(node.depth.min(MAX_DRAWN_DEPTH));
        if node.depth > MAX_DRAWN_DEPTH {
            lead += &format!("[{}] ", node.depth);
        }
        let mut name = escape::name(rows[node.row].name.as_bytes()).into_owned();
        if node.unfinished > 0 {
            name += &format!(" ({} unfinished)", units::count(node.unfinished));
        }
        page.named_line(&lead, &name)?;
    }
    Ok(())
}

fn unfinished(page: &mut Page<'_>, rows: &[SpanRow]) -> io::Result<()> {
    let rows = || rows.iter().filter(|row| row.times.unfinished > 0);
    if rows().next().is_none() {
        return Ok(());
    }
    page.heading(STRONG, "Unfinished spans, which are in none of the times")?;
    let cells = rows().map(|row| [units::count(row.times.unfinished)]);
    for (lead, row) in page.columns(["Count"], "Name", cells)?.iter().zip(rows()) {
        page.named_line(lead, &full_name(row))?;
    }
    Ok(())
}
