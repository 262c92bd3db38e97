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
mod prefetching;
mod second_level;
mod streaming;
mod translation;
mod warm_up;

use std::collections::VecDeque;

use cache::Prefetched;
pub(crate) use cache::{Block, Cache};
use coherence::Directory;
use dram::Dram;
use events::{Event, Events};
use first_level::FirstLevel;
pub(crate) use first_level::{Lookup, Outcome, Waiter};
use last_level::LastLevel;
use prefetching::Found;
use second_level::SecondLevel;
use streaming::Combining;
use translation::Translation;

use crate::config::Perfect;
use crate::line::{Line, Space};
use crate::policy::{Counters, Kind, Lookahead, Policies, Prefetches, Reference};
use crate::results::{CacheCounts, DramCounts, TlbCounts};
use crate::threads::Threads;
use crate::{Config, ConfigError, Cycle};

/// What asks a core's second level for lines: one of its two first-level caches, or its page walkers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Code,
    Data,
    Walker,
}

/// A miss on its way down.
#[derive(Clone, Copy)]
struct Request {
    core: usize,
    line: Line,
    pc: u64,
    write: bool,
    /// What first asked for the line.
    kind: Kind,
}

impl Request {
    fn prefetch(core: usize, line: Line, pc: u64) -> Self {
        Self {
            core,
            line,
            pc,
            write: false,
            kind: Kind::Prefetch,
        }
    }

    fn write_back(core: usize, line: Line) -> Self {
        Self {
            kind: Kind::WriteBack,
            ..Self::prefetch(core, line, 0)
        }
    }

    fn is_demand(&self) -> bool {
        self.kind != Kind::Prefetch
    }

    /// As replacement policies see it.
    #[inline]
    fn at(&self, cycle: Cycle) -> Reference {
        let Self {
            core,
            line,
            pc,
            kind,
            ..
        } = *self;
        Reference {
            line,
            pc,
            kind,
            core,
            cycle,
        }
    }
}

/// Why and when a miss buffer was taken.
#[derive(Clone, Copy)]
struct Origin {
    request: Request,
    since: Cycle,
    /// Whether it is a prefetch into this very level.
    is_own_prefetch: bool,
    prefetched: Prefetched,
}

impl Origin {
    /// A miss of a request from above.
    fn missed(request: Request, since: Cycle) -> Self {
        Self {
            request,
            since,
            is_own_prefetch: false,
            prefetched: Prefetched::No,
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
    pub dram: DramCounts,
    pub tlb: TlbCounts,
}

struct Private {
    l1: [FirstLevel; 2],
    l2: SecondLevel,
    translation: Translation,
    combining: Combining,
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
    /// The lines of non-temporal stores for which DRAM has no room, each with its core.
    passing: VecDeque<(usize, Line)>,
    pub threads: Threads,
    events: Events,
    perfect: Perfect,
    as_scarab: bool,
    /// Only until measuring starts: what a sampled run passes over stands for timed instructions.
    warms_as_scarab: bool,
    /// A bit for each core that has received a line since it was last asked.
    woken: u64,
    prefetches: Prefetches,
    shared_counters_at_start: Counters,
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
                translation: Translation::new(config),
                combining: Combining::new(config),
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
            passing: VecDeque::new(),
            threads: Threads::new(config, spaces),
            events: Events::default(),
            perfect: config.perfect.clone(),
            as_scarab: config.run.as_scarab,
            warms_as_scarab: config.run.as_scarab,
            woken: 0,
            prefetches: Prefetches::default(),
            shared_counters_at_start: Counters::new(),
        })
    }

    /// When the shared levels next do something.
    #[inline]
    pub fn next_shared_cycle(&self) -> Cycle {
        self.events.next_cycle().min(self.threads.next_cycle())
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
        self.write_past_caches(now);
        self.woken |= self.threads.advance(now);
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
            Event::PrefetchLlc(request) => self.prefetch_llc(request, now),
            Event::ReachDram { core, line } => self.dram.read(core, line, now, &mut self.events),
            Event::Arbitrate { channel } => self.dram.arbitrate(channel, now, &mut self.events),
            Event::ReachTlb { core, side, page } => self.reach_tlb(core, side, page, now),
            Event::WritePast { core, line } => self.passing.push_back((core, line)),
            Event::FillLlc(line) => self.fill_llc(line, now, paths),
            Event::FillL2 {
                core,
                line,
                write,
                flight,
            } => self.fill_l2(core, line, write, (now, flight), paths),
            Event::FillL1 {
                core,
                side,
                line,
                write,
            } => self.fill_l1(core, side, line, write, now, paths),
        }
    }

    pub fn start_measuring(&mut self, core: usize) {
        self.warms_as_scarab = false;
        self.cores[core].counts = MemoryCounts::default();
        self.cores[core].measuring = true;
        self.threads.start_measuring(core);
        self.dram.counts[core] = DramCounts::default();
        self.shared_counters_at_start = self.llc.cache.replacement.counters();
    }

    /// Has a core look at its arrivals, which it did not while it stood still.
    pub fn wake(&mut self, core: usize) {
        self.woken |= 1 << core;
    }

    pub fn stop_measuring(&mut self, core: usize) {
        self.cores[core].measuring = false;
    }

    /// Since the core's warm-up.
    pub fn counts(&self, core: usize) -> MemoryCounts {
        MemoryCounts {
            dram: self.dram.counts[core],
            ..self.cores[core].counts
        }
    }

    /// The counters of a core's prefetchers and then its replacement policies, in the order of
    /// [`Config::caches`].
    pub fn policy_counters(&self, core: usize) -> impl Iterator<Item = Counters> {
        let Private {
            l1: [l1i, l1d], l2, ..
        } = &self.cores[core];
        let prefetchers = [
            &l1i.prefetcher,
            &l1d.prefetcher,
            &l2.prefetcher,
            &self.llc.clients[core].prefetcher,
        ];
        let prefetchers =
            prefetchers.map(|it| it.as_ref().map_or_else(Counters::new, |it| it.counters()));
        let replacements = [&l1i.cache, &l1d.cache, &l2.cache].map(|it| it.replacement.counters());
        prefetchers.into_iter().chain(replacements)
    }

    /// The counters of the last level's replacement policy when the last warm-up ended, and now.
    pub fn shared_counters(&self) -> (&Counters, Counters) {
        (
            &self.shared_counters_at_start,
            self.llc.cache.replacement.counters(),
        )
    }
}

/// Each of these counts one lookup. `mark` is that of the line, or of the miss that it joins. A
/// prefetch from above takes the mark and earns no credit, since no demand will come this far.
impl CacheCounts {
    #[inline]
    fn count_hit(&mut self, request: &Request, mark: &mut Prefetched) -> Found {
        let (is_demand, mark) = (request.is_demand(), std::mem::take(mark));
        self.accesses += u64::from(is_demand);
        self.useful_prefetches += u64::from(is_demand & (mark == Prefetched::Counted));
        Found {
            hit: true,
            prefetched: mark != Prefetched::No,
        }
    }

    fn count_merged(&mut self, request: &Request, mark: &mut Prefetched) -> Found {
        let mark = std::mem::take(mark);
        if request.is_demand() {
            self.count_primary(request);
            self.merged_misses += 1;
            self.late_prefetches += u64::from(mark == Prefetched::Counted);
        }
        Found {
            hit: false,
            prefetched: mark != Prefetched::No,
        }
    }

    fn count_primary(&mut self, request: &Request) -> Found {
        let is_demand = request.is_demand();
        self.accesses += u64::from(is_demand);
        self.misses += u64::from(is_demand);
        self.prefetch_misses += u64::from(!is_demand);
        Found::default()
    }

    fn count_fill(&mut self, origin: &Origin, now: Cycle) {
        if origin.request.is_demand() {
            self.demand_fills += 1;
            self.miss_cycles += now.saturating_sub(origin.since);
        }
    }
}
