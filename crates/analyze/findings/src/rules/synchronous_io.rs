//! Requests that each wait for the device, through `O_SYNC`, `O_DSYNC` or `O_DIRECT`.

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{BYTES_WORTH_A_SYNC, CallGroup, Class};
use crate::load::Figures;

pub(super) const RULE: Rule = Rule {
    name: "synchronous_io",
    title: "Each request waits for the device",
    judge,
};

/// A direct request's fixed cost is taken to equal that of moving this much.
const BYTES_WORTH_A_REQUEST: f64 = (128 << 10) as f64;
/// Quicker calls reached no device: they are in memory, or on another descriptor of the file.
const MIN_CALL_NS: f64 = 10_000.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let load = group.load(Class::TRANSFERS);
    if !(group.is_own_transfer() && load.are_many() && load.ns >= load.calls * MIN_CALL_NS) {
        return None;
    }
    let (problem, fixed_bytes, how) = match () {
        () if group.files.synchronous > 0.5 => (
            Problem::SynchronousWrites,
            BYTES_WORTH_A_SYNC,
            "O_SYNC or O_DSYNC, so each is synchronous",
        ),
        () if group.files.direct > 0.5 => (
            Problem::DirectRequests,
            BYTES_WORTH_A_REQUEST,
            "O_DIRECT, so none is cached or joined",
        ),
        () => return None,
    };
    let fixed_share = fixed_bytes / (fixed_bytes + load.mean_bytes());
    let Figures {
        calls,
        mean_bytes,
        mean_ns,
        ..
    } = load.figures();
    let op = group.call.op.name();
    let reason =
        format!("{calls} {op}s of {mean_bytes} take {mean_ns} each. The file is open with {how}.");
    (fixed_share > 0.5).then(|| Diagnosis {
        claims: shares(Class::TRANSFERS, 1.0),
        saving_ns: load.ns * fixed_share,
        ..Diagnosis::new(problem, load, reason)
    })
}
