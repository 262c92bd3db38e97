use super::*;
use crate::MicroOp;

#[test]
fn its_width_bounds_the_rate() {
    let body = |program: &mut Program, _| _ = program.nops(23);
    assert_eq!(cycles_a_turn(&ideal(""), body), 4.0);
    assert_eq!(cycles_a_turn(&ideal("back_end.rename_width=2"), body), 12.0);
}

#[test]
fn writing_a_register_again_is_no_dependence() {
    let multiply = |sources: &'static [Register]| {
        cycles_a_turn(&ideal(""), move |program, _| {
            _ = program.op(OpClass::Multiply, sources, &[A])
        })
    };
    assert_eq!((multiply(&[A]), multiply(&[B])), (3.0, 1.0));
}

#[test]
fn each_file_of_physical_registers_bounds_its_own_writers() {
    let writes = |register, settings| {
        cycles_a_turn(&ideal(settings), move |program, _| {
            _ = program.op(OpClass::Multiply, &[], &[register])
        })
    };
    // One holds the committed value. Each of the others is taken from dispatch to retirement.
    let held = 2.0 + 3.0;
    assert_eq!(writes(A, "back_end.integer_registers=2"), held);
    assert_eq!(writes(A, "back_end.integer_registers=3"), held / 2.0);
    assert_eq!(
        writes(Register::vector(0), "back_end.vector_registers=3"),
        held / 2.0
    );
    assert_eq!(
        writes(Register::vector(0), "back_end.integer_registers=2"),
        1.0
    );
    assert_eq!(
        writes(
            Register::flags(0),
            "back_end.integer_registers=1 back_end.vector_registers=1"
        ),
        1.0
    );
}

#[test]
fn a_zeroing_idiom_ends_a_chain_only_where_it_is_known() {
    let body = |program: &mut Program, _| {
        program.instruction(&[MicroOp::new(OpClass::Integer, &[A], &[A]).zeroing()]);
        program.op(OpClass::Multiply, &[A], &[A]);
    };
    assert_eq!(cycles_a_turn(&ideal(""), body), 4.0);
    assert_eq!(
        cycles_a_turn(&ideal("back_end.zeroing_idioms=true"), body),
        1.0
    );
}
