//! Segments in about a fifth of their size, in runs that can be read alone, which zlib's cannot.
//!
//! Each is a byte that gives the widths of its numbers, and then the numbers. Most are small,
//! being differences from the segment before.

use wakeline_varint::{apply, difference};

/// A segment in the model's units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct TracedCall {
    /// Negative if unknown.
    pub offset: i64,
    pub bytes: u64,
    pub start_ns: u64,
    pub duration_ns: u64,
    pub tid: u32,
}

/// Numbers are written and read as whole words, which can reach this far past the last of them.
const SLACK: usize = 8;
const MOST_BYTES: usize = 1 + 5 * 8;
/// Bits 0 and 1 of the first byte are the class of the offset, 2 and 3 that of the start, and 4
/// and 5 that of the duration.
const WIDTHS: [usize; 4] = [0, 2, 4, 8];
const MASKS: [u64; 4] = [0, 0xffff, 0xffff_ffff, u64::MAX];
const NEW_SIZE: u8 = 1 << 6;
const NEW_THREAD: u8 = 1 << 7;

impl TracedCall {
    #[inline]
    fn end_offset(&self) -> u64 {
        self.offset.cast_unsigned().wrapping_add(self.bytes)
    }
}

/// Packs `transfers` into the start of `room`, which grows as needed.
pub(super) fn pack<'a>(transfers: &[TracedCall], room: &'a mut Vec<u8>) -> &'a [u8] {
    room.resize(room.len().max(transfers.len() * MOST_BYTES + SLACK), 0);
    let (mut before, mut size) = (TracedCall::default(), 0);
    for transfer in transfers {
        let (slot, mut used) = (&mut room[size..size + MOST_BYTES], 1);
        let mut put = |value: u64, width: usize| {
            slot[used..used + 8].copy_from_slice(&value.to_le_bytes());
            used += width;
        };
        let jump = difference(transfer.offset.cast_unsigned(), before.end_offset());
        let wait = difference(transfer.start_ns, before.start_ns);
        let mut shape = 0;
        for (nth, value) in [jump, wait, transfer.duration_ns].into_iter().enumerate() {
            let class = MASKS.iter().filter(|&&mask| value > mask).count();
            put(value, WIDTHS[class]);
            shape |= (class as u8) << (2 * nth);
        }
        if transfer.bytes != before.bytes {
            put(transfer.bytes, 8);
            shape |= NEW_SIZE;
        }
        if transfer.tid != before.tid {
            put(transfer.tid.into(), 4);
            shape |= NEW_THREAD;
        }
        slot[0] = shape;
        (before, size) = (*transfer, size + used);
    }
    &room[..size + SLACK]
}

/// The first `count` transfers in what [`pack`] gave.
pub(super) fn unpack(packed: &[u8], count: u64) -> impl Iterator<Item = TracedCall> {
    let (mut last, mut at) = (TracedCall::default(), 0);
    (0..count as usize).map(move |_| {
        let shape = packed[at];
        at += 1;
        let mut take = |class: u8| {
            let word = packed[at..].first_chunk().expect("the slack holds a word");
            at += WIDTHS[usize::from(class & 3)];
            u64::from_le_bytes(*word) & MASKS[usize::from(class & 3)]
        };
        last.offset = apply(take(shape), last.end_offset()).cast_signed();
        last.start_ns = apply(take(shape >> 2), last.start_ns);
        last.duration_ns = take(shape >> 4);
        if shape & NEW_SIZE != 0 {
            last.bytes = take(3);
        }
        if shape & NEW_THREAD != 0 {
            last.tid = take(2) as u32;
        }
        last
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_come_back() {
        let edges = (0..64).flat_map(|bit| [1u64 << bit, (1 << bit) - 1, 0, u64::MAX << bit]);
        let edges: Vec<_> = edges.collect();
        let transfer = |n: usize| TracedCall {
            offset: edges[n % 256].cast_signed(),
            bytes: edges[n / 3 % 256],
            start_ns: edges[n * 7 % 256],
            duration_ns: edges[n * 11 % 256],
            tid: edges[n / 5 % 256] as u32,
        };
        let transfers: Vec<_> = (0..2000).map(transfer).collect();
        for count in [1, 2, 3, 2000] {
            let packed = pack(&transfers[..count], &mut Vec::new()).to_vec();
            assert!(unpack(&packed, count as u64).eq(transfers[..count].iter().copied()));
        }
    }
}
