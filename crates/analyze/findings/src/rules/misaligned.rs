//! Large requests that start inside a block.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "misaligned",
    title: "Misaligned large requests",
    judge,
};

/// Below this share of the calls' time, the difference could be anything.
const MIN_PENALTY: f64 = 0.1;
/// Aligned requests on the same file must be this much faster to count as evidence.
const MIN_SLOWDOWN: f64 = 1.5;
const CLASSES: &[Class] = &[Class::Misaligned, Class::MisalignedJump];

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let load = group.load(CLASSES);
    if !group.is_own_transfer() || !load.are_many() {
        return None;
    }
    let aligned_ns = group.baseline.on_file.map(|it| it * load.bytes);
    let aligned_ns = aligned_ns.filter(|ns| load.ns > ns * MIN_SLOWDOWN);
    // A write out of order leaves a partial block at each end, which storage must read first.
    // In order, the next request finds that block in the cache, and so does a read.
    let jumps = group.load(&[Class::MisalignedJump]);
    let partial_share = 2.0 * group.block_bytes / (jumps.mean_bytes() + group.block_bytes);
    let saving_ns = match aligned_ns {
        Some(aligned_ns) => load.ns - aligned_ns,
        None if group.is_write() => jumps.ns * partial_share.min(0.5),
        None => return None,
    };
    let Figures {
        calls,
        mean_bytes,
        mean_ns,
        ..
    } = load.figures();
    let block = Amount::Bytes(group.block_bytes as u64);
    let aligned = aligned_ns.map(|ns| Amount::Nanoseconds((ns / load.calls) as u64));
    let mut evidence = vec![("block_bytes", block)];
    evidence.extend(aligned.map(|amount| ("aligned_ns", amount)));
    let reason = match aligned {
        Some(aligned) => format!(
            "{calls} requests of {mean_bytes} start inside a {block} block and take {mean_ns} \
             each, against {aligned} when aligned."
        ),
        None => format!(
            "{calls} writes of {mean_bytes} start inside a {block} block, so each changes only \
             part of its first block and its last."
        ),
    };
    (saving_ns >= load.ns * MIN_PENALTY).then(|| Diagnosis {
        claims: shares(CLASSES, saving_ns / load.ns.max(1.0)),
        saving_ns,
        evidence,
        ..Diagnosis::new(Problem::Misalignment, load, reason)
    })
}
