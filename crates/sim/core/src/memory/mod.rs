//! The memory system: private first and second levels, a shared last level, and DRAM.
//!
//! A request goes down as a series of events, and pays each level's latency on the way. Its line
//! then fills every level at once. The second level includes the first, and holds the core's MESI
//! state; the last level includes nothing.
//!
//! No request waits for a buffer while it holds one of a lower level, and every queue is served in
//! order, so each request ends.

mod cache;
mod coherence;
mod dram;
mod events;
mod first_level;
mod last_level;
mod miss_buffers;
mod second_level;
mod warm_up;

use coherence::Directory;
use dram::Dram;
use events::{Event, Events};
use first_level::FirstLevel;
pub(crate) use first_level::{Lookup, Outcome, Waiter};
use last_level::LastLevel;
use second_level::SecondLevel;

use crate::config::Perfect;
use crate::line::{Line, Space};
use crate::policy::{Demand, Lookahead, Policies, Prefetcher, Prefetches};
use crate::results::{CacheCounts, DramCounts};
use crate::{Config, ConfigError, Cycle};

/// One of a core's two first-level caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Code,
    Data,
}

/// A miss on its way down.
#[derive(Clone, Copy)]
struct Request {
    core: usize,
    line: Line,
    pc: u64,
    write: bool,
    /// False for a prefetch of a higher level.
    demand: bool,
}

impl Request {
    fn prefetch(core: usize, line: Line, pc: u64) -> Self {
        Self {
            core,
            line,
            pc,
            write: false,
            demand: false,
        }
    }
}

/// One core's use of the memory system.
#[derive(Clone, Copy, Default)]
pub(crate) struct MemoryCounts {
    /// By [`Side`].
    pub l1: [CacheCounts; 2],
    pub l2: CacheCounts,
    pub llc: CacheCounts,
    pub coherence_transfers: u64,
}

struct Private {
    l1: [FirstLevel; 2],
    l2: SecondLevel,
    events: Events,
    /// Whether another core is in the same address space.
    shares_memory: bool,
    /// Whether the core is between its warm-up and its finish.
    measuring: bool,
    counts: MemoryCounts,
}

pub(crate) struct Memory {
    cores: Vec<Private>,
    llc: LastLevel,
    directory: Directory,
    dram: Dram,
    events: Events,
    perfect: Perfect,
    /// A bit for each core that has received a line since it was last asked.
    woken: u64,
    prefetches: Prefetches,
}

impl Memory {
    pub fn new(
        config: &Config,
        policies: &Policies,
        spaces: &[Space],
    ) -> Result<Self, ConfigError> {
        let private = |space: &Space| {
            Ok(Private {
                l1: [
                    FirstLevel::new(config, policies, ("l1i", &config.l1i), config.perfect.l1i)?,
                    FirstLevel::new(config, policies, ("l1d", &config.l1d), config.perfect.l1d)?,
                ],
                l2: SecondLevel::new(config, policies)?,
                events: Events::default(),
                shares_memory: spaces.iter().filter(|other| *other == space).count() > 1,
                measuring: false,
                counts: MemoryCounts::default(),
            })
        };
        Ok(Self {
            cores: spaces
                .iter()
                .map(private)
                .collect::<Result<_, ConfigError>>()?,
            llc: LastLevel::new(config, policies, spaces.len())?,
            directory: Directory::default(),
            dram: Dram::new(config, spaces.len()),
            events: Events::default(),
            perfect: config.perfect.clone(),
            woken: 0,
            prefetches: Prefetches::default(),
        })
    }

    /// When the shared levels next do something.
    #[inline]
    pub fn next_shared_cycle(&self) -> Cycle {
        self.events.next_cycle()
    }

    /// When a core's own caches next do something.
    #[inline]
    pub fn next_private_cycle(&self, core: usize) -> Cycle {
        self.cores[core].events.next_cycle()
    }

    /// Does what is due in the shared levels, and returns a bit for each core that received a
    /// line. No core may have simulated `now` yet.
    #[inline]
    pub fn advance_shared(&mut self, now: Cycle, paths: &[Lookahead]) -> u64 {
        while let Some(event) = self.events.take_due(now) {
            self.handle(event, now, paths);
        }
        self.woken
    }

    /// Does what is due in a core's own caches, which no other core sees before the second level's
    /// latency has passed. Returns whether the core has received a line, from here or from below.
    #[inline]
    pub fn advance_private(&mut self, core: usize, now: Cycle, paths: &[Lookahead]) -> bool {
        while let Some(event) = self.cores[core].events.take_due(now) {
            self.handle(event, now, paths);
        }
        let woken = self.woken & 1 << core;
        self.woken ^= woken;
        woken != 0
    }

    fn handle(&mut self, event: Event, now: Cycle, paths: &[Lookahead]) {
        match event {
            Event::ReachL2(side, request) => self.reach_l2(side, request, now, paths),
            Event::ReachLlc(request) => self.reach_llc(request, now, paths),
            Event::ReachDram { core, line } => self.dram.read(core, line, now, &mut self.events),
            Event::Arbitrate { channel } => self.dram.arbitrate(channel, now, &mut self.events),
            Event::FillLlc(line) => self.fill_llc(line, now, paths),
            Event::FillL2 { core, line, write } => self.fill_l2(core, line, write, now, paths),
            Event::FillL1 {
                core,
                side,
                line,
                write,
            } => self.fill_l1(core, side, line, write, now, paths),
        }
    }

    pub fn start_measuring(&mut self, core: usize) {
        self.cores[core].counts = MemoryCounts::default();
        self.cores[core].measuring = true;
    }

    pub fn stop_measuring(&mut self, core: usize) -> MemoryCounts {
        self.cores[core].measuring = false;
        self.cores[core].counts
    }

    pub fn dram_counts(&self) -> DramCounts {
        self.dram.counts
    }

    /// Shows an access to a prefetcher. The caller hands the result back to `self.prefetches`,
    /// which saves an allocation.
    fn consult(
        prefetcher: &mut dyn Prefetcher,
        spare: &mut Prefetches,
        room: usize,
        demand: Demand,
        path: &Lookahead,
    ) -> Prefetches {
        let mut prefetches = std::mem::take(spare);
        prefetches.lines.clear();
        prefetches.room = room;
        prefetcher.observe(demand, path, &mut prefetches);
        prefetches
    }
}

impl CacheCounts {
    fn count_demand(&mut self, hit: bool) {
        self.accesses += 1;
        self.misses += u64::from(!hit);
    }

    /// Counts the first demand for a prefetched line.
    fn count_use(&mut self, prefetched: &mut bool) {
        self.useful_prefetches += u64::from(std::mem::take(prefetched));
    }
}
