//! Takes one fetch target at a time, from the micro-op cache or through the instruction cache
//! and the decoder.

use super::FrontEnd;
use super::ftq::Target;
use crate::memory::{Lookup, Memory, Outcome, Side, Waiter};
use crate::path::Lookahead;
use crate::{Cycle, config};

/// From a lookup in the micro-op cache to the decoded queue.
const UOP_CACHE_CYCLES: Cycle = 1;

/// How far fetch has come with the first target of the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    /// It has done this many steps. Each of the target's lines takes two: its translation, and
    /// its reading.
    Reading {
        steps: usize,
    },
    Missed {
        steps: usize,
    },
    Delivering {
        left: u32,
        width: u32,
        cycles: Cycle,
    },
}

pub(super) struct Fetch {
    phase: Phase,
    decode_width: u32,
    /// From a hit in the instruction cache to the decoded queue.
    decode_cycles: Cycle,
    /// Tells the present miss from those of targets that were flushed.
    ticket: u64,
}

impl Fetch {
    pub fn new(parameters: &config::FrontEnd, l1i: &config::Cache) -> Self {
        Self {
            phase: Phase::Idle,
            decode_width: parameters.decode_width,
            decode_cycles: Cycle::from(l1i.cycles + parameters.decode_cycles),
            ticket: 0,
        }
    }

    pub fn flush(&mut self) {
        self.phase = Phase::Idle;
    }
}

impl FrontEnd {
    /// Returns whether anything changed.
    #[inline]
    pub fn fetch(&mut self, now: Cycle, memory: &mut Memory, path: &Lookahead) -> bool {
        let before = self.fetch.phase;
        let arrivals = memory.arrivals(self.core, Side::Code);
        if let Phase::Missed { steps } = before
            && arrivals.contains(&Waiter::Fetch(self.fetch.ticket))
        {
            self.fetch.phase = Phase::Reading { steps: steps + 1 };
        }
        arrivals.clear();

        let Some(&target) = self.ftq.targets.front() else {
            return false;
        };
        if self.fetch.phase == Phase::Idle {
            self.look_up_micro_ops(&target);
        }
        if let Phase::Reading { steps } = self.fetch.phase {
            self.read_lines(&target, steps, now, memory, path);
        }
        self.deliver(&target, now) || self.fetch.phase != before
    }

    #[inline]
    fn look_up_micro_ops(&mut self, target: &Target) {
        let hit = self.uop_cache.holds(target);
        if !target.wrong_path {
            self.uop_cache_counts.accesses += 1;
            self.uop_cache_counts.misses += u64::from(!hit);
        }
        self.fetch.phase = if hit {
            Phase::Delivering {
                left: target.micro_ops,
                width: self.uop_cache.width,
                cycles: UOP_CACHE_CYCLES,
            }
        } else {
            Phase::Reading { steps: 0 }
        };
    }

    fn read_lines(
        &mut self,
        target: &Target,
        done: usize,
        now: Cycle,
        memory: &mut Memory,
        path: &Lookahead,
    ) {
        let lines = target.first_and_last_byte().map(|byte| path.line(byte));
        let count = if lines[0] == lines[1] { 1 } else { 2 };
        for steps in done..2 * count {
            let line = lines[steps / 2];
            self.fetch.ticket += 1;
            let waiter = Waiter::Fetch(self.fetch.ticket);
            if steps % 2 == 0 {
                if memory.translate(self.core, line, target.start, waiter, now) {
                    continue;
                }
                self.fetch.phase = Phase::Missed { steps };
                return;
            }
            let lookup = Lookup {
                line,
                offset: 0,
                pc: target.start,
                waiter,
                wrong_path: target.wrong_path,
            };
            self.fetch.phase = match memory.access(self.core, lookup, now, path) {
                Outcome::Hit(_) => continue,
                Outcome::Miss => Phase::Missed { steps },
                Outcome::Refused => Phase::Reading { steps },
            };
            return;
        }
        self.uop_cache.fill(target);
        self.fetch.phase = Phase::Delivering {
            left: target.micro_ops,
            width: self.fetch.decode_width,
            cycles: self.fetch.decode_cycles,
        };
    }

    #[inline]
    fn deliver(&mut self, target: &Target, now: Cycle) -> bool {
        let Phase::Delivering {
            left,
            width,
            cycles,
        } = &mut self.fetch.phase
        else {
            return false;
        };
        let micro_ops = self.delivery.room().min(*width).min(*left);
        if micro_ops == 0 {
            return false;
        }
        let ready = now + *cycles;
        self.delivery.accept(micro_ops, ready, target.wrong_path);
        *left -= micro_ops;
        if *left == 0 {
            self.fetch.phase = Phase::Idle;
            self.ftq.targets.drop_front();
            if target.redirects_at_decode {
                self.decode_redirect = ready;
            }
        }
        true
    }
}
