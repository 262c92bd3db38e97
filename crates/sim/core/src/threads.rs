//! Threads that wait for each other.
//!
//! A core hands over an instruction's [`Cue`]s when all before it has retired. They take
//! effect after the second level's latency, like all that passes between cores. If every core of a
//! program waits, one is let through, so no script can stop a run.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::line::Space;
use crate::{Config, Cycle, NEVER, set_bits};

/// Something that an instruction does to, or needs from, the other threads of its address space.
///
/// The instructions after it wait until it is done. A `site` is the caller's number for the place
/// that waits, by which the results list the waiting time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Cue {
    /// Takes a lock. Cores get it in the order that they ask. `room` is the most cores that may hold
    /// it while this one does: 1 for a mutex or a writer, a semaphore's count, and all for a reader.
    Lock { lock: u64, room: u8, site: u32 },
    /// Frees a lock, if this core holds it.
    Unlock { lock: u64 },
    /// Says that this core has come as far as `mark`, and so past all lower marks.
    Reach { mark: u64 },
    /// Waits until `core` has reached `mark`, or has finished.
    Await { core: u8, mark: u64, site: u32 },
    /// Leaves out the following instructions, which only show how long the traced run spun.
    Spin { instructions: u64 },
}

/// One core's cues, each after the number of instructions that come before its own, without string
/// repeats. Those numbers must not fall.
pub type Script = Arc<[(u64, Cue)]>;

impl Cue {
    pub(crate) fn left_out(self) -> u64 {
        match self {
            Self::Spin { instructions } => instructions,
            _ => 0,
        }
    }

    fn site(self) -> Option<u32> {
        match self {
            Self::Lock { site, .. } | Self::Await { site, .. } => Some(site),
            Self::Unlock { .. } | Self::Reach { .. } | Self::Spin { .. } => None,
        }
    }
}

/// The mark of a core that has finished.
const END: u64 = u64::MAX;

/// Whether a core may go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Running,
    /// It does not know yet whether it must wait.
    Asking,
    /// It waits at `site`, until `until`. That is `NEVER` while the other thread is not there.
    Waiting {
        site: u32,
        until: Cycle,
    },
}

struct Thread {
    space: Space,
    status: Status,
    /// The events that are not done, each with the cycle from which it may be.
    pending: VecDeque<(Cycle, Cue)>,
    reached: u64,
    has_left: bool,
    broken_waits: u64,
}

/// A lock that is taken.
#[derive(Clone, Copy)]
struct Holding {
    /// A bit for each holder.
    cores: u64,
    room: u8,
}

impl Holding {
    /// Takes a core out, and says whether a holder is left.
    fn outlasts(&mut self, core: usize) -> bool {
        self.cores &= !(1 << core);
        self.cores != 0
    }
}

pub(crate) struct Threads {
    threads: Vec<Thread>,
    holders: FxHashMap<(u8, u64), Holding>,
    /// The cores whose first pending event cannot be done, the longest waiting first.
    blocked: Vec<usize>,
    due: BinaryHeap<Reverse<(Cycle, usize)>>,
    /// A bit for each core whose status has changed.
    changed: u64,
    delay: Cycle,
    wake_cycles: Cycle,
}

impl Threads {
    pub fn new(config: &Config, spaces: &[Space]) -> Self {
        let thread = |&space| Thread {
            space,
            status: Status::Running,
            pending: VecDeque::new(),
            reached: 0,
            has_left: false,
            broken_waits: 0,
        };
        Self {
            threads: spaces.iter().map(thread).collect(),
            holders: FxHashMap::default(),
            blocked: Vec::new(),
            due: BinaryHeap::new(),
            changed: 0,
            delay: config.l2.cycles.into(),
            wake_cycles: config.threads.wake_cycles.into(),
        }
    }

    /// Does an instruction's events in the warm-up, in which nothing waits.
    pub fn warm(&mut self, core: usize, events: impl Iterator<Item = Cue>) {
        events.for_each(|event| self.perform(core, event));
    }

    pub fn submit(&mut self, core: usize, events: impl Iterator<Item = Cue>, now: Cycle) {
        let thread = &mut self.threads[core];
        if thread.has_left {
            return;
        }
        for event in events {
            if event.site().is_some() {
                thread.status = Status::Asking;
            }
            thread.pending.push_back((now + self.delay, event));
        }
        self.due.push(Reverse((now + self.delay, core)));
    }

    /// A finished core frees its locks, and from then on neither waits nor is waited for.
    pub fn leave(&mut self, core: usize, now: Cycle) {
        if self.threads[core].has_left {
            return;
        }
        self.threads[core].pending.clear();
        self.blocked.retain(|&other| other != core);
        self.submit(core, [Cue::Reach { mark: END }].into_iter(), now);
        let thread = &mut self.threads[core];
        (thread.has_left, thread.status) = (true, Status::Running);
    }

    pub fn status(&mut self, core: usize, now: Cycle) -> Status {
        let status = &mut self.threads[core].status;
        if matches!(*status, Status::Waiting { until, .. } if until <= now) {
            *status = Status::Running;
        }
        *status
    }

    /// How many of the core's waits have been broken off.
    pub fn broken_waits(&self, core: usize) -> u64 {
        self.threads[core].broken_waits
    }

    pub fn start_measuring(&mut self, core: usize) {
        self.threads[core].broken_waits = 0;
    }

    #[inline]
    pub fn next_cycle(&self) -> Cycle {
        self.due.peek().map_or(NEVER, |next| next.0.0)
    }

    /// Does what is due, and returns a bit for each core whose status has changed. No core may
    /// have simulated `now` yet.
    #[inline]
    pub fn advance(&mut self, now: Cycle) -> u64 {
        while self.next_cycle() <= now
            && let Some(Reverse((_, core))) = self.due.pop()
        {
            self.blocked.retain(|&other| other != core);
            self.proceed(core, now);
            while let Some(place) = self.next_to_go(self.threads[core].space) {
                let released = self.blocked.remove(place);
                if let Some((_, event)) = self.threads[released].pending.pop_front() {
                    self.threads[released].broken_waits += u64::from(!self.may(released, event));
                    self.perform(released, event);
                }
                self.proceed(released, now);
            }
        }
        std::mem::take(&mut self.changed)
    }

    /// Does a core's events until one must wait.
    fn proceed(&mut self, core: usize, now: Cycle) {
        while let Some(&(due, event)) = self.threads[core].pending.front() {
            if due > now {
                return;
            }
            if let Some(site) = event.site().filter(|_| !self.may(core, event)) {
                self.blocked.push(core);
                return self.tell(core, Status::Waiting { site, until: NEVER });
            }
            self.threads[core].pending.pop_front();
            self.perform(core, event);
        }
        match self.threads[core].status {
            Status::Asking => self.tell(core, Status::Running),
            Status::Waiting { site, until: NEVER } => {
                let until = now + self.wake_cycles;
                self.tell(core, Status::Waiting { site, until });
            }
            _ => {}
        }
    }

    fn tell(&mut self, core: usize, status: Status) {
        self.threads[core].status = status;
        self.changed |= 1 << core;
    }

    /// The place in `blocked` of a core that can go on, or that must because all of `space` wait.
    fn next_to_go(&self, space: Space) -> Option<usize> {
        let waits = (self.blocked.iter().enumerate())
            .filter(|&(_, &core)| self.threads[core].space == space)
            .filter_map(|(place, &core)| {
                Some((place, core, self.threads[core].pending.front()?.1))
            });
        if let Some((place, ..)) = (waits.clone()).find(|&(_, core, event)| self.may(core, event)) {
            return Some(place);
        }
        let live = |thread: &&Thread| thread.space == space && thread.reached != END;
        if waits.clone().count() < self.threads.iter().filter(live).count() {
            return None;
        }
        // A recording's marks agree with each other, so it is a lock that was taken out of turn.
        let is_lock = |event| matches!(event, Cue::Lock { .. });
        let last = waits.max_by_key(|&(place, _, event)| (is_lock(event), place))?;
        Some(last.0)
    }

    fn may(&self, core: usize, event: Cue) -> bool {
        let space = self.threads[core].space;
        match event {
            Cue::Lock { lock, room, .. } => {
                // A holder that waits for another thread does so as on a condition variable, with
                // the lock let go, for the traced run would otherwise have hung.
                let lends = |holder: usize| {
                    let first = self.threads[holder].pending.front();
                    matches!(first, Some((_, Cue::Await { .. }))) && self.blocked.contains(&holder)
                };
                self.holders.get(&(space.0, lock)).is_none_or(|held| {
                    let others = set_bits(held.cores).filter(|&it| it != core && !lends(it));
                    others.count() < room.min(held.room).into()
                })
            }
            Cue::Await { core, mark, .. } => (self.threads.get(usize::from(core)))
                .is_none_or(|other| other.space != space || other.reached >= mark),
            Cue::Unlock { .. } | Cue::Reach { .. } | Cue::Spin { .. } => true,
        }
    }

    fn perform(&mut self, core: usize, event: Cue) {
        let thread = &mut self.threads[core];
        match event {
            Cue::Lock { lock, room, .. } => {
                let alone = Holding {
                    cores: 1 << core,
                    room,
                };
                let held = self.holders.entry((thread.space.0, lock)).or_insert(alone);
                let shared = Holding {
                    cores: held.cores | alone.cores,
                    room: room.min(held.room),
                };
                // Without room, it is taken from holders that lend it.
                let fits = shared.cores.count_ones() <= shared.room.into();
                *held = if fits { shared } else { alone };
            }
            Cue::Unlock { lock } => {
                let key = (thread.space.0, lock);
                if self
                    .holders
                    .get_mut(&key)
                    .is_some_and(|held| !held.outlasts(core))
                {
                    self.holders.remove(&key);
                }
            }
            Cue::Reach { mark } => {
                thread.reached = thread.reached.max(mark);
                if mark == END {
                    self.holders.retain(|_, held| held.outlasts(core));
                }
            }
            Cue::Await { .. } | Cue::Spin { .. } => {}
        }
    }
}
