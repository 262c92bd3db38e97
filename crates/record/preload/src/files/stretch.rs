//! Following a position that others may share, through a burst of calls that nobody else joins.
//!
//! Such a **stretch** is one thread's calls on one descriptor. It starts where the kernel says, and
//! is confirmed if it ends where the kernel says. The sealer takes back the offsets of any that is
//! not, so one that a kill or an untraced writer disturbs is null and never wrong.
//!
//! Its position is kept in the spool. So a traced process that is about to move the position confirms
//! the stretch first, and those who take turns lose no offset. Appends are in no stretch: any other open
//! of the file moves its end.

use core::cell::Cell;
use core::ffi::c_int;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use wakeline_recorder::{SharedPath, clock, control, in_vfork_child, note, sys};
use wakeline_spool_format::{ProcessEvent, STRETCH_CALLS, SharedPosition};

use super::seeks::Sharers;
use super::sharing::{ask_position, sharing_epoch};

/// A stretch's state has these two flags, then a count of its calls, and then its number.
const IN_CALL: u64 = 1;
/// A seek may have hidden a move from the check at its end.
const SPOILT: u64 = 2;
const CALL: u64 = 4;
const NUMBER: u64 = 2 * STRETCH_CALLS * CALL;

/// How many calls in a row must each start where the last one ended, before a stretch begins.
const STREAK: u32 = 64;
/// Stands for the streak once a stretch has failed. The kernel is then asked at every call.
const CONTESTED: u32 = u32::MAX;
/// Calls that are about this far apart would gain little.
const SLOW_CALL_NS: u32 = 1 << 15;

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

wakeline_recorder::zeroed_thread_local! {
    /// The number of the thread's first stretch. Its address would not do: a later thread can have it.
    fn thread_serial() -> Cell<u64> = unsafe "wakeline_stretch_thread"
}

/// To be called once the program is at its end, after which nothing would confirm a stretch.
pub fn begin_no_stretches() {
    IS_ENDING.fetch_or(!in_vfork_child(), Relaxed);
}

/// Whether any descriptor of this process has had a stretch.
pub fn has_had_stretches() -> bool {
    HAS_BEGUN.load(Relaxed)
}

fn calls_of(state: u64) -> u64 {
    state % NUMBER / CALL
}

fn came_fast(calls: u64, ticks: u64) -> bool {
    control().is_some_and(|it| ticks < calls * it.header().ticks_in(SLOW_CALL_NS))
}

fn place_of(sharers: Sharers) -> Option<&'static SharedPosition> {
    let places = control()?.shared_positions();
    places.get(usize::from(sharers.file).checked_rem(places.len())?)
}

fn note_end(state: u64, doubted_calls: u64) {
    note(&ProcessEvent::StretchEnded {
        stretch: state / NUMBER,
        doubted_calls,
    });
}

/// One descriptor's stretch. All-zero bytes are none.
pub struct Stretch {
    /// What the state in `place` is while the stretch is idle; 0 without a stretch.
    state: AtomicU64,
    place: AtomicPtr<SharedPosition>,
    thread: AtomicU64,
    /// Where the latest call ended.
    offset: AtomicU64,
    /// When the streak or the stretch began.
    since: AtomicU64,
    epoch: AtomicU32,
    streak: AtomicU32,
}

impl Stretch {
    #[inline(always)]
    fn place(&self) -> Option<&'static SharedPosition> {
        // SAFETY: it is null or in the control area, which is never unmapped.
        unsafe { self.place.load(Relaxed).as_ref() }
    }

    /// Where a transfer will start, if it can be part of the stretch. [`Self::leave`] must follow.
    #[inline(never)]
    pub fn enter(&self) -> Option<u64> {
        let state = self.state.load(Acquire);
        (state != 0
            && calls_of(state) < STRETCH_CALLS
            && self.thread.load(Relaxed) == thread_serial().get()
            && self.epoch.load(Relaxed) == sharing_epoch()
            && (self.place()?.state)
                .compare_exchange(state, state | IN_CALL, AcqRel, Relaxed)
                .is_ok())
        .then(|| self.offset.load(Relaxed))
    }

    /// Ends that transfer at `offset`, and says whether the stretch still lasts.
    #[inline(never)]
    pub fn leave(&self, offset: u64) -> bool {
        let state = self.state.load(Relaxed);
        let is_ours = |it: &&SharedPosition| it.state.load(Relaxed) == state | IN_CALL;
        self.place().filter(is_ours).is_some_and(|place| {
            place.offset.store(offset, Relaxed);
            self.offset.store(offset, Relaxed);
            self.state.store(state + CALL, Relaxed);
            (place.state)
                .compare_exchange(state | IN_CALL, state + CALL, AcqRel, Relaxed)
                .is_ok()
        })
    }

    /// Learns from the kernel where a transfer outside any stretch went.
    #[inline(never)]
    pub fn observe(&self, start: Option<u64>, end: Option<u64>) {
        let streak = self.streak.load(Relaxed);
        if streak != CONTESTED && self.state.load(Relaxed) == 0 {
            let goes_on = end.is_some() && start == Some(self.offset.load(Relaxed));
            let streak = if goes_on { STREAK.min(streak + 1) } else { 0 };
            self.streak.store(streak, Relaxed);
            self.offset.store(end.unwrap_or(0), Relaxed);
            if streak == 1 {
                self.since.store(clock::ticks(), Relaxed);
            }
        }
    }

    /// Begins a stretch, if the calls so far promise that it will pay.
    #[inline(never)]
    pub fn consider(&self, fd: c_int, sharers: Sharers, path: &SharedPath) {
        if self.streak.load(Relaxed) != STREAK || self.state.load(Relaxed) != 0 {
            return;
        }
        self.streak.store(0, Relaxed);
        let elapsed = clock::ticks().wrapping_sub(self.since.load(Relaxed));
        if came_fast(STREAK.into(), elapsed) && !IS_ENDING.load(Relaxed) {
            sys::without_signals(move || self.begin(fd, sharers, path));
        }
    }

    fn begin(&self, fd: c_int, sharers: Sharers, path: &SharedPath) -> Option<()> {
        let (place, seeks) = (place_of(sharers)?, sharers.seeks_so_far()?);
        let stretch = control()?.header().last_stretch.fetch_add(1, Relaxed) + 1;
        let state = stretch.wrapping_mul(NUMBER);
        (place
            .state
            .compare_exchange(0, state | IN_CALL, SeqCst, Relaxed))
        .ok()?;
        place.sharers.store(sharers.pack(), SeqCst);
        let epoch = sharing_epoch();
        let start = ask_position(fd);
        // A seek is counted before it looks at the place, so one of the two sees the other.
        let Some(start) = start.filter(|_| sharers.seeks_so_far() == Some(seeks)) else {
            place.state.store(0, SeqCst);
            return None;
        };
        HAS_BEGUN.store(true, Relaxed);
        let path = &path.read();
        note(&ProcessEvent::StretchBegan { stretch, path });
        place.offset.store(start, Relaxed);
        self.offset.store(start, Relaxed);
        self.place
            .store(core::ptr::from_ref(place).cast_mut(), Relaxed);
        if thread_serial().get() == 0 {
            thread_serial().set(stretch);
        }
        self.thread.store(thread_serial().get(), Relaxed);
        self.epoch.store(epoch, Relaxed);
        self.since.store(clock::ticks(), Relaxed);
        self.state.store(state, SeqCst);
        place.state.fetch_and(!IN_CALL, SeqCst);
        Some(())
    }

    /// To be called before the position of `fd` is moved outside a stretch.
    #[inline(never)]
    pub fn interrupt(&self, fd: c_int, sharers: Sharers, is_seek: bool) {
        self.settle(fd);
        let Some(place) = place_of(sharers) else {
            return;
        };
        let state = place.state.load(SeqCst);
        if state == 0 || !sharers.may_include(place.sharers.load(SeqCst)) {
            return;
        }
        // If the positions differ, they are as a rule those of two opens.
        if state & (IN_CALL | SPOILT) == 0
            && ask_position(fd) == Some(place.offset.load(Relaxed))
            && (place.state.compare_exchange(state, 0, SeqCst, Relaxed)).is_ok()
        {
            sys::without_signals(move || note_end(state, 0));
        } else if is_seek {
            let spoil = |now| (now != 0).then_some(now | SPOILT);
            let _ = place.state.fetch_update(SeqCst, SeqCst, spoil);
        }
    }

    /// Ends the descriptor's own stretch by asking the kernel, unless another thread is in it.
    #[inline(always)]
    pub fn settle(&self, fd: c_int) {
        if self.state.load(Relaxed) != 0 {
            sys::without_signals(move || self.end(Some(fd)));
        }
    }

    /// Starts afresh, as the descriptor is closed or replaced.
    #[inline(always)]
    pub fn reset(&self) {
        if self.state.load(Relaxed) != 0 {
            sys::without_signals(move || self.end(None));
        }
        self.streak.store(0, Relaxed);
    }

    /// Without a descriptor to ask about, it fails.
    fn end(&self, fd: Option<c_int>) -> Option<()> {
        let (place, own) = (self.place()?, self.state.load(SeqCst));
        let mut streak = 0;
        loop {
            let state = place.state.load(SeqCst);
            if own == 0 || state / NUMBER != own / NUMBER {
                // Another has confirmed it.
                break;
            }
            // A call of this thread's has been interrupted, and may never go on.
            let is_elsewhere = self.thread.load(Relaxed) != thread_serial().get();
            if state & (IN_CALL | SPOILT) == IN_CALL && is_elsewhere && fd.is_some() {
                return None;
            }
            let is_confirmed = state & (IN_CALL | SPOILT) == 0
                && fd.and_then(ask_position) == Some(self.offset.load(Relaxed));
            if (place.state.compare_exchange(state, 0, SeqCst, Relaxed)).is_ok() {
                let calls = calls_of(state);
                note_end(state, if is_confirmed { 0 } else { calls });
                // A full one is followed by the next at once, if its calls came as fast.
                let now = clock::ticks();
                let elapsed = now.wrapping_sub(self.since.swap(now, Relaxed));
                streak = match is_confirmed {
                    true if calls == STRETCH_CALLS && came_fast(calls, elapsed) => STREAK,
                    true => 0,
                    false => CONTESTED,
                };
                break;
            }
        }
        let is_own = |state| (state / NUMBER == own / NUMBER).then_some(0);
        self.state.fetch_update(SeqCst, SeqCst, is_own).ok()?;
        self.streak.store(streak, Relaxed);
        Some(())
    }
}
