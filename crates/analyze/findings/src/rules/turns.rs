//! The ranks do their I/O one after another.

use super::by_file::{count, time};
use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};

pub(super) const RULE: Rule = Rule {
    name: "ranks_take_turns",
    title: "Ranks take turns",
    judge,
};

/// Side by side they share the storage, which is taken to serve four at full speed.
const AT_ONCE: f64 = 4.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (turns, load) = (group.turns?, group.load(Class::TRANSFERS));
    let (ranks, all, longest) = (
        count(turns.ranks.into()),
        time(turns.ns),
        time(turns.longest_ns),
    );
    let reason = format!(
        "{ranks} ranks do their I/O one after another, for {all} in all. The longest turn takes {longest}."
    );
    // What earlier findings would remove is no longer waited for.
    let left = load.ns / group.total.ns.max(1.0);
    Some(Diagnosis {
        elapsed_ns: (turns.ns - turns.longest_ns.max(turns.ns / AT_ONCE)) * left,
        evidence: vec![("ranks", ranks), ("turns_ns", all)],
        ..Diagnosis::new(Problem::Turns, load, reason)
    })
}
