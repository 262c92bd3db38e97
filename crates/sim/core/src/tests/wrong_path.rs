use super::*;

/// A branch that waits for a divide, and is always mispredicted, before a load of a new line.
fn guarded_load(program: &mut Program, turn: u64) {
    program
        .op(OpClass::Divide, &[], &[A])
        .skip_if(turn.is_multiple_of(2), &[A]);
    program.load(DATA + turn * LINE, &[], &[B]);
}

fn config(settings: &str) -> Config {
    with(
        ideal("perfect.direction=false branch.predictor=bimodal latency.divide_interval=20"),
        settings,
    )
}

#[test]
fn it_takes_entries_and_ports_from_the_correct_path() {
    let with_it = steady(&config(""), guarded_load);
    let without = steady(&config("front_end.wrong_path=false"), guarded_load);
    let entries = |results| queue(results, "reorder_buffer").mean().unwrap();
    assert!(entries(&with_it) > 5.0 * entries(&without));
    // Divides of the wrong path keep the divider busy after the recovery.
    assert!(with_it.cycles > without.cycles);
    assert_eq!(with_it.micro_ops, without.micro_ops);
}

#[test]
fn it_touches_no_data() {
    let config = config("perfect.l1d=false");
    let results = run_all(
        &config,
        vec![Program::looping(100, guarded_load).workload(0)],
    );
    let l1d = results.cores[0].l1d;
    assert_eq!(
        (l1d.accesses, l1d.misses, results.dram.reads),
        (100, 100, 100)
    );
}

#[test]
fn what_comes_later_in_the_trace_changes_nothing_before() {
    // Code that first runs after the limit lies where the wrong path goes before it.
    let results = |later: OpClass| {
        let program = Program::of(|program| {
            let start = program.pc;
            for _ in 0..500 {
                program
                    .op(OpClass::Divide, &[], &[A])
                    .branch(BranchKind::Conditional, start);
            }
            program.last().0.taken = false;
            program.pc = start + 2;
            program.ops(later, 40);
        });
        let config = config("run.lookahead=1000");
        run_all(&config, vec![program.stream().into_workload(0, Some(10))])
    };
    assert_eq!(results(OpClass::Nop).cores[0].branches.wrong_direction, 1);
    assert_eq!(results(OpClass::Nop), results(OpClass::Divide));
}

#[test]
fn it_fetches_code() {
    let program = Program::of(|program| {
        program
            .op(OpClass::Divide, &[], &[A])
            .skip_if(true, &[A])
            .nops(1);
    });
    let reads = |settings| {
        run_all(&config(settings), vec![program.workload(0)])
            .dram
            .reads
    };
    assert_eq!(reads("perfect.l1i=false front_end.wrong_path=false"), 1);
    assert!(reads("perfect.l1i=false") > 5);
}
