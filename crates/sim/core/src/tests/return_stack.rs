use super::*;

fn six_deep(program: &mut Program, _: u64) {
    let mut returns = Vec::new();
    for _ in 0..6 {
        returns.push(program.pc + 1);
        program.branch(BranchKind::Call, program.pc + LINE);
    }
    while let Some(address) = returns.pop() {
        program.branch(BranchKind::Return, address);
    }
}

#[test]
fn returns_are_free_down_to_the_depth_of_the_stack() {
    let results = |settings| steady(&with(ideal("perfect.returns=false"), settings), six_deep);
    let deep_enough = results("branch.return_stack_entries=6");
    assert_eq!(
        (deep_enough.branches.wrong_return, deep_enough.cycles),
        (0, 13 * TURNS)
    );
    let shallow = results("branch.return_stack_entries=4");
    assert_eq!(shallow.branches.wrong_return, 2 * TURNS);
    assert_eq!(shallow.cycles, (13 + 2 * direction::PENALTY) * TURNS);
    assert_eq!(
        results("branch.return_stack_entries=1 perfect.returns=true").cycles,
        13 * TURNS
    );
}

#[test]
fn the_wrong_path_leaves_the_stack_as_it_was() {
    let results = steady(&golden_cove("branch.predictor=bimodal"), |program, turn| {
        let back = program.pc + 1;
        program.branch(BranchKind::Call, program.pc + 0x1000);
        program
            .op(OpClass::Divide, &[], &[A])
            .skip_if(turn % 2 == 0, &[A]);
        program.branch(BranchKind::Return, back);
    });
    assert!(results.branches.wrong_direction >= TURNS / 2);
    assert_eq!(results.branches.wrong_return, 0);
}
