//! What this process inherited, and must pass on to the command unchanged.
//!
//! Before `main`, Rust's runtime ignores `SIGPIPE` and opens `/dev/null` on closed standard
//! descriptors. So the state is captured earlier still, from `.init_array`.

use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::descriptors::descriptor_flags;
use crate::signals::{self, SignalSet};

/// The limits that Wakeline raises for its own work.
const RAISED: [Resource; 6] = [
    Resource::As,
    Resource::Cpu,
    Resource::Data,
    Resource::Fsize,
    Resource::Nofile,
    Resource::Nproc,
];

/// The parts of the process's state at `exec` that Wakeline or its runtime change.
#[derive(Debug)]
pub(crate) struct Inherited {
    pub ignored: SignalSet,
    blocked: SignalSet,
    closed: [bool; 3],
    limits: [(Resource, Rlimit); RAISED.len()],
}

static AT_START: OnceLock<Inherited> = OnceLock::new();

#[used]
// SAFETY: the section holds pointers to C functions, and this one needs nothing of Rust's runtime.
#[unsafe(link_section = ".init_array")]
static CAPTURE: extern "C" fn() = {
    extern "C" fn capture() {
        Inherited::get();
    }
    capture
};

impl Inherited {
    pub fn get() -> &'static Self {
        AT_START.get_or_init(|| Self {
            ignored: SignalSet::ignored(),
            blocked: SignalSet::blocked(),
            closed: [0, 1, 2].map(|fd| descriptor_flags(fd).is_none()),
            limits: RAISED.map(|resource| (resource, getrlimit(resource))),
        })
    }

    /// Raises the chosen soft limits as far as they go. They were set for the command.
    pub fn raise_limits(&self, chosen: impl Fn(Resource) -> bool) {
        for (resource, Rlimit { maximum, .. }) in self.limits {
            let current = maximum;
            if chosen(resource) {
                let _ = setrlimit(resource, Rlimit { current, maximum });
            }
        }
    }

    /// Puts the state back. Async-signal-safe.
    ///
    /// # Safety
    ///
    /// It may close the standard descriptors, so the process must go on only to `exec` or `_exit`.
    pub unsafe fn restore(&self) {
        for fd in (0..3).filter(|&fd| self.closed[fd as usize]) {
            // SAFETY: the caller promises that nothing will use the descriptor again.
            unsafe { libc::close(fd) };
        }
        for (resource, limit) in self.limits {
            let _ = setrlimit(resource, limit);
        }
        // Discards those that this process's own writes have left waiting.
        [libc::SIGPIPE, libc::SIGXFSZ]
            .into_iter()
            .for_each(signals::ignore);
        for signal in signals::ALL {
            if self.ignored.contains(signal) {
                signals::ignore(signal);
            } else {
                signals::use_default(signal);
            }
        }
        self.blocked.block_exactly();
    }
}
