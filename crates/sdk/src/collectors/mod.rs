//! Counters, tasks, tensors and scopes.
//!
//! Every record goes to the calling thread's stream of records. What little the threads share is
//! atomics in tables of fixed size, so no lock can be left held by a fork. Gauges and the budget are
//! shared with forked children too. Other state is kept with the recorder's generation, and starts
//! afresh in each session and each forked child. The payloads are part of the log format: see
//! `docs/reference/log-format.md`.

pub mod counters;
mod error;
mod open;
pub mod scopes;
mod series;
mod shared_count;
pub mod tasks;
pub mod tensors;

use std::sync::atomic;

use rustix::time::{ClockId, clock_gettime};
use serde::Serialize;

pub use error::CollectorError;

use crate::Name;
use crate::transport::{self, DropCause, Kind};

/// Writes one record. Postcard's numbers, options, lists and texts are those of the log format.
fn emit(kind: Kind, ticks: [u64; 2], names: &[Name<'_>], payload: &impl Serialize) -> bool {
    match postcard::to_stdvec(payload) {
        Ok(payload) => transport::emit(kind, ticks, names, &payload),
        Err(_) => {
            transport::count_drop(kind, DropCause::Invalid);
            false
        }
    }
}

fn now() -> [u64; 2] {
    [transport::ticks(); 2]
}

/// Counts a call with bad arguments as a drop.
fn refuse(kind: Kind, error: CollectorError) -> CollectorError {
    transport::count_drop(kind, DropCause::Invalid);
    error
}

fn nanoseconds(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Defines a `Copy` handle that other languages can hold as a number.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub(super) u64);

        impl $name {
            /// The handle as a number. 0 stands for nothing.
            pub fn to_bits(self) -> u64 {
                self.0
            }

            /// The inverse of [`Self::to_bits`]. Any number is safe.
            pub fn from_bits(bits: u64) -> Self {
                Self(bits)
            }
        }
    };
}
use handle;

/// Defines a module's `Token`, and the `Guard` that passes one to the module's `end`.
macro_rules! token_and_guard {
    ($what:literal) => {
        $crate::collectors::handle! {
            #[doc = concat!("An open ", $what, ", to pass to [`end`] on the same thread.")]
            Token
        }

        #[doc = concat!("Ends its ", $what, " when it is dropped.")]
        #[derive(Debug)]
        #[must_use = "it ends as soon as the guard is dropped"]
        pub struct Guard(Token, std::marker::PhantomData<*const ()>);

        impl Guard {
            fn new(token: Token) -> Self {
                Self(token, std::marker::PhantomData)
            }
        }

        impl Drop for Guard {
            fn drop(&mut self) {
                // A failure has been counted as a drop.
                let _ = end(self.0);
            }
        }
    };
}
use token_and_guard;
