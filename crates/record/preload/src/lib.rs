//! The library preloaded into traced programs.
//!
//! | Module | Job |
//! |---|---|
//! | `calls`, `streams`, `processes`, `mpi` | The interposers, one file a family |
//! | `sites` | Rewriting system call instructions, for the calls that pass no interposer |
//! | `libraries` | HDF5, netCDF and PnetCDF, which are hooked and not interposed |
//! | `standalone` | Static and Go programs, which pass no interposer |
//! | `waits` | The interposers for calls that only wait |
//! | `sampling` | Samples of each thread's time on a core |
//! | `trace` | Recording one call of each shape |
//! | `files` | What each descriptor names, and where its position is |
//! | `kernel_counts` | Noting what the kernel counted, so that missed calls are found out |
//! | `memory` | Reading through the program's pointers without a fault |
//! | `sandbox` | Stepping aside before a seccomp filter could kill the program |
//! | `link` | Exporting an interposer and finding the function that it hides |
//! | `arch` | The entry points and symbol versions of each processor |
//!
//! An interposer passes its arguments on unchanged, returns the real result, leaves `errno` as the
//! real function set it, and holds nothing across the real call that a cancelled thread or a
//! `longjmp` would have to release. It shares the recorder's rules: no allocation, no lock.

#![no_std]
// Some of what the modules offer is only for `standalone`.
#![cfg_attr(not(standalone), allow(unused_imports))]
// A test program exports no interposer, or its own calls would pass through them.
#![cfg_attr(test, allow(non_snake_case))]
#![cfg_attr(any(test, not(standalone)), allow(dead_code))]

// Only builds with the `preload` profile are ever loaded; the others exist to be checked.
#[cfg(not(panic = "abort"))]
extern crate std;

#[macro_use]
mod arch;
#[macro_use]
mod link;

mod calls;
mod cells;
mod executable;
mod files;
mod kernel_counts;
mod keyed;
mod libraries;
mod memory;
mod mpi;
mod processes;
mod sampling;
mod sandbox;
mod sites;
#[cfg(standalone)]
mod standalone;
mod streams;
mod trace;
mod waits;

use wakeline_recorder::table;
use wakeline_spool_format::{ProcessEvent, Unseen};

/// How an SDK in the program finds this recorder. See [`table::SYMBOL`].
#[unsafe(export_name = "wakeline_recorder_table")]
static TABLE: table::Table = wakeline_recorder::TABLE;

/// See [`table::DISCOUNT_SYMBOL`].
#[unsafe(export_name = "wakeline_recorder_excuse")]
static DISCOUNT: table::Discount = kernel_counts::discount;

#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = start;

/// Other libraries' constructors may run first, so recording itself does not depend on this.
extern "C" fn start() {
    let image = wakeline_recorder::mappings::own_image();
    wakeline_unwind::valgrind::ignore_races(image.start, image.len());
    link::start();
    if wakeline_recorder::active() {
        enter_go();
        streams::start();
        processes::start();
        kernel_counts::note_start();
        waits::note_main_thread();
        sampling::start();
    }
    mpi::start();
    processes::hide_injection();
}

fn enter_go() {
    let Some(_program) = executable::executable().filter(executable::is_go) else {
        return;
    };
    #[cfg(standalone)]
    if standalone::enter_dynamic(_program) {
        return;
    }
    wakeline_recorder::note(&ProcessEvent::Unseen(Unseen::Go));
}

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: no arguments.
    unsafe { libc::abort() }
}
