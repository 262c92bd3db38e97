//! Holding the ranks that have spans against those that were expected.

use std::collections::BTreeSet;

use wakeline_model::Gap;

use super::Rounds;
use crate::{describe_runs, runs_of};

/// `missing` are the ranks below `expected` that are not in `seen`.
pub(super) fn gaps(
    expected: u32,
    seen: &BTreeSet<u32>,
    missing: &[u32],
    rounds: Option<&Rounds>,
) -> Vec<Gap> {
    let mut gaps = Vec::new();
    if !missing.is_empty() {
        let advice = match seen.is_empty() {
            true => "no span has a rank, so check that the markers have a rank attribute",
            false => "check that every rank's log is among the inputs",
        };
        let missing = list(missing);
        let detail = format!("Of {expected} expected ranks, no span is from {missing}; {advice}.");
        gaps.push(Gap::new("missing_rank", detail));
    }
    let is_partial = |rank| rank < expected && seen.contains(&rank);
    let mut lacking = rounds.into_iter().flat_map(|it| it.lacking(is_partial));
    if let Some((round, rank)) = lacking.next() {
        let others = match lacking.count() {
            0 => String::new(),
            count => format!(" Further rounds that lack a rank: {count}."),
        };
        let detail = format!("Round {round} has no span from rank {rank}.{others}");
        gaps.push(Gap::new("missing_rank", detail));
    }
    let beyond: Vec<_> = seen.range(expected..).copied().collect();
    if !beyond.is_empty() {
        let beyond = list(&beyond);
        let detail = format!(
            "Only ranks below {expected} were expected, but there are spans from {beyond}; \
             check that the inputs are of one job."
        );
        gaps.push(Gap::new("unexpected_rank", detail));
    }
    gaps
}

fn list(ranks: &[u32]) -> String {
    describe_runs("rank", &runs_of(ranks))
}
