//! The functions that this library calls for itself, kept out of other interposers' sight.
//!
//! ThreadSanitizer would report races in our `memcpy`, and a library that fakes the time may do I/O
//! in `clock_gettime`. So each name is defined here, hidden, as a jump through a pointer: to a plain
//! version at first, and to libc's own once the program's objects are loaded.

mod threads;

use core::sync::atomic::Ordering;

use super::lookup::find_in_libc;
pub use threads::look_again;

hidden_alias!(pthread_key_create = threads::key_create);
hidden_alias!(pthread_key_delete = threads::key_delete);
hidden_alias!(pthread_setspecific = threads::set_specific);

pub fn use_libc() {
    for (name, target, _) in crate::arch::TARGETS {
        if let Some(address) = find_in_libc(name) {
            target.store(address as *mut (), Ordering::Relaxed);
        }
    }
}

/// Goes back to the string functions that touch no vector register.
pub fn use_plain_string_functions() {
    for (_, target, plain) in crate::arch::TARGETS
        .iter()
        .filter(|it| it.0 != "clock_gettime")
    {
        target.store(*plain as *mut (), Ordering::Relaxed);
    }
}
