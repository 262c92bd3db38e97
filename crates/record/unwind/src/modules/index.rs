//! An `.eh_frame_hdr` for a program that was linked without one, as `gcc -static` does.

use core::slice;

use gimli::{BaseAddresses, CieOrFde, EhFrame, NativeEndian, UnwindSection, constants};

use super::LoadedModule;
use crate::heap;

impl LoadedModule {
    /// Makes an index of the `.eh_frame` that has this link-time address and size, unless there is one.
    pub fn index_frames(&mut self, address: u64, bytes: usize) -> Option<()> {
        /// A length, a pointer back, an address and a size.
        const LEAST_ENTRY_BYTES: usize = 16;
        /// The version and three encodings take half a word, and the section and the count follow.
        const HEADER_WORDS: usize = 3;
        if self.unwind_index().is_some() {
            return Some(());
        }
        let start = self.bias.wrapping_add(address);
        let section = EhFrame::new(self.bytes_from(start)?.get(..bytes)?, NativeEndian);
        let bases = BaseAddresses::default().set_eh_frame(start);
        let room = HEADER_WORDS + 2 * (bytes / LEAST_ENTRY_BYTES);
        // SAFETY: the block is new, and is never freed.
        let words =
            unsafe { slice::from_raw_parts_mut(heap::map(8 * room)?.cast::<u64>().as_ptr(), room) };
        let (header, rest) = words.split_at_mut(HEADER_WORDS);
        let (rows, mut count) = (rest.as_chunks_mut::<2>().0, 0);
        let mut entries = section.entries(&bases);
        while let Some(entry) = entries.next().ok()? {
            if let CieOrFde::Fde(entry) = entry
                && let Ok(entry) = entry.parse(EhFrame::cie_from_offset)
                && entry.len() > 0
            {
                *rows.get_mut(count)? = [entry.initial_address(), start + entry.offset() as u64];
                count += 1;
            }
        }
        rows[..count].sort_unstable_by_key(|row| row[0]);
        let word = constants::DW_EH_PE_udata8.0;
        let first = u64::from_ne_bytes([0, 0, 0, 0, 1, word, word, word]);
        header.copy_from_slice(&[first, start, count as u64]);
        // SAFETY: those are the words' own bytes.
        let index =
            unsafe { slice::from_raw_parts(words.as_ptr().cast(), 8 * (HEADER_WORDS + 2 * count)) };
        self.own_index = index.get(4..);
        Some(())
    }
}
