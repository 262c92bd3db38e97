//! Waiting for a rank is told from everything else that makes ranks' collective calls differ.

use wakeline_model::Detail;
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
