//! Programs that let seccomp kill them for a system call that they do not expect.

use std::collections::BTreeSet;

use wakeline_testing::in_repository;

use super::{assert_every_byte_is_a_write, unchanged};
use crate::support::{Scratch, Trace, files_in};

const NAME: &str = "harmless/sandbox.c";

fn seccomp_gaps(trace: &Trace) -> Vec<String> {
    let gaps = trace.report().gaps.into_iter();
    let gaps = gaps.filter(|gap| gap.reason == "seccomp");
    gaps.map(|gap| gap.detail).collect()
}

#[test]
fn recording_stops_with_a_gap_before_a_filter_can_kill() {
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile(NAME, &["-lseccomp"]));
    for way in "strict prctl syscall syscall_prctl argument library threads vfork".split(' ') {
        println!("{way}");
        let trace = unchanged(&job.clone().arg(way));
        let report = trace.report();
        assert_eq!(report.file(&scratch.logged("before")).writes, 10);
        assert_eq!(report.file(&scratch.logged("after")).writes, 0);
        let [gap] = &seccomp_gaps(&trace)[..] else {
            panic!("{:#?}", report.gaps);
        };
        assert!(gap.contains("sandbox"), "{gap}");
        // A `vfork` child stops the recorder that it shares with its parent.
        assert_eq!(gap.contains("2 processes"), way == "vfork", "{gap}");
    }
}

#[test]
fn recording_goes_on_under_a_filter_that_allows_it() {
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile(NAME, &["-lseccomp"]));
    let trace = unchanged(&job.arg("lenient"));
    assert_every_byte_is_a_write(&scratch, &trace);
    assert_eq!(seccomp_gaps(&trace), [""; 0]);
}

/// A filter is judged by that list, so a call that is missing from it could kill a program.
#[test]
fn every_system_call_of_the_recorder_is_on_its_list() {
    let crates = in_repository("crates/record");
    let named_in = |text: &[u8]| -> BTreeSet<String> {
        let words = str::from_utf8(text).unwrap();
        let words = words.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        (words
            .filter(|word| word.starts_with("SYS_"))
            .map(Into::into))
        .collect()
    };
    let mut sources = files_in(&crates.join("preload/src"));
    sources.extend(files_in(&crates.join("recorder/src")));
    sources.extend(files_in(&crates.join("runtimes/src")));
    sources.extend(files_in(&crates.join("unwind/src")));
    let mut take = |name| sources.remove(&crates.join(name)).unwrap();
    let mut listed = named_in(&take("recorder/src/sys/permission.rs"));
    // The judge adds the call that only a guarded clock makes, and those that can be done without.
    let judge = std::fs::read_to_string(crates.join("preload/src/sandbox/mod.rs")).unwrap();
    listed.extend(named_in(judge.as_bytes()));
    listed.extend(named_in(
        &std::fs::read(crates.join("arch/src/lib.rs")).unwrap(),
    ));
    // These files name the program's system calls.
    take("preload/src/processes/ending.rs");
    take("preload/src/standalone/traps.rs");
    take("preload/src/calls/locking.rs");
    take("preload/src/calls/syscall.rs");
    // Its one call is made only where there is no filter.
    take("preload/src/calls/io_uring/mod.rs");
    let used = BTreeSet::from_iter(sources.values().flat_map(|text| named_in(text)));
    assert!(used.contains("SYS_mremap"));
    assert_eq!(Vec::from_iter(used.difference(&listed)), [""; 0]);
}
