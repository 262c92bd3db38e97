//! What is missing. No report leaves this out.

use std::io;

use wakeline_model::Accounting;
use wakeline_summary::{GapRow, RunRow};

use super::page::{ALERT, Page, STRONG};
use crate::{escape, units};

/// A gap's detail, and how many it stands for, as one escaped line.
pub fn describe_gap(row: &GapRow) -> String {
    let detail = escape::prose(&row.gap.detail);
    match row.count {
        0 | 1 => detail.into_owned(),
        count => format!("{detail} [{} like this]", units::count(count)),
    }
}

/// Rows come ordered by reason. Every reason is shown, each with at most the top rows.
pub(super) fn section(
    page: &mut Page<'_>,
    gaps: &[GapRow],
    runs: &[RunRow],
    accounting: &[Accounting],
) -> io::Result<()> {
    let inputs: Vec<_> = runs.iter().map(|run| run.name.clone()).collect();
    named_section(page, gaps, &inputs, accounting)
}

/// The same, given only the inputs' names.
pub(super) fn named_section(
    page: &mut Page<'_>,
    gaps: &[GapRow],
    inputs: &[Vec<u8>],
    accounting: &[Accounting],
) -> io::Result<()> {
    page.heading(if gaps.is_empty() { STRONG } else { ALERT }, "Gaps")?;
    if gaps.is_empty() {
        page.prose("  ", "None known.")?;
    }
    for alike in gaps.chunk_by(|a, b| a.gap.reason == b.gap.reason) {
        let lead = format!("  {}: ", escape::prose(&alike[0].gap.reason));
        for row in alike.iter().take(page.style.top) {
            let mut text = describe_gap(row);
            if inputs.len() > 1 {
                text = format!("in {}: {text}", escape::name(&inputs[row.input]));
            }
            page.prose(&lead, &text)?;
        }
        page.left_out(page.style.top, alike.len(), "such gap")?;
    }
    for kind in accounting {
        page.prose("  ", &balance(kind))?;
    }
    Ok(())
}

/// How long the program was made to wait, if it was.
pub(crate) fn waiting(row: &RunRow) -> Option<String> {
    let waited = units::duration(row.run.waited_ns.filter(|ns| *ns > 0)?);
    Some(format!(
        "{waited}, over all threads, for room in the spool; no call is charged with it"
    ))
}

/// `Records (io): 12 attempted = 10 recorded + 2 dropped (spool_full 2)`.
pub(crate) fn balance(kind: &Accounting) -> String {
    let relation = match kind.attempted() == kind.accounted() {
        true => " =",
        false => ", but",
    };
    let mut text = format!(
        "Records ({}): {} attempted{relation} {} recorded + {} dropped",
        escape::prose(&kind.kind),
        units::count(kind.attempted()),
        units::count(kind.recorded),
        units::count(kind.total_dropped()),
    );
    let causes: Vec<_> = (kind.dropped.iter())
        .filter(|&(_, &count)| count > 0)
        .map(|(cause, &count)| format!("{} {}", escape::prose(cause), units::count(count)))
        .collect();
    if !causes.is_empty() {
        text += &format!(" ({})", causes.join(", "));
    }
    text
}
