//! Independent MPI-IO calls that a collective call would join.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class, Figures, LARGE_BYTES, Load};

pub(super) const RULE: Rule = Rule {
    name: "independent_mpiio",
    title: "Independent MPI-IO",
    judge,
};

/// A call that the library cuts into this many pieces has a view with gaps.
const MIN_PIECES: f64 = 4.0;
/// One for which it moves this many times the bytes has gaps that are being filled.
const MIN_SIEVING: f64 = 1.5;
const MIN_OVERHEAD: f64 = 1.0 / 3.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    if !(group.is_mpiio() && group.is_own_transfer() && group.is_shared()) {
        return None;
    }
    let (beneath, total) = (group.beneath, group.total);
    let is_cut = beneath.calls >= total.calls * MIN_PIECES
        && beneath.mean_bytes() < LARGE_BYTES as f64
        && beneath.are_many();
    let is_sieved = total.bytes > 0.0 && beneath.bytes >= total.bytes * MIN_SIEVING;
    let classes = match is_cut || is_sieved {
        true => Class::TRANSFERS,
        false if group.mostly_skips() => &[Class::Stride, Class::Jump, Class::SmallUnplaced],
        false => return None,
    };
    let load = group.load(classes);
    let saving_ns = match (is_cut, is_sieved) {
        (true, _) => group.overhead_ns(Load {
            calls: beneath.calls * load.bytes / total.bytes.max(1.0),
            ..load
        }),
        (false, true) => {
            (group.overhead_ns(load)).max(load.ns * (1.0 - total.bytes / beneath.bytes))
        }
        (false, false) if load.are_many() => group.overhead_ns(load),
        (false, false) => return None,
    };
    let Figures {
        calls,
        bytes,
        mean_bytes,
        mean_ns,
    } = load.figures();
    let kernel_calls = Amount::Count(beneath.calls as u64);
    let kernel_bytes = Amount::Bytes(beneath.bytes as u64);
    let reason = match is_cut || is_sieved {
        true => format!(
            "{calls} independent calls for {bytes} of a shared file became {kernel_calls} system \
             calls for {kernel_bytes}."
        ),
        false => format!(
            "{calls} independent calls move scattered pieces of {mean_bytes} in a shared file, and \
             take {mean_ns} each."
        ),
    };
    let problem = match group.is_write() {
        true => Problem::IndependentWrites,
        false => Problem::IndependentReads,
    };
    (saving_ns >= load.ns * MIN_OVERHEAD).then(|| Diagnosis {
        claims: shares(classes, 1.0),
        saving_ns,
        evidence: vec![
            ("kernel_calls", kernel_calls),
            ("kernel_bytes", kernel_bytes),
        ],
        ..Diagnosis::new(problem, load, reason)
    })
}
