//! What one core counts while it runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::back_end::{Dispatched, Limit};
use crate::front_end::PredictionOutcome;
use crate::path::{CodeId, CodeTable, Record};
use crate::policy::Counters;
use crate::results::{CoreResults, InstructionCost, PolicyCounters, QueueOccupancy, WaitCost};
use crate::{Config, Cycle};

#[derive(Clone, Copy)]
struct Gauge {
    capacity: u32,
    entry_cycles: u64,
    full_cycles: u64,
}

/// The queues that every configuration has, in the order of their gauges.
pub(crate) const QUEUES: [&str; 6] = [
    "fetch_target_queue",
    "decoded_queue",
    "reorder_buffer",
    "load_queue",
    "store_queue",
    "l1d_miss_buffers",
];

/// Names some policies' counters, and takes their warm-up off.
pub(crate) struct PolicyLedger {
    /// `SECTION.POLICY` for each.
    names: Vec<String>,
    at_start: PolicyCounters,
}

impl PolicyLedger {
    /// Each cache's prefetcher, each private cache's replacement policy, and the predictor.
    pub fn of_core(config: &Config) -> Self {
        let caches = config.caches();
        let prefetchers = caches
            .iter()
            .map(|(section, it)| (*section, &it.prefetcher));
        let replacements = caches[..3]
            .iter()
            .map(|(section, it)| (*section, &it.replacement));
        Self::new(
            prefetchers
                .chain(replacements)
                .chain([("branch", &config.branch.predictor)]),
        )
    }

    pub fn new<'a>(policies: impl IntoIterator<Item = (&'a str, &'a String)>) -> Self {
        let names = policies
            .into_iter()
            .map(|(section, name)| format!("{section}.{name}"));
        Self {
            names: names.collect(),
            at_start: PolicyCounters::new(),
        }
    }

    pub fn restart(&mut self, counters: Vec<Counters>) {
        self.at_start.clear();
        self.at_start = self.growth(counters);
    }

    pub fn growth(&self, counters: Vec<Counters>) -> PolicyCounters {
        let mut grown = PolicyCounters::new();
        for (policy, counters) in self.names.iter().zip(counters) {
            for (key, count) in counters {
                let name = format!("{policy}.{key}");
                let before = self.at_start.get(&name).copied().unwrap_or(0);
                grown.insert(name, count.saturating_sub(before));
            }
        }
        grown
    }
}

#[derive(Clone)]
pub(crate) struct Statistics {
    /// The counts that need no more work.
    pub counts: CoreResults,
    start: Cycle,
    width: u32,
    top: usize,
    queues: [Gauge; QUEUES.len()],
    schedulers: Vec<Gauge>,
    /// By code.
    costs: Vec<InstructionCost>,
    /// By site.
    waits: BTreeMap<u32, WaitCost>,
    /// Each cycle before this has been charged to an instruction.
    charged_until: Cycle,
}

impl Statistics {
    pub fn new(config: &Config) -> Self {
        let (front_end, back_end) = (&config.front_end, &config.back_end);
        let gauge = |capacity| Gauge {
            capacity,
            entry_cycles: 0,
            full_cycles: 0,
        };
        Self {
            counts: CoreResults::default(),
            start: 0,
            width: back_end.rename_width,
            top: config.run.top as usize,
            queues: [
                front_end.ftq_entries,
                front_end.idq_entries,
                back_end.rob_entries,
                back_end.load_queue_entries,
                back_end.store_queue_entries,
                config.l1d.miss_buffers,
            ]
            .map(gauge),
            schedulers: back_end
                .scheduler_entries
                .iter()
                .copied()
                .map(gauge)
                .collect(),
            costs: Vec::new(),
            waits: BTreeMap::new(),
            charged_until: 0,
        }
    }

    /// Forgets all that came before `now`.
    pub fn restart(&mut self, now: Cycle) {
        self.counts = CoreResults::default();
        for gauge in self.queues.iter_mut().chain(&mut self.schedulers) {
            (gauge.entry_cycles, gauge.full_cycles) = (0, 0);
        }
        self.costs.clear();
        self.waits.clear();
        (self.start, self.charged_until) = (now, now);
    }

    /// Counts `cycles` that began with this dispatch, and in which the queues stayed as they are.
    #[inline]
    pub fn count_cycles(
        &mut self,
        cycles: Cycle,
        dispatched: Dispatched,
        queues: [u32; 6],
        schedulers: &[u32],
    ) {
        let slots = &mut self.counts.top_down;
        slots.retiring += u64::from(dispatched.correct);
        slots.bad_speculation += u64::from(dispatched.wrong);
        *match dispatched.limit {
            Limit::Supply => &mut slots.front_end,
            Limit::Recovery => &mut slots.bad_speculation,
            Limit::Memory => &mut slots.back_end_memory,
            Limit::Core | Limit::Gate => &mut slots.back_end_core,
            Limit::Thread(_) => &mut slots.waiting,
        } += cycles * u64::from(self.width) - u64::from(dispatched.correct + dispatched.wrong);

        let measure = |(gauge, &entries): (&mut Gauge, &u32)| {
            gauge.entry_cycles += cycles * u64::from(entries);
            gauge.full_cycles += cycles * u64::from(entries == gauge.capacity);
        };
        self.queues.iter_mut().zip(&queues).for_each(measure);
        self.schedulers.iter_mut().zip(schedulers).for_each(measure);
    }

    /// Adds waits that begin at a site, and cycles that were spent there.
    pub fn count_waits(&mut self, site: u32, waits: u64, cycles: Cycle) {
        let cost = self.waits.entry(site).or_insert(WaitCost {
            site,
            waits: 0,
            cycles: 0,
        });
        cost.waits += waits;
        cost.cycles += cycles;
        self.counts.waiting.cycles += cycles;
    }

    /// Charges an instruction with the cycles that no other has been charged with.
    #[inline]
    pub fn charge(&mut self, code: CodeId, now: Cycle) -> &mut InstructionCost {
        if code.index() >= self.costs.len() {
            self.costs
                .resize(code.index() + 1, InstructionCost::default());
        }
        let cost = &mut self.costs[code.index()];
        cost.cycles += now - std::mem::replace(&mut self.charged_until, now);
        cost
    }

    /// Counts an instruction whose micro-ops have been charged.
    #[inline]
    pub fn count_instruction(&mut self, record: &Record, fate: PredictionOutcome) {
        let cost = &mut self.costs[record.code.index()];
        cost.executions += 1;
        cost.mispredictions += u64::from(fate.recovers_at_execute());
        self.counts.repeats += u64::from(record.repeat);
        let branches = &mut self.counts.branches;
        branches.retired += u64::from(record.branch.is_some());
        match fate {
            PredictionOutcome::Predicted | PredictionOutcome::WrongPath => {}
            PredictionOutcome::DecodeRedirect => branches.decode_redirects += 1,
            PredictionOutcome::WrongDirection => branches.wrong_direction += 1,
            PredictionOutcome::WrongIndirect => branches.wrong_indirect += 1,
            PredictionOutcome::WrongReturn => branches.wrong_return += 1,
            PredictionOutcome::Barrier => branches.trace_redirects += u64::from(record.redirects),
        }
    }

    /// The counts alone.
    pub fn totals(&self, now: Cycle, code: &CodeTable) -> CoreResults {
        CoreResults {
            cycles: now - self.start,
            fallbacks: (self.costs.iter().zip(code.all()))
                .filter(|(_, code)| code.fallback)
                .map(|(cost, _)| cost.executions)
                .sum(),
            ..self.counts.clone()
        }
    }

    pub fn results(&self, now: Cycle, code: &CodeTable) -> CoreResults {
        let cycles = now - self.start;
        let names = QUEUES
            .map(str::to_owned)
            .into_iter()
            .chain((0..).map(|number| format!("scheduler_{number}")));
        let describe = |(gauge, name): (&Gauge, String)| QueueOccupancy {
            name,
            capacity: gauge.capacity.into(),
            entry_cycles: gauge.entry_cycles,
            full_cycles: gauge.full_cycles,
            cycles,
        };
        let by_code = || self.costs.iter().zip(code.all());
        CoreResults {
            queues: self
                .queues
                .iter()
                .chain(&self.schedulers)
                .zip(names)
                .map(describe)
                .collect(),
            waits: self.waits.values().copied().collect(),
            costliest: self.costliest(by_code().map(|(cost, code)| (code.pc, cost))),
            ..self.totals(now, code)
        }
    }

    /// Adds up the versions of each address.
    fn costliest<'a>(
        &self,
        costs: impl Iterator<Item = (u64, &'a InstructionCost)>,
    ) -> Vec<InstructionCost> {
        let mut by_address = BTreeMap::new();
        for (pc, cost) in costs.filter(|(_, cost)| **cost != InstructionCost::default()) {
            let sum = by_address.entry(pc).or_insert(InstructionCost {
                pc,
                ..InstructionCost::default()
            });
            sum.executions += cost.executions;
            sum.cycles += cost.cycles;
            sum.load_misses += cost.load_misses;
            sum.mispredictions += cost.mispredictions;
        }
        let mut costliest: Vec<_> = by_address.into_values().collect();
        costliest.sort_by_key(|cost| Reverse(cost.cycles));
        costliest.truncate(self.top);
        costliest
    }
}
