//! Waiting for the sealer, in a job that is about to be killed together with its spool.

use wakeline_spool_format::Header;

use crate::sys::call;
use crate::{active, process, spool};

const SLEEP_NS: u64 = 10_000_000;
/// A sealer that is dead or stuck holds the program up no longer than this.
const TIMEOUT_NS: u64 = 5_000_000_000;

fn sleep() {
    let time = [0, SLEEP_NS];
    // SAFETY: a `timespec` is two such numbers.
    let _ = unsafe { call(libc::SYS_nanosleep, [time.as_ptr() as usize, 0]) };
}

/// Returns once all that this node has recorded is in its partial log. The sealers of
/// `other_nodes` cannot be asked, so those are given the time to flush by themselves.
pub fn await_flush(other_nodes: bool) {
    let control = process::current().spool.control();
    let Some(control) = control.filter(|_| active()) else {
        return;
    };
    if other_nodes {
        (0..Header::FLUSH_INTERVAL.as_nanos() as u64 * 3 / 2 / SLEEP_NS).for_each(|_| sleep());
    }
    let is_done = control.header().requests.ask_flush();
    spool::wake_sealer(control);
    (0..TIMEOUT_NS / SLEEP_NS)
        .take_while(|_| !is_done())
        .for_each(|_| sleep());
}
