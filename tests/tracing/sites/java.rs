//! Java's frames, held against the virtual machine's own stack traces.

use std::fs;
use std::path::{Path, PathBuf};

use wakeline_testing::in_repository;

use crate::support::{Frame, Scratch, source};

/// Each compiler is asked early and waited for, so that a short program meets all of them.
const MODES: [&[&str]; 3] = [
    &["-Xint", "-XX:+UseSerialGC"],
    &["-Xbatch", "-XX:TieredStopAtLevel=1"],
    &[
        "-Xbatch",
        "-XX:-TieredCompilation",
        "-XX:CompileThreshold=300",
    ],
];

fn compile(scratch: &Scratch) {
    let javac = || scratch.job("javac").args(["--release", "8", "-nowarn"]);
    (javac().args(["-d", "."]).arg(source("sites/Lines.java"))).succeed();
    for version in 0..3 {
        let file = scratch.path("Reloaded.java");
        let class =
            "public class Reloaded implements Runnable { public void run() { Lines.write(); } }";
        fs::write(&file, "\n".repeat(version) + class).unwrap();
        let folder = format!("reloaded{version}");
        javac()
            .args(["-cp", ".", "-d", &folder])
            .arg(file)
            .succeed();
    }
}

fn describe(frame: &Frame) -> Option<String> {
    let is_own = matches!(frame.file.as_deref()?, "Lines.java" | "Reloaded.java");
    is_own.then(|| {
        format!(
            "{}:{}",
            frame.function.as_ref().unwrap(),
            frame.line.unwrap()
        )
    })
}

fn check(scratch: &Scratch, java: &Path) {
    for mode in MODES {
        let trace = scratch
            .job(java)
            .args(mode)
            .args(["-cp", ".", "Lines"])
            .trace();
        trace.assert_complete();
        let expected = fs::read_to_string(scratch.work().join("stacks")).unwrap();
        let expected = Vec::from_iter(expected.lines());
        let mut writes = trace.events_with(&["--stacks", "--path", &scratch.logged("written")]);
        writes.retain(|event| event.op == "write");
        assert!(writes.len() > 8000, "{}", writes.len());
        for write in writes {
            let expected = expected[write.bytes.unwrap() as usize - 1];
            let found = Vec::from_iter(write.frames().iter().filter_map(describe));
            assert_eq!(found.join(" "), expected, "{java:?} {mode:?}: {write:#?}");
            assert_eq!(
                write.site.as_ref().and_then(describe).as_ref(),
                found.first()
            );
        }
        let gaps = trace.report().gaps;
        assert!(
            gaps.iter().all(|gap| gap.reason != "interpreter"),
            "{gaps:?}"
        );
    }
}

#[test]
fn frames_are_those_of_javas_own_stack_traces() {
    let scratch = Scratch::new();
    compile(&scratch);
    check(&scratch, Path::new("java"));
}

#[test]
#[ignore = "slow: needs several versions of Java"]
fn each_layout_of_the_virtual_machine_is_read() {
    let scratch = Scratch::new();
    compile(&scratch);
    let java =
        |version| -> PathBuf { in_repository(format!("target/slow/java-{version}/bin/java")) };
    for version in [8, 11, 21, 24, 25] {
        check(&scratch, &java(version));
    }
}
