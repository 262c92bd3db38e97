//! Reads or writes that jump about a file, at random or by a stride.

use super::{Diagnosis, shares};
use crate::group::{CallGroup, Class};
use crate::caller::{Language, Library};

/// Where less of the time is overhead, the requests are large enough to be worth their jumps.
const MIN_OVERHEAD: f64 = 1.0 / 3.0;
/// Rarer jumps are only the starts of consecutive runs, however long they happened to stall.
const MIN_SHARE_OF_CALLS: f64 = 0.05;

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    if !group.is_own_transfer() {
        return None;
    }
    let mut classes = vec![Class::Stride, Class::Jump];
    if group.mostly_skips() {
        classes.push(Class::SmallUnplaced);
    }
    let load = group.load(&classes);
    let saving_ns = group.overhead_ns(load);
    let is_strided = group.load(&[Class::Stride]).calls * 2.0 > load.calls;
    let is_a_habit = load.are_many() && load.calls >= group.total.calls * MIN_SHARE_OF_CALLS;
    (is_a_habit && saving_ns >= load.ns * MIN_OVERHEAD).then(|| Diagnosis {
        claims: shares(&classes, 1.0),
        load,
        saving_ns,
        reason: match (is_strided, group.is_write()) {
            (true, true) => "{calls} strided writes average {mean_bytes} and take {mean_ns} each.",
            (true, false) => "{calls} strided reads average {mean_bytes} and take {mean_ns} each.",
            (false, true) => {
                "{calls} writes out of order average {mean_bytes} and take {mean_ns} each."
            }
            (false, false) => {
                "{calls} reads out of order average {mean_bytes} and take {mean_ns} each."
            }
        },
        advice: advice(group, is_strided),
        ..Diagnosis::default()
    })
}

fn advice(group: &CallGroup, is_strided: bool) -> &'static str {
    let (caller, is_write) = (group.caller, group.is_write());
    match (caller.library, caller.language) {
        (Some(Library::Hdf5 | Library::NetCdf), _) => {
            "Shape the chunks like the selections that you move, or move whole chunks at a time."
        }
        (Some(Library::Sqlite), _) => {
            "Raise PRAGMA cache_size or mmap_size, work in the order of the key, and index what \
             you look up."
        }
        _ if group.is_mpiio() => {
            "Describe all the pieces with a datatype in MPI_File_set_view, and move them in one call."
        }
        _ if group.files.are_shared && group.has_several_processes => {
            "Give each rank one contiguous part of the file, or move the pieces with a file view \
             and a collective MPI-IO call."
        }
        _ if is_write => {
            "Put the records in order in memory, and write them from front to back in large blocks."
        }
        (_, Language::Python) => {
            "Read the file once and index it in memory, or map it with mmap or numpy.memmap."
        }
        (_, Language::Fortran) => {
            "Read whole arrays with access='stream' and index them in memory, in place of one \
             direct-access record at a time."
        }
        _ if is_strided => {
            "Read large blocks and pick the pieces out in memory, or store together what is read \
             together."
        }
        _ => "Sort the requests by offset and join neighbours, or load or mmap the file once.",
    }
}
