//! A tensor's elements, put together from its pieces one block at a time.

use wakeline_model::{Gap, Record, Source, Tensor};

use super::TensorRow;

/// A stretch of a tensor's bytes whose pieces are all in one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Extent {
    pub offset: u64,
    pub length: u64,
    pub block: usize,
}

/// Puts extents in order, and says whether they are exactly a tensor of `bytes`.
pub(super) fn tile(extents: &mut [Extent], bytes: Option<u64>) -> bool {
    extents.sort_unstable();
    let follow = |end: u64, it: &Extent| end.checked_add(it.length).filter(|_| it.offset == end);
    bytes.is_some() && extents.iter().try_fold(0, follow) == bytes
}

/// Reads the elements of an input's tensors. It keeps the last block, which neighbours share.
pub struct TensorData<'a> {
    source: &'a dyn Source,
    block: Option<usize>,
    records: Vec<Record>,
}

impl<'a> TensorData<'a> {
    /// `source` is the one that the rows came from.
    pub fn new(source: &'a dyn Source) -> Self {
        Self {
            source,
            block: None,
            records: Vec::new(),
        }
    }

    /// A whole tensor's bytes in row-major order, in stretches that each hold whole elements.
    /// An item is a gap if its block can no longer be read.
    pub fn read<'b>(
        &'b mut self,
        row: &'b TensorRow,
    ) -> impl Iterator<Item = Result<Vec<u8>, Gap>> + use<'a, 'b> {
        let mut carried = Vec::new();
        row.extents.iter().map(move |extent| {
            let mut bytes = std::mem::take(&mut carried);
            self.append(&row.tensor, extent, &mut bytes)?;
            carried = bytes.split_off(bytes.len() - bytes.len() % row.tensor.element.bytes());
            Ok(bytes)
        })
    }

    fn append(&mut self, tensor: &Tensor, extent: &Extent, out: &mut Vec<u8>) -> Result<(), Gap> {
        if self.block.take() != Some(extent.block) {
            self.source.read_records(extent.block, &mut self.records)?;
        }
        self.block = Some(extent.block);
        let (mut next, end) = (extent.offset, extent.offset + extent.length);
        for record in &self.records {
            if let Record::TensorPiece(piece) = record
                && (piece.series, piece.number, piece.offset)
                    == (tensor.series, tensor.number, next)
                && next < end
            {
                out.extend(&piece.bytes);
                next += piece.bytes.len() as u64;
            }
        }
        let changed = || Gap::new("damaged", "The input changed while it was read. Try again.");
        (next == end).then_some(()).ok_or_else(changed)
    }
}
