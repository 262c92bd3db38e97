//! The segment that a record stream is appending to, and the move to its next one.

use core::cell::Cell;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::{Ordering, compiler_fence};

use wakeline_spool_format::{
    Control, DropCause, Encoder, RecordKind, SIZE_CLASSES, SegmentHeader, SlotState, first_span_id,
};

use crate::spool::slots::{self, Mapping};
use crate::{clock, process, spool, sys, thread};

/// A record stream moves to the largest slots after this many segments.
const SMALLER_SEGMENTS: u32 = 4;

/// A full disk gives no sign when it has room again, so it is retried after this many drops.
const DROPS_BETWEEN_RETRIES: u32 = 4096;

/// A few records ahead.
const PREFETCH_BYTES: usize = 192;

/// The slot that a segment has mapped. It is kept outside the segment, because the child of a fork
/// needs it while an interrupted call may have the segment borrowed.
pub(crate) type Mapped = Cell<Option<Mapping>>;

/// It starts as zero bytes, and is then [prepared](Self::prepare).
pub(crate) struct Segment {
    pub encoder: Encoder,
    header: Option<NonNull<SegmentHeader>>,
    /// Differs for each segment of this record stream, so that ids from earlier ones are seen to be
    /// stale.
    pub serial: u32,
    /// The ids of the first span that it begins, and of the next.
    pub spans: Range<u64>,
    mapped: &'static Mapped,
    /// The epoch of the process that claimed the slot.
    epoch: u32,
    opened_in_epoch: u32,
    refusal: Refusal,
}

/// Why the last attempt to get a slot failed, which spares later calls the same search.
struct Refusal {
    drops_left: u32,
    releases: u32,
    cause: DropCause,
}

impl Segment {
    /// # Safety
    ///
    /// `segment` is writable.
    pub unsafe fn prepare(segment: *mut Self, mapped: &'static Mapped) {
        // SAFETY: the caller's promise.
        unsafe { (&raw mut (*segment).mapped).write(mapped) };
    }

    #[inline(always)]
    fn publish_by(&self, publish: impl FnOnce(&SegmentHeader, usize)) {
        if let Some(header) = self.header() {
            publish(header, self.encoder.written());
        }
        // The program's system call would wait for a store that missed the cache.
        sys::prefetch_for_write(self.encoder.next_address().wrapping_add(PREFETCH_BYTES));
    }

    /// Makes everything encoded so far visible to the sealer.
    #[inline(always)]
    pub fn publish(&self) {
        self.publish_by(SegmentHeader::publish);
    }

    /// Publishes a record, and counts it.
    #[inline(always)]
    pub fn publish_one(&self, kind: RecordKind) {
        self.publish_counted(kind, 1);
    }

    /// Publishes what counts as so many records.
    #[inline(always)]
    pub fn publish_counted(&self, kind: RecordKind, records: u64) {
        self.publish_by(
            #[inline(always)]
            |header, bytes| header.publish_counted(bytes, kind, records),
        );
    }

    /// Publishes the withdrawal of a record that was counted.
    #[inline(always)]
    pub fn publish_withdrawal(&self, kind: RecordKind) {
        self.publish_by(
            #[inline(always)]
            |header, bytes| header.publish_withdrawal(bytes, kind),
        );
    }

    /// Publishes, and asks the sealer to look at the binaries named so far.
    pub fn publish_binaries(&self, control: Control) {
        self.publish_by(|header, bytes| {
            header.publish_binaries(bytes);
            spool::wake_sealer(control);
        });
    }

    #[inline(always)]
    fn header(&self) -> Option<&SegmentHeader> {
        // SAFETY: the pointer is cleared before the mapping is removed.
        self.header.map(|header| unsafe { header.as_ref() })
    }

    /// The size of the slot, or 0 without one.
    pub fn bytes(&self) -> usize {
        self.mapped.get().map_or(0, Mapping::bytes)
    }

    /// Whether its slot is one of those kept for large records.
    pub fn is_in_reserve(&self, control: Control) -> bool {
        let geometry = control.geometry();
        (self.mapped.get()).is_some_and(|Mapping { slot, .. }| {
            geometry.reserve(geometry.class_of(slot)).contains(&slot.0)
        })
    }

    /// Whether this process has a slot here; its parent's does not count.
    pub fn is_open(&self) -> bool {
        self.header.is_some() && self.epoch == process::epoch()
    }

    /// Unmaps the slot without a word to the sealer.
    pub fn forget(&mut self) {
        self.encoder = Encoder::EMPTY;
        self.serial = self.serial.wrapping_add(1);
        let was_mapped = self.header.take().is_some();
        // A fork by another thread must never copy a header without its whole mapping.
        compiler_fence(Ordering::SeqCst);
        if let Some(mapping) = self.mapped.take().filter(|_| was_mapped) {
            // SAFETY: the mapping is ours, and both pointers into it were just cleared.
            unsafe { mapping.unmap() };
        }
    }

    /// Hands the slot to the sealer. Signals must be blocked.
    pub fn close(&mut self, control: Control) {
        let open = self.mapped.get().filter(|_| self.is_open());
        self.forget();
        if let Some(mapping) = open {
            control.set_state(mapping.slot, SlotState::Closed);
            spool::wake_sealer(control);
        }
    }

    /// Closes this segment and starts one in a slot larger than `too_small` bytes, for which it
    /// waits as long as the sealer keeps freeing slots.
    pub fn advance(&mut self, control: Control, too_small: usize) -> Result<(), DropCause> {
        let mut releases = control.header().requests.releases.get();
        let refusal = &mut self.refusal;
        if self.header.is_none()
            && self.epoch == process::epoch()
            && refusal.drops_left > 0
            && refusal.releases == releases
        {
            refusal.drops_left -= 1;
            return Err(refusal.cause);
        }
        let mut waited_ns = 0;
        let opened = loop {
            let opened = sys::without_signals(|| {
                self.close(control);
                self.open(control, too_small)
            });
            let may_come = matches!(opened, Err(DropCause::SpoolLimit | DropCause::DiskFull))
                && control.geometry().has_slot_above(too_small)
                // The slots that are being freed may all be too small.
                && (too_small == 0 || waited_ns < slots::TIMEOUT_NS);
            if !may_come || !wait_for_release(control, releases, &mut waited_ns) {
                break opened;
            }
            releases = control.header().requests.releases.get();
        };
        self.refusal = Refusal {
            // One oversized record says nothing about the next.
            drops_left: match opened {
                Err(_) if too_small == 0 => DROPS_BETWEEN_RETRIES,
                _ => 0,
            },
            releases,
            cause: opened.err().unwrap_or(DropCause::SpoolLimit),
        };
        opened
    }

    /// The same without waiting, for records that can be done without. They leave three quarters of
    /// the slots of each size to the others. Signals must be blocked.
    pub fn advance_if_spare(
        &mut self,
        control: Control,
        too_small: usize,
    ) -> Result<(), DropCause> {
        self.close(control);
        self.open(control, too_small)?;
        // The lowest free slot is always the one that is claimed.
        let is_spare = |mapping: Mapping| {
            let slots = (control.geometry()).class_slots(control.geometry().class_of(mapping.slot));
            mapping.slot.0 - slots.start < (slots.end - slots.start) / 4
        };
        if !self.mapped.get().is_some_and(is_spare) {
            self.close(control);
            self.opened_in_epoch = 0;
            return Err(DropCause::SpoolLimit);
        }
        Ok(())
    }

    fn open(&mut self, control: Control, too_small: usize) -> Result<(), DropCause> {
        let epoch = process::epoch();
        if control.header().sealed.load(Ordering::Acquire) != 0 {
            process::stop_epoch(epoch);
            return Err(DropCause::SpoolLimit);
        }
        if self.epoch != epoch {
            (self.epoch, self.opened_in_epoch) = (epoch, 0);
        }
        let class = match self.opened_in_epoch {
            0 => 0,
            1..SMALLER_SEGMENTS => 1,
            _ => SIZE_CLASSES.len() - 1,
        };
        let process = process::current();
        let mapping = Mapping::claim(&process.spool, control, class, too_small)?;
        let base = mapping.address;
        // SAFETY: the slot is claimed and mapped, so it is this record stream's alone. A
        // `SegmentHeader` is all atomics, for which any bytes are valid.
        let header = unsafe {
            let records = base.add(SegmentHeader::BYTES).as_ptr();
            self.encoder = Encoder::new(records, mapping.bytes() - SegmentHeader::BYTES);
            base.cast::<SegmentHeader>().as_ref()
        };
        let number = control
            .header()
            .last_segment
            .fetch_add(1, Ordering::Relaxed)
            + 1;
        header.start(number, process.key.get(), process.spool.image.get());
        control.set_state(mapping.slot, SlotState::Open);
        self.mapped.set(Some(mapping));
        self.spans = first_span_id(number)..first_span_id(number);
        compiler_fence(Ordering::SeqCst);
        self.header = Some(base.cast());
        self.opened_in_epoch = self.opened_in_epoch.saturating_add(1);
        Ok(())
    }
}

/// Keeps the wait out of the duration of the calls that the thread is in.
#[cold]
fn wait_for_release(control: Control, releases: u32, total_ns: &mut u64) -> bool {
    let began = clock::ticks();
    let has_come = slots::wait_for_release(control, releases, total_ns);
    (thread::current().waited).update(|ticks| ticks + clock::ticks().saturating_sub(began));
    has_come
}
