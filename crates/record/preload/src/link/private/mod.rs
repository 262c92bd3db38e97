//! The functions that this library calls for itself, kept out of other interposers' sight.
//!
//! ThreadSanitizer would report races in our `memcpy`, and a library that fakes the time may do I/O
//! in `clock_gettime`. So each name is defined here, hidden, as a jump through a pointer: to a plain
//! version at first, and to libc's own once the program's objects are loaded.

mod threads;
mod x86_64;

use core::sync::atomic::Ordering;

use super::Next;
pub use threads::look_again;

pub fn use_libc() {
    for (name, target) in x86_64::TARGETS {
        if let Some(address) = Next::find_in_libc(name) {
            target.store(address as *mut (), Ordering::Relaxed);
        }
    }
}
