//! Waiting for a rank is told from everything else that makes ranks' collective calls differ.

use wakeline_model::{Arguments, ArgumentsId, Detail};
use wakeline_summary::Amount;

use crate::run::{MIB, MS, Run};

/// Four ranks open a file in groups of `together`, and meet in it every 100 ms. `call` gives when a
/// rank's call begins in each step, and how long it takes, in ms.
fn steps(together: u32, call: impl Fn(u32, u64) -> [u64; 2]) -> Run {
    let mut run = Run::of_ranks(4);
    for rank in 0..4 {
        run.thread(rank, |thread| {
            thread.call("MPI_File_open", 1000).detail = Some(Detail::MpiOpen {
                ranks: together,
                mode: 0,
                has_hints: false,
            });
            for step in 0..10 {
                let [start, length] = call(rank, step);
                thread.now_ns = (1 + step * 100 + start) * MS;
                thread.transfer("MPI_File_write_all", step * MIB, MIB, length * MS);
            }
        });
    }
    run
}

fn late(rank: u32, late_rank: u32) -> [u64; 2] {
    if rank == late_rank { [80, 10] } else { [0, 90] }
}

#[test]
fn the_late_rank_is_named_in_any_order_of_blocks() {
    let mut run = steps(4, |rank, _| late(rank, 2));
    let found = run.expect(&[("late_rank", 600)]);
    assert!(found[0].evidence.contains(&("rank", Amount::Rank(2))));
    assert!(found[0].reason.contains("rank 2 comes late to 10"));
    run.reverse();
    assert_eq!(run.findings(), found);
}

#[test]
fn ranks_that_take_turns_are_not_blamed_alone() {
    let found = steps(4, |rank, step| late(rank, step as u32 % 4)).expect(&[("late_rank", 600)]);
    assert!(found[0].reason.starts_with("Several"), "{found:?}");
}

#[test]
fn a_clock_that_is_ahead_makes_no_rank_late() {
    steps(4, |rank, _| [if rank == 1 { 30 } else { 0 }, 60]).expect(&[]);
}

#[test]
fn ranks_that_leave_the_writing_to_an_aggregator_are_not_late() {
    steps(4, |rank, _| if rank == 0 { [0, 90] } else { [1, 2] }).expect(&[]);
}

#[test]
fn ranks_of_other_communicators_are_not_waited_for() {
    steps(2, |rank, _| late(rank / 2, 1)).expect(&[]);
}

/// What `independent_mpiio` promises ranks that each move 20,000 interleaved pieces by this `call`, in
/// so many ns. The library has that `hint` in effect.
fn promised_ms([ranks, hosts]: [u32; 2], hint: &str, (call, ns): (&str, u64)) -> Option<u64> {
    let mut run = Run::of_ranks(ranks);
    run.catalog.arguments.push(Arguments::Hints {
        given: Vec::new(),
        in_effect: vec![(hint.into(), "1".into())],
    });
    for rank in 0..ranks {
        run.catalog.processes[rank as usize].host = format!("node{}", rank % hosts);
        run.thread(rank, |thread| {
            let open = thread.call("MPI_File_open", 1000);
            open.arguments = Some(ArgumentsId(0));
            open.detail = Some(Detail::MpiOpen {
                ranks,
                mode: 0,
                has_hints: false,
            });
            for piece in 0..20_000 {
                thread.transfer(call, u64::from(piece * ranks + rank) * 8, 8, ns);
            }
        });
    }
    let mut findings = run.findings().into_iter();
    (findings.find(|it| it.rule == "independent_mpiio")).map(|it| it.saving_ns / MS)
}

const ROMIO: &str = "romio_cb_write";

#[test]
fn a_collective_call_is_advised_only_if_its_aggregators_keep_up() {
    let writes = ("MPI_File_write", 6000);
    let [two, four] = [2, 4].map(|ranks| promised_ms([ranks, 1], ROMIO, writes).unwrap());
    assert!(four < two, "{four} ms with four ranks, {two} with two");
    assert_eq!(promised_ms([4, 1], "cb_nodes", writes), None);
    assert_eq!(promised_ms([16, 1], ROMIO, writes), None);
    assert_eq!(promised_ms([16, 4], ROMIO, writes), Some(four));
}

#[test]
fn reads_from_the_page_cache_gain_nothing_by_a_collective_call() {
    assert_eq!(promised_ms([2, 1], ROMIO, ("MPI_File_read", 2000)), None);
    assert!(promised_ms([2, 1], ROMIO, ("MPI_File_read", 50_000)).is_some());
}
