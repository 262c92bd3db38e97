//! What a transfer selected. The rules for asking are those of `questions`.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_spool_format::{MAX_RANK, PackedSelection};

use super::super::handles::Handle;
use super::questions::Query::*;
use super::questions::{Hdf5, ask};

impl Hdf5 {
    /// Packs the selection in a dataset's file space, and gives its count of elements.
    ///
    /// # Safety
    ///
    /// A transfer with these ids has just succeeded.
    #[inline(always)]
    pub unsafe fn select(
        self,
        (dataset, handle): (usize, &Handle),
        space: usize,
        packed: &mut PackedSelection,
    ) -> Option<u64> {
        const POINTS: usize = 1;
        const HYPERSLABS: usize = 2;
        match space {
            0 => {
                packed.all();
                return Some(self.elements(dataset, handle));
            }
            // `H5S_PLIST`, whose selection no function gives back.
            1 | 2 => return None,
            _ => {}
        }
        if let Some(elements) = self.select_box(handle, space, packed) {
            return Some(elements);
        }
        handle.box_rank.store(0, Relaxed);
        let kind = ask!(self, ask H5Sget_select_type(space))?;
        if kind == HYPERSLABS && ask!(self, ask H5Sis_regular_hyperslab(space))? > 0 {
            let mut arrays = [[MaybeUninit::<u64>::uninit(); MAX_RANK]; 3];
            // No block is empty, so the zeros that are left tell the rank without another call.
            let mut block = [0u64; MAX_RANK];
            let [start, count, stride] = arrays.each_mut().map(|it| it.as_mut_ptr());
            ask!(self, ask H5Sget_regular_hyperslab(space, start, stride, count, block.as_mut_ptr()))?;
            let rank = block.iter().take_while(|it| **it != 0).count();
            // SAFETY: the library has filled in that many of each.
            let value = |array: usize, at: usize| unsafe { arrays[array][at].assume_init() };
            let elements = packed.regular(rank, |at| {
                [value(0, at), value(1, at), value(2, at), block[at]]
            });
            if (0..rank).all(|at| value(1, at) == 1 || value(2, at) == block[at]) {
                handle.box_rank.store(rank, Relaxed);
            }
            return Some(elements);
        }
        let elements = ask!(self, ask_wide H5Sget_select_npoints(space))? as u64;
        match kind {
            _ if elements == 0 => {}
            POINTS => self.select_pieces(space, elements, packed)?,
            HYPERSLABS => self.select_pieces(
                space,
                ask!(self, ask_wide H5Sget_select_hyper_nblocks(space))? as u64,
                packed,
            )?,
            _ => packed.all(),
        }
        Some(elements)
    }

    /// The selection, if it is one box as the last one was. That takes two questions and not three, each
    /// of which costs a fifth of a small write where HDF5 has its lock.
    #[inline(always)]
    fn select_box(
        self,
        handle: &Handle,
        space: usize,
        packed: &mut PackedSelection,
    ) -> Option<u64> {
        let rank =
            Some(handle.box_rank.load(Relaxed)).filter(|rank| (1..=MAX_RANK).contains(rank))?;
        let elements = ask!(self, ask_wide H5Sget_select_npoints(space))? as u64;
        // An empty selection has no bounds, and all of the object is a selection of its own kind.
        (elements > 0 && elements != handle.elements.load(Relaxed)).then_some(())?;
        let (mut first, mut last) = ([0u64; MAX_RANK], [0u64; MAX_RANK]);
        ask!(self, ask H5Sget_select_bounds(space, first.as_mut_ptr(), last.as_mut_ptr()))?;
        let length = |at: usize| last[at].wrapping_sub(first[at]).wrapping_add(1);
        let volume = (0..rank).fold(1, |all: u64, at| all.saturating_mul(length(at)));
        (volume == elements).then(|| packed.regular(rank, |at| [first[at], 1, 1, length(at)]))
    }

    #[inline(never)]
    fn select_pieces(self, space: usize, pieces: u64, packed: &mut PackedSelection) -> Option<()> {
        let (mut first, mut last) = ([0u64; MAX_RANK], [0u64; MAX_RANK]);
        let rank = ask!(self, ask H5Sget_simple_extent_ndims(space))?;
        ask!(self, ask H5Sget_select_bounds(space, first.as_mut_ptr(), last.as_mut_ptr()))?;
        packed.irregular(pieces, first.get(..rank)?, &last);
        Some(())
    }
}
