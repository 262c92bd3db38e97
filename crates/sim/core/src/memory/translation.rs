//! Each core's TLBs, and the walkers that read the page table through its second level.
//!
//! A miss tells its waiters itself, so an entry that is pushed out at once holds nobody up.

use super::events::Event;
use super::{Memory, Request, Side, Waiter};
use crate::line::Line;
use crate::policy::{Kind, Level, Lookahead};
use crate::table::Table;
use crate::{Config, Cycle};

const ADDRESS_BITS: u32 = 48;
/// Each level of the page table resolves this many bits, with entries of 8 bytes.
const LEVEL_BITS: u32 = 9;
/// The table's levels lie side by side in the kernel's half of the address space.
const TABLE_ADDRESS: u64 = 0xffff_8000_0000_0000;
const LEVEL_SPAN_BITS: u32 = 44;

/// Indexed by the low bits of a page's number.
type Tlb = Table<(), false>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    SecondLevel,
    /// It waits for a walker.
    Queued,
    /// It waits for the line that has its entry at this level, which is 0 for the last.
    Reading(u32, Line),
}

struct Miss {
    /// The access that missed.
    request: Request,
    side: Side,
    page: u64,
    stage: Stage,
    since: Cycle,
}

pub(super) struct Translation {
    /// By [`Side`].
    first: [Tlb; 2],
    /// The page that each used last.
    latest: [u64; 2],
    second: Tlb,
    second_cycles: Cycle,
    /// Entries of the table's upper levels.
    walk_cache: Table<()>,
    idle_walkers: u32,
    page_bits: u32,
    /// Oldest first.
    misses: Vec<Miss>,
    waiters: Vec<(Side, u64, Waiter)>,
}

impl Translation {
    pub fn new(config: &Config) -> Self {
        let tlb = &config.tlb;
        Self {
            first: [
                Table::new(tlb.l1i_entries, tlb.l1i_ways),
                Table::new(tlb.l1d_entries, tlb.l1d_ways),
            ],
            latest: [u64::MAX; 2],
            second: Table::new(tlb.l2_entries, tlb.l2_ways),
            second_cycles: tlb.l2_cycles.into(),
            walk_cache: Table::new(tlb.walk_cache_entries, tlb.walk_cache_entries.max(1)),
            idle_walkers: tlb.walkers,
            page_bits: tlb.page_bytes.ilog2(),
            misses: Vec::new(),
            waiters: Vec::new(),
        }
    }

    /// The line's page, unless the first level has it.
    #[inline]
    fn missing(&mut self, side: Side, line: Line) -> Option<u64> {
        let page = (line.address() & ((1 << ADDRESS_BITS) - 1)) >> self.page_bits;
        if page != self.latest[side as usize] {
            if self.first[side as usize].get(page).is_none() {
                return Some(page);
            }
            self.latest[side as usize] = page;
        }
        None
    }

    fn learn(&mut self, side: Side, page: u64) {
        self.first[side as usize].insert(page, ());
        self.latest[side as usize] = u64::MAX;
    }

    /// The highest level that a walk must read.
    fn first_level_to_read(&mut self, page: u64) -> u32 {
        let top = (ADDRESS_BITS - self.page_bits).div_ceil(LEVEL_BITS) - 1;
        let is_known = |&level: &u32| self.walk_cache.get(entry(page, level + 1)).is_some();
        (0..top).find(is_known).unwrap_or(top)
    }

    fn note_read(&mut self, page: u64, level: u32) {
        match level {
            0 => self.second.insert(page, ()),
            _ => self.walk_cache.insert(entry(page, level), ()),
        }
    }
}

/// The address of a page's entry at one level.
fn entry(page: u64, level: u32) -> u64 {
    TABLE_ADDRESS + (u64::from(level) << LEVEL_SPAN_BITS) + (page >> (LEVEL_BITS * level)) * 8
}

fn table_read(access: Request, page: u64, level: u32) -> Request {
    Request {
        line: Line::containing(access.line.space(), entry(page, level)),
        kind: Kind::PageWalk,
        ..access
    }
}

impl Memory {
    /// Whether the line's page is in the first-level TLB. If not, the waiter will be among the
    /// arrivals once it has been translated.
    #[inline]
    pub fn translate(
        &mut self,
        core: usize,
        line: Line,
        pc: u64,
        waiter: Waiter,
        now: Cycle,
    ) -> bool {
        if self.perfect.tlb {
            return true;
        }
        let Some(page) = self.cores[core].translation.missing(waiter.side(), line) else {
            return true;
        };
        self.miss_tlb(Request::prefetch(core, line, pc), page, waiter, now);
        false
    }

    #[inline(never)]
    fn miss_tlb(&mut self, request: Request, page: u64, waiter: Waiter, now: Cycle) {
        let (core, side) = (request.core, waiter.side());
        let private = &mut self.cores[core];
        let unit = &mut private.translation;
        unit.waiters.push((side, page, waiter));
        if unit
            .misses
            .iter()
            .any(|it| (it.side, it.page) == (side, page))
        {
            return;
        }
        let counts = &mut private.counts.tlb;
        *[&mut counts.l1i_misses, &mut counts.l1d_misses][side as usize] += 1;
        let since = now + unit.second_cycles;
        unit.misses.push(Miss {
            request,
            side,
            page,
            stage: Stage::SecondLevel,
            since,
        });
        private
            .events
            .schedule(since, Event::ReachTlb { core, side, page });
    }

    pub(super) fn reach_tlb(&mut self, core: usize, side: Side, page: u64, now: Cycle) {
        let unit = &mut self.cores[core].translation;
        let index = (unit.misses.iter()).position(|it| (it.side, it.page) == (side, page));
        let index = index.expect("only a miss reaches the second level");
        if unit.second.get(page).is_some() {
            return self.end_miss(core, index);
        }
        unit.misses[index].stage = Stage::Queued;
        self.start_walks(core, now);
    }

    fn start_walks(&mut self, core: usize, now: Cycle) {
        while let unit = &mut self.cores[core].translation
            && unit.idle_walkers > 0
            && let Some(index) = unit.misses.iter().position(|it| it.stage == Stage::Queued)
        {
            unit.idle_walkers -= 1;
            let level = unit.first_level_to_read(unit.misses[index].page);
            self.read_table(core, index, level, now);
        }
    }

    fn read_table(&mut self, core: usize, index: usize, level: u32, now: Cycle) {
        let private = &mut self.cores[core];
        let misses = &mut private.translation.misses;
        let request = table_read(misses[index].request, misses[index].page, level);
        let stage = Stage::Reading(level, request.line);
        if misses.iter().all(|other| other.stage != stage) {
            private
                .events
                .schedule(now + 1, Event::ReachL2(Side::Walker, request));
        }
        misses[index].stage = stage;
    }

    /// Moves on the walks that waited for this line of the page table.
    pub(super) fn continue_walks(&mut self, core: usize, line: Line, now: Cycle) {
        while let private = &mut self.cores[core]
            && let Some((index, level)) =
                (private.translation.misses.iter().enumerate()).find_map(|(index, miss)| match miss
                    .stage
                {
                    Stage::Reading(level, awaited) if awaited == line => Some((index, level)),
                    _ => None,
                })
        {
            let unit = &mut private.translation;
            let Miss { page, since, .. } = unit.misses[index];
            unit.note_read(page, level);
            if level > 0 {
                self.read_table(core, index, level - 1, now);
                continue;
            }
            unit.idle_walkers += 1;
            private.counts.tlb.walks += 1;
            private.counts.tlb.walk_cycles += now - since;
            self.end_miss(core, index);
        }
        self.start_walks(core, now);
        // The core's own events have changed, which the clock learns only thus.
        self.wake(core);
    }

    fn end_miss(&mut self, core: usize, index: usize) {
        let private = &mut self.cores[core];
        let unit = &mut private.translation;
        let Miss { side, page, .. } = unit.misses.remove(index);
        unit.learn(side, page);
        let served = unit
            .waiters
            .extract_if(.., |it| (it.0, it.1) == (side, page));
        (private.l1[side as usize].arrivals).extend(served.map(|it| it.2));
        self.wake(core);
    }

    /// Translates an access of the warm-up, in no time.
    #[inline]
    pub(super) fn warm_translation(&mut self, side: Side, access: Request, paths: &[Lookahead]) {
        let unit = &mut self.cores[access.core].translation;
        let Some(page) = unit.missing(side, access.line) else {
            return;
        };
        unit.learn(side, page);
        if unit.second.get(page).is_some() {
            return;
        }
        for level in (0..=unit.first_level_to_read(page)).rev() {
            self.cores[access.core].translation.note_read(page, level);
            if !self.perfect.l2 {
                let request = Request {
                    write: false,
                    ..table_read(access, page, level)
                };
                self.warm_level((Level::L2, Side::Data), request, paths);
            }
        }
    }
}
