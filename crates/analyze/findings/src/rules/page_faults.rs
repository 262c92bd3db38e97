//! A mapped file is touched out of order, so that its pages come from storage one fault at a time.

use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "page_faults",
    title: "Random page faults",
    judge,
};

/// In order, the kernel reads ahead, and next to no fault has to start a read.
const MIN_FAULTS: f64 = 100.0;
/// Reading the same pages in order is taken to cost the rest.
const SAVED: f64 = 0.8;
const MIN_SHARE_OF_RUN: f64 = 0.1;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let load = Some(group.load(&[Class::Fault])).filter(|it| it.calls >= MIN_FAULTS)?;
    let Figures { calls, mean_ns, .. } = load.figures();
    let reason =
        format!("{calls} page faults on a mapped file wait for storage, for {mean_ns} each.");
    Some(Diagnosis {
        claims: vec![(Class::Fault, 1.0)],
        saving_ns: load.ns * SAVED,
        least_share_of_run: MIN_SHARE_OF_RUN,
        ..Diagnosis::new(Problem::PageFaults, load, reason)
    })
}
