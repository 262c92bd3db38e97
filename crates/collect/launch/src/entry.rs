//! The start of the `wakeline` process, under limits that were set for another program.

use std::process::ExitCode;

use rustix::process::{Resource, getrlimit};

use crate::signals::SignalSet;
use crate::witness;

/// What Rust gives any other thread.
const STACK_BYTES: u64 = 2 << 20;

/// Runs `main`, unless this process was started to help another one.
pub fn enter(main: fn() -> ExitCode) -> ExitCode {
    let name = std::env::args_os().next().unwrap_or_default();
    if name.as_encoded_bytes() == witness::NAME.to_bytes() {
        return witness::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if getrlimit(Resource::As).current.is_some() {
        // Each further arena reserves 64 MiB of addresses.
        // SAFETY: the call takes no pointer, and there is no other thread yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
    if getrlimit(Resource::Stack).current.unwrap_or(u64::MAX) >= STACK_BYTES {
        return main();
    }
    // Signals must all go to the thread that does the work.
    let mask = SignalSet::blocked();
    SignalSet::catchable().block();
    let unblocked = move || {
        mask.block_exactly();
        main()
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES as usize);
    match thread.spawn(unblocked) {
        Ok(thread) => (thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => unblocked(),
    }
}
