//! Dynamic re-reference interval prediction (Jaleel and others, 2010), in its thread-aware form.
//! For each core a few sets always insert as SRRIP does and a few as bimodal RRIP does, which
//! resists thrashing. The other sets follow whichever misses less.

use super::srrip::{DISTANT, LONG, Srrip};
use super::{Counters, Geometry, Kind, Line, Lookahead, Parameters, Reference, Replacement};
use crate::ConfigError;
use crate::config::MAX_CORES;

pub(super) struct Drrip {
    rrip: Srrip,
    sets: usize,
    /// Each run of this many sets has one leader of each kind for each core.
    constituency: usize,
    /// Rises with the misses of SRRIP's leaders, and falls with those of the others.
    selectors: [i32; MAX_CORES],
    selector_limit: i32,
    /// Bimodal insertion is long once in this many fills, and otherwise distant.
    throttle: u64,
    bimodal_fills: u64,
    static_fills: u64,
}

impl Drrip {
    pub fn new(geometry: Geometry) -> Self {
        Self {
            rrip: Srrip::new(geometry),
            sets: geometry.sets,
            constituency: 0,
            selectors: [0; _],
            selector_limit: 0,
            throttle: 0,
            bimodal_fills: 0,
            static_fills: 0,
        }
    }
}

impl Replacement for Drrip {
    fn configure(&mut self, parameters: &mut Parameters) -> Result<(), ConfigError> {
        // At least half the sets follow, however small the cache.
        self.constituency = (self.sets / parameters.get("leader_sets", 32, 1..=4096)?).max(4);
        self.selector_limit = 1 << (parameters.get("selector_bits", 10, 2..=30)? - 1);
        self.throttle = parameters.get("throttle", 32, 1..=1 << 20)?;
        Ok(())
    }

    fn hit(&mut self, set: usize, way: usize) {
        self.rrip.hit(set, way);
    }

    fn fill_by(&mut self, set: usize, way: usize, reference: &Reference) {
        // The leaders shift from one constituency to the next, so that no stride meets only them.
        let role = (set + set / self.constituency + 2 * reference.core) % self.constituency;
        let selector = &mut self.selectors[reference.core];
        let (vote, is_bimodal) = match role {
            0 => (1, false),
            1 => (-1, true),
            _ => (0, *selector > 0),
        };
        if reference.kind != Kind::WriteBack {
            *selector = (*selector + vote).clamp(1 - self.selector_limit, self.selector_limit);
        }
        self.bimodal_fills += u64::from(is_bimodal);
        self.static_fills += u64::from(!is_bimodal);
        let is_distant = is_bimodal && !self.bimodal_fills.is_multiple_of(self.throttle);
        self.rrip
            .predict(set, way, if is_distant { DISTANT } else { LONG });
    }

    fn victim(&mut self, set: usize, lines: &[Line], lookaheads: &[Lookahead]) -> usize {
        self.rrip.victim(set, lines, lookaheads)
    }

    fn counters(&self) -> Counters {
        vec![
            ("static_fills", self.static_fills),
            ("bimodal_fills", self.bimodal_fills),
        ]
    }
}
