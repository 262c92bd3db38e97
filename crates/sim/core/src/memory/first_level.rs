//! The instruction and data caches, which are all that a core sees of memory.

use super::cache::{Block, Cache, State};
use super::events::Event;
use super::miss_buffers::MissBuffers;
use super::prefetching::Found;
use super::{Memory, Origin, Request, Side};
use crate::line::{Line, Pages};
use crate::policy::{Kind, Level, Lookahead, Policies, Prefetcher};
use crate::{Config, ConfigError, Cycle, config};

/// Scarab interleaves the banks by words, where real cores do by lines.
const SCARAB_BANK_BYTES: u8 = 4;

/// What waits for a line. The core chooses the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Waiter {
    Fetch(u64),
    Load(u64),
    /// A load that needs the right to write.
    Atomic(u64),
    Store(u64),
    /// A micro-op that waits for the translation of its address.
    Address(u64),
}

impl Waiter {
    #[inline]
    pub(super) fn side(self) -> Side {
        match self {
            Self::Fetch(_) => Side::Code,
            _ => Side::Data,
        }
    }

    #[inline]
    fn writes(self) -> bool {
        matches!(self, Self::Store(_) | Self::Atomic(_))
    }
}

/// A demand access.
#[derive(Clone, Copy)]
pub(crate) struct Lookup {
    pub line: Line,
    /// Of its first byte in the line.
    pub offset: u8,
    pub pc: u64,
    pub waiter: Waiter,
    /// Such an access is not counted, and trains no prefetcher.
    pub wrong_path: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The data is there at this cycle.
    Hit(Cycle),
    /// The waiter will be among the arrivals.
    Miss,
    /// No miss buffer is free. The core is woken when one is.
    Refused,
}

struct Miss {
    origin: Origin,
    write: bool,
    waiters: Vec<Waiter>,
}

pub(super) struct FirstLevel {
    pub cache: Cache,
    pub perfect: bool,
    misses: MissBuffers<Miss>,
    pub prefetcher: Option<Box<dyn Prefetcher>>,
    pub arrivals: Vec<Waiter>,
    /// Emptied lists of waiters, kept for their memory.
    spare_lists: Vec<Vec<Waiter>>,
}

impl FirstLevel {
    pub fn new(
        config: &Config,
        policies: &Policies,
        (section, cache): (&str, &config::Cache),
        perfect: bool,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            cache: Cache::new(config, policies, (section, cache), Pages::Virtual)?,
            perfect,
            misses: MissBuffers::new(cache.miss_buffers),
            prefetcher: policies.prefetcher(config, section, &cache.prefetcher)?,
            arrivals: Vec::new(),
            spare_lists: Vec::new(),
        })
    }

    pub fn prefetch_room(&self) -> usize {
        self.misses.prefetch_room()
    }

    fn open(&mut self, origin: Origin, waiter: Option<Waiter>) {
        let mut waiters = self.spare_lists.pop().unwrap_or_default();
        waiters.extend(waiter);
        let miss = Miss {
            origin,
            write: origin.request.write,
            waiters,
        };
        self.misses.open(origin.request.line, miss);
    }
}

impl Memory {
    #[inline]
    pub fn access(&mut self, core: usize, lookup: Lookup, now: Cycle, path: &Lookahead) -> Outcome {
        let Lookup {
            line,
            offset,
            pc,
            waiter,
            wrong_path,
        } = lookup;
        let (side, write) = (waiter.side(), waiter.writes());
        let kind = match waiter {
            _ if wrong_path => Kind::Prefetch,
            Waiter::Fetch(_) => Kind::Fetch,
            _ if write => Kind::Store,
            _ => Kind::Load,
        };
        let request = Request {
            core,
            line,
            pc,
            write,
            kind,
        };
        let private = &mut self.cores[core];
        let l1 = &mut private.l1[side as usize];
        let counts = &mut private.counts.l1[side as usize];
        // Each bank has a port of its own for writing.
        let bank = match self.as_scarab {
            true => u64::from(offset / SCARAB_BANK_BYTES),
            false => line.place(Pages::Virtual),
        };
        let finish = |cache: &mut Cache| {
            if write {
                now + cache.cycles
            } else {
                cache.occupy_bank(bank, now)
            }
        };
        if l1.perfect {
            counts.accesses += u64::from(!wrong_path);
            return Outcome::Hit(now + l1.cache.cycles);
        }

        // The wrong path leaves a prefetched line's mark for the correct one.
        let mut found = Found::default();
        let outcome = if let Some(block) = l1
            .cache
            .access(&request.at(now))
            .filter(|block| block.permits(write))
        {
            if !wrong_path {
                found = counts.count_hit(&request, &mut block.prefetched);
            }
            if write && block.state != State::Modified {
                block.state = State::Modified;
                private.l2.mark_modified(line);
            }
            Outcome::Hit(finish(&mut l1.cache))
        } else if let Some(miss) = l1.misses.find(line) {
            if self.as_scarab && kind == Kind::Load && miss.origin.request.write {
                // Scarab serves a load from any store's miss on its line.
                counts.accesses += 1;
                return Outcome::Hit(finish(&mut l1.cache));
            }
            if !wrong_path {
                found = counts.count_merged(&request, &mut miss.origin.prefetched);
            }
            miss.write |= write;
            miss.waiters.push(waiter);
            Outcome::Miss
        } else if l1.misses.is_full() {
            return Outcome::Refused;
        } else {
            counts.count_primary(&request);
            l1.open(Origin::missed(request, now), Some(waiter));
            private
                .events
                .schedule(finish(&mut l1.cache), Event::ReachL2(side, request));
            Outcome::Miss
        };
        self.train((Level::L1, side), request, found, now, path);
        outcome
    }

    /// Starts to fetch a line that is neither present nor on its way. Returns `false` if that
    /// needs a miss buffer and none can be spared.
    #[inline]
    pub fn prefetch(&mut self, core: usize, side: Side, line: Line, pc: u64, now: Cycle) -> bool {
        let private = &mut self.cores[core];
        let l1 = &mut private.l1[side as usize];
        if l1.perfect || l1.cache.holds(line) || l1.misses.find(line).is_some() {
            return true;
        }
        if l1.misses.prefetch_room() == 0 {
            return false;
        }
        let request = Request::prefetch(core, line, pc);
        let origin = self.prefetch_origin(request, now);
        let private = &mut self.cores[core];
        let l1 = &mut private.l1[side as usize];
        l1.open(origin, None);
        private.counts.l1[side as usize].prefetches += 1;
        private
            .events
            .schedule(now + l1.cache.cycles, Event::ReachL2(side, request));
        true
    }

    /// Counts a load that the store queue served.
    pub fn count_forwarded(&mut self, core: usize) {
        self.cores[core].counts.l1[Side::Data as usize].accesses += 1;
    }

    /// The waiters whose lines have come. The core empties the list.
    #[inline]
    pub fn arrivals(&mut self, core: usize, side: Side) -> &mut Vec<Waiter> {
        &mut self.cores[core].l1[side as usize].arrivals
    }

    /// How many lines the data cache is waiting for.
    #[inline]
    pub fn data_misses(&self, core: usize) -> usize {
        self.cores[core].l1[Side::Data as usize].misses.len()
    }

    /// `granted` says that the second level allowed a write when it answered. The line may have
    /// been taken away since; the waiters then count as served just before that.
    pub(super) fn fill_l1(
        &mut self,
        core: usize,
        side: Side,
        line: Line,
        granted: bool,
        now: Cycle,
        paths: &[Lookahead],
    ) {
        if side == Side::Walker {
            return self.continue_walks(core, line, now);
        }
        let private = &mut self.cores[core];
        let mut miss = private.l1[side as usize].misses.close(line);
        private.counts.l1[side as usize].count_fill(&miss.origin, now);
        let held = self.install_l1(side, &miss.origin, miss.write, now, paths);
        let private = &mut self.cores[core];
        let l1 = &mut private.l1[side as usize];
        self.woken |= 1 << core;

        if miss.write && !granted && held != Some(State::Modified) {
            // A store joined a read, and the line came shared.
            let served = |waiter: &mut Waiter| !waiter.writes();
            l1.arrivals.extend(miss.waiters.extract_if(.., served));
            let request = Request {
                write: true,
                kind: Kind::Store,
                ..miss.origin.request
            };
            miss.origin = Origin::missed(request, now);
            l1.misses.open(line, miss);
            private
                .events
                .schedule(now + l1.cache.cycles, Event::ReachL2(side, request));
        } else {
            l1.arrivals.append(&mut miss.waiters);
            l1.spare_lists.push(miss.waiters);
        }
    }

    /// Copies a line from the second level if it is there, and writes it if that is allowed.
    pub(super) fn install_l1(
        &mut self,
        side: Side,
        origin: &Origin,
        write: bool,
        now: Cycle,
        paths: &[Lookahead],
    ) -> Option<State> {
        let Request { core, line, .. } = origin.request;
        let private = &mut self.cores[core];
        let mut state = if self.perfect.l2 {
            State::Exclusive
        } else {
            private.l2.cache.peek(line)?.state
        };
        if write && state == State::Exclusive {
            state = State::Modified;
            private.l2.mark_modified(line);
        }
        // The second level knows what is modified, so the victim leaves in silence.
        let evicted = private.l1[side as usize].cache.insert(
            &origin.request.at(now),
            Block {
                state,
                prefetched: origin.prefetched,
            },
            &paths[core..=core],
        );
        self.announce((Level::L1, side), origin, evicted.map(|it| it.0), now);
        Some(state)
    }
}
