use super::*;

/// One jump that goes to three places in turn.
fn dispatch(program: &mut Program, turn: u64) {
    program.branch(BranchKind::IndirectJump, program.pc + LINE * (1 + turn % 3));
}

#[test]
fn a_pattern_of_targets_is_learnt_from_the_path() {
    for btb in ["perfect.btb=false", "perfect.btb=true"] {
        let config = with(ideal("perfect.indirect=false"), btb);
        let learnt = steady(&config, dispatch);
        assert_eq!(
            (learnt.branches.wrong_indirect, learnt.cycles),
            (0, 2 * TURNS)
        );

        let without = with(config, "branch.indirect_entries=0");
        let last_target = steady(&without, dispatch);
        assert_eq!(last_target.branches.wrong_indirect, TURNS);
        assert_eq!(last_target.cycles, (2 + direction::PENALTY) * TURNS);
        assert_eq!(
            steady(&with(without, "perfect.indirect=true"), dispatch).cycles,
            2 * TURNS
        );
    }
}
