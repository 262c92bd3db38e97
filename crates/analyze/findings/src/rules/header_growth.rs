//! A netCDF header outgrows its room, so the library moves the data behind it.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_use::LibraryUse;

pub(super) const RULE: Rule = Rule {
    name: "header_growth",
    title: "A header that moves the data",
    judge,
};

/// Less may be the header itself.
const MIN_MOVED_BYTES: f64 = (1 << 20) as f64;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let LibraryUse::Definitions([read, written]) = group.library else {
        return None;
    };
    // Filling new variables writes, and reads nothing.
    let moved = Some(read.min(written)).filter(|it| *it >= MIN_MOVED_BYTES)?;
    let (load, bytes) = (group.load(&[Class::Library]), Amount::Bytes(moved as u64));
    let reason = format!(
        "New attributes or variables do not fit the file's header, so on leaving define mode the \
         library reads and rewrites the data behind it: {bytes} in {}.",
        wakeline_summary::units::counted(load.calls.round() as u64, "call"),
    );
    // The library may read a block more than once to move it.
    let share = (read + moved) / (read + written);
    let evidence = vec![("moved_bytes", bytes)];
    Diagnosis::of_library(Problem::HeaderGrowth, load, share, reason, evidence)
}
