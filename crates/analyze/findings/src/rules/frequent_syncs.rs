//! Syncs or flushes with little to write.

use wakeline_model::{Op, Properties};
use wakeline_summary::Amount;

use super::{Diagnosis, Rule, per_call_work, shares};
use crate::caller::Problem;
use crate::group::{BYTES_WORTH_A_SYNC, CallGroup, Class};
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "frequent_syncs",
    title: "Frequent syncs or flushes",
    judge,
};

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
        // Each commit also makes, writes and removes its journal.
        also_spares: group
            .caller
            .has_transactions()
            .then_some((Op::ALL, fixed_share)),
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
        work: per_call_work(group, load),
        ..Diagnosis::new(Problem::Flushes, load, reason)
    })
}
