//! Selections of a dataset or variable that are strided, or tiny.

use wakeline_summary::Amount;

use super::chunks::rechunked;
use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::geometry::spelled;
use crate::group::CallGroup;
use crate::library_time::Work;
use crate::library_use::ObjectUse;
use crate::load::{BLOCK_BYTES, Figures, Load};

pub(super) const STRIDED: Rule = Rule {
    name: "strided_selection",
    title: "Strided selections",
    judge: strided,
};

pub(super) const SMALL: Rule = Rule {
    name: "small_selections",
    title: "Small selections",
    judge: small,
};

const MIN_SMALL_CALLS: f64 = 100.0;

fn strided(group: &CallGroup) -> Option<Diagnosis> {
    // Through MPI-IO the pieces become a view, which other rules judge.
    let (used, load) = group.objects().filter(|it| !it.0.uses_mpiio)?;
    let piece = load.bytes / used.pieces.max(1.0);
    if used.pieces < load.calls * Load::MANY_CALLS || piece >= BLOCK_BYTES as f64 {
        return None;
    }
    let pieces = Amount::Count((used.pieces / load.calls).round() as u64);
    let (piece, stored) = (piece.round() as u64, used.stored_bytes() as u64);
    let (piece, stored) = (Amount::Bytes(piece), Amount::Bytes(stored));
    let shape = (!used.is_counted).then(|| format!(" of {}", spelled(&used.object.shape)));
    let fault = format!(
        "A call {}s {pieces} pieces of {piece} that lie apart in a {}{}. For {} in all, the \
         library goes through {stored} of the file.",
        group.call.op.name(),
        used.noun(),
        shape.unwrap_or_default(),
        load.figures().bytes,
    );
    let whole = used.span_bytes.min(used.objects * used.object_bytes());
    let cost = whole * (1.0 + used.byte_cost()) + load.bytes;
    let share = 1.0 - cost / used.cost(load);
    let evidence = vec![("pieces", pieces), ("piece_bytes", piece)];
    Diagnosis::of_library(
        Problem::StridedSelections,
        load,
        share,
        fault.clone(),
        evidence,
    )
    .or_else(|| {
        rechunked(used, load, &fault).filter(|_| used.is_box && used.object.chunk.is_empty())
    })
}

fn small(group: &CallGroup) -> Option<Diagnosis> {
    let (used, load) = group.objects()?;
    // Where the object is opened for each call, that is the greater cost.
    let is_a_habit = load.calls >= MIN_SMALL_CALLS.max(used.objects * Load::MANY_CALLS)
        && used.opens * 2.0 < load.calls;
    if !is_a_habit || load.mean_bytes() >= BLOCK_BYTES as f64 {
        return None;
    }
    let Figures {
        calls,
        mean_bytes,
        mean_ns,
        ..
    } = load.figures();
    let reason = format!(
        "{calls} calls {} only {mean_bytes} of a {} each, and take {mean_ns} each.",
        group.call.op.name(),
        used.noun(),
    );
    let needed =
        used.distinct_chunks * ObjectUse::CHUNK_COST + load.bytes * (1.0 + used.byte_cost());
    let share = 1.0 - needed / used.cost(load);
    let found = Diagnosis::of_library(Problem::SmallSelections, load, share, reason, Vec::new())?;
    Some(Diagnosis {
        work: vec![(Work::PerCall, share)],
        ..found
    })
}
