//! Stacks that can be finished.

use std::collections::HashSet;

use wakeline_unwind::{MAX_FRAMES, find_module};

use crate::support::{Checker, Sample};
use crate::{seeded, shape, take_turn};

fn distinct_tags(samples: &[Sample]) -> usize {
    samples
        .iter()
        .map(|sample| sample.tag)
        .collect::<HashSet<_>>()
        .len()
}

#[test]
fn recursion_is_whole_up_to_the_limit_and_cut_past_it() {
    let _turn = take_turn();
    let mut checker = Checker::default();
    let depths = (0..10).chain(MAX_FRAMES as i64 - 60..MAX_FRAMES as i64 + 10);
    let samples = checker.run(shape(c"recurse"), depths.clone().chain(depths));
    assert_eq!(checker.cache.walks(), 80);
    for cut in [false, true] {
        assert!(
            samples
                .iter()
                .any(|s| s.cached.frames.len() == MAX_FRAMES && s.cached.cut == cut)
        );
    }
}

#[test]
fn two_callers_at_one_depth_are_told_apart() {
    let _turn = take_turn();
    let mut checker = Checker::default();
    let samples = checker.run(shape(c"two_callers"), 0..100);
    assert_eq!((distinct_tags(&samples), checker.cache.walks()), (2, 2));
}

#[test]
fn slots_left_stale_by_alloca_do_not_match() {
    let _turn = take_turn();
    let mut checker = Checker::default();
    let samples = checker.run(shape(c"stale_slots"), [64; 3]);
    assert_eq!(
        distinct_tags(&samples),
        2,
        "the size of an alloca is no part of a stack"
    );
    assert_eq!(checker.cache.walks(), 17);
}

#[test]
fn realigned_and_large_frames_are_crossed_and_remembered() {
    let _turn = take_turn();
    for name in [c"realign", c"large_frame"] {
        let mut checker = Checker::default();
        checker.run(shape(name), [16, 100, 16, 100, 16]);
        assert_eq!(checker.cache.walks(), 2, "{name:?}");
    }
}

#[test]
fn a_counter_in_the_frame_pointer_makes_no_new_paths() {
    let _turn = take_turn();
    let mut checker = Checker::default();
    assert_eq!(
        checker.run(shape(c"count_in_frame_pointer"), [1000]).len(),
        1000
    );
    assert_eq!(checker.cache.walks(), 1);
}

#[test]
fn signal_frames_are_crossed_on_either_stack() {
    let _turn = take_turn();
    for alternate_bytes in [0, 1 << 16] {
        let mut checker = Checker::default();
        assert_eq!(
            checker.run(shape(c"in_handler"), [alternate_bytes]).len(),
            10
        );
        assert_eq!(checker.cache.walks(), 1);
    }
}

#[test]
fn a_signal_at_any_instruction_gives_a_whole_stack() {
    let _turn = take_turn();
    let mut checker = Checker::default();
    let samples = checker.run(shape(c"single_step"), [64; 3]);
    assert!(checker.cache.walks() < samples.len() as u64);
    let names: HashSet<_> = samples
        .iter()
        .flat_map(|sample| &sample.cached.frames)
        .map(|&frame| String::from_utf8_lossy(find_module(frame).unwrap().name))
        .collect();
    // A timer need not meet them.
    for part in ["vdso", "ld-linux"]
        .into_iter()
        .filter(|_| cfg!(target_arch = "x86_64"))
    {
        assert!(
            names.iter().any(|name| name.contains(part)),
            "no {part} in {names:?}"
        );
    }
}

#[test]
fn a_cache_passes_from_thread_to_thread() {
    let _turn = take_turn();
    let mut checker = Checker::default();
    let samples = checker.run(shape(c"in_thread"), (0..40).map(|n| (1 + n % 4) << 17));
    assert_eq!(distinct_tags(&samples), 1);
    assert!(checker.cache.walks() < 40);
}

#[test]
fn a_coroutine_ends_normally_at_its_own_function() {
    let _turn = take_turn();
    let mut checker = Checker::default();
    checker.without_reference = true;
    let entry = shape(c"in_coroutine");
    let fixture = find_module(entry as usize as u64).unwrap();
    for sample in checker.run(entry, (0..20).map(|n| (1 + n % 2) << 16)) {
        assert!(!sample.cached.cut);
        let outermost = *sample.cached.frames.last().unwrap();
        assert!((fixture.start..fixture.end).contains(&outermost));
    }
    assert!(checker.cache.walks() < 20);
}

#[test]
fn random_call_trees_are_each_walked_once() {
    let _turn = take_turn();
    for seed in 1..=5 {
        let mut random = seeded(seed);
        let paths: Vec<_> = (0..500)
            .map(|_| (random() >> (random() % 8 * 4)) as i64)
            .collect();
        let mut checker = Checker::default();
        checker.run(
            shape(c"tree"),
            (0..4000).map(|_| paths[random() as usize % paths.len()]),
        );
        assert!((100..=500).contains(&checker.cache.walks()), "seed {seed}");
    }
}

#[test]
fn after_many_new_stacks_one_that_recurs_is_walked_twice() {
    let _turn = take_turn();
    let mut random = seeded(3);
    let mut checker = Checker::default();
    let others = (0..5000).map(|_| (random() | 0x1111_1111) as i64);
    checker.run(shape(c"tree"), others);
    let before = checker.cache.walks();
    assert!(before > 4096, "{before}");
    let samples = checker.run(shape(c"tree"), [0x1234_5678; 10]);
    assert_eq!(distinct_tags(&samples), 1);
    assert_eq!(checker.cache.walks() - before, 2);
}

#[test]
fn a_full_cache_starts_again() {
    let _turn = take_turn();
    let mut random = seeded(7);
    let first = 0x1234_5678;
    let others =
        (0..60_000).map(|_| (random() | 0x1111_1111) as i64 ^ (random() & 0x1111_1110) as i64);
    let mut checker = Checker::default();
    let samples = checker.run(
        shape(c"tree"),
        [first].into_iter().chain(others).chain([first; 2]),
    );
    let [start, .., again, last] = &samples[..] else {
        unreachable!()
    };
    assert_eq!(start.cached, again.cached);
    assert_ne!(start.tag, again.tag, "the cache never filled");
    assert_eq!(again.tag, last.tag);
    assert_eq!(checker.cache.held_bytes(), 8 << 20);
}
