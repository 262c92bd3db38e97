use super::program::START;
use super::*;

fn config(settings: &str) -> Config {
    with(ideal("perfect.l1d=false"), settings)
}

/// Waits about `divides` times 20 cycles, and makes `A` wait too.
fn pause(program: &mut Program, divides: u64) {
    for _ in 0..divides {
        program.op(OpClass::Divide, &[A], &[A]);
    }
}

/// How much later than a hit a load of core 1 ends, after core 0 has done `first`.
fn extra_wait(first: impl FnOnce(&mut Program)) -> (u64, u64) {
    let first = Program::of(first);
    let second = Program::of(|program| {
        pause(program, 30);
        program.load(DATA, &[A], &[A]);
    });
    let results = run_all(&config(""), vec![first.workload(0), second.workload(0)]);
    let reader = &results.cores[1];
    (
        reader.cycles - run(&ideal(""), &second).cycles,
        reader.coherence_transfers,
    )
}

#[test]
fn a_line_that_another_core_may_have_written_is_fetched_from_that_core() {
    let through_the_holder = 2 * (16 + 36);
    assert_eq!(
        extra_wait(|program| _ = program.store(DATA, &[])),
        (through_the_holder, 1)
    );
    assert_eq!(
        extra_wait(|program| _ = program.load(DATA, &[], &[])),
        (through_the_holder, 0)
    );
}

#[test]
fn only_a_shared_line_needs_permission_to_write() {
    let update = Program::of(|program| {
        program.load(DATA, &[], &[A]);
        pause(program, 30);
        program.store(DATA, &[A]);
    });
    let misses = |other_reads| {
        let other = Program::of(|program| _ = program.load(other_reads, &[], &[]));
        let results = run_all(&config(""), vec![update.workload(0), other.workload(0)]);
        results.cores[0].l1d.misses
    };
    assert_eq!((misses(DATA + LINE), misses(DATA)), (1, 2));
}

fn counters(addresses: [u64; 2], spaces: [u64; 2]) -> Results {
    let counting = |address| {
        Program::looping(500, move |program, _| {
            program
                .load(address, &[], &[A])
                .op(OpClass::Integer, &[A], &[A])
                .store(address, &[A]);
        })
    };
    let config = config("back_end.store_queue_entries=2");
    run_all(
        &config,
        (0..2)
            .map(|core| counting(addresses[core]).workload(spaces[core]))
            .collect(),
    )
}

#[test]
fn false_sharing_is_slow_and_is_named() {
    let apart = counters([DATA, DATA + LINE], [7, 7]);
    assert_eq!(apart.bouncing_lines, []);
    let together = counters([DATA, DATA + 8], [7, 7]);
    assert!(together.cycles > apart.cycles * 3 / 2);
    let [line] = &together.bouncing_lines[..] else {
        panic!("{:?}", together.bouncing_lines)
    };
    assert_eq!(
        (line.address_space, line.address, &line.cores[..]),
        (7, DATA, &[0, 1][..])
    );
    assert!((START..START + 3).contains(&line.pc));
    assert_eq!(
        line.transfers,
        together
            .cores
            .iter()
            .map(|core| core.coherence_transfers)
            .sum()
    );
    assert!(line.transfers > 50);
}

#[test]
fn separate_address_spaces_share_nothing() {
    let results = counters([DATA, DATA], [1, 2]);
    assert_eq!((results.bouncing_lines.len(), results.dram.reads), (0, 2));
}

#[test]
fn readers_keep_their_copies() {
    let reader = Program::looping(200, |program, _| _ = program.load(DATA, &[A], &[A]));
    let results = run_all(&config(""), (0..4).map(|_| reader.workload(0)).collect());
    assert!(results.cores.iter().all(|core| core.l1d.misses == 1));
    assert_eq!((results.bouncing_lines.len(), results.dram.reads), (0, 1));
}

#[test]
fn a_line_in_the_kernels_half_keeps_its_address() {
    let high = 0xffff_ffff_ffff_ffc0;
    assert_eq!(
        counters([high, high + 8], [0, 0]).bouncing_lines[0].address,
        high
    );
}
