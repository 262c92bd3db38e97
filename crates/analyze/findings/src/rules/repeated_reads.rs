//! A process reads bytes that it has read before.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::{Diagnosis, shares};
use crate::group::{CallGroup, Class};
use crate::caller::{Language, Library};

/// A little overlap, as of a header or a halo, is ordinary.
const MIN_REPEATED: f64 = 0.25;

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    if group.call.op != Op::Read || group.is_collective {
        return None;
    }
    let (again, rest) = (
        group.load(&[Class::Reread]),
        group.load(Class::TRANSFERS),
    );
    let load = again + rest;
    let repeated_bytes = again.bytes + rest.bytes * group.repeats.of_bytes;
    // Bytes that were written in between are new, whoever wrote them.
    let files = &group.files;
    let unchanged_bytes = files.bytes_read.max(load.bytes) - files.bytes_written;
    let believed = (unchanged_bytes / repeated_bytes.max(1.0)).clamp(0.0, 1.0);
    let (repeated_bytes, of_rest) = (
        repeated_bytes * believed,
        group.repeats.of_time * believed,
    );

    let mut claims = shares(Class::TRANSFERS, of_rest);
    claims.push((Class::Reread, believed));
    (load.are_substantial() && repeated_bytes >= load.bytes * MIN_REPEATED).then(|| Diagnosis {
        claims,
        load,
        saving_ns: again.ns * believed + rest.ns * of_rest,
        reason: "Of the {bytes} read here, the same process had already read {repeated_bytes}.",
        evidence: vec![("repeated_bytes", Amount::Bytes(repeated_bytes as u64))],
        advice: advice(group),
        ..Diagnosis::default()
    })
}

fn advice(group: &CallGroup) -> &'static str {
    match (group.caller.library, group.caller.language) {
        (Some(Library::Hdf5), _) => {
            "Enlarge the chunk cache (H5Pset_chunk_cache), or read each chunk once and keep it."
        }
        (Some(Library::NetCdf), _) => {
            "Enlarge the chunk cache (nc_set_var_chunk_cache), or read each chunk once and keep it."
        }
        (Some(Library::Sqlite), _) => {
            "Raise PRAGMA cache_size, and add an index so that queries stop scanning the table."
        }
        (_, Language::Python) => {
            "Read it once and keep the result, for example with functools.cache. If it is too \
             large, do all the work on each piece in one pass."
        }
        (_, Language::Rust) => {
            "Read it once and keep the result, for example in a OnceLock. If it is too large, do \
             all the work on each piece in one pass."
        }
        _ => {
            "Read it once and keep it in memory. If it is too large, do all the work on each piece \
             in one pass."
        }
    }
}
