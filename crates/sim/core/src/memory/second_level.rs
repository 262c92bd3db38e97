//! Each core's second level.

use std::collections::VecDeque;

use super::cache::{Block, Cache, State};
use super::events::Event;
use super::miss_buffers::MissBuffers;
use super::prefetching::Found;
use super::{Memory, Origin, Request, Side};
use crate::line::{Line, Pages};
use crate::policy::{Level, Lookahead, Policies, Prefetcher};
use crate::{Config, ConfigError, Cycle};

const SIDES: [Side; 3] = [Side::Code, Side::Data, Side::Walker];

struct Miss {
    origin: Origin,
    /// By [`Side`], whether that waits for the line.
    awaited: [bool; 3],
}

pub(super) struct SecondLevel {
    pub cache: Cache,
    misses: MissBuffers<Miss>,
    /// Misses that wait for a buffer.
    held_up: VecDeque<(Side, Request)>,
    pub prefetcher: Option<Box<dyn Prefetcher>>,
}

impl SecondLevel {
    pub fn new(config: &Config, policies: &Policies) -> Result<Self, ConfigError> {
        Ok(Self {
            cache: Cache::new(
                config,
                policies,
                ("l2", &config.l2),
                Pages::physical(config),
            )?,
            misses: MissBuffers::new(config.l2.miss_buffers),
            held_up: VecDeque::new(),
            prefetcher: policies.prefetcher(config, "l2", &config.l2.prefetcher)?,
        })
    }

    pub fn prefetch_room(&self) -> usize {
        self.misses.prefetch_room()
    }

    pub fn mark_modified(&mut self, line: Line) {
        if let Some(block) = self.cache.peek(line) {
            block.state = State::Modified;
        }
    }
}

impl Memory {
    pub(super) fn reach_l2(
        &mut self,
        side: Side,
        request: Request,
        now: Cycle,
        paths: &[Lookahead],
    ) {
        let found = self.look_up_l2(side, request, now);
        self.train((Level::L2, side), request, found, now, &paths[request.core]);
    }

    /// Starts to fetch a line that is neither present nor on its way, if a buffer can be spared.
    pub(super) fn prefetch_l2(&mut self, request: Request, now: Cycle) {
        let origin = self.prefetch_origin(request, now);
        let private = &mut self.cores[request.core];
        let (l2, line) = (&mut private.l2, request.line);
        let is_wanted = !self.perfect.l2 && !l2.cache.holds(line) && l2.misses.find(line).is_none();
        if is_wanted && l2.prefetch_room() > 0 {
            l2.misses.open(
                line,
                Miss {
                    origin,
                    awaited: [false; 3],
                },
            );
            private.counts.l2.prefetches += 1;
            self.events
                .schedule(now + l2.cache.cycles, Event::ReachLlc(request));
        }
    }

    pub(super) fn send_prefetch_to_llc(&mut self, request: Request, now: Cycle) {
        let arrival = now + self.cores[request.core].l2.cache.cycles;
        self.events.schedule(arrival, Event::PrefetchLlc(request));
    }

    /// A request that is held up is counted when it is tried again.
    fn look_up_l2(&mut self, side: Side, request: Request, now: Cycle) -> Found {
        let Request {
            core, line, write, ..
        } = request;
        let mut found = Found::default();
        let private = &mut self.cores[core];
        let (l2, counts) = (&mut private.l2, &mut private.counts.l2);
        let done = l2.cache.occupy_bank(line.place(Pages::Virtual), now);
        let block = l2
            .cache
            .access(&request.at(now))
            .filter(|block| block.permits(write));
        if block.is_some() || self.perfect.l2 {
            let perfect = &mut Block::default();
            let block = block.unwrap_or(perfect);
            found = counts.count_hit(&request, &mut block.prefetched);
            if write {
                block.state = State::Modified;
            }
            private.events.schedule(
                done,
                Event::FillL1 {
                    core,
                    side,
                    line,
                    write,
                },
            );
            return found;
        }
        if let Some(miss) = l2.misses.find(line) {
            found = counts.count_merged(&request, &mut miss.origin.prefetched);
            miss.awaited[side as usize] = true;
        } else if l2.misses.is_full() {
            l2.held_up.push_back((side, request));
        } else {
            counts.count_primary(&request);
            let awaited = SIDES.map(|it| it == side);
            l2.misses.open(
                line,
                Miss {
                    origin: Origin::missed(request, now),
                    awaited,
                },
            );
            self.events.schedule(done, Event::ReachLlc(request));
        }
        found
    }

    pub(super) fn fill_l2(
        &mut self,
        core: usize,
        line: Line,
        write: bool,
        (now, flight): (Cycle, Cycle),
        paths: &[Lookahead],
    ) {
        let mut miss = self.cores[core].l2.misses.close(line);
        self.cores[core]
            .counts
            .l2
            .count_fill(&miss.origin, now + flight);
        miss.origin.request.write = write;
        self.install_l2(&miss.origin, Some(now), paths);
        for side in SIDES
            .into_iter()
            .filter(|&side| miss.awaited[side as usize])
        {
            if flight == 0 {
                self.fill_l1(core, side, line, write, now, paths);
            } else {
                let fill = Event::FillL1 {
                    core,
                    side,
                    line,
                    write,
                };
                self.cores[core].events.schedule(now + flight, fill);
                self.wake(core);
            }
        }
        while !self.cores[core].l2.misses.is_full()
            && let Some((side, request)) = self.cores[core].l2.held_up.pop_front()
        {
            self.look_up_l2(side, request, now);
        }
    }

    /// Gives a core a line. `now` is `None` in the warm-up, which has no time.
    pub(super) fn install_l2(&mut self, origin: &Origin, now: Option<Cycle>, paths: &[Lookahead]) {
        let (request, cycle) = (origin.request, now.unwrap_or(0));
        let core = request.core;
        let block = Block {
            state: self.acquire(request, now, paths),
            prefetched: origin.prefetched,
        };
        let cache = &mut self.cores[core].l2.cache;
        let evicted = cache.insert(&request.at(cycle), block, &paths[core..=core]);
        self.announce(
            (Level::L2, Side::Data),
            origin,
            evicted.map(|it| it.0),
            cycle,
        );
        let Some((victim, state)) = evicted else {
            return;
        };
        let private = &mut self.cores[core];
        private.l1.iter_mut().for_each(|l1| l1.cache.remove(victim));
        if private.shares_memory {
            self.directory.release(core, victim);
        }
        if state == State::Modified {
            self.write_back(core, victim, now, paths);
        }
    }
}
