//! What the caller asks for, and how it hears of the run.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use wakeline_sim::config::WhenFinished;

use crate::{Selection, TracerKind};

/// What to simulate, and on what.
#[allow(
    missing_docs,
    reason = "each is the option of `wakeline sim` that has its name"
)]
pub struct Options {
    pub traces: Vec<PathBuf>,
    pub command: Vec<OsString>,
    pub cores: Option<usize>,
    pub inst_limit: Vec<u64>,
    pub warm_up: Option<u64>,
    pub regions: Vec<Selection>,
    pub looped: bool,
    pub separate: bool,
    pub when_finished: Option<WhenFinished>,
    pub preset: Option<String>,
    pub config: Vec<PathBuf>,
    pub set: Vec<(String, String)>,
    pub lookahead: Option<u64>,
    pub seed: Option<u64>,
    pub sweep: Vec<(String, Vec<String>)>,
    pub interval: Option<u64>,
    pub sample: bool,
    pub no_speed_up: bool,
    pub cache_only: bool,
    pub tracer: Option<TracerKind>,
    pub save_trace: Option<PathBuf>,
    pub end_after: Option<u64>,
    pub json: bool,
    pub csv: bool,
    pub top: Option<usize>,
    pub owner_rules: Vec<wakeline_model::OwnerRule>,
    pub scarab: Vec<(String, String)>,
}

/// Where a run's messages and progress go.
pub trait Console {
    /// Something is wrong, and the run goes on.
    fn warn(&self, message: impl Display);
    /// Something that the user should know.
    fn inform(&self, message: impl Display);
    /// Starts on `total` instructions, or on an unknown number if that is 0. The result is told how
    /// many more are done.
    fn progress(&self, total: u64) -> impl Fn(u64) + Sync;
}
