//! Runs each program of a mix by itself, on the same machine, for its speed-up in the mix.

use std::collections::BTreeMap;

use rayon::prelude::*;
use wakeline_sim::config::WhenFinished;

use super::mix::{Bench, Job, Mix, Outcome};
use crate::error::Error;
use crate::placement::Assignment;

/// For each job and core, the cycles that its instructions took with only its own program running.
pub fn cycles(
    cores: &[Assignment],
    (jobs, outcomes): (&[Job], &[Outcome]),
    bench: Bench,
) -> Result<Vec<Vec<u64>>, Error> {
    let alone = |(job, (results, _)): (&Job, &Outcome)| {
        let mut config = job.config.clone();
        (config.run.when_finished, config.run.interval) = (WhenFinished::Stop, 0);
        // A core may have been stopped by another's finish.
        let limits = results.cores.iter().zip(&job.limits);
        let limits = limits.map(|(core, &limit)| {
            if core.finished {
                limit
            } else {
                Some(core.instructions)
            }
        });
        Job {
            config,
            limits: limits.collect(),
        }
    };
    let jobs = Vec::from_iter(jobs.iter().zip(outcomes).map(alone));
    let mut programs = BTreeMap::<_, Vec<_>>::new();
    for core in cores {
        programs.entry(core.address_space).or_default().push(core);
    }
    // Copies of a program run once.
    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for program in programs.into_values() {
        let work = Vec::from_iter(program.iter().map(|core| {
            let streams = Vec::from_iter(core.streams.iter().map(|it| (it.path(), it.thread())));
            let limits = Vec::from_iter(jobs.iter().map(|job| job.limits[core.number]));
            (streams, core.selection.skip, core.selection.take, limits)
        }));
        copies.entry(work).or_default().push(program);
    }
    let run = |copies: &Vec<Vec<&Assignment>>| {
        let cores = copies[0].iter().copied().cloned().collect();
        Mix::new(cores, &jobs, bench.mode).run(&jobs, bench)
    };
    let copies = Vec::from_iter(copies.into_values());
    let outcomes: Vec<_> = copies.par_iter().map(run).collect::<Result<_, _>>()?;
    let mut cycles = vec![vec![0; cores.len()]; jobs.len()];
    for (copies, outcomes) in copies.iter().zip(outcomes) {
        for (cycles, (results, failure)) in cycles.iter_mut().zip(outcomes) {
            if let Some(failure) = failure {
                return Err(Error::new(format_args!(
                    "in a program's run alone, {failure}"
                )));
            }
            for (core, results) in copies.iter().flat_map(|it| it.iter().zip(&results.cores)) {
                cycles[core.number] = results.cycles;
            }
        }
    }
    Ok(cycles)
}
