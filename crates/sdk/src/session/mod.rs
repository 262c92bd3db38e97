//! A program that writes its own log.

mod recording;
mod slot;
mod threads;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use crate::mode;
use slot::SessionSlot;
use threads::SessionThreads;

static SLOT: SessionSlot<SessionThreads> = SessionSlot {
    holder: AtomicU32::new(0),
    session: AtomicPtr::new(std::ptr::null_mut()),
};

/// Why a session could not be opened, or its log not finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// The process has an open session.
    #[error("this process has a session open already; close it before opening another")]
    AlreadyOpen,
    /// Nothing is being recorded.
    #[error("{0}")]
    Open(String),
    /// What was recorded is still in the spool, which the message names.
    #[error("{0}")]
    Close(String),
}

/// Records this process, and those that it forks, until it is closed or dropped or the process exits.
///
/// Under `wakeline run` everything goes to that command's log instead, and a session does nothing.
#[derive(Debug)]
#[must_use = "the session ends when it is dropped"]
pub struct Session {
    /// The process that writes the log; `None` if there is none to write.
    owner: Option<u32>,
}

impl Session {
    /// Starts recording. The log appears at `path` when the session ends, replacing an earlier log.
    /// Any other file there is moved to `PATH.backup-N`.
    ///
    /// # Errors
    ///
    /// A session is open already, or the log or the spool cannot be written.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, SessionError> {
        if mode::is_preloaded() {
            return Ok(Self { owner: None });
        }
        let pid = std::process::id();
        if !SLOT.claim(pid) {
            return Err(SessionError::AlreadyOpen);
        }
        SLOT.fill(
            pid,
            SessionThreads::start(path.as_ref(), || report(finish_open_session()))
                .inspect_err(|_| SLOT.vacate())?,
        );
        crate::tensors::renew_budget();
        crate::scopes::share_gauges();
        mode::set(mode::RECORDING, true);
        close_at_exit();
        Ok(Self { owner: Some(pid) })
    }

    /// Finishes the log and gives its path. Spans that are still open are unfinished in it.
    ///
    /// Gives `None` under `wakeline run`, and in a forked child: there the log is another's to finish.
    ///
    /// # Errors
    ///
    /// The log could not be written.
    pub fn close(mut self) -> Result<Option<PathBuf>, SessionError> {
        self.finish()
    }

    fn finish(&mut self) -> Result<Option<PathBuf>, SessionError> {
        match self.owner.take() == Some(std::process::id()) {
            true => finish_open_session(),
            false => Ok(None),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        report(self.finish());
    }
}

fn finish_open_session() -> Result<Option<PathBuf>, SessionError> {
    let Some(recording) = SLOT.take(std::process::id()) else {
        return Ok(None);
    };
    mode::set(mode::RECORDING, false);
    let log = recording.finish();
    SLOT.vacate();
    log.map(Some)
}

/// For a failure that has no caller to go to.
fn report(outcome: Result<Option<PathBuf>, SessionError>) {
    if let Err(error) = outcome {
        let line = format!("wakeline: {error}\n");
        // Not through `stderr()`, whose lock a forked child may find held.
        // SAFETY: the buffer's length is given.
        unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
    }
}

fn close_at_exit() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn exiting() {
        report(finish_open_session());
    }
    if !REGISTERED.swap(true, Ordering::Relaxed) {
        // SAFETY: glibc runs the handler early if its library is unloaded.
        unsafe { libc::atexit(exiting) };
    }
}
