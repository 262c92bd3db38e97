//! One rank does most of the I/O, or is much slower at its share.

use wakeline_summary::Amount;

use super::{Diagnosis, shares};
use crate::group::{CallGroup, Class};

/// A rank is overloaded if both its bytes and its time are this many times the others'.
const OVERLOAD: f64 = 2.0;
/// With its share of the bytes, it straggles if both its time and its usual call's are.
const SLOWDOWN: f64 = 3.0;
/// With fewer, there is no telling which rank is the unusual one.
const RANKS_TO_COMPARE: u64 = 3;
/// It is good practice for one rank to read the settings and to write the log.
const MIN_SHARE_OF_RUN: f64 = 0.02;

pub(super) const ADVICE_FOR_INSTALLED: &str =
    "Check this rank's host and storage, and look for an option that spreads I/O over the ranks.";

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let imbalance = group.imbalance?;
    let (slowest, other, ranks) = (imbalance.slowest, imbalance.other, imbalance.ranks);
    let is_overloaded = slowest.are_substantial()
        && slowest.bytes > other.bytes * OVERLOAD
        && slowest.ns > other.ns * OVERLOAD;
    let is_slow = ranks >= RANKS_TO_COMPARE
        && slowest.are_many()
        && slowest.ns > other.ns * SLOWDOWN
        && imbalance.slowdown > SLOWDOWN;
    let excess_ns = match (is_overloaded, is_slow) {
        (true, _) => (slowest.ns - other.ns) * (1.0 - 1.0 / ranks as f64),
        (false, true) => slowest.ns - other.ns,
        (false, false) => return None,
    };
    // What earlier findings would remove no longer holds anyone up.
    let left_ns = group.load(Class::TRANSFERS).ns;
    let saving_ns = (excess_ns * left_ns / group.total.ns.max(1.0)).min(left_ns);
    Some(Diagnosis {
        claims: shares(Class::TRANSFERS, saving_ns / left_ns.max(1.0)),
        load: slowest,
        saving_ns,
        is_of_one_rank: true,
        least_share_of_run: MIN_SHARE_OF_RUN,
        path: Some(imbalance.path),
        reason: "Rank {rank} of {ranks} moves {rank_bytes} in {rank_ns}; the others average \
                 {other_bytes} in {other_ns}.",
        evidence: vec![
            ("rank", Amount::Rank(imbalance.rank)),
            ("ranks", Amount::Count(ranks)),
            ("rank_bytes", Amount::Bytes(slowest.bytes as u64)),
            ("rank_ns", Amount::Nanoseconds(slowest.ns as u64)),
            ("other_bytes", Amount::Bytes(other.bytes as u64)),
            ("other_ns", Amount::Nanoseconds(other.ns as u64)),
        ],
        advice: match (is_overloaded, group.is_write()) {
            (true, true) => {
                "Let each rank write its own part, with MPI_File_write_at_all or to a file of its \
                 own."
            }
            (true, false) => "Let each rank read its own part, as with MPI_File_read_at_all.",
            (false, _) => {
                "Its share is no larger, so look at its host, and at the storage target that holds \
                 its data."
            }
        },
    })
}
