//! Where a ring's queues are, and how far they have been read.

use core::ffi::c_int;
use core::ops::Range;
use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use wakeline_recorder::{control, process_id, sys};

use super::note_gap;
use super::requests::{self, Requests};
use crate::keyed::Keyed;

const SETUP_SQPOLL: u32 = 1 << 1;
const SETUP_SQE128: u32 = 1 << 10;
const SETUP_CQE32: u32 = 1 << 11;
const SETUP_NO_MMAP: u32 = 1 << 14;
const SETUP_REGISTERED_FD_ONLY: u32 = 1 << 15;
const SETUP_NO_SQARRAY: u32 = 1 << 16;
/// Later flags may change the layout.
const SETUP_KNOWN: u32 = (1 << 18) - 1;
const FEATURE_SINGLE_MMAP: u32 = 1;
const OFFSET_OF_ENTRIES: i64 = 0x1000_0000;

/// The kernel's `struct io_uring_params`.
#[repr(C)]
pub struct Parameters {
    entries: [u32; 2],
    flags: u32,
    polling: [u32; 2],
    features: u32,
    others: [u32; 4],
    submissions: Offsets,
    completions: Offsets,
}

#[repr(C)]
struct Offsets {
    head: u32,
    tail: u32,
    others: [u32; 3],
    /// Only for completions.
    results: u32,
    /// Only for submissions.
    indexes: u32,
    reserved: u32,
    user_address: usize,
}

/// One of the three parts of a ring's memory.
struct Part {
    /// 0 until it is mapped.
    start: AtomicUsize,
    bytes: AtomicUsize,
}

/// How the program names a ring: by a descriptor, or by a place in the calling thread's table.
#[derive(Clone, Copy)]
pub struct Handle(usize);

// SAFETY: zero bytes are a null pointer.
static HANDLES: Keyed<AtomicPtr<Ring>> = unsafe { Keyed::zeroed() };
// SAFETY: zero bytes are a ring that has ended.
static RINGS: Keyed<Ring> = unsafe { Keyed::zeroed() };

impl Handle {
    pub fn new(number: c_int, is_registered: bool) -> Self {
        let thread = if is_registered {
            wakeline_arch::thread_pointer() as usize
        } else {
            1
        };
        Self(thread.wrapping_add(number as u32 as usize))
    }

    pub fn ring(self) -> Option<&'static Ring> {
        // SAFETY: rings never move.
        unsafe { HANDLES.find(self.0).next()?.load(Acquire).as_ref() }
    }

    pub fn set(self, ring: Option<&'static Ring>) -> Option<()> {
        let entry = HANDLES
            .find(self.0)
            .next()
            .or_else(|| HANDLES.insert(self.0))?;
        entry.store(ring.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
        Some(())
    }
}

pub struct Ring {
    key: AtomicUsize,
    flags: AtomicU32,
    /// The process that set it up, or has submitted to it since.
    user: AtomicU32,
    /// The submission queue, the completion queue, and the requests themselves.
    parts: [Part; 3],
    /// For each queue: its length, the offset of its tail and of its entries, and how far it has been read.
    lengths: [AtomicU32; 2],
    tails: [AtomicU32; 2],
    entries: [AtomicU32; 2],
    read: [AtomicU32; 2],
    /// The offset of the count of requests that the kernel has taken.
    head: AtomicU32,
    /// How many threads are reading its memory.
    readers: AtomicU32,
    pub requests: Requests,
}

const SUBMISSIONS: usize = 0;
const COMPLETIONS: usize = 1;
const REQUESTS: usize = 2;

/// # Safety
///
/// `address` is that of a counter in a ring's memory.
unsafe fn counter(address: usize) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(address as *mut u32) }.load(Acquire)
}

impl Ring {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        RINGS.values()
    }

    /// Follows the ring that `io_uring_setup` has given `number` to, if that can be done.
    pub fn add(number: c_int, given: &Parameters) -> Option<()> {
        static LAST_KEY: AtomicUsize = AtomicUsize::new(0);
        let has = |flag| given.flags & flag != 0;
        let handle = Handle::new(number, has(SETUP_REGISTERED_FD_ONLY));
        handle.set(None);
        if has(SETUP_SQPOLL | !SETUP_KNOWN) || given.features & FEATURE_SINGLE_MMAP == 0 {
            return None;
        }
        let key = LAST_KEY.fetch_add(1, Relaxed) + 1;
        let ring: &'static Self = RINGS.insert(key)?;
        let (submissions, completions) = (&given.submissions, &given.completions);
        let set = |places: &[AtomicU32; 2], values: [u32; 2]| {
            (places.iter().zip(values)).for_each(|(place, value)| place.store(value, Relaxed))
        };
        ring.key.store(key, Relaxed);
        ring.user.store(sys::pid(), Relaxed);
        ring.flags.store(given.flags, Relaxed);
        ring.head.store(submissions.head, Relaxed);
        set(&ring.lengths, given.entries);
        set(&ring.tails, [submissions.tail, completions.tail]);
        set(&ring.entries, [submissions.indexes, completions.results]);
        set(&ring.read, [0, 0]);
        let [requests, results] = given.entries.map(|length| length as usize);
        let queues_end = completions.results as usize + results * ring.entry_bytes(COMPLETIONS);
        let indexes_end = if has(SETUP_NO_SQARRAY) {
            completions.results as usize
        } else {
            submissions.indexes as usize + 4 * requests
        };
        let sizes = [
            indexes_end,
            queues_end,
            requests * ring.entry_bytes(REQUESTS),
        ];
        let starts = [
            completions.user_address,
            completions.user_address,
            submissions.user_address,
        ];
        for ((part, bytes), start) in ring.parts.iter().zip(sizes).zip(starts) {
            part.bytes.store(bytes, Relaxed);
            part.start
                .store(if has(SETUP_NO_MMAP) { start } else { 0 }, Release);
        }
        ring.requests.files.clear();
        ring.requests.in_flight.prepare(results)?;
        handle.set(Some(ring))
    }

    fn entry_bytes(&self, part: usize) -> usize {
        let (bytes, doubling) = if part == REQUESTS {
            (64, SETUP_SQE128)
        } else {
            (16, SETUP_CQE32)
        };
        bytes << u32::from(self.flags.load(Relaxed) & doubling != 0)
    }

    /// Both queues are in one piece, of which a program may map each apart.
    pub fn mapped(&self, offset: i64, pages: Range<usize>) {
        let parts = match offset {
            0..OFFSET_OF_ENTRIES => &self.parts[..REQUESTS],
            OFFSET_OF_ENTRIES => &self.parts[REQUESTS..],
            _ => &[],
        };
        for part in parts
            .iter()
            .filter(|part| part.bytes.load(Relaxed) <= pages.len())
        {
            _ = part
                .start
                .compare_exchange(0, pages.start, Release, Relaxed);
        }
    }

    fn extents(&self) -> impl Iterator<Item = Range<usize>> {
        let extent = |part: &Part| {
            Some(part.start.load(Acquire))
                .filter(|it| *it != 0)
                .map(|it| it..it + part.bytes.load(Relaxed))
        };
        self.parts.iter().filter_map(extent)
    }

    pub fn lies_in(&self, pages: &Range<usize>) -> bool {
        self.extents()
            .any(|it| it.start < pages.end && pages.start < it.end)
    }

    /// Whether its memory is still there, as it may have been unmapped unseen.
    fn is_readable(&self) -> bool {
        // SAFETY: the bytes are not used.
        self.extents()
            .all(|it| unsafe { crate::memory::bytes(it.start as _, it.len()) }.is_some())
    }

    /// Runs `work` with the addresses of the parts, which stay mapped meanwhile.
    #[inline(always)]
    fn reading(&self, work: impl FnOnce([usize; 3])) {
        self.readers.fetch_add(1, SeqCst);
        let starts = self.parts.each_ref().map(|part| part.start.load(SeqCst));
        if !starts.contains(&0) {
            work(starts);
        }
        self.readers.fetch_sub(1, Release);
    }

    /// Stops following the ring, whose memory is about to go.
    #[cold]
    pub fn end(&'static self) {
        /// A reader may have been interrupted by the caller, or be a thread that a fork left behind.
        const MOST_TURNS: usize = 100_000;
        self.collect_last();
        self.parts
            .iter()
            .for_each(|part| part.start.store(0, SeqCst));
        for _ in (0..MOST_TURNS).take_while(|_| self.readers.load(SeqCst) != 0) {
            // SAFETY: no arguments.
            _ = unsafe { sys::call(libc::SYS_sched_yield, []) };
        }
        for handle in HANDLES.values() {
            _ = handle.compare_exchange(
                ptr::from_ref(self).cast_mut(),
                ptr::null_mut(),
                AcqRel,
                Relaxed,
            );
        }
        let key = self.key.load(Relaxed);
        RINGS.find(key).for_each(|entry| _ = entry.remove(key));
    }

    /// Visits the places in a queue from how far it has been read to its tail, each in one thread only.
    /// Those before `oldest(tail)` have been reused.
    #[inline(always)]
    fn advance(
        &self,
        queue: usize,
        start: usize,
        oldest: impl FnOnce(u32) -> u32,
        mut visit: impl FnMut(usize),
    ) {
        // SAFETY: the kernel gave the offset.
        let tail = unsafe { counter(start + self.tails[queue].load(Relaxed) as usize) };
        let (oldest, length) = (oldest(tail), self.lengths[queue].load(Relaxed));
        let is_before = |a: u32, b: u32| (a.wrapping_sub(b) as i32) < 0;
        let claim = |read| is_before(read, tail).then_some(tail);
        let Ok(mut next) = self.read[queue].fetch_update(AcqRel, Relaxed, claim) else {
            return;
        };
        if is_before(next, oldest) {
            note_gap();
            next = oldest;
        }
        for count in 0..tail.wrapping_sub(next).min(length) {
            visit((next.wrapping_add(count) & (length - 1)) as usize);
        }
    }

    /// Records the requests that wait for the kernel.
    #[inline(never)]
    pub fn announce(&self) {
        let mut is_mapped = false;
        if self.user.swap(process_id(), Relaxed) != process_id() {
            control().inspect(|it| it.header().known_rings.add_process(process_id()));
        }
        self.reading(|[queue, _, requests]| {
            is_mapped = true;
            let indexes = (queue + self.entries[SUBMISSIONS].load(Relaxed) as usize) as *const u32;
            // SAFETY: the kernel gave the offsets, and each index is within its length.
            unsafe {
                let head = |_| counter(queue + self.head.load(Relaxed) as usize);
                self.advance(SUBMISSIONS, queue, head, |place| {
                    let index = match self.flags.load(Relaxed) & SETUP_NO_SQARRAY {
                        0 => indexes.add(place).read_volatile() as usize,
                        _ => place,
                    };
                    if index < self.lengths[SUBMISSIONS].load(Relaxed) as usize {
                        requests::submit(
                            &self.requests,
                            &*((requests + index * self.entry_bytes(REQUESTS)) as *const _),
                        );
                    }
                });
            }
        });
        if !is_mapped {
            note_gap();
        }
    }

    /// The same as [`Self::collect`], for a ring that is not being entered. A child that has only
    /// inherited it would find its parent's results there.
    pub fn collect_last(&self) {
        if self.user.load(Relaxed) == sys::pid() && self.is_readable() {
            self.collect();
        }
    }

    /// Records the results that have come. They stay in the queue for a while after the program has taken them.
    #[inline(never)]
    pub fn collect(&self) {
        self.reading(|[_, queue, _]| {
            let results = queue + self.entries[COMPLETIONS].load(Relaxed) as usize;
            let oldest = |tail: u32| tail.wrapping_sub(self.lengths[COMPLETIONS].load(Relaxed));
            self.advance(COMPLETIONS, queue, oldest, |place| {
                let result = (results + place * self.entry_bytes(COMPLETIONS))
                    as *const requests::Completion;
                // SAFETY: the kernel gave the offset, and the place is within the queue's length.
                requests::complete(&self.requests, &unsafe { result.read_volatile() });
            });
        });
    }
}
