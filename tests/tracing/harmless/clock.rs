//! Threads that forbid themselves the cycle counter.

use std::time::Instant;

use super::unchanged;
use crate::support::Scratch;

/// What the program sleeps between writes, less a little for the two clocks' rates.
const PAUSE_NS: u64 = 19_000_000;

#[test]
fn all_threads_and_children_keep_one_clock() {
    // SAFETY: the call writes one integer.
    let can_forbid = unsafe { libc::prctl(libc::PR_GET_TSC, &mut 0) } == 0;
    if !wakeline_testing::require(can_forbid, "PR_SET_TSC", "AArch64 has it from Linux 6.12") {
        return;
    }
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile("harmless/no_counter.c", &[]));
    for way in ["prctl", "syscall"] {
        scratch.empty_work();
        let began = Instant::now();
        let trace = unchanged(&job.clone().arg(way));
        let elapsed_ns = began.elapsed().as_nanos() as u64;
        let mut writes = trace.events_on(&scratch.logged("file"), "write");
        writes.sort_by_key(|write| write.offset);
        assert_eq!(writes.len(), 6);
        for [earlier, later] in writes.array_windows() {
            let end_ns = earlier.start_ns + earlier.duration_ns.unwrap();
            let gap_ns = later.start_ns.saturating_sub(end_ns);
            assert!((PAUSE_NS..elapsed_ns).contains(&gap_ns), "{writes:#?}");
        }
    }
}
