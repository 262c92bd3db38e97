//! Columns that most events leave at 0, and that cost nothing until one does not.

use super::column::ColumnWriter;
use super::{BATCH_ROWS, extend_columns};
use crate::container::compression::FrameBreak;

/// The rows that are not all zeros, each with its index, in ascending order.
#[derive(Default)]
pub(super) struct Sparse<const N: usize>(Vec<(usize, [u64; N])>);

impl<const N: usize> Sparse<N> {
    #[inline(never)]
    pub fn push(&mut self, index: usize, row: [u64; N]) {
        self.0.push((index, row));
    }

    /// Appends the columns, of `rows` rows each and tagged from `first_tag` on, to a payload.
    pub fn encode(
        self,
        first_tag: usize,
        rows: usize,
        out: &mut Vec<u8>,
        breaks: &mut Vec<FrameBreak>,
    ) {
        if self.0.is_empty() {
            return;
        }
        let mut columns: [ColumnWriter; N] = std::array::from_fn(|_| ColumnWriter::default());
        let (mut batch, mut rest) = ([[0; N]; BATCH_ROWS], self.0.as_slice());
        for first in (0..rows).step_by(BATCH_ROWS) {
            let batch = &mut batch[..BATCH_ROWS.min(rows - first)];
            let count = rest.partition_point(|(index, _)| *index < first + batch.len());
            let (present, later) = rest.split_at(count);
            (present.iter()).for_each(|(index, row)| batch[index - first] = *row);
            extend_columns(&mut columns, batch);
            (present.iter()).for_each(|(index, _)| batch[index - first] = [0; N]);
            rest = later;
        }
        for (tag, column) in (first_tag..).zip(&mut columns) {
            column.finish(tag, out, breaks);
        }
    }
}
