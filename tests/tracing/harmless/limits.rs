//! The program's limits on memory and mappings stay its own.

use super::{assert_every_byte_is_a_write, survives};
use crate::support::{Job, Scratch};

fn job<'a>(scratch: &'a Scratch, case: &str) -> Job<'a> {
    let program = scratch.compile("harmless/limits.c", &[]);
    scratch.job(program).arg(case)
}

/// The numbers that the job prints untraced and traced. Every write must be in the log.
fn printed(scratch: &Scratch, job: &Job) -> [Vec<i64>; 2] {
    let untraced = job.succeed();
    scratch.empty_work();
    let trace = job.trace();
    trace.assert_complete();
    assert_every_byte_is_a_write(scratch, &trace);
    let numbers = |text: String| {
        text.split_whitespace()
            .map(|word| word.parse().unwrap())
            .collect()
    };
    [untraced, trace.outcome.stdout].map(numbers)
}

#[test]
fn a_thousand_threads_under_limits_on_address_space_and_data() {
    for case in ["space", "data"] {
        let scratch = Scratch::in_memory();
        assert_every_byte_is_a_write(&scratch, &survives(&scratch, &job(&scratch, case)));
    }
}

#[test]
fn threads_get_no_mappings_of_their_own() {
    let scratch = Scratch::in_memory();
    let [untraced, traced] = printed(&scratch, &job(&scratch, "mappings"));
    assert!(
        traced[0] - untraced[0] < 500,
        "{untraced:?} and {traced:?} for 2,000 threads"
    );
}

#[test]
fn a_program_with_one_thread_gains_under_3_mib_of_addresses() {
    let scratch = Scratch::in_memory();
    let [untraced, traced] = printed(&scratch, &job(&scratch, "size"));
    assert!(
        traced[0] - untraced[0] < (3 << 20) + 16 * (rustix::param::page_size() as i64 - 4096),
        "{untraced:?} and {traced:?}"
    );
}

/// The loader's and libc's own memory differs a little with one more library.
const SLACK: i64 = 256 << 10;

#[test]
fn busy_threads_add_nothing_to_locked_memory() {
    let scratch = Scratch::in_memory();
    let [untraced, traced] = printed(&scratch, &job(&scratch, "future"));
    assert!(
        (traced[0] - untraced[0]).abs() < SLACK,
        "{untraced:?} and {traced:?}"
    );
}

#[test]
fn all_memory_can_be_locked_just_if_the_programs_own_is_within_the_limit() {
    let scratch = Scratch::in_memory();
    let size: i64 = job(&scratch, "size").succeed().trim().parse().unwrap();
    for case in ["function", "syscall"] {
        let job = job(&scratch, case);
        for (limit, result) in [(size - SLACK, -1), (size + SLACK, 0), (8 << 20, 0)] {
            scratch.empty_work();
            let [untraced, traced] = printed(&scratch, &job.clone().arg(limit.to_string()));
            assert_eq!(
                (untraced[0], traced[0]),
                (result, result),
                "{case} under {limit}"
            );
            assert!(
                (traced[1] - untraced[1]).abs() < SLACK,
                "{untraced:?} and {traced:?}"
            );
        }
    }
}
