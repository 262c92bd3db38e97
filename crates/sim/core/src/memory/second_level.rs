//! Each core's second level.

use std::collections::VecDeque;

use super::cache::{Block, Cache, State};
use super::events::Event;
use super::miss_buffers::MissBuffers;
use super::{Memory, Request, Side};
use crate::line::Line;
use crate::policy::{Demand, Lookahead, Policies, Prefetcher};
use crate::{Config, ConfigError, Cycle};

struct Miss {
    pc: u64,
    prefetched: bool,
    /// By [`Side`], whether that first level waits for the line.
    awaited: [bool; 2],
}

pub(super) struct SecondLevel {
    pub cache: Cache,
    misses: MissBuffers<Miss>,
    /// Misses that wait for a buffer.
    held_up: VecDeque<(Side, Request)>,
    prefetcher: Option<Box<dyn Prefetcher>>,
}

impl SecondLevel {
    pub fn new(config: &Config, policies: &Policies) -> Result<Self, ConfigError> {
        Ok(Self {
            cache: Cache::new(
                config,
                policies,
                ("l2", &config.l2),
                config.dram.scatter_pages,
            )?,
            misses: MissBuffers::new(config.l2.miss_buffers),
            held_up: VecDeque::new(),
            prefetcher: policies.prefetcher(config, "l2", &config.l2)?,
        })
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
        let hit = self.look_up_l2(side, request, now);
        if !request.demand {
            return;
        }
        let Request { core, line, pc, .. } = request;
        let private = &mut self.cores[core];
        private.counts.l2.count_demand(hit);
        let Some(prefetcher) = private.l2.prefetcher.as_mut().filter(|_| !self.perfect.l2) else {
            return;
        };
        let (room, demand) = (private.l2.misses.prefetch_room(), Demand { line, pc, hit });
        let prefetches = Self::consult(
            prefetcher.as_mut(),
            &mut self.prefetches,
            room,
            demand,
            &paths[core],
        );
        let l2 = &mut private.l2;
        for &line in &prefetches.lines {
            if !l2.cache.holds(line) && l2.misses.find(line).is_none() {
                l2.misses.open(
                    line,
                    Miss {
                        pc,
                        prefetched: true,
                        awaited: [false; 2],
                    },
                );
                private.counts.l2.prefetches += 1;
                self.events.schedule(
                    now + l2.cache.cycles,
                    Event::ReachLlc(Request::prefetch(core, line, pc)),
                );
            }
        }
        self.prefetches = prefetches;
    }

    /// Returns whether it hit.
    fn look_up_l2(&mut self, side: Side, request: Request, now: Cycle) -> bool {
        let Request {
            core,
            line,
            pc,
            write,
            ..
        } = request;
        let private = &mut self.cores[core];
        let (l2, counts) = (&mut private.l2, &mut private.counts.l2);
        let done = l2.cache.occupy_bank(line, now);
        let block = l2.cache.access(line).filter(|block| block.permits(write));
        if block.is_some() || self.perfect.l2 {
            if let Some(block) = block {
                counts.count_use(&mut block.prefetched);
                if write {
                    block.state = State::Modified;
                }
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
            return true;
        }
        if let Some(miss) = l2.misses.find(line) {
            counts.count_use(&mut miss.prefetched);
            miss.awaited[side as usize] = true;
        } else if l2.misses.is_full() {
            l2.held_up.push_back((side, request));
        } else {
            let awaited = [side == Side::Code, side == Side::Data];
            l2.misses.open(
                line,
                Miss {
                    pc,
                    prefetched: false,
                    awaited,
                },
            );
            self.events.schedule(done, Event::ReachLlc(request));
        }
        false
    }

    pub(super) fn fill_l2(
        &mut self,
        core: usize,
        line: Line,
        write: bool,
        now: Cycle,
        paths: &[Lookahead],
    ) {
        let miss = self.cores[core].l2.misses.close(line);
        let request = Request {
            core,
            line,
            pc: miss.pc,
            write,
            demand: !miss.prefetched,
        };
        self.install_l2(request, Some(now), paths);
        for side in [Side::Code, Side::Data] {
            if miss.awaited[side as usize] {
                self.fill_l1(core, side, line, write, now, paths);
            }
        }
        while !self.cores[core].l2.misses.is_full()
            && let Some((side, request)) = self.cores[core].l2.held_up.pop_front()
        {
            self.look_up_l2(side, request, now);
        }
    }

    /// Gives a core a line. `now` is `None` in the warm-up, which has no time.
    pub(super) fn install_l2(&mut self, request: Request, now: Option<Cycle>, paths: &[Lookahead]) {
        let core = request.core;
        let block = Block {
            state: self.acquire(request, now, paths),
            prefetched: !request.demand,
        };
        let private = &mut self.cores[core];
        let Some((victim, state)) =
            private
                .l2
                .cache
                .insert(request.line, block, &paths[core..=core])
        else {
            return;
        };
        private.l1.iter_mut().for_each(|l1| l1.cache.remove(victim));
        if private.shares_memory {
            self.directory.release(core, victim);
        }
        if state == State::Modified {
            self.install_llc(victim, Block::demanded(state), now, paths);
        }
    }
}
