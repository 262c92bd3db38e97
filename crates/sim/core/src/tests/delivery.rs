use super::*;

#[test]
fn the_first_instruction_passes_every_stage() {
    let one = Program::of(|program| _ = program.ops(OpClass::Integer, 1));
    let cycles = |settings| run(&ideal(settings), &one).cycles;
    // Predict, instruction cache, decode, queue, rename, schedule, execute.
    let depth = 1 + 3 + 5 + 1 + 5 + 2 + 1;
    assert_eq!(cycles(""), depth);
    assert_eq!(cycles("front_end.decode_cycles=9"), depth + 4);
    assert_eq!(cycles("l1i.cycles=1"), depth - 2);
    assert_eq!(cycles("back_end.rename_cycles=1"), depth - 4);
}

#[test]
fn the_decoded_queue_passes_no_more_than_it_holds() {
    let body = |program: &mut Program, _| _ = program.nops(23);
    assert_eq!(cycles_a_turn(&ideal("front_end.idq_entries=2"), body), 12.0);
    assert_eq!(cycles_a_turn(&ideal("front_end.idq_entries=6"), body), 4.0);
}
