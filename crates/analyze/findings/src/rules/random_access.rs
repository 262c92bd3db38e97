//! Reads or writes that jump about a file, at random or by a stride.

use super::{Diagnosis, Rule, per_call_work, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "random_access",
    title: "Random or strided access",
    judge,
};

/// Where less of the time is overhead, the requests are large enough to be worth their jumps.
const MIN_OVERHEAD: f64 = 1.0 / 3.0;
/// Rarer jumps are only the starts of consecutive runs, however long they happened to stall.
const MIN_SHARE_OF_CALLS: f64 = 0.05;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    // The cure for these is a collective call, whose gain `independent_mpiio` has judged.
    if !group.is_own_transfer() || group.is_mpiio() && group.is_shared() {
        return None;
    }
    let mut classes = vec![Class::Stride, Class::Jump];
    if group.mostly_skips() {
        classes.push(Class::SmallUnplaced);
    }
    let load = group.load(&classes);
    let saving_ns = group.overhead_ns(load);
    let is_strided = group.load(&[Class::Stride]).calls * 2.0 > load.calls;
    let is_a_habit = load.are_many() && load.calls >= group.total.calls * MIN_SHARE_OF_CALLS;
    let Figures {
        calls,
        mean_bytes,
        mean_ns,
        ..
    } = load.figures();
    let op = group.call.op.name();
    let requests = match is_strided {
        true => format!("strided {op}s"),
        false => format!("{op}s out of order"),
    };
    let reason = format!("{calls} {requests} average {mean_bytes} and take {mean_ns} each.");
    let problem = match () {
        () if group.is_shared() => Problem::ScatteredSharing,
        () if group.is_write() => Problem::ScatteredWrites,
        () if is_strided => Problem::StridedReads,
        () => Problem::RandomReads,
    };
    (is_a_habit && saving_ns >= load.ns * MIN_OVERHEAD).then(|| Diagnosis {
        claims: shares(&classes, 1.0),
        work: per_call_work(group, load),
        saving_ns,
        ..Diagnosis::new(problem, load, reason)
    })
}
