use super::*;

#[test]
fn its_size_bounds_the_misses_that_overlap() {
    let body =
        |program: &mut Program, turn| _ = program.load(DATA + turn * LINE, &[], &[A]).nops(14);
    let cycles = |entries| {
        let config = ideal(&format!(
            "perfect.l1d=false perfect.llc=true llc.cycles=1000 back_end.rob_entries={entries}"
        ));
        cycles_a_turn(&config, body)
    };
    let miss = f64::from(2 + 1 + 5 + 16 + 1000);
    assert_near(cycles(16), miss);
    assert_near(cycles(64), miss / 4.0);
    assert_near(cycles(128), miss / 8.0);
}

#[test]
fn retirement_has_a_width() {
    let body = |program: &mut Program, _| _ = program.nops(23);
    assert_eq!(cycles_a_turn(&ideal("back_end.retire_width=3"), body), 8.0);
}

#[test]
fn nothing_is_fetched_past_a_serializing_instruction_until_it_retires() {
    let body = |program: &mut Program, _| {
        program.op(OpClass::Divide, &[], &[]).last().1.serializing = true
    };
    // The restart, the jump's target, then from prediction to issue, and the divide.
    assert_eq!(
        cycles_a_turn(&ideal(""), body),
        f64::from(1 + 1 + (1 + 1 + 1 + 5 + 2) + 20)
    );
}
