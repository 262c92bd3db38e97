//! The two columns that name an event's MPI-IO call. They take a pass of their own, which a block
//! without such calls skips in both directions.

use wakeline_model::{CallId, Event, MpiCall};

use super::BATCH_ROWS;
use super::column::ColumnReader;
use super::row::{apply, difference};
use super::sparse::Sparse;

/// The function's id plus 1, or 0 for none; and the call's number, as a difference from the last.
pub(super) const COLUMNS: usize = 2;

#[derive(Default)]
pub(super) struct Encoder {
    pub rows: Sparse<COLUMNS>,
    last_number: u64,
}

impl Encoder {
    pub fn push(&mut self, index: usize, mpi: MpiCall) {
        let expected = std::mem::replace(&mut self.last_number, mpi.number.into());
        let number = difference(self.last_number, expected);
        self.rows.push(index, [u64::from(mpi.call.0) + 1, number]);
    }
}

/// Gives `events` their calls. Returns whether every function's id is below `calls`.
pub(super) fn decode(columns: &[ColumnReader<'_>], events: &mut [Event], calls: usize) -> bool {
    if columns[0].is_all_zeros() {
        return true;
    }
    let (mut functions, mut numbers) = ([0; BATCH_ROWS], [0; BATCH_ROWS]);
    let (mut last_number, mut all_valid) = (0, true);
    for (batch, events) in events.chunks_mut(BATCH_ROWS).enumerate() {
        columns[0].fill(batch * BATCH_ROWS, &mut functions[..events.len()]);
        columns[1].fill(batch * BATCH_ROWS, &mut numbers[..events.len()]);
        for ((event, function), number) in events.iter_mut().zip(functions).zip(numbers) {
            event.mpi_call = function.checked_sub(1).map(|id| {
                all_valid &= id < calls as u64;
                last_number = apply(number, last_number);
                MpiCall {
                    call: CallId(id as u32),
                    number: last_number as u32,
                }
            });
        }
    }
    all_valid
}
