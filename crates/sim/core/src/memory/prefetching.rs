//! What the prefetchers are shown, and what becomes of their requests.
//!
//! Prefetches leave an eighth of the miss buffers to demand.

use super::cache::Prefetched;
use super::{Memory, Origin, Request, Side};
use crate::Cycle;
use crate::line::Line;
use crate::policy::{Demand, Fill, Kind, Level, Lookahead, Prefetcher, Prefetches};

/// What a lookup found.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    pub hit: bool,
    /// Whether it is the first use of a prefetch.
    pub prefetched: bool,
}

impl Memory {
    #[inline]
    fn prefetcher(
        &mut self,
        core: usize,
        level: Level,
        side: Side,
    ) -> Option<&mut Box<dyn Prefetcher>> {
        let private = &mut self.cores[core];
        let l1 = &mut private.l1[side as usize];
        match level {
            Level::L1 => l1.prefetcher.as_mut(),
            Level::L2 => private.l2.prefetcher.as_mut().filter(|_| !self.perfect.l2),
            Level::Llc => self.llc.clients[core]
                .prefetcher
                .as_mut()
                .filter(|_| !self.perfect.llc),
        }
    }

    /// Shows a lookup to that cache's prefetcher. The caller starts the requests, and hands the list
    /// back to `self.prefetches`, which saves an allocation.
    #[inline]
    pub(super) fn consult(
        &mut self,
        (level, side): (Level, Side),
        request: Request,
        Found { hit, prefetched }: Found,
        cycle: Cycle,
        path: &Lookahead,
    ) -> Option<Prefetches> {
        let Request {
            core,
            line,
            pc,
            kind,
            ..
        } = request;
        if kind == Kind::PageWalk {
            return None;
        }
        let prefetcher = self.prefetcher(core, level, side)?;
        if !request.is_demand() && (level == Level::L1 || !prefetcher.observes_prefetches()) {
            return None;
        }
        let mut prefetches = std::mem::take(&mut self.prefetches);
        let private = &self.cores[core];
        prefetches.lines.clear();
        prefetches.level = level;
        prefetches.room = [
            private.l1[side as usize].prefetch_room(),
            private.l2.prefetch_room(),
            self.llc.prefetch_room(core),
        ];
        let demand = Demand {
            line,
            pc,
            kind,
            core,
            cycle,
            hit,
            prefetched,
        };
        self.prefetcher(core, level, side)?
            .observe(demand, path, &mut prefetches);
        Some(prefetches)
    }

    /// Shows a lookup to that cache's prefetcher, and starts what it asks for.
    #[inline]
    pub(super) fn train(
        &mut self,
        (level, side): (Level, Side),
        request: Request,
        found: Found,
        now: Cycle,
        path: &Lookahead,
    ) {
        let Some(prefetches) = self.consult((level, side), request, found, now, path) else {
            return;
        };
        let Request { core, pc, .. } = request;
        for &(line, target) in &prefetches.lines {
            let request = Request::prefetch(core, line, pc);
            match target {
                Level::L1 => _ = self.prefetch(core, side, line, pc, now),
                Level::L2 => self.prefetch_l2(request, now),
                Level::Llc if level == Level::Llc => self.prefetch_llc(request, now),
                // A core reaches the shared level only through its events, and no sooner than this.
                Level::Llc => self.send_prefetch_to_llc(request, now),
            }
        }
        self.prefetches = prefetches;
    }

    /// Tells a cache's prefetcher that a line has come.
    #[inline]
    pub(super) fn announce(
        &mut self,
        (level, side): (Level, Side),
        origin: &Origin,
        evicted: Option<Line>,
        cycle: Cycle,
    ) {
        let Request { core, line, .. } = origin.request;
        if let Some(prefetcher) = self.prefetcher(core, level, side) {
            prefetcher.fill(Fill {
                line,
                prefetched: origin.is_own_prefetch,
                evicted,
                cycle,
            });
        }
    }

    /// That of a prefetch into the level whose buffer it takes.
    pub(super) fn prefetch_origin(&self, request: Request, since: Cycle) -> Origin {
        let prefetched = match self.cores[request.core].measuring {
            true => Prefetched::Counted,
            false => Prefetched::Uncounted,
        };
        Origin {
            request,
            since,
            is_own_prefetch: true,
            prefetched,
        }
    }
}
