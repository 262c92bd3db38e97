//! Static re-reference interval prediction (Jaleel and others, 2010): a line must be used twice
//! to outlast a scan.

use super::{Geometry, Line, Lookahead, Replacement};

const DISTANT: u8 = 3;

pub(super) struct Srrip {
    ways: usize,
    intervals: Vec<u8>,
}

impl Srrip {
    pub fn new(Geometry { sets, ways }: Geometry) -> Self {
        Self {
            ways,
            intervals: vec![DISTANT; sets * ways],
        }
    }
}

impl Replacement for Srrip {
    fn hit(&mut self, set: usize, way: usize) {
        self.intervals[set * self.ways + way] = 0;
    }

    fn fill(&mut self, set: usize, way: usize) {
        self.intervals[set * self.ways + way] = DISTANT - 1;
    }

    fn victim(&mut self, set: usize, _: &[Line], _: &[Lookahead]) -> usize {
        let intervals = &mut self.intervals[set * self.ways..][..self.ways];
        loop {
            if let Some(way) = intervals.iter().position(|&interval| interval == DISTANT) {
                return way;
            }
            intervals.iter_mut().for_each(|interval| *interval += 1);
        }
    }
}
