//! Programs that make their system calls without glibc's shared library: static ones, and Go's.
//!
//! Before the program's first instruction, its `syscall` sites are rewritten to come here. A static
//! program gets the library from `wakeline_loader`, and a dynamic Go program has it preloaded.
//!
//! | File | Job |
//! |---|---|
//! | `imports` | Doing the loader's work on this library, and standing in for libc |
//! | `program` | Finding the executable's code and tables |
//! | `sites` | Rewriting its sites |
//! | `traps` | Handling a call that a site is about to make |
//! | `threads` | Each thread's variables and side stack, and the calls that make threads |
//! | `handlers` | Letting a signal handler unwind past this library |
//! | `cancellation` | Letting libc cancel a thread that is inside this library |

mod cancellation;
mod handlers;
mod imports;
mod program;
mod sites;
mod threads;
mod traps;

use wakeline_recorder::{active, note};
use wakeline_spool_format::ProcessEvent;

use crate::{kernel_counts, processes, sampling, waits};
use program::Program;

#[cfg(not(test))]
library_entry!(imports::relocate, start_static);

/// Runs first in a static program. If that is left alone, nothing is recorded, and the sealer says so.
///
/// # Safety
///
/// `stack` is as the kernel made it, and the library has been [relocated](imports::relocate).
unsafe extern "C" fn start_static(stack: *mut usize, helper: usize) {
    wakeline_loader::reap(helper);
    // SAFETY: the caller's promise.
    unsafe { imports::stand_in(stack) };
    let entered = || {
        threads::begin(0)?;
        let program = Program::of_static()?;
        program.adopt()?;
        sites::rewrite(&program)
    };
    let Some(is_whole) = entered().filter(|_| active()) else {
        return;
    };
    if !is_whole {
        note(&ProcessEvent::Unseen(traps::gap()));
    }
    kernel_counts::note_start();
    waits::note_main_thread();
    sampling::start();
    // SAFETY: the caller's promise.
    unsafe { imports::with_environment(processes::hide_injection) };
}

/// Called from the library's constructor in a Go program that is being recorded, before the rest.
/// Says whether all of its calls will be seen.
pub fn enter_dynamic(executable: wakeline_unwind::LoadedModule) -> bool {
    let entered = || {
        let program = Program::of_go(executable)?;
        program.adopt()?;
        // Without cgo, Go sets its own thread pointers.
        if !executable
            .exports()?
            .references()
            .any(|(symbol, ..)| symbol.name() == b"pthread_create")
        {
            threads::begin(imports::thread_offset()?)?;
            imports::list_thread_storage()?;
        }
        sites::rewrite(&program)
    };
    entered() == Some(true)
}
