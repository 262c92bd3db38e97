//! Wake-up, the schedulers and the ports.

use super::*;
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
fn a_divider_takes_one_at_a_time_and_leaves_its_port_free() {
    assert_eq!(
        cycles_a_turn(&ideal(""), |program, _| _ =
            program.ops(Divide, 2).ops(Multiply, 30)),
        40.0
    );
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
