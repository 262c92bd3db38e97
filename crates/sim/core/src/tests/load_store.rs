use super::*;
use crate::AccessKind;

const LOAD_TO_USE: f64 = 1.0 + 5.0;

fn missing(settings: &str) -> Config {
    with(
        ideal("perfect.l1d=false perfect.l2=true l2.cycles=1000"),
        settings,
    )
}

#[test]
fn a_load_takes_the_address_and_the_cache() {
    let chase = |program: &mut Program, _| _ = program.load(DATA, &[A], &[A]);
    assert_eq!(cycles_a_turn(&ideal(""), chase), LOAD_TO_USE);
    assert_eq!(
        cycles_a_turn(&ideal("l1d.cycles=3 latency.address=2"), chase),
        5.0
    );
}

/// A counter in memory: a load, and a store of these bytes.
fn counter(stored: &'static [(u64, u16)]) -> CoreResults {
    steady(&ideal(""), |program, _| {
        program.load(DATA + 8, &[], &[A]);
        for &(offset, bytes) in stored {
            program
                .op(OpClass::Store, &[A], &[])
                .touching(AccessKind::Store, DATA + offset, bytes);
        }
    })
}

#[test]
fn a_load_waits_for_exactly_the_stores_that_write_its_bytes() {
    let cycles = |stored| counter(stored).cycles as f64 / TURNS as f64;
    assert_eq!(cycles(&[(8, 8)]), LOAD_TO_USE + 1.0);
    assert_eq!(cycles(&[(15, 1)]), LOAD_TO_USE + 1.0);
    assert_eq!(cycles(&[(0, 9)]), LOAD_TO_USE + 1.0);
    assert_eq!(cycles(&[(0, 8), (16, 8)]), 1.0);
    assert_eq!(cycles(&[(8 + LINE, 8)]), 1.0);
}

#[test]
fn only_a_load_whose_bytes_are_all_queued_is_spared_the_miss() {
    let results = |stored: u16| {
        let program = Program::of(|program| {
            program
                .op(OpClass::Store, &[], &[])
                .touching(AccessKind::Store, DATA, stored);
            program.load(DATA, &[], &[A]);
        });
        let results = run(&missing(""), &program);
        (results.forwarded_loads, results.cycles > 1000)
    };
    assert_eq!(results(8), (1, false));
    assert_eq!(results(7), (0, true));
}

#[test]
fn the_load_queue_bounds_the_loads_in_flight() {
    let body = |program: &mut Program, turn| _ = program.load(DATA + turn * LINE, &[], &[]);
    assert_near(
        cycles_a_turn(&missing("back_end.load_queue_entries=4"), body),
        1008.0 / 4.0,
    );
}

#[test]
fn a_store_that_misses_retires_and_keeps_its_entry() {
    let body = |program: &mut Program, turn| _ = program.store(DATA + turn * LINE, &[]);
    assert!(run(&missing(""), &Program::looping(4, body)).cycles < 30);
    let small = missing("back_end.store_queue_entries=4 l1d.miss_buffers=8");
    assert_near(cycles_a_turn(&small, body), 1008.0 / 4.0);
    assert_near(
        cycles_a_turn(&with(small, "back_end.stores_wait_for_line=false"), body),
        1008.0 / 8.0,
    );
}

#[test]
fn a_load_of_many_lines_ends_with_the_last() {
    let gather = Program::of(|program| {
        program.load(DATA + LINE - 4, &[], &[A]);
        program
            .touching(AccessKind::Load, DATA + 10 * LINE, 4)
            .touching(AccessKind::Load, DATA + 20 * LINE, 0);
    });
    let (together, in_turn) = (
        run(&missing(""), &gather),
        run(&missing("l1d.miss_buffers=1"), &gather),
    );
    assert_eq!((together.l1d.misses, together.cycles / 1000), (4, 1));
    assert_eq!((in_turn.l1d.misses, in_turn.cycles / 1000), (4, 4));
}

#[test]
fn a_software_prefetch_does_not_wait_and_brings_its_line() {
    let program = Program::of(|program| {
        program
            .op(OpClass::Prefetch, &[], &[])
            .touching(AccessKind::Prefetch, DATA, 1);
        for _ in 0..60 {
            program.op(OpClass::Divide, &[A], &[A]);
        }
        program.load(DATA, &[A], &[A]);
    });
    let results = run(&missing("back_end.rob_entries=2"), &program);
    assert!(results.cycles < 1300);
    assert_eq!(
        (
            results.l1d.misses,
            results.l1d.prefetches,
            results.l1d.useful_prefetches
        ),
        (0, 1, 1)
    );
}
