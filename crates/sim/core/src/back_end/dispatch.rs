//! Moves renamed micro-ops into the back end, in order, while every structure has room.

use super::BackEnd;
use super::links::{Handle, List};
use super::load_store::Load;
use super::rob::Entry;
use super::touches::Touches;
use super::wake_up::Sources;
use crate::front_end::{Fetched, FrontEnd, PredictionOutcome};
use crate::instruction::Role;
use crate::path::{Gate, Lookahead};
use crate::{Cycle, MicroOp, NEVER, OpClass};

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
    /// The next instruction has a gate, which the core must see to.
    Gate,
    /// The core waits for another thread, at this site.
    Thread(u32),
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
            let fetched = &front_end.fetched[front_end.fetched.head()];
            if fetched.gate != Gate::Open {
                dispatched.limit = Limit::Gate;
                break;
            }
            let micro_op = path
                .code()
                .micro_op(fetched.first_micro_op + self.cursor.micro_op);
            match self.admit(micro_op) {
                Ok(scheduler) => self.enter(fetched, micro_op, scheduler, now, path),
                Err(limit) => {
                    dispatched.limit = limit;
                    break;
                }
            }
            self.cursor.micro_op += 1;
            let ends = self.cursor.micro_op == fetched.micro_ops;
            if fetched.fate == PredictionOutcome::WrongPath {
                dispatched.wrong += 1;
            } else {
                dispatched.correct += 1;
                self.cursor.recovering = ends & fetched.fate.recovers_at_execute();
            }
            if ends {
                self.cursor.micro_op = 0;
                front_end.fetched.drop_front();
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
        let is_held =
            micro_op.is_fence() && self.rob.len() + self.load_store.stores.stores.len() > 0;
        if is_held || !self.load_store.has_room(micro_op.class) {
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
            _ => Err(self.limit()),
        }
    }

    /// What to blame while the micro-ops in flight keep another out.
    #[inline]
    pub fn limit(&self) -> Limit {
        match self.load_store.waits_for_memory() {
            true => Limit::Memory,
            false => Limit::Core,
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
        let (position, class) = (self.rob.tail(), micro_op.class);
        self.cursor.stamp = self.cursor.stamp.wrapping_add(1);
        let consumer = Handle {
            position,
            stamp: self.cursor.stamp,
        };
        let mut sources = Sources {
            consumer,
            unknown: 0,
            ready: now + self.cycles_to_issue,
        };
        let (mut queue_position, mut ports) = (0, 0);
        let executes = class != OpClass::Nop;
        if executes {
            for &source in micro_op.sources() {
                self.wake_up
                    .depend(&mut self.rob, &mut sources, self.renamer.writer(source));
            }
            if matches!(class, OpClass::Load | OpClass::Store | OpClass::Prefetch) {
                queue_position =
                    self.enter_queue(micro_op, &mut sources, fetched.touches_end, path);
            }
            ports = self.schedulers.enter(scheduler, class);
            if sources.unknown == 0 {
                self.wake_up.wake_at(consumer, sources.ready, now);
            }
        }
        if micro_op.is_fence() && fetched.fate != PredictionOutcome::WrongPath {
            self.fence = position;
        }
        let frees = self.renamer.write(
            micro_op,
            position,
            fetched.fate == PredictionOutcome::WrongPath,
        );
        self.rob.push(Entry {
            stamp: consumer.stamp,
            class,
            role: micro_op.role,
            cycles: micro_op.cycles,
            scheduler,
            ports,
            fate: fetched.fate,
            ends_instruction: self.cursor.micro_op + 1 == fetched.micro_ops,
            issued: !executes,
            frees,
            code: fetched.code,
            unknown_sources: sources.unknown,
            ready: sources.ready,
            done: if executes { NEVER } else { now + 1 },
            consumers: List::EMPTY,
            queue_position,
        });
    }

    /// Returns the micro-op's place in the load or the store queue.
    #[inline]
    fn enter_queue(
        &mut self,
        &MicroOp { class, role, .. }: &MicroOp,
        sources: &mut Sources,
        touches_end: u64,
        path: &Lookahead,
    ) -> u64 {
        let cursor = &mut self.cursor;
        let first = cursor.touch;
        while cursor.touch < touches_end && path.touch(cursor.touch).micro_op == cursor.micro_op {
            cursor.touch += 1;
        }
        let touches = Touches::new(first..cursor.touch);
        let micro_op = self.rob.tail();
        let unit = &mut self.load_store;
        if class == OpClass::Store {
            unit.stores.push(touches, micro_op, path);
            return unit.stores.stores.tail() - 1;
        }
        self.wake_up.depend(&mut self.rob, sources, self.fence);
        let wait_for = |store| self.wake_up.depend(&mut self.rob, sources, store);
        let forwarded_by = match class {
            OpClass::Load => unit.stores.find_sources(&touches, path, wait_for),
            _ => None,
        };
        unit.loads.push(Load {
            touches,
            micro_op,
            forwarded_by,
            locked_cycles: if role == Role::Atomic {
                self.atomic_cycles
            } else {
                0
            },
            ..Load::default()
        });
        unit.loads.tail() - 1
    }
}
