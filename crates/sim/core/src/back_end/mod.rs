//! The out-of-order back end, from dispatch to retirement.
//!
//! The oldest micro-op never waits for a younger one: its sources have retired, it is the first
//! that a port takes, and it has held its entries since dispatch. So queues of any size drain.

mod dispatch;
mod links;
mod load_store;
mod rename;
mod rob;
mod schedulers;
mod store_queue;
mod touches;
mod wake_up;

use dispatch::Cursor;
pub(crate) use dispatch::{Dispatched, Limit};
use links::Handle;
use load_store::LoadStore;
use rename::Renamer;
use rob::Rob;
use schedulers::{Grant, Schedulers};
use wake_up::WakeUp;

use crate::config::Latency;
use crate::front_end::PredictionOutcome;
use crate::memory::Memory;
use crate::path::{CodeId, Lookahead};
use crate::watchdog::StallCause;
use crate::{Config, Cycle, NEVER, OpClass};

/// From a mispredicted branch's result to the predictor.
const REDIRECT_CYCLES: Cycle = 1;

/// What lies outside the back end in one cycle.
pub(crate) struct Context<'a> {
    pub now: Cycle,
    pub memory: &'a mut Memory,
    pub path: &'a Lookahead,
}

/// A micro-op that has left.
pub(crate) struct Retired {
    pub code: CodeId,
    pub load_missed: bool,
    /// Its instruction's fate, if it is that instruction's last.
    pub ends: Option<PredictionOutcome>,
}

pub(crate) struct BackEnd {
    core: usize,
    cursor: Cursor,
    renamer: Renamer,
    rob: Rob,
    rob_capacity: usize,
    schedulers: Schedulers,
    wake_up: WakeUp,
    load_store: LoadStore,
    latencies: [Cycle; OpClass::ALL.len()],
    /// When the mispredicted branch that has issued redirects the front end.
    recovery: Cycle,
    /// The position of the latest fence.
    fence: u64,
    atomic_cycles: u32,
    /// One to write the scheduler's entry, and one to select it. Scarab does both at once.
    cycles_to_issue: Cycle,
    pub forwarded_loads: u64,
}

impl BackEnd {
    pub fn new(core: usize, config: &Config) -> Self {
        let parameters = &config.back_end;
        Self {
            core,
            cursor: Cursor::default(),
            renamer: Renamer::new(config),
            rob: Rob::new(),
            rob_capacity: parameters.rob_entries as usize,
            schedulers: Schedulers::new(config),
            wake_up: WakeUp::new(parameters.rob_entries),
            load_store: LoadStore::new(config),
            latencies: OpClass::ALL.map(|class| latency(&config.latency, class).into()),
            recovery: NEVER,
            fence: u64::MAX,
            cycles_to_issue: if config.run.as_scarab { 1 } else { 2 },
            atomic_cycles: config.latency.atomic,
            forwarded_loads: 0,
        }
    }

    /// Passes over the accesses that the warm-up made.
    pub fn start(&mut self, path: &Lookahead) {
        self.cursor.touch = path.first_touch();
    }

    /// Starts ready micro-ops, oldest first. Returns whether any started.
    #[inline]
    pub fn issue(&mut self, context: &mut Context) -> bool {
        let now = context.now;
        self.wake_up.wake_due(&mut self.rob, now);
        self.schedulers.begin_cycle(now);
        let mut any = false;
        let mut from = self.rob.head();
        // Every latency is a cycle or more, so nothing becomes ready meanwhile.
        for _ in 0..self.wake_up.ready_count {
            let position = self.wake_up.first_ready(from);
            from = position + 1;
            let entry = &mut self.rob[position];
            let latency = match entry.cycles {
                0 => self.latencies[entry.class as usize],
                cycles => cycles.into(),
            };
            match self.schedulers.request(entry, now, latency) {
                Grant::Wait => {}
                Grant::WaitUntil(free) => {
                    entry.ready = free;
                    self.wake_up.remove(position);
                    self.wake_up.wake_at(
                        Handle {
                            position,
                            stamp: entry.stamp,
                        },
                        free,
                        now,
                    );
                }
                Grant::Issued => {
                    any = true;
                    self.execute(position, now + latency, context);
                }
            }
        }
        any
    }

    #[inline]
    fn execute(&mut self, position: u64, done: Cycle, context: &mut Context) {
        self.wake_up.remove(position);
        let entry = &mut self.rob[position];
        entry.issued = true;
        if matches!(
            entry.class,
            OpClass::Load | OpClass::Store | OpClass::Prefetch
        ) {
            return self.access_memory(position, done, context);
        }
        if entry.ends_instruction && entry.fate.recovers_at_execute() {
            self.recovery = done + REDIRECT_CYCLES;
        }
        self.wake_up
            .complete(&mut self.rob, position, done, context.now);
    }

    /// Squashes the wrong path if its branch has resolved. Returns whether it has.
    #[inline]
    pub fn recover(&mut self, now: Cycle) -> bool {
        if now < self.recovery {
            return false;
        }
        while let Some(entry) = self
            .rob
            .back()
            .filter(|entry| entry.fate == PredictionOutcome::WrongPath)
        {
            self.wake_up.squash(self.rob.tail() - 1, entry);
            if !entry.issued {
                self.schedulers.leave(entry);
            }
            match entry.class {
                OpClass::Load | OpClass::Prefetch => self.load_store.loads.drop_back(),
                OpClass::Store => self.load_store.stores.stores.drop_back(),
                _ => {}
            }
            self.rob.drop_back();
        }
        self.renamer.undo_wrong_path();
        self.cursor.micro_op = 0;
        self.recovery = NEVER;
        true
    }

    /// Takes the oldest micro-op out, if it is done.
    #[inline]
    pub fn retire(&mut self, now: Cycle) -> Option<Retired> {
        let entry = self
            .rob
            .front()
            .filter(|entry| entry.done <= now && entry.fate != PredictionOutcome::WrongPath)?;
        let mut retired = Retired {
            code: entry.code,
            load_missed: false,
            ends: entry.ends_instruction.then_some(entry.fate),
        };
        self.renamer.free(entry.frees);
        match entry.class {
            OpClass::Load | OpClass::Prefetch => {
                retired.load_missed = self.load_store.loads[entry.queue_position].missed;
                self.load_store.loads.drop_front();
            }
            OpClass::Store => self.load_store.stores.retire(),
            _ => {}
        }
        self.rob.drop_front();
        Some(retired)
    }

    #[inline]
    pub fn drain_stores(&mut self) {
        self.load_store.stores.drain();
    }

    /// Whether it holds a micro-op of the correct path.
    pub fn has_work(&self) -> bool {
        self.rob
            .front()
            .is_some_and(|entry| entry.fate != PredictionOutcome::WrongPath)
    }

    pub fn is_empty(&self) -> bool {
        self.rob.len() == 0
    }

    /// When something next happens, after a cycle in which nothing did.
    pub fn next_cycle(&self, now: Cycle) -> Cycle {
        let retirement = self
            .rob
            .front()
            .map(|entry| entry.done)
            .filter(|&done| done > now);
        retirement
            .unwrap_or(NEVER)
            .min(self.recovery)
            .min(self.wake_up.next_cycle(now))
    }

    /// Entries in the reorder buffer, the load queue and the store queue.
    #[inline]
    pub fn occupancy(&self) -> [u32; 3] {
        let unit = &self.load_store;
        [self.rob.len(), unit.loads.len(), unit.stores.stores.len()].map(|entries| entries as u32)
    }

    #[inline]
    pub fn scheduler_occupancy(&self) -> &[u32] {
        &self.schedulers.used
    }

    /// What the oldest micro-op waits for, unless there is none.
    pub fn stall_cause(&self) -> Option<StallCause> {
        let oldest = self.rob.front().filter(|_| self.has_work())?;
        Some(if !oldest.issued {
            StallCause::Port
        } else if oldest.done != NEVER {
            StallCause::Result
        } else if self.load_store.was_refused(self.rob.head()) {
            StallCause::MissBuffer
        } else {
            StallCause::DataLine
        })
    }
}

fn latency(latency: &Latency, class: OpClass) -> u32 {
    match class {
        OpClass::Nop | OpClass::Integer => latency.integer,
        OpClass::Shift => latency.shift,
        OpClass::Multiply => latency.multiply,
        OpClass::Divide => latency.divide,
        OpClass::Branch => latency.branch,
        OpClass::Vector => latency.vector,
        OpClass::FloatAdd => latency.float_add,
        OpClass::FloatMultiply => latency.float_multiply,
        OpClass::FloatDivide => latency.float_divide,
        OpClass::Load | OpClass::Store | OpClass::Prefetch => latency.address,
    }
}
