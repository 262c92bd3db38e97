//! What some ranks or rounds lack, and so is in none of the sums.

use std::io;

use wakeline_instrumentation::{Absence, describe_runs, runs_of};

use super::page::{PLAIN, Page, STRONG, keep_ends};
use crate::escape;

/// `thing` is what the `ranks` and `rounds` have none of.
pub(super) fn section(
    page: &mut Page<'_>,
    thing: &str,
    (ranks, rounds): (&[u32], &[[u64; 2]]),
    absences: &[Absence],
) -> io::Result<()> {
    if ranks.is_empty() && rounds.is_empty() && absences.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, "Missing")?;
    if !ranks.is_empty() {
        let ranks = describe_runs("rank", &runs_of(ranks));
        page.prose("  ", &format!("No {thing} is from {ranks}."))?;
    }
    if !rounds.is_empty() {
        let rounds = describe_runs("round", rounds);
        page.prose("  ", &format!("No {thing} is in {rounds}."))?;
    }
    for absence in absences.iter().take(page.style.top) {
        let ranks = format!(": none from {}", describe_runs("rank", &absence.ranks));
        let name = escape::name(absence.name.as_bytes());
        let name = keep_ends(&name, page.room(2 + ranks.len()).max(20));
        page.line("  ", PLAIN, &(name + &ranks))?;
    }
    page.left_out(page.style.top, absences.len(), "name")
}
