//! Consecutive reads or writes that a buffer would join.

use super::{Diagnosis, Rule, per_call_work, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::{BLOCK_BYTES, Figures};

pub(super) const RULE: Rule = Rule {
    name: "small_transfers",
    title: "Small reads or writes",
    judge,
};

/// Requests of a block or more are ordinary, unless this run's large ones were this much faster.
const MEDIUM_SLOWDOWN: f64 = 4.0;
/// The other end of a pipe may need each piece at once.
const MIN_SHARE_FOR_PIPES: f64 = 0.2;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    if !group.is_own_transfer() {
        return None;
    }
    let mut classes = vec![Class::Small];
    if !group.mostly_skips() {
        classes.push(Class::SmallUnplaced);
    }
    let medium = group.load(&[Class::Medium]);
    let is_slow = |ns_a_byte| medium.ns > medium.bytes * ns_a_byte * MEDIUM_SLOWDOWN;
    if group.baseline.nearby.is_some_and(is_slow) && !group.caller.is_tool() {
        classes.push(Class::Medium);
    }
    let load = Some(group.load(&classes)).filter(|it| it.are_many())?;
    let Figures {
        calls,
        mean_bytes,
        mean_ns,
        ..
    } = load.figures();
    let op = group.call.op.name();
    let requests = match group.channel {
        Some(kind) => format!("unbuffered {op}s of a {}", kind.name()),
        None => format!("consecutive {op}s"),
    };
    let reason = format!("{calls} {requests} average {mean_bytes} and take {mean_ns} each.");
    let problem = match (load.mean_bytes() >= BLOCK_BYTES as f64, group.is_write()) {
        (_, false) if group.channel.is_some() => Problem::SmallPipeReads,
        (_, true) if group.channel.is_some() => Problem::SmallPipeWrites,
        (true, true) => Problem::ShortBufferedWrites,
        (true, false) => Problem::ShortBufferedReads,
        (false, true) => Problem::SmallWrites,
        (false, false) => Problem::SmallReads,
    };
    Some(Diagnosis {
        claims: shares(&classes, 1.0),
        saving_ns: group.overhead_ns(load),
        work: per_call_work(group, load),
        least_share_of_run: if problem == Problem::SmallPipeWrites {
            MIN_SHARE_FOR_PIPES
        } else {
            0.0
        },
        ..Diagnosis::new(problem, load, reason)
    })
}
