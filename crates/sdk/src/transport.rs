//! The collectors' way into the calling thread's stream of records.

pub(crate) use wakeline_spool_format::{DropCause, RecordKind as Kind};

use crate::{Name, mode};

/// A packet with more names than this allocates.
const FEW_NAMES: usize = 16;

/// Whether records go anywhere: under `wakeline run`, or in a session.
#[inline]
pub(crate) fn is_recording() -> bool {
    mode::get() & mode::RECORDING != 0
}

/// A number that differs after each fork and in each session, and is 0 while nothing records. State
/// that was made under another is stale.
#[inline]
pub(crate) fn generation() -> u32 {
    match is_recording() {
        true => (mode::recorder().generation)(),
        false => 0,
    }
}

/// The time on the recorder's clock, which only the sealer can turn into nanoseconds.
#[inline]
pub(crate) fn ticks() -> u64 {
    match is_recording() {
        true => (mode::recorder().ticks)(),
        false => 0,
    }
}

/// Records a packet with this start and end, and says whether it did. A drop is counted.
pub(crate) fn emit(kind: Kind, [start, end]: [u64; 2], names: &[Name], payload: &[u8]) -> bool {
    if !is_recording() {
        return false;
    }
    let (mut few, many): ([_; FEW_NAMES], Vec<_>);
    let raw = if names.len() <= FEW_NAMES {
        few = [const { Name::new("").raw() }; FEW_NAMES];
        (few.iter_mut().zip(names)).for_each(|(raw, name)| *raw = name.raw());
        &few[..names.len()]
    } else {
        many = names.iter().map(|name| name.raw()).collect();
        &many
    };
    (mode::recorder().emit)(kind as u32, start, end, raw.into(), payload.into())
}

/// Counts a record that the program asked for and that was not made.
pub(crate) fn count_drop(kind: Kind, cause: DropCause) {
    if is_recording() {
        (mode::recorder().count_drop)(kind as u32, cause as u32);
    }
}

/// A number that all the processes of a node's run or of a session share, and that differs for any
/// other. It is 0 while nothing records.
pub(crate) fn space() -> u32 {
    match is_recording() {
        true => (mode::recorder().space)(),
        false => 0,
    }
}

/// Whether a handle that is not of this space may be another node's, and so of the same log.
pub(crate) fn has_other_nodes() -> bool {
    mode::is_preloaded() && crate::logger::rank().is_some()
}
