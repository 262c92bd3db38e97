//! Runs some cores' traces under one configuration, or under several at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use wakeline_sim::cache_only::CacheOnly;
use wakeline_sim::policy::Policies;
use wakeline_sim::results::{Cause, Progress, Results};
use wakeline_sim::{Config, InstructionStream, Sampler, Simulation, Workload};

use crate::error::Error;
use crate::feed::Feed;
use crate::journal::Journal;
use crate::placement::{Assignment, fingerprint};
use crate::tape::{Pace, Playback, Tape};
use crate::threads::Waits;

/// So many configurations share a decoding. Each takes a thread, and its caches' memory.
const SIMULTANEOUS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Timed,
    Sampled,
    CacheOnly,
}

/// One simulation of a mix.
pub struct Job {
    pub config: Config,
    /// By the cores' numbers.
    pub limits: Vec<Option<u64>>,
}

impl Job {
    /// The most instructions that a core runs before it finishes.
    fn longest_run(&self) -> u64 {
        let limit = self.limits.iter().map(|it| it.unwrap_or(u64::MAX)).max();
        (limit.unwrap_or(0)).saturating_add(self.config.run.warm_up + self.config.run.timed_warm_up)
    }

    /// Whether instructions become Scarab's micro-ops.
    fn as_scarab(&self) -> bool {
        self.config.run.as_scarab
    }
}

/// The results, in the order of the cores' numbers, and why they are only those so far, if they are.
pub type Outcome = (Results, Option<String>);

/// What all of a command's simulations have in common.
#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub mode: Mode,
    pub journal: &'a Journal,
    /// Is told how many more instructions are done.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

/// Cores in the order that the model has them. Ties for the shared levels and the places of pages
/// follow that order, so it comes from what the traces hold, and not from how they were named.
pub struct Mix {
    cores: Vec<Assignment>,
    pub waits: Waits,
}

impl Mix {
    pub fn new(mut cores: Vec<Assignment>, jobs: &[Job], mode: Mode) -> Self {
        let limits = &jobs[0].limits;
        let mut programs = BTreeMap::<_, (u64, Vec<_>)>::new();
        for core in &cores {
            let program = programs.entry(core.address_space).or_default();
            program.0 = program.0.wrapping_add(fingerprint(core.streams.iter()));
            program.1.push((
                limits[core.number],
                core.selection.skip,
                core.selection.take,
            ));
            program.1.sort_unstable();
        }
        cores.sort_by_key(|core| {
            let thread = core.streams[0].thread();
            (&programs[&core.address_space], core.address_space, thread)
        });
        let waiting = jobs
            .iter()
            .filter(|job| job.config.threads.wait && mode == Mode::Timed);
        let waits = waiting
            .map(Job::longest_run)
            .max()
            .map(|most| Waits::find(&cores, most));
        Self {
            cores,
            waits: waits.unwrap_or_default(),
        }
    }

    pub fn run(&self, jobs: &[Job], bench: Bench) -> Result<Vec<Outcome>, Error> {
        let mut outcomes = Vec::new();
        let alike = jobs.chunk_by(|one, other| one.as_scarab() == other.as_scarab());
        for jobs in alike.flat_map(|jobs| jobs.chunks(SIMULTANEOUS)) {
            match jobs {
                [job] => {
                    let feed =
                        |core| Box::new(Feed::new(core, bench.journal, job.as_scarab())) as _;
                    outcomes.push(self.simulate(
                        job,
                        self.cores.iter().map(feed).collect(),
                        bench,
                    )?);
                }
                _ => outcomes.extend(self.run_together(jobs, bench)?),
            }
        }
        Ok(outcomes)
    }

    fn run_together(&self, jobs: &[Job], bench: Bench) -> Result<Vec<Outcome>, Error> {
        let tapes = Vec::from_iter(self.cores.iter().map(|core| {
            let (core, journal, as_scarab) =
                (core.clone(), bench.journal.clone(), jobs[0].as_scarab());
            let open = Box::new(move || Box::new(Feed::new(&core, &journal, as_scarab)) as _);
            Arc::new(Tape::new(
                open,
                bench.mode != Mode::CacheOnly,
                self.cores.len(),
            ))
        }));
        std::thread::scope(|scope| {
            let start = |(job, runner)| {
                let tapes = &tapes;
                std::thread::Builder::new().spawn_scoped(scope, move || {
                    let playback = |tape| Box::new(Playback::new(tape, &runner)) as _;
                    self.simulate(job, tapes.iter().map(playback).collect(), bench)
                })
            };
            let threads = Vec::from_iter(jobs.iter().zip(Pace::runners(jobs.len())).map(start));
            let outcomes = threads.into_iter().map(|thread| {
                let thread = thread.map_err(|error| {
                    Error::new(format_args!(
                        "cannot start a thread: {error}; sweep fewer values"
                    ))
                })?;
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            outcomes.collect()
        })
    }

    fn simulate(
        &self,
        Job { config, limits }: &Job,
        streams: Vec<Box<dyn InstructionStream>>,
        bench: Bench,
    ) -> Result<Outcome, Error> {
        let mut workloads =
            Vec::from_iter(
                self.cores
                    .iter()
                    .zip(streams)
                    .map(|(core, stream)| Workload {
                        stream,
                        address_space: core.address_space,
                        limit: limits[core.number],
                    }),
            );
        let mut shown = 0;
        let show = |now: Progress| {
            (bench.progress)(now.instructions.saturating_sub(shown));
            shown = shown.max(now.instructions);
        };
        let outcome = match bench.mode {
            Mode::Timed => Simulation::new(config, workloads)
                .map(|it| it.with_scripts(self.waits.scripts.clone()).run(show)),
            Mode::CacheOnly => CacheOnly::new(config, workloads).map(|it| it.run(show)),
            Mode::Sampled => Sampler::new(config, workloads.remove(0), &Policies::default())
                .map(|it| it.run(show)),
        };
        let (mut results, mut cause) = match outcome.map_err(Error::new)? {
            Ok(results) => (results, None),
            Err(failure) => (failure.results, Some(failure.cause)),
        };
        self.renumber(&mut results, cause.as_mut());
        Ok((results, cause.map(|cause| cause.to_string())))
    }

    /// From the model's order to the user's.
    fn renumber(&self, results: &mut Results, cause: Option<&mut Cause>) {
        let renumber = |core: &mut usize| *core = self.cores[*core].number;
        match cause {
            Some(Cause::Stalled(stall)) => renumber(&mut stall.core),
            Some(Cause::Stream { core, .. }) => renumber(core),
            None => {}
        }
        for line in &mut results.bouncing_lines {
            line.cores.iter_mut().for_each(renumber);
            line.cores.sort_unstable();
        }
        let numbers = self.cores.iter().map(|core| core.number);
        let by_number = BTreeMap::from_iter(numbers.zip(std::mem::take(&mut results.cores)));
        results.cores.extend(by_number.into_values());
    }
}
