//! Traces that lack something, or that do what no simple program does.

use super::program::START;
use super::*;
use crate::results::Cause;
use crate::{AccessKind, MicroOp};

#[test]
fn an_empty_trace_takes_no_time() {
    for finish in ["stop", "keep_running", "end_run"] {
        let results = run(
            &golden_cove(&format!("run.when_finished={finish}")),
            &Program::new(),
        );
        assert_eq!(
            (
                results.instructions,
                results.cycles,
                results.finished,
                results.ipc()
            ),
            (0, 0, true, None)
        );
    }
}

#[test]
fn a_jump_without_a_branch_is_a_redirect() {
    let program = Program::of(|program| {
        program.nops(3).pc = u64::MAX - 1;
        program.nops(4).skip_if(false, &[]).steps.pop();
        program.pc = START + 0x1000;
        // The trace ends on a branch.
        program.branch(BranchKind::Return, 0);
    });
    let results = run(&golden_cove(""), &program);
    assert_eq!(
        (results.instructions, results.branches.trace_redirects),
        (9, 2)
    );
    assert_eq!(results.branches.mispredictions(), 0);
}

#[test]
fn lengths_are_inferred_where_the_trace_has_none() {
    let mut program = Program::looping(300, |program, turn| {
        program.length = 5;
        let back = program.nops(2).pc + 5;
        program.branch(BranchKind::Call, START + 0x1000).length = 2;
        program
            .skip_if(turn % 2 == 1, &[])
            .branch(BranchKind::Return, back);
    });
    let config = golden_cove("run.timed_warm_up=1000");
    let exact = run(&config, &program);
    program
        .steps
        .iter_mut()
        .for_each(|(step, _)| step.length = 0);
    let inferred = run(&config, &program);
    assert_eq!(
        (inferred.branches, inferred.cycles),
        (exact.branches, exact.cycles)
    );
}

#[test]
fn new_code_at_an_address_replaces_the_old() {
    let results = steady(&ideal("run.lookahead=1000"), |program, turn| {
        let class = if turn % 2 == 0 {
            OpClass::Multiply
        } else {
            OpClass::FloatMultiply
        };
        program.op(class, &[A], &[A]).last().0.new_code = true;
    });
    assert_eq!(results.cycles, (3 + 5) * TURNS / 2);
    assert_eq!(
        (results.costliest[0].pc, results.costliest[0].executions),
        (START, TURNS)
    );
}

#[test]
fn every_access_reaches_the_cache_whatever_the_decoder_said() {
    let [load, store] = [OpClass::Load, OpClass::Store].map(|class| MicroOp::new(class, &[], &[]));
    for micro_ops in [
        &[][..],
        &[load],
        &[store, load],
        &[load, load, load, store, store],
    ] {
        let program = Program::of(|program| {
            program.instruction(micro_ops).last().1.fallback = true;
            program
                .touching(AccessKind::Store, DATA, 8)
                .touching(AccessKind::Load, DATA + LINE, 8);
            program.touching(AccessKind::Load, DATA + 2 * LINE, u16::MAX);
        });
        let results = run(&golden_cove(""), &program);
        assert_eq!(
            (results.l1d.accesses, results.fallbacks),
            (2 + 1024, 1),
            "{micro_ops:?}"
        );
    }
}

#[test]
fn a_failing_stream_keeps_what_came_before_and_matters_only_if_it_is_reached() {
    for depth in [0, 1000] {
        let outcome = |limit| {
            let program = Program::looping(50, |program, _| _ = program.nops(1));
            let mut cut = program.stream();
            cut.fails = true;
            let workloads = vec![program.workload(0), cut.into_workload(1, limit)];
            Simulation::new(&ideal(&format!("run.lookahead={depth}")), workloads)
                .unwrap()
                .run(|_| {})
        };
        assert_eq!(outcome(Some(100)).unwrap().cores[1].instructions, 100);
        let failure = outcome(None).unwrap_err();
        assert!(matches!(failure.cause, Cause::Stream { core: 1, .. }));
        assert_eq!(failure.to_string(), "core 1: the trace is cut");
        let core = &failure.results.cores[1];
        assert_eq!((core.instructions, core.finished), (100, false));
    }
}
