//! Following a process tree: how processes start, run other programs and end.

mod ending;
mod environment;
mod exec;
mod fork;
mod kinds;
mod withdrawal;
mod workspace;

use core::ffi::c_char;

use wakeline_recorder::initial::Strings;

use crate::files::Path;
pub use ending::{exiting, shell_ended, waiting_raw};
pub use environment::hide_injection;
pub use exec::exec;
pub use fork::{after_vfork, before_vfork, daemonising, forking};
pub use withdrawal::withdraw_from_environ;
pub use workspace::with_workspace;

const PRELOAD: &str = "LD_PRELOAD";

unsafe extern "C" {
    static environ: Strings;
}

/// The program's present environment.
fn current_environment() -> Strings {
    // SAFETY: libc defines the variable; only its value is read.
    unsafe { environ }
}

/// How a call names the program to run.
#[derive(Clone, Copy)]
pub enum Program {
    Path(Path),
    /// To be looked up in `PATH`, unless it has a slash.
    Searched(*const c_char),
}

/// Called from the library's constructor.
pub fn start() {
    fork::watch();
    ending::watch();
}
