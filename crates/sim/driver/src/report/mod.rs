//! Memory traces and the simulator's results, as text, JSON and CSV.

mod data;
mod measures;
mod text;
mod trace;

use std::collections::BTreeMap;

use wakeline_model::Gap;
use wakeline_report::object;
use wakeline_sim::Config;
use wakeline_sim::results::Results;
use wakeline_summary::Site;

pub use data::{write_csv, write_json};
pub use text::write_text;
pub use trace::{trace_gaps, write_trace_info, write_trace_info_json};

/// What one core was given.
#[derive(Clone, Debug)]
pub struct CoreFacts {
    /// Cores with equal numbers shared memory.
    pub address_space: u64,
    /// The trace or the command, as the user named it.
    pub trace: Vec<u8>,
    /// The threads that it ran in turn, where the trace has ids.
    pub threads: Vec<u64>,
}

/// A run, and what is needed to present it.
#[derive(Debug)]
pub struct SimulationFacts {
    /// The preset that the configuration started from.
    pub preset: String,
    /// The parameters that were used.
    pub config: Config,
    /// Why only the caches were simulated, if so.
    pub cache_only: Option<String>,
    /// One for each of the results' cores.
    pub cores: Vec<CoreFacts>,
    /// What was measured.
    pub results: Results,
    /// Where instructions are, by address space and address.
    pub sites: BTreeMap<(u64, u64), Site>,
    /// The binaries that the traces name, and that are missing or have changed.
    pub unavailable_binaries: Vec<Vec<u8>>,
    /// What the traces are known to lack.
    pub gaps: Vec<Gap>,
    /// Why the run ended early, if it did.
    pub failure: Option<String>,
}

impl SimulationFacts {
    fn is_timed(&self) -> bool {
        self.cache_only.is_none()
    }
}

fn json_gaps(gaps: &[Gap]) -> impl serde::Serialize {
    Vec::from_iter(
        gaps.iter()
            .map(|Gap { reason, detail }| object!(JsonGap { reason, detail })),
    )
}

pub(crate) fn damage_gap(error: &wakeline_sim_trace::Error) -> Gap {
    Gap::new("damaged", error.to_string())
}
