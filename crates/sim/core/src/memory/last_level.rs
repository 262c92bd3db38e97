//! The last level, which all cores share. Each has miss buffers of its own here, so that none can
//! crowd another out.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::cache::{Block, Cache, Prefetched, State};
use super::events::Event;
use super::miss_buffers::prefetch_room;
use super::prefetching::Found;
use super::{Memory, Origin, Request, Side};
use crate::line::{Line, Pages};
use crate::policy::{Level, Lookahead, Policies, Prefetcher};
use crate::{Config, ConfigError, Cycle, set_bits};

/// What Scarab's queues add to a hit here: one cycle on the way down, and two on the way up.
const SCARAB_QUEUE_CYCLES: Cycle = 3;

#[derive(Clone, Copy)]
struct Miss {
    /// The buffer belongs to its core.
    origin: Origin,
    /// A bit for each core that waits, and for each of those that will write.
    waiting: u64,
    writing: u64,
}

/// What belongs to one core.
pub(super) struct Client {
    buffers_used: usize,
    /// Misses that wait for a buffer.
    held_up: VecDeque<Request>,
    pub prefetcher: Option<Box<dyn Prefetcher>>,
}

pub(super) struct LastLevel {
    pub cache: Cache,
    misses: FxHashMap<Line, Miss>,
    pub clients: Vec<Client>,
    buffers_per_core: usize,
}

impl LastLevel {
    pub fn new(config: &Config, policies: &Policies, cores: usize) -> Result<Self, ConfigError> {
        let client = |_| {
            let prefetcher = policies.prefetcher(config, "llc", &config.llc.prefetcher)?;
            Ok(Client {
                buffers_used: 0,
                held_up: VecDeque::new(),
                prefetcher,
            })
        };
        let pages = Pages::physical(config);
        let mut cache = Cache::new(config, policies, ("llc", &config.llc), pages)?;
        cache.cycles += SCARAB_QUEUE_CYCLES * Cycle::from(config.run.as_scarab);
        Ok(Self {
            cache,
            misses: FxHashMap::default(),
            clients: (0..cores).map(client).collect::<Result<_, ConfigError>>()?,
            buffers_per_core: config.llc.miss_buffers as usize,
        })
    }

    pub fn prefetch_room(&self, core: usize) -> usize {
        prefetch_room(self.clients[core].buffers_used, self.buffers_per_core)
    }

    fn has_buffer(&self, core: usize) -> bool {
        self.clients[core].buffers_used < self.buffers_per_core
    }
}

impl Memory {
    pub(super) fn reach_llc(&mut self, request: Request, now: Cycle, paths: &[Lookahead]) {
        let found = self.look_up_llc(request, now);
        self.train(
            (Level::Llc, Side::Data),
            request,
            found,
            now,
            &paths[request.core],
        );
    }

    /// Starts to fetch a line that is neither present nor on its way, if a buffer can be spared.
    pub(super) fn prefetch_llc(&mut self, request: Request, now: Cycle) {
        let (llc, Request { core, line, .. }) = (&self.llc, request);
        let is_wanted =
            !self.perfect.llc && !llc.cache.holds(line) && !llc.misses.contains_key(&line);
        if is_wanted && llc.prefetch_room(core) > 0 {
            self.cores[core].counts.llc.prefetches += 1;
            let miss = Miss {
                origin: self.prefetch_origin(request, now),
                waiting: 0,
                writing: 0,
            };
            self.read_dram(line, miss, now + self.llc.cache.cycles);
        }
    }

    /// It is a hit if it is served without DRAM.
    fn look_up_llc(&mut self, request: Request, now: Cycle) -> Found {
        let Request {
            core, line, write, ..
        } = request;
        let done = (self.llc.cache).occupy_bank(line.place(Pages::Virtual), now);
        let block = self.llc.cache.access(&request.at(now));
        let present = block.is_some() || self.perfect.llc;
        let mut mark = block.map_or(Prefetched::No, |it| std::mem::take(&mut it.prefetched));
        let from_cores = self.time_from_cores(request, present, done);
        let counts = &mut self.cores[core].counts.llc;
        if let Some((taken, flight)) = from_cores.or(present.then_some((done, 0))) {
            self.events.schedule(
                taken,
                Event::FillL2 {
                    core,
                    line,
                    write,
                    flight,
                },
            );
            return counts.count_hit(&request, &mut mark);
        }
        let (waiting, writing) = (1 << core, u64::from(write) << core);
        if let Some(miss) = self.llc.misses.get_mut(&line) {
            miss.waiting |= waiting;
            miss.writing |= writing;
            return counts.count_merged(&request, &mut miss.origin.prefetched);
        }
        if self.llc.has_buffer(core) {
            counts.count_primary(&request);
            let miss = Miss {
                origin: Origin::missed(request, now),
                waiting,
                writing,
            };
            self.read_dram(line, miss, done);
        } else {
            self.llc.clients[core].held_up.push_back(request);
        }
        Found::default()
    }

    fn read_dram(&mut self, line: Line, miss: Miss, at: Cycle) {
        let core = miss.origin.request.core;
        self.llc.clients[core].buffers_used += 1;
        self.llc.misses.insert(line, miss);
        self.events.schedule(at, Event::ReachDram { core, line });
    }

    pub(super) fn fill_llc(&mut self, line: Line, now: Cycle, paths: &[Lookahead]) {
        let miss = self
            .llc
            .misses
            .remove(&line)
            .expect("DRAM reads only awaited lines");
        let owner = miss.origin.request.core;
        self.llc.clients[owner].buffers_used -= 1;
        self.cores[owner].counts.llc.count_fill(&miss.origin, now);
        // A write-back may have overtaken the read.
        if !self.llc.cache.holds(line) {
            self.install_llc(&miss.origin, Some(now), paths);
        }
        for core in set_bits(miss.waiting) {
            self.fill_l2(core, line, miss.writing >> core & 1 == 1, (now, 0), paths);
        }
        while self.llc.has_buffer(owner)
            && let Some(request) = self.llc.clients[owner].held_up.pop_front()
        {
            self.look_up_llc(request, now);
        }
    }

    /// Takes in a line from DRAM. `now` is `None` in the warm-up, which has no time.
    pub(super) fn install_llc(&mut self, origin: &Origin, now: Option<Cycle>, paths: &[Lookahead]) {
        let block = Block {
            state: State::Shared,
            prefetched: origin.prefetched,
        };
        let evicted = self.insert_llc(origin.request, block, now, paths);
        self.announce((Level::Llc, Side::Data), origin, evicted, now.unwrap_or(0));
    }

    /// Takes in a modified line from a second level.
    pub(super) fn write_back(
        &mut self,
        core: usize,
        line: Line,
        now: Option<Cycle>,
        paths: &[Lookahead],
    ) {
        let block = Block::demanded(State::Modified);
        self.insert_llc(Request::write_back(core, line), block, now, paths);
    }

    /// Returns the line that left. Here `Modified` means only that DRAM's copy is stale.
    fn insert_llc(
        &mut self,
        request: Request,
        block: Block,
        now: Option<Cycle>,
        paths: &[Lookahead],
    ) -> Option<Line> {
        if self.perfect.llc {
            return None;
        }
        let (victim, state) = self
            .llc
            .cache
            .insert(&request.at(now.unwrap_or(0)), block, paths)?;
        if let Some(now) = now.filter(|_| state == State::Modified) {
            self.dram.write(request.core, victim, now, &mut self.events);
        }
        Some(victim)
    }
}
