//! Runs the cores and their memory, and jumps over cycles in which nothing happens.
//!
//! Until the shared levels next act, no core can affect another. So each runs through such a
//! stretch in one turn, which gives the same results as going cycle by cycle, and keeps its state
//! in the host's caches meanwhile.

use std::ops::Range;

use crate::config::{Run, WhenFinished};
use crate::line::Space;
use crate::memory::Memory;
use crate::path::{Cues, Lookahead};
use crate::pipeline::Core;
use crate::policy::{Branch, Kind, Policies};
use crate::results::{Cause, Failure, Progress, Results};
use crate::statistics::PolicyLedger;
use crate::{Config, ConfigError, Cycle, NEVER, Script, Workload, set_bits};

/// In the untimed warm-up the cores take turns of this many instructions.
const WARM_UP_TURN: u32 = 256;
/// How much work lies between two reports of progress: instructions in the untimed warm-up, and
/// cycles of single cores after it.
const WORK_BETWEEN_REPORTS: u32 = 1 << 16;

/// Cores, ready to run. Equal configurations and streams give equal results.
pub struct Simulation {
    run: Run,
    pub(crate) cores: Vec<Core>,
    /// Apart from the cores, because the shared cache's policy may consult them all.
    paths: Vec<Lookahead>,
    pub(crate) memory: Memory,
    /// The workloads' numbers for the address spaces.
    address_spaces: Vec<u64>,
    shared_policy: PolicyLedger,
    waits: bool,
    now: Cycle,
    /// The least time in which a core's action reaches the shared levels.
    longest_turn: Cycle,
    /// When each core next has something to do. For a running core that is at the latest its
    /// watchdog's deadline.
    next_ticks: Vec<Cycle>,
    finished: usize,
    work_since_report: u32,
    /// Tests set this, to show that neither jumps nor turns change anything.
    pub(crate) cycle_by_cycle: bool,
}

impl Simulation {
    /// A core for each workload, with the policies that ship.
    pub fn new(config: &Config, workloads: Vec<Workload>) -> Result<Self, ConfigError> {
        Self::with_policies(config, workloads, &Policies::default())
    }

    /// A core for each workload. The configuration's policies are looked up in `policies`.
    pub fn with_policies(
        config: &Config,
        workloads: Vec<Workload>,
        policies: &Policies,
    ) -> Result<Self, ConfigError> {
        config.validate()?;
        config.validate_for(workloads.len())?;
        policies.check(config)?;
        let (mut cores, mut paths, mut spaces, mut address_spaces) =
            (vec![], vec![], vec![], vec![]);
        for (number, workload) in workloads.into_iter().enumerate() {
            let known = address_spaces
                .iter()
                .position(|&space| space == workload.address_space);
            let space = Space(known.unwrap_or(address_spaces.len()) as u8);
            if known.is_none() {
                address_spaces.push(workload.address_space);
            }
            spaces.push(space);
            cores.push(Core::new(number, config, policies, workload.limit)?);
            paths.push(Lookahead::new(workload.stream, space, config));
        }
        Ok(Self {
            run: config.run.clone(),
            longest_turn: match config.run.when_finished {
                WhenFinished::Stop | WhenFinished::KeepRunning => config.l2.cycles.into(),
                // A finish ends the others' measurements at once.
                WhenFinished::EndRun => 1,
            },
            next_ticks: vec![0; cores.len()],
            finished: 0,
            cores,
            paths,
            memory: Memory::new(config, policies, &spaces)?,
            address_spaces,
            shared_policy: PolicyLedger::new([("llc", &config.llc.replacement)]),
            waits: config.threads.wait,
            now: 0,
            work_since_report: 0,
            cycle_by_cycle: false,
        })
    }

    /// Makes the threads wait for each other by these scripts, one a core, unless `threads.wait` is
    /// off.
    #[must_use]
    pub fn with_scripts(mut self, scripts: impl IntoIterator<Item = Script>) -> Self {
        for (path, script) in self.paths.iter_mut().zip(scripts).filter(|_| self.waits) {
            *path.cues() = Cues::new(script);
        }
        self
    }

    /// Runs to the end. `progress` is called many times a second, and once more at the end.
    pub fn run(self, mut progress: impl FnMut(Progress)) -> Result<Results, Box<Failure>> {
        // Not generic, so that the model is compiled with this crate's optimisation.
        self.run_reporting(&mut progress)
    }

    fn run_reporting(
        mut self,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Results, Box<Failure>> {
        self.warm_up(progress);
        let outcome = self.clock(progress);
        self.report(progress);
        let results = self.take_results();
        match outcome {
            Ok(()) => Ok(results),
            Err(cause) => Err(Box::new(Failure { cause, results })),
        }
    }

    /// Runs a lone core up to the next end of its stream, and measures what follows the two
    /// warm-ups. Predictors, caches and the requests in flight carry over from the last such run.
    pub(crate) fn run_on(
        &mut self,
        warm_up: u64,
        timed_warm_up: u64,
    ) -> (Results, Result<(), Cause>) {
        let rewound = (self.paths[0].rewind()).map_err(|error| Cause::Stream { core: 0, error });
        self.cores[0].reopen(self.now, warm_up + timed_warm_up);
        (self.run.warm_up, self.finished, self.next_ticks[0]) = (warm_up, 0, self.now);
        self.memory.wake(0);
        self.warm_up(&mut |_| {});
        let outcome = rewound.and_then(|_| self.clock(&mut |_| {}));
        (self.take_results(), outcome)
    }

    /// Shows one access of a lone core to its caches, in no time.
    #[inline]
    pub(crate) fn warm_caches(&mut self, kind: Kind, address: u64, pc: u64) {
        let line = self.paths[0].line(address);
        self.memory.warm(0, kind, line, pc, &self.paths);
    }

    /// Likewise one branch to its predictors.
    #[inline]
    pub(crate) fn warm_predictors(&mut self, branch: Branch, fall_through: u64, is_steady: bool) {
        (self.cores[0].front_end.predictors).warm(branch, fall_through, is_steady, &self.paths[0]);
    }

    pub(crate) fn warm_up(&mut self, progress: &mut dyn FnMut(Progress)) {
        let mut any = true;
        while std::mem::take(&mut any) {
            for core in &mut self.cores {
                for _ in 0..WARM_UP_TURN {
                    if core.done() == self.run.warm_up
                        || !core.warm(self.run.warm_up, &mut self.memory, &mut self.paths)
                    {
                        break;
                    }
                    any = true;
                    self.work_since_report += 1;
                }
            }
            if self.work_since_report >= WORK_BETWEEN_REPORTS {
                self.report(progress);
            }
        }
        for (core, path) in self.cores.iter_mut().zip(&self.paths) {
            core.start(self.now, &mut self.memory, path);
        }
    }

    pub(crate) fn clock(&mut self, progress: &mut dyn FnMut(Progress)) -> Result<(), Cause> {
        let finishes_needed = self.run.when_finished.finishes_needed(self.cores.len());
        // When each core or its caches next have something to do.
        let mut next_cycles = vec![self.now; self.cores.len()];
        loop {
            let start = self.now;
            let woken = self.memory.advance_shared(start, &self.paths);
            set_bits(woken).for_each(|number| next_cycles[number] = start);
            let length = if self.cycle_by_cycle {
                1
            } else {
                self.longest_turn
            };
            let end = self.memory.next_shared_cycle().min(start + length);
            let mut soonest = NEVER;
            for (number, next) in next_cycles.iter_mut().enumerate() {
                if *next < end {
                    *next = self.take_turn(number, *next..end)?;
                }
                soonest = soonest.min(*next);
            }
            if self.finished >= finishes_needed {
                return Ok(());
            }
            self.now = soonest.min(self.memory.next_shared_cycle());
            if self.work_since_report >= WORK_BETWEEN_REPORTS {
                self.report(progress);
            }
        }
    }

    /// Runs a core and its own caches, and returns when they next have something to do. A finish
    /// or a failure moves the clock on to its cycle, where the run may end.
    fn take_turn(&mut self, number: usize, cycles: Range<Cycle>) -> Result<Cycle, Cause> {
        let (core, next_tick) = (&mut self.cores[number], &mut self.next_ticks[number]);
        let mut now = cycles.start;
        while now < cycles.end {
            let woken = self.memory.advance_private(number, now, &self.paths);
            if *next_tick == now || *next_tick != NEVER && (woken || self.cycle_by_cycle) {
                // One with a limit of 0 has finished before its first cycle.
                let was_counted = core.is_finished() && now > 0;
                let outcome = core.tick(now, woken, &mut self.memory, &mut self.paths[number]);
                *next_tick = outcome.inspect_err(|_| self.now = now)?;
                if core.is_finished() && !was_counted {
                    self.finished += 1;
                    self.now = self.now.max(now);
                }
                self.work_since_report += 1;
            }
            now = if self.cycle_by_cycle {
                now + 1
            } else {
                self.memory.next_private_cycle(number).min(*next_tick)
            };
        }
        Ok(now)
    }

    fn report(&mut self, progress: &mut dyn FnMut(Progress)) {
        self.work_since_report = 0;
        progress(Progress {
            instructions: self.cores.iter().map(Core::done).sum(),
            cycles: self.now,
        });
    }

    fn take_results(&mut self) -> Results {
        let start = self
            .cores
            .iter()
            .filter_map(|core| core.measured_since)
            .min();
        let (at_start, at_end) = self.memory.shared_counters();
        self.shared_policy.restart(vec![at_start.clone()]);
        let cores = self.cores.iter_mut().zip(&self.paths);
        let cores: Vec<_> = cores
            .map(|(core, path)| core.take_results(self.now, &mut self.memory, path))
            .collect();
        Results {
            cycles: self.now.saturating_sub(start.unwrap_or(NEVER)),
            dram: cores.iter().map(|core| core.dram).sum(),
            cores,
            policy_counters: self.shared_policy.growth(vec![at_end]),
            bouncing_lines: self
                .memory
                .bouncing_lines(&self.address_spaces, self.run.top as usize),
            sample: None,
        }
    }
}
