//! One rank does most of the I/O, or is much slower at its share.

use wakeline_summary::{Amount, units};

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};

pub(super) const RULE: Rule = Rule {
    name: "straggler",
    title: "One rank holds up the rest",
    judge,
};

/// A rank is overloaded if both its bytes and its time are this many times the others'.
const OVERLOAD: f64 = 2.0;
/// With its share of the bytes, it straggles if both its time and its usual call's are.
const SLOWDOWN: f64 = 3.0;
/// With fewer, there is no telling which rank is the unusual one.
const RANKS_TO_COMPARE: u64 = 3;
/// It is good practice for one rank to read the settings and to write the log.
const MIN_SHARE_OF_RUN: f64 = 0.02;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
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
    let (rank, ranks) = (Amount::Rank(imbalance.rank), Amount::Count(ranks));
    let [rank_bytes, other_bytes] = [slowest, other].map(|it| Amount::Bytes(it.bytes as u64));
    let [rank_ns, other_ns] = [slowest, other].map(|it| Amount::Nanoseconds(it.ns as u64));
    let mut reason = format!(
        "Rank {rank} of {ranks} moves {rank_bytes} in {rank_ns}; the others average {other_bytes} \
         in {other_ns}."
    );
    let mut evidence = vec![
        ("rank", rank),
        ("ranks", ranks),
        ("rank_bytes", rank_bytes),
        ("rank_ns", rank_ns),
        ("other_bytes", other_bytes),
        ("other_ns", other_ns),
    ];
    let target = imbalance.target.filter(|_| !is_overloaded);
    if let Some(target) = target {
        let (files, slowdown) = (Amount::Count(target.files), units::ratio(target.slowdown));
        reason += &format!(
            " Its file is on Lustre's storage target (OST) {}, whose {files} files usually take \
             {slowdown} as long as the others.",
            target.index
        );
        evidence.extend([
            ("target", Amount::Count(target.index)),
            ("target_files", files),
        ]);
    }
    let problem = match (is_overloaded, group.is_write()) {
        (true, true) => Problem::OneRankWrites,
        (true, false) => Problem::OneRankReads,
        (false, _) if target.is_some() => Problem::SlowTarget,
        (false, _) => Problem::SlowRank,
    };
    Some(Diagnosis {
        claims: shares(Class::TRANSFERS, saving_ns / left_ns.max(1.0)),
        elapsed_ns: saving_ns,
        least_share_of_run: MIN_SHARE_OF_RUN,
        paths: vec![imbalance.path],
        evidence,
        ..Diagnosis::new(problem, slowest, reason)
    })
}
