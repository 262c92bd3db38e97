//! Warm-up trains everything, and is in no statistic.

use super::*;
use crate::line::scramble;

#[test]
fn a_busy_warm_up_leaves_nothing_in_the_statistics_of_a_quiet_region() {
    let mut program = Program::looping(3000, |program, turn| {
        program.load(DATA + turn * LINE, &[A], &[A]);
        program.store(2 * DATA + (scramble(turn) >> 40) * LINE, &[A]);
    });
    // Long enough for the last requests to end.
    for _ in 0..400 {
        program.op(OpClass::Divide, &[A], &[A]);
    }
    let warm_up = program.len();
    program.nops(600);
    for kind in ["warm_up", "timed_warm_up"] {
        let policies = "llc.replacement=ship l2.replacement=drrip l1d.prefetcher=ip_stride";
        let caches = "perfect.l1d=false l2.bytes=64K llc.bytes=64K";
        let config = ideal(&format!("{policies} {caches} run.{kind}={warm_up}"));
        let results = run_all(&config, vec![program.workload(0)]);
        let core = &results.cores[0];
        assert_eq!(
            (results.cycles, results.dram),
            (core.cycles, Default::default())
        );
        assert_eq!([core.l1d, core.l2, core.llc], [Default::default(); 3]);
        let counters = core
            .policy_counters
            .values()
            .chain(results.policy_counters.values());
        assert_eq!(Vec::from_iter(counters), [&0; 5]);
    }
}

#[test]
fn the_untimed_warm_up_trains_prefetchers() {
    let program = Program::looping(120, |it, turn| _ = it.load(DATA + turn * LINE, &[A], &[A]));
    for level in ["l1d", "l2", "llc"] {
        let config = ideal(&format!(
            "perfect.l1d=false run.warm_up=200 {level}.prefetcher=stream"
        ));
        let llc = run(&config, &program).llc;
        assert_eq!((llc.misses, llc.useful_prefetches), (0, 0), "{level}");
    }
}

#[test]
fn intervals_are_the_results_that_shorter_runs_give() {
    let program = random::program(&mut fastrand::Rng::with_seed(1), 1000);
    let config = golden_cove("run.warm_up=50 run.timed_warm_up=50 l2.replacement=ship");
    let intervals = run(&with(config.clone(), "run.interval=250"), &program).intervals;
    assert_eq!(intervals.len(), 3);
    for (interval, limit) in intervals.into_iter().zip([250, 500, 750]) {
        let workload = program.stream().into_workload(0, Some(limit));
        let shorter = run_all(&config, vec![workload]).cores.remove(0);
        let expected = CoreResults {
            finished: false,
            queues: vec![],
            costliest: vec![],
            ..shorter
        };
        assert_eq!(interval, expected);
    }
}

#[test]
fn a_miss_takes_the_latencies_below_it() {
    let config = ideal("perfect.l1d=false perfect.llc=true");
    let core = steady(&config, |it, turn| {
        _ = it.load(DATA + turn * LINE, &[A], &[A])
    });
    assert_eq!(core.l1d.miss_latency(), Some(5.0 + 16.0 + 36.0));
    assert_eq!(core.l2.miss_latency(), Some(16.0 + 36.0));
}

#[test]
fn the_seed_moves_pages_and_nothing_else() {
    let program = Program::looping(4000, |it, turn| {
        _ = it.load(DATA + turn % 500 * 4096, &[A], &[A])
    });
    let outcome = |settings| run(&golden_cove(settings), &program);
    assert_eq!(outcome("run.seed=1"), outcome("run.seed=1"));
    assert_ne!(
        outcome("run.seed=1").l2.misses,
        outcome("run.seed=2").l2.misses
    );
    assert_eq!(
        outcome("dram.scatter_pages=false run.seed=1"),
        outcome("dram.scatter_pages=false")
    );
}
