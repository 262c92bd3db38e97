//! The parts that the simulator's tables have in common.

use std::io;
use std::iter::once;

use unicode_width::UnicodeWidthStr;
use wakeline_report::escape;
use wakeline_report::toolkit::{PLAIN, Page, STRONG, keep_ends};
use wakeline_sim::results::CoreResults;

use super::{CoreFacts, SimulationFacts};

pub(super) fn decimal(value: Option<f64>, places: usize) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.places$}"))
}

/// A column's title, and its cell for a core.
pub(super) type Column<'a> = (&'a str, &'a dyn Fn(&CoreResults) -> String);

/// A table with a row for each core, whose first cell is the core's number.
pub(super) fn by_core(
    page: &mut Page,
    facts: &SimulationFacts,
    columns: &[Column],
    with_traces: bool,
) -> io::Result<()> {
    let titles = Vec::from_iter(once("Core").chain(columns.iter().map(|it| it.0)));
    let rows = facts
        .results
        .cores
        .iter()
        .enumerate()
        .map(|(number, core)| {
            Vec::from_iter(once(number.to_string()).chain(columns.iter().map(|it| it.1(core))))
        });
    let leads = page.columns(titles, if with_traces { "Trace" } else { "" }, rows)?;
    for (lead, core) in leads.iter().zip(&facts.cores) {
        match with_traces {
            true => page.line(lead, PLAIN, &workload(facts, core, page.room(lead.width())))?,
            false => page.line(lead.trim_end(), PLAIN, "")?,
        }
    }
    Ok(())
}

fn workload(facts: &SimulationFacts, core: &CoreFacts, room: usize) -> String {
    let is_sibling = |other: &CoreFacts| other.trace == core.trace && other.threads != core.threads;
    let threads = match core.threads[..] {
        [thread] if facts.cores.iter().any(is_sibling) => format!(", thread {thread}"),
        [] | [_] => String::new(),
        ref threads => format!(", {} threads in turn", threads.len()),
    };
    keep_ends(
        &escape::name(&core.trace),
        room.saturating_sub(threads.len()).max(room / 2),
    ) + &threads
}

/// A table under a heading, unless it has no rows. The last cell of each row is free text.
pub(super) fn table(
    page: &mut Page,
    heading: &str,
    titles: &[&str],
    rows: Vec<Vec<String>>,
) -> io::Result<()> {
    let Some((last, titles)) = titles.split_last().filter(|_| !rows.is_empty()) else {
        return Ok(());
    };
    page.heading(STRONG, heading)?;
    for (lead, row) in page.columns(titles, last, rows.iter())?.iter().zip(&rows) {
        match row.get(titles.len()) {
            Some(text) => page.line(lead, PLAIN, text)?,
            None => page.line(lead.trim_end(), PLAIN, "")?,
        }
    }
    Ok(())
}
