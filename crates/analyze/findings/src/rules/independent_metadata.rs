//! Each rank moves HDF5's metadata on its own.

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "independent_metadata",
    title: "Independent HDF5 metadata",
    judge,
};

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let load = group.load(Class::TRANSFERS);
    let Figures {
        calls,
        mean_bytes,
        mean_ns,
        ..
    } = load.figures();
    let reason = format!(
        "Beside their data, the ranks {} the file's metadata in {calls} small independent calls of \
         {mean_bytes}, which take {mean_ns} each.",
        group.call.op.name()
    );
    (group.is_hdf5_metadata && group.is_shared() && load.are_many()).then(|| Diagnosis {
        claims: shares(Class::TRANSFERS, 1.0),
        saving_ns: group.overhead_ns(load),
        ..Diagnosis::new(Problem::IndependentMetadata, load, reason)
    })
}
