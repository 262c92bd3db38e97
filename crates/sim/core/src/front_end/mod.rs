//! The decoupled front end: the predictors run ahead of fetch, through a queue of fetch targets.
//!
//! At most one instruction of the correct path is mispredicted at a time, and everything behind it
//! is on the wrong path. So a recovery only ever cuts the young end off a queue.
//!
//! A fetch target is a straight run of instructions. It ends at a branch that is predicted taken,
//! at the end of a 64-byte line, at a serializing instruction, or after each line of a repeated
//! string instruction. With `golden-cove`, these cost time:
//!
//! - A taken branch costs the predictors 1, 2 or 3 cycles, by the fastest target buffer that has
//!   it.
//! - When the direction predictor overrides the one-cycle bimodal one, they lose 3.
//! - A taken branch that is in no target buffer is found at decode, 10 cycles from its prediction
//!   to the next.
//! - A wrong direction, indirect target or return is found when the branch executes, and costs 11,
//!   or more if it waits for a source.
//! - A serializing instruction, or a jump in the trace with no branch, drains the pipeline.
//!
//! The wrong path is steered by the bimodal predictor and the target buffers. An address that the
//! core has not run holds a no-op.

mod btb;
mod delivery;
mod fetch;
mod ftq;
mod indirect;
mod prediction;
mod return_stack;
mod steering;
mod uop_cache;
mod wrong_path;

use delivery::Delivery;
use fetch::Fetch;
use ftq::{Ftq, Target};
use prediction::Predictors;
use steering::FetchSource;
use uop_cache::UopCache;
use wrong_path::SeenCode;

use crate::memory::Memory;
use crate::path::{CodeId, Gate, Lookahead};
use crate::policy::{Counters, Policies};
use crate::results::CacheCounts;
use crate::ring::Ring;
use crate::watchdog::StallCause;
use crate::{Config, ConfigError, Cycle, NEVER};

/// How the front end fares with an instruction. The trace tells at once; the pipeline acts on it
/// when hardware would find out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum PredictionOutcome {
    #[default]
    Predicted,
    WrongPath,
    DecodeRedirect,
    WrongDirection,
    WrongIndirect,
    WrongReturn,
    /// Nothing is predicted past it until it retires.
    Barrier,
}

impl PredictionOutcome {
    pub fn recovers_at_execute(self) -> bool {
        matches!(
            self,
            Self::WrongDirection | Self::WrongIndirect | Self::WrongReturn
        )
    }
}

/// An instruction between prediction and dispatch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fetched {
    pub code: CodeId,
    pub first_micro_op: u32,
    pub micro_ops: u32,
    /// The position after its last touch. 0 on the wrong path, which has none.
    pub touches_end: u64,
    pub fate: PredictionOutcome,
    pub gate: Gate,
}

pub(crate) struct FrontEnd {
    core: usize,
    pub predictors: Predictors,
    seen: SeenCode,
    course: FetchSource,
    targets_per_cycle: u32,
    wrong_path: bool,
    /// Whether the latest target of the correct path was cut short.
    was_cut: bool,
    /// When the predictors can start the next target.
    resumes: Cycle,
    ftq: Ftq,
    fetch: Fetch,
    uop_cache: UopCache,
    delivery: Delivery,
    /// When decode finds the branch that the target buffers lacked.
    decode_redirect: Cycle,
    /// The target that the warm-up is in.
    warming: Option<Target>,
    pub fetched: Ring<Fetched>,
    pub uop_cache_counts: CacheCounts,
}

impl FrontEnd {
    pub fn new(core: usize, config: &Config, policies: &Policies) -> Result<Self, ConfigError> {
        let parameters = &config.front_end;
        Ok(Self {
            core,
            predictors: Predictors::new(config, policies)?,
            seen: SeenCode::new(),
            course: FetchSource::Correct,
            targets_per_cycle: parameters.targets_per_cycle,
            wrong_path: parameters.wrong_path,
            was_cut: false,
            resumes: 0,
            ftq: Ftq::new(parameters),
            fetch: Fetch::new(parameters, &config.l1i),
            uop_cache: UopCache::new(config),
            delivery: Delivery::new(config),
            decode_redirect: NEVER,
            warming: None,
            fetched: Ring::new(),
            uop_cache_counts: CacheCounts::default(),
        })
    }

    /// Returns whether any micro-op left the decoded queue.
    #[inline]
    pub fn rename(&mut self, now: Cycle) -> bool {
        self.delivery.rename(now)
    }

    /// Moves decoded micro-ops on. Returns whether anything changed.
    #[inline]
    pub fn decode(&mut self, now: Cycle) -> bool {
        let redirects = now >= self.decode_redirect;
        if redirects {
            self.delivery.drop_wrong_path();
            self.restart(now + 1);
        }
        self.delivery.decode(now) || redirects
    }

    #[inline]
    pub fn prefetch(&mut self, now: Cycle, memory: &mut Memory, path: &Lookahead) {
        self.ftq.prefetch(self.core, now, memory, path);
    }

    /// How many micro-ops of `fetched` may be dispatched in this cycle.
    #[inline]
    pub fn renamed(&self, now: Cycle) -> u32 {
        self.delivery.renamed(now)
    }

    #[inline]
    pub fn dispatched(&mut self, micro_ops: u32) {
        self.delivery.dispatched(micro_ops);
    }

    /// Goes back to the correct path at `at`, once all of that path so far has been dispatched.
    pub fn recover(&mut self, at: Cycle) {
        self.delivery.clear();
        self.restart(at);
    }

    fn restart(&mut self, at: Cycle) {
        while self
            .fetched
            .back()
            .is_some_and(|last| last.fate == PredictionOutcome::WrongPath)
        {
            self.fetched.drop_back();
        }
        self.ftq.targets.clear();
        self.fetch.flush();
        self.predictors.recover();
        self.course = FetchSource::Correct;
        self.resumes = at;
        self.decode_redirect = NEVER;
    }

    /// When something next happens, after a cycle in which nothing did.
    pub fn next_cycle(&self, now: Cycle) -> Cycle {
        let resumes = if self.resumes > now {
            self.resumes
        } else {
            NEVER
        };
        resumes
            .min(self.decode_redirect)
            .min(self.delivery.next_cycle(now))
    }

    pub fn predictor_counters(&self) -> Counters {
        self.predictors.direction.counters()
    }

    /// Entries in the fetch target queue and in the decoded queue.
    #[inline]
    pub fn occupancy(&self) -> [u32; 2] {
        [self.ftq.targets.len() as u32, self.delivery.queued]
    }

    /// Where the oldest instruction is, if the back end is empty.
    pub fn stall_cause(&self) -> StallCause {
        if self.delivery.is_renaming() {
            StallCause::Dispatch
        } else if self.delivery.is_decoding() {
            StallCause::Decoder
        } else if self.ftq.targets.len() > 0 {
            StallCause::CodeLine
        } else {
            StallCause::Prediction
        }
    }
}
