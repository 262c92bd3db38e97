//! The parts of the model that can be swapped: direction predictors, prefetchers and replacement
//! policies. Implement a trait, give it a name in [`Policies`], and put that name in the
//! configuration.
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

mod bimodal;
mod counter;
mod gshare;
mod lru;
mod next_line;
mod oracle;
mod registry;
mod srrip;
mod stream;
mod tage;

pub(crate) use bimodal::Bimodal;
pub use registry::Policies;

use crate::BranchKind;
pub use crate::line::Line;
pub use crate::path::{FetchTarget, Lookahead};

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
}

/// A demand access to a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Demand {
    /// The line that it wants.
    pub line: Line,
    /// The instruction that made it.
    pub pc: u64,
    /// Whether the cache had the line.
    pub hit: bool,
}

/// The lines that a prefetcher asks for after one access.
#[derive(Debug, Default)]
pub struct Prefetches {
    pub(crate) lines: Vec<Line>,
    pub(crate) room: usize,
}

impl Prefetches {
    /// Asks for a line, or returns `false` if the cache has no miss buffer to spare. A line that
    /// is present or on its way is not fetched again.
    pub fn request(&mut self, line: Line) -> bool {
        let fits = self.lines.len() < self.room;
        if fits {
            self.lines.push(line);
        }
        fits
    }
}

/// Fetches lines into a cache ahead of demand. Each core has its own, at the shared level too.
pub trait Prefetcher {
    /// Sees each demand access of its core to its cache.
    fn observe(&mut self, demand: Demand, lookahead: &Lookahead, prefetches: &mut Prefetches);
}

/// The shape of a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Geometry {
    /// Its sets.
    pub sets: usize,
    /// The lines in a set.
    pub ways: usize,
}

/// Chooses the line that leaves a full set. Each cache has its own.
pub trait Replacement {
    /// A line was found in this place.
    fn hit(&mut self, set: usize, way: usize);

    /// A new line was put in this place.
    fn fill(&mut self, set: usize, way: usize);

    /// The way to empty, as an index into `lines`. `lookaheads` are those of the cores that use
    /// this cache.
    fn victim(&mut self, set: usize, lines: &[Line], lookaheads: &[Lookahead]) -> usize;

    /// Whether the policy makes no sense while `run.lookahead` is 0.
    fn needs_lookahead(&self) -> bool {
        false
    }
}
