//! Ranks write the same bytes of a file.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};

pub(super) const RULE: Rule = Rule {
    name: "overlapping_writes",
    title: "Ranks write the same bytes",
    judge,
};

const MIN_OVERLAP: f64 = 0.05;
/// An MPI library that writes more than it was given is filling gaps, under a lock of its own.
const SIEVING: f64 = 1.01;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (load, overlap) = (group.load(Class::TRANSFERS), group.repeats.of_bytes);
    let is_sieved = group.beneath.bytes > group.total.bytes * SIEVING;
    let is_own_write = group.is_write() && !group.is_collective && !is_sieved;
    let bytes = load.figures().bytes;
    let overlapping = Amount::Bytes((load.bytes * overlap).round() as u64);
    let reason =
        format!("Of the {bytes} written here, {overlapping} only overwrite another rank's.");
    (is_own_write && load.are_substantial() && overlap >= MIN_OVERLAP).then(|| Diagnosis {
        claims: shares(Class::TRANSFERS, overlap),
        saving_ns: load.ns * overlap,
        evidence: vec![("overlapping_bytes", overlapping)],
        is_sampled: group.repeats.is_sampled,
        ..Diagnosis::new(Problem::OverlappingWrites, load, reason)
    })
}
