//! Passing on to the command each signal that it would have had without Wakeline, and has not had.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGWINCH, SIGXCPU};
use libc::{SIGTSTP, SIGTTIN, SIGTTOU};
use rustix::process;

use crate::signals::{self, Received, SignalSet};
use crate::witness::{SeenSignal, Witness};

/// Under a lower limit on processes, the command may need the witness's place.
const FEW_PROCESSES: u64 = 64;

/// Requests to stop until continued.
pub(crate) const STOPS: [c_int; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];
/// What else a terminal sends to a whole group.
const FROM_TERMINAL: [c_int; 5] = [SIGHUP, SIGINT, SIGQUIT, SIGCONT, SIGWINCH];
/// From here on signals queue. Below it, copies that wait together are one.
const FIRST_REAL_TIME: c_int = 32;

/// How far apart Slurm or systemd, which signal processes one by one, may reach this process and
/// the witness. A signal for this process alone is delayed by as much.
const SPREAD: Duration = Duration::from_millis(100);
const TICK: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(crate) struct Relay {
    command: libc::pid_t,
    witness: Option<Witness>,
    /// Whether the witness has followed the command out of this process's group.
    is_apart: bool,
    /// Signals that the witness may yet get too, with the time at which each is due.
    held: VecDeque<(Received, Instant)>,
    /// What the witness has had and this process has not, with the time at which each is forgotten.
    sightings: Vec<(SeenSignal, Instant)>,
}

impl Relay {
    /// With no witness, every signal is taken to be for this process alone.
    pub fn new(command: libc::pid_t) -> Self {
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nproc).current;
        let has_room = limit.is_none_or(|limit| limit >= FEW_PROCESSES);
        Self {
            command,
            witness: has_room.then(Witness::start).and_then(Result::ok),
            is_apart: false,
            held: VecDeque::new(),
            sightings: Vec::new(),
        }
    }

    /// How soon [`Self::flush`] has to be called again.
    pub fn timeout(&self) -> Duration {
        let due = self.held.front().map(|(_, due)| *due);
        due.map_or(TICK, |due| due.saturating_duration_since(Instant::now()))
    }

    /// Takes a signal that this process has received.
    pub fn add(&mut self, received: Received) {
        let signal = received.signal();
        // The kernel does the same, to the witness too.
        self.held.retain(|(held, _)| {
            let cancels = |stop, go_on| STOPS.contains(&stop) && go_on == SIGCONT;
            !cancels(held.signal(), signal) && !cancels(signal, held.signal())
        });
        let is_missed = match received.sender() {
            // The command signalled its own group, or meant the signal for its parent.
            Some(sender) => ![self.command, process::getpid().as_raw_pid()].contains(&sender),
            None if [SIGCHLD, SIGXCPU].contains(&signal) => false,
            // A hangup goes to the session's leader alone.
            None if signal == SIGHUP && leads_session() => true,
            None if STOPS.contains(&signal) || FROM_TERMINAL.contains(&signal) => {
                self.command_has_left()
            }
            // A timer set before `exec` stays with this process.
            None => true,
        };
        if is_missed {
            let is_doubtful = received.is_from_kill() && self.witness.is_some();
            let delay = if is_doubtful { SPREAD } else { Duration::ZERO };
            self.held.push_back((received, Instant::now() + delay));
        }
    }

    /// Continues the stopped command now, in place of a `SIGCONT` that is being held.
    pub fn wake_command(&mut self) {
        self.held.retain(|(held, _)| held.signal() != SIGCONT);
        signals::send(self.command, SIGCONT);
    }

    /// Forwards the signals that are due, unless the witness has had them too.
    pub fn flush(&mut self) {
        let now = Instant::now();
        self.sightings.retain(|(_, forgotten)| now < *forgotten);
        self.hear_witness();
        let mut merged = Vec::new();
        let mut sightings = std::mem::take(&mut self.sightings);
        sightings.retain(|&(sighting, _)| {
            let is_same =
                |it: &Received| (it.signal(), it.sender()) == (sighting.0, Some(sighting.1));
            let Some(first) = self.held.iter().position(|(held, _)| is_same(held)) else {
                return true;
            };
            self.held.remove(first);
            if sighting.0 < FIRST_REAL_TIME {
                // One sighting can stand for several copies, of which this process took each.
                self.held.retain(|(held, _)| !is_same(held));
                let waiting = SignalSet::from_iter([sighting.0]).take(Some(Duration::ZERO));
                merged.extend(waiting.filter(|it| !is_same(it)));
            }
            false
        });
        self.sightings = sightings;
        merged.into_iter().for_each(|received| self.add(received));
        while let Some((received, _)) = self.held.pop_front_if(|(_, due)| *due <= now) {
            received.forward(self.command);
        }
    }

    fn hear_witness(&mut self) {
        let is_leaving = !self.is_apart && self.command_has_left();
        let Some(witness) = &mut self.witness else {
            return;
        };
        if is_leaving {
            self.is_apart = witness.leave_group().is_ok();
        }
        match witness.ask() {
            // Those may have been for a group that the command was no longer in.
            Ok(_) if is_leaving => {}
            Ok(sightings) => {
                let forgotten = Instant::now() + SPREAD;
                (self.sightings).extend(sightings.into_iter().map(|it| (it, forgotten)));
            }
            Err(_) => self.end_witness(),
        }
    }

    fn command_has_left(&self) -> bool {
        // Not rustix's calls: a group led from outside the pid namespace has the id 0.
        // SAFETY: neither call touches memory.
        unsafe { libc::getpgid(self.command) != libc::getpgrp() }
    }

    /// Takes note that a child other than the command has been reaped.
    pub fn forget(&mut self, child: libc::pid_t) {
        self.witness.take_if(|witness| witness.pid() == child);
    }

    fn end_witness(&mut self) {
        self.witness.take().into_iter().for_each(Witness::end);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.end_witness();
    }
}

fn leads_session() -> bool {
    // SAFETY: neither call touches memory.
    unsafe { libc::getsid(0) == libc::getpid() }
}
