use super::*;

/// Eight jumps, with the loop's own.
fn jumps(program: &mut Program, _: u64) {
    for _ in 0..7 {
        program.branch(BranchKind::Jump, program.pc + LINE);
    }
}

#[test]
fn a_taken_branch_costs_the_latency_of_the_level_that_has_it() {
    let cost = |settings| cycles_a_turn(&with(ideal("perfect.btb=false"), settings), jumps) / 8.0;
    assert_eq!(cost(""), 1.0);
    assert_eq!(cost("btb_l0.entries=4"), 2.0);
    assert_eq!(cost("btb_l0.entries=0 btb_l1.entries=4"), 3.0);
    assert_eq!(cost("btb_l0.entries=0 btb_l1.cycles=7"), 7.0);
}

#[test]
fn a_branch_in_no_level_is_found_by_decode() {
    let config = ideal(
        "perfect.btb=false btb_l0.entries=0 btb_l1.entries=0 btb_l2.entries=0 front_end.uop_cache_lines=0",
    );
    let results = steady(&config, jumps);
    assert_eq!(results.branches.decode_redirects, 8 * TURNS);
    assert_eq!(results.branches.mispredictions(), 0);
    // Prediction, the instruction cache, the decoder and the redirect.
    assert_eq!(results.cycles, 8 * TURNS * (1 + 3 + 5 + 1));
    assert_eq!(
        steady(&with(config, "perfect.btb=true"), jumps).cycles,
        8 * TURNS
    );
}
