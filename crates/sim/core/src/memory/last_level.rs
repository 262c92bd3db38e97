//! The last level, which all cores share. Each has miss buffers of its own here, so that none can
//! crowd another out.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::cache::{Block, Cache, State};
use super::events::Event;
use super::miss_buffers::prefetch_room;
use super::{Memory, Request};
use crate::line::Line;
use crate::policy::{Demand, Lookahead, Policies, Prefetcher};
use crate::{Config, ConfigError, Cycle, set_bits};

#[derive(Clone, Copy)]
struct Miss {
    /// The core whose buffer this is.
    owner: usize,
    prefetched: bool,
    /// A bit for each core that waits, and for each of those that will write.
    waiting: u64,
    writing: u64,
}

/// What belongs to one core.
struct Client {
    buffers_used: usize,
    /// Misses that wait for a buffer.
    held_up: VecDeque<Request>,
    prefetcher: Option<Box<dyn Prefetcher>>,
}

pub(super) struct LastLevel {
    pub cache: Cache,
    misses: FxHashMap<Line, Miss>,
    clients: Vec<Client>,
    buffers_per_core: usize,
}

impl LastLevel {
    pub fn new(config: &Config, policies: &Policies, cores: usize) -> Result<Self, ConfigError> {
        let client = |_| {
            let prefetcher = policies.prefetcher(config, "llc", &config.llc)?;
            Ok(Client {
                buffers_used: 0,
                held_up: VecDeque::new(),
                prefetcher,
            })
        };
        Ok(Self {
            cache: Cache::new(
                config,
                policies,
                ("llc", &config.llc),
                config.dram.scatter_pages,
            )?,
            misses: FxHashMap::default(),
            clients: (0..cores).map(client).collect::<Result<_, ConfigError>>()?,
            buffers_per_core: config.llc.miss_buffers as usize,
        })
    }

    fn has_buffer(&self, core: usize) -> bool {
        self.clients[core].buffers_used < self.buffers_per_core
    }
}

impl Memory {
    pub(super) fn reach_llc(&mut self, request: Request, now: Cycle, paths: &[Lookahead]) {
        let hit = self.look_up_llc(request, now);
        if !request.demand {
            return;
        }
        let Request { core, line, pc, .. } = request;
        self.cores[core].counts.llc.count_demand(hit);
        let client = &mut self.llc.clients[core];
        let Some(prefetcher) = client.prefetcher.as_mut().filter(|_| !self.perfect.llc) else {
            return;
        };
        let room = prefetch_room(client.buffers_used, self.llc.buffers_per_core);
        let demand = Demand { line, pc, hit };
        let prefetches = Self::consult(
            prefetcher.as_mut(),
            &mut self.prefetches,
            room,
            demand,
            &paths[core],
        );
        for &line in &prefetches.lines {
            if !self.llc.cache.holds(line) && !self.llc.misses.contains_key(&line) {
                self.cores[core].counts.llc.prefetches += 1;
                let miss = Miss {
                    owner: core,
                    prefetched: true,
                    waiting: 0,
                    writing: 0,
                };
                self.read_dram(line, miss, now + self.llc.cache.cycles);
            }
        }
        self.prefetches = prefetches;
    }

    /// Returns whether the request was served without DRAM.
    fn look_up_llc(&mut self, request: Request, now: Cycle) -> bool {
        let Request {
            core, line, write, ..
        } = request;
        let done = self.llc.cache.occupy_bank(line, now);
        let counts = &mut self.cores[core].counts.llc;
        let block = self.llc.cache.access(line);
        let present = block
            .map(|block| counts.count_use(&mut block.prefetched))
            .is_some()
            || self.perfect.llc;
        if let Some(arrival) = self
            .time_from_cores(request, present, done)
            .or(present.then_some(done))
        {
            self.events
                .schedule(arrival, Event::FillL2 { core, line, write });
            return true;
        }
        let (waiting, writing) = (1 << core, u64::from(write) << core);
        if let Some(miss) = self.llc.misses.get_mut(&line) {
            self.cores[core].counts.llc.count_use(&mut miss.prefetched);
            miss.waiting |= waiting;
            miss.writing |= writing;
        } else if self.llc.has_buffer(core) {
            self.read_dram(
                line,
                Miss {
                    owner: core,
                    prefetched: false,
                    waiting,
                    writing,
                },
                done,
            );
        } else {
            self.llc.clients[core].held_up.push_back(request);
        }
        false
    }

    fn read_dram(&mut self, line: Line, miss: Miss, at: Cycle) {
        self.llc.clients[miss.owner].buffers_used += 1;
        self.llc.misses.insert(line, miss);
        self.events.schedule(
            at,
            Event::ReachDram {
                core: miss.owner,
                line,
            },
        );
    }

    pub(super) fn fill_llc(&mut self, line: Line, now: Cycle, paths: &[Lookahead]) {
        let miss = self
            .llc
            .misses
            .remove(&line)
            .expect("DRAM reads only awaited lines");
        self.llc.clients[miss.owner].buffers_used -= 1;
        // A write-back may have overtaken the read.
        if !self.llc.cache.holds(line) {
            let block = Block {
                state: State::Shared,
                prefetched: miss.prefetched,
            };
            self.install_llc(line, block, Some(now), paths);
        }
        for core in set_bits(miss.waiting) {
            self.fill_l2(core, line, miss.writing >> core & 1 == 1, now, paths);
        }
        while self.llc.has_buffer(miss.owner)
            && let Some(request) = self.llc.clients[miss.owner].held_up.pop_front()
        {
            self.look_up_llc(request, now);
        }
    }

    /// Takes a line in. Here `Modified` means only that DRAM's copy is stale.
    pub(super) fn install_llc(
        &mut self,
        line: Line,
        block: Block,
        now: Option<Cycle>,
        paths: &[Lookahead],
    ) {
        if !self.perfect.llc
            && let Some((victim, State::Modified)) = self.llc.cache.insert(line, block, paths)
            && let Some(now) = now
        {
            self.dram.write(victim, now, &mut self.events);
        }
    }
}
