//! For rules that judge each of a group's shared files by its traffic.

use wakeline_summary::Amount;

use super::{Diagnosis, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::traffic::Traffic;

/// What is wrong with one file.
pub(super) struct Fault {
    /// The share of its calls' time that the change would save.
    pub(super) saved_share: f64,
    pub(super) reason: String,
    pub(super) evidence: Vec<(&'static str, Amount)>,
}

/// Adds up the faulty files, and speaks of the costliest whose system calls are known.
pub(super) fn judge(
    group: &CallGroup,
    problem: Problem,
    fault_of: impl Fn(&Traffic) -> Option<Fault>,
) -> Option<Diagnosis> {
    let faults = group.traffic.iter().filter_map(|file| {
        let fault = fault_of(file)?;
        Some((file.share * fault.saved_share, file, fault))
    });
    let mut faults = Vec::from_iter(faults);
    let is_known = |it: &Traffic| it.kernel.is_some();
    faults.sort_by(|a, b| is_known(b.1).cmp(&is_known(a.1)).then(b.0.total_cmp(&a.0)));
    let left = group.load(Class::TRANSFERS);
    let saving_ns = (group.total.ns * faults.iter().map(|it| it.0).sum::<f64>()).min(left.ns);
    let load = left.times(faults.iter().map(|it| it.1.share).sum());
    let paths = faults.iter().map(|it| it.1.path).collect();
    let others = match faults.len() {
        ..=1 => "",
        _ => " The other files have the same fault.",
    };
    let (_, _, fault) = faults.into_iter().next()?;
    Some(Diagnosis {
        claims: shares(Class::TRANSFERS, saving_ns / left.ns.max(1.0)),
        saving_ns,
        paths,
        evidence: fault.evidence,
        ..Diagnosis::new(problem, load, fault.reason + others)
    })
}

pub(super) fn count(number: f64) -> Amount {
    Amount::Count(number.round() as u64)
}

pub(super) fn bytes(number: f64) -> Amount {
    Amount::Bytes(number as u64)
}

pub(super) fn time(ns: f64) -> Amount {
    Amount::Nanoseconds(ns as u64)
}

/// `one aggregator`, `4 aggregators`.
pub(super) fn some(number: f64, noun: &str) -> String {
    match number.round() {
        1.0 => format!("one {noun}"),
        _ => format!("{} {noun}s", count(number)),
    }
}
