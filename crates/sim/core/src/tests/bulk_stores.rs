//! String instructions and non-temporal stores.

use super::*;
use crate::AccessKind::{Load, Store};

const REP_MOVSB: [u8; 2] = [0xf3, 0xa4];
const MOVNTDQ: [u8; 4] = [0x66, 0x0f, 0xe7, 0x00];

fn copy(bytes: u64) -> Program {
    Program::of(|program| {
        for byte in 0..bytes {
            program.pc = program::START;
            program
                .x86(&REP_MOVSB)
                .touching(Load, DATA + byte, 1)
                .touching(Store, 2 * DATA + byte, 1);
            program.last().0.repeat = byte > 0;
        }
    })
}

#[test]
fn a_string_is_copied_a_line_at_a_time() {
    let [short, long] = [100, 200].map(|lines| run(&ideal(""), &copy(lines * LINE)));
    assert_eq!((long.cycles - short.cycles, long.l1d.accesses), (100, 400));
    assert_eq!(
        (long.instructions, long.repeats),
        (200 * LINE, 200 * LINE - 1)
    );
}

#[test]
fn warm_ups_intervals_and_limits_end_within_a_line_of_repeats() {
    let config = ideal("run.warm_up=70 run.timed_warm_up=5 run.interval=7");
    let workload = copy(1000).stream().into_workload(0, Some(100));
    let core = run_all(&config, vec![workload]).cores.remove(0);
    assert_eq!(
        (core.warm_up_instructions, core.instructions, core.repeats),
        (75, 100, 100)
    );
    assert_eq!(core.intervals.len(), 14);
}

#[test]
fn non_temporal_stores_read_nothing_and_go_at_the_pace_of_dram() {
    let fill = |lines: u64| {
        let body = |program: &mut Program, turn| {
            _ = program.x86(&MOVNTDQ).touching(Store, DATA + turn * 16, 16)
        };
        run(
            &ideal("perfect.l1d=false"),
            &Program::looping(4 * lines, body),
        )
    };
    let (short, long) = (fill(1000), fill(2000));
    assert_eq!((long.dram.reads, long.l1d.misses), (0, 0));
    assert_near((long.dram.writes - short.dram.writes) as f64, 1000.0);
    // The bus takes 4 of DRAM's cycles over a line.
    assert!(long.cycles - short.cycles > 1000 * 4 * 3200 / 1200);
}

#[test]
fn a_non_temporal_store_takes_its_line_out_of_the_caches() {
    let program = Program::of(|program| {
        program
            .load(DATA, &[], &[A])
            .x86(&MOVNTDQ)
            .touching(Store, DATA, 64);
        for _ in 0..100 {
            program.op(OpClass::Multiply, &[A], &[A]);
        }
        program.load(DATA, &[A], &[]);
    });
    assert_eq!(run(&ideal("perfect.l1d=false"), &program).llc.misses, 2);
}
