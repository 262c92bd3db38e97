//! Threads that wait for each other.

use super::*;
use crate::{AccessKind, Cue, Script};

const LOCK: Cue = Cue::Lock {
    lock: 8,
    room: 1,
    site: 5,
};
const UNLOCK: Cue = Cue::Unlock { lock: 8 };
/// The instructions of [`work`], and its cycles.
const LENGTH: u64 = 2000;
const CYCLES: f64 = 3000.0;

fn work() -> Program {
    Program::looping(LENGTH / 2, |program, _| {
        _ = program.op(OpClass::Multiply, &[A], &[A])
    })
}

fn run_scripts(settings: &str, scripts: &[&[(u64, Cue)]]) -> Results {
    let workloads = scripts.iter().map(|_| work().workload(0)).collect();
    let simulation = Simulation::new(&ideal(settings), workloads).unwrap();
    let scripts = scripts.iter().map(|&it| Script::from(it));
    simulation.with_scripts(scripts).run(|_| {}).unwrap()
}

#[test]
fn a_lock_has_one_holder_at_a_time_and_the_waiting_goes_to_its_site() {
    let script: &[_] = &[(0, LOCK), (LENGTH - 1, UNLOCK)];
    let results = run_scripts("threads.wake_cycles=1", &[script; 4]);
    assert_near(results.cycles as f64, 4.0 * CYCLES);
    assert!(results.cores[0].waits.is_empty());
    for (turn, core) in results.cores.iter().enumerate().skip(1) {
        assert_near(core.waiting.cycles as f64, turn as f64 * CYCLES);
        let [cost] = core.waits[..] else {
            panic!("{:?}", core.waits)
        };
        assert_eq!(
            (cost.site, cost.waits, cost.cycles),
            (5, 1, core.waiting.cycles)
        );
        assert_near(core.top_down.waiting as f64, 6.0 * cost.cycles as f64);
    }
    assert_near(
        run_scripts("threads.wait=false", &[script; 4]).cycles as f64,
        CYCLES,
    );
}

#[test]
fn a_lock_has_as_many_holders_as_all_of_them_leave_room_for() {
    for (rooms, turns) in [
        ([2; 4], 2.0),
        ([4; 4], 1.0),
        ([1, 4, 4, 4], 2.0),
        ([4, 1, 4, 1], 3.0),
    ] {
        let scripts = rooms.map(|room| {
            [
                (
                    0,
                    Cue::Lock {
                        lock: 8,
                        room,
                        site: 0,
                    },
                ),
                (LENGTH - 1, UNLOCK),
            ]
        });
        let results = run_scripts(
            "threads.wake_cycles=1",
            &scripts.each_ref().map(|it| &it[..]),
        );
        assert_near(results.cycles as f64, turns * CYCLES);
    }
}

#[test]
fn a_wait_ends_at_its_mark_and_is_no_stall() {
    let awaits = Cue::Await {
        core: 0,
        mark: 1,
        site: 0,
    };
    let scripts: [&[_]; 2] = [&[(LENGTH / 2, Cue::Reach { mark: 1 })], &[(0, awaits)]];
    let results = run_scripts("run.watchdog_cycles=100 threads.wake_cycles=500", &scripts);
    assert_near(results.cores[1].cycles as f64, 1.5 * CYCLES + 500.0);
}

#[test]
fn a_finished_core_frees_its_locks_and_its_waiters() {
    let awaits = Cue::Await {
        core: 0,
        mark: 1,
        site: 0,
    };
    let results = run_scripts(
        "threads.wake_cycles=1",
        &[&[(0, LOCK)], &[(2, LOCK)], &[(0, awaits)]],
    );
    for core in &results.cores[1..] {
        assert_near(core.cycles as f64, 2.0 * CYCLES);
        assert_eq!(core.waiting.broken, 0);
    }
}

#[test]
fn a_deadlock_is_broken_and_counted() {
    let other = Cue::Lock {
        lock: 16,
        room: 1,
        site: 0,
    };
    let results = run_scripts("", &[&[(0, LOCK), (99, other)], &[(0, other), (99, LOCK)]]);
    assert_eq!(
        results
            .cores
            .iter()
            .map(|it| it.waiting.broken)
            .sum::<u64>(),
        1
    );
    assert!(results.cores.iter().all(|it| it.instructions == LENGTH));
}

#[test]
fn a_spin_is_left_out() {
    let core = &run_scripts(
        "",
        &[&[(
            10,
            Cue::Spin {
                instructions: LENGTH / 2,
            },
        )]],
    )
    .cores[0];
    assert_eq!(
        (core.instructions, core.waiting.spin_instructions),
        (LENGTH / 2, LENGTH / 2)
    );
    assert_eq!(core.branches.trace_redirects, 0);
}

/// The cycles of four cores that each count in a word, `stride` bytes from the next.
fn counting(bytes: &[u8], stride: u64) -> f64 {
    let count = |core: u64| {
        let word = DATA + core * stride;
        let body = |program: &mut Program, _| {
            program
                .x86(bytes)
                .touching(AccessKind::Load, word, 8)
                .touching(AccessKind::Store, word, 8);
        };
        Program::looping(2000, body).workload(0)
    };
    run_all(&ideal("perfect.l1d=false"), (0..4).map(count).collect()).cycles as f64 / 2000.0
}

#[test]
fn atomics_and_shared_lines_cost_time() {
    let (plain, locked) = (&[0x48, 0xff, 0x00][..], &[0xf0, 0x48, 0xff, 0x00][..]);
    assert_near(counting(plain, LINE), 8.0);
    assert_near(counting(locked, LINE), 18.0);
    assert!(counting(plain, 8) > 3.0 * 8.0);
    assert!(counting(locked, 8) > 3.0 * 18.0);
}
