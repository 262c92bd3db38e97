//! A core's side of waiting for other threads.

use super::Core;
use crate::back_end::Limit;
use crate::memory::Memory;
use crate::path::{Gate, Lookahead};
use crate::threads::Status;
use crate::{Cue, Cycle, NEVER};

impl Core {
    /// Sees to the gate at which dispatch has stopped, and returns whether that is now open.
    /// `before` is what stopped it in the last cycle.
    #[cold]
    pub(super) fn open_gate(
        &mut self,
        before: Limit,
        now: Cycle,
        memory: &mut Memory,
        path: &mut Lookahead,
    ) -> bool {
        (self.dispatched.limit, self.resumes) = (self.back_end.limit(), NEVER);
        match memory.threads.status(self.number, now) {
            Status::Running => {}
            Status::Asking => return false,
            Status::Waiting { site, until } => {
                (self.dispatched.limit, self.resumes) = (Limit::Thread(site), until);
                let begins = before != self.dispatched.limit;
                self.statistics.count_waits(site, begins.into(), 0);
                return false;
            }
        }
        let next = self.front_end.fetched.head();
        let gate = &mut self.front_end.fetched[next].gate;
        if *gate == Gate::Cues {
            if !self.back_end.is_empty() {
                return false;
            }
            let cues = path.cues().take();
            let left_out: u64 = cues.clone().map(Cue::left_out).sum();
            self.statistics.counts.waiting.spin_instructions += left_out;
            memory.threads.submit(self.number, cues, now);
        }
        *gate = Gate::Open;
        true
    }
}
