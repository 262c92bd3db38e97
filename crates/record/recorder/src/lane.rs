//! Lanes: a shard and its working memory, held by one call from its start to its end.
//!
//! A thread normally has one. A call made while another is in progress, as from a signal handler,
//! takes a second, so no code here is ever re-entered on the same data. Lanes are never freed: when
//! a thread ends, the next one carries on in them.

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::ptr::{self, null_mut};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering, compiler_fence};

use wakeline_spool_format::DropCause;
use wakeline_unwind::heap::{self, Lazy};

use crate::shard::Shard;
use crate::sys;
use crate::tape::Scratch;
use crate::thread::{self, Thread};

/// It starts as zero bytes, with its shard prepared.
#[repr(C)]
pub(crate) struct Lane {
    /// The address of the holding call's [`Anchor`], or 0.
    holder: AtomicUsize,
    /// The address of the [`Thread`] that lists this lane, or 0.
    owner: AtomicUsize,
    next: AtomicPtr<Lane>,
    pub shard: UnsafeCell<Shard>,
    /// Only calls on paths need it.
    pub scratch: Lazy<UnsafeCell<Scratch>>,
}

/// A word in the holding call's stack frame that names its lane. A call can vanish without
/// releasing the lane, by `longjmp` or cancellation; once the word has changed, it certainly has.
pub(crate) struct Anchor(AtomicUsize);

impl Anchor {
    #[inline(always)]
    pub fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    #[inline(always)]
    fn address(&self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }
}

static ALL_LANES: AtomicPtr<Lane> = AtomicPtr::new(null_mut());
/// Saves a new thread the search when no lane is spare.
static SPARE_LANES: AtomicU32 = AtomicU32::new(0);
/// The key whose destructor gives up a thread's lanes, plus one; 0 if there is none.
static EXIT_KEY: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
fn follow(pointer: &AtomicPtr<Lane>) -> Option<&'static Lane> {
    // SAFETY: such pointers are null or point to a lane, and lanes are never freed.
    unsafe { pointer.load(Ordering::Acquire).as_ref() }
}

fn all_lanes() -> impl Iterator<Item = &'static Lane> {
    core::iter::successors(follow(&ALL_LANES), |lane| follow(&lane.next))
}

fn address_of(thread: &Thread) -> usize {
    ptr::from_ref(thread).addr()
}

impl Lane {
    #[inline(always)]
    fn seize(&self, from: usize, anchor: &Anchor) -> bool {
        anchor
            .0
            .store(ptr::from_ref(self).addr(), Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        // Only this thread and its signal handlers compete, and a handler that runs between the
        // test and the store has either released the lane again or never returns.
        let is_free = self.holder.load(Ordering::Relaxed) == from;
        if is_free {
            self.holder.store(anchor.address(), Ordering::Relaxed);
        }
        compiler_fence(Ordering::SeqCst);
        is_free
    }

    /// Whether the call with this anchor still has the lane. It loses it only if its stack was
    /// moved away in mid-call, as some coroutine libraries do, or by [`evict`].
    #[inline(always)]
    pub fn is_held_by(&self, anchor: &Anchor) -> bool {
        self.holder.load(Ordering::Relaxed) == anchor.address()
    }

    #[inline(always)]
    pub fn release(&self) {
        self.holder.store(0, Ordering::Release);
    }

    fn take_if_abandoned(&self, anchor: &Anchor) -> bool {
        let holder = self.holder.load(Ordering::Acquire);
        let in_use = holder != anchor.address()
            && wakeline_unwind::readable(holder)
            // SAFETY: the address is aligned, and was just found readable.
            && unsafe { ptr::with_exposed_provenance::<usize>(holder).read_volatile() }
                == ptr::from_ref(self).addr();
        if in_use || !self.seize(holder, anchor) {
            return false;
        }
        // SAFETY: the lane is now held by this call.
        unsafe { (*self.shard.get()).mend() };
        true
    }

    fn give_up(&self) {
        self.release();
        if self.owner.swap(0, Ordering::AcqRel) != 0 {
            SPARE_LANES.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Takes a lane for the call whose frame holds `anchor`.
#[inline(always)]
pub(crate) fn acquire(anchor: &Anchor) -> Result<&'static Lane, DropCause> {
    let thread = thread::current();
    match follow(&thread.lanes[0]) {
        Some(lane) if lane.seize(0, anchor) => Ok(lane),
        _ => acquire_another(thread, anchor),
    }
}

#[cold]
fn acquire_another(thread: &Thread, anchor: &Anchor) -> Result<&'static Lane, DropCause> {
    let own = || thread.lanes.iter().map_while(follow);
    let found = own().find(|lane| lane.seize(0, anchor));
    if let Some(lane) = found.or_else(|| own().find(|lane| lane.take_if_abandoned(anchor))) {
        return Ok(lane);
    }
    sys::without_signals(|| {
        let Some(vacancy) = thread.lanes.iter().find(|slot| follow(slot).is_none()) else {
            return evict(thread, anchor).ok_or(DropCause::Nesting);
        };
        let lane = adopt_spare(thread, anchor).or_else(|| create(thread, anchor));
        let lane = lane.ok_or(DropCause::NoMemory)?;
        vacancy.store(ptr::from_ref(lane).cast_mut(), Ordering::Release);
        tidy_at_exit(thread);
        Ok(lane)
    })
}

/// Takes a lane from its holder, whose call stays unfinished in the log. The anchor of a call that
/// vanished may never be overwritten, and enough of those would end the thread's recording.
fn evict(thread: &Thread, anchor: &Anchor) -> Option<&'static Lane> {
    (0..thread.lanes.len()).find_map(|_| {
        let turn = thread.next_eviction.get() % thread.lanes.len();
        thread.next_eviction.set(turn + 1);
        let lane = follow(&thread.lanes[turn])?;
        // SAFETY: the holder was on this thread, so it is suspended or gone.
        let is_at_rest = unsafe { (*lane.shard.get()).is_at_rest() };
        let holder = lane.holder.load(Ordering::Acquire);
        (is_at_rest && lane.seize(holder, anchor)).then_some(lane)
    })
}

fn adopt_spare(thread: &Thread, anchor: &Anchor) -> Option<&'static Lane> {
    if SPARE_LANES.load(Ordering::Relaxed) == 0 {
        return None;
    }
    let (owner, order) = (address_of(thread), Ordering::Acquire);
    let lane = all_lanes().find(|lane| {
        lane.owner.load(Ordering::Relaxed) == 0
            && lane.owner.compare_exchange(0, owner, order, order).is_ok()
    })?;
    SPARE_LANES.fetch_sub(1, Ordering::Relaxed);
    lane.seize(0, anchor).then_some(lane)
}

fn create(thread: &Thread, anchor: &Anchor) -> Option<&'static Lane> {
    let pointer = heap::allocate::<Lane>(1)?;
    // SAFETY: with its shard prepared, zero bytes are a valid lane. The block is never freed.
    let lane = unsafe {
        Shard::prepare(UnsafeCell::raw_get(&raw const (*pointer.as_ptr()).shard))?;
        pointer.as_ref()
    };
    lane.owner.store(address_of(thread), Ordering::Relaxed);
    lane.seize(0, anchor);
    ALL_LANES.update(Ordering::Release, Ordering::Relaxed, |first| {
        lane.next.store(first, Ordering::Relaxed);
        pointer.as_ptr()
    });
    Some(lane)
}

/// Arranges for each thread's lanes to become spare when it ends.
pub fn watch_thread_exits() {
    /// glibc keeps the values of later keys in memory from `calloc`.
    const INLINE_KEYS: libc::pthread_key_t = 32;
    let mut key = 0;
    // SAFETY: the pointer is valid, and the destructor is never unloaded.
    let created = unsafe { libc::pthread_key_create(&mut key, Some(thread_ends)) } == 0;
    if created && (key < INLINE_KEYS || cfg!(feature = "hosted")) {
        EXIT_KEY.store(key + 1, Ordering::Relaxed);
    }
}

/// Has `thread`, the caller's, give back what it holds when it ends.
pub(crate) fn tidy_at_exit(thread: &Thread) {
    if let Some(key) = EXIT_KEY.load(Ordering::Relaxed).checked_sub(1) {
        // SAFETY: the key exists, and where glibc must not allocate for it, it is low enough.
        unsafe { libc::pthread_setspecific(key, ptr::from_ref(thread).cast()) };
    }
}

/// I/O in a later destructor takes a lane again, and then glibc calls this again.
unsafe extern "C" fn thread_ends(_: *mut c_void) {
    // A child of a raw `clone` must first let go of its parent's lanes.
    crate::active();
    sys::without_signals(|| {
        thread::current().spans.release();
        for slot in &thread::current().lanes {
            let Some(lane) = follow(slot) else { break };
            slot.store(null_mut(), Ordering::Relaxed);
            // SAFETY: the thread has left every call that it made, so nothing else uses the lane.
            unsafe { (*lane.shard.get()).mend() };
            lane.give_up();
        }
    });
}

/// Unmaps the segments of the caller's idle lanes and of the spare ones, after their spool's end.
#[cfg(feature = "hosted")]
pub(crate) fn let_go_of_segments() {
    let (anchor, caller) = (Anchor::new(), address_of(thread::current()));
    for lane in all_lanes() {
        let order = Ordering::Acquire;
        let borrowed = lane.owner.compare_exchange(0, caller, order, order);
        if borrowed.err().is_none_or(|owner| owner == caller) && lane.seize(0, &anchor) {
            // SAFETY: the lane is held by this call.
            unsafe { (*lane.shard.get()).disinherit() };
            lane.release();
        }
        if borrowed.is_ok() {
            lane.owner.store(0, Ordering::Release);
        }
    }
}

/// In a forked child, cuts every lane off from the segment that it shares with the parent.
pub(crate) fn leave_parents_segments() {
    let survivor = address_of(thread::current());
    let mut spare = 0;
    for lane in all_lanes() {
        let is_ours = lane.owner.load(Ordering::Relaxed) == survivor;
        // SAFETY: the child has one thread. If that forked from a signal handler, the call that it
        // interrupted is suspended, and `divert` changes nothing that the call has cached.
        let shard = unsafe { &mut *lane.shard.get() };
        if is_ours && lane.holder.load(Ordering::Relaxed) != 0 {
            shard.divert();
            continue;
        }
        shard.disinherit();
        if !is_ours {
            lane.give_up();
            spare += 1;
        }
    }
    SPARE_LANES.store(spare, Ordering::Relaxed);
}
