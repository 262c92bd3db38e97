//! Many files with little in each.

use super::{Diagnosis, shares};
use crate::group::{CallGroup, Class, Load, TINY_FILE_BYTES};
use crate::caller::{Language, Library};

/// Fewer files could all be kept open, which is a matter for the rule on repeated opens.
const MIN_FILES: f64 = 100.0;

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let opens = group.load(&[Class::TinyOpen]);
    let transfers = group.load(&[Class::TinyTransfer]);
    let files = group.files.count.value() as f64;
    // The files of a site that mostly opens large ones say nothing about its tiny ones.
    let are_mostly_tiny = opens.calls > group.load(&[Class::Open, Class::Other]).calls;
    // Another thread or a child may have moved much more through the same descriptors.
    let moved = group.files.bytes_read + group.files.bytes_written;
    let are_mostly_tiny = are_mostly_tiny && moved <= opens.calls * 4.0 * TINY_FILE_BYTES as f64;

    (files.min(opens.calls) >= MIN_FILES && are_mostly_tiny).then(|| Diagnosis {
        claims: shares(&[Class::TinyOpen, Class::TinyTransfer], 1.0),
        load: Load {
            ns: opens.ns + transfers.ns,
            ..opens
        },
        saving_ns: opens.ns + group.overhead_ns(transfers),
        reason: match opens.bytes > 0.0 {
            true => "{calls} opens are for only {mean_bytes} each, at {mean_ns} a file.",
            false => "{calls} opens make files that stay empty, at {mean_ns} a file.",
        },
        advice: advice(group),
        ..Diagnosis::default()
    })
}

fn advice(group: &CallGroup) -> &'static str {
    match (group.caller.library, group.caller.language) {
        (Some(Library::Hdf5 | Library::NetCdf), _) => {
            "Keep the records as rows of one dataset in one file."
        }
        _ if group.is_mpiio() => "Keep the records in one shared file, each at its own offset.",
        (_, Language::Python) => {
            "Keep the records in one file, with sqlite3, zipfile, JSON lines or HDF5, and open it \
             once."
        }
        _ => "Keep the records in one file with an index, or in an archive or a database.",
    }
}
