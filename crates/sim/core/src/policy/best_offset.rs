//! Best-offset prefetching (Michaud, 2016), meant for L2. An offset scores when a prefetch with it
//! would have arrived in time for the present access, and the best of each phase is used in the
//! next. As in the paper, nothing crosses a page.

use super::{Counters, Demand, Fill, Line, Lookahead, Parameters, Prefetcher, Prefetches};
use crate::ConfigError;
use crate::config::LINE_BYTES;

#[derive(Default)]
pub(super) struct BestOffset {
    /// Each offset, and its score in this phase.
    scores: Vec<(i64, u32)>,
    /// The tests made in this phase, one offset at a time.
    tests: usize,
    /// The lines whose prefetches have lately completed.
    recent: Vec<Option<Line>>,
    /// `None` while no offset is good enough.
    offset: Option<i64>,
    score_max: u32,
    round_max: usize,
    bad_score: u32,
    page_bits: u32,
    phases: u64,
    phases_off: u64,
}

impl BestOffset {
    fn slot(&self, line: Line) -> usize {
        let number = line.address() / LINE_BYTES;
        (number ^ number >> 8) as usize % self.recent.len()
    }

    fn within_page(&self, line: Line, offset: i64) -> Option<Line> {
        Some(line.offset(offset))
            .filter(|it| (it.address() ^ line.address()) >> self.page_bits == 0)
    }

    fn learn(&mut self, line: Line) {
        let tested = self.tests % self.scores.len();
        let base = line.offset(-self.scores[tested].0);
        self.scores[tested].1 += u32::from(self.recent[self.slot(base)] == Some(base));
        self.tests += 1;
        if !self.tests.is_multiple_of(self.scores.len()) {
            return;
        }
        let (best, score) = *self
            .scores
            .iter()
            .rev()
            .max_by_key(|it| it.1)
            .expect("1 is an offset");
        if score >= self.score_max || self.tests == self.round_max * self.scores.len() {
            self.offset = (score > self.bad_score).then_some(best);
            self.phases += 1;
            self.phases_off += u64::from(self.offset.is_none());
            self.scores.iter_mut().for_each(|it| it.1 = 0);
            self.tests = 0;
        }
    }
}

impl Prefetcher for BestOffset {
    fn configure(&mut self, parameters: &mut Parameters) -> Result<(), ConfigError> {
        self.recent = vec![None; parameters.get("recent_requests", 256, 1..=1 << 20)?];
        self.score_max = parameters.get("score_max", 31, 1..=1 << 20)?;
        self.round_max = parameters.get("round_max", 100, 1..=1 << 20)?;
        self.bad_score = parameters.get("bad_score", 1, 0..=1 << 20)?;
        self.page_bits = parameters.get("page_bits", 12, 7..=30)?;
        // The offsets up to 256 that have no prime factor above 5, and that fit in a page.
        let most = ((1 << self.page_bits) / LINE_BYTES as i64 - 1).min(256);
        let is_smooth = |offset: &i64| (2_i64.pow(8) * 3_i64.pow(5) * 5_i64.pow(3)) % offset == 0;
        self.scores = (1..=most).filter(is_smooth).map(|it| (it, 0)).collect();
        self.offset = Some(1);
        Ok(())
    }

    fn observe(&mut self, demand: Demand, _: &Lookahead, prefetches: &mut Prefetches) {
        if !demand.hit || demand.prefetched {
            self.learn(demand.line);
            if let Some(line) = self.offset.and_then(|it| self.within_page(demand.line, it)) {
                prefetches.request(line);
            }
        }
    }

    fn fill(&mut self, fill: Fill) {
        let base = match self.offset {
            Some(offset) => self
                .within_page(fill.line, -offset)
                .filter(|_| fill.prefetched),
            None => Some(fill.line),
        };
        if let Some(base) = base {
            let slot = self.slot(base);
            self.recent[slot] = Some(base);
        }
    }

    fn observes_prefetches(&self) -> bool {
        true
    }

    fn counters(&self) -> Counters {
        vec![("phases", self.phases), ("phases_off", self.phases_off)]
    }
}
