//! A process opens one file again and again.

use super::{Diagnosis, shares};
use crate::group::{CallGroup, Class};
use crate::caller::{Language, Library};

const MIN_OPENS_A_FILE: f64 = 4.0;
const CLASSES: &[Class] = &[Class::TinyOpen, Class::Open];

pub(super) const ADVICE_FOR_SHELLS: &str =
    "Redirect the whole loop (done >> FILE) in place of each command in it.";

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let load = group.load(CLASSES);
    let is_repeated = load.are_many() && load.calls >= group.distinct * MIN_OPENS_A_FILE;
    let needless = 1.0 - group.distinct / load.calls;
    is_repeated.then(|| Diagnosis {
        claims: shares(CLASSES, needless),
        load,
        saving_ns: load.ns * needless,
        reason: "{calls} opens come back to the same files, and with their closes take {mean_ns} \
                 each.",
        advice: advice(group),
        ..Diagnosis::default()
    })
}

fn advice(group: &CallGroup) -> &'static str {
    match (group.caller.library, group.caller.language) {
        (Some(Library::Hdf5 | Library::NetCdf), _) => {
            "Keep the file open across the loop, and flush it where it must be whole on disk."
        }
        (Some(Library::Sqlite), _) => {
            "Keep one connection, put many statements in one transaction, and use PRAGMA \
             journal_mode=WAL."
        }
        _ if group.call.name.contains("opendir") => {
            "List the folder once, before the loop, and keep the names."
        }
        _ if group.is_mpiio() => {
            "Call MPI_File_open once, before the loop, and keep the handle."
        }
        (_, Language::Python) => "Move `with open(...)` outside the loop, and pass the file in.",
        (_, Language::Rust) => "Open the File once, before the loop, and pass a reference to it.",
        (_, Language::Fortran) => "OPEN the unit once, before the loop, and CLOSE it afterwards.",
        (Some(Library::CppStream), _) => {
            "Construct the stream once, before the loop, and pass a reference to it."
        }
        _ => "Open the file once, before the loop, and keep it open.",
    }
}
