//! Independent MPI-IO calls that a collective call would join.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::{Figures, Load};

pub(super) const RULE: Rule = Rule {
    name: "independent_mpiio",
    title: "Independent MPI-IO",
    judge,
};

/// A call for which the library moves this many times the bytes has gaps that are being filled.
const MIN_SIEVING: f64 = 1.5;
const MIN_OVERHEAD: f64 = 1.0 / 3.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let file = (group.mpi()).filter(|_| group.is_own_transfer() && group.is_shared())?;
    let (beneath, total, is_cut) = (group.beneath, group.total, group.is_cut());
    let is_sieved = total.bytes > 0.0 && beneath.bytes >= total.bytes * MIN_SIEVING;
    let classes = match is_cut || is_sieved {
        true => Class::TRANSFERS,
        false if group.mostly_skips() => &[Class::Stride, Class::Jump, Class::SmallUnplaced],
        false => return None,
    };
    let load = group.load(classes);
    let overhead_ns = match (is_cut, is_sieved) {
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
    // A collective call has a cost for each piece too.
    let pieces = match file.piece_bytes {
        _ if is_cut => beneath.calls * load.bytes / total.bytes.max(1.0),
        Some(piece) if is_sieved => load.bytes / piece as f64,
        _ => load.calls,
    };
    let joined_ns = overhead_ns - pieces * file.collective_piece_ns(group.is_write());
    let outside_kernel = 1.0 - beneath.ns / total.ns.max(1.0);
    let (saving_ns, caveat) = match file.never_joins() {
        true if is_cut => return None,
        true => (
            joined_ns.min(load.ns * outside_kernel),
            " Among two ranks, Open MPI makes a collective call's pieces one by one too, unless it \
             is run with --mca io ^ompio.",
        ),
        false => (joined_ns, ""),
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
             calls for {kernel_bytes}.{caveat}"
        ),
        false => format!(
            "{calls} independent calls move scattered pieces of {mean_bytes} in a shared file, and \
             take {mean_ns} each.{caveat}"
        ),
    };
    let problem = match group.is_write() {
        true => Problem::IndependentWrites,
        false => Problem::IndependentReads,
    };
    (joined_ns >= load.ns * MIN_OVERHEAD).then(|| Diagnosis {
        claims: shares(classes, 1.0),
        saving_ns,
        evidence: vec![
            ("kernel_calls", kernel_calls),
            ("kernel_bytes", kernel_bytes),
        ],
        ..Diagnosis::new(problem, load, reason)
    })
}
