//! Moves renamed micro-ops into the back end, in order, while every structure has room.

use super::BackEnd;
use super::links::Handle;
use super::load_store::{Load, Touches};
use super::rob::Entry;
use crate::front_end::{Fate, Fetched, FrontEnd};
use crate::path::Lookahead;
use crate::{Cycle, MicroOp, OpClass};

/// One to write the scheduler's entry, and one to select it.
const CYCLES_TO_ISSUE: Cycle = 2;

/// What ended a cycle's dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Limit {
    /// The front end had no more.
    #[default]
    Supply,
    /// It had no more because a branch was mispredicted.
    Recovery,
    Memory,
    Core,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dispatched {
    pub correct: u32,
    pub wrong: u32,
    pub limit: Limit,
}

/// How far dispatch has come.
#[derive(Default)]
pub(super) struct Cursor {
    /// Within the oldest fetched instruction.
    pub micro_op: u32,
    pub touch: u64,
    stamp: u32,
    /// From a mispredicted branch until the correct path comes again.
    recovering: bool,
}

impl BackEnd {
    #[inline]
    pub fn dispatch(
        &mut self,
        front_end: &mut FrontEnd,
        now: Cycle,
        path: &Lookahead,
    ) -> Dispatched {
        let mut dispatched = Dispatched::default();
        for _ in 0..front_end.renamed(now) {
            let fetched = front_end.fetched[front_end.fetched.head()];
            let micro_op = path
                .code()
                .micro_op(fetched.first_micro_op + self.cursor.micro_op);
            match self.admit(micro_op) {
                Ok(scheduler) => self.enter(&fetched, micro_op, scheduler, now, path),
                Err(limit) => {
                    dispatched.limit = limit;
                    break;
                }
            }
            self.cursor.micro_op += 1;
            if self.cursor.micro_op == fetched.micro_ops {
                self.cursor.micro_op = 0;
                front_end.fetched.drop_front();
            }
            if fetched.fate == Fate::WrongPath {
                dispatched.wrong += 1;
            } else {
                dispatched.correct += 1;
                self.cursor.recovering =
                    fetched.fate.recovers_at_execute() && self.cursor.micro_op == 0;
            }
        }
        front_end.dispatched(dispatched.correct + dispatched.wrong);
        if dispatched.limit == Limit::Supply && self.cursor.recovering {
            dispatched.limit = Limit::Recovery;
        }
        dispatched
    }

    /// The micro-op's scheduler, or what keeps it out.
    #[inline]
    fn admit(&self, micro_op: &MicroOp) -> Result<u8, Limit> {
        if !self.load_store.has_room(micro_op.class) {
            return Err(Limit::Memory);
        }
        // With nothing in flight no register will be freed, so waiting would never end.
        let has_registers = self.renamer.has_room(micro_op) || self.rob.len() == 0;
        let scheduler = match micro_op.class {
            OpClass::Nop => Some(0),
            class => self.schedulers.choose(class),
        };
        match scheduler {
            Some(scheduler) if has_registers && self.rob.len() < self.rob_capacity => Ok(scheduler),
            _ if self.load_store.waits_for_memory() => Err(Limit::Memory),
            _ => Err(Limit::Core),
        }
    }

    #[inline]
    fn enter(
        &mut self,
        fetched: &Fetched,
        micro_op: &MicroOp,
        scheduler: u8,
        now: Cycle,
        path: &Lookahead,
    ) {
        let position = self.rob.tail();
        self.cursor.stamp = self.cursor.stamp.wrapping_add(1);
        let mut entry = Entry {
            stamp: self.cursor.stamp,
            class: micro_op.class,
            scheduler,
            fate: fetched.fate,
            ends_instruction: self.cursor.micro_op + 1 == fetched.micro_ops,
            code: fetched.code,
            ready: now + CYCLES_TO_ISSUE,
            ..Entry::default()
        };
        if micro_op.class == OpClass::Nop {
            entry.issued = true;
            entry.done = now + 1;
        } else {
            for &source in micro_op.sources() {
                if let Some(writer) = self.renamer.writer(source) {
                    self.wake_up.depend(&mut self.rob, &mut entry, writer);
                }
            }
            if matches!(
                micro_op.class,
                OpClass::Load | OpClass::Store | OpClass::Prefetch
            ) {
                self.enter_queue(&mut entry, fetched.touches_end, path);
            }
            self.schedulers.used[usize::from(scheduler)] += 1;
            if entry.unknown_sources == 0 {
                self.wake_up.wake_at(
                    Handle {
                        position,
                        stamp: entry.stamp,
                    },
                    entry.ready,
                    now,
                );
            }
        }
        entry.frees = self
            .renamer
            .write(micro_op, position, fetched.fate == Fate::WrongPath);
        self.rob.push(entry);
    }

    #[inline]
    fn enter_queue(&mut self, entry: &mut Entry, touches_end: u64, path: &Lookahead) {
        let cursor = &mut self.cursor;
        let first = cursor.touch;
        while cursor.touch < touches_end && path.touch(cursor.touch).micro_op == cursor.micro_op {
            cursor.touch += 1;
        }
        let touches = Touches::new(first..cursor.touch);
        let micro_op = self.rob.tail();
        let unit = &mut self.load_store;
        if entry.class == OpClass::Store {
            entry.queue_position = unit.stores.stores.tail();
            unit.stores.push(touches, micro_op, path);
            return;
        }
        let mut load = Load {
            touches,
            micro_op,
            ..Load::default()
        };
        if entry.class == OpClass::Load {
            let wait_for = |store| self.wake_up.depend(&mut self.rob, entry, store);
            load.forwarded_by = unit.stores.find_sources(&touches, path, wait_for);
        }
        entry.queue_position = unit.loads.tail();
        unit.loads.push(load);
    }
}
