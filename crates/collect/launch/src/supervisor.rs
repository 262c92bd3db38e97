//! Standing between a command and whoever started it, without either noticing.
//!
//! The command shares this process's group, so the terminal signals both. Signals stay blocked in
//! every thread and are taken from the queue, where each shows its sender.

use std::cell::Cell;
use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use libc::{SIGABRT, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use rustix::process::{self, DumpableBehavior, Resource};

use crate::descriptors::Descriptors;
use crate::inherited::Inherited;
use crate::relay::{Relay, STOPS};
use crate::signals::{self, Received, SignalSet};
use crate::written::Written;
use crate::{Command, Environment, StartError, restart};

/// Requests to end.
const INTERRUPTS: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// How many signals are taken before any is forwarded.
const BATCH: usize = 1000;

const LINGER_POLL: Duration = Duration::from_millis(20);

/// This process in its role as the command's parent.
pub struct Supervisor {
    /// Until there is a command.
    descriptors: Cell<Descriptors>,
    bytes_written: Cell<Option<u64>>,
}

/// A command that has started and has not been waited for.
#[derive(Debug)]
#[must_use]
pub struct Child {
    pid: libc::pid_t,
    relay: Relay,
    descriptors: Descriptors,
    written: Option<Written>,
    /// The count of `written` at its last change of state.
    bytes_written: Option<u64>,
    /// The signal that stopped it, while it is stopped.
    stopped_by: Option<c_int>,
    /// A request to stop, which this process obeys only once the command has.
    stop_request: Option<c_int>,
}

impl Supervisor {
    /// Takes over this process's signals for good: from here on only `SIGKILL` ends it from outside,
    /// and a file size limit is an ordinary error.
    ///
    /// Call it before any thread starts, so that all inherit the mask.
    pub fn take_over() -> Self {
        SignalSet::catchable().block();
        // While `SIGCHLD` is ignored, the kernel discards exit statuses.
        signals::use_default(SIGCHLD);
        // The spool is sized by the address space that the command will have.
        Inherited::get().raise_limits(|resource| resource != Resource::As);
        Self {
            descriptors: Cell::new(Descriptors::find()),
            bytes_written: Cell::new(None),
        }
    }

    /// From here on, this process does not die of its own failures, but starts afresh with the same
    /// arguments and a [`Restart`](crate::Restart).
    pub fn restart_on_failure(&self) {
        restart::arm();
    }

    /// Starts the command, and leaves the inherited descriptors to it, all but standard error.
    pub fn spawn(&self, command: &Command, environment: &Environment) -> Result<Child, StartError> {
        // Even a group's signals need forwarding if they came before there was a command.
        let mut early: Vec<_> = SignalSet::catchable().take_waiting().collect();
        early.iter().for_each(abort_if_out_of_time);
        early.retain(|it| {
            let is_own = it.sender() == Some(process::getpid().as_raw_pid());
            !is_own && it.signal() != SIGCHLD && !STOPS.contains(&it.signal())
        });
        let pid = crate::spawn::spawn(command, environment)?;
        early.iter().for_each(|received| received.forward(pid));
        Ok(self.adopt(pid.cast_unsigned()))
    }

    /// Takes charge of a command that is already this process's child.
    pub fn adopt(&self, pid: u32) -> Child {
        let (pid, mut descriptors) = (pid.cast_signed(), self.descriptors.take());
        descriptors.release(pid);
        Inherited::get().raise_limits(|_| true);
        Child {
            pid,
            relay: Relay::new(pid),
            descriptors,
            written: Written::open(pid),
            bytes_written: None,
            stopped_by: None,
            stop_request: None,
        }
    }

    /// Passes signals on to the command, and stops when it stops, until it ends.
    pub fn wait(&self, mut child: Child) -> io::Result<ExitStatus> {
        let signals = SignalSet::catchable();
        let status = loop {
            let first = signals.take(Some(child.relay.timeout()));
            let taken: Vec<_> =
                (first.into_iter().chain(signals.take_waiting().take(BATCH))).collect();
            // After the signals, so that a stop which one of them has ended is not believed.
            if let Some(status) = child.poll()? {
                break status;
            }
            taken
                .into_iter()
                .for_each(|received| child.receive(received));
            child.relay.flush();
            child.descriptors.release(child.pid);
            child.follow_stop();
        };
        restart::STATUS.store(status.into_raw(), Ordering::SeqCst);
        child.descriptors.release_all();
        self.bytes_written.set(child.bytes_written);
        // With no command to follow, Ctrl-Z stops this process in the ordinary way.
        SignalSet::from_iter(STOPS.into_iter().chain([SIGABRT])).unblock();
        Ok(status)
    }

    /// What the kernel counted as written by the command that has ended, and by those it reaped.
    pub fn bytes_written(&self) -> Option<u64> {
        self.bytes_written.get()
    }

    /// Waits while `busy` holds, until `limit` has passed or this process is interrupted.
    pub fn linger(&self, limit: Duration, mut busy: impl FnMut() -> bool) {
        let ignored = Inherited::get().ignored;
        let heeded = INTERRUPTS
            .into_iter()
            .filter(|&signal| !ignored.contains(signal));
        let interrupts: SignalSet = heeded.collect();
        let start = Instant::now();
        while let Some(left) = limit.checked_sub(start.elapsed()) {
            while let Ok(Some(_)) = next_change(drop) {}
            if !busy() || interrupts.take(Some(left.min(LINGER_POLL))).is_some() {
                return;
            }
        }
    }
}

/// The only timer is the one that goes off just before the limit on CPU time.
fn abort_if_out_of_time(received: &Received) {
    if received.is_from_timer() {
        std::process::abort();
    }
}

/// The next child that has ended, stopped or gone on. Any child, because a container's first
/// process has to reap every orphan.
///
/// `look` is given the child's pid while it still exists.
fn next_change(look: impl FnOnce(libc::pid_t)) -> io::Result<Option<(libc::pid_t, ExitStatus)>> {
    let options = libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED;
    // SAFETY: zero bytes are a valid `siginfo_t`, whose pid stays 0 unless a child has changed.
    let changed = unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        match libc::waitid(
            libc::P_ALL,
            0,
            &mut info,
            options | libc::WEXITED | libc::WNOWAIT,
        ) {
            -1 => return Err(io::Error::last_os_error()),
            _ if info.si_pid() == 0 => return Ok(None),
            _ => info.si_pid(),
        }
    };
    look(changed);
    let mut raw = 0;
    // SAFETY: `raw` is a live integer.
    match unsafe { libc::waitpid(changed, &mut raw, options) } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        pid => Ok(Some((pid, ExitStatus::from_raw(raw)))),
    }
}

impl Child {
    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.pid.cast_unsigned()
    }

    /// Catches up with the command's state, and gives its status if it has ended.
    fn poll(&mut self) -> io::Result<Option<ExitStatus>> {
        while let Some((pid, status)) = next_change(|pid| {
            if pid == self.pid {
                self.bytes_written = self.written.as_ref().and_then(Written::read);
            }
        })? {
            let has_ended = status.stopped_signal().is_none() && !status.continued();
            match (pid == self.pid, has_ended) {
                (true, true) => return Ok(Some(status)),
                (true, false) => self.stopped_by = status.stopped_signal(),
                (false, true) => self.relay.forget(pid),
                (false, false) => {}
            }
        }
        Ok(None)
    }

    fn receive(&mut self, received: Received) {
        abort_if_out_of_time(&received);
        let signal = received.signal();
        if STOPS.contains(&signal) {
            self.stop_request = Some(signal);
        } else if signal == SIGCONT {
            self.stop_request = None;
        }
        self.relay.add(received);
        if signal == SIGCONT && self.stopped_by.take().is_some() {
            self.relay.wake_command();
        }
    }

    /// Stops along with the command, so that the shell sees the job stop.
    ///
    /// A stop aimed at the command alone is not followed, since whoever continues it would not know
    /// to continue this process. The exception is a foreground program that suspends itself.
    fn follow_stop(&mut self) {
        let Some(stopped_by) = self.stopped_by else {
            return;
        };
        let suspended_itself = || (stopped_by == SIGTSTP && in_foreground()).then_some(SIGTSTP);
        if let Some(signal) = self.stop_request.take().or_else(suspended_itself) {
            // A `SIGCONT` that is already waiting overrules the stop, and stopping would discard it.
            if !SignalSet::pending().contains(SIGCONT) {
                signals::take_default_action(signal);
            }
        }
    }
}

fn in_foreground() -> bool {
    // SAFETY: neither call touches memory.
    File::open("/dev/tty")
        .is_ok_and(|tty| unsafe { libc::tcgetpgrp(tty.as_raw_fd()) == libc::getpgrp() })
}

/// Ends this process as the command ended: with its exit code, or killed by its signal.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // A core of this process could overwrite the command's. Unlike a size limit of zero, this
        // also holds when cores are piped to a collector.
        let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
        signals::take_default_action(signal);
        // A container's first process survives its own signals.
        std::process::exit(128 + signal);
    }
    std::process::exit(status.code().unwrap_or(1))
}
