//! Where the slots of a spool lie.

use core::ops::Range;

/// Slot sizes. A shard starts in the smallest and moves up, so that thousands of short processes
/// fit in the spool and a busy thread rarely changes segment. Where a page is larger, so is the slot.
pub const SIZE_CLASSES: [usize; 3] = [8 << 10, 64 << 10, 512 << 10];

/// The least room that gives a spool a control page and a slot.
pub fn min_spool_bytes(page_bytes: usize) -> u64 {
    (page_bytes + SIZE_CLASSES[0].max(page_bytes)) as u64
}

/// Bounds the table of slot states, which every traced process maps.
pub const MAX_SLOTS_IN_CLASS: u64 = 1 << 16;

/// With fewer slots than this in a class, smaller slots recycle better.
const MIN_SLOTS_IN_CLASS: u64 = 6;

/// Each class takes one part in so many of the room that the larger ones leave. Most goes to small
/// slots, as every thread that has recorded anything holds one for as long as it lives.
const SHARES: [u64; 3] = [1, 6, 4];

/// A slot's position in the table of slot states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

/// How a spool file is divided: the control area, then the slots of each class in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Geometry {
    slots: [u32; 3],
    control_bytes: u32,
    page_bytes: u32,
}

impl Geometry {
    /// Divides `limit` bytes, of which the control area needs `fixed` and one for each slot.
    /// Returns `None` if no slot fits.
    pub(crate) fn within(limit: u64, fixed: usize, page_bytes: usize) -> Option<Self> {
        let most_slots = (limit / SIZE_CLASSES[0] as u64).min(3 * MAX_SLOTS_IN_CLASS);
        let control_bytes = (fixed as u64 + most_slots).next_multiple_of(page_bytes as u64);
        let mut room = limit.checked_sub(control_bytes)?;
        let mut geometry = Self {
            slots: [0; 3],
            control_bytes: control_bytes.try_into().ok()?,
            page_bytes: page_bytes.try_into().ok()?,
        };
        for class in (0..3).rev() {
            let size = geometry.slot_bytes(class) as u64;
            let count = (room / SHARES[class] / size).min(MAX_SLOTS_IN_CLASS);
            if class == 0 || count >= MIN_SLOTS_IN_CLASS {
                geometry.slots[class] = count as u32;
                room -= count * size;
            }
        }
        (geometry.slots[0] > 0).then_some(geometry)
    }

    /// Whether a geometry read from a file leaves `fixed` bytes and its slot table room.
    pub(crate) fn is_sound(&self, fixed: usize) -> bool {
        self.slots
            .iter()
            .all(|n| u64::from(*n) <= MAX_SLOTS_IN_CLASS)
            && matches!(self.page_bytes, 0x1000 | 0x4000 | 0x1_0000)
            && self.control_bytes.is_multiple_of(self.page_bytes)
            && fixed + self.slot_count() <= self.control_bytes()
    }

    /// The size of the control area, a whole number of pages.
    pub fn control_bytes(&self) -> usize {
        self.control_bytes as usize
    }

    /// The size of each slot of a class, a whole number of pages.
    pub fn slot_bytes(&self, class: usize) -> usize {
        SIZE_CLASSES[class].max(self.page_bytes as usize)
    }

    /// The size of the whole file.
    pub fn file_bytes(&self) -> u64 {
        self.class_offset(SIZE_CLASSES.len())
    }

    /// The number of slots in all classes.
    pub fn slot_count(&self) -> usize {
        self.slots.iter().map(|n| *n as usize).sum()
    }

    /// The slots of one size class.
    pub fn class_slots(&self, class: usize) -> Range<u32> {
        let first = self.slots[..class].iter().sum();
        first..first + self.slots[class]
    }

    /// The last slots of a large class, which are kept for records that fit no smaller one. Idle
    /// threads could otherwise hold them all.
    pub fn reserve(&self, class: usize) -> Range<u32> {
        let end = self.class_slots(class).end;
        end - self.slots[class].div_ceil(8) * u32::from(class > 0)..end
    }

    /// Whether any slot is larger than `bytes`.
    pub fn has_slot_above(&self, bytes: usize) -> bool {
        (0..SIZE_CLASSES.len()).any(|class| self.slots[class] > 0 && self.slot_bytes(class) > bytes)
    }

    /// The size class of a slot.
    pub fn class_of(&self, slot: Slot) -> usize {
        usize::from(slot.0 >= self.slots[0]) + usize::from(slot.0 >= self.slots[0] + self.slots[1])
    }

    /// A slot's bytes within the file.
    pub fn extent(&self, slot: Slot) -> Range<u64> {
        let class = self.class_of(slot);
        let size = self.slot_bytes(class) as u64;
        let within = u64::from(slot.0 - self.class_slots(class).start);
        let start = self.class_offset(class) + within * size;
        start..start + size
    }

    fn class_offset(&self, class: usize) -> u64 {
        let bytes = |class| u64::from(self.slots[class]) * self.slot_bytes(class) as u64;
        u64::from(self.control_bytes) + (0..class).map(bytes).sum::<u64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_tile_the_file_within_the_limit() {
        let cases = |page| {
            [min_spool_bytes(page), 200_000, 1 << 20, 256 << 20, 1 << 40].map(|limit| (limit, page))
        };
        for (limit, page) in [4 << 10, 16 << 10, 64 << 10].into_iter().flat_map(cases) {
            let geometry = Geometry::within(limit, 500, page).unwrap();
            assert!(geometry.is_sound(500));
            let mut end = geometry.control_bytes() as u64;
            for slot in 0..geometry.slot_count() as u32 {
                let extent = geometry.extent(Slot(slot));
                assert_eq!((extent.start, end % page as u64), (end, 0));
                end = extent.end;
            }
            assert_eq!(end, geometry.file_bytes());
            assert!(end <= limit);
        }
    }

    #[test]
    fn a_limit_without_room_for_a_slot_is_refused() {
        assert_eq!(Geometry::within(min_spool_bytes(4096) - 1, 500, 4096), None);
    }
}
