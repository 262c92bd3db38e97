//! Static re-reference interval prediction (Jaleel and others, 2010): a line must be used twice
//! to outlast a scan.

use super::{Geometry, Line, Lookahead, Replacement};

pub(super) const DISTANT: u8 = 3;
pub(super) const LONG: u8 = DISTANT - 1;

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

    /// Sets how soon the line in this place is expected again.
    pub fn predict(&mut self, set: usize, way: usize, interval: u8) {
        self.intervals[set * self.ways + way] = interval;
    }
}

impl Replacement for Srrip {
    fn hit(&mut self, set: usize, way: usize) {
        self.predict(set, way, 0);
    }

    fn fill(&mut self, set: usize, way: usize) {
        self.predict(set, way, LONG);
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
