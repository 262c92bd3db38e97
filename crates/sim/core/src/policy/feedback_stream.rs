//! Feedback-directed stream prefetching (Srinath and others, 2007): streams whose distance and
//! degree follow the accuracy and the lateness of their prefetches. Pollution is not measured.

use std::collections::VecDeque;

use super::{Counters, Demand, Fill, Kind, Line, Lookahead, Parameters, Prefetcher, Prefetches};
use crate::ConfigError;
use crate::config::StreamPrefetcher;

/// Distance and degree, from the most careful to the boldest.
const LEVELS: [(u32, u32); 5] = [(4, 1), (8, 1), (16, 2), (32, 4), (64, 4)];
const FIRST_LEVEL: usize = 2;
/// Late prefetches make it bolder if more than this share are used, and otherwise more careful.
const ACCURACY: f64 = 0.4;
/// The share of the used prefetches from which they count as late.
const LATENESS: f64 = 0.01;
/// How many lines from its first miss an access still trains a stream.
const NEIGHBOURHOOD: i64 = 16;
/// So many lines are remembered, and a second access to one trains nothing.
const RECENT_LINES: usize = 32;
/// So many requests wait for a miss buffer.
const WAITING_LINES: usize = 128;

/// It follows the accesses from `start` to `end`, which is the last line that it asked for.
struct Stream {
    start: Line,
    end: Line,
    /// 1 or -1, or 0 during its training.
    direction: i64,
    accesses: u32,
    /// Whether it has reached its distance, so that `start` moves too.
    is_stretched: bool,
    last_use: u64,
}

/// Prefetches: those that were made, those that were used, and those that were used too soon.
type Tally = [f64; 3];

pub(super) struct FeedbackStreams {
    parameters: StreamPrefetcher,
    streams: Vec<Stream>,
    clock: u64,
    recent: VecDeque<Line>,
    waiting: VecDeque<Line>,
    /// Evictions between two adjustments. With 0, distance and degree stay as configured.
    period: u32,
    evictions: u32,
    level: usize,
    latest: Tally,
    average: Tally,
    raises: u64,
    cuts: u64,
}

impl FeedbackStreams {
    pub fn new(parameters: &StreamPrefetcher) -> Self {
        Self {
            parameters: parameters.clone(),
            streams: Vec::new(),
            clock: 0,
            recent: VecDeque::new(),
            waiting: VecDeque::new(),
            period: 0,
            evictions: 0,
            level: FIRST_LEVEL,
            latest: Tally::default(),
            average: Tally::default(),
            raises: 0,
            cuts: 0,
        }
    }

    /// The stream that an access belongs to. A miss that belongs to none starts one.
    fn find(
        &mut self,
        Demand {
            line,
            hit,
            prefetched,
            ..
        }: Demand,
    ) -> Option<usize> {
        let follows = |it: &Stream| {
            it.direction != 0
                && line.distance_from(it.start) * it.direction >= 0
                && it.end.distance_from(line) * it.direction >= 0
        };
        let is_near =
            |it: &Stream| it.direction == 0 && line.distance_from(it.start).abs() <= NEIGHBOURHOOD;
        if let Some(index) = self.streams.iter().position(follows) {
            return Some(index);
        }
        if let Some(index) = self.streams.iter().position(is_near) {
            let stream = &mut self.streams[index];
            stream.accesses += 1;
            if stream.accesses > self.parameters.training_misses {
                stream.direction = line.distance_from(stream.start).signum() | 1;
                stream.end = line.offset(stream.direction);
            }
            return Some(index);
        }
        if hit || prefetched {
            return None;
        }
        if self.streams.len() == self.parameters.streams as usize {
            let stalest = (0..self.streams.len()).min_by_key(|&it| self.streams[it].last_use)?;
            self.streams.swap_remove(stalest);
        }
        self.streams.push(Stream {
            start: line,
            end: line,
            direction: 0,
            accesses: 1,
            is_stretched: false,
            last_use: self.clock,
        });
        Some(self.streams.len() - 1)
    }

    fn advance(&mut self, index: usize, line: Line) {
        let (distance, degree) = match self.period {
            0 => (self.parameters.distance, self.parameters.degree),
            _ => LEVELS[self.level],
        };
        let stream = &mut self.streams[index];
        if stream.direction == 0 {
            return;
        }
        stream.last_use = self.clock;
        for _ in 0..degree {
            if stream.is_stretched && stream.start == line {
                break;
            }
            stream.end = stream.end.offset(stream.direction);
            remember(&mut self.waiting, stream.end, WAITING_LINES);
            if stream.end.distance_from(stream.start).abs() > i64::from(distance) {
                stream.is_stretched = true;
                stream.start = stream.start.offset(stream.direction);
            }
        }
    }

    fn adjust(&mut self) {
        for (average, latest) in self
            .average
            .iter_mut()
            .zip(std::mem::take(&mut self.latest))
        {
            *average = average.midpoint(latest);
        }
        let [made, used, late] = self.average;
        let is_late = late >= LATENESS * used;
        if is_late && used <= ACCURACY * made && self.level > 0 {
            self.level -= 1;
            self.cuts += 1;
        } else if is_late && used > ACCURACY * made && self.level + 1 < LEVELS.len() {
            self.level += 1;
            self.raises += 1;
        }
    }
}

fn remember(lines: &mut VecDeque<Line>, line: Line, most: usize) {
    if lines.len() == most {
        lines.pop_front();
    }
    lines.push_back(line);
}

impl Prefetcher for FeedbackStreams {
    fn configure(&mut self, parameters: &mut Parameters) -> Result<(), ConfigError> {
        self.period = parameters.get("period", 8192, 0..=u32::MAX)?;
        Ok(())
    }

    fn observe(&mut self, demand: Demand, _: &Lookahead, prefetches: &mut Prefetches) {
        self.clock += 1;
        self.latest[1] += f64::from(demand.prefetched);
        self.latest[2] += f64::from(demand.prefetched && !demand.hit);
        if demand.kind != Kind::Fetch
            && !self.recent.contains(&demand.line)
            && let Some(index) = self.find(demand)
        {
            remember(&mut self.recent, demand.line, RECENT_LINES);
            self.advance(index, demand.line);
        }
        while (self.waiting.front()).is_some_and(|&line| prefetches.request(line)) {
            self.waiting.pop_front();
        }
    }

    fn fill(&mut self, fill: Fill) {
        self.latest[0] += f64::from(fill.prefetched);
        self.evictions = (self.evictions).saturating_add(fill.evicted.is_some().into());
        if self.period > 0 && self.evictions >= self.period && self.latest[0] > 0.0 {
            self.evictions = 0;
            self.adjust();
        }
    }

    fn counters(&self) -> Counters {
        vec![("raises", self.raises), ("cuts", self.cuts)]
    }
}
