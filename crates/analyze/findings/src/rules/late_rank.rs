//! Ranks wait in collective calls for one that has not reached them.

use wakeline_summary::{Amount, units};

use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_use::LibraryUse;

pub(super) const RULE: Rule = Rule {
    name: "late_rank",
    title: "Waiting for a late rank",
    judge,
};

/// No ranks arrive quite together.
const MIN_SHARE_OF_RUN: f64 = 0.05;
/// A rank that causes less of the waiting is only one of several.
const MIN_SHARE_TO_BLAME: f64 = 0.6;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let LibraryUse::Lateness(late) = group.library else {
        return None;
    };
    let load = group.load(&[Class::Library]);
    let (rank, ranks) = (Amount::Rank(late.rank), Amount::Count(late.ranks.into()));
    let each = |ns: f64| Amount::Nanoseconds((ns / f64::from(late.ranks)) as u64);
    let (waiting, moving) = (each(load.ns), each(late.moving_ns));
    let arrivals = units::counted((late.arrivals.round() as u64).max(1), "collective call");
    let who = match late.share >= MIN_SHARE_TO_BLAME {
        true if late.arrivals == 0.0 => {
            format!("Of {ranks} ranks, rank {rank} comes late to collective calls")
        }
        true => format!("Of {ranks} ranks, rank {rank} comes late to {arrivals}"),
        false => format!(
            "Several of {ranks} ranks come late to collective calls, most of all rank {rank}"
        ),
    };
    let line = match late.line {
        Some(_) => " It spends longer at this line than the others do.",
        None => "",
    };
    let reason = format!(
        "{who}.{line} On average a rank waits {waiting} in those calls, and moves data for {moving}."
    );
    Some(Diagnosis {
        claims: vec![(Class::Library, 1.0)],
        saving_ns: load.ns * late.own_fault,
        position: late.line,
        paths: vec![late.path],
        least_share_of_run: MIN_SHARE_OF_RUN,
        evidence: vec![
            ("rank", rank),
            ("ranks", ranks),
            ("waiting_ns", waiting),
            ("moving_ns", moving),
        ],
        ..Diagnosis::new(Problem::LateRank, load, reason)
    })
}
