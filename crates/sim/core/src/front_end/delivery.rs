//! The way from fetch to dispatch: the decoder's stages, the decoded queue, and rename's stages.
//!
//! Micro-ops keep their order here, so only their numbers are held.

use crate::ring::Ring;
use crate::{Config, Cycle, NEVER};

#[derive(Clone, Copy, Default)]
struct Group {
    ready: Cycle,
    micro_ops: u32,
    wrong_path: bool,
}

/// A run of pipeline stages, which close up behind a stall.
struct Stages {
    groups: Ring<Group>,
    held: u32,
    capacity: u32,
}

impl Stages {
    fn new(capacity: u32) -> Self {
        Self {
            groups: Ring::new(),
            held: 0,
            capacity,
        }
    }

    fn room(&self) -> u32 {
        self.capacity - self.held
    }

    #[inline]
    fn enter(&mut self, group: Group) {
        self.held += group.micro_ops;
        self.groups.push(group);
    }

    /// How many micro-ops have come through, up to `most`.
    #[inline]
    fn ready(&self, now: Cycle, most: u32) -> u32 {
        let mut ready = 0;
        let mut position = self.groups.head();
        while ready < most && position < self.groups.tail() && self.groups[position].ready <= now {
            ready += self.groups[position].micro_ops;
            position += 1;
        }
        ready.min(most)
    }

    #[inline]
    fn leave(&mut self, mut micro_ops: u32) {
        self.held -= micro_ops;
        while micro_ops > 0 {
            let head = self.groups.head();
            let group = &mut self.groups[head];
            let taken = group.micro_ops.min(micro_ops);
            group.micro_ops -= taken;
            micro_ops -= taken;
            if group.micro_ops == 0 {
                self.groups.drop_front();
            }
        }
    }

    fn next_cycle(&self, now: Cycle) -> Cycle {
        self.groups
            .front()
            .map(|group| group.ready)
            .filter(|&ready| ready > now)
            .unwrap_or(NEVER)
    }

    fn clear(&mut self) {
        self.groups.clear();
        self.held = 0;
    }
}

pub(super) struct Delivery {
    decode: Stages,
    pub queued: u32,
    queue_capacity: u32,
    rename: Stages,
    rename_width: u32,
    rename_cycles: Cycle,
}

impl Delivery {
    pub fn new(config: &Config) -> Self {
        let (front_end, back_end) = (&config.front_end, &config.back_end);
        let decoder_latches =
            front_end.decode_width * (front_end.decode_cycles + config.l1i.cycles);
        Self {
            decode: Stages::new(decoder_latches.max(front_end.uop_cache_width)),
            queued: 0,
            queue_capacity: front_end.idq_entries,
            rename: Stages::new(back_end.rename_width * back_end.rename_cycles),
            rename_width: back_end.rename_width,
            rename_cycles: back_end.rename_cycles.into(),
        }
    }

    /// How many micro-ops fetch may hand over.
    pub fn room(&self) -> u32 {
        self.decode.room()
    }

    /// Takes micro-ops that reach the queue at `ready`, though not before earlier ones.
    #[inline]
    pub fn accept(&mut self, micro_ops: u32, ready: Cycle, wrong_path: bool) {
        self.decode.enter(Group {
            ready,
            micro_ops,
            wrong_path,
        });
    }

    /// Moves micro-ops from the queue into rename. Returns whether any moved.
    #[inline]
    pub fn rename(&mut self, now: Cycle) -> bool {
        let renamed = self.queued.min(self.rename_width).min(self.rename.room());
        if renamed > 0 {
            self.queued -= renamed;
            self.rename.enter(Group {
                ready: now + self.rename_cycles,
                micro_ops: renamed,
                wrong_path: false,
            });
        }
        renamed > 0
    }

    /// Moves micro-ops from the decoder into the queue. Returns whether any moved.
    #[inline]
    pub fn decode(&mut self, now: Cycle) -> bool {
        let decoded = self.decode.ready(now, self.queue_capacity - self.queued);
        self.decode.leave(decoded);
        self.queued += decoded;
        decoded > 0
    }

    /// How many micro-ops may be dispatched in this cycle.
    #[inline]
    pub fn renamed(&self, now: Cycle) -> u32 {
        self.rename.ready(now, self.rename_width)
    }

    #[inline]
    pub fn dispatched(&mut self, micro_ops: u32) {
        self.rename.leave(micro_ops);
    }

    /// After a redirect from decode, which the wrong path cannot have passed.
    pub fn drop_wrong_path(&mut self) {
        while let Some(&group) = self.decode.groups.back().filter(|group| group.wrong_path) {
            self.decode.held -= group.micro_ops;
            self.decode.groups.drop_back();
        }
    }

    pub fn clear(&mut self) {
        self.decode.clear();
        self.queued = 0;
        self.rename.clear();
    }

    pub fn next_cycle(&self, now: Cycle) -> Cycle {
        self.decode.next_cycle(now).min(self.rename.next_cycle(now))
    }

    pub fn is_decoding(&self) -> bool {
        self.decode.held > 0
    }

    pub fn is_renaming(&self) -> bool {
        self.queued + self.rename.held > 0
    }
}
