//! Memory traces and the simulator's results, as text, JSON and CSV.

mod data;
mod measures;
mod studies;
mod tables;
mod text;
mod trace;
mod waits;

use std::collections::{BTreeMap, BTreeSet};

use wakeline_model::Gap;
use wakeline_report::object;
use wakeline_sim::Config;
use wakeline_sim::config::LINE_BYTES;
use wakeline_sim::results::{CoreResults, Results};
use wakeline_summary::Site;

use crate::threads::WaitSite;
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
    /// In a mix, the cycles that its instructions take with only its own program running.
    pub cycles_alone: Option<u64>,
}

/// A run, and what is needed to present it.
#[derive(Debug)]
pub struct SimulationFacts {
    /// The preset that the configuration started from.
    pub preset: String,
    /// The parameters that were swept, with their values in this run.
    pub swept: Vec<(String, String)>,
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
    /// Where threads wait, by the numbers that the results have.
    pub wait_sites: Vec<WaitSite>,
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

    /// The instructions that the results name, by address space and address.
    pub(crate) fn listed_instructions(&self) -> BTreeSet<(u64, u64)> {
        let lines = self.results.bouncing_lines.iter();
        let mut listed = BTreeSet::from_iter(lines.map(|line| (line.address_space, line.pc)));
        for (given, core) in self.cores.iter().zip(&self.results.cores) {
            let stacks = core
                .waits
                .iter()
                .flat_map(|it| &self.wait_sites[it.site as usize].stack);
            let pcs = core.costliest.iter().map(|cost| &cost.pc).chain(stacks);
            listed.extend(pcs.map(|&pc| (given.address_space, pc)));
        }
        listed
    }

    /// A core's speed in a mix, as a share of its speed alone.
    fn speed_up(&self, number: usize) -> Option<f64> {
        let cycles = self.results.cores[number].cycles;
        Some(self.cores[number].cycles_alone? as f64 / cycles as f64).filter(|_| cycles > 0)
    }

    /// The sum of the programs' speed-ups. A program takes as long as its slowest core.
    fn weighted_speed_up(&self) -> Option<f64> {
        let mut programs = BTreeMap::<_, (u64, u64)>::new();
        for (given, results) in self.cores.iter().zip(&self.results.cores) {
            let (alone, mixed) = programs.entry(given.address_space).or_default();
            (*alone, *mixed) = (given.cycles_alone?.max(*alone), results.cycles.max(*mixed));
        }
        let ran = programs.into_values().filter(|&(_, mixed)| mixed > 0);
        let mut shares = Vec::from_iter(ran.map(|(alone, mixed)| alone as f64 / mixed as f64));
        // The last digits of a sum depend on its order.
        shares.sort_by(f64::total_cmp);
        Some(shares.iter().sum())
    }

    /// Half the width of the 95% confidence interval of a sampled run's IPC.
    fn ipc_error(&self) -> Option<f64> {
        let (sample, core) = (self.results.sample?, self.results.cores.first()?);
        Some(core.ipc()? * sample.cycles_error as f64 / core.cycles as f64)
    }

    /// Bytes a second to and from main memory.
    fn dram_rate(&self, core: &CoreResults) -> Option<f64> {
        let bytes = (core.dram.reads + core.dram.writes) * LINE_BYTES;
        let hertz = f64::from(self.config.run.clock_mhz) * 1e6;
        (core.cycles > 0).then(|| bytes as f64 * hertz / core.cycles as f64)
    }

    /// A core's intervals, if they were asked for, each with the number of its first instruction.
    fn intervals(&self, number: usize) -> Vec<(u64, CoreResults)> {
        let core = Some(&self.results.cores[number]).filter(|_| self.config.run.interval > 0);
        let mut done = 0;
        let place = |stretch: CoreResults| {
            done += stretch.instructions;
            (done - stretch.instructions + 1, stretch)
        };
        core.into_iter()
            .flat_map(CoreResults::stretches)
            .map(place)
            .collect()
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
