//! Wake-up, the schedulers and the ports.

use super::*;
use crate::decode::InstructionSet;
use OpClass::*;

#[test]
fn a_chain_takes_its_classs_latency_a_link() {
    let chain = |class, settings| {
        cycles_a_turn(&ideal(settings), move |program, _| {
            _ = program.op(class, &[A], &[A])
        })
    };
    let latencies = [
        (Integer, 1),
        (Shift, 1),
        (Multiply, 3),
        (Divide, 20),
        (Vector, 1),
        (FloatAdd, 3),
        (FloatMultiply, 5),
        (FloatDivide, 20),
    ];
    for (class, latency) in latencies {
        assert_eq!(chain(class, ""), f64::from(latency), "{class:?}");
    }
    // Around the reach of the wake-up calendar, and far beyond it.
    assert_eq!(chain(Multiply, "latency.multiply=63"), 63.0);
    assert_eq!(chain(Multiply, "latency.multiply=64"), 64.0);
    assert_eq!(chain(Multiply, "latency.multiply=1000"), 1000.0);
}

#[test]
fn a_consumer_waits_for_its_slowest_source() {
    let body = |program: &mut Program, _| {
        program
            .op(FloatMultiply, &[A], &[B])
            .op(Integer, &[A], &[A])
            .op(Integer, &[A, B], &[A]);
    };
    assert_eq!(cycles_a_turn(&ideal(""), body), 6.0);
}

#[test]
fn independent_micro_ops_share_their_classs_ports() {
    for (class, ports) in [
        (Multiply, 1),
        (Vector, 3),
        (FloatMultiply, 2),
        (Load, 3),
        (Store, 2),
    ] {
        let cycles = cycles_a_turn(&ideal(""), |program, _| _ = program.ops(class, 30));
        assert_near(cycles, 30.0 / f64::from(ports));
    }
    // The loop's jump needs one of these five.
    assert_eq!(
        cycles_a_turn(&ideal(""), |program, _| _ = program.ops(Integer, 29)),
        6.0
    );
}

#[test]
fn a_divider_starts_one_each_interval_and_leaves_its_port_free() {
    let body = |program: &mut Program, _| _ = program.ops(Divide, 2).ops(Multiply, 30);
    assert_eq!(
        cycles_a_turn(&ideal("latency.divide_interval=20"), body),
        40.0
    );
    let body = |program: &mut Program, _| _ = program.ops(Divide, 4);
    assert_eq!(cycles_a_turn(&ideal(""), body), 24.0);
}

#[test]
fn wider_and_longer_numbers_keep_the_divider_longer() {
    for (name, bytes, cycles) in [
        ("vdivps xmm", [0xc5, 0xf0, 0x5e, 0xc2], 3.0),
        ("vdivsd", [0xc5, 0xf3, 0x5e, 0xc2], 4.0),
        ("vdivpd ymm", [0xc5, 0xf5, 0x5e, 0xc2], 8.0),
        ("vsqrtps ymm", [0xc5, 0xfc, 0x51, 0xc2], 6.0),
    ] {
        let body = |program: &mut Program, _| _ = program.x86(&bytes);
        assert_eq!(cycles_a_turn(&ideal(""), body), cycles, "{name}");
    }
}

#[test]
fn scarabs_tzcnt_keeps_its_port() {
    let tzcnt = [0xf3, 0x0f, 0xbc, 0xc1];
    let real = |program: &mut Program, _| _ = program.x86(&tzcnt).x86(&tzcnt);
    assert_eq!(cycles_a_turn(&ideal(""), real), 2.0);
    let scarabs = InstructionSet::X86_64.decode_as_scarab(&tzcnt, None);
    let body = |program: &mut Program, _| _ = program.instruction(&scarabs.micro_ops);
    assert_eq!(cycles_a_turn(&ideal(""), body), 5.0);
}

#[test]
fn a_full_scheduler_holds_up_dispatch() {
    let body = |program: &mut Program, _| _ = program.ops(Integer, 5);
    // An entry is held for two cycles at least.
    assert_eq!(
        cycles_a_turn(&ideal("back_end.scheduler_entries=[1,70,19]"), body),
        12.0
    );
    assert_eq!(
        cycles_a_turn(&ideal("back_end.scheduler_entries=[3,1,1]"), body),
        4.0
    );
}

#[test]
fn a_class_is_spread_over_the_schedulers_that_take_it() {
    let config = with(Config::sunny_cove(), "perfect.l1i=true");
    assert_near(
        cycles_a_turn(&config, |program, _| _ = program.ops(Load, 30)),
        15.0,
    );
}

#[test]
fn a_bound_micro_op_waits_for_its_port_while_another_is_free() {
    // The first takes the one port that divides, since none has a queue yet.
    let program = Program::of(|program| _ = program.ops(Integer, 1).ops(FloatDivide, 1));
    let cycles = |settings| run(&ideal(settings), &program).cycles;
    assert_eq!(cycles("back_end.bind_ports=true"), cycles("") + 1);
}
