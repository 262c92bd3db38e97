//! Keeps portable spans behind numbers, so that one that has ended is an error and not a freed
//! pointer.
//!
//! A handle is a serial number above a slot's position. Threads meet only where they use one span.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::time::{Duration, Instant};

use wakeline_sdk::Span;

use crate::boundary::{Outcome, Status, fail, uncancellable};

const POSITION_BITS: u32 = 20;
const MAX_SLOTS: u64 = 1 << POSITION_BITS;
/// Finding this many taken in a row doubles the slots in use.
const CROWDED: u64 = 32;

const FREE: u64 = 0;
/// Added to a slot's handle while a call uses its span.
const IN_USE: u64 = 1 << 63;
/// A call that never finishes, as one that a fork cut off, must not hang the next.
const PATIENCE: Duration = Duration::from_secs(2);

struct Slot {
    state: AtomicU64,
    span: AtomicPtr<Span>,
}

/// All zeros, so only the pages in use take memory.
static SLOTS: [Slot; MAX_SLOTS as usize] = [const {
    Slot {
        state: AtomicU64::new(FREE),
        span: AtomicPtr::new(null_mut()),
    }
}; MAX_SLOTS as usize];
static SLOTS_IN_USE: AtomicU64 = AtomicU64::new(256);
static SERIAL: AtomicU64 = AtomicU64::new(1);

/// Begins a span once it has a slot, and gives its handle.
pub(crate) fn insert(start: impl FnOnce() -> Span) -> Outcome<u64> {
    for attempt in 1..=2 * MAX_SLOTS {
        let (serial, slots) = (SERIAL.fetch_add(1, Relaxed), SLOTS_IN_USE.load(Relaxed));
        let position = serial % slots;
        let handle = (serial << POSITION_BITS | position) & !IN_USE;
        let slot = &SLOTS[position as usize];
        let claim = || (slot.state).compare_exchange(FREE, handle | IN_USE, Acquire, Relaxed);
        if handle != FREE && claim().is_ok() {
            slot.span.store(Box::into_raw(Box::new(start())), Relaxed);
            slot.state.store(handle, Release);
            return Ok(handle);
        }
        if attempt % CROWDED == 0 {
            SLOTS_IN_USE.fetch_max((2 * slots).min(MAX_SLOTS), Relaxed);
        }
    }
    Err(fail(
        Status::Limit,
        "1,048,576 portable spans are open; end each with wakeline_portable_end",
    ))
}

/// The slot of an open span, which is then the caller's alone until it stores a state.
fn claim(handle: u64) -> Outcome<&'static Slot> {
    let slot = &SLOTS[(handle % MAX_SLOTS) as usize];
    let mut waiting_since = None;
    loop {
        // No handle has that bit, and one that did would match a slot in use.
        if handle & IN_USE != 0 {
            break;
        }
        match (slot.state).compare_exchange(handle, handle | IN_USE, Acquire, Relaxed) {
            Ok(_) => return Ok(slot),
            Err(state) if state != handle | IN_USE => break,
            Err(_) if waiting_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE => {
                let message = "another call has not finished with the span; try again later";
                return Err(fail(Status::Busy, message));
            }
            Err(_) => uncancellable(|| std::thread::sleep(Duration::from_micros(10))),
        }
    }
    Err(fail(
        Status::Unbalanced,
        "the portable span is not open; end each one once, after its last use",
    ))
}

pub(crate) fn with<T>(handle: u64, work: impl FnOnce(&mut Span) -> T) -> Outcome<T> {
    if handle == FREE {
        return Ok(work(&mut Span::default()));
    }
    let slot = claim(handle)?;
    // SAFETY: a slot with a handle holds a box, and the claim keeps other threads from it.
    let result = work(unsafe { &mut *slot.span.load(Relaxed) });
    slot.state.store(handle, Release);
    Ok(result)
}

pub(crate) fn remove(handle: u64) -> Outcome<Span> {
    if handle == FREE {
        return Ok(Span::default());
    }
    let slot = claim(handle)?;
    // SAFETY: as in `with`, and no later claim of this handle succeeds.
    let span = unsafe { Box::from_raw(slot.span.load(Relaxed)) };
    slot.state.store(FREE, Release);
    Ok(*span)
}
