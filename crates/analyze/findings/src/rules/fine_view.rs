//! An MPI-IO view or datatype that cuts a transfer into tiny pieces.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::load::{BLOCK_BYTES, Figures, Load};

pub(super) const RULE: Rule = Rule {
    name: "fine_view",
    title: "A view of tiny pieces",
    judge,
};

/// Joining larger pieces is what collective calls are for.
const TINY_BYTES: f64 = 128.0;
const MIN_OVERHEAD: f64 = 1.0 / 3.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (file, load, beneath) = (group.mpi()?, group.load(Class::TRANSFERS), group.beneath);
    let left = load.bytes / group.total.bytes.max(1.0);
    let is_cut = group.is_cut() && beneath.mean_bytes() < BLOCK_BYTES as f64;
    let (pieces, saving_ns, fate) = if is_cut {
        let calls = beneath.calls * left;
        let fate = "each of which becomes a system call";
        (calls, group.overhead_ns(Load { calls, ..load }), fate)
    } else {
        let pieces = file.pieces * left;
        let in_library = load.ns - beneath.ns * left;
        let fate = "which the library sorts and exchanges one by one";
        (
            pieces,
            in_library.min(pieces * file.collective_piece_ns(group.is_write())),
            fate,
        )
    };
    let piece = load.bytes / pieces.max(1.0);
    let Figures { bytes, .. } = load.figures();
    let (count, size) = (
        Amount::Count(pieces as u64),
        Amount::Bytes(piece.round() as u64),
    );
    let cause = match file.piece_bytes {
        Some(_) => "The file view",
        None => "A datatype",
    };
    let reason = format!("{cause} cuts {bytes} into {count} pieces of {size}, {fate}.");
    let is_fine = pieces >= Load::MANY_CALLS && (is_cut || piece <= TINY_BYTES);
    (is_fine && saving_ns >= load.ns * MIN_OVERHEAD).then(|| Diagnosis {
        claims: shares(Class::TRANSFERS, 1.0),
        saving_ns,
        evidence: vec![("pieces", count), ("piece_bytes", size)],
        ..Diagnosis::new(Problem::FineView, load, reason)
    })
}
