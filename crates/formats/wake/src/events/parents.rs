//! The columns that name an event's parents, two for each layer. They take a pass of their own,
//! which a block without calls of that layer skips in both directions.

use wakeline_model::{CallId, Event, Layer, ParentCall, Parents};
use wakeline_varint::{apply, difference};

use super::BATCH_ROWS;
use super::column::ColumnReader;
use super::sparse::Sparse;
use crate::container::compression::FrameBreak;

const LAYERS: usize = Layer::LIBRARIES.len();

/// For each layer, the column of the function's id plus 1, or 0 for none. The next has the call's
/// number, as a difference from the last.
pub(super) const TAGS: [usize; LAYERS] = [14, 29, 31, 33];

#[derive(Default)]
pub(super) struct Encoder([(Sparse<2>, u64); LAYERS]);

impl Encoder {
    pub fn push(&mut self, index: usize, parents: Parents) {
        for ((rows, last_number), layer) in self.0.iter_mut().zip(Layer::LIBRARIES) {
            if let Some(ParentCall { call, number }) = parents.get(*layer) {
                let expected = std::mem::replace(last_number, number.into());
                rows.push(
                    index,
                    [u64::from(call.0) + 1, difference(*last_number, expected)],
                );
            }
        }
    }

    pub fn encode(self, rows: usize, out: &mut Vec<u8>, breaks: &mut Vec<FrameBreak>) {
        for ((layer, _), tag) in self.0.into_iter().zip(TAGS) {
            layer.encode(tag, rows, out, breaks);
        }
    }
}

/// Gives `events` their parents. Returns whether every function's id is below `calls`.
pub(super) fn decode(columns: &[ColumnReader<'_>], events: &mut [Event], calls: usize) -> bool {
    let mut all_valid = true;
    let layers = Layer::LIBRARIES.iter().zip(TAGS);
    for (&layer, tag) in layers.filter(|(_, tag)| !columns[*tag].is_all_zeros()) {
        let (mut functions, mut numbers, mut last_number) = ([0; BATCH_ROWS], [0; BATCH_ROWS], 0);
        for (batch, events) in events.chunks_mut(BATCH_ROWS).enumerate() {
            columns[tag].fill(batch * BATCH_ROWS, &mut functions[..events.len()]);
            columns[tag + 1].fill(batch * BATCH_ROWS, &mut numbers[..events.len()]);
            for ((event, function), number) in events.iter_mut().zip(functions).zip(numbers) {
                let parent = function.checked_sub(1).map(|id| {
                    all_valid &= id < calls as u64;
                    last_number = apply(number, last_number);
                    ParentCall {
                        call: CallId(id as u32),
                        number: last_number as u32,
                    }
                });
                event.parents = event.parents.with(layer, parent);
            }
        }
    }
    all_valid
}
