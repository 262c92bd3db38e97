//! The model's parameters. A parameter's name is its path in TOML, such as `l1d.ways`.

mod overrides;
mod validate;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::OpClass;
pub use overrides::parse_scaled;
use validate::{CYCLES, INSTRUCTIONS, MHZ, QUEUE, WAYS, WIDTH, in_range};

/// Declares a section of the configuration. `where` gives the range that a parameter must be in.
macro_rules! section {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$about:meta])* $key:ident: $type:ty $(where $range:expr)?,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$about])* pub $key: $type,)*
        }

        impl $name {
            fn check(&self, section: &str) -> Result<(), ConfigError> {
                $($(in_range(&format!("{section}.{}", stringify!($key)), self.$key, $range)?;)?)*
                Ok(())
            }
        }
    };
}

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
    /// Each core's translation of addresses.
    pub tlb: Tlb,
    /// Threads that wait for each other.
    pub threads: Threads,
    /// The prefetcher named `stream`.
    pub stream_prefetcher: StreamPrefetcher,
    /// Main memory.
    pub dram: Dram,
    /// Components that never miss.
    pub perfect: Perfect,
    /// The [parameters that policies define](crate::policy::Parameters), by their full names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub policy: BTreeMap<String, String>,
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

    /// The caches, with the names of their sections.
    pub fn caches(&self) -> [(&'static str, &Cache); 4] {
        [
            ("l1i", &self.l1i),
            ("l1d", &self.l1d),
            ("l2", &self.l2),
            ("llc", &self.llc),
        ]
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

section! {
    /// What is simulated and measured.
    Run {
        /// The cores' clock, which sets their speed against DRAM's.
        clock_mhz: u32 where MHZ,
        /// Instructions a core that first train its caches and predictors, in no time.
        warm_up: u64 where INSTRUCTIONS,
        /// Instructions a core that then run on the whole model before its counters start.
        timed_warm_up: u64 where INSTRUCTIONS,
        /// Whether warm-up, limits and results count each repeat of a string instruction.
        count_repeats: bool,
        /// What a core does once it has reached its limit or the end of its stream.
        when_finished: WhenFinished,
        /// How many fetch targets of the correct path are read ahead of the predictor, for oracle
        /// policies.
        lookahead: u32 where 0..=1 << 24,
        /// For how long a running core may retire nothing.
        watchdog_cycles: u64 where 1..=1 << 60,
        /// How many costly instructions a core, and how many bouncing lines, the results list.
        top: u32,
        /// Varies what is arbitrary, such as the places of pages in physical memory.
        seed: u64 where 0..=i64::MAX as u64,
        /// The results list each stretch of this many instructions of a core; 0 for none.
        interval: u64 where INSTRUCTIONS,
        /// Whether the model follows Scarab where that differs from real cores.
        as_scarab: bool,
    }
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

impl WhenFinished {
    /// How many of `cores` have finished when the run ends.
    pub(crate) fn finishes_needed(self, cores: usize) -> usize {
        match self {
            Self::Stop | Self::KeepRunning => cores,
            Self::EndRun => 1,
        }
    }
}

section! {
    /// From the fetch target queue to the decoded micro-ops.
    FrontEnd {
        /// Fetch targets between the predictor and fetch.
        ftq_entries: u32 where QUEUE,
        /// Fetch targets predicted in a cycle.
        targets_per_cycle: u32 where WIDTH,
        /// Whether the lines of queued fetch targets are prefetched.
        prefetch: bool,
        /// Whether fetch follows a wrong prediction. Otherwise it waits for the recovery.
        wrong_path: bool,
        /// Lines in the micro-op cache; 0 for none.
        uop_cache_lines: u32,
        /// Its associativity.
        uop_cache_ways: u32,
        /// Micro-ops in one of its lines, and delivered in a cycle.
        uop_cache_width: u32 where WIDTH,
        /// Micro-ops decoded in a cycle.
        decode_width: u32 where WIDTH,
        /// The decoder's depth.
        decode_cycles: u32 where 1..=256,
        /// Decoded micro-ops that wait for rename.
        idq_entries: u32 where QUEUE,
    }
}

section! {
    /// Branch predictors.
    Branch {
        /// The name of the direction predictor.
        predictor: String,
        /// Its latency. A one-cycle bimodal predictor steers fetch until it answers.
        predictor_cycles: u32 where CYCLES,
        /// The depth of the return stack.
        return_stack_entries: u32 where QUEUE,
        /// Targets in the indirect predictor.
        indirect_entries: u32,
        /// Its associativity.
        indirect_ways: u32,
    }
}

section! {
    /// One level of branch target buffer.
    Btb {
        /// Branches that it holds; 0 leaves the level out.
        entries: u32,
        /// Its associativity.
        ways: u32,
        /// Its latency.
        cycles: u32 where CYCLES,
    }
}

section! {
    /// From rename to retirement.
    BackEnd {
        /// Micro-ops renamed and dispatched in a cycle.
        rename_width: u32 where WIDTH,
        /// Cycles from rename to a scheduler.
        rename_cycles: u32 where 1..=256,
        /// Integer physical registers, the architectural ones included.
        integer_registers: u32 where 1..=1 << 20,
        /// Vector physical registers, the architectural ones included.
        vector_registers: u32 where 1..=1 << 20,
        /// Whether rename knows that `xor eax, eax` and its like need no source and no port.
        zeroing_idioms: bool,
        /// Micro-ops in the reorder buffer.
        rob_entries: u32 where QUEUE,
        /// Micro-ops retired in a cycle.
        retire_width: u32 where WIDTH,
        /// Loads in flight.
        load_queue_entries: u32 where QUEUE,
        /// Stores in flight.
        store_queue_entries: u32 where QUEUE,
        /// Whether a store that misses keeps its entry until its line comes. Otherwise it leaves its
        /// data in the miss buffer.
        stores_wait_for_line: bool,
        /// The size of each scheduler.
        scheduler_entries: Vec<u32>,
        /// Whether a micro-op is tied at dispatch to the port for which the fewest wait. Otherwise it
        /// takes any that is free.
        bind_ports: bool,
        /// The execution ports.
        ports: Vec<Port>,
    }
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

section! {
    /// Cycles from issue to result, for each [`OpClass`].
    #[expect(missing_docs, reason = "each field is named after its class")]
    Latency {
        integer: u32 where CYCLES,
        shift: u32 where CYCLES,
        multiply: u32 where CYCLES,
        divide: u32 where CYCLES,
        branch: u32 where CYCLES,
        vector: u32 where CYCLES,
        float_add: u32 where CYCLES,
        float_multiply: u32 where CYCLES,
        float_divide: u32 where CYCLES,
        /// From the start of one integer divide to that of the next.
        divide_interval: u32 where CYCLES,
        /// The same for 128 bits of single precision. More bits and digits take longer.
        float_divide_interval: u32 where CYCLES,
        /// What an atomic instruction takes beyond its load, its work and its store.
        atomic: u32 where 0..=100_000,
        /// Forming the address of a load or a store, before the data cache's own time.
        address: u32 where CYCLES,
    }
}

section! {
    /// One cache.
    Cache {
        /// Its size, which is rounded down to whole sets.
        bytes: u64,
        /// Its associativity.
        ways: u32 where WAYS,
        /// The time of a lookup. A miss pays it and goes on to the next level.
        cycles: u32 where CYCLES,
        /// Banks, interleaved by line, each of which starts one lookup a cycle.
        banks: u32 where WAYS,
        /// Lines that one core may be waiting for.
        miss_buffers: u32 where QUEUE,
        /// The name of its replacement policy.
        replacement: String,
        /// The name of its prefetcher, or `none`.
        prefetcher: String,
    }
}

section! {
    /// Each core's translation of addresses.
    Tlb {
        /// The size of every page.
        page_bytes: u64 where 1 << 12..=1 << 30,
        /// Pages in the instruction TLB.
        l1i_entries: u32,
        /// Its associativity.
        l1i_ways: u32,
        /// Pages in the data TLB.
        l1d_entries: u32,
        /// Its associativity.
        l1d_ways: u32,
        /// Pages in the second level, which both share.
        l2_entries: u32,
        /// Its associativity.
        l2_ways: u32,
        /// Its latency.
        l2_cycles: u32 where CYCLES,
        /// Walks of the page table at once.
        walkers: u32 where WIDTH,
        /// Entries of the table's upper levels that the walkers remember.
        walk_cache_entries: u32 where 0..=1024,
    }
}

section! {
    /// Threads that wait for each other.
    Threads {
        /// Whether they do. Otherwise all start at once, and replay what was recorded.
        wait: bool,
        /// From the end of what a core waited for until it goes on.
        wake_cycles: u32 where CYCLES,
    }
}

section! {
    /// The prefetcher named `stream`.
    StreamPrefetcher {
        /// Streams followed at once, for each core.
        streams: u32 where QUEUE,
        /// Misses in one direction that start a stream.
        training_misses: u32 where WIDTH,
        /// How many lines a stream may run ahead of its use.
        distance: u32 where QUEUE,
        /// Lines requested for each access to a stream.
        degree: u32 where WIDTH,
    }
}

section! {
    /// Main memory. Times are in its own clock's cycles, under their JEDEC names.
    Dram {
        /// Its clock, which is half its transfer rate.
        clock_mhz: u32 where MHZ,
        /// Independent channels, interleaved by line.
        channels: u32 where WIDTH,
        /// Banks in a channel.
        banks: u32 where WAYS,
        /// The groups that they form.
        bank_groups: u32 where WAYS,
        /// The size of a bank's row.
        row_bytes: u32 where LINE_BYTES..=1 << 24,
        /// Reads among which a channel chooses.
        read_queue_entries: u32 where QUEUE,
        /// Writes that a channel holds back.
        write_queue_entries: u32 where QUEUE,
        /// How many requests to open rows may overtake one that waits.
        row_hit_cap: u32 where 0..=1024,
        /// From a read command to its data.
        cl: u32 where CYCLES,
        /// From a write command to its data.
        cwl: u32 where CYCLES,
        /// From opening a row to a command.
        rcd: u32 where CYCLES,
        /// Closing a row.
        rp: u32 where CYCLES,
        /// The least time that a row stays open.
        ras: u32 where CYCLES,
        /// From a write's data to a read command.
        wtr: u32 where CYCLES,
        /// From a write's data to closing its row.
        wr: u32 where CYCLES,
        /// From a read command to closing its row.
        rtp: u32 where CYCLES,
        /// Between commands to one bank group.
        ccd: u32 where CYCLES,
        /// Between the openings of two rows.
        rrd: u32 where CYCLES,
        /// The time in which at most four rows are opened.
        faw: u32 where CYCLES,
        /// Between refreshes; 0 for none.
        refi: u32,
        /// The time of a refresh.
        rfc: u32 where CYCLES,
        /// The time of one line on the data bus.
        burst: u32 where CYCLES,
        /// Whether pages are scattered over physical memory, as by an operating system.
        scatter_pages: bool,
        /// Whether a hash of the row moves the bank, as in real controllers.
        hash_banks: bool,
    }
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
    /// The TLBs.
    pub tlb: bool,
    /// The instruction cache.
    pub l1i: bool,
    /// The data cache.
    pub l1d: bool,
    /// The second level.
    pub l2: bool,
    /// The last level.
    pub llc: bool,
}
