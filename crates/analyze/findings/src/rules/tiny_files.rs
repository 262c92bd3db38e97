//! Many files with little in each.

use super::{Verdict, shares};
use crate::activity::{Activity, Class, Load, TINY_FILE_BYTES};
use crate::caller::{Language, Library};

/// Fewer files could all be kept open, which is a matter for the rule on repeated opens.
const MIN_FILES: f64 = 100.0;

pub(super) fn judge(activity: &Activity) -> Option<Verdict> {
    let visits = activity.load(&[Class::TinyVisit]);
    let transfers = activity.load(&[Class::TinyTransfer]);
    let files = activity.files.count.value() as f64;
    // The files of a site that mostly opens large ones say nothing about its tiny ones.
    let are_mostly_tiny = visits.calls > activity.load(&[Class::Visit, Class::Other]).calls;
    // Another thread or a child may have moved much more through the same descriptors.
    let moved = activity.files.bytes_read + activity.files.bytes_written;
    let are_mostly_tiny = are_mostly_tiny && moved <= visits.calls * 4.0 * TINY_FILE_BYTES as f64;

    (files.min(visits.calls) >= MIN_FILES && are_mostly_tiny).then(|| Verdict {
        claims: shares(&[Class::TinyVisit, Class::TinyTransfer], 1.0),
        load: Load {
            ns: visits.ns + transfers.ns,
            ..visits
        },
        saving_ns: visits.ns + activity.overhead_ns(transfers),
        reason: match visits.bytes > 0.0 {
            true => "{calls} opens are for only {mean_bytes} each, at {mean_ns} a file.",
            false => "{calls} opens make files that stay empty, at {mean_ns} a file.",
        },
        advice: advice(activity),
        ..Verdict::default()
    })
}

fn advice(activity: &Activity) -> &'static str {
    match (activity.caller.library, activity.caller.language) {
        (Some(Library::Hdf5 | Library::NetCdf), _) => {
            "Keep the records as rows of one dataset in one file."
        }
        _ if activity.is_mpiio() => "Keep the records in one shared file, each at its own offset.",
        (_, Language::Python) => {
            "Keep the records in one file, with sqlite3, zipfile, JSON lines or HDF5, and open it \
             once."
        }
        _ => "Keep the records in one file with an index, or in an archive or a database.",
    }
}
