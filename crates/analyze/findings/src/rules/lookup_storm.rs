//! Lookups that repeat or fail.
//!
//! One lookup of each of many files that exist is no finding: nothing shows it to be needless.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_time::Work;
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "lookup_storm",
    title: "A storm of lookups",
    judge,
};

const MIN_LOOKUPS_A_FILE: f64 = 2.0;
/// Any program probes a few names, and on a slow file system those add up.
const STORM: f64 = 100.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (missing, found) = (group.load(&[Class::Missing]), group.load(&[Class::Plain]));
    let are_repeated = found.calls > 0.0 && found.calls >= group.distinct * MIN_LOOKUPS_A_FILE;
    let needless = match group.call.op {
        Op::Stat if are_repeated => 1.0 - group.distinct / found.calls,
        Op::Stat | Op::Open => 0.0,
        _ => return None,
    };
    let repeated = found.times(needless);
    let (load, failed) = (missing + found, Amount::Count(missing.calls as u64));
    let Figures { calls, mean_ns, .. } = load.figures();
    let (problem, lookups) = match missing.ns > repeated.ns {
        true => (
            Problem::FailedLookups,
            format!("{failed} lookups find nothing"),
        ),
        false => (
            Problem::RepeatedLookups,
            format!("{calls} lookups keep asking about the same files"),
        ),
    };
    (missing.calls + repeated.calls >= STORM).then(|| Diagnosis {
        claims: vec![(Class::Missing, 1.0), (Class::Plain, needless)],
        work: shares(
            &[Work::PerCall],
            (missing + repeated).calls / group.total.calls,
        ),
        saving_ns: missing.ns + repeated.ns,
        evidence: vec![
            ("failed", failed),
            ("repeated", Amount::Estimate(repeated.calls.round() as u64)),
        ],
        ..Diagnosis::new(
            problem,
            load,
            format!("{lookups}, and take {mean_ns} each."),
        )
    })
}
