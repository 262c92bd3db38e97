//! Loads and stores, from their ports to the data cache.
//!
//! Only the correct path has addresses, so nothing that the memory system holds is ever squashed.
//!
//! A load waits for just those stores that write its bytes, and is never replayed. If queued stores
//! hold all its bytes, it does not go to the cache, unless another core has taken the line. A store
//! asks for its line when it executes, and retires without it. An access that crosses lines, or a
//! gather, touches each line.

use std::collections::VecDeque;

use super::store_queue::StoreQueue;
use super::touches::Touches;
use super::{BackEnd, Context};
use crate::instruction::Role;
use crate::memory::{Lookup, Memory, Outcome, Side, Waiter};
use crate::path::Touch;
use crate::ring::Ring;
use crate::{Config, Cycle, OpClass};

/// A load or a software prefetch.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub touches: Touches,
    /// Its position in the reorder buffer.
    pub micro_op: u64,
    /// While this store is in its queue, the queue has all the load's bytes.
    pub forwarded_by: Option<u64>,
    /// When the lines that have not missed are there.
    pub done: Cycle,
    pub missed: bool,
    /// What an atomic instruction takes once its lines are there.
    pub locked_cycles: u32,
}

pub(super) struct LoadStore {
    pub loads: Ring<Load>,
    pub stores: StoreQueue,
    load_capacity: usize,
    store_capacity: usize,
    /// Micro-ops that wait for a miss buffer, in the order that they were refused.
    refused: VecDeque<u64>,
    hit_cycles: Cycle,
    stores_wait_for_line: bool,
    /// Loads that wait for a line, and micro-ops that wait for a translation.
    missing: u32,
}

impl LoadStore {
    pub fn new(config: &Config) -> Self {
        Self {
            loads: Ring::new(),
            stores: StoreQueue::new(),
            load_capacity: config.back_end.load_queue_entries as usize,
            store_capacity: config.back_end.store_queue_entries as usize,
            refused: VecDeque::new(),
            hit_cycles: config.l1d.cycles.into(),
            stores_wait_for_line: config.back_end.stores_wait_for_line,
            missing: 0,
        }
    }

    #[inline]
    pub fn has_room(&self, class: OpClass) -> bool {
        match class {
            OpClass::Load | OpClass::Prefetch => self.loads.len() < self.load_capacity,
            OpClass::Store => self.stores.stores.len() < self.store_capacity,
            _ => true,
        }
    }

    pub fn waits_for_memory(&self) -> bool {
        self.missing > 0 || !self.refused.is_empty()
    }

    pub fn was_refused(&self, micro_op: u64) -> bool {
        self.refused.contains(&micro_op)
    }
}

impl BackEnd {
    /// Starts a memory micro-op whose address is known at `addressed`.
    #[inline]
    pub(super) fn access_memory(&mut self, position: u64, addressed: Cycle, context: &mut Context) {
        if !self.send(position, addressed, context) {
            self.load_store.refused.push_back(position);
        }
    }

    /// Returns `false` if the cache refused a line.
    #[inline]
    fn send(&mut self, position: u64, addressed: Cycle, context: &mut Context) -> bool {
        let entry = &self.rob[position];
        let (class, role, place) = (entry.class, entry.role, entry.queue_position);
        let (core, pc) = (self.core, context.path.code().get(entry.code).pc);
        let unit = &mut self.load_store;
        let (memory, path) = (&mut *context.memory, context.path);
        let lookup = |touch: &Touch, waiter| Lookup {
            line: touch.line,
            offset: touch.bytes.trailing_zeros() as u8,
            pc,
            waiter,
            wrong_path: false,
        };
        // A miss brings the micro-op back here, with that line translated.
        let translates = |touches: &mut Touches, line, memory: &mut Memory| {
            std::mem::replace(&mut touches.translated, true)
                || memory.translate(core, line, pc, Waiter::Address(position), addressed)
        };

        if class == OpClass::Store {
            let touches = &mut unit.stores.stores[place].touches;
            for touch in touches.unsent().map(|it| path.touch(it)) {
                if !translates(touches, touch.line, memory) {
                    unit.missing += 1;
                    return true;
                }
                if role == Role::NonTemporal {
                    if !memory.store_past_caches(core, touch.line, touch.bytes, addressed) {
                        return false;
                    }
                } else {
                    match memory.access(core, lookup(touch, Waiter::Store(place)), addressed, path)
                    {
                        Outcome::Hit(_) => {}
                        Outcome::Miss => touches.awaited += u32::from(unit.stores_wait_for_line),
                        Outcome::Refused => return false,
                    }
                }
                touches.advance();
            }
            self.wake_up
                .complete(&mut self.rob, position, addressed, context.now);
            return true;
        }

        let load = &mut unit.loads[place];
        load.done = load.done.max(addressed + unit.hit_cycles);
        let mut forwarded = load
            .forwarded_by
            .is_some_and(|store| store >= unit.stores.stores.head());
        for touch in load.touches.unsent().map(|it| path.touch(it)) {
            forwarded = forwarded && !memory.is_held_elsewhere(core, touch.line);
            if forwarded {
                memory.count_forwarded(core);
            } else if !translates(&mut load.touches, touch.line, memory) {
                unit.missing += 1;
                return true;
            } else if class == OpClass::Prefetch {
                // A hint is dropped if no buffer can be spared.
                memory.prefetch(core, Side::Data, touch.line, pc, addressed);
            } else {
                let waiter = match role {
                    Role::Atomic => Waiter::Atomic(place),
                    _ => Waiter::Load(place),
                };
                match memory.access(core, lookup(touch, waiter), addressed, path) {
                    Outcome::Hit(done) => load.done = load.done.max(done),
                    Outcome::Miss => {
                        load.touches.awaited += 1;
                        load.missed = true;
                        unit.missing += 1;
                    }
                    Outcome::Refused => return false,
                }
            }
            load.touches.advance();
        }
        self.forwarded_loads += u64::from(forwarded);
        if load.touches.awaited == 0 {
            let done = load.done + Cycle::from(load.locked_cycles);
            self.wake_up
                .complete(&mut self.rob, position, done, context.now);
        }
        true
    }

    /// Takes in the lines that have come, and tries the refused micro-ops again.
    pub fn receive(&mut self, context: &mut Context) {
        let unit = &mut self.load_store;
        for waiter in context.memory.arrivals(self.core, Side::Data).drain(..) {
            match waiter {
                Waiter::Load(place) | Waiter::Atomic(place) => {
                    let load = &mut unit.loads[place];
                    load.touches.awaited -= 1;
                    load.done = load.done.max(context.now);
                    unit.missing -= 1;
                    if load.touches.awaited == 0 && load.touches.unsent().is_empty() {
                        let done = load.done + Cycle::from(load.locked_cycles);
                        self.wake_up
                            .complete(&mut self.rob, load.micro_op, done, context.now);
                    }
                }
                Waiter::Store(place) if unit.stores_wait_for_line => {
                    unit.stores.stores[place].touches.awaited -= 1;
                }
                Waiter::Address(position) => {
                    unit.missing -= 1;
                    unit.refused.push_back(position);
                }
                Waiter::Store(_) | Waiter::Fetch(_) => {}
            }
        }
        while let Some(&position) = self.load_store.refused.front()
            && self.send(position, context.now, context)
        {
            self.load_store.refused.pop_front();
        }
    }
}
