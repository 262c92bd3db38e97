//! Files that the run makes and deletes again, and yet syncs or makes by the hundred.

use wakeline_model::Op;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_time::Work;
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "scratch_files",
    title: "Scratch files",
    judge,
};

const MIN_SCRATCH: f64 = 0.8;
const MIN_FILES: f64 = 100.0;
/// Larger files may be there because their data does not fit in memory.
const MAX_BYTES_A_FILE: f64 = (1 << 20) as f64;
const MIN_SHARE_OF_RUN: f64 = 0.1;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let scratch = group.files.scratch;
    // A journal is deleted too, once it has done its job, but is not read back.
    let is_read_back = group.files.bytes_read * 2.0 > group.files.bytes_written;
    if scratch < MIN_SCRATCH || !is_read_back || group.caller.has_transactions() {
        return None;
    }
    let classes: &[_] = match group.call.op {
        Op::Sync => &[Class::Plain],
        Op::Open => &[
            Class::TinyOpen,
            Class::TinyTransfer,
            Class::Open,
            Class::Other,
        ],
        _ => return None,
    };
    let load = group
        .load(&[Class::Plain, Class::TinyOpen, Class::Open, Class::Other])
        .times(scratch);
    let Figures { calls, mean_ns, .. } = load.figures();
    // Files that never had a name need no removal.
    let files = Some(group.files.removals)
        .filter(|it| *it > 0.0)
        .unwrap_or(load.calls);
    let diagnosis = if group.call.op == Op::Sync {
        let reason = format!(
            "{calls} syncs, of {mean_ns} each, store temporary files that the run then deletes."
        );
        Diagnosis::new(Problem::ScratchSyncs, load, reason)
    } else if load.calls.min(files) >= MIN_FILES
        && group.files.bytes_written <= load.calls * MAX_BYTES_A_FILE
    {
        let reason = format!(
            "{calls} opens are of small temporary files that the run makes and then deletes."
        );
        Diagnosis {
            also_spares: Some((Op::ALL, 1.0)),
            least_share_of_run: MIN_SHARE_OF_RUN,
            ..Diagnosis::new(Problem::ScratchFiles, load, reason)
        }
    } else {
        return None;
    };
    Some(Diagnosis {
        claims: shares(classes, scratch),
        saving_ns: group.load(classes).ns * scratch,
        work: shares(&[Work::PerCall], scratch),
        ..diagnosis
    })
}
