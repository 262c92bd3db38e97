//! What the collectors recorded, for people.

mod counters;
mod scopes;
mod tasks;
mod tensors;

use std::io;

use wakeline_instrumentation::Completeness;
use wakeline_model::{Catalog, ProcessId};

pub use counters::{describe_counter_notice, write_counters};
pub use scopes::write_scopes;
pub use tasks::write_tasks;
pub use tensors::{write_first_nan, write_tensor_comparison, write_tensors};

use super::page::Page;
use super::{absences, gaps};
use crate::units;

/// `pid 12`, or `rank 3, pid 12`.
pub(crate) fn process(catalog: &Catalog, id: ProcessId) -> String {
    let process = &catalog.processes[id.index()];
    match process.rank {
        Some(rank) => format!("rank {rank}, pid {}", process.pid),
        None => format!("pid {}", process.pid),
    }
}

/// Says why there are no `things`. `remedy` is how a program records some.
fn nothing(page: &mut Page<'_>, of: &Completeness, things: &str, remedy: &str) -> io::Result<()> {
    let has_records = of.balances.first().is_some_and(|it| it.found > 0);
    let text = match has_records && of.filtered {
        true => format!("No {things} match the filter. Loosen it, or leave it out."),
        false => format!("This input has no {things}. {remedy}"),
    };
    page.prose("", &text)
}

/// The gaps, the accounting, and whether the input bears the accounting out.
fn completeness(page: &mut Page<'_>, of: &Completeness) -> io::Result<()> {
    absences::section(page, "record", (&of.missing_ranks, &[]), &of.absences)?;
    let accounting: Vec<_> = of.balances.iter().map(|it| it.accounting.clone()).collect();
    gaps::section(page, &of.gaps, &[], &accounting)?;
    if of.balances.iter().all(|balance| balance.holds()) {
        let found = of.balances.iter().map(|balance| balance.found);
        let found = units::counted(found.fold(0, u64::saturating_add), "record");
        return page.prose(
            "  ",
            &format!("Checked: the input holds {found}, as counted."),
        );
    }
    page.prose("  ", "Checked: the input does not hold what was counted.")
}

/// `12.5%`, or a dash for what was not measured.
fn percent(fraction: Option<f64>) -> String {
    fraction.map_or_else(|| "-".to_owned(), |it| format!("{:.1}%", it * 100.0))
}
