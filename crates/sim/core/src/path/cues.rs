//! Follows a core's script as its instructions are read.

use std::collections::VecDeque;

use crate::{Cue, Script};

/// What dispatch must see to before an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Gate {
    #[default]
    Open,
    /// The instruction before it may have had to wait for another thread.
    AfterCues,
    /// That, and it has cues of its own.
    Cues,
}

pub(crate) struct Cues {
    script: Script,
    /// How many cues have been given to instructions, and how many of those the core has taken.
    given: usize,
    taken: usize,
    /// The end of each instruction's cues.
    ends: VecDeque<usize>,
    /// How many instructions have been read, without repeats.
    pub(super) read: u64,
    /// Every gate is open while `read` is at most this.
    pub(super) quiet_until: u64,
    follows_cues: bool,
}

impl Cues {
    pub fn new(script: Script) -> Self {
        Self {
            script,
            given: 0,
            taken: 0,
            ends: VecDeque::new(),
            read: 0,
            quiet_until: 0,
            follows_cues: false,
        }
    }

    /// The gate of the instruction that was read last, and how many to leave out after it.
    pub(super) fn gate(&mut self) -> (Gate, u64) {
        let rest = &self.script[self.given..];
        let (own, later) = rest.split_at(rest.iter().take_while(|it| it.0 < self.read).count());
        if own.is_empty() {
            self.quiet_until = later.first().map_or(u64::MAX, |it| it.0);
            return match std::mem::take(&mut self.follows_cues) {
                true => (Gate::AfterCues, 0),
                false => (Gate::Open, 0),
            };
        }
        self.given += own.len();
        self.ends.push_back(self.given);
        self.follows_cues = true;
        (Gate::Cues, own.iter().map(|it| it.1.left_out()).sum())
    }

    /// The cues of the oldest instruction that has some.
    pub fn take(&mut self) -> impl Iterator<Item = Cue> + Clone {
        let end = self.ends.pop_front().unwrap_or(self.taken);
        let own = &self.script[std::mem::replace(&mut self.taken, end)..end];
        own.iter().map(|it| it.1)
    }
}
