//! Calls that finish in the background.
//!
//! The submission is recorded with its stack and a ticket. Whichever thread first learns the result
//! records it under that ticket, and the sealer joins the two.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

use wakeline_recorder::{Intent, clock, note, with_tape};
use wakeline_shard::{Call, End, Note, Op};

use crate::files;

/// With more requests than about this in flight in one process, some stay unfinished in the log.
const CAPACITY: usize = 1 << 15;
/// How far from its hash a request may be stored.
const WINDOW: usize = 64;

struct InFlight {
    /// The address of the program's control block, or 0.
    block: AtomicUsize,
    ticket: AtomicU64,
}

static IN_FLIGHT: [InFlight; CAPACITY] = [const {
    InFlight {
        block: AtomicUsize::new(0),
        ticket: AtomicU64::new(0),
    }
}; CAPACITY];

static LAST_TICKET: AtomicU64 = AtomicU64::new(0);

fn window(block: usize) -> impl Iterator<Item = &'static InFlight> {
    let hash = block.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    (0..WINDOW).map(move |step| &IN_FLIGHT[(hash + step) % CAPACITY])
}

/// Removes a request, so that only one caller ever gets its ticket.
fn take(block: usize) -> Option<u64> {
    let entry = window(block).find(|entry| entry.block.load(Acquire) == block)?;
    let ticket = entry.ticket.load(Acquire);
    let taken = entry.block.compare_exchange(block, 0, AcqRel, Relaxed);
    taken.ok().map(|_| ticket)
}

/// What a control block asks for.
pub struct Request {
    pub op: Op,
    pub fd: c_int,
    pub offset: i64,
    pub bytes: Option<u64>,
}

/// To be called before the request in the control block at `block` is handed over.
pub fn submit(call: Call, block: usize, request: &Request) {
    // The program may reuse a block without ever asking for the result.
    take(block);
    let Some(file) = files::recorded(request.fd) else {
        return;
    };
    let mut intent = Intent::new(call, request.op, file.name());
    intent.requested = request.bytes;
    if request.op == Op::Read || request.op == Op::Write && !file.position.appends() {
        intent.offset = request.offset.try_into().ok();
    }
    // Starting from the time keeps tickets apart from those of the program before an `exec`.
    let now = clock::ticks();
    let ticket = LAST_TICKET.update(Relaxed, Relaxed, |last| now.max(last + 1));
    let ticket = now.max(ticket + 1);
    let begun = with_tape(|tape| {
        let begun = tape.begin(&intent);
        tape.end(&End::Submitted(ticket));
        begun.is_some()
    });
    let claim = |entry: &&InFlight| {
        entry
            .block
            .compare_exchange(0, block, AcqRel, Relaxed)
            .is_ok()
    };
    if let Some(entry) = begun.then(|| window(block).find(claim)).flatten() {
        entry.ticket.store(ticket, Release);
    }
}

/// To be called when the program learns a request's result: its bytes, or the negated error.
pub fn complete(block: usize, result: i64) {
    if let Some(ticket) = take(block) {
        note(&Note::Completed { ticket, result });
    }
}
