//! Estimates a long run from short regions of it, in one pass.
//!
//! The stream is cut into stretches, and one region at a random place in each stands for it.
//! Between the regions only the caches and predictors follow the program. Stretches grow with the square root of
//! their position, so a longer stream gets more regions and a smaller share of detail, and its
//! length need not be known. At the end the regions are [weighted](weights) to match the whole.

mod branches;
mod estimate;
mod profile;
mod source;
mod weights;

use crate::config::WhenFinished;
use crate::line::scramble;
use crate::policy::Policies;
use crate::results::{Cause, Failure, Progress, Results};
use crate::{Config, ConfigError, Simulation, Workload};
use estimate::Estimate;
use profile::{Profile, with_mispredictions};
use source::Source;

/// The start, where everything is cold and changes fast, is measured whole.
const OPENING: u64 = 200_000;
/// Before each region, these instructions warm the first levels and the micro-op cache.
const WARM_UP: u64 = 8_000;
/// Then these fill the pipeline and the queues, and use up what was prefetched in no time.
const TIMED_WARM_UP: u64 = 4_000;
const REGION: u64 = 4_000;
const WINDOW: u64 = WARM_UP + TIMED_WARM_UP + REGION;
/// A stretch is this many times the square root of its position: 200 million instructions get
/// 550 regions.
const SPACING: u64 = 50;
/// So many regions follow the opening without a gap, so that there are some to stand for a short rest.
const FIRST_REGIONS: usize = 4;

/// One core, ready for a sampled run.
pub struct Sampler {
    simulation: Simulation,
    source: Source,
    config: Config,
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
        let run = &self.config.run;
        let (opening, mut outcome) = self.window(run.warm_up, run.timed_warm_up, OPENING);
        let mut estimate = Estimate::new(opening, self.profile());
        self.source.end_opening();
        self.simulation.cores[0].count_repeats = true;
        while outcome.is_ok() && !self.source.has_ended() {
            outcome = self.stretch(&mut estimate);
            progress(Progress {
                instructions: self.source.position() - self.source.uncounted(),
                cycles: 0,
            });
        }
        let mut results = estimate.into_results(self.profile(), self.config.run.top as usize);
        let instructions = &mut results.cores[0].instructions;
        *instructions = instructions.saturating_sub(self.source.uncounted());
        match outcome {
            Ok(()) => Ok(results),
            Err(cause) => Err(Box::new(Failure { cause, results })),
        }
    }

    fn stretch(&mut self, estimate: &mut Estimate) -> Result<(), Cause> {
        let start = self.source.position();
        let (before, after, warm_up, timed) = if estimate.regions() < FIRST_REGIONS {
            (0, 0, 0, 0)
        } else {
            let between = (SPACING * start.isqrt()).max(2 * WINDOW) - WINDOW;
            let before = scramble(start ^ scramble(self.config.run.seed)) % between;
            (before, between - before, WARM_UP, TIMED_WARM_UP)
        };
        self.source.pass(before, &mut self.simulation)?;
        let (region, outcome) = self.window(warm_up, timed, REGION);
        outcome?;
        let profile = self.source.profile_of_region();
        self.source.pass(after, &mut self.simulation)?;
        let (instructions, measured) =
            (self.source.position() - start, region.cores[0].instructions);
        // The stream may have ended before the region did.
        match measured == REGION || measured == instructions && measured > 0 {
            true => estimate.add(instructions, region, profile),
            false => estimate.extend(instructions),
        }
        Ok(())
    }

    fn profile(&self) -> Profile {
        let predictors = &self.simulation.cores[0].front_end.predictors;
        with_mispredictions(self.source.profile(), predictors.mispredictions)
    }

    fn window(&mut self, warm_up: u64, timed: u64, measured: u64) -> (Results, Result<(), Cause>) {
        self.source.open(warm_up + timed, measured);
        self.simulation.run_on(warm_up, timed)
    }
}
