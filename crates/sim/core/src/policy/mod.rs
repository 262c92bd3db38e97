//! The parts of the model that can be swapped: direction predictors, prefetchers and replacement
//! policies. Implement a trait, give it a name in [`Policies`], and put that name in the
//! configuration. Any of them may read [`Parameters`] and keep [`Counters`] of its own.
//!
//! ```
//! use wakeline_sim::policy::{Branch, DirectionPredictor, Lookahead, Policies};
//! use wakeline_sim::{Config, Simulation, Workload};
//! # use wakeline_sim::{BranchKind, Instruction, InstructionStream, Step, StreamError};
//! # struct Spin;
//! # impl InstructionStream for Spin {
//! #     fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
//! #         *step = Step { pc: 0x1000, length: 2, taken: true, ..Step::default() };
//! #         Ok(true)
//! #     }
//! #     fn decode(&mut self) -> Result<Instruction, StreamError> {
//! #         Ok(Instruction { branch: Some(BranchKind::Conditional), ..Instruction::default() })
//! #     }
//! # }
//!
//! struct NeverTaken;
//!
//! impl DirectionPredictor for NeverTaken {
//!     fn predict(&mut self, _pc: u64, _: &Lookahead) -> bool {
//!         false
//!     }
//!
//!     fn update(&mut self, _: Branch) {}
//! }
//!
//! let mut policies = Policies::default();
//! policies.add_predictor("never_taken", |_| Box::new(NeverTaken));
//! let mut config = Config::golden_cove();
//! config.set("branch.predictor", "never_taken")?;
//!
//! // `Spin` is a stream of one branch that is always taken.
//! let spin = Workload { stream: Box::new(Spin), address_space: 0, limit: Some(100) };
//! let results = Simulation::with_policies(&config, vec![spin], &policies)?.run(|_| {})?;
//! assert_eq!(results.cores[0].branches.wrong_direction, 100);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod best_offset;
mod bimodal;
mod counter;
mod drrip;
mod feedback_stream;
mod gshare;
mod ip_stride;
mod lru;
mod next_line;
mod oracle;
mod parameters;
mod prefetcher;
mod registry;
mod replacement;
mod ship;
mod srrip;
mod stream;
mod tage;

pub(crate) use bimodal::Bimodal;
pub use parameters::Parameters;
pub use prefetcher::{Demand, Fill, Level, Prefetcher, Prefetches};
pub use registry::Policies;
pub use replacement::{Geometry, Reference, Replacement};

pub use crate::line::Line;
pub use crate::path::{FetchTarget, Lookahead};
use crate::{BranchKind, ConfigError};

/// A branch of the correct path, and what it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// Its address.
    pub pc: u64,
    /// Its kind.
    pub kind: BranchKind,
    /// Whether it was taken.
    pub taken: bool,
    /// The address of the next instruction.
    pub next_pc: u64,
}

/// Predicts conditional branches. Each core has its own.
pub trait DirectionPredictor {
    /// Whether the conditional branch at `pc` will be taken. The next call is its `update`.
    fn predict(&mut self, pc: u64, lookahead: &Lookahead) -> bool;

    /// Learns from a branch. Every branch of the correct path comes here in order, whatever its
    /// kind.
    fn update(&mut self, branch: Branch);

    /// Between the regions of a sampled run, this takes the place of both for a branch that has long
    /// gone the same way. To save time, a predictor may just add it to its history.
    fn pass(&mut self, branch: Branch, lookahead: &Lookahead) {
        if branch.kind == BranchKind::Conditional {
            self.predict(branch.pc, lookahead);
        }
        self.update(branch);
    }

    /// Reads the policy's parameters, before any other call.
    fn configure(&mut self, _: &mut Parameters) -> Result<(), ConfigError> {
        Ok(())
    }

    /// What the policy has counted so far.
    fn counters(&self) -> Counters {
        Counters::new()
    }
}

/// A policy's own counts, by name. The results show how much each grew while it was measured.
pub type Counters = Vec<(&'static str, u64)>;

/// Why a cache is asked for a line, or given one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// An instruction fetch.
    Fetch,
    /// A load.
    Load,
    /// A store.
    Store,
    /// A prefetch, by hardware or software, or a fetch of the wrong path.
    Prefetch,
    /// A modified line that a second level gave up.
    WriteBack,
    /// A read of the page table, which prefetchers are not shown.
    PageWalk,
}
