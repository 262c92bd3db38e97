//! What a run measured. A ratio is `None` where its divisor is 0.

use std::collections::BTreeMap;
use std::fmt;

use crate::StreamError;

/// The most intervals of one core. The last takes in the rest of the run.
pub const MAX_INTERVALS: usize = 100_000;

/// Policies' own counts, by names such as `llc.ship.distant_fills`.
pub type PolicyCounters = BTreeMap<String, u64>;

/// Everything that a run measured.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    /// Cycles from the first end of a core's warm-up until the run ended.
    pub cycles: u64,
    /// One entry a core, in the order of the workloads.
    pub cores: Vec<CoreResults>,
    /// The sum of the cores' traffic to main memory.
    pub dram: DramCounts,
    /// The lines that moved between cores most often, most first.
    pub bouncing_lines: Vec<BouncingLine>,
    /// The counters of the last level's replacement policy, from the last end of a core's warm-up.
    pub policy_counters: PolicyCounters,
    /// Set if the figures are estimates from a sample.
    pub sample: Option<Sample>,
}

/// What a [sampled run](crate::Sampler) measured, and how far its estimate can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// The regions that were measured.
    pub regions: u64,
    /// Their instructions.
    pub instructions: u64,
    /// Half the width of the 95% confidence interval of the cycles.
    pub cycles_error: u64,
}

/// What one core did between the end of its warm-up and its finish.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CoreResults {
    /// Retired instructions, as the limit counts them: with string repeats if `run.count_repeats`
    /// is set.
    pub instructions: u64,
    /// Retired string repeats, whether or not `instructions` includes them.
    pub repeats: u64,
    /// Instructions that warmed the core up. Fewer than were asked for if the stream ended first.
    pub warm_up_instructions: u64,
    /// Retired instructions that the decoder did not know.
    pub fallbacks: u64,
    /// Retired micro-ops.
    pub micro_ops: u64,
    /// Cycles.
    pub cycles: u64,
    /// Whether it reached its limit or the end of its stream.
    pub finished: bool,
    /// What the rename slots were spent on.
    pub top_down: TopDown,
    /// Retired branches and their mispredictions.
    pub branches: BranchCounts,
    /// Lookups by fetch target, on the correct path.
    pub uop_cache: CacheCounts,
    /// Fetches on the correct path that the micro-op cache did not serve.
    pub l1i: CacheCounts,
    /// Loads and stores, once for each line touched.
    pub l1d: CacheCounts,
    /// Demand requests that reached the second level.
    pub l2: CacheCounts,
    /// This core's demand requests that reached the last level.
    pub llc: CacheCounts,
    /// Loads that took their data from the store queue.
    pub forwarded_loads: u64,
    /// Requests that took a line, or the right to write it, from another core.
    pub coherence_transfers: u64,
    /// The lines that it read from main memory, and those that its own pushed out.
    pub dram: DramCounts,
    /// Its translation of addresses.
    pub tlb: TlbCounts,
    /// Its waiting for other threads.
    pub waiting: WaitCounts,
    /// That waiting by site.
    pub waits: Vec<WaitCost>,
    /// The counters of the policies that are this core's alone.
    pub policy_counters: PolicyCounters,
    /// The results so far after each `run.interval` instructions, without queues and instructions.
    /// There are fewer than [`MAX_INTERVALS`].
    pub intervals: Vec<CoreResults>,
    /// How full the queues were.
    pub queues: Vec<QueueOccupancy>,
    /// The instructions that cost the most cycles, most first.
    pub costliest: Vec<InstructionCost>,
}

impl CoreResults {
    /// Instructions a cycle.
    pub fn ipc(&self) -> Option<f64> {
        ratio(self.instructions, self.cycles)
    }

    /// The caches, with the names of their sections.
    pub fn caches(&self) -> [(&'static str, &CacheCounts); 4] {
        [
            ("l1i", &self.l1i),
            ("l1d", &self.l1d),
            ("l2", &self.l2),
            ("llc", &self.llc),
        ]
    }

    /// `events` for each thousand instructions.
    pub fn per_thousand(&self, events: u64) -> Option<f64> {
        ratio(events, self.instructions).map(|share| share * 1000.0)
    }
}

/// Rename slots by their use. They add up to the cycles times the rename width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TopDown {
    /// Slots that renamed a micro-op of the correct path.
    pub retiring: u64,
    /// Slots that went to the wrong path, or to recovery from it.
    pub bad_speculation: u64,
    /// Slots for which the front end had nothing.
    pub front_end: u64,
    /// Slots that the back end refused while a load missed, or while the load or store queue was
    /// full.
    pub back_end_memory: u64,
    /// Other slots that the back end refused.
    pub back_end_core: u64,
    /// Slots in which the core waited for another thread.
    pub waiting: u64,
}

impl TopDown {
    /// All slots.
    pub fn slots(&self) -> u64 {
        self.retiring
            + self.bad_speculation
            + self.front_end
            + self.back_end_memory
            + self.back_end_core
            + self.waiting
    }

    /// `slots` as a share of all, from 0 to 1.
    pub fn share(&self, slots: u64) -> Option<f64> {
        ratio(slots, self.slots())
    }
}

/// Retired branches, and the ways in which the front end lost the path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchCounts {
    /// Branches of every kind.
    pub retired: u64,
    /// Conditional branches whose direction was wrong.
    pub wrong_direction: u64,
    /// Indirect jumps and calls whose target was wrong.
    pub wrong_indirect: u64,
    /// Returns whose target was wrong.
    pub wrong_return: u64,
    /// Taken branches that the target buffers lacked, and that decode put right.
    pub decode_redirects: u64,
    /// Jumps in the trace without a branch, such as signals and thread switches.
    pub trace_redirects: u64,
}

impl BranchCounts {
    /// Branches that were put right only when they executed.
    pub fn mispredictions(&self) -> u64 {
        self.wrong_direction + self.wrong_indirect + self.wrong_return
    }
}

/// One core's use of one cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheCounts {
    /// Demand accesses.
    pub accesses: u64,
    /// Those that did not find their line, also when it was already on its way.
    pub misses: u64,
    /// The misses whose line was already on its way.
    pub merged_misses: u64,
    /// Lines that were requested ahead of demand, for this cache.
    pub prefetches: u64,
    /// Those that made a demand access hit.
    pub useful_prefetches: u64,
    /// Those that were still on their way when a demand access came, which then missed.
    pub late_prefetches: u64,
    /// Lines that it fetched for a higher level's prefetch, or for the wrong path.
    pub prefetch_misses: u64,
    /// Lines that a demand miss asked for, and that arrived.
    pub demand_fills: u64,
    /// The cycles from those misses' lookups to their lines' arrival.
    pub miss_cycles: u64,
}

impl CacheCounts {
    /// The misses that fetched a line.
    pub fn primary_misses(&self) -> u64 {
        self.misses.saturating_sub(self.merged_misses)
    }

    /// The mean cycles from a miss to its line.
    pub fn miss_latency(&self) -> Option<f64> {
        ratio(self.miss_cycles, self.demand_fills)
    }
}

/// One core's translation of addresses. A miss that joins another on its page is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TlbCounts {
    /// Misses of the instruction TLB, on either path.
    pub l1i_misses: u64,
    /// Misses of the data TLB.
    pub l1d_misses: u64,
    /// Those that missed the second level too, and walked the page table.
    pub walks: u64,
    /// The cycles that they took, with their wait for a walker.
    pub walk_cycles: u64,
}

impl TlbCounts {
    /// The mean cycles of a walk.
    pub fn walk_latency(&self) -> Option<f64> {
        ratio(self.walk_cycles, self.walks)
    }
}

/// One core's waiting for other threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaitCounts {
    /// Cycles in which it waited.
    pub cycles: u64,
    /// Waits that were ended early, because every thread of the program waited.
    pub broken: u64,
    /// Instructions of spin loops that were left out, for a wait in their place.
    pub spin_instructions: u64,
}

/// One core's waiting at one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitCost {
    /// The number that the [`Cue`](crate::Cue)s have for it.
    pub site: u32,
    /// How often it began to wait.
    pub waits: u64,
    /// For how many cycles it waited.
    pub cycles: u64,
}

/// How full one queue was.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueOccupancy {
    /// A name in snake case, such as `reorder_buffer`.
    pub name: String,
    /// Its size.
    pub capacity: u64,
    /// Its entries in use, summed over the cycles.
    pub entry_cycles: u64,
    /// The cycles in which it was full.
    pub full_cycles: u64,
    /// The cycles over which it was watched.
    pub cycles: u64,
}

impl QueueOccupancy {
    /// The mean number of entries in use.
    pub fn mean(&self) -> Option<f64> {
        ratio(self.entry_cycles, self.cycles)
    }

    /// The share of cycles in which it was full, from 0 to 1.
    pub fn full_share(&self) -> Option<f64> {
        ratio(self.full_cycles, self.cycles)
    }
}

/// What the instruction at one address cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InstructionCost {
    /// Its address.
    pub pc: u64,
    /// How often it retired, repeats included.
    pub executions: u64,
    /// Cycles in which it was the next to retire. The refill after a misprediction is charged to
    /// the branch.
    pub cycles: u64,
    /// Its loads that missed the first level.
    pub load_misses: u64,
    /// Its mispredictions.
    pub mispredictions: u64,
}

/// Requests to main memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct DramCounts {
    /// Lines read.
    pub reads: u64,
    /// Lines written.
    pub writes: u64,
    /// Reads and writes that found their row open.
    pub row_hits: u64,
    /// Core cycles from a read's arrival to its data, summed over the reads.
    pub read_cycles: u64,
}

impl DramCounts {
    /// The mean core cycles from a read's arrival to its data.
    pub fn read_latency(&self) -> Option<f64> {
        ratio(self.read_cycles, self.reads)
    }
}

impl std::iter::Sum for DramCounts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, it| Self {
            reads: sum.reads + it.reads,
            writes: sum.writes + it.writes,
            row_hits: sum.row_hits + it.row_hits,
            read_cycles: sum.read_cycles + it.read_cycles,
        })
    }
}

/// A line that cores took from each other.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BouncingLine {
    /// The [`Workload::address_space`](crate::Workload::address_space) that it is in.
    pub address_space: u64,
    /// The virtual address of its first byte.
    pub address: u64,
    /// How often a core took it, or the right to write it, from another.
    pub transfers: u64,
    /// The cores that took or lost it.
    pub cores: Vec<usize>,
    /// The instruction that took it most often; an estimate if more than four did.
    pub pc: u64,
}

/// A run that ended early.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    /// Why.
    pub cause: Cause,
    /// The statistics so far.
    pub results: Results,
}

/// Why a run ended early.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// A core's watchdog fired.
    #[error("{0}")]
    Stalled(Stall),
    /// A core's stream failed. The core first retired all that came before.
    #[error("core {core}: {error}")]
    Stream {
        /// The core.
        core: usize,
        /// The stream's error.
        error: StreamError,
    },
}

/// A running core that retired nothing for `run.watchdog_cycles`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stall {
    /// The core.
    pub core: usize,
    /// For how long it retired nothing.
    pub idle_cycles: u64,
    /// The stage that holds its oldest instruction: `predict`, `fetch`, `decode`, `rename`,
    /// `issue`, `execute` or `memory`.
    pub stage: &'static str,
    /// What that instruction waits for.
    pub waits_for: &'static str,
    /// That instruction's address, unless none has been read.
    pub pc: Option<u64>,
    /// That instruction's place in the stream, from 1.
    pub ordinal: u64,
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "core {} retired nothing for {} cycles: its oldest instruction, number {}",
            self.core, self.idle_cycles, self.ordinal
        )?;
        if let Some(pc) = self.pc {
            write!(f, " at {pc:#x}")?;
        }
        write!(
            f,
            ", is blocked in the {} stage, waiting for {}; if the configured latencies explain so long a wait, \
             raise run.watchdog_cycles",
            self.stage, self.waits_for
        )
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Instructions done by all cores, warm-up included. A core adds no more once it has finished.
    pub instructions: u64,
    /// Simulated cycles.
    pub cycles: u64,
}

fn ratio(dividend: u64, divisor: u64) -> Option<f64> {
    (divisor != 0).then(|| dividend as f64 / divisor as f64)
}
