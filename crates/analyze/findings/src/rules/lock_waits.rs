//! Waiting for a lock on a file, in the call or asleep between attempts.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};

pub(super) const RULE: Rule = Rule {
    name: "lock_waits",
    title: "Waiting for a file lock",
    judge,
};

const MIN_SHARE_OF_RUN: f64 = 0.1;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (blocked, refused) = (group.load(&[Class::Blocked]), group.load(&[Class::Refused]));
    let load = blocked + refused;
    if group.call.op != Op::Lock || load.calls == 0.0 {
        return None;
    }
    let asleep = Some(group.asleep)
        .filter(|_| refused.calls > 0.0)
        .unwrap_or_default();
    let (calls, waited) = (
        load.figures().calls,
        Amount::Nanoseconds((blocked.ns + asleep.ns) as u64),
    );
    let reason = match load.calls > 1.0 {
        true => {
            format!("{calls} attempts find the lock held by another, and wait {waited} in all.")
        }
        false => format!("The lock is held by another, and this waits {waited} for it."),
    };
    Some(Diagnosis {
        claims: vec![(Class::Blocked, 1.0)],
        saving_ns: blocked.ns,
        // Those that contend sleep side by side.
        elapsed_ns: asleep.waited_ns / group.distinct.max(1.0),
        least_share_of_run: MIN_SHARE_OF_RUN,
        evidence: vec![("waited_ns", waited)],
        ..Diagnosis::new(Problem::LockWaits, load, reason)
    })
}
