//! The start of a spool file: settings, counters and the state of every slot.
//!
//! Any party can be killed at any instruction, so every change is a single atomic operation and
//! nothing is ever locked.

use core::ptr::NonNull;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::{
    ChangeCounter, Geometry, KnownRings, Namespaces, RecordKind, Requests, SIZE_CLASSES,
    SharedPosition, SiteCache, Slot, SlotState, StateCell,
};

/// The last byte is the version of everything in this crate, call numbers included.
const MAGIC: [u8; 8] = *b"WAKESPL\x0a";

/// What timestamps in the spool count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor's cycle counter.
    Cycles,
    /// Nanoseconds of `CLOCK_MONOTONIC`.
    Monotonic,
}

/// Why a record was dropped. SDKs pass these numbers to the recorder, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropCause {
    /// Every slot was in use.
    SpoolLimit,
    /// The spool's file system had no room.
    DiskFull,
    /// The process could not map more memory.
    NoMemory,
    /// Too many calls were in progress on one thread at once.
    Nesting,
    /// The program described something impossible.
    Invalid,
    /// It would have exceeded a budget that the program set.
    Budget,
    /// Its thread was already ending.
    Teardown,
    /// It ended something that had not begun.
    Unbalanced,
}

impl DropCause {
    /// Every cause.
    pub const ALL: [Self; 8] = [
        Self::SpoolLimit,
        Self::DiskFull,
        Self::NoMemory,
        Self::Nesting,
        Self::Invalid,
        Self::Budget,
        Self::Teardown,
        Self::Unbalanced,
    ];
}

/// What the launcher decides for every traced process.
#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    /// Tells this spool from any other that might appear under the same name.
    pub nonce: u64,
    /// What timestamps count.
    pub clock: Clock,
    /// Whether to record call stacks.
    pub stacks: bool,
    /// Whether to sample the threads' time on a core.
    pub samples: bool,
    /// See [`Header::has_sandbox`], which starts as this.
    pub has_sandbox: bool,
    /// Likewise.
    pub forbids_loading: bool,
    /// Whether to leave the secrets on command lines unmasked.
    pub keeps_arguments: bool,
    /// Whether the node has a Lustre client, and so files may have stripes.
    pub has_lustre: bool,
    /// The `--include` patterns, each followed by a zero byte.
    pub include: &'a [u8],
    /// The `--exclude` patterns, likewise.
    pub exclude: &'a [u8],
}

/// The fixed part of the control area. The patterns follow it, then the slot states, and then the
/// [`SiteCache`].
#[repr(C)]
pub struct Header {
    magic: [u8; 8],
    nonce: u64,
    geometry: Geometry,
    cycles: u16,
    has_lustre: u16,
    stacks: u8,
    samples: u8,
    keeps_arguments: u16,
    include_bytes: u32,
    exclude_bytes: u32,
    site_words: u32,
    /// The rings that need no gap for being there.
    pub known_rings: KnownRings,
    /// Nonzero once the log is sealed: recorders that are still alive then stop.
    pub sealed: AtomicU32,
    /// Has 1 once a process of the job may be under a seccomp filter that forbids the
    /// calls of `wakeline_arch::OPTIONAL_CALLS`, and 2 for the calls of `wakeline_loader`.
    pub has_sandbox: AtomicU32,
    /// What recorders and the sealer wait for.
    pub requests: Requests,
    /// The last [`SegmentInfo::image`](crate::SegmentInfo::image) handed out.
    pub last_image: AtomicU32,
    /// How many series of tasks have been handed out.
    pub series: AtomicU32,
    /// How long recorders have waited for slots, summed over their threads.
    pub waited_ns: AtomicU64,
    /// The last number handed to a segment.
    pub last_segment: AtomicU64,
    /// The sealer's latest estimate of nanoseconds a tick, as the bits of an `f64`.
    pub tick_ns: AtomicU64,
    /// The last number handed to a [stretch](crate::ProcessEvent::StretchBegan).
    pub last_stretch: AtomicU64,
    /// The pid namespaces that traced processes have made.
    pub namespaces: Namespaces,
    /// For each size class, how many of its slots have ever been claimed.
    reached: [AtomicU32; 3],
    drops: [[AtomicU64; DropCause::ALL.len()]; RecordKind::ALL.len()],
}

impl Header {
    /// How long the records of a job that may be killed without warning stay in open segments.
    pub const FLUSH_INTERVAL: core::time::Duration = core::time::Duration::from_millis(500);

    fn fixed_bytes(&self) -> usize {
        size_of::<Self>() + self.include_bytes as usize + self.exclude_bytes as usize
    }

    /// The layout of the file, if this is a spool that this version can use.
    pub fn geometry(&self) -> Option<Geometry> {
        (self.magic == MAGIC && self.geometry.is_sound(self.fixed_bytes())).then_some(self.geometry)
    }

    /// See [`Settings::nonce`].
    pub fn nonce(&self) -> u64 {
        self.nonce
    }

    /// How many ticks take between `ns` and twice that. It uses no floating point, which would raise
    /// the traced program's flags.
    pub fn ticks_in(&self, ns: u32) -> u64 {
        const EXPONENT_OF_ONE: u64 = 1f64.to_bits() >> 52;
        let exponent = self.tick_ns.load(Ordering::Relaxed) >> 52;
        let halvings = (exponent + 16).saturating_sub(EXPONENT_OF_ONE);
        (u64::from(ns) << 16).unbounded_shr(halvings as u32)
    }

    /// The count of records of one kind dropped for one cause.
    pub fn drops(&self, kind: RecordKind, cause: DropCause) -> &AtomicU64 {
        &self.drops[kind as usize][cause as usize]
    }
}

/// A mapped control area.
#[derive(Clone, Copy)]
pub struct Control {
    header: NonNull<Header>,
}

// SAFETY: everything reachable through a `Control` is either atomic or never written after `create`.
unsafe impl Send for Control {}
// SAFETY: as for `Send`.
unsafe impl Sync for Control {}

impl Control {
    /// The layout of a spool of at most `limit` bytes; `None` if that is too little.
    pub fn plan(limit: u64, page_bytes: usize, settings: &Settings) -> Option<Geometry> {
        let patterns = settings.include.len() + settings.exclude.len();
        // They also get the states of the slots that are not made, which grow with the limit.
        let seek_counters = 256;
        let sites = SiteCache::words_for(limit) * size_of::<u64>();
        Geometry::within(
            limit,
            size_of::<Header>() + patterns + sites + seek_counters,
            page_bytes,
        )
    }

    /// Writes a new control area.
    ///
    /// # Safety
    ///
    /// `geometry` comes from [`Self::plan`] for these settings. `base` is page-aligned, points to
    /// `geometry.control_bytes()` zero bytes that nobody else uses yet, and outlives the result.
    pub unsafe fn create(base: NonNull<u8>, geometry: Geometry, settings: &Settings) -> Self {
        let header = base.cast::<Header>();
        // SAFETY: zero bytes are a valid `Header`, and `plan` left room for the patterns after it.
        unsafe {
            let fields = &mut *header.as_ptr();
            fields.nonce = settings.nonce;
            fields.geometry = geometry;
            fields.has_lustre = settings.has_lustre.into();
            fields.cycles = u16::from(settings.clock == Clock::Cycles);
            fields.samples = settings.samples.into();
            fields.has_sandbox = AtomicU32::new(
                u32::from(settings.has_sandbox) | u32::from(settings.forbids_loading) << 1,
            );
            fields.stacks = settings.stacks.into();
            fields.keeps_arguments = settings.keeps_arguments.into();
            fields.include_bytes = settings.include.len() as u32;
            fields.exclude_bytes = settings.exclude.len() as u32;
            fields.site_words = SiteCache::words_for(geometry.file_bytes()) as u32;
            fields.magic = MAGIC;
            let mut next = header.add(1).cast::<u8>().as_ptr();
            for patterns in [settings.include, settings.exclude] {
                next.copy_from_nonoverlapping(patterns.as_ptr(), patterns.len());
                next = next.add(patterns.len());
            }
        }
        Self { header }
    }

    /// Uses an existing control area.
    ///
    /// # Safety
    ///
    /// `header` has a [`Header::geometry`], whose `control_bytes()` are mapped there for as long
    /// as the result is used.
    pub unsafe fn at(header: NonNull<Header>) -> Self {
        Self { header }
    }

    /// The fixed fields.
    #[inline]
    pub fn header(&self) -> &Header {
        // SAFETY: the constructors require the area to stay mapped.
        unsafe { self.header.as_ref() }
    }

    /// The layout of the file.
    pub fn geometry(&self) -> Geometry {
        self.header().geometry
    }

    /// What the launcher decided.
    pub fn settings(&self) -> Settings<'_> {
        let header = self.header();
        let length = header.fixed_bytes() - size_of::<Header>();
        // SAFETY: a sound geometry has room for the patterns, and they are never rewritten.
        let patterns =
            unsafe { core::slice::from_raw_parts(self.header.add(1).cast().as_ptr(), length) };
        let (include, exclude) = patterns.split_at(header.include_bytes as usize);
        Settings {
            nonce: header.nonce,
            clock: match header.cycles {
                0 => Clock::Monotonic,
                _ => Clock::Cycles,
            },
            stacks: header.stacks != 0,
            samples: header.samples != 0,
            has_sandbox: header.has_sandbox.load(Ordering::SeqCst) & 1 != 0,
            forbids_loading: header.has_sandbox.load(Ordering::SeqCst) & 2 != 0,
            has_lustre: header.has_lustre != 0,
            keeps_arguments: header.keeps_arguments != 0,
            include,
            exclude,
        }
    }

    fn states(&self) -> &[StateCell] {
        let header = self.header();
        // SAFETY: a sound geometry has room for one byte a slot after the fixed part.
        unsafe {
            let first = self.header.cast::<StateCell>().add(header.fixed_bytes());
            core::slice::from_raw_parts(first.as_ptr(), header.geometry.slot_count())
        }
    }

    /// Where the slot states end, and where the cache of sites does.
    #[inline]
    fn site_room(&self) -> (usize, usize) {
        let header = self.header();
        let start = (header.fixed_bytes() + header.geometry.slot_count())
            .next_multiple_of(size_of::<u64>());
        let end = start + header.site_words as usize * size_of::<u64>();
        let limit = header.geometry.control_bytes();
        (start.min(limit), end.min(limit))
    }

    /// What recorders have found in the objects that they loaded.
    pub fn sites(&self) -> SiteCache<'_> {
        let (start, end) = self.site_room();
        let count = (end - start) / size_of::<u64>();
        // SAFETY: the words are aligned, lie within the area, and have no other use.
        SiteCache(unsafe {
            core::slice::from_raw_parts(self.header.byte_add(start).cast().as_ptr(), count)
        })
    }

    /// Where the cache of sites ends, and where the shared positions begin: they get the last quarter.
    #[inline]
    fn spare_room(&self) -> (usize, usize) {
        let (header, size) = (self.header(), size_of::<SharedPosition>());
        let (_, start) = self.site_room();
        let end = header.geometry.control_bytes();
        (start, end - end.saturating_sub(start) / 4 / size * size)
    }

    /// The places in which recorders follow the positions of descriptors that they share.
    pub fn shared_positions(&self) -> &[SharedPosition] {
        let (_, first) = self.spare_room();
        let count = (self.geometry().control_bytes() - first) / size_of::<SharedPosition>();
        // SAFETY: they are aligned as the area's end is, lie within it, and have no other use.
        unsafe { core::slice::from_raw_parts(self.header.byte_add(first).cast().as_ptr(), count) }
    }

    /// The rest of the control area, in which recorders count seeks on descriptors that they share.
    pub fn seek_counters(&self) -> &[ChangeCounter] {
        let ((start, end), size) = (self.spare_room(), size_of::<ChangeCounter>());
        let first = start.div_ceil(size);
        let count = (end / size).saturating_sub(first);
        // SAFETY: the words are aligned, lie within the area, and have no other use.
        unsafe { core::slice::from_raw_parts(self.header.cast().add(first).as_ptr(), count) }
    }

    /// Claims a free slot of at least `bytes`, of the class `preferred` or else the nearest to it.
    /// Low slots go first, so that a job keeps reusing the same few pages.
    pub fn claim(&self, preferred: usize, bytes: usize) -> Option<Slot> {
        let classes = (preferred..SIZE_CLASSES.len()).chain((0..preferred).rev());
        let geometry = self.geometry();
        classes
            .filter(|class| geometry.slot_bytes(*class) >= bytes)
            .find_map(|class| self.claim_in(class, bytes > geometry.slot_bytes(0)))
    }

    fn claim_in(&self, class: usize, may_use_reserve: bool) -> Option<Slot> {
        let mut slots = self.geometry().class_slots(class);
        if !may_use_reserve {
            slots.end = self.geometry().reserve(class).start;
        }
        let states = self
            .states()
            .get(slots.start as usize..slots.end as usize)?;
        let within = states.iter().position(StateCell::claim)? as u32;
        self.header().reached[class].fetch_max(within + 1, Ordering::Relaxed);
        Some(Slot(slots.start + within))
    }

    /// Moves a slot on, publishing everything written to it before.
    pub fn set_state(&self, slot: Slot, state: SlotState) {
        if let Some(cell) = self.states().get(slot.0 as usize) {
            cell.set(state);
        }
    }

    /// A slot's state.
    pub fn state(&self, slot: Slot) -> &StateCell {
        &self.states()[slot.0 as usize]
    }

    /// The slots that have ever been claimed.
    pub fn used_slots(&self) -> impl Iterator<Item = Slot> {
        let of_class = |class: usize| {
            let reached = self.header().reached[class].load(Ordering::Relaxed);
            self.geometry().class_slots(class).take(reached as usize)
        };
        (0..SIZE_CLASSES.len()).flat_map(of_class).map(Slot)
    }

    /// The slots that hold a segment.
    pub fn segments(&self) -> impl Iterator<Item = Slot> {
        self.used_slots()
            .filter(|slot| self.state(*slot).holds_segment())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_turned_into_ticks_at_any_rate() {
        // SAFETY: zero bytes are a valid header.
        let header: Header = unsafe { core::mem::zeroed() };
        for tick_ns in [0.2, 0.4, 1.0, 10.0, 40.0, 1000.0_f64] {
            header.tick_ns.store(tick_ns.to_bits(), Ordering::Relaxed);
            let ns = header.ticks_in(1 << 20) as f64 * tick_ns;
            assert!((1.0..2.0).contains(&(ns / f64::from(1 << 20))), "{tick_ns}");
        }
    }
}
