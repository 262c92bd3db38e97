//! The columns of ids that most events lack: each is the id plus 1, or 0 for none. Each takes a pass of
//! its own, which a block without such ids skips in both directions.

use wakeline_model::Event;

use super::BATCH_ROWS;
use super::column::ColumnReader;

pub(super) const SPAN_TAG: usize = 16;
pub(super) const OBJECT_TAG: usize = 17;
pub(super) const ARGUMENTS_TAG: usize = 18;

#[inline]
pub(super) fn row_of(id: u32) -> [u64; 1] {
    [u64::from(id) + 1]
}

/// Has `set` give each event its id. Returns whether every id is below `length`.
pub(super) fn decode(
    column: &ColumnReader<'_>,
    events: &mut [Event],
    length: usize,
    set: impl Fn(&mut Event, Option<u32>),
) -> bool {
    if column.is_all_zeros() {
        return true;
    }
    let (mut values, mut all_valid) = ([0; BATCH_ROWS], true);
    for (batch, events) in events.chunks_mut(BATCH_ROWS).enumerate() {
        column.fill(batch * BATCH_ROWS, &mut values[..events.len()]);
        for (event, value) in events.iter_mut().zip(values) {
            all_valid &= value <= length as u64;
            set(event, value.checked_sub(1).map(|id| id as u32));
        }
    }
    all_valid
}
