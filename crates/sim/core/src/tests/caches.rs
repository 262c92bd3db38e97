use super::*;

/// Caches of 4, 16 and 48 lines.
const TINY: &str =
    "perfect.l1d=false l1d.bytes=256 l1d.ways=4 l2.bytes=1024 l2.ways=4 llc.bytes=3072";

fn chase(lines: u64) -> impl Fn(&mut Program, u64) {
    move |program, turn| _ = program.load(DATA + turn % lines * LINE, &[A], &[A])
}

fn scan(program: &mut Program, turn: u64) {
    program.load(DATA + turn * LINE, &[], &[]);
}

#[test]
fn each_level_adds_its_latency() {
    let outcome = |lines| {
        let results = steady(&ideal(TINY), chase(lines));
        let misses = [results.l1d, results.l2, results.llc].map(|level| level.misses / TURNS);
        (misses, results.cycles / TURNS)
    };
    assert_eq!(outcome(4), ([0, 0, 0], 6));
    assert_eq!(outcome(16), ([1, 0, 0], 6 + 16));
    assert_eq!(outcome(48), ([1, 1, 0], 6 + 16 + 36));
    // From an open row, 20 DRAM cycles and a wait for that clock's edge.
    assert_eq!(outcome(96), ([1, 1, 1], 6 + 16 + 36 + 54));
}

#[test]
fn a_perfect_level_never_misses() {
    let cycles = |settings| cycles_a_turn(&with(ideal(TINY), settings), chase(10_000));
    assert_eq!(cycles("perfect.l1d=true"), 6.0);
    assert_eq!(cycles("perfect.l2=true"), 6.0 + 16.0);
    assert_eq!(cycles("perfect.llc=true"), 6.0 + 16.0 + 36.0);
}

#[test]
fn the_miss_buffers_of_each_level_bound_its_misses() {
    let slow = ideal("perfect.l1d=false dram.cl=1500");
    for level in ["l1d", "l2", "llc"] {
        let cycles = cycles_a_turn(
            &with(slow.clone(), &format!("{level}.miss_buffers=3")),
            scan,
        );
        assert_near(cycles, (1500.0 * 3200.0 / 1200.0 + 60.0) / 3.0);
    }
}

#[test]
fn misses_to_one_line_share_a_buffer() {
    let program = Program::looping(8, |program, turn| {
        _ = program.load(DATA + 8 * turn, &[], &[])
    });
    let results = run_all(
        &ideal("perfect.l1d=false l1d.miss_buffers=1"),
        vec![program.workload(0)],
    );
    let core = &results.cores[0];
    assert_eq!(
        (core.l1d.misses, core.l2.accesses, results.dram.reads),
        (8, 1, 1)
    );
}

#[test]
fn loads_from_one_bank_take_turns() {
    let cycles = |stride: u64| {
        cycles_a_turn(&ideal("perfect.l1d=false"), move |program, _| {
            for load in 0..3 {
                program.load(DATA + load * stride * LINE, &[], &[]);
            }
        })
    };
    assert_eq!((cycles(1), cycles(8)), (1.0, 3.0));
}

#[test]
fn only_written_lines_go_back_to_dram() {
    let config = with(ideal(TINY), "dram.write_queue_entries=1");
    let writes = |body: &dyn Fn(&mut Program, u64)| {
        // The scan at the end pushes everything out.
        let mut program = Program::looping(200, body);
        program.pc += 0x1000;
        for line in 1000..1400 {
            program.load(DATA + line * LINE, &[A], &[A]);
        }
        run_all(&config, vec![program.workload(0)]).dram.writes
    };
    assert_eq!(writes(&chase(200)), 0);
    assert_eq!(
        writes(&|program, turn| _ = program.store(DATA + turn * LINE, &[])),
        200
    );
    // A store that hits a line which was read.
    let update = |program: &mut Program, turn| {
        program
            .load(DATA + turn * LINE, &[A], &[A])
            .store(DATA + turn * LINE, &[A]);
    };
    assert_eq!(writes(&update), 200);
}

#[test]
fn cores_compete_for_the_last_level_but_not_for_the_second() {
    let misses = |cores| {
        let program = Program::looping(400, chase(40));
        let results = run_all(
            &ideal(TINY),
            (0..cores).map(|space| program.workload(space)).collect(),
        );
        (results.cores[0].l2.misses, results.cores[0].llc.misses)
    };
    assert_eq!(misses(1), (400, 40));
    assert_eq!(misses(3), (400, 400));
}

#[test]
fn scattered_pages_spread_a_stride_that_would_share_one_set() {
    let body =
        |program: &mut Program, turn| _ = program.load(DATA + ((turn % 24) << 24), &[A], &[A]);
    let misses = |settings| {
        steady(&with(ideal("perfect.l1d=false"), settings), body)
            .l2
            .misses
    };
    assert_eq!((misses(""), misses("dram.scatter_pages=true")), (TURNS, 0));
}
