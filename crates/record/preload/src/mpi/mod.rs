//! Interposers for MPI.
//!
//! Each function is exported under both its `MPI_` and its `PMPI_` name, because Fortran bindings
//! and other tools call the second. Only the outermost call on a thread is recorded, and each goes
//! on to the next definition of the name that was called, so other tools work in either order.

/// Exports MPI functions. `$handle` gets `Invocation`s of them, and gives their results.
macro_rules! mpi {
    ($($name:ident)+ = $handle:expr) => {$(
        mpi!(@one "", $name = $handle);
        mpi!(@one "P", $name = $handle);
    )+};
    (@one $prefix:literal, $name:ident = $handle:expr) => {
        const _: () = {
            #[cfg_attr(not(test), unsafe(export_name = concat!($prefix, stringify!($name))))]
            unsafe extern "C" fn entry(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> core::ffi::c_int {
                static NEXT: $crate::link::Next = $crate::link::Next::new(concat!($prefix, stringify!($name)), "");
                // SAFETY: every function exported so takes at most six integers or pointers.
                unsafe { $crate::mpi::enter(&NEXT, [a, b, c, d, e, f], $handle) }
            }
        };
    };
}

/// Like `mpi!`, for functions that are recorded: `$handle` also gets the `Call`.
macro_rules! mpi_io {
    ($($name:ident)+ = $handle:path) => {$(
        mpi!($name = |invocation| $handle(wakeline_spool_format::Call::$name, invocation));
    )+};
}

mod files;
mod hints;
mod job;
pub mod message_files;
mod open_files;
mod requests;
mod transfers;

use core::cell::Cell;
use core::ffi::c_int;

use wakeline_mpi_abi::{Mpi, Symbols};

use crate::link::{Next, find_beside, find_next, first_definition};
use crate::memory::{errno, set_errno};
pub use files::without_prefix;
pub use job::{library, start};
pub use transfers::notice_buffer;

type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> c_int;

/// A call that the program is making.
pub struct Invocation {
    mpi: Mpi,
    next: Function,
    arguments: [usize; 6],
    /// `errno` as the program must find it, whatever the questions asked around the call do.
    errno: Cell<u32>,
}

impl Invocation {
    /// Makes the real call.
    fn proceed(&self) -> c_int {
        self.proceed_with(self.arguments)
    }

    fn proceed_with(&self, [a, b, c, d, e, f]: [usize; 6]) -> c_int {
        set_errno(self.errno.get() as c_int);
        // SAFETY: the program's own arguments, but for room for a status that it did not want.
        let code = unsafe { (self.next)(a, b, c, d, e, f) };
        self.errno.set(errno());
        code
    }
}

wakeline_recorder::zeroed_thread_local! {
    /// Where the outermost call's frame is; 0 outside MPI. An address, and not a flag, so that an
    /// exception thrown through the call does not hide all later ones.
    fn outermost() -> Cell<usize> = unsafe "wakeline_mpi_frame"
}

/// A function that every MPI defines, and that tools and serial stand-ins do not.
const LANDMARK: &str = "PMPI_Comm_rank";

const SYMBOLS: Symbols = Symbols {
    function: |name| find_beside(LANDMARK, name).or_else(|| Some(find_next(name, "")?.0)),
    variable: |name| first_definition(name).or_else(|| find_beside(LANDMARK, name)),
};

/// # Safety
///
/// `next` is an MPI function, and `arguments` are the program's for it.
#[inline(never)]
unsafe fn enter(next: &Next, arguments: [usize; 6], handle: fn(&Invocation) -> c_int) -> c_int {
    // SAFETY: the caller's promise; a function ignores registers that it has no parameter for.
    let next = unsafe { core::mem::transmute::<usize, Function>(next.address()) };
    let frame = &raw const arguments as usize;
    let Some(mpi) = (frame >= outermost().get()).then(job::library).flatten() else {
        let [a, b, c, d, e, f] = arguments;
        // SAFETY: as above.
        return unsafe { next(a, b, c, d, e, f) };
    };
    let errno = Cell::new(errno());
    let invocation = Invocation {
        mpi,
        next,
        arguments,
        errno,
    };
    message_files::notice_call();
    outermost().set(frame);
    let code = handle(&invocation);
    outermost().set(0);
    set_errno(invocation.errno.get() as c_int);
    code
}

// It makes the same message files as `MPI_Init`.
mpi!(MPI_Session_init = Invocation::proceed);
