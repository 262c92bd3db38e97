//! A process opens one file again and again.

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_time::Work;
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "repeated_opens",
    title: "A file opened again and again",
    judge,
};

const MIN_OPENS_A_FILE: f64 = 4.0;
const CLASSES: &[Class] = &[Class::TinyOpen, Class::Open];

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let load = group.load(CLASSES);
    let is_repeated = load.are_many() && load.calls >= group.distinct * MIN_OPENS_A_FILE;
    let needless = 1.0 - group.distinct / load.calls;
    let Figures { calls, mean_ns, .. } = load.figures();
    let reason = format!(
        "{calls} opens come back to the same files, and with their closes take {mean_ns} each."
    );
    is_repeated.then(|| Diagnosis {
        claims: shares(CLASSES, needless),
        saving_ns: load.ns * needless,
        work: shares(Work::ALL, needless),
        ..Diagnosis::new(Problem::Reopens, load, reason)
    })
}
