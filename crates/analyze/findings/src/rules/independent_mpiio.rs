//! Independent MPI-IO calls that a collective call would join.

use wakeline_summary::Amount;

use super::{Diagnosis, shares};
use crate::group::{CallGroup, Class, LARGE_BYTES, Load};
use crate::caller::{Language, Library};

/// A call that the library cuts into this many pieces has a view with gaps.
const MIN_PIECES: f64 = 4.0;
/// One for which it moves this many times the bytes has gaps that are being filled.
const MIN_SIEVING: f64 = 1.5;
const MIN_OVERHEAD: f64 = 1.0 / 3.0;

pub(super) const ADVICE_FOR_INSTALLED: &str =
    "Look for an option that makes this program use collective MPI-IO.";

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let is_joint = group.has_several_processes && group.files.are_shared;
    if !(group.is_mpiio() && group.is_own_transfer() && is_joint) {
        return None;
    }
    let (beneath, total) = (group.beneath, group.total);
    let is_cut = beneath.calls >= total.calls * MIN_PIECES
        && beneath.mean_bytes() < LARGE_BYTES as f64
        && beneath.are_many();
    let is_sieved = beneath.bytes >= total.bytes * MIN_SIEVING;
    let classes = match is_cut || is_sieved {
        true => Class::TRANSFERS,
        false if group.mostly_skips() => &[Class::Stride, Class::Jump, Class::SmallUnplaced],
        false => return None,
    };
    let load = group.load(classes);
    let saving_ns = match (is_cut, is_sieved) {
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
    (saving_ns >= load.ns * MIN_OVERHEAD).then(|| Diagnosis {
        claims: shares(classes, 1.0),
        load,
        saving_ns,
        reason: match is_cut || is_sieved {
            true => {
                "{calls} independent calls for {bytes} of a shared file became {kernel_calls} \
                 system calls for {kernel_bytes}."
            }
            false => {
                "{calls} independent calls move scattered pieces of {mean_bytes} in a shared file, \
                 and take {mean_ns} each."
            }
        },
        evidence: vec![
            ("kernel_calls", Amount::Count(beneath.calls as u64)),
            ("kernel_bytes", Amount::Bytes(beneath.bytes as u64)),
        ],
        advice: advice(group),
        ..Diagnosis::default()
    })
}

fn advice(group: &CallGroup) -> &'static str {
    match (
        group.caller.library,
        group.caller.language,
        group.is_write(),
    ) {
        (Some(Library::Hdf5), Language::Python, _) => {
            "Move the data inside `with dataset.collective:`."
        }
        (Some(Library::Hdf5), ..) => {
            "Pass a transfer list with H5Pset_dxpl_mpio(list, H5FD_MPIO_COLLECTIVE)."
        }
        (Some(Library::NetCdf), ..) => {
            "Use nc_var_par_access with NC_COLLECTIVE, or PnetCDF's functions that end in _all."
        }
        (_, Language::Python, true) => {
            "Describe each rank's pieces with Set_view, and write them in one collective Write_all."
        }
        (_, Language::Python, false) => {
            "Describe each rank's pieces with Set_view, and read them in one collective Read_all."
        }
        (.., true) => {
            "Describe each rank's pieces with MPI_File_set_view, and write them in one collective \
             MPI_File_write_all."
        }
        (.., false) => {
            "Describe each rank's pieces with MPI_File_set_view, and read them in one collective \
             MPI_File_read_all."
        }
    }
}
