//! Accesses that fill the caches and train their prefetchers, and take no time.

use super::cache::{Block, Prefetched, State};
use super::prefetching::Found;
use super::{Memory, Origin, Request, Side};
use crate::line::Line;
use crate::policy::{Kind, Level, Lookahead};

impl Memory {
    #[inline]
    pub fn warm(&mut self, core: usize, kind: Kind, line: Line, pc: u64, paths: &[Lookahead]) {
        let side = if kind == Kind::Fetch {
            Side::Code
        } else {
            Side::Data
        };
        let write = kind == Kind::Store;
        let request = Request {
            core,
            line,
            pc,
            write,
            kind,
        };
        if !self.perfect.tlb {
            self.warm_translation(side, request, paths);
        }
        if !self.cores[core].l1[side as usize].perfect {
            self.warm_level((Level::L1, side), request, paths);
        }
    }

    /// Looks a line up, brings it if need be, and then brings what the prefetcher asks for.
    #[inline]
    pub(super) fn warm_level(
        &mut self,
        place: (Level, Side),
        request: Request,
        paths: &[Lookahead],
    ) {
        let (private, reference) = (&mut self.cores[request.core], request.at(0));
        let suffices = |block: &&mut Block| !request.write || block.state == State::Modified;
        let block = match place.0 {
            Level::L1 => private.l1[place.1 as usize]
                .cache
                .access(&reference)
                .filter(suffices),
            Level::L2 => private
                .l2
                .cache
                .access(&reference)
                .filter(|it| it.permits(request.write)),
            Level::Llc => self.llc.cache.access(&reference),
        };
        let found = Found {
            hit: block.is_some(),
            prefetched: block
                .is_some_and(|it| std::mem::take(&mut it.prefetched) != Prefetched::No),
        };
        if !found.hit {
            self.bring(place, &Origin::missed(request, 0), paths);
        }
        if !self.warms_as_scarab
            && let Some(prefetches) = self.consult(place, request, found, 0, &paths[request.core])
        {
            for &(line, level) in &prefetches.lines {
                self.warm_prefetch(
                    (level, place.1),
                    Request::prefetch(request.core, line, request.pc),
                    paths,
                );
            }
            self.prefetches = prefetches;
        }
    }

    fn warm_prefetch(
        &mut self,
        (level, side): (Level, Side),
        request: Request,
        paths: &[Lookahead],
    ) {
        let private = &self.cores[request.core];
        let (cache, is_perfect) = match level {
            Level::L1 => (&private.l1[side as usize].cache, false),
            Level::L2 => (&private.l2.cache, self.perfect.l2),
            Level::Llc => (&self.llc.cache, self.perfect.llc),
        };
        if !is_perfect && !cache.holds(request.line) {
            self.bring((level, side), &self.prefetch_origin(request, 0), paths);
        }
    }

    #[inline(never)]
    fn bring(&mut self, (level, side): (Level, Side), origin: &Origin, paths: &[Lookahead]) {
        let request = origin.request;
        match level {
            // Scarab's warm-up passes the second level by, and trains no prefetcher.
            Level::L1 if self.warms_as_scarab && !self.cores[request.core].shares_memory => {
                self.warm_level((Level::Llc, side), request, paths);
                let mut block = Block::demanded(State::Exclusive);
                if let Some(below) = self.llc.cache.peek(request.line).filter(|_| request.write) {
                    (below.state, block.state) = (State::Modified, State::Modified);
                }
                let l1 = &mut self.cores[request.core].l1[side as usize].cache;
                l1.insert(&request.at(0), block, &paths[request.core..=request.core]);
            }
            Level::L1 => {
                if !self.perfect.l2 {
                    self.warm_level((Level::L2, side), request, paths);
                }
                self.install_l1(side, origin, request.write, 0, paths);
            }
            Level::L2 => {
                self.warm_level((Level::Llc, side), request, paths);
                self.install_l2(origin, None, paths);
            }
            Level::Llc => self.install_llc(origin, None, paths),
        }
    }
}
