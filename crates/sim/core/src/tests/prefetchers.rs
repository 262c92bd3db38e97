use super::*;
use crate::line::scramble;
use crate::policy::{Demand, Lookahead, Policies, Prefetcher, Prefetches};

fn walk(settings: &str, line: impl Fn(u64) -> u64) -> CoreResults {
    let config = with(ideal("perfect.l1d=false"), settings);
    steady(&config, |program, turn| {
        _ = program.load(DATA + line(turn) * LINE, &[A], &[A])
    })
}

#[test]
fn a_stream_brings_a_walk_up_or_down_into_its_level() {
    for (level, latency) in [("llc", 6 + 16 + 36), ("l2", 6 + 16)] {
        let settings = format!("{level}.prefetcher=stream");
        assert_eq!(walk(&settings, |turn| turn).cycles, latency * TURNS);
        assert_eq!(
            walk(&settings, |turn| 10_000 - turn).cycles,
            latency * TURNS
        );
    }
    let llc = walk("llc.prefetcher=stream", |turn| turn).llc;
    // The first 64 lines were asked for in the warm-up.
    assert_eq!(
        (llc.misses, llc.prefetches, llc.useful_prefetches),
        (0, TURNS, TURNS - 64)
    );
    assert_eq!(walk("", |turn| turn).llc.misses, TURNS);
}

#[test]
fn a_stream_starts_after_its_training() {
    let program = Program::looping(30, |program, turn| {
        program.load(DATA + turn * LINE, &[A], &[A]);
        for _ in 0..10 {
            program.op(OpClass::Divide, &[A], &[A]);
        }
    });
    for training in [2, 4, 9] {
        let settings = format!(
            "perfect.l1d=false llc.prefetcher=stream stream_prefetcher.training_misses={training}"
        );
        assert_eq!(run(&ideal(&settings), &program).llc.misses, training);
    }
}

#[test]
fn only_so_many_streams_are_followed() {
    let four_walks = |turn| turn % 4 * 100_000 + turn / 4;
    assert_eq!(
        walk(
            "llc.prefetcher=stream stream_prefetcher.streams=4",
            four_walks
        )
        .llc
        .misses,
        0
    );
    assert_eq!(
        walk(
            "llc.prefetcher=stream stream_prefetcher.streams=3",
            four_walks
        )
        .llc
        .misses,
        TURNS
    );
}

#[test]
fn random_misses_start_no_stream() {
    assert_eq!(
        walk("llc.prefetcher=stream", |turn| scramble(turn) >> 36)
            .llc
            .prefetches,
        0
    );
}

#[test]
fn next_line_overlaps_each_miss_with_the_one_before() {
    let cycles = |settings| walk(settings, |turn| turn).cycles as f64 / TURNS as f64;
    assert_eq!(cycles("perfect.l2=true l2.cycles=200"), 206.0);
    assert_near(
        cycles("perfect.l2=true l2.cycles=200 l1d.prefetcher=next_line"),
        206.0 / 2.0,
    );
}

#[test]
fn a_greedy_prefetcher_leaves_buffers_for_demand() {
    struct Greedy;
    impl Prefetcher for Greedy {
        fn observe(&mut self, demand: Demand, _: &Lookahead, prefetches: &mut Prefetches) {
            let granted = (1..)
                .take_while(|&ahead| prefetches.request(demand.line.offset(ahead)))
                .count();
            assert_eq!(granted, 32 - 4 - 1);
        }
    }
    let mut policies = Policies::default();
    policies.add_prefetcher("greedy", |_| Box::new(Greedy));
    let program = Program::of(|program| _ = program.load(DATA, &[], &[]));
    let config = ideal("perfect.l1d=false l1d.prefetcher=greedy");
    let simulation =
        Simulation::with_policies(&config, vec![program.workload(0)], &policies).unwrap();
    assert_eq!(simulation.run(|_| {}).unwrap().cores[0].l1d.prefetches, 27);
}

#[test]
fn ip_stride_follows_each_instruction_by_itself() {
    let config = |settings| {
        with(
            ideal("perfect.l1d=false perfect.l2=true l2.cycles=2"),
            settings,
        )
    };
    let two_walks = |program: &mut Program, turn| {
        program.load(DATA + turn * 7 * LINE, &[A], &[A]);
        program.load(2 * DATA - turn * 300 * LINE, &[A], &[A]);
    };
    let misses = |settings| steady(&config(settings), two_walks).l1d.misses;
    assert_eq!(misses("l1d.prefetcher=next_line"), 2 * TURNS);
    assert_eq!(misses("l1d.prefetcher=ip_stride"), 0);
    assert_eq!(
        misses("l1d.prefetcher=ip_stride l1d.ip_stride.entries=1"),
        2 * TURNS
    );
    assert_eq!(
        walk("l1d.prefetcher=ip_stride", |turn| scramble(turn) >> 36)
            .l1d
            .prefetches,
        0
    );
}

fn with_best_offset(line: impl Fn(u64) -> u64) -> CoreResults {
    let program = Program::looping(26_000, |program, turn| {
        _ = program.load(DATA + line(turn) * LINE, &[A], &[A])
    });
    let settings = "l2.prefetcher=best_offset l2.best_offset.page_bits=21 run.timed_warm_up=41600";
    run(&with(ideal("perfect.l1d=false"), settings), &program)
}

#[test]
fn best_offset_finds_an_offset_that_is_a_multiple_of_the_stride_and_is_in_time() {
    let l2 = with_best_offset(|turn| 3 * turn).l2;
    assert!(l2.misses < l2.accesses / 10, "{l2:?}");
}

#[test]
fn best_offset_turns_itself_off_on_random_misses() {
    let results = with_best_offset(|turn| scramble(turn) >> 36);
    assert_eq!(results.l2.prefetches, 0);
    assert_eq!(results.policy_counters["l2.best_offset.phases_off"], 1);
}
