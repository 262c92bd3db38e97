//! The columns of an event's [`Detail`]. They take a pass of their own, which a block without
//! details skips in both directions.

use wakeline_model::{Detail, Event};

use super::BATCH_ROWS;
use super::column::ColumnReader;

pub(super) const FIRST_TAG: usize = 20;
/// The kind, or 0 for none, and then its fields.
pub(super) const COLUMNS: usize = Detail::NUMBERS;

/// Gives a block's `events` their details.
pub(super) fn decode(columns: &[ColumnReader<'_>], events: &mut [Event]) {
    if columns[0].is_all_zeros() {
        return;
    }
    let mut values = [[0; BATCH_ROWS]; COLUMNS];
    for (batch, events) in events.chunks_mut(BATCH_ROWS).enumerate() {
        for (column, values) in columns.iter().zip(&mut values) {
            column.fill(batch * BATCH_ROWS, &mut values[..events.len()]);
        }
        for (at, event) in events.iter_mut().enumerate() {
            event.detail = Detail::from_numbers(std::array::from_fn(|column| values[column][at]));
        }
    }
}
