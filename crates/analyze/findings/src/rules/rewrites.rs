//! The same bytes of a file are written again and again, and only the last version is needed.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_time::Work;

pub(super) const RULE: Rule = Rule {
    name: "rewrites",
    title: "The same data written again",
    judge,
};

const MIN_REWRITTEN: f64 = 0.75;
const MIN_VERSIONS: f64 = 8.0;
/// It is good practice to replace a checkpoint or a status file now and then.
const MIN_SHARE_OF_RUN: f64 = 0.2;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (load, rewrites) = (
        group.load(Class::TRANSFERS) + group.load(&[Class::Held]),
        group.rewrites,
    );
    let is_a_habit =
        rewrites.of_bytes >= MIN_REWRITTEN && rewrites.ranges.min(load.calls) >= MIN_VERSIONS;
    // What a database rewrites to commit is a matter for the rule on syncs.
    let commits = group.caller.has_transactions() && group.files.syncs >= MIN_VERSIONS;
    if !(group.is_write() && group.is_own_transfer() && is_a_habit) || commits {
        return None;
    }
    let (bytes, needless) = (load.figures().bytes, rewrites.of_bytes);
    let rewritten = Amount::Bytes((load.bytes * needless) as u64);
    let kept = Amount::Bytes((load.bytes * (1.0 - needless)).round() as u64);
    let reason = format!(
        "This rewrites the same data over and over: it writes {bytes}, of which {kept} is new."
    );
    Some(Diagnosis {
        claims: shares(Class::TRANSFERS, needless),
        saving_ns: load.ns * needless,
        work: shares(Work::ALL, needless),
        also_spares: Some((Op::ALL, needless)),
        least_share_of_run: MIN_SHARE_OF_RUN,
        evidence: vec![("rewritten_bytes", rewritten)],
        is_sampled: rewrites.is_sampled,
        ..Diagnosis::new(Problem::Rewrites, load, reason)
    })
}
