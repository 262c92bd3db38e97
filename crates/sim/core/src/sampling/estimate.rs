//! The results of a whole run, as a weighted sum of its regions'.

use rustc_hash::FxHashMap;

use super::profile::{Profile, growth, with_mispredictions};
use super::weights::{Observation, calibrate};
use crate::arithmetic::{add, add_all};
use crate::results::{InstructionCost, Results, Sample};

pub(super) struct Estimate {
    /// Measured whole, so it stands for itself.
    opening: Results,
    after_opening: Profile,
    regions: Vec<Results>,
    observations: Vec<Observation>,
    /// Summed as they come, with their stretches' weights, because they are many.
    costs: FxHashMap<u64, InstructionCost>,
    /// Of the opening and all the stretches.
    instructions: u64,
}

impl Estimate {
    /// `profile` is the stream's up to the opening's end.
    pub fn new(mut opening: Results, profile: Profile) -> Self {
        let core = &mut opening.cores[0];
        Self {
            costs: core.costliest.drain(..).map(|it| (it.pc, it)).collect(),
            instructions: core.instructions,
            opening,
            after_opening: profile,
            regions: Vec::new(),
            observations: Vec::new(),
        }
    }

    pub fn regions(&self) -> usize {
        self.regions.len()
    }

    /// Adds a stretch of `instructions`, with its region and the profile of that.
    pub fn add(&mut self, instructions: u64, mut region: Results, profile: Profile) {
        let core = &mut region.cores[0];
        let measured = core.instructions as f64;
        let weight = instructions as f64 / measured;
        for cost in std::mem::take(&mut core.costliest) {
            let sum = self.costs.entry(cost.pc).or_default();
            sum.pc = cost.pc;
            add(&mut sum.cycles, cost.cycles, weight);
            add(&mut sum.executions, cost.executions, weight);
            add(&mut sum.load_misses, cost.load_misses, weight);
            add(&mut sum.mispredictions, cost.mispredictions, weight);
        }
        self.observations.push(Observation {
            weight: instructions as f64,
            features: with_mispredictions(profile, core.branches.mispredictions())
                .map(|count| count as f64 / measured),
            cycles: core.cycles as f64 / measured,
        });
        self.regions.push(region);
        self.instructions += instructions;
    }

    /// Adds instructions that have no region of their own to the last stretch.
    pub fn extend(&mut self, instructions: u64) {
        if let Some(last) = self.observations.last_mut() {
            last.weight += instructions as f64;
            self.instructions += instructions;
        }
    }

    /// `profile` is the whole stream's.
    pub fn into_results(mut self, profile: Profile, top: usize) -> Results {
        let variance = calibrate(
            &mut self.observations,
            growth(self.after_opening, profile).map(|count| count as f64),
        );
        let mut results = self.opening;
        let mut measured = results.cores[0].instructions;
        // The counts cannot go below 0 on the way, so the few negative weights come last.
        let mut parts = Vec::from_iter(self.observations.iter().zip(&self.regions));
        parts.sort_by_key(|(observation, _)| observation.weight < 0.0);
        for (observation, region) in parts {
            let core = &region.cores[0];
            let weight = observation.weight / core.instructions as f64;
            results.cores[0].add(core, weight);
            add_all(
                &mut results.policy_counters,
                &region.policy_counters,
                weight,
            );
            measured += core.instructions;
        }
        let core = &mut results.cores[0];
        core.instructions = self.instructions;
        core.costliest = self.costs.into_values().collect();
        let charged: u64 = core.costliest.iter().map(|cost| cost.cycles).sum();
        (core.costliest).sort_by_key(|cost| (std::cmp::Reverse(cost.cycles), cost.pc));
        core.costliest.truncate(top);
        if !self.regions.is_empty() {
            let scale = core.cycles as f64 / charged as f64;
            (core.costliest.iter_mut())
                .for_each(|it| it.cycles = (it.cycles as f64 * scale) as u64);
        }
        (results.cycles, results.dram) = (core.cycles, core.dram);
        // Student's t at 97.5%, by the first terms of its series.
        let freedom = self.regions.len().saturating_sub(1).max(1) as f64;
        let t = 1.96 + 2.37 / freedom + 2.82 / freedom.powi(2);
        results.sample = Some(Sample {
            regions: 1 + self.regions.len() as u64,
            instructions: measured,
            cycles_error: (t * variance.sqrt()).round() as u64,
        });
        results
    }
}
