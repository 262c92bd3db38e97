//! Whatever the configuration, every core retires exactly its instructions, the same way each time.

use fastrand::Rng;

use super::*;
use crate::Script;
use crate::config::{MAX_CORES, WhenFinished};

/// A random configuration, and programs of unequal length in a few address spaces.
struct Case {
    seed: u64,
    config: Config,
    cores: Vec<(Program, u64, Option<u64>)>,
    scripts: Vec<Script>,
}

impl Case {
    fn new(seed: u64, cores: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let config = random::config(rng, [100, 50, 20, 5][seed as usize % 4]);
        let core = |_| {
            let steps = rng.u64(100..600);
            (
                random::program(rng, steps),
                rng.u64(..3),
                rng.bool().then(|| rng.u64(..400)),
            )
        };
        Self {
            seed,
            config,
            cores: (0..cores).map(core).collect(),
            scripts: (0..cores)
                .map(|_| random::script(rng, 600, cores))
                .collect(),
        }
    }

    fn simulation(&self) -> Simulation {
        let workloads = self
            .cores
            .iter()
            .map(|(program, space, limit)| program.stream().into_workload(*space, *limit))
            .collect();
        Simulation::new(&self.config, workloads)
            .unwrap()
            .with_scripts(self.scripts.clone())
    }

    fn run(&self) -> Results {
        let outcome = self.simulation().run(|_| {});
        outcome.unwrap_or_else(|failure| panic!("seed {}: {failure}", self.seed))
    }

    fn check(&self) -> Results {
        let (run, seed, results) = (&self.config.run, self.seed, self.run());
        for (core, (program, _, limit)) in results.cores.iter().zip(&self.cores) {
            let counted = program
                .steps
                .iter()
                .filter(|(step, _)| run.count_repeats || !step.repeat)
                .count() as u64;
            let measured = counted
                .saturating_sub(run.warm_up + run.timed_warm_up)
                .min(limit.unwrap_or(u64::MAX));
            assert_eq!(
                (core.instructions, core.finished),
                (measured, true),
                "seed {seed}"
            );

            let retired = core.instructions + if run.count_repeats { 0 } else { core.repeats };
            let costs = core.costliest.iter();
            assert_eq!(
                costs.clone().map(|cost| cost.executions).sum::<u64>(),
                retired,
                "seed {seed}"
            );
            assert_eq!(
                costs.map(|cost| cost.cycles).sum::<u64>(),
                core.cycles,
                "seed {seed}"
            );
            let slots = core.cycles * u64::from(self.config.back_end.rename_width);
            assert_eq!(core.top_down.slots(), slots, "seed {seed}");
            for queue in &core.queues {
                assert!(
                    queue.entry_cycles <= queue.capacity * core.cycles,
                    "seed {seed}: {queue:?}"
                );
            }
            let waited: u64 = core.waits.iter().map(|cost| cost.cycles).sum();
            assert!(
                waited == core.waiting.cycles && waited <= core.cycles,
                "seed {seed}"
            );
        }
        results
    }
}

/// `WAKELINE_SIM_SEEDS` multiplies the number of seeds, for a longer search.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("WAKELINE_SIM_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

#[test]
fn random_configurations_down_to_one_entry_queues_finish() {
    let mut all = Vec::new();
    for cores in [2, 4, 8] {
        for seed in seeds(12) {
            all.extend(
                Case::new(seed + ((cores as u64) << 32), cores)
                    .check()
                    .cores,
            );
        }
    }
    let waits = |core: &CoreResults| [core.waiting.cycles, core.waiting.broken, core.tlb.walks];
    for kind in 0..3 {
        assert!(
            all.iter().filter(|core| waits(core)[kind] > 0).count() > 10,
            "{kind}"
        );
    }
}

#[test]
fn the_most_cores_finish_on_each_preset() {
    for preset in Config::PRESETS {
        let mut case = Case::new(3, MAX_CORES);
        case.config = with(Config::preset(preset).unwrap(), "run.top=1000");
        case.check();
    }
}

#[test]
fn copies_of_a_memory_bound_program_advance_together() {
    let chase = Program::looping(300, |program, turn| {
        program
            .load(DATA + (crate::line::scramble(turn) >> 40), &[A], &[A])
            .store(DATA + turn * LINE, &[]);
    });
    let alone = run(&golden_cove(""), &chase).cycles;
    for cores in [2, 4, 8] {
        let results = run_all(
            &golden_cove(""),
            (0..cores).map(|space| chase.workload(space)).collect(),
        );
        for core in results.cores {
            assert_eq!(core.instructions, 900);
            assert!(core.cycles > alone && core.cycles > results.cycles * 9 / 10);
        }
    }
}

#[test]
fn neither_a_second_run_nor_the_depth_of_the_lookahead_changes_a_statistic() {
    for seed in seeds(8) {
        let mut case = Case::new(seed, 1 + seed as usize % 3);
        let first = case.run();
        for depth in [0, 1, 1000] {
            case.config.run.lookahead = depth;
            assert_eq!(case.run(), first, "seed {seed}, depth {depth}");
        }
    }
}

#[test]
fn jumping_over_cycles_and_taking_turns_change_no_statistic() {
    for seed in seeds(8) {
        let case = Case::new(seed, 3);
        let mut every_cycle = case.simulation();
        every_cycle.cycle_by_cycle = true;
        assert_eq!(every_cycle.run(|_| {}).unwrap(), case.run(), "seed {seed}");
    }
}

#[test]
fn the_caches_obey_mesi_wherever_a_run_stops() {
    let mut shared_lines = 0;
    for seed in seeds(16) {
        let mut case = Case::new(seed, 4);
        case.config.run.when_finished = WhenFinished::EndRun;
        case.config.perfect.l2 = false;
        // Scarab's warm-up fills the first level and not the second.
        case.config.run.as_scarab = false;
        let mut simulation = case.simulation();
        simulation.warm_up(&mut |_| {});
        simulation.memory.check_coherence();
        simulation.clock(&mut |_| {}).unwrap();
        shared_lines += simulation.memory.check_coherence();
    }
    assert!(shared_lines > 20);
}
