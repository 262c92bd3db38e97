use super::*;

#[test]
fn a_longer_run_allocates_no_more() {
    let program = Program::looping(700, |program, turn| {
        let random = crate::line::scramble(turn);
        let back = program.pc + 1;
        program.branch(BranchKind::Call, program.pc + 0x1000);
        program
            .load(DATA + (random >> 46), &[], &[A])
            .skip_if(random % 2 == 1, &[A]);
        program
            .store(DATA + turn * LINE, &[A])
            .branch(BranchKind::Return, back);
    });
    let config =
        golden_cove("l2.bytes=16384 llc.bytes=32768 branch.predictor=bimodal run.lookahead=100");
    let heap = |limit| {
        let workloads = [0, 0, 1].map(|space| {
            let mut stream = program.stream();
            stream.endless = true;
            stream.into_workload(space, Some(limit))
        });
        let simulation = Simulation::new(&config, workloads.into()).unwrap();
        allocation_counter::measure(|| _ = simulation.run(|_| {}).unwrap())
    };
    let (short, long) = (heap(10_000), heap(30_000));
    // A queue may still reach a new height.
    assert!(
        long.count_total < short.count_total + 30,
        "{short:?} {long:?}"
    );
    assert!(
        long.bytes_max < short.bytes_max * 3 / 2,
        "{short:?} {long:?}"
    );
}
