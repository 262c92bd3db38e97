//! io_uring's requests are events, or else a gap.

use std::path::PathBuf;

use wakeline_testing::require;

use super::gap_reasons;
use crate::support::{Scratch, Trace, line};

const RING: &str = "whole/ring.c";

/// The program, if the kernel lets it work.
pub fn compile(scratch: &Scratch, library: &str) -> Option<PathBuf> {
    let program = scratch.compile(RING, &[library]);
    let status = scratch.job(&program).arg("plain").untraced().status;
    require(
        status.code() != Some(77),
        "io_uring",
        "io_uring_setup fails",
    )
    .then_some(program)
}

fn requests(scratch: &Scratch, trace: &Trace) -> Vec<String> {
    assert_eq!(gap_reasons(trace), [""; 0]);
    let requests = trace
        .events()
        .into_iter()
        .filter(|it| it.layer == "io_uring");
    Vec::from_iter(requests.map(|it| {
        assert!(
            it.duration_ns.is_some() && it.place() == Some(line(RING, "submit")),
            "{it:#?}"
        );
        let name = it.path.replace(&scratch.logged(""), "");
        let numbers = [
            ("@", it.offset),
            ("+", it.bytes),
            ("!", it.errno.filter(|it| *it != 0).map(|it| it as u64)),
        ];
        let numbers = numbers
            .iter()
            .filter_map(|(sign, it)| Some(format!("{sign}{}", (*it)?)));
        format!("{} {name}{}", it.op, String::from_iter(numbers))
    }))
}

#[test]
fn requests_have_their_files_results_and_lines() {
    let plain = "write data@100+10, write data@200+20, write data@300+30, read data@300+30, sync data, \
        close data, open other, write other@0+0!9, rename other, stat last, mkdir folder, link last, \
        link soft, unlink soft, rmdir folder, advise data@7, sync data@10";
    let registered = "write data@0+1, write other@0+2, open direct, write direct@0+3, open chosen, write chosen@0+4";
    let scratch = Scratch::new();
    for library in ["-luring", "-l:liburing.a"] {
        let Some(program) = compile(&scratch, library) else {
            return;
        };
        for (way, expected) in [
            ("plain", plain),
            ("large", plain),
            ("registered", registered),
        ] {
            let trace = scratch.job(&program).arg(way).trace_unchanged();
            assert_eq!(
                requests(&scratch, &trace).join(", "),
                expected,
                "{library} {way}"
            );
        }
    }
}

#[test]
fn a_ring_that_is_polled_or_unseen_is_a_gap() {
    let scratch = Scratch::new();
    let Some(program) = compile(&scratch, "-l:liburing.a") else {
        return;
    };
    let gaps = |way| gap_reasons(&scratch.job(&program).arg(way).trace_unchanged());
    assert_eq!(gaps("polled"), ["io_uring"]);
    assert_eq!(gaps("both"), ["io_uring"]);
    assert_eq!(gaps("position"), ["offset"]);
    assert_eq!(gaps("inherited"), [""; 0]);
    // A ring that is gone at once can only be asked about, which is not done in a sandbox.
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    if require(
        status.contains("Seccomp:\t0"),
        "io_uring",
        "seccomp hides a brief ring",
    ) {
        assert_eq!(gaps("unseen"), ["io_uring"]);
        let job = scratch
            .job("sh")
            .args(["-c", r#""$0" large && "$0" unseen"#]);
        scratch.empty_work();
        assert_eq!(gap_reasons(&job.arg(&program).trace()), ["io_uring"]);
    }
}
