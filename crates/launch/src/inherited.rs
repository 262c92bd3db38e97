//! What this process inherited, and must pass on to the command unchanged.
//!
//! Before `main`, Rust's runtime ignores `SIGPIPE` and opens `/dev/null` on closed standard
//! descriptors. So the state is captured earlier still, from `.init_array`.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::sync::OnceLock;

use crate::signals::{self, SignalSet};

/// The parts of the process's state at `exec` that Wakeline or its runtime change.
#[derive(Debug)]
pub(crate) struct Inherited {
    pub ignored: SignalSet,
    blocked: SignalSet,
    closed: [bool; 3],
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
        })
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

/// The inherited pipes and sockets, except standard error.
///
/// While this process holds one, its other end cannot see the command close it. Files are left
/// open, because closing one would drop a record lock that was taken for the command.
#[derive(Debug)]
pub(crate) struct Channels(Vec<RawFd>);

impl Channels {
    /// Finds them. Descriptors that this process opened are told apart by close-on-exec.
    pub fn find() -> Self {
        // MPICH's launcher kills a rank as soon as this socket closes early. Were it left to the
        // command, this process would die before it could pass on how the command ended.
        let launcher = std::env::var("PMI_FD").ok().and_then(|fd| fd.parse().ok());
        let entries = fs::read_dir("/proc/self/fd")
            .into_iter()
            .flatten()
            .flatten();
        let channels = entries.filter_map(|entry| {
            let fd: RawFd = entry.file_name().to_str()?.parse().ok()?;
            let kind = fs::metadata(entry.path()).ok()?.file_type();
            let inherited = descriptor_flags(fd)? & libc::FD_CLOEXEC == 0;
            let is_channel = kind.is_fifo() || kind.is_socket();
            let is_kept = fd == libc::STDERR_FILENO || Some(fd) == launcher;
            (inherited && is_channel && !is_kept).then_some(fd)
        });
        Self(channels.collect())
    }

    /// Leaves them to the command, by pointing this process's copies at `/dev/null`.
    pub fn release(&self) {
        let Ok(null) = File::options().read(true).write(true).open("/dev/null") else {
            return;
        };
        for &fd in &self.0 {
            // SAFETY: the number stays open throughout, so no holder of it is left dangling.
            unsafe { libc::dup2(null.as_raw_fd(), fd) };
        }
    }
}

fn descriptor_flags(fd: RawFd) -> Option<libc::c_int> {
    // SAFETY: `F_GETFD` only reads, and fails on a closed descriptor.
    let flags = unsafe { libc::fcntl(fd, libc::F_GETFD) };
    (flags >= 0).then_some(flags)
}
