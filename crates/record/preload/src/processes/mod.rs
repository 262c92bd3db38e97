//! Following a process tree: how processes start, run other programs and end.

mod ending;
mod environment;
mod exec;
mod foreign;
mod fork;
mod withdrawal;
mod workspace;

pub use ending::shell_ended;
pub use environment::hide_injection;
pub use exec::{Program, exec};
pub use fork::{daemonising, forking};
pub use withdrawal::withdraw_from_environ;
pub use workspace::with_workspace;

/// Called from the library's constructor.
pub fn start() {
    fork::watch();
    ending::watch();
}
