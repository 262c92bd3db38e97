//! Reads from `/proc` how long each thread of some processes ran, was ready, and was blocked.
//!
//! The kernel keeps these sums itself, so reading them needs no privilege and does nothing to the
//! program. They are exact over a long time, and may lag by a tick. The caller says which processes
//! to watch and when to read; where a thread was is not known here.

#![forbid(unsafe_code)]

mod proc;
mod thread;

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use rustix::time::{ClockId, clock_gettime};

use thread::Thread;

const LEAST_PAUSE: Duration = Duration::from_millis(25);

/// The pause after a pass is this many times what the pass cost, divided among the cores that the
/// program keeps busy.
const PAUSE_FACTOR: f64 = 400.0;

/// One thread's time since the last reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// The thread, as its own pid namespace numbers it.
    pub tid: u32,
    /// The stretch that the reading covers, on the caller's clock.
    pub during: Range<u64>,
    /// On a core.
    pub on_core_ns: u64,
    /// Ready, with no core.
    pub runnable_ns: u64,
    /// The rest.
    pub blocked_ns: u64,
    /// Whether it had a major page fault.
    pub has_faulted: bool,
}

struct Process {
    /// Its number in `/proc`, and in its own namespace; `None` if it could not be found.
    pids: Option<(u32, u32)>,
    threads: FxHashMap<u32, Thread>,
}

/// Watches processes that are known to the caller as `K`.
pub struct Sampler<K> {
    processes: FxHashMap<K, Process>,
    last_ns: u64,
    due: Instant,
}

fn nanoseconds(clock: ClockId) -> u64 {
    let now = clock_gettime(clock);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

impl<K> Default for Sampler<K> {
    fn default() -> Self {
        Self {
            processes: FxHashMap::default(),
            last_ns: 0,
            due: Instant::now() + LEAST_PAUSE,
        }
    }
}

impl<K: Copy + Eq + Hash> Sampler<K> {
    /// How long it is until the next [`Self::read`] is due.
    pub fn pause(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    /// Reads the threads of `processes`, and forgets all others. `find` gives a new one's number in
    /// `/proc` and in its own namespace. `now_ns` counts from the start of the run.
    pub fn read(
        &mut self,
        processes: &[K],
        find: impl Fn(K) -> Option<(u32, u32)>,
        now_ns: u64,
        mut take: impl FnMut(K, Reading),
    ) {
        let began_ns = nanoseconds(ClockId::ThreadCPUTime);
        let (mut known, mut busy_ns) = (std::mem::take(&mut self.processes), 0);
        for &key in processes {
            let mut process = known.remove(&key).unwrap_or_else(|| Process {
                pids: find(key),
                threads: FxHashMap::default(),
            });
            process.read(now_ns, |reading| {
                busy_ns += reading.on_core_ns;
                take(key, reading);
            });
            self.processes.insert(key, process);
        }
        let cores = busy_ns as f64 / now_ns.saturating_sub(self.last_ns).max(1) as f64;
        let cost = Duration::from_nanos(nanoseconds(ClockId::ThreadCPUTime) - began_ns);
        // The log's intervals grow with the run, and finer readings would be added up again.
        let least = LEAST_PAUSE.max(Duration::from_nanos(now_ns / 512));
        self.due = Instant::now() + least.max(cost.mul_f64(PAUSE_FACTOR / cores.max(1.0)));
        self.last_ns = now_ns;
    }
}

impl Process {
    fn read(&mut self, now_ns: u64, mut take: impl FnMut(Reading)) {
        let Some((number, own_pid)) = self.pids else {
            return;
        };
        let mut known = std::mem::take(&mut self.threads);
        proc::for_each_task(number, |task| {
            let thread = known.remove(&task.number);
            let thread = thread.or_else(|| Thread::new(task, number != own_pid, now_ns));
            if let Some(mut thread) = thread {
                let reading = thread.read(task, task.number == number, now_ns);
                reading.map(&mut take);
                self.threads.insert(task.number, thread);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kernel's own clock of the thread is the measure, so load does not matter.
    #[test]
    fn readings_cover_a_threads_life_and_add_up_to_its_time_on_a_core() {
        let (pid, clock) = (std::process::id(), || nanoseconds(ClockId::Boottime));
        let own = std::fs::read_link("/proc/thread-self").unwrap();
        let tid: u32 = own.file_name().unwrap().to_str().unwrap().parse().unwrap();
        let (mut sampler, mut readings) = (Sampler::default(), Vec::new());
        let mut read = || {
            let before = nanoseconds(ClockId::ThreadCPUTime);
            let keep = |(), it: Reading| readings.extend((it.tid == tid).then_some(it));
            sampler.read(&[()], |()| Some((pid, pid)), clock(), keep);
            before..=nanoseconds(ClockId::ThreadCPUTime)
        };
        read();
        std::thread::sleep(Duration::from_millis(50));
        read();
        while nanoseconds(ClockId::ThreadCPUTime) < 30_000_000 {}
        let on_core_ns = read();

        assert!(on_core_ns.contains(&readings.iter().map(|it| it.on_core_ns).sum()));
        assert!(readings[1].blocked_ns >= 45_000_000, "{readings:?}");
        assert!((readings.windows(2)).all(|two| two[1].during.start <= two[0].during.end));
    }
}
