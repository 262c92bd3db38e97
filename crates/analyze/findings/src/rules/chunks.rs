//! Chunks that do not suit the calls on them: in number, in shape, or for the cache.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::geometry::{bytes_of, fitting_chunk, is_compressed, spelled};
use crate::group::CallGroup;
use crate::library_use::ObjectUse;
use crate::load::{BLOCK_BYTES, Load};

pub(super) const CACHE: Rule = Rule {
    name: "chunk_cache",
    title: "Chunks that do not stay in the cache",
    judge: cache,
};

pub(super) const SHAPE: Rule = Rule {
    name: "chunk_shape",
    title: "Chunks against the access",
    judge: shape,
};

pub(super) const SIZE: Rule = Rule {
    name: "small_chunks",
    title: "Small chunks",
    judge: size,
};

/// No larger cache is proposed.
const MAX_CACHE_BYTES: f64 = (1 << 30) as f64;
/// A call that takes under this share of each of as many chunks goes across them.
const ACROSS: f64 = 16.0;
/// Chunks do not fit calls that touch this many times the bytes that they want.
const MIN_WASTE: f64 = 4.0;

fn chunked(group: &CallGroup) -> Option<(&ObjectUse, Load)> {
    group.objects().filter(|it| it.0.chunks > 0.0)
}

/// The bytes of the chunks that calls touch, for each that they want.
fn waste(used: &ObjectUse, load: Load) -> f64 {
    used.chunks * used.chunk_bytes() / load.bytes.max(1.0)
}

fn goes_across(used: &ObjectUse, load: Load) -> bool {
    used.chunks >= load.calls * ACROSS && waste(used, load) >= ACROSS
}

fn chunks_in_words(used: &ObjectUse) -> (String, Amount) {
    let bytes = Amount::Bytes(used.chunk_bytes() as u64);
    (format!("{} ({bytes})", spelled(&used.object.chunk)), bytes)
}

/// How often each chunk is stored or fetched, and how many a cache must hold to make that once.
fn reloads(used: &ObjectUse, load: Load) -> Option<(f64, f64)> {
    let times = used.chunks.min(used.kernel.calls) / used.distinct_chunks.max(1.0);
    // If each call returns to the chunks of the last, only those need stay.
    let held = match used.returns >= load.calls * (1.0 - 2.0 / times) {
        true => used.chunks / load.calls,
        false => used.distinct_chunks / used.objects,
    };
    // Parallel HDF5 does without its cache in a file that can be written.
    let is_curable = !used.uses_mpiio && held * used.chunk_bytes() <= MAX_CACHE_BYTES;
    (is_curable && times >= 2.0).then_some((times, held.ceil()))
}

fn cache(group: &CallGroup) -> Option<Diagnosis> {
    let (used, load) = chunked(group)?;
    let (times, held) = reloads(used, load)?;
    let needed = held * used.chunk_bytes();
    let is_reopened = used.opens * 2.0 >= load.calls && used.opens >= used.objects * 4.0;
    if goes_across(used, load) {
        return None;
    }
    let once = used.chunk_bytes() * used.byte_cost() + BLOCK_BYTES as f64;
    let spared = used.storage_cost() - used.distinct_chunks * once;

    let ((chunk, chunk_bytes), noun) = (chunks_in_words(used), used.noun());
    let fate = match (is_compressed(&used.object), group.is_write()) {
        (true, true) => "compressed and written again",
        (true, false) => "read and decompressed again",
        (false, true) => "written again",
        (false, false) => "read again",
    };
    let cache = Amount::Bytes(used.object.cache_bytes);
    let is_too_small = needed > used.object.cache_bytes as f64;
    let needed = Amount::Bytes((needed as u64).next_power_of_two());
    // HDF5 asks for ten slots or more to a chunk.
    let slots = Amount::Count(held as u64 * 10);
    let cause = match (is_reopened, is_too_small) {
        (false, _) if used.is_counted => format!("A chunk cache of {needed} would hold them all"),
        (true, true) if !used.is_counted => format!(
            "The {noun} is opened anew for each call, which empties its chunk cache. That has \
             {cache}, and also needs {needed}"
        ),
        (true, _) => {
            format!("The {noun} is opened anew for each call, which empties its chunk cache")
        }
        (false, true) => format!("The {noun}'s chunk cache has {cache}, and needs {needed}"),
        (false, false) => format!("The {noun}'s chunk cache has room, but needs {slots} slots"),
    };
    let times = Amount::Estimate(times.round() as u64);
    let reason = format!("Each chunk of {chunk} is {fate}, {times} times. {cause}.");
    let problem = match is_reopened {
        true => Problem::ReopenedObject,
        false => Problem::ChunkCache,
    };
    let mut evidence = vec![("chunk_bytes", chunk_bytes), ("needed_cache_bytes", needed)];
    evidence.extend((!used.is_counted).then_some(("cache_bytes", cache)));
    Diagnosis::of_library(problem, load, spared / used.cost(load), reason, evidence)
}

/// Proposes the chunk that fits the calls, if that would halve their cost.
pub(super) fn rechunked(used: &ObjectUse, load: Load, fault: &str) -> Option<Diagnosis> {
    let fitting = fitting_chunk(&used.object, &used.moved_box);
    let fitting_bytes = bytes_of(&used.object, &fitting);
    let stored = (load.calls * fitting_bytes).min(used.objects * used.object_bytes());
    let stored = stored.max(load.bytes);
    let chunks = load.calls.max(load.bytes / fitting_bytes.max(1.0));
    let cost = load.calls * ObjectUse::CALL_COST
        + chunks * (ObjectUse::CHUNK_COST + BLOCK_BYTES as f64)
        + (load.bytes + stored * used.byte_cost());
    let size = Amount::Bytes(fitting_bytes as u64);
    // Counters have no shape. A chunk within a selection is within the object too.
    let is_known = !used.is_counted
        || used.is_selected && (fitting.iter().zip(&used.moved_box)).all(|(own, most)| own <= most);
    let reason = match is_known {
        true => format!(
            "{fault} Chunks of {} ({size}) would fit these calls.",
            spelled(&fitting)
        ),
        false => format!("{fault} Chunks of about {size}, shaped like the calls, would fit them."),
    };
    let mut evidence = vec![("fitting_chunk_bytes", size)];
    if used.chunks > 0.0 {
        evidence.extend([
            ("chunks", Amount::Count(used.chunks as u64)),
            ("chunk_bytes", chunks_in_words(used).1),
        ]);
    }
    let share = 1.0 - cost / used.cost(load);
    Diagnosis::of_library(Problem::Chunks, load, share, reason, evidence)
        .filter(|_| fitting != used.object.chunk)
}

fn shape(group: &CallGroup) -> Option<Diagnosis> {
    let (used, load) = chunked(group).filter(|it| it.0.is_box && waste(it.0, it.1) >= MIN_WASTE)?;
    let each = Amount::Count((used.chunks / load.calls).round() as u64);
    let waste = Amount::Count(waste(used, load).round() as u64);
    let fault = format!(
        "A call {}s {} of the {}, and so touches {each} of its chunks of {}: {waste} times the \
         bytes that it wants.",
        group.call.op.name(),
        spelled(&used.moved_box),
        used.noun(),
        chunks_in_words(used).0,
    );
    let mut found = rechunked(used, load, &fault)?;
    // The chunks may be shaped for another program's calls.
    if let Some((_, held)) = reloads(used, load) {
        let size = Amount::Bytes(((held * used.chunk_bytes()) as u64).next_power_of_two());
        found.reason += &format!(" The present ones would need a cache of {size}.");
    }
    Some(found)
}

fn size(group: &CallGroup) -> Option<Diagnosis> {
    let (used, load) = chunked(group).filter(|it| it.0.distinct_chunks >= Load::MANY_CALLS)?;
    let cost = used.chunk_bytes() * (1.0 + used.byte_cost());
    let fault = format!(
        "The {}'s chunks of {} are so small that {} take {} of them.",
        used.noun(),
        chunks_in_words(used).0,
        load.figures().bytes,
        Amount::Count(used.chunks as u64),
    );
    rechunked(used, load, &fault).filter(|_| cost < ObjectUse::CHUNK_COST + BLOCK_BYTES as f64)
}
