//! A sampled run against the whole one.

use super::*;
use crate::Sampler;
use crate::line::scramble;
use crate::policy::Policies;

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
