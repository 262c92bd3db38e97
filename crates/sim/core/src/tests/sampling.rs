//! A sampled run against the whole one.

use std::cell::Cell;
use std::rc::Rc;

use super::program::START;
use super::*;
use crate::Sampler;
use crate::line::scramble;
use crate::policy::{Branch, DirectionPredictor, Lookahead, Policies};

fn sample(config: &Config, program: &Program, limit: Option<u64>) -> Results {
    let workload = program.stream().into_workload(0, limit);
    let sampler = Sampler::new(config, workload, &Policies::default());
    sampler.unwrap().run(|_| {}).unwrap()
}

#[test]
fn a_short_run_is_measured_whole() {
    let program = random::program(&mut fastrand::Rng::with_seed(1), 3000);
    let config = golden_cove("run.warm_up=100 run.timed_warm_up=100");
    let sampled = sample(&config, &program, None);
    assert_eq!(sampled.cores[0], run(&config, &program));
    assert_eq!(sampled.sample.unwrap().cycles_error, 0);
}

/// The first phase's lines fit the caches, but one window touches few of them. So the estimate is
/// right only if the caches are kept warm between the windows.
#[test]
fn the_error_bar_covers_a_run_with_phases() {
    let program = Program::looping(250_000, |program, turn| {
        let lines = if turn < 150_000 { 12_000 } else { 16 };
        program.load(DATA + scramble(turn) % lines * LINE, &[A], &[A]);
        program.op(OpClass::Integer, &[B], &[B]);
        program.op(OpClass::Integer, &[B], &[B]);
    });
    let whole = run(&golden_cove(""), &program);
    let estimates = ["run.seed=0", "run.seed=1"].map(|seed| {
        let results = sample(&golden_cove(seed), &program, None);
        let (core, sample) = (&results.cores[0], results.sample.unwrap());
        assert_eq!(core.instructions, whole.instructions);
        assert!(sample.instructions < whole.instructions / 3, "{sample:?}");
        assert!(core.cycles.abs_diff(whole.cycles) <= sample.cycles_error);
        assert!(sample.cycles_error < whole.cycles / 5, "{sample:?}");
        assert_eq!(core.costliest[0].pc, whole.costliest[0].pc);
        core.cycles
    });
    assert_ne!(estimates[0], estimates[1]);
}

/// Each line is used again long after a window, and Scarab's own warm-up passes L2 by.
#[test]
fn the_second_level_stays_warm_on_scarabs_machine_too() {
    let program = Program::looping(250_000, |program, turn| {
        program.load(DATA + (turn / 2 + turn % 2 * 10_000) * LINE, &[], &[A]);
    });
    let config = golden_cove("run.as_scarab=true");
    let (sampled, whole) = (sample(&config, &program, None), run(&config, &program));
    assert!(sampled.cores[0].l2.misses.abs_diff(whole.l2.misses) < whole.l2.misses / 20);
}

#[test]
fn the_predictor_sees_the_branches_between_the_regions() {
    struct Counting(Rc<Cell<u64>>);
    impl DirectionPredictor for Counting {
        fn predict(&mut self, _: u64, _: &Lookahead) -> bool {
            false
        }

        fn update(&mut self, branch: Branch) {
            let is_counted = branch.kind == BranchKind::Conditional && branch.taken;
            self.0.set(self.0.get() + u64::from(is_counted));
        }
    }
    let program = Program::looping(100_000, |program, turn| {
        _ = program.skip_if(turn % 4 == 0, &[]).nops(3)
    });
    let (taken, mut policies) = (Rc::new(Cell::new(0)), Policies::default());
    let counter = Rc::clone(&taken);
    policies.add_predictor("counting", move |_| Box::new(Counting(Rc::clone(&counter))));
    let config = golden_cove("branch.predictor=counting");
    let sampler = Sampler::new(&config, program.workload(0), &policies).unwrap();
    let regions = sampler.run(|_| {}).unwrap().sample.unwrap().regions;
    // A branch that ends a window or a gap has no known target.
    assert!(
        (25_000 - 3 * regions..=25_000).contains(&taken.get()),
        "{taken:?}"
    );
}

#[test]
fn a_long_string_is_sampled_even_where_its_repeats_are_no_instructions() {
    let program = Program::of(|program| {
        for turn in 0..450_000 {
            program.op(OpClass::Multiply, &[A], &[A]).last().0.repeat =
                (260_001..410_000).contains(&turn);
            if !(260_000..409_999).contains(&turn) {
                program.branch(BranchKind::Jump, START);
            }
            program.pc = START;
        }
    });
    let config = golden_cove("run.count_repeats=false");
    let (sampled, whole) = (sample(&config, &program, None), run(&config, &program));
    assert_eq!(sampled.cores[0].instructions, whole.instructions);
    assert!(sampled.cores[0].cycles.abs_diff(whole.cycles) < whole.cycles / 20);
    assert_eq!(
        sample(&config, &program, Some(590_000)).cores[0].instructions,
        590_000
    );
}

#[test]
fn random_machines_sample_exactly_up_to_their_limit() {
    for seed in 0..3 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut config = random::config(rng, 20);
        (config.run.lookahead, config.run.interval) = (0, 0);
        let oracles = [
            &mut config.l1i,
            &mut config.l1d,
            &mut config.l2,
            &mut config.llc,
        ];
        oracles
            .into_iter()
            .for_each(|it| it.replacement = "lru".to_owned());
        let (program, limit) = (random::program(rng, 330_000), rng.u64(290_000..300_000));
        assert_eq!(
            sample(&config, &program, Some(limit)).cores[0].instructions,
            limit
        );
    }
}
