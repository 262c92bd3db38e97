//! The column that names an event's span. It takes a pass of its own, which a block outside all
//! spans skips in both directions.

use wakeline_model::{Event, NameId};

use super::BATCH_ROWS;
use super::column::ColumnReader;

/// The column of the name's id plus 1, or 0 for none.
pub(super) const TAG: usize = 16;

#[inline]
pub(super) fn row_of(name: NameId) -> [u64; 1] {
    [u64::from(name.0) + 1]
}

/// Gives `events` their spans. Returns whether every id is below `names`.
pub(super) fn decode(column: &ColumnReader<'_>, events: &mut [Event], names: usize) -> bool {
    if column.is_all_zeros() {
        return true;
    }
    let (mut values, mut all_valid) = ([0; BATCH_ROWS], true);
    for (batch, events) in events.chunks_mut(BATCH_ROWS).enumerate() {
        column.fill(batch * BATCH_ROWS, &mut values[..events.len()]);
        for (event, value) in events.iter_mut().zip(values) {
            all_valid &= value <= names as u64;
            event.span = value.checked_sub(1).map(|id| NameId(id as u32));
        }
    }
    all_valid
}
