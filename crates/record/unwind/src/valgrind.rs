//! What Valgrind's tools must be told, so that they report nothing of ours. Without Valgrind a
//! request does nothing.

use wakeline_arch::client_request;

const IS_RUNNING: usize = 0x1001;
const CHANGE_SILENCE: usize = 0x1801;
const HELGRIND_STOP_TRACKING: usize = tool(*b"HG") + 295;
const DRD_START_SUPPRESSION: usize = tool(*b"DR") + 2;

const fn tool(letters: [u8; 2]) -> usize {
    (u16::from_be_bytes(letters) as usize) << 16
}

/// Whether the program runs under Valgrind.
#[inline(always)]
pub fn is_running() -> bool {
    client_request(IS_RUNNING, 0, 0) != 0
}

/// Runs `work` with Valgrind's error reports turned off.
pub(crate) fn without_reports<T>(work: impl FnOnce() -> T) -> T {
    client_request(CHANGE_SILENCE, 1, 0);
    let result = work();
    client_request(CHANGE_SILENCE, usize::MAX, 0);
    result
}

/// Keeps Helgrind and DRD from checking these bytes. They know only the ordering that comes from
/// pthreads, and take that of atomics for a race.
#[inline(always)]
pub fn ignore_races(address: usize, bytes: usize) {
    client_request(HELGRIND_STOP_TRACKING, address, bytes);
    client_request(DRD_START_SUPPRESSION, address, bytes);
}
