//! The threads that hold a session, so that the program cannot tell it is there.
//!
//! A program may close every descriptor and open files of its own under the same numbers. So the
//! session's files belong to a thread with a descriptor table of its own. And a program whose
//! threads have all ended must exit, although the session's are still there.

use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::fd::IntoRawFd;
use std::os::unix::thread::JoinHandleExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use wakeline_recorder::hosted;

use super::SessionError;
use super::recording::{Recording, no_spool};

const NAME: &str = "wakeline";
/// The session's two and the sealer's, as the kernel gives them.
const OWN_NAMES: [&str; 2] = ["wakeline\n", "sealer\n"];
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

type Finished = Result<PathBuf, SessionError>;

pub(super) struct SessionThreads {
    /// Dropping it tells the holder to finish.
    keep_going: Sender<()>,
    holder: JoinHandle<Option<Finished>>,
    exit_thread: JoinHandle<()>,
}

/// Threads that `work` starts inherit its mask, and so never run one of the program's handlers.
fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled in before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = work();
    // SAFETY: filled in above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}

fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>, SessionError> {
    without_signals(|| thread::Builder::new().name(NAME.into()).spawn(work))
        .map_err(|error| SessionError::Open(format!("cannot start the session's threads: {error}")))
}

/// Gives this thread, and those that it starts, an empty table. Before Linux 5.9 nothing happens.
fn leave_descriptors_behind() {
    // SAFETY: with this flag the table is copied first, so no other thread loses a descriptor, and
    // this one owns none.
    let result = unsafe {
        libc::syscall(
            libc::SYS_close_range,
            0,
            u32::MAX,
            libc::CLOSE_RANGE_UNSHARE,
        )
    };
    if result == 0 {
        // A panic's message must not land in whichever file is opened third.
        (0..3).for_each(|_| _ = File::open("/").map(File::into_raw_fd));
    }
}

/// Whether the main thread has ended, and so has every other of the program's.
fn program_has_ended() -> bool {
    let main = std::process::id().to_string();
    let status = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let is_gone_or_ours = |task: fs::DirEntry| {
        let name = || fs::read_to_string(task.path().join("comm")).unwrap_or_default();
        task.file_name() == *main || OWN_NAMES.contains(&name().as_str())
    };
    status
        .rsplit_once(") ")
        .is_some_and(|(_, fields)| fields.starts_with('Z'))
        && fs::read_dir("/proc/self/task")
            .is_ok_and(|mut tasks| tasks.all(|it| it.is_ok_and(is_gone_or_ours)))
}

fn hold(
    log: &Path,
    started: &Sender<Result<Vec<u8>, SessionError>>,
    keep_going: &Receiver<()>,
    ended: &Sender<()>,
) -> Option<Finished> {
    leave_descriptors_behind();
    let recording = Recording::start(log)
        .map_err(|error| started.send(Err(error)))
        .ok()?;
    let _ = started.send(Ok(recording.spool_address()));
    // Nothing comes if the program could not attach, and then no log is left.
    keep_going.recv().ok()?;
    while keep_going.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        if program_has_ended() {
            let _ = ended.send(());
        }
    }
    Some(recording.finish())
}

fn is_this_thread(thread: &JoinHandle<()>) -> bool {
    // SAFETY: it has no preconditions, and works while thread-locals are being destroyed.
    thread.as_pthread_t() == unsafe { libc::pthread_self() }
}

impl SessionThreads {
    /// Starts recording. `when_ended` is called if the program's threads all end first.
    pub fn start(log: &Path, when_ended: fn()) -> Result<Self, SessionError> {
        let ((started, has_started), (keep_going, orders)) = (mpsc::channel(), mpsc::channel());
        let (ended, has_ended) = mpsc::channel();
        // It shares the program's descriptors, so that as the last thread it can run `exit`.
        let exit_thread = spawn(move || has_ended.recv().map_or((), |()| when_ended()))?;
        let log = log.to_owned();
        let holder = spawn(move || hold(&log, &started, &orders, &ended))?;
        let threads = Self {
            keep_going,
            holder,
            exit_thread,
        };
        let address = has_started
            .recv()
            .unwrap_or_else(|error| Err(no_spool(error)));
        let attached = address.and_then(|it| {
            hosted::attach(&it)
                .then_some(())
                .ok_or_else(|| no_spool("it cannot be mapped"))
        });
        if let Err(error) = attached {
            threads.stop();
            return Err(error);
        }
        let _ = threads.keep_going.send(());
        Ok(threads)
    }

    fn stop(self) -> Option<Finished> {
        drop(self.keep_going);
        let finished = self.holder.join().ok().flatten();
        if !is_this_thread(&self.exit_thread) {
            let _ = self.exit_thread.join();
        }
        finished
    }

    pub fn finish(self) -> Finished {
        let detached = hosted::detach();
        let failed = || {
            SessionError::Close(
                "the session's thread failed; the next `wakeline run` names its spool".into(),
            )
        };
        let log = self.stop().unwrap_or_else(|| Err(failed()))?;
        detached.retire();
        Ok(log)
    }
}
