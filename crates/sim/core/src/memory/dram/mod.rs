//! Main memory's controllers.
//!
//! A channel starts the request that can go soonest, which favours open rows. Three rules make
//! that fair: cores enter a full read queue in turn, the oldest request is overtaken only
//! `row_hit_cap` times, and writes go in bounded batches with reads between them.

mod banks;

use std::collections::VecDeque;

use banks::{Banks, Column, Plan};

use super::events::{Event, Events};
use crate::config::{self, LINE_BYTES};
use crate::line::{Line, Pages, scramble};
use crate::results::DramCounts;
use crate::{Config, Cycle, NEVER};

#[derive(Clone, Copy)]
struct Queued {
    /// The core that is charged with it.
    core: usize,
    line: Line,
    column: Column,
    /// In core cycles.
    since: Cycle,
}

/// Requests of one kind, oldest first.
#[derive(Default)]
struct Queue {
    requests: Vec<Queued>,
    /// How often the oldest has been overtaken.
    overtaken: u32,
}

struct Channel {
    banks: Banks,
    reads: Queue,
    writes: Queue,
    /// For each core, the reads for which the queue has no room.
    outside: Vec<VecDeque<Queued>>,
    /// A bit for each core that has such reads.
    cores_outside: u64,
    next_core: u32,
    /// Writes that remain in the present batch.
    batch: usize,
    /// Reads that go before the next batch, if there are so many.
    reads_owed: usize,
    /// The cycle of the one [`Event::Arbitrate`] that counts.
    alarm: Cycle,
}

pub(super) struct Dram {
    parameters: config::Dram,
    core_mhz: u64,
    channels: Vec<Channel>,
    pages: Pages,
    /// By core.
    pub counts: Vec<DramCounts>,
}

impl Dram {
    pub fn new(config: &Config, cores: usize) -> Self {
        let channel = |_| Channel {
            banks: Banks::new(&config.dram),
            reads: Queue::default(),
            writes: Queue::default(),
            outside: vec![VecDeque::new(); cores],
            cores_outside: 0,
            next_core: 0,
            batch: 0,
            reads_owed: 0,
            alarm: NEVER,
        };
        Self {
            parameters: config.dram.clone(),
            core_mhz: config.run.clock_mhz.into(),
            channels: (0..config.dram.channels).map(channel).collect(),
            pages: Pages::physical(config),
            counts: vec![DramCounts::default(); cores],
        }
    }

    /// Schedules [`Event::FillLlc`] for when the line has been read.
    pub fn read(&mut self, core: usize, line: Line, now: Cycle, events: &mut Events) {
        let (number, request) = self.locate(core, line, now);
        let channel = &mut self.channels[number];
        if channel.reads.requests.len() < self.parameters.read_queue_entries as usize {
            channel.reads.requests.push(request);
            self.serve(number, now, events);
        } else {
            channel.outside[core].push_back(request);
            channel.cores_outside |= 1 << core;
        }
    }

    pub fn write(&mut self, core: usize, line: Line, now: Cycle, events: &mut Events) {
        let (number, request) = self.locate(core, line, now);
        let writes = &mut self.channels[number].writes.requests;
        if writes.iter().all(|queued| queued.line != line) {
            writes.push(request);
            if writes.len() >= self.parameters.write_queue_entries as usize {
                self.serve(number, now, events);
            }
        }
    }

    /// Whether the line's channel has room in its write queue. A write-back does not ask.
    pub fn takes_write(&self, line: Line) -> bool {
        let writes = &self.channels[self.locate(0, line, 0).0].writes.requests;
        writes.len() < self.parameters.write_queue_entries as usize
    }

    pub fn arbitrate(&mut self, number: usize, now: Cycle, events: &mut Events) {
        if self.channels[number].alarm == now {
            self.channels[number].alarm = NEVER;
            self.serve(number, now, events);
        }
    }

    /// Starts every request that is due, and sets the alarm for the next.
    fn serve(&mut self, number: usize, now: Cycle, events: &mut Events) {
        let dram_now = self.to_dram(now);
        let dram_mhz = u64::from(self.parameters.clock_mhz);
        let to_core = |cycle: u64| (cycle * self.core_mhz).div_ceil(dram_mhz);
        let channel = &mut self.channels[number];
        loop {
            let write = channel.turn_of_writes(&self.parameters, dram_now);
            let queue = if write {
                &mut channel.writes
            } else {
                &mut channel.reads
            };
            let Some((index, plan)) =
                queue.choose(&channel.banks, write, self.parameters.row_hit_cap)
            else {
                return;
            };
            let due = to_core(plan.command);
            if due > now {
                if due < channel.alarm {
                    channel.alarm = due;
                    events.schedule(due, Event::Arbitrate { channel: number });
                }
                return;
            }
            if channel.banks.refresh(plan.command) {
                continue;
            }
            let request = queue.take(index);
            let end = to_core(channel.banks.perform(&request.column, write, plan)).max(now + 1);
            let counts = &mut self.counts[request.core];
            counts.row_hits += u64::from(plan.activate.is_none());
            if write {
                counts.writes += 1;
                channel.batch -= 1;
            } else {
                counts.reads += 1;
                counts.read_cycles += end - request.since;
                events.schedule(end, Event::FillLlc(request.line));
                channel.reads_owed = channel.reads_owed.saturating_sub(1);
                channel.admit(plan.command);
            }
        }
    }

    fn to_dram(&self, cycle: Cycle) -> u64 {
        (cycle * u64::from(self.parameters.clock_mhz)).div_ceil(self.core_mhz)
    }

    /// From the lowest bits of a line's place up: channel, column, bank, row.
    ///
    /// Those bits also choose a cache's set. Unless the row moves the bank, the lines that one
    /// page evicts all lie in one bank, and more of them do the larger the cache is.
    fn locate(&self, core: usize, line: Line, now: Cycle) -> (usize, Queued) {
        let dram = &self.parameters;
        let place = line.place(self.pages);
        let (channels, banks) = (u64::from(dram.channels), u64::from(dram.banks));
        let row_of_any_bank = place / channels / (u64::from(dram.row_bytes) / LINE_BYTES);
        let row = row_of_any_bank / banks;
        let turn = u64::from(dram.hash_banks) * (scramble(row) >> 32);
        let column = Column {
            bank: ((row_of_any_bank + turn) % banks) as usize,
            row,
            arrival: self.to_dram(now),
        };
        (
            (place % channels) as usize,
            Queued {
                core,
                line,
                column,
                since: now,
            },
        )
    }
}

impl Channel {
    /// Whether writes go next. A full write queue starts a batch that empties it.
    fn turn_of_writes(&mut self, parameters: &config::Dram, dram_now: u64) -> bool {
        let capacity = parameters.write_queue_entries as usize;
        let reads_go_first = self.reads_owed > 0 && !self.reads.requests.is_empty();
        if self.batch == 0 && self.writes.requests.len() >= capacity && !reads_go_first {
            self.batch = self.writes.requests.len();
            self.reads_owed = self.reads.requests.len().max(1);
            for request in &mut self.writes.requests {
                request.column.arrival = dram_now;
            }
        }
        self.batch > 0
    }

    /// Gives a free place in the read queue to the next core that wants one.
    fn admit(&mut self, dram_now: u64) {
        if self.cores_outside == 0 {
            return;
        }
        let skipped = self
            .cores_outside
            .rotate_right(self.next_core)
            .trailing_zeros();
        let core = (self.next_core + skipped) % u64::BITS;
        self.next_core = core + 1;
        let waiting = &mut self.outside[core as usize];
        if let Some(mut request) = waiting.pop_front() {
            request.column.arrival = request.column.arrival.max(dram_now);
            self.reads.requests.push(request);
        }
        if waiting.is_empty() {
            self.cores_outside &= !(1 << core);
        }
    }
}

impl Queue {
    fn choose(&self, banks: &Banks, write: bool, cap: u32) -> Option<(usize, Plan)> {
        let mut best = (0, banks.plan(&self.requests.first()?.column, write));
        if self.overtaken < cap {
            for (index, request) in self.requests.iter().enumerate().skip(1) {
                if best.1.command == banks.bus_free(write) {
                    break;
                }
                let plan = banks.plan(&request.column, write);
                if plan.command < best.1.command {
                    best = (index, plan);
                }
            }
        }
        Some(best)
    }

    fn take(&mut self, index: usize) -> Queued {
        self.overtaken = if index == 0 { 0 } else { self.overtaken + 1 };
        self.requests.remove(index)
    }
}
