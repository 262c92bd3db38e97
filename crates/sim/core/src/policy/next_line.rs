//! Asks for the line after each one that is used.

use super::{Demand, Lookahead, Prefetcher, Prefetches};

pub(super) struct NextLine;

impl Prefetcher for NextLine {
    fn observe(&mut self, demand: Demand, _: &Lookahead, prefetches: &mut Prefetches) {
        prefetches.request(demand.line.offset(1));
    }
}
