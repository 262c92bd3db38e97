//! MESI between cores that share an address space.
//!
//! A directory beside the last level lists who holds each line. A request's time is settled when
//! it gets there, and all states change together when it is filled, so no transient state exists.
//!
//! A request that needs another core's copy pays the second and the last level twice, and such
//! requests for one line take turns.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::cache::State;
use super::{Memory, Request, Side};
use crate::line::Line;
use crate::policy::Lookahead;
use crate::results::BouncingLine;
use crate::{Cycle, set_bits};

/// When this many lines have bounced, the quieter half is forgotten.
const MOST_BOUNCING_LINES: usize = 1 << 18;
/// How many of the instructions that take a line are counted at once.
const TAKERS: usize = 4;

#[derive(Default)]
struct Holders {
    cores: u64,
    /// Whether the only holder may write.
    exclusive: bool,
    /// When the last transfer that was begun ends. Transfers of one line take turns.
    busy_until: Cycle,
}

#[derive(Default)]
struct Bounces {
    transfers: u64,
    cores: u64,
    takers: [Taker; TAKERS],
}

#[derive(Clone, Copy, Default)]
struct Taker {
    pc: u64,
    transfers: u64,
}

impl Bounces {
    /// A newcomer takes over the lowest count, so an instruction that causes more than one in
    /// [`TAKERS`] of the transfers is always among them.
    fn count_taker(&mut self, pc: u64) {
        let takers = self.takers.iter_mut();
        if let Some(taker) = takers.min_by_key(|taker| (taker.pc != pc, taker.transfers)) {
            taker.pc = pc;
            taker.transfers += 1;
        }
    }

    fn usual_taker(&self) -> u64 {
        let usual = self.takers.iter().max_by_key(|taker| taker.transfers);
        usual.map_or(0, |taker| taker.pc)
    }
}

#[derive(Default)]
pub(super) struct Directory {
    lines: FxHashMap<Line, Holders>,
    bounces: FxHashMap<Line, Bounces>,
}

impl Directory {
    pub fn release(&mut self, core: usize, line: Line) {
        if let Entry::Occupied(mut holders) = self.lines.entry(line) {
            holders.get_mut().cores &= !(1 << core);
            if holders.get().cores == 0 {
                holders.remove();
            }
        }
    }

    /// Returns a bit for each core that held the line.
    pub fn forget(&mut self, line: Line) -> u64 {
        self.lines.remove(&line).map_or(0, |holders| holders.cores)
    }

    fn count_bounce(&mut self, request: Request, losers: u64) {
        if self.bounces.len() == MOST_BOUNCING_LINES {
            let mut ranks: Vec<_> = self
                .bounces
                .iter()
                .map(|(&line, seen)| (seen.transfers, line))
                .collect();
            let median = *ranks.select_nth_unstable(MOST_BOUNCING_LINES / 2).1;
            self.bounces
                .retain(|&line, seen| (seen.transfers, line) >= median);
        }
        let bounces = self.bounces.entry(request.line).or_default();
        bounces.transfers += 1;
        bounces.cores |= losers | 1 << request.core;
        bounces.count_taker(request.pc);
    }
}

impl Memory {
    /// Whether other cores have the line, and this one has not. A load of it must then wait, even
    /// if the store queue has its bytes: a real core finds its order broken, and runs it again.
    #[inline]
    pub fn is_held_elsewhere(&self, core: usize, line: Line) -> bool {
        let private = &self.cores[core];
        private.shares_memory
            && !private.l1[Side::Data as usize].cache.holds(line)
            && (self.directory.lines.get(&line)).is_some_and(|it| it.cores >> core & 1 == 0)
    }

    /// When a request takes its line and how long that then travels, if the cores' own caches decide
    /// that. `looked_up` is when the last level has been searched, and `in_llc` what was found.
    pub(super) fn time_from_cores(
        &mut self,
        request: Request,
        in_llc: bool,
        looked_up: Cycle,
    ) -> Option<(Cycle, Cycle)> {
        let private = &self.cores[request.core];
        if !private.shares_memory {
            return None;
        }
        let holders = self.directory.lines.get_mut(&request.line)?;
        if holders.cores == 1 << request.core {
            // It has the data, and needs only permission.
            return Some((looked_up, 0));
        }
        if in_llc && !request.write && !holders.exclusive {
            return None;
        }
        // Out to the holder's second level, and back across the chip.
        let taken = holders.busy_until.max(looked_up) + private.l2.cache.cycles;
        holders.busy_until = taken + self.llc.cache.cycles;
        Some((taken, self.llc.cache.cycles))
    }

    /// Takes what the request needs from the other cores, and returns its core's new state.
    pub(super) fn acquire(
        &mut self,
        request: Request,
        now: Option<Cycle>,
        paths: &[Lookahead],
    ) -> State {
        let Request {
            core, line, write, ..
        } = request;
        let alone = if write {
            State::Modified
        } else {
            State::Exclusive
        };
        if !self.cores[core].shares_memory {
            return alone;
        }
        let holders = self.directory.lines.entry(line).or_default();
        let others = holders.cores & !(1 << core);
        let must_yield = if write || holders.exclusive {
            others
        } else {
            0
        };
        holders.exclusive = write || others == 0;
        holders.cores = if write { 0 } else { others } | 1 << core;
        let state = if holders.exclusive {
            alone
        } else {
            State::Shared
        };

        let mut was_modified = false;
        for other in set_bits(must_yield) {
            let private = &mut self.cores[other];
            let [code, data] = &mut private.l1;
            for cache in [&mut code.cache, &mut data.cache, &mut private.l2.cache] {
                if write {
                    cache.remove(line);
                } else if let Some(block) = cache.peek(line) {
                    was_modified |= std::mem::take(&mut block.state) == State::Modified;
                }
            }
        }
        if was_modified {
            self.write_back(core, line, now, paths);
        }
        // Readers of a clean line do not bounce it.
        if (was_modified || write && others != 0) && self.cores[core].measuring {
            self.cores[core].counts.coherence_transfers += 1;
            self.directory.count_bounce(request, others);
        }
        state
    }

    /// `address_spaces` has the caller's number for each space.
    pub fn bouncing_lines(&self, address_spaces: &[u64], most: usize) -> Vec<BouncingLine> {
        let mut lines: Vec<_> = self.directory.bounces.iter().collect();
        lines.sort_unstable_by_key(|&(&line, bounces)| (Reverse(bounces.transfers), line));
        let describe = |(line, bounces): (&Line, &Bounces)| BouncingLine {
            address_space: address_spaces[usize::from(line.space().0)],
            address: line.address(),
            transfers: bounces.transfers,
            cores: set_bits(bounces.cores).collect(),
            pc: bounces.usual_taker(),
        };
        lines.into_iter().take(most).map(describe).collect()
    }
}

#[cfg(test)]
impl Memory {
    /// Asserts inclusion, a single writer and an exact directory. Returns how many lines have
    /// several holders.
    pub fn check_coherence(&self) -> usize {
        let mut copies = FxHashMap::<Line, (u64, bool)>::default();
        for (core, private) in self.cores.iter().enumerate() {
            let second: FxHashMap<_, _> = private.l2.cache.contents().collect();
            for (line, state) in private.l1.iter().flat_map(|l1| l1.cache.contents()) {
                assert!(
                    state as u8 <= second[&line] as u8,
                    "{line:?} on core {core}"
                );
            }
            for (line, state) in second.into_iter().filter(|_| private.shares_memory) {
                let (cores, writable) = copies.entry(line).or_default();
                *cores |= 1 << core;
                *writable |= state != State::Shared;
                assert!(
                    !*writable || cores.count_ones() == 1,
                    "{line:?} on core {core}"
                );
            }
        }
        let listed = self.directory.lines.iter();
        assert_eq!(
            copies,
            listed
                .map(|(&line, holders)| (line, (holders.cores, holders.exclusive)))
                .collect()
        );
        copies
            .values()
            .filter(|(cores, _)| cores.count_ones() > 1)
            .count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::line::Space;

    #[test]
    fn the_list_of_bouncing_lines_is_bounded_and_keeps_the_busiest() {
        let line = |number: usize| Line::containing(Space(0), number as u64 * 64);
        let mut directory = Directory::default();
        for number in [7, 7].into_iter().chain(0..=MOST_BOUNCING_LINES) {
            directory.count_bounce(Request::prefetch(0, line(number), 0), 2);
        }
        assert_eq!(directory.bounces.len(), MOST_BOUNCING_LINES / 2 + 1);
        assert_eq!(directory.bounces[&line(7)].transfers, 3);
    }

    #[test]
    fn a_line_is_blamed_on_its_usual_taker_wherever_the_rare_ones_come() {
        let usual: Vec<u64> = [0x10, 0x20, 0x10].repeat(20);
        let rare: Vec<u64> = (0x100..0x108).collect();
        for cut in 0..=usual.len() {
            let mut bounces = Bounces::default();
            for &pc in usual[..cut].iter().chain(&rare).chain(&usual[cut..]) {
                bounces.count_taker(pc);
            }
            assert_eq!(bounces.usual_taker(), 0x10, "{cut}");
        }
    }
}
