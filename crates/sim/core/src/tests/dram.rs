use super::*;

const ROW: u64 = 8192;
/// The next row of the same bank.
const NEXT_ROW: u64 = 16 * ROW;
/// From a load's issue to DRAM.
const CACHES: f64 = 6.0 + 16.0 + 36.0;

/// With both clocks alike, and caches that hold a few lines.
fn config(settings: &str) -> Config {
    let tiny = "l1d.bytes=768 l2.bytes=512 llc.bytes=1024";
    with(
        with(ideal("perfect.l1d=false dram.clock_mhz=3200"), tiny),
        settings,
    )
}

fn latency(settings: &str, stride: u64) -> f64 {
    cycles_a_turn(&config(settings), |program, turn| {
        _ = program.load(DATA + turn * stride, &[A], &[A])
    }) - CACHES
}

fn cycles_a_line(settings: &str, address: impl Fn(u64) -> u64) -> f64 {
    cycles_a_turn(&config(settings), |program, turn| {
        _ = program.load(DATA + address(turn), &[], &[])
    })
}

#[test]
fn a_read_pays_for_the_state_of_its_row() {
    let (read, open, close) = (16.0 + 4.0, 16.0, 16.0);
    assert_eq!(latency("dram.row_bytes=16777216", LINE), read);
    assert_eq!(latency("dram.banks=1024", ROW), open + read);
    assert_eq!(latency("", NEXT_ROW), close + open + read);
    assert_eq!(latency("dram.ras=200", NEXT_ROW) + CACHES, 200.0 + close);
}

#[test]
fn its_clock_scales_its_times() {
    assert_eq!(
        latency("dram.clock_mhz=1600", NEXT_ROW),
        2.0 * latency("", NEXT_ROW)
    );
}

#[test]
fn throughput_is_bound_by_the_bus_the_group_the_window_or_the_bank() {
    let four_open_rows = |turn| turn % 4 * ROW + turn / 4 % 128 * LINE;
    assert_near(cycles_a_line("", four_open_rows), 4.0);
    assert_near(cycles_a_line("dram.bank_groups=1", four_open_rows), 6.0);
    assert_near(cycles_a_line("", |turn| turn * (ROW + LINE)), 26.0 / 4.0);
    assert_near(cycles_a_line("", |turn| turn * NEXT_ROW), 39.0 + 16.0);
}

#[test]
fn channels_work_side_by_side() {
    let slow_bus = "dram.burst=20 dram.row_bytes=16777216";
    assert_near(cycles_a_line(slow_bus, |turn| turn * LINE), 20.0);
    assert_near(
        cycles_a_line(&format!("{slow_bus} dram.channels=2"), |turn| turn * LINE),
        10.0,
    );
}

#[test]
fn refresh_takes_its_share_of_the_time() {
    let cycles = |refresh| cycles_a_line(refresh, |turn| turn * NEXT_ROW);
    // Before each, the open row is closed.
    assert_near(
        cycles("dram.refi=1000 dram.rfc=200"),
        cycles("") * 1000.0 / (1000.0 - 200.0 - 39.0),
    );
}

#[test]
fn no_ratio_of_clocks_lets_refresh_starve_a_read() {
    for clocks in [
        "run.clock_mhz=1 dram.clock_mhz=9360",
        "run.clock_mhz=100000 dram.clock_mhz=100",
    ] {
        let program = Program::looping(50, |program, turn| {
            _ = program.load(DATA + turn * NEXT_ROW, &[A], &[A])
        });
        assert_eq!(
            run(&config(&format!("dram.refi=9360 {clocks}")), &program).instructions,
            100
        );
    }
}

#[test]
fn open_rows_go_first() {
    let two_rows = |turn| turn % 2 * NEXT_ROW + turn / 2 % 128 * LINE;
    assert_near(cycles_a_line("dram.row_hit_cap=0", two_rows), 39.0 + 16.0);
    assert!(cycles_a_line("", two_rows) < 10.0);
}

#[test]
fn a_stream_of_row_hits_cannot_starve_another_core() {
    let hog = Program::looping(1000, |program, turn| {
        _ = program.load(DATA + turn % 128 * LINE, &[], &[])
    });
    let victim = Program::looping(10, |program, turn| {
        _ = program.load(DATA + turn * NEXT_ROW, &[A], &[A])
    });
    let wait = |cap| {
        let mut hog = hog.stream();
        hog.endless = true;
        let config = config(&format!("run.when_finished=end_run dram.row_hit_cap={cap}"));
        run_all(
            &config,
            vec![hog.into_workload(0, None), victim.workload(1)],
        )
        .cores[1]
            .cycles
            / 10
    };
    // A full queue ahead of it, and then the cap.
    assert!(wait(16) < (32 + 16) * 6 + 200);
    assert!(wait(100) > 100 * 6);
}

#[test]
fn cores_get_equal_shares_of_a_queue_that_is_too_small() {
    let scan = Program::looping(300, |program, turn| {
        _ = program.load(DATA + turn * LINE, &[], &[])
    });
    let results = run_all(
        &config("dram.read_queue_entries=1 run.when_finished=end_run"),
        (0..8).map(|space| scan.workload(space)).collect(),
    );
    for core in results.cores {
        assert_near(core.instructions as f64, 600.0);
    }
}

#[test]
fn writes_take_the_bus_from_reads() {
    let body = |program: &mut Program, turn| _ = program.store(DATA + turn * LINE, &[]);
    let cycles = cycles_a_turn(&config("dram.burst=100 dram.write_queue_entries=8"), body);
    assert_near(cycles, 200.0);
}
