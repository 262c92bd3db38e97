use super::program::START;
use super::*;
use crate::pipeline::Stage;
use crate::results::{Cause, Failure, Stall};

fn scan() -> Program {
    Program::looping(3000, |program, turn| {
        _ = program.load(DATA + turn * LINE, &[], &[])
    })
}

fn stall(failure: &Failure) -> &Stall {
    match &failure.cause {
        Cause::Stalled(stall) => stall,
        other => panic!("{other}"),
    }
}

#[test]
fn a_jammed_stage_is_named_while_other_cores_run_on() {
    let stages = [
        (Stage::Predict, "predict"),
        (Stage::Fetch, "fetch"),
        (Stage::Decode, "decode"),
        (Stage::Dispatch, "rename"),
        (Stage::Issue, "issue"),
        (Stage::Receive, "memory"),
    ];
    for (jammed, name) in stages {
        let mut healthy =
            Program::looping(1, |program, _| _ = program.op(OpClass::Divide, &[A], &[A])).stream();
        healthy.endless = true;
        let workloads = vec![healthy.into_workload(0, None), scan().workload(1)];
        let config = ideal(
            "perfect.l1d=false perfect.l2=true run.watchdog_cycles=2000 front_end.uop_cache_lines=0",
        );
        let mut simulation = Simulation::new(&config, workloads).unwrap();
        simulation.cores[1].jammed = Some((jammed, 300));

        let failure = simulation.run(|_| {}).unwrap_err();
        let (stall, [healthy, stuck]) = (stall(&failure), &failure.results.cores[..]) else {
            panic!()
        };
        assert_eq!(
            (stall.core, stall.stage, stall.idle_cycles),
            (1, name, 2000)
        );
        assert!(
            (100..1000).contains(&stuck.instructions) && !stuck.finished,
            "{name}"
        );
        assert_eq!(stall.ordinal, stuck.instructions + 1);
        assert_eq!(stall.pc, Some(START + stuck.instructions % 2), "{name}");
        assert!(
            (2290..2500).contains(&stuck.cycles) && healthy.instructions > 200,
            "{name}"
        );
    }
}

#[test]
fn the_message_names_the_core_the_instruction_the_stage_and_the_way_out() {
    let program = Program::of(|program| _ = program.nops(2).ops(OpClass::Divide, 1));
    let config = ideal("latency.divide=5000 run.watchdog_cycles=1000");
    let failure = Simulation::new(&config, vec![program.workload(0)])
        .unwrap()
        .run(|_| {})
        .unwrap_err();
    assert_eq!(
        failure.to_string(),
        "core 0 retired nothing for 1000 cycles: its oldest instruction, number 3 at 0x400002, is blocked in \
         the execute stage, waiting for its result; if the configured latencies explain so long a wait, raise \
         run.watchdog_cycles"
    );
}

#[test]
fn a_finished_core_is_not_watched() {
    let brief = Program::of(|program| _ = program.nops(1));
    let limited = scan().stream().into_workload(2, Some(10));
    let results = run_all(
        &ideal("run.watchdog_cycles=100"),
        vec![brief.workload(0), scan().workload(1), limited],
    );
    assert!(results.cycles > 3000 && results.cores.iter().all(|core| core.finished));
}
