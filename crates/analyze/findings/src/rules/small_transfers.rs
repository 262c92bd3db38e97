//! Consecutive reads or writes that a buffer would join.

use wakeline_model::Layer;

use super::{Diagnosis, shares};
use crate::group::{CallGroup, BLOCK_BYTES, Class, Load};
use crate::caller::{Language, Library};

/// Requests of a block or more are ordinary, unless this run's large ones were this much faster.
const MEDIUM_SLOWDOWN: f64 = 4.0;

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    if !group.is_own_transfer() {
        return None;
    }
    let mut classes = vec![Class::Small];
    if !group.mostly_skips() {
        classes.push(Class::SmallUnplaced);
    }
    let medium = group.load(&[Class::Medium]);
    let is_slow = |ns_a_byte| medium.ns > medium.bytes * ns_a_byte * MEDIUM_SLOWDOWN;
    if group.baseline.nearby.is_some_and(is_slow) && !group.caller.is_installed {
        classes.push(Class::Medium);
    }
    let load = Some(group.load(&classes)).filter(|it| it.are_many())?;
    Some(Diagnosis {
        claims: shares(&classes, 1.0),
        load,
        saving_ns: group.overhead_ns(load),
        reason: match group.is_write() {
            true => "{calls} consecutive writes average {mean_bytes} and take {mean_ns} each.",
            false => "{calls} consecutive reads average {mean_bytes} and take {mean_ns} each.",
        },
        advice: advice(group, load),
        ..Diagnosis::default()
    })
}

fn advice(group: &CallGroup, load: Load) -> &'static str {
    let (caller, is_write) = (group.caller, group.is_write());
    let is_buffered = load.mean_bytes() >= BLOCK_BYTES as f64;
    match (caller.library, caller.language) {
        (Some(Library::Hdf5), _) => {
            "Select more of the dataset in each call, or enlarge its chunks and their cache \
             (H5Pset_chunk, H5Pset_chunk_cache)."
        }
        (Some(Library::NetCdf), _) => {
            "Move whole slabs in each call, or enlarge the variable's chunks (nc_def_var_chunking)."
        }
        (Some(Library::Sqlite), _) => {
            "Put many statements in one transaction, and raise PRAGMA cache_size."
        }
        _ if group.is_mpiio() => {
            "Gather the pieces in memory, and move them in one MPI-IO call."
        }
        (Some(Library::CppStream), _) => {
            "Give the stream a large buffer, with rdbuf()->pubsetbuf before it is opened, and \
             leave std::unitbuf off."
        }
        (_, Language::Python) if is_buffered => "Open the file with buffering=1 << 20.",
        (_, Language::Python) if is_write => {
            "Write through open() with its default buffering, and drop buffering=0 or 1, os.write, \
             flush() and python -u; or join the pieces and write once."
        }
        (_, Language::Python) => {
            "Read through open() with its default buffering, in place of buffering=0 or os.read; \
             or read the file once and slice it."
        }
        (_, Language::Rust) => match (is_buffered, is_write) {
            (true, true) => "Use BufWriter::with_capacity(1 << 20, file).",
            (true, false) => "Use BufReader::with_capacity(1 << 20, file).",
            (false, true) => "Wrap the file, or the locked stdout, in a std::io::BufWriter.",
            (false, false) => "Wrap the file in a std::io::BufReader, or use std::fs::read.",
        },
        (_, Language::Fortran) => {
            "Move whole arrays in one statement with access='stream', and leave \
             GFORTRAN_UNBUFFERED_ALL unset."
        }
        _ if group.call.layer == Layer::Stdio => {
            "Give the stream a large buffer after opening it: setvbuf(stream, buffer, _IOFBF, \
             1 << 20). stderr has none by default."
        }
        (_, Language::Cpp) if is_write => {
            "Write through a std::ofstream, or collect the pieces in memory and write once."
        }
        (_, Language::Cpp) => "Read through a std::ifstream, or read a large block and parse that.",
        (_, Language::C) if is_write => {
            "Collect the pieces in memory and write once, or use fwrite, with setvbuf for a large \
             buffer."
        }
        (_, Language::C) => {
            "Read a large block and parse that, or use fread, with setvbuf for a large buffer."
        }
        (_, Language::Unknown) => "Buffer them, so that each request moves 1 MiB or more.",
    }
}

pub(super) fn advice_for_installed(group: &CallGroup) -> &'static str {
    match group.caller.is_dd {
        true => "Give dd a larger block, such as bs=1M.",
        false => "Look for an option that sets this program's block size or buffering.",
    }
}
