//! The model's parameters. A parameter's name is its path in TOML, such as `l1d.ways`.

mod overrides;
mod validate;

use serde::{Deserialize, Serialize};

use crate::OpClass;

/// The most cores in one simulation.
pub const MAX_CORES: usize = 64;

/// The size of a cache line at every level.
pub const LINE_BYTES: u64 = 64;

/// A configuration that cannot be simulated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{parameter}: {problem}")]
pub struct ConfigError {
    /// The parameter at fault.
    pub parameter: String,
    /// What is wrong with it, and what would be right.
    pub problem: String,
}

impl ConfigError {
    pub(crate) fn new(parameter: impl Into<String>, problem: impl Into<String>) -> Self {
        Self {
            parameter: parameter.into(),
            problem: problem.into(),
        }
    }
}

/// Every parameter. Start from a preset, and change fields directly or by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// What is simulated and measured.
    pub run: Run,
    /// From the fetch target queue to the decoded micro-ops.
    pub front_end: FrontEnd,
    /// Branch predictors.
    pub branch: Branch,
    /// The fastest branch target buffer.
    pub btb_l0: Btb,
    /// The second branch target buffer.
    pub btb_l1: Btb,
    /// The largest branch target buffer.
    pub btb_l2: Btb,
    /// From rename to retirement.
    pub back_end: BackEnd,
    /// Cycles from issue to result.
    pub latency: Latency,
    /// Each core's instruction cache.
    pub l1i: Cache,
    /// Each core's data cache.
    pub l1d: Cache,
    /// Each core's second level.
    pub l2: Cache,
    /// The last level. There is one, whatever the number of cores.
    pub llc: Cache,
    /// The prefetcher named `stream`.
    pub stream_prefetcher: StreamPrefetcher,
    /// Main memory.
    pub dram: Dram,
    /// Components that never miss.
    pub perfect: Perfect,
}

impl Config {
    /// The names that [`Config::preset`] knows.
    pub const PRESETS: [&str; 2] = ["golden-cove", "sunny-cove"];

    /// The preset of this name. An underscore may stand for the hyphen.
    pub fn preset(name: &str) -> Result<Self, ConfigError> {
        match name.replace('_', "-").as_str() {
            "golden-cove" => Ok(Self::golden_cove()),
            "sunny-cove" => Ok(Self::sunny_cove()),
            _ => Err(ConfigError::new(
                "preset",
                format!("{name:?} is unknown; choose {}", Self::PRESETS.join(" or ")),
            )),
        }
    }

    /// A core like Intel's Golden Cove.
    pub fn golden_cove() -> Self {
        toml::from_str(include_str!("golden-cove.toml")).expect("the preset has every parameter")
    }

    /// A core like Intel's Sunny Cove.
    pub fn sunny_cove() -> Self {
        let mut config = Self::golden_cove();
        config
            .apply_toml(include_str!("sunny-cove.toml"))
            .expect("the preset has only known parameters");
        config
    }
}

/// What is simulated and measured.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Run {
    /// The cores' clock, which sets their speed against DRAM's.
    pub clock_mhz: u32,
    /// Instructions a core that first train its caches and predictors, in no time.
    pub warm_up: u64,
    /// Instructions a core that then run on the whole model before its counters start.
    pub timed_warm_up: u64,
    /// Whether warm-up, limits and results count each repeat of a string instruction.
    pub count_repeats: bool,
    /// What a core does once it has reached its limit or the end of its stream.
    pub when_finished: WhenFinished,
    /// How many fetch targets of the correct path are read ahead of the predictor, for oracle
    /// policies.
    pub lookahead: u32,
    /// For how long a running core may retire nothing.
    pub watchdog_cycles: u64,
    /// How many costly instructions a core, and how many bouncing lines, the results list.
    pub top: u32,
}

/// What a finished core does. Its statistics are final either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenFinished {
    /// It stops, so the others meet less contention from then on.
    Stop,
    /// It runs on until all have finished, from the start of its stream again if need be.
    KeepRunning,
    /// The whole run ends.
    EndRun,
}

/// From the fetch target queue to the decoded micro-ops.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FrontEnd {
    /// Fetch targets between the predictor and fetch.
    pub ftq_entries: u32,
    /// Fetch targets predicted in a cycle.
    pub targets_per_cycle: u32,
    /// Whether the lines of queued fetch targets are prefetched.
    pub prefetch: bool,
    /// Whether fetch follows a wrong prediction. Otherwise it waits for the recovery.
    pub wrong_path: bool,
    /// Lines in the micro-op cache; 0 for none.
    pub uop_cache_lines: u32,
    /// Its associativity.
    pub uop_cache_ways: u32,
    /// Micro-ops in one of its lines, and delivered in a cycle.
    pub uop_cache_width: u32,
    /// Micro-ops decoded in a cycle.
    pub decode_width: u32,
    /// The decoder's depth.
    pub decode_cycles: u32,
    /// Decoded micro-ops that wait for rename.
    pub idq_entries: u32,
}

/// Branch predictors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Branch {
    /// The name of the direction predictor.
    pub predictor: String,
    /// Its latency. A one-cycle bimodal predictor steers fetch until it answers.
    pub predictor_cycles: u32,
    /// The depth of the return stack.
    pub return_stack_entries: u32,
    /// Targets in the indirect predictor.
    pub indirect_entries: u32,
    /// Its associativity.
    pub indirect_ways: u32,
}

/// One level of branch target buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Btb {
    /// Branches that it holds; 0 leaves the level out.
    pub entries: u32,
    /// Its associativity.
    pub ways: u32,
    /// Its latency.
    pub cycles: u32,
}

/// From rename to retirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BackEnd {
    /// Micro-ops renamed and dispatched in a cycle.
    pub rename_width: u32,
    /// Cycles from rename to a scheduler.
    pub rename_cycles: u32,
    /// Integer physical registers, the architectural ones included.
    pub integer_registers: u32,
    /// Vector physical registers, the architectural ones included.
    pub vector_registers: u32,
    /// Whether rename knows that `xor eax, eax` and its like need no source and no port.
    pub zeroing_idioms: bool,
    /// Micro-ops in the reorder buffer.
    pub rob_entries: u32,
    /// Micro-ops retired in a cycle.
    pub retire_width: u32,
    /// Loads in flight.
    pub load_queue_entries: u32,
    /// Stores in flight.
    pub store_queue_entries: u32,
    /// Whether a store that misses keeps its entry until its line comes. Otherwise it leaves its
    /// data in the miss buffer.
    pub stores_wait_for_line: bool,
    /// The size of each scheduler.
    pub scheduler_entries: Vec<u32>,
    /// The execution ports.
    pub ports: Vec<Port>,
}

/// An execution port, which starts one micro-op a cycle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Port {
    /// The scheduler that feeds it, from 0.
    pub scheduler: u32,
    /// What it can execute.
    pub executes: Vec<OpClass>,
}

/// Cycles from issue to result, for each [`OpClass`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each field is named after its class")]
pub struct Latency {
    pub integer: u32,
    pub shift: u32,
    pub multiply: u32,
    pub divide: u32,
    pub branch: u32,
    pub vector: u32,
    pub float_add: u32,
    pub float_multiply: u32,
    pub float_divide: u32,
    /// Forming the address of a load or a store, before the data cache's own time.
    pub address: u32,
}

/// One cache.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cache {
    /// Its size, which is rounded down to whole sets.
    pub bytes: u64,
    /// Its associativity.
    pub ways: u32,
    /// The time of a lookup. A miss pays it and goes on to the next level.
    pub cycles: u32,
    /// Banks, interleaved by line, each of which starts one lookup a cycle.
    pub banks: u32,
    /// Lines that one core may be waiting for.
    pub miss_buffers: u32,
    /// The name of its replacement policy.
    pub replacement: String,
    /// The name of its prefetcher, or `none`.
    pub prefetcher: String,
}

/// The prefetcher named `stream`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StreamPrefetcher {
    /// Streams followed at once, for each core.
    pub streams: u32,
    /// Misses in one direction that start a stream.
    pub training_misses: u32,
    /// How many lines a stream may run ahead of its use.
    pub distance: u32,
    /// Lines requested for each access to a stream.
    pub degree: u32,
}

/// Main memory. Times are in its own clock's cycles, under their JEDEC names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Dram {
    /// Its clock, which is half its transfer rate.
    pub clock_mhz: u32,
    /// Independent channels, interleaved by line.
    pub channels: u32,
    /// Banks in a channel.
    pub banks: u32,
    /// The groups that they form.
    pub bank_groups: u32,
    /// The size of a bank's row.
    pub row_bytes: u32,
    /// Reads among which a channel chooses.
    pub read_queue_entries: u32,
    /// Writes that a channel holds back.
    pub write_queue_entries: u32,
    /// How many requests to open rows may overtake one that waits.
    pub row_hit_cap: u32,
    /// From a read command to its data.
    pub cl: u32,
    /// From a write command to its data.
    pub cwl: u32,
    /// From opening a row to a command.
    pub rcd: u32,
    /// Closing a row.
    pub rp: u32,
    /// The least time that a row stays open.
    pub ras: u32,
    /// From a write's data to a read command.
    pub wtr: u32,
    /// From a write's data to closing its row.
    pub wr: u32,
    /// From a read command to closing its row.
    pub rtp: u32,
    /// Between commands to one bank group.
    pub ccd: u32,
    /// Between the openings of two rows.
    pub rrd: u32,
    /// The time in which at most four rows are opened.
    pub faw: u32,
    /// Between refreshes; 0 for none.
    pub refi: u32,
    /// The time of a refresh.
    pub rfc: u32,
    /// The time of one line on the data bus.
    pub burst: u32,
    /// Whether pages are scattered over physical memory, as by an operating system.
    pub scatter_pages: bool,
}

/// Components that never miss, for limit studies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Perfect {
    /// The direction of conditional branches.
    pub direction: bool,
    /// The branch target buffers.
    pub btb: bool,
    /// The targets of indirect jumps and calls.
    pub indirect: bool,
    /// The targets of returns.
    pub returns: bool,
    /// The instruction cache.
    pub l1i: bool,
    /// The data cache.
    pub l1d: bool,
    /// The second level.
    pub l2: bool,
    /// The last level.
    pub llc: bool,
}
