//! A core's figures by name. JSON and CSV both use these names, which are released.

use serde::ser::{Serialize, Serializer};
use serde_json::Value;
use wakeline_sim::results::CoreResults;

use super::SimulationFacts;

/// In the order of their columns. What was not measured is null.
pub(super) struct Measures(pub Vec<(String, Value)>);

impl Measures {
    pub fn of(core: &CoreResults, is_timed: bool) -> Self {
        let mut measures = Self(Vec::new());
        let (top_down, branches) = (&core.top_down, &core.branches);
        let share = |slots| Value::from(top_down.share(slots));
        let timed = |value: Value| if is_timed { value } else { Value::Null };
        measures.add("instructions", core.instructions.into());
        measures.add("cycles", timed(core.cycles.into()));
        measures.add("ipc", timed(core.ipc().into()));
        measures.add("finished", core.finished.into());
        measures.add("repeats", core.repeats.into());
        measures.add("warm_up_instructions", core.warm_up_instructions.into());
        for (name, value) in [
            ("micro_ops", core.micro_ops.into()),
            ("fallbacks", core.fallbacks.into()),
            ("retiring_share", share(top_down.retiring)),
            ("bad_speculation_share", share(top_down.bad_speculation)),
            ("front_end_share", share(top_down.front_end)),
            ("back_end_memory_share", share(top_down.back_end_memory)),
            ("back_end_core_share", share(top_down.back_end_core)),
            ("branches", branches.retired.into()),
            ("mispredictions", branches.mispredictions().into()),
            (
                "branch_mpki",
                core.per_thousand(branches.mispredictions()).into(),
            ),
            ("wrong_directions", branches.wrong_direction.into()),
            ("wrong_indirect_targets", branches.wrong_indirect.into()),
            ("wrong_returns", branches.wrong_return.into()),
            ("decode_redirects", branches.decode_redirects.into()),
            ("trace_redirects", branches.trace_redirects.into()),
            ("forwarded_loads", core.forwarded_loads.into()),
            ("coherence_transfers", core.coherence_transfers.into()),
        ] {
            measures.add(name, timed(value));
        }
        for (name, counts, is_modelled) in [
            ("uop_cache", &core.uop_cache, is_timed),
            ("l1i", &core.l1i, true),
            ("l1d", &core.l1d, true),
            ("l2", &core.l2, is_timed),
            ("llc", &core.llc, true),
        ] {
            for (figure, value) in [
                ("accesses", counts.accesses.into()),
                ("misses", counts.misses.into()),
                ("mpki", core.per_thousand(counts.misses).into()),
                ("prefetches", counts.prefetches.into()),
                ("useful_prefetches", timed(counts.useful_prefetches.into())),
            ] {
                measures.add(
                    &format!("{name}_{figure}"),
                    if is_modelled { value } else { Value::Null },
                );
            }
        }
        measures
    }

    /// The memory system in more detail, and the waits for other threads.
    pub fn of_memory(core: &CoreResults, facts: &SimulationFacts) -> Self {
        let mut measures = Self(Vec::new());
        let timed = |value: Value| if facts.is_timed() { value } else { Value::Null };
        for (name, counts) in core.caches() {
            for (figure, value) in [
                ("primary_misses", counts.primary_misses().into()),
                ("merged_misses", counts.merged_misses.into()),
                ("late_prefetches", counts.late_prefetches.into()),
                ("prefetch_misses", counts.prefetch_misses.into()),
                ("miss_latency", counts.miss_latency().into()),
            ] {
                measures.add(&format!("{name}_{figure}"), timed(value));
            }
        }
        let dram = &core.dram;
        measures.add("dram_reads", dram.reads.into());
        for (name, value) in [
            ("dram_writes", dram.writes.into()),
            ("dram_row_hits", dram.row_hits.into()),
            ("dram_read_latency", dram.read_latency().into()),
            ("dram_bytes_per_second", facts.dram_rate(core).into()),
            ("itlb_misses", core.tlb.l1i_misses.into()),
            ("dtlb_misses", core.tlb.l1d_misses.into()),
            ("page_walks", core.tlb.walks.into()),
            ("page_walk_latency", core.tlb.walk_latency().into()),
            (
                "waiting_share",
                core.top_down.share(core.top_down.waiting).into(),
            ),
            ("waiting_cycles", core.waiting.cycles.into()),
            ("broken_waits", core.waiting.broken.into()),
            ("spin_instructions", core.waiting.spin_instructions.into()),
        ] {
            measures.add(name, timed(value));
        }
        measures
    }

    /// What only a mix or a sampled run has.
    pub fn of_study(facts: &SimulationFacts, number: usize) -> Self {
        let mut measures = Self(Vec::new());
        if let Some(cycles) = facts.cores[number].cycles_alone {
            let instructions = facts.results.cores[number].instructions;
            measures.add("ipc_alone", (instructions as f64 / cycles as f64).into());
            measures.add("speedup", facts.speed_up(number).into());
        }
        if facts.results.sample.is_some() {
            measures.add("ipc_error", facts.ipc_error().into());
        }
        measures
    }

    pub fn add(&mut self, name: &str, value: Value) {
        self.0.push((name.to_owned(), value));
    }
}

impl Serialize for Measures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}
