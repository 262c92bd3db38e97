//! Calls that finish in the background.
//!
//! The submission is recorded with its stack and a ticket. Whichever thread first learns the result
//! records it under that ticket, and the sealer joins the two.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

use wakeline_recorder::{CallArgs, FileName, Writer, active, clock, note, with_writer};
use wakeline_spool_format::{Call, End, Op, ProcessEvent};

use crate::files::{self, Descriptor};
use crate::keyed::Keyed;

/// Tickets by the address of the program's control block.
// SAFETY: zero bytes are a valid atomic.
static IN_FLIGHT: Keyed<AtomicU64> = unsafe { Keyed::zeroed() };

/// How many entries that has.
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// Whether any control block's request has no result yet.
pub fn has_requests() -> bool {
    COUNT.load(Relaxed) > 0
}

/// A ticket that no other request of this process has, even before an `exec`.
pub fn new_ticket() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let now = clock::ticks();
    now.max(
        LAST.fetch_update(Relaxed, Relaxed, |last| Some(now.max(last + 1)))
            .unwrap_or_else(|old| old)
            + 1,
    )
}

/// Removes a request, so that only one caller ever gets its ticket.
fn take(block: usize) -> Option<u64> {
    let entry = IN_FLIGHT.find(block).next()?;
    let ticket = entry.load(Acquire);
    entry.remove(block).then(|| COUNT.fetch_sub(1, Relaxed))?;
    Some(ticket)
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
    let Some(file) = active().then(|| files::known(request.fd)).flatten() else {
        return;
    };
    let ticket = begin_request(call, file, file.position.appends(), request);
    if let Some((ticket, entry)) =
        ticket.and_then(|ticket| Some((ticket, IN_FLIGHT.insert(block)?)))
    {
        COUNT.fetch_add(1, Relaxed);
        entry.store(ticket, Release);
    }
}

/// Records the submission of a request on `file`, and gives its ticket if its result is wanted.
pub fn begin_request(
    call: Call,
    file: &Descriptor,
    appends: bool,
    request: &Request,
) -> Option<u64> {
    let mut args = CallArgs::new(call, request.op, file.logged_name());
    args.requested = request.bytes;
    if request.op != Op::Write || !appends {
        args.offset = request
            .offset
            .try_into()
            .ok()
            .filter(|_| request.bytes.is_some() || request.op != Op::Sync);
    }
    with_writer(|writer| submitted(writer, &args))
}

/// The same for any request.
#[inline(always)]
pub fn submitted(writer: &mut Writer, args: &CallArgs) -> Option<u64> {
    let (ticket, begun) = (new_ticket(), writer.begin(args));
    writer.end(&End::Submitted(ticket));
    (begun.is_some() && !matches!(args.file, FileName::LeftOut(_))).then_some(ticket)
}

/// To be called when the program learns a request's result: its bytes, or the negated error.
pub fn complete(block: usize, result: i64) {
    if let Some(ticket) = take(block) {
        note(&ProcessEvent::Completed { ticket, result });
    }
}
