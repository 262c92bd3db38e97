//! Standing between a command and whoever started it, without either noticing.
//!
//! The command shares this process's group, so the terminal signals both. No handler is installed:
//! signals stay blocked in every thread and are taken from the queue, where each shows its sender.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use libc::{SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use libc::{SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2, SIGXFSZ};
use rustix::process::{self, DumpableBehavior, Pid};

use crate::inherited::{Channels, Inherited};
use crate::signals::{self, Received, SignalSet};
use crate::{Command, Environment, StartError};

/// Requests to end.
const INTERRUPTS: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// Signals whose meaning is up to the command.
const MESSAGES: [c_int; 3] = [SIGUSR1, SIGUSR2, SIGALRM];
/// Requests to stop until continued.
const STOPS: [c_int; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];

const LINGER_POLL: Duration = Duration::from_millis(20);

/// This process in its role as the command's parent.
#[derive(Debug)]
pub struct Supervisor {
    watched: SignalSet,
    channels: Channels,
}

/// A command that has started and has not been waited for.
#[derive(Debug)]
#[must_use]
pub struct Child {
    pid: libc::pid_t,
    /// The signal that stopped it, while it is stopped.
    stopped_by: Option<c_int>,
    /// A request to stop, which this process obeys only once the command has.
    stop_request: Option<c_int>,
}

impl Supervisor {
    /// Takes over this process's signals for good: from here on none of the usual ones ends it, and
    /// a file size limit is an ordinary error.
    ///
    /// Call it before any thread starts, so that all inherit the mask.
    pub fn take_over() -> Self {
        let requests = INTERRUPTS.into_iter().chain(MESSAGES).chain(STOPS);
        let watched: SignalSet = requests.chain([SIGCHLD, SIGCONT]).collect();
        watched.block();
        // While `SIGCHLD` is ignored, the kernel discards exit statuses.
        signals::use_default(SIGCHLD);
        signals::ignore(SIGXFSZ);
        Self {
            watched,
            channels: Channels::find(),
        }
    }

    /// Starts the command, and leaves to it the inherited pipes and sockets, standard input and
    /// output among them.
    pub fn spawn(&self, command: &Command, environment: &Environment) -> Result<Child, StartError> {
        // Even the terminal's signals need forwarding if they came before there was a command.
        let requests: SignalSet = INTERRUPTS.into_iter().chain(MESSAGES).collect();
        let early: Vec<_> = std::iter::from_fn(|| requests.take(Some(Duration::ZERO))).collect();
        let pid = crate::spawn::spawn(command, environment)?;
        for received in early {
            signals::send(pid, received.signal);
        }
        self.channels.release();
        Ok(Child {
            pid,
            stopped_by: None,
            stop_request: None,
        })
    }

    /// Passes signals on to the command, and stops when it stops, until it ends.
    pub fn wait(&self, mut child: Child) -> io::Result<ExitStatus> {
        loop {
            let Some(received) = self.watched.take(None) else {
                continue;
            };
            if matches!(received.signal, SIGCHLD | SIGCONT)
                && let Some(status) = child.poll()?
            {
                // With no command to follow, Ctrl-Z stops this process in the ordinary way.
                SignalSet::from_iter(STOPS).unblock();
                return Ok(status);
            }
            child.relay(received);
            child.follow_stop();
        }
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
            if !busy() || interrupts.take(Some(left.min(LINGER_POLL))).is_some() {
                return;
            }
        }
    }
}

impl Child {
    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.pid.cast_unsigned()
    }

    /// Catches up with the command's state, and gives its status if it has ended.
    fn poll(&mut self) -> io::Result<Option<ExitStatus>> {
        loop {
            let mut raw = 0;
            let options = libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED;
            // SAFETY: `raw` is a live integer.
            let status = match unsafe { libc::waitpid(self.pid, &mut raw, options) } {
                -1 => return Err(io::Error::last_os_error()),
                0 => return Ok(None),
                _ => ExitStatus::from_raw(raw),
            };
            self.stopped_by = status.stopped_signal();
            if self.stopped_by.is_none() && !status.continued() {
                return Ok(Some(status));
            }
        }
    }

    /// Sends the command a signal that it would have had without Wakeline, and has not had.
    fn relay(&mut self, Received { signal, sender }: Received) {
        if STOPS.contains(&signal) {
            self.stop_request = Some(signal);
        }
        let missed = match (signal, sender) {
            (SIGCHLD, _) => false,
            (SIGCONT, _) => {
                self.stop_request = None;
                self.stopped_by.take().is_some()
            }
            // The command signalled its own group, or meant the signal for its parent.
            (_, Some(sender)) => sender != self.pid,
            // A timer set before `exec` stays with this process.
            (SIGALRM, None) => true,
            // A hangup goes to the session's leader alone.
            (SIGHUP, None) if process::getsid(None) == Ok(process::getpid()) => true,
            // The terminal signals our whole group, which the command may have left.
            (_, None) => process::getpgid(Pid::from_raw(self.pid)) != Ok(process::getpgrp()),
        };
        if missed {
            signals::send(self.pid, signal);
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
                signals::suffer(signal);
            }
        }
    }
}

fn in_foreground() -> bool {
    File::open("/dev/tty")
        .is_ok_and(|tty| rustix::termios::tcgetpgrp(tty) == Ok(process::getpgrp()))
}

/// Ends this process as the command ended: with its exit code, or killed by its signal.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // A core of this process could overwrite the command's. Unlike a size limit of zero, this
        // also holds when cores are piped to a collector.
        let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
        signals::suffer(signal);
        // A container's first process survives its own signals.
        std::process::exit(128 + signal);
    }
    std::process::exit(status.code().unwrap_or(1))
}
