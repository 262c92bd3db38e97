//! Syncs or flushes with little to write.

use wakeline_model::{Op, Properties};
use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class, Figures};

pub(super) const RULE: Rule = Rule {
    name: "frequent_syncs",
    title: "Frequent syncs or flushes",
    judge,
};

/// A sync's fixed cost is taken to equal that of storing this much, which must be stored anyway.
const BYTES_WORTH_A_SYNC: f64 = (1 << 20) as f64;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let flushes = group.caller.flushes || group.call.has(Properties::FLUSHES);
    match group.call.op {
        Op::Sync => judge_syncs(group),
        Op::Write if flushes && !group.is_mpiio() => judge_flushes(group),
        _ => None,
    }
}

fn judge_syncs(group: &CallGroup) -> Option<Diagnosis> {
    let load = group.load(&[Class::Plain]);
    let bytes_a_sync = group.files.bytes_written / load.calls;
    let fixed_share = BYTES_WORTH_A_SYNC / (BYTES_WORTH_A_SYNC + bytes_a_sync);
    // It only starts the writing, so that the program need not wait later.
    let is_a_hint = group.call.has(Properties::STARTS_WRITEBACK);
    let Figures { calls, mean_ns, .. } = load.figures();
    let between = Amount::Bytes(bytes_a_sync as u64);
    let reason = format!("{calls} syncs, one for every {between} written, take {mean_ns} each.");
    let problem = match group.distinct * 2.0 > load.calls {
        true => Problem::SyncsOfManyFiles,
        false => Problem::Syncs,
    };
    (load.are_many() && fixed_share > 0.5 && !is_a_hint).then(|| Diagnosis {
        claims: shares(&[Class::Plain], 1.0),
        saving_ns: load.ns * fixed_share * (1.0 - 1.0 / load.calls),
        evidence: vec![("bytes_between", between)],
        ..Diagnosis::new(problem, load, reason)
    })
}

fn judge_flushes(group: &CallGroup) -> Option<Diagnosis> {
    let classes = [Class::Small, Class::SmallUnplaced];
    let load = Some(group.load(&classes)).filter(|it| it.are_many())?;
    let Figures {
        calls,
        mean_bytes,
        mean_ns,
        ..
    } = load.figures();
    let reason =
        format!("{calls} flushes write only {mean_bytes} on average, and take {mean_ns} each.");
    Some(Diagnosis {
        claims: shares(&classes, 1.0),
        saving_ns: group.overhead_ns(load),
        ..Diagnosis::new(Problem::Flushes, load, reason)
    })
}
