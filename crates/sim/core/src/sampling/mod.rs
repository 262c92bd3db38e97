//! Estimates a long run from short regions of it, in one pass.
//!
//! The stream is cut into stretches, and one region at a random place in each stands for it.
//! Between the regions only the caches follow the program. Stretches grow with the square root of
//! their position, so a longer stream gets more regions and a smaller share of detail, and its
//! length need not be known.

mod source;

use std::collections::BTreeMap;

use crate::arithmetic::{add, add_all};
use crate::config::WhenFinished;
use crate::line::scramble;
use crate::policy::Policies;
use crate::results::{Cause, Failure, InstructionCost, Progress, Results, Sample};
use crate::{Config, ConfigError, Simulation, Workload};
use source::Source;

/// The start, where everything is cold and changes fast, is measured whole.
const OPENING: u64 = 200_000;
/// Before each region, these instructions train the predictors and the first levels.
const WARM_UP: u64 = 16_000;
/// Then these fill the pipeline and the queues, and use up what was prefetched in no time.
const TIMED_WARM_UP: u64 = 4_000;
const REGION: u64 = 4_000;
const WINDOW: u64 = WARM_UP + TIMED_WARM_UP + REGION;
/// A stretch is this many times the square root of its position: 200 million instructions get
/// 700 regions.
const SPACING: u64 = 40;

/// One core, ready for a sampled run.
pub struct Sampler {
    simulation: Simulation,
    source: Source,
    config: Config,
}

/// A region's results, and the instructions that they stand for.
struct Stretch {
    region: Results,
    instructions: u64,
}

/// The weighted sum of the stretches so far.
#[derive(Default)]
struct Estimate {
    results: Option<Results>,
    costs: BTreeMap<u64, InstructionCost>,
    sample: Sample,
    variance: f64,
    last_cycles_an_instruction: f64,
}

impl Sampler {
    /// Checks the configuration. `policies` are as for [`Simulation::with_policies`].
    pub fn new(
        config: &Config,
        workload: Workload,
        policies: &Policies,
    ) -> Result<Self, ConfigError> {
        let run = &config.run;
        for (name, value) in [
            ("run.interval", run.interval),
            ("run.lookahead", run.lookahead.into()),
        ] {
            if value != 0 {
                let problem = "it needs every instruction; leave it out, or do not sample";
                return Err(ConfigError::new(name, problem));
            }
        }
        config.validate()?;
        let warm_up = run.warm_up + run.timed_warm_up;
        let end = warm_up.saturating_add(workload.limit.unwrap_or(u64::MAX));
        let source = Source::new(workload.stream, end, config);
        let windows = Workload {
            stream: Box::new(source.clone()),
            limit: None,
            ..workload
        };
        let mut of_windows = config.clone();
        (of_windows.run.when_finished, of_windows.run.top) = (WhenFinished::Stop, u32::MAX);
        Ok(Self {
            simulation: Simulation::with_policies(&of_windows, vec![windows], policies)?,
            source,
            config: config.clone(),
        })
    }

    /// Runs to the end. The instructions are exact, and every other count is an estimate.
    pub fn run(mut self, mut progress: impl FnMut(Progress)) -> Result<Results, Box<Failure>> {
        let mut estimate = Estimate::default();
        let outcome = self.measure(&mut estimate, &mut progress);
        let results = estimate.into_results(self.config.run.top as usize);
        match outcome {
            Ok(()) => Ok(results),
            Err(cause) => Err(Box::new(Failure { cause, results })),
        }
    }

    fn measure(
        &mut self,
        estimate: &mut Estimate,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(), Cause> {
        let run = self.config.run.clone();
        let region = self.window(run.warm_up, run.timed_warm_up, OPENING)?;
        let mut last = Stretch {
            instructions: region.cores[0].instructions,
            region,
        };
        while !self.source.has_ended() {
            let start = self.source.position();
            let length = (SPACING * start.isqrt()).max(2 * WINDOW);
            let before = scramble(start ^ scramble(run.seed)) % (length - WINDOW);
            self.source.pass(before, &mut self.simulation)?;
            let region = self.window(WARM_UP, TIMED_WARM_UP, REGION)?;
            (self.source).pass(length - WINDOW - before, &mut self.simulation)?;
            let instructions = self.source.position() - start;
            if region.cores[0].instructions == REGION {
                estimate.add(std::mem::replace(
                    &mut last,
                    Stretch {
                        region,
                        instructions,
                    },
                ));
            } else {
                // The stream ended before this stretch's region did.
                last.instructions += instructions;
            }
            progress(Progress {
                instructions: self.source.position(),
                cycles: 0,
            });
        }
        estimate.add(last);
        Ok(())
    }

    fn window(&mut self, warm_up: u64, timed: u64, measured: u64) -> Result<Results, Cause> {
        self.source.open(warm_up + timed + measured);
        self.simulation.run_on(warm_up, timed)
    }
}

impl Estimate {
    fn add(
        &mut self,
        Stretch {
            region,
            instructions,
        }: Stretch,
    ) {
        let core = &region.cores[0];
        let measured = core.instructions.max(1) as f64;
        let weight = instructions.max(1) as f64 / measured;
        // Neighbours differ by both their errors, and by any drift, which makes this cautious.
        let cycles_an_instruction = core.cycles as f64 / measured;
        let last = std::mem::replace(&mut self.last_cycles_an_instruction, cycles_an_instruction);
        let unseen = (instructions - core.instructions) as f64;
        self.variance += (unseen * (cycles_an_instruction - last)).powi(2) / 2.0;
        self.sample.regions += 1;
        self.sample.instructions += core.instructions;
        for cost in &core.costliest {
            let sum = self.costs.entry(cost.pc).or_default();
            sum.pc = cost.pc;
            add(&mut sum.cycles, cost.cycles, weight);
            add(&mut sum.executions, cost.executions, weight);
            add(&mut sum.load_misses, cost.load_misses, weight);
            add(&mut sum.mispredictions, cost.mispredictions, weight);
        }
        // The first is counted once as it is.
        let weight = weight - f64::from(self.results.is_none());
        let sum = self.results.get_or_insert_with(|| region.clone());
        sum.cores[0].add(core, weight);
        add_all(&mut sum.policy_counters, &region.policy_counters, weight);
    }

    fn into_results(self, top: usize) -> Results {
        let mut results = self.results.unwrap_or_else(|| Results {
            cores: vec![Default::default()],
            ..Results::default()
        });
        let core = &mut results.cores[0];
        core.costliest = self.costs.into_values().collect();
        (core.costliest).sort_by_key(|cost| std::cmp::Reverse(cost.cycles));
        core.costliest.truncate(top);
        (results.cycles, results.dram) = (core.cycles, core.dram);
        // Student's t at 97.5%, by the first terms of its series.
        let freedom = self.sample.regions.saturating_sub(1).max(1) as f64;
        let t = 1.96 + 2.37 / freedom + 2.82 / freedom.powi(2);
        results.sample = Some(Sample {
            cycles_error: (t * self.variance.sqrt()).round() as u64,
            ..self.sample
        });
        results
    }
}
