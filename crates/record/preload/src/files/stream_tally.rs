//! What the program has done with a descriptor's stream since its last event.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicU64};

use wakeline_spool_format::StreamUse;

use crate::link::first_definition;

/// Which way a stream call moves bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// A larger transfer is not packed.
const PACKED_BYTES: u64 = 1 << 20;
/// Either half of a packed word is half full. The rest is room for the threads that add to it
/// before one of them has emptied it.
const NEARLY_FULL: u64 = 1 << 63 | 1 << 31;

static NEVER: AtomicU8 = AtomicU8::new(0);
/// Points at a byte that is 0 unless the process is known to have one thread.
static IS_ALONE: AtomicPtr<AtomicU8> = AtomicPtr::new((&raw const NEVER).cast_mut());

/// Finds glibc's own flag, which it has from release 2.32 and clears before a thread starts.
pub fn watch_threads() {
    if wakeline_arch::has_foreign_threads() {
        // glibc does not hear of these threads.
        IS_ALONE.store((&raw const NEVER).cast_mut(), Relaxed);
    } else if let Some(flag) = first_definition("__libc_single_threaded") {
        IS_ALONE.store(flag as *mut AtomicU8, Relaxed);
    }
}

/// Whether libc is sure that it has never started a thread.
#[inline(always)]
pub fn has_one_thread() -> bool {
    // SAFETY: the byte is a static of this library, of libc or of the executable.
    unsafe { &*IS_ALONE.load(Relaxed) }.load(Relaxed) != 0
}

/// All-zero bytes are a stream that has not been used.
#[repr(C)]
pub struct StreamTally {
    /// By direction, the transfers that the buffer served: their bytes in the high half and their
    /// number in the low half, so that one addition counts both.
    packed: [AtomicU64; 2],
    bytes: [AtomicU64; 2],
    /// The position as the program sees it, but for what is still packed.
    position: AtomicU64,
    read_end: AtomicU64,
    calls: [AtomicU32; 2],
    pub flushes: AtomicU32,
    seeks: AtomicU32,
    pub filenos: AtomicU32,
}

/// The value, leaving 0. Most are 0 already, and a load is far cheaper than a swap.
macro_rules! take {
    ($atomic:expr) => {
        match $atomic.load(Relaxed) {
            0 => 0,
            _ => $atomic.swap(0, Relaxed),
        }
    };
}

impl StreamTally {
    /// Counts a transfer, unless it is too large or it is time to [`Self::unpack`].
    #[inline(always)]
    pub fn pack(&self, direction: Direction, bytes: u64) -> bool {
        let (word, step) = (&self.packed[direction as usize], bytes << 32 | 1);
        let before = word.load(Relaxed);
        if bytes > PACKED_BYTES || before & NEARLY_FULL != 0 {
            return false;
        }
        // A locked addition costs more than all the rest of the interposer.
        match has_one_thread() {
            false => _ = word.fetch_add(step, Relaxed),
            true => word.store(before + step, Relaxed),
        }
        true
    }

    /// Moves the packed transfers to the wide counts, and returns how many they were.
    pub fn unpack(&self) -> u64 {
        let one = |direction| {
            let word = take!(self.packed[direction as usize]);
            if word != 0 {
                self.add(direction, word as u32, word >> 32);
            }
            u64::from(word as u32)
        };
        one(Direction::Read) + one(Direction::Write)
    }

    /// Counts transfers. What is packed came before them, and must have been unpacked.
    pub fn add(&self, direction: Direction, calls: u32, bytes: u64) {
        self.calls[direction as usize].fetch_add(calls, Relaxed);
        self.bytes[direction as usize].fetch_add(bytes, Relaxed);
        let end = self.position.fetch_add(bytes, Relaxed).wrapping_add(bytes);
        if direction == Direction::Read {
            self.read_end.fetch_max(end, Relaxed);
        }
    }

    /// Counts a seek, with the same condition as [`Self::add`].
    pub fn seek(&self, position: Option<u64>) {
        self.seeks.fetch_add(1, Relaxed);
        if let Some(position) = position {
            self.position.store(position, Relaxed);
        }
    }

    /// Whether it holds calls that no flush of the stream's buffer is going to report.
    pub fn has_unreported_calls(&self) -> bool {
        let [reads, writes] = self.packed.each_ref().map(|word| word.load(Relaxed));
        let counts = [&self.calls[0], &self.calls[1], &self.flushes, &self.seeks];
        writes == 0 && (reads != 0 || counts.iter().any(|count| count.load(Relaxed) != 0))
    }

    /// The wide counts, if there are any. They start again from 0.
    pub fn take(&self) -> Option<StreamUse> {
        let used = StreamUse {
            reads: take!(self.calls[Direction::Read as usize]),
            writes: take!(self.calls[Direction::Write as usize]),
            flushes: take!(self.flushes),
            seeks: take!(self.seeks),
            filenos: take!(self.filenos),
            bytes_read: take!(self.bytes[Direction::Read as usize]),
            bytes_written: take!(self.bytes[Direction::Write as usize]),
            read_end: take!(self.read_end),
        };
        (used != StreamUse::default()).then_some(used)
    }

    /// For a descriptor that is about to name another file.
    pub fn rewind(&self) {
        take!(self.position);
    }
}
