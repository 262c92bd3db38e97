//! Call buffers: a record stream and its working memory, held by one call from its start to its
//! end.
//!
//! A thread normally has one. A call made while another is in progress, as from a signal handler,
//! takes a second, so no code here is ever re-entered on the same data. Call buffers are never
//! freed: when a thread ends, the next one carries on in them.

use core::cell::UnsafeCell;
use core::ptr::{self, null_mut};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering, compiler_fence};

use wakeline_spool_format::DropCause;
use wakeline_unwind::heap::{self, Lazy};

use crate::record_stream::RecordStream;
use crate::scratch::Scratch;
use crate::segment::Mapped;
use crate::thread::{self, Thread};
use crate::{process, sys, thread_exit};

/// It starts as zero bytes, with its record stream prepared.
///
/// A call can lose its buffer to another at any moment, except while it has borrowed a part. So a
/// part is lent only to a closure, with a flag set outside it, and never to two calls at once.
#[repr(C)]
pub(crate) struct CallBuffer {
    /// The address of the holding call's [`Canary`], or 0.
    holder: AtomicUsize,
    /// The address of the [`Thread`] that lists this buffer, or 0.
    owner: AtomicUsize,
    next: AtomicPtr<()>,
    /// It stays set if the holder vanishes half-way through a change.
    are_records_lent: AtomicBool,
    is_scratch_lent: AtomicBool,
    records: UnsafeCell<RecordStream>,
    /// Only calls on paths need it.
    scratch: Lazy<UnsafeCell<Scratch>>,
    mapped: Mapped,
}

/// A word in the holding call's stack frame that names its buffer. A call can vanish without
/// releasing the buffer, by `longjmp` or cancellation; once the word has changed, it certainly has.
pub(crate) struct Canary(AtomicUsize);

impl Canary {
    #[inline(always)]
    pub fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    #[inline(always)]
    fn address(&self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }
}

static ALL_BUFFERS: AtomicPtr<()> = AtomicPtr::new(null_mut());
/// Saves a new thread the search when no buffer is spare.
static SPARE_BUFFERS: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
fn follow(pointer: &AtomicPtr<()>) -> Option<&'static CallBuffer> {
    // SAFETY: such pointers are null or point to a call buffer, and buffers are never freed.
    unsafe {
        pointer
            .load(Ordering::Acquire)
            .cast::<CallBuffer>()
            .as_ref()
    }
}

fn all_buffers() -> impl Iterator<Item = &'static CallBuffer> {
    core::iter::successors(follow(&ALL_BUFFERS), |buffer| follow(&buffer.next))
}

fn address_of(thread: &Thread) -> usize {
    ptr::from_ref(thread).addr()
}

impl CallBuffer {
    #[inline(always)]
    fn take_from(&self, from: usize, canary: &Canary) -> bool {
        canary
            .0
            .store(ptr::from_ref(self).addr(), Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        // Only this thread and its signal handlers compete, and a handler that runs between the
        // test and the store has either released the buffer again or never returns.
        let is_free = self.holder.load(Ordering::Relaxed) == from;
        if is_free {
            self.holder.store(canary.address(), Ordering::Relaxed);
        }
        compiler_fence(Ordering::SeqCst);
        is_free
    }

    /// Whether the call with this canary still has the buffer. It loses it only if its stack was
    /// moved away in mid-call, as some coroutine libraries do, or by [`evict`].
    #[inline(always)]
    pub fn is_held_by(&self, canary: &Canary) -> bool {
        self.holder.load(Ordering::Relaxed) == canary.address()
    }

    /// Runs `work` with `flag` set, if the call with this canary has the buffer.
    #[inline(always)]
    fn pinned<T>(&self, flag: &AtomicBool, canary: &Canary, work: impl FnOnce() -> T) -> Option<T> {
        // Set first, so that the buffer cannot be taken after the test. If it was taken before, the
        // flag is the new holder's to clear.
        flag.store(true, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        if !self.is_held_by(canary) {
            return None;
        }
        let result = work();
        compiler_fence(Ordering::SeqCst);
        flag.store(false, Ordering::Relaxed);
        Some(result)
    }

    /// Lends the record stream, if the call with this canary has the buffer.
    ///
    /// # Safety
    ///
    /// That call has not borrowed it already.
    #[inline(always)]
    pub unsafe fn with_records<T>(
        &self,
        canary: &Canary,
        work: impl FnOnce(&mut RecordStream) -> T,
    ) -> Option<T> {
        // SAFETY: the caller's promise, and no other call can take the buffer meanwhile.
        self.pinned(
            &self.are_records_lent,
            canary,
            #[inline(always)]
            || work(unsafe { &mut *self.records.get() }),
        )
    }

    /// Lends the working memory, if the call with this canary has the buffer.
    ///
    /// # Safety
    ///
    /// That call has not borrowed it already.
    #[inline(always)]
    pub unsafe fn with_scratch<T>(
        &self,
        canary: &Canary,
        work: impl FnOnce(&mut Scratch) -> T,
    ) -> Option<T> {
        if !self.is_held_by(canary) {
            return None;
        }
        let create = || sys::without_signals(|| self.scratch.get());
        let scratch = self.scratch.existing().or_else(create)?;
        // SAFETY: the caller's promise, and no other call can take the buffer meanwhile.
        self.pinned(
            &self.is_scratch_lent,
            canary,
            #[inline(always)]
            || work(unsafe { &mut *scratch.get() }),
        )
    }

    /// Makes the buffer usable after its holder vanished, perhaps half-way through a change.
    ///
    /// # Safety
    ///
    /// Whoever borrowed a part of it is gone, and no other call can take it meanwhile.
    unsafe fn repair(&self) {
        if self.are_records_lent.load(Ordering::Relaxed) {
            // SAFETY: the caller's promise.
            sys::without_signals(|| unsafe { (*self.records.get()).repair() });
            self.are_records_lent.store(false, Ordering::Relaxed);
        }
        self.is_scratch_lent.store(false, Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn release(&self) {
        self.holder.store(0, Ordering::Release);
    }

    /// Whether the canary at this address still names the buffer.
    fn is_named_at(&self, holder: usize) -> bool {
        wakeline_unwind::readable(holder)
            // SAFETY: the address is aligned, and was just found readable.
            && unsafe { ptr::with_exposed_provenance::<usize>(holder).read_volatile() }
                == ptr::from_ref(self).addr()
    }

    fn take_if_abandoned(&self, canary: &Canary) -> bool {
        let holder = self.holder.load(Ordering::Acquire);
        let in_use = holder != canary.address() && self.is_named_at(holder);
        if in_use || !self.take_from(holder, canary) {
            return false;
        }
        // SAFETY: the holder is gone, and a buffer with a part lent is not evicted.
        unsafe { self.repair() };
        true
    }

    fn make_spare(&self) {
        self.release();
        if self.owner.swap(0, Ordering::AcqRel) != 0 {
            SPARE_BUFFERS.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Whether the calling thread has recorded anything.
#[inline(always)]
pub fn has_recorded() -> bool {
    follow(&thread::current().buffers[0]).is_some()
}

/// The distance from the thread pointer to a pointer to a word, neither of which is zero during a
/// recorded call. After a call has vanished, they may stay so until the next.
pub fn in_call_offset() -> isize {
    const _: () = assert!(core::mem::offset_of!(CallBuffer, holder) == 0);
    let first = ptr::from_ref(&thread::current().buffers[0]).addr();
    first.wrapping_sub(wakeline_arch::thread_pointer() as usize) as isize
}

/// What those say. It is quicker than [`is_in_call`].
#[inline(always)]
pub fn may_be_in_call() -> bool {
    follow(&thread::current().buffers[0]).is_some_and(|it| it.holder.load(Ordering::Relaxed) != 0)
}

/// Whether a recorded call is in progress on the calling thread.
pub fn is_in_call() -> bool {
    thread::current()
        .buffers
        .iter()
        .map_while(follow)
        .any(|buffer| {
            let holder = buffer.holder.load(Ordering::Relaxed);
            holder != 0 && buffer.is_named_at(holder)
        })
}

/// Takes a call buffer for the call whose frame holds `canary`.
#[inline(always)]
pub(crate) fn acquire(canary: &Canary) -> Result<&'static CallBuffer, DropCause> {
    let thread = &*thread::current();
    match follow(&thread.buffers[0]) {
        Some(buffer) if buffer.take_from(0, canary) => Ok(buffer),
        _ => acquire_another(thread, canary),
    }
}

#[cold]
fn acquire_another(thread: &Thread, canary: &Canary) -> Result<&'static CallBuffer, DropCause> {
    let own = || thread.buffers.iter().map_while(follow);
    // The first must not stay abandoned, as `in_call_offset` leads to it.
    let first = own().next().filter(|buffer| {
        buffer.holder.load(Ordering::Relaxed) != 0 && buffer.take_if_abandoned(canary)
    });
    let found = first.or_else(|| own().find(|buffer| buffer.take_from(0, canary)));
    if let Some(buffer) = found.or_else(|| own().find(|buffer| buffer.take_if_abandoned(canary))) {
        return Ok(buffer);
    }
    sys::without_signals(|| {
        let Some(vacancy) = thread.buffers.iter().find(|slot| follow(slot).is_none()) else {
            return evict(thread, canary).ok_or(DropCause::Nesting);
        };
        let buffer = adopt_spare(thread, canary).or_else(|| create(thread, canary));
        let buffer = buffer.ok_or(DropCause::NoMemory)?;
        vacancy.store(ptr::from_ref(buffer).cast_mut().cast(), Ordering::Release);
        thread_exit::request();
        Ok(buffer)
    })
}

/// Takes a call buffer from its holder, whose call stays unfinished in the log. The canary of a
/// call that vanished may never be overwritten, and enough of those would end the thread's
/// recording.
fn evict(thread: &Thread, canary: &Canary) -> Option<&'static CallBuffer> {
    (0..thread.buffers.len()).find_map(|_| {
        let turn = thread.next_eviction.get() % thread.buffers.len();
        thread.next_eviction.set(turn + 1);
        let buffer = follow(&thread.buffers[turn])?;
        let flags = [&buffer.are_records_lent, &buffer.is_scratch_lent];
        let is_lent = flags.iter().any(|flag| flag.load(Ordering::Relaxed));
        let holder = buffer.holder.load(Ordering::Acquire);
        (!is_lent && buffer.take_from(holder, canary)).then_some(buffer)
    })
}

fn adopt_spare(thread: &Thread, canary: &Canary) -> Option<&'static CallBuffer> {
    if SPARE_BUFFERS.load(Ordering::Relaxed) == 0 {
        return None;
    }
    let (owner, order) = (address_of(thread), Ordering::Acquire);
    let buffer = all_buffers().find(|buffer| {
        buffer.owner.load(Ordering::Relaxed) == 0
            && buffer
                .owner
                .compare_exchange(0, owner, order, order)
                .is_ok()
    })?;
    SPARE_BUFFERS.fetch_sub(1, Ordering::Relaxed);
    buffer.take_from(0, canary).then_some(buffer)
}

fn create(thread: &Thread, canary: &Canary) -> Option<&'static CallBuffer> {
    let pointer = heap::allocate::<CallBuffer>(1)?;
    // SAFETY: with its record stream prepared, zero bytes are a valid buffer. The block is never
    // freed.
    let buffer = unsafe {
        let mapped = &raw mut (*pointer.as_ptr()).mapped;
        mapped.write(Mapped::new(None));
        RecordStream::prepare(
            UnsafeCell::raw_get(&raw const (*pointer.as_ptr()).records),
            &*mapped,
        )?;
        pointer.as_ref()
    };
    buffer.owner.store(address_of(thread), Ordering::Relaxed);
    buffer.take_from(0, canary);
    _ = ALL_BUFFERS.fetch_update(Ordering::Release, Ordering::Relaxed, |first| {
        buffer.next.store(first, Ordering::Relaxed);
        Some(pointer.as_ptr().cast())
    });
    Some(buffer)
}

/// Makes the calling thread's buffers spare.
///
/// # Safety
///
/// The thread has left every call that it made, and its signals are blocked.
pub(crate) unsafe fn give_back_own() {
    for slot in &thread::current().buffers {
        let Some(buffer) = follow(slot) else { break };
        slot.store(null_mut(), Ordering::Relaxed);
        // A fork takes the buffers of the threads that it leaves behind.
        if buffer.owner.load(Ordering::Relaxed) != address_of(&thread::current()) {
            continue;
        }
        // SAFETY: the caller's promise.
        unsafe { buffer.repair() };
        buffer.make_spare();
    }
}

/// Unmaps the segments of the caller's idle buffers and of the spare ones, after their spool's end.
#[cfg(feature = "hosted")]
pub(crate) fn unmap_segments() {
    let (canary, caller) = (Canary::new(), address_of(&thread::current()));
    for buffer in all_buffers() {
        let order = Ordering::Acquire;
        let borrowed = buffer.owner.compare_exchange(0, caller, order, order);
        if borrowed.err().is_none_or(|owner| owner == caller) && buffer.take_from(0, &canary) {
            // SAFETY: this call has borrowed nothing.
            unsafe { buffer.with_records(&canary, |records| records.output.segment.forget()) };
            buffer.release();
        }
        if borrowed.is_ok() {
            buffer.owner.store(0, Ordering::Release);
        }
    }
}

/// In a forked child, cuts every call buffer off from the segment that it shares with the parent.
pub(crate) fn leave_parents_segments() {
    let survivor = address_of(&thread::current());
    let mut spare = 0;
    for buffer in all_buffers() {
        let is_ours = buffer.owner.load(Ordering::Relaxed) == survivor;
        if is_ours && buffer.holder.load(Ordering::Relaxed) != 0 {
            // The fork interrupted this call, which will go on writing where its slot was.
            if let Some(mapping) = buffer.mapped.get() {
                // SAFETY: a mapping is taken from there before it is removed.
                unsafe { mapping.make_private(&process::current().spool) };
            }
            continue;
        }
        // SAFETY: the buffer is free, or its holder was a thread that the child does not have.
        unsafe {
            (*buffer.records.get()).output.segment.forget();
            buffer.repair();
        }
        if !is_ours {
            buffer.make_spare();
            spare += 1;
        }
    }
    SPARE_BUFFERS.store(spare, Ordering::Relaxed);
}

#[cfg(test)]
mod tests;
