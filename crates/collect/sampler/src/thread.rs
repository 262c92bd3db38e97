//! From one thread's running sums to readings.

use rustix::time::ClockId;

use crate::proc::Task;
use crate::{Reading, nanoseconds};

/// A thread as of its last reading.
pub struct Thread {
    tid: u32,
    read_ns: u64,
    times: [u64; 2],
    major_faults: u64,
    is_idle: bool,
    /// Time that was called blocked only because the kernel's sums lagged.
    excess_ns: u64,
}

impl Thread {
    /// A thread as it was at its start, which the kernel gives only to a tick. The latest moment
    /// that it allows is taken, so that time is not called blocked in which it did not exist.
    pub fn new(task: Task, is_nested: bool, now_ns: u64) -> Option<Self> {
        let tick_ns = 1_000_000_000 / rustix::param::clock_ticks_per_second();
        let born_ns = (task.stat()?.birth + 1).saturating_mul(tick_ns);
        let age_ns = nanoseconds(ClockId::Boottime).saturating_sub(born_ns);
        Some(Self {
            tid: match is_nested {
                true => task.own_tid()?,
                false => task.number,
            },
            read_ns: now_ns.saturating_sub(age_ns),
            times: [0, 0],
            major_faults: 0,
            is_idle: false,
            excess_ns: 0,
        })
    }

    /// A thread that has not run is left for a later reading while it waits for a core or a device,
    /// as the kernel tells only afterwards which that was. Of idle threads, only a main one's time
    /// is of use.
    pub fn read(&mut self, task: Task, is_main: bool, now_ns: u64) -> Option<Reading> {
        let times = task.times()?;
        let [on_core_ns, runnable_ns] = [0, 1].map(|at| times[at].saturating_sub(self.times[at]));
        let (has_run, mut has_faulted) = (times != self.times, false);
        if has_run {
            let stat = task.stat()?;
            has_faulted = stat.major_faults > self.major_faults;
            (self.times, self.major_faults, self.is_idle) =
                (times, stat.major_faults, stat.is_idle);
        } else if !self.is_idle {
            return None;
        }
        let busy_ns = on_core_ns.saturating_add(runnable_ns);
        let elapsed_ns = now_ns.saturating_sub(std::mem::replace(&mut self.read_ns, now_ns));
        let explained_ns = busy_ns.saturating_add(self.excess_ns);
        self.excess_ns = explained_ns.saturating_sub(elapsed_ns);
        (has_run || is_main).then(|| Reading {
            tid: self.tid,
            during: now_ns.saturating_sub(elapsed_ns.max(busy_ns))..now_ns,
            on_core_ns,
            runnable_ns,
            blocked_ns: elapsed_ns.saturating_sub(explained_ns),
            has_faulted,
        })
    }
}
