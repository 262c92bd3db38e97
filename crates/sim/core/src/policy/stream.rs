//! Follows runs of misses that go up or down through memory.

use super::{Demand, Line, Lookahead, Prefetcher, Prefetches};
use crate::config::StreamPrefetcher;

/// How many lines apart two misses may be, and still train the same stream.
const NEIGHBOURHOOD: i64 = 16;

struct Stream {
    /// The furthest line that was demanded.
    used: Line,
    /// The furthest line that was requested.
    requested: Line,
    /// 1 or -1, or 0 after a single miss.
    direction: i64,
    misses: u32,
    last_use: u64,
}

pub(super) struct Streams {
    parameters: StreamPrefetcher,
    streams: Vec<Stream>,
    clock: u64,
}

impl Streams {
    pub fn new(parameters: &StreamPrefetcher) -> Self {
        Self {
            parameters: parameters.clone(),
            streams: Vec::new(),
            clock: 0,
        }
    }

    fn start(&mut self, line: Line) {
        let stream = Stream {
            used: line,
            requested: line,
            direction: 0,
            misses: 1,
            last_use: self.clock,
        };
        if self.streams.len() < self.parameters.streams as usize {
            self.streams.push(stream);
        } else if let Some(stalest) = self.streams.iter_mut().min_by_key(|stream| stream.last_use) {
            *stalest = stream;
        }
    }
}

impl Stream {
    fn covers(&self, line: Line) -> bool {
        let ahead = self.requested.distance_from(self.used);
        (ahead.min(0) - NEIGHBOURHOOD..=ahead.max(0) + NEIGHBOURHOOD)
            .contains(&line.distance_from(self.used))
    }

    fn train(&mut self, line: Line) {
        let direction = line.distance_from(self.used).signum();
        if direction != 0 {
            self.misses = if direction == -self.direction {
                2
            } else {
                self.misses + 1
            };
            self.direction = direction;
            self.used = line;
            self.requested = line;
        }
    }

    /// How far `line` lies ahead of the furthest that was demanded.
    fn lead(&self, line: Line) -> i64 {
        line.distance_from(self.used) * self.direction
    }
}

impl Prefetcher for Streams {
    fn observe(&mut self, demand: Demand, _: &Lookahead, prefetches: &mut Prefetches) {
        self.clock += 1;
        let Some(stream) = self
            .streams
            .iter_mut()
            .find(|stream| stream.covers(demand.line))
        else {
            if !demand.hit {
                self.start(demand.line);
            }
            return;
        };
        stream.last_use = self.clock;
        let needed = self.parameters.training_misses.max(2);
        if stream.misses < needed {
            stream.train(demand.line);
            if stream.misses < needed {
                return;
            }
        }
        if stream.lead(demand.line) > 0 {
            stream.used = demand.line;
        }
        if stream.lead(stream.requested) < 0 {
            stream.requested = stream.used;
        }
        for _ in 0..self.parameters.degree {
            let next = stream.requested.offset(stream.direction);
            if stream.lead(next) > i64::from(self.parameters.distance) || !prefetches.request(next)
            {
                break;
            }
            stream.requested = next;
        }
    }
}
