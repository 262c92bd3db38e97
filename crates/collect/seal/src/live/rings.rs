//! Finding an io_uring whose system calls the recorder does not see.
//!
//! Only its descriptor gives it away, so the processes are looked at from outside now and then.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use wakeline_spool_format::{KnownRings, ProcessKey};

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

fn has_unknown_ring(pid: u32, known: &KnownRings) -> bool {
    let is_ring =
        |link: &Path| fs::read_link(link).is_ok_and(|it| it.as_os_str() == "anon_inode:[io_uring]");
    let inode = |link: &Path| Some(fs::metadata(link).ok()?.ino());
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))
        .into_iter()
        .flatten()
        .flatten();
    (descriptors.take(MOST_DESCRIPTORS))
        .map(|descriptor| descriptor.path())
        .filter(|link| is_ring(link))
        .filter_map(|link| Some((inode(&link).filter(|it| !known.has_inode(*it))?, link)))
        // The number may have come to be another file's meanwhile.
        .any(|(first, link)| is_ring(&link) && inode(&link) == Some(first))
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

    /// Those of `processes` that have a ring that is not `known`, and had none before.
    pub fn search(
        &mut self,
        mut processes: Vec<ProcessKey>,
        all: &Processes,
        known: &KnownRings,
    ) -> Vec<ProcessKey> {
        let start = Instant::now();
        let has_ring = |pid| has_unknown_ring(pid, known);
        processes.retain(|key| !self.found.contains(key) && all.find(*key).is_some_and(has_ring));
        self.found.extend(&processes);
        self.next_search = Instant::now() + LEAST_INTERVAL.max(PAUSE_FACTOR * start.elapsed());
        processes
    }
}
