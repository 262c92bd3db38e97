//! What Valgrind's tools must be told, so that they report nothing of ours. Without Valgrind a
//! request does nothing.

use crate::arch::client_request;

const REGISTER_STACK: usize = 0x1501;
const HELGRIND_STOP_TRACKING: usize = tool(*b"HG") + 295;
const DRD_START_SUPPRESSION: usize = tool(*b"DR") + 2;

const fn tool(letters: [u8; 2]) -> usize {
    (u16::from_be_bytes(letters) as usize) << 16
}

/// Keeps Helgrind and DRD from checking these bytes. They know only the ordering that comes from
/// pthreads, and take that of atomics for a race.
#[inline(always)]
pub fn ignore_races(address: usize, bytes: usize) {
    client_request(HELGRIND_STOP_TRACKING, address, bytes);
    client_request(DRD_START_SUPPRESSION, address, bytes);
}

/// Says that these bytes are a stack, so that a switch to it is not taken for one huge frame.
#[inline(always)]
pub fn register_stack(address: usize, bytes: usize) {
    client_request(REGISTER_STACK, address, address + bytes);
}
