//! A few calls that took far longer than their like.

use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "storage_stall",
    title: "The storage stalled",
    judge,
};

/// Any shared file system pauses now and then.
const MIN_SHARE_OF_RUN: f64 = 0.1;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let load = Some(group.load(&[Class::Stalled])).filter(|it| it.calls > 0.0)?;
    let Figures { calls, mean_ns, .. } = load.figures();
    let usual = group.total.without(load);
    let stalls = match load.calls > 1.0 {
        true => format!("{calls} calls hung for {mean_ns} each"),
        false => format!("One call hung for {mean_ns}"),
    };
    let usual_ns = usual.figures().mean_ns;
    let (reason, evidence) = match usual.calls > 0.0 {
        true => (
            format!("{stalls}, where the others here take {usual_ns}."),
            vec![("usual_ns", usual_ns)],
        ),
        false => (
            format!("{stalls}, far longer than the amount of data explains."),
            Vec::new(),
        ),
    };
    Some(Diagnosis {
        claims: vec![(Class::Stalled, 1.0)],
        saving_ns: load.ns,
        least_share_of_run: MIN_SHARE_OF_RUN,
        evidence,
        ..Diagnosis::new(Problem::Stall, load, reason)
    })
}
