//! A stream fills its buffer for a few bytes, and then seeks away.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::BLOCK_BYTES;

pub(super) const RULE: Rule = Rule {
    name: "unused_reads",
    title: "Far more read than used",
    judge,
};

const MIN_UNUSED: f64 = 0.75;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let classes = [Class::TRANSFERS, &[Class::Reread]].concat();
    let (load, used) = (group.load(&classes), group.used_bytes);
    // No read costs less than one of a block.
    let unused = 1.0 - used.max(load.calls * BLOCK_BYTES as f64) / load.bytes.max(1.0);
    if !(group.call.op == Op::Read && load.are_many() && used > 0.0 && unused >= MIN_UNUSED) {
        return None;
    }
    let (bytes, used) = (load.figures().bytes, Amount::Bytes(used as u64));
    let reason =
        format!("The stream reads {bytes} into its buffer, of which the program takes {used}.");
    Some(Diagnosis {
        claims: shares(&classes, 1.0),
        saving_ns: load.ns * unused,
        evidence: vec![("used_bytes", used)],
        ..Diagnosis::new(Problem::UnusedReads, load, reason)
    })
}
