//! Finding an io_uring whose system calls the recorder does not see.
//!
//! Only its descriptor gives it away, so the processes are looked at from outside now and then.

use std::fs;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use wakeline_spool_format::ProcessKey;

use crate::processes::Processes;

const LEAST_INTERVAL: Duration = Duration::from_millis(250);
/// A search is followed by a pause this many times as long.
const PAUSE_FACTOR: u32 = 200;
/// Bounds how long one process can keep the sealer from the spool.
const MOST_DESCRIPTORS: usize = 1024;

pub struct Rings {
    next_search: Instant,
    found: FxHashSet<ProcessKey>,
}

fn has_ring(pid: u32) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))
        .into_iter()
        .flatten()
        .flatten();
    (descriptors.take(MOST_DESCRIPTORS))
        .filter_map(|descriptor| fs::read_link(descriptor.path()).ok())
        .any(|target| target.as_os_str() == "anon_inode:[io_uring]")
}

impl Rings {
    pub fn new() -> Self {
        Self {
            next_search: Instant::now() + LEAST_INTERVAL,
            found: FxHashSet::default(),
        }
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.next_search
    }

    /// Those of `processes` that have a ring, and had none before.
    pub fn search(&mut self, mut processes: Vec<ProcessKey>, all: &Processes) -> Vec<ProcessKey> {
        let start = Instant::now();
        processes.retain(|key| !self.found.contains(key) && all.find(*key).is_some_and(has_ring));
        self.found.extend(&processes);
        self.next_search = Instant::now() + LEAST_INTERVAL.max(PAUSE_FACTOR * start.elapsed());
        processes
    }
}
