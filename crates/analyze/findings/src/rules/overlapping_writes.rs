//! Ranks write the same bytes of a file.

use wakeline_summary::Amount;

use super::{Diagnosis, shares};
use crate::group::{CallGroup, Class};
use crate::caller::Library;

const MIN_OVERLAP: f64 = 0.05;
/// An MPI library that writes more than it was given is filling gaps, under a lock of its own.
const SIEVING: f64 = 1.01;

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (load, overlap) = (group.load(Class::TRANSFERS), group.repeats.of_bytes);
    let is_sieved = group.beneath.bytes > group.total.bytes * SIEVING;
    let is_own_write = group.is_write() && !group.is_collective && !is_sieved;
    let overlapping_bytes = (load.bytes * overlap).round() as u64;
    (is_own_write && load.are_substantial() && overlap >= MIN_OVERLAP).then(|| Diagnosis {
        claims: shares(Class::TRANSFERS, overlap),
        load,
        saving_ns: load.ns * overlap,
        reason: "Of the {bytes} written here, {overlapping_bytes} only overwrite another rank's.",
        evidence: vec![("overlapping_bytes", Amount::Bytes(overlapping_bytes))],
        advice: match group.caller.library {
            Some(Library::Hdf5 | Library::NetCdf) => {
                "Select disjoint hyperslabs, without ghost cells, and write shared values from one \
                 rank."
            }
            _ if group.is_mpiio() => {
                "Give each byte one owner: leave ghost cells out of offsets and views, and write \
                 shared data from one rank."
            }
            _ => {
                "Give each byte one owner: write only this rank's part, without ghost cells, and \
                 shared data from one rank. As it is, the last writer wins."
            }
        },
        ..Diagnosis::default()
    })
}
