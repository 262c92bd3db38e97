//! Differences and weighted sums of a core's results.

use crate::results::{
    BranchCounts, CacheCounts, CoreResults, DramCounts, PolicyCounters, TlbCounts, TopDown,
    WaitCounts,
};

/// The listed fields of a structure. The pattern names them all, so a new one cannot be forgotten.
macro_rules! counters {
    ($value:expr => $type:ident { $($counter:ident),* }) => {{
        let $type { $($counter,)* } = $value;
        [$($counter),*]
    }};
}

impl CoreResults {
    /// What happened in each stretch of `run.interval` instructions, by itself.
    pub fn stretches(&self) -> Vec<Self> {
        let whole = Self {
            intervals: Vec::new(),
            queues: Vec::new(),
            costliest: Vec::new(),
            waits: Vec::new(),
            ..self.clone()
        };
        let mut before = &Self::default();
        let mut stretches = Vec::new();
        for so_far in self.intervals.iter().chain([&whole]) {
            let mut stretch = so_far.clone();
            stretch.add(before, -1.0);
            before = so_far;
            stretches.push(stretch);
        }
        // A stream that ends with an interval leaves an empty one.
        stretches.pop_if(|last| last.instructions == 0 && last.cycles == 0);
        stretches
    }

    /// Adds `times` each of `other`'s counts.
    pub(crate) fn add(&mut self, other: &Self, times: f64) {
        let mut other = Self {
            costliest: Vec::new(),
            ..other.clone()
        };
        for (sum, count) in self.counters_mut().zip(other.counters_mut()) {
            add(sum, *count, times);
        }
        add_all(&mut self.policy_counters, &other.policy_counters, times);
    }

    fn counters_mut(&mut self) -> impl Iterator<Item = &mut u64> {
        let Self {
            instructions,
            repeats,
            fallbacks,
            micro_ops,
            cycles,
            forwarded_loads,
            coherence_transfers,
            top_down,
            branches,
            uop_cache,
            l1i,
            l1d,
            l2,
            llc,
            dram,
            tlb,
            waiting,
            waits: _,
            queues,
            warm_up_instructions: _,
            finished: _,
            policy_counters: _,
            intervals: _,
            costliest: _,
        } = self;
        let caches = [uop_cache, l1i, l1d, l2, llc].map(|cache| {
            counters!(cache => CacheCounts {
                accesses, misses, merged_misses, prefetches, useful_prefetches, late_prefetches,
                prefetch_misses, demand_fills, miss_cycles
            })
        });
        let queues = queues.iter_mut();
        [instructions, repeats, fallbacks, micro_ops, cycles]
            .into_iter()
            .chain([forwarded_loads, coherence_transfers])
            .chain(counters!(top_down => TopDown {
                retiring, bad_speculation, front_end, back_end_memory, back_end_core, waiting
            }))
            .chain(counters!(branches => BranchCounts {
                retired, wrong_direction, wrong_indirect, wrong_return, decode_redirects,
                trace_redirects
            }))
            .chain(counters!(dram => DramCounts { reads, writes, row_hits, read_cycles }))
            .chain(counters!(tlb => TlbCounts { l1i_misses, l1d_misses, walks, walk_cycles }))
            .chain(counters!(waiting => WaitCounts { cycles, broken, spin_instructions }))
            .chain(caches.into_iter().flatten())
            .chain(
                queues.flat_map(|it| [&mut it.entry_cycles, &mut it.full_cycles, &mut it.cycles]),
            )
    }
}

pub(crate) fn add(sum: &mut u64, count: u64, times: f64) {
    *sum = sum.saturating_add_signed((count as f64 * times).round() as i64);
}

pub(crate) fn add_all(sums: &mut PolicyCounters, counts: &PolicyCounters, times: f64) {
    for (name, &count) in counts {
        add(sums.entry(name.clone()).or_default(), count, times);
    }
}
