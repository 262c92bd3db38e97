//! The fetch target queue, its prefetcher, the micro-op cache and the decoder.

use super::*;

const WIDE: &str = "back_end.rename_width=32 back_end.retire_width=32";

fn nops(count: u64) -> impl Fn(&mut Program, u64) {
    move |program, _| _ = program.nops(count - 1)
}

#[test]
fn a_fetch_target_ends_at_its_line_and_takes_a_cycle() {
    let four_lines = |program: &mut Program, _| {
        program.length = 16;
        program.nops(15);
    };
    let results = steady(&ideal(WIDE), four_lines);
    assert_eq!(
        (results.uop_cache.accesses, results.cycles),
        (4 * TURNS, 4 * TURNS)
    );
}

#[test]
fn an_untaken_branch_does_not_end_a_target() {
    let body = |program: &mut Program, _| _ = program.skip_if(false, &[]);
    assert_eq!(cycles_a_turn(&ideal(""), body), 1.0);
}

#[test]
fn the_predictor_runs_ahead_until_the_queue_is_full() {
    for entries in [1, 5, 32] {
        let config = ideal(&format!("front_end.ftq_entries={entries}"));
        let results = steady(&config, |program, _| {
            _ = program.nops(8).op(OpClass::Divide, &[A], &[A])
        });
        assert_eq!(
            queue(&results, "fetch_target_queue").mean(),
            Some(f64::from(entries))
        );
    }
}

#[test]
fn more_targets_a_cycle_fill_the_queue_sooner() {
    let first_cycles = |settings| {
        let program = Program::looping(100, nops(1));
        let results = run_all(
            &ideal(settings),
            vec![program.stream().into_workload(0, Some(1))],
        );
        queue(&results.cores[0], "fetch_target_queue").full_cycles
    };
    assert_eq!(first_cycles(""), 0);
    assert!(first_cycles("front_end.targets_per_cycle=8") > 10);
}

#[test]
fn prefetch_overlaps_as_many_misses_as_the_queue_holds() {
    let cold = Program::of(|program| {
        program.length = 16;
        program.nops(4 * 400);
    });
    let cycles_a_line = |settings| {
        let config = with(ideal("perfect.l1i=false perfect.llc=true"), settings);
        run(&config, &cold).cycles as f64 / 400.0
    };
    // A cycle to start the next target, and the three levels.
    let miss = f64::from(1 + 3 + 16 + 36);
    assert_near(cycles_a_line("front_end.prefetch=false"), miss);
    assert_near(cycles_a_line("front_end.ftq_entries=4"), miss / 4.0);
    assert!(cycles_a_line("") < 2.5);
}

#[test]
fn the_micro_op_cache_delivers_at_its_own_width() {
    let cycles = |settings| cycles_a_turn(&with(ideal(WIDE), settings), nops(48));
    assert_eq!(cycles(""), 48.0 / 8.0);
    assert_eq!(cycles("front_end.uop_cache_width=12"), 48.0 / 12.0);
}

#[test]
fn a_loop_that_the_micro_op_cache_cannot_hold_runs_at_the_decoders_width() {
    let config = with(
        ideal(WIDE),
        "front_end.uop_cache_lines=4 front_end.uop_cache_ways=4",
    );
    let results = steady(&config, nops(48));
    assert_eq!(
        (results.uop_cache.misses, results.cycles),
        (TURNS, 48 / 6 * TURNS)
    );
    assert_eq!(
        cycles_a_turn(&with(config.clone(), "front_end.decode_width=2"), nops(48)),
        24.0
    );
    assert_eq!(steady(&config, nops(32)).uop_cache.misses, 0);
}

#[test]
fn an_instruction_across_two_lines_fetches_both() {
    let program = Program::of(|program| {
        (program.pc, program.length) = (program.pc + LINE - 2, 4);
        program.nops(1);
    });
    assert_eq!(
        run(
            &ideal("perfect.l1i=false front_end.prefetch=false"),
            &program
        )
        .l1i
        .misses,
        2
    );
}
