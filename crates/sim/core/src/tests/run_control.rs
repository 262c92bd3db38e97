//! Limits, warm-up, finished cores and reports of progress.

use super::*;

fn chase(turns: u64, lines: u64) -> Program {
    Program::looping(turns, |program, turn| {
        _ = program.load(DATA + turn % lines * 4096, &[A], &[A])
    })
}

#[test]
fn each_core_stops_exactly_at_its_own_limit() {
    let program = Program::looping(100, |program, _| _ = program.nops(9));
    let limits = [Some(0), Some(1), Some(333), Some(5000), None];
    let workloads = limits.map(|limit| program.stream().into_workload(0, limit));
    let results = run_all(&golden_cove(""), workloads.into());
    let counts: Vec<_> = results
        .cores
        .iter()
        .map(|core| (core.instructions, core.micro_ops))
        .collect();
    assert_eq!(counts, [0, 1, 333, 1000, 1000].map(|count| (count, count)));
}

#[test]
fn string_repeats_count_unless_that_is_turned_off() {
    let program = Program::looping(10, |program, _| {
        for repeat in 0..5 {
            program.store(DATA, &[]).last().0.repeat = repeat > 0;
            program.pc -= u64::from(repeat < 4);
        }
    });
    let counts = |settings| {
        let results = run_all(
            &ideal(settings),
            vec![program.stream().into_workload(0, Some(12))],
        );
        let core = &results.cores[0];
        (
            core.instructions,
            core.repeats,
            core.branches.trace_redirects,
        )
    };
    assert_eq!(counts(""), (12, 8, 0));
    assert_eq!(counts("run.count_repeats=false"), (12, 24, 0));
}

#[test]
fn warm_up_trains_every_table_and_is_not_counted() {
    let program = Program::looping(400, |program, turn| {
        program
            .load(DATA + turn % 50 * LINE, &[A], &[A])
            .skip_if(turn % 3 == 0, &[]);
    });
    let cold = run(&golden_cove(""), &program);
    assert!(cold.l1d.misses >= 50 && cold.l1i.misses > 0 && cold.branches.mispredictions() > 0);
    for (untimed, timed) in [(1000, 0), (0, 1000), (600, 400)] {
        let config = golden_cove(&format!("run.warm_up={untimed} run.timed_warm_up={timed}"));
        let all = run_all(&config, vec![program.workload(0)]);
        let warm = &all.cores[0];
        assert_eq!(
            (warm.warm_up_instructions, warm.instructions),
            (1000, program.len() - 1000)
        );
        let branches = warm.branches;
        assert_eq!(
            [
                warm.l1d.misses,
                warm.l1i.misses,
                branches.mispredictions(),
                branches.decode_redirects
            ],
            [0; 4]
        );
        assert_eq!(all.cycles, warm.cycles);
    }
}

#[test]
fn a_trace_that_ends_in_the_warm_up_says_how_far_it_got() {
    for settings in ["run.warm_up=1000", "run.timed_warm_up=1000"] {
        let results = run(&golden_cove(settings), &chase(10, 10));
        assert_eq!(
            (
                results.warm_up_instructions,
                results.instructions,
                results.cycles
            ),
            (20, 0, 0)
        );
    }
}

#[test]
fn what_a_finished_core_does_is_a_choice() {
    let outcome = |finish| {
        let caches = "l1d.bytes=768 l2.bytes=512 llc.bytes=4096 llc.ways=64";
        let config = golden_cove(&format!("{caches} run.when_finished={finish}"));
        run_all(
            &config,
            vec![chase(60, 60).workload(0), chase(2000, 40).workload(1)],
        )
    };
    let [stop, keep_running, end_run] = ["stop", "keep_running", "end_run"].map(outcome);
    assert_eq!(stop.cores[0], keep_running.cores[0]);
    assert_eq!(stop.cores[0], end_run.cores[0]);
    assert_eq!(
        (
            stop.cores[1].instructions,
            keep_running.cores[1].instructions
        ),
        (4000, 4000)
    );
    assert!(keep_running.cores[1].llc.misses > 5 * stop.cores[1].llc.misses);
    assert!(!end_run.cores[1].finished && end_run.cores[1].instructions < 200);
    assert_eq!(end_run.cores[1].cycles, end_run.cores[0].cycles);
}

#[test]
fn progress_is_reported_in_both_phases_and_ends_at_the_total() {
    let mut endless = Program::looping(1, |program, _| _ = program.nops(1)).stream();
    endless.endless = true;
    let workloads = vec![endless.into_workload(0, Some(150_000))];
    let mut reports = Vec::new();
    let simulation = Simulation::new(&ideal("run.warm_up=70000"), workloads).unwrap();
    let results = simulation
        .run(|progress| reports.push((progress.cycles, progress.instructions)))
        .unwrap();
    let [(0, 1..70_000), (1.., 70_000..220_000), last] = reports[..] else {
        panic!("{reports:?}")
    };
    assert_eq!(last, (results.cycles, 220_000));
}
