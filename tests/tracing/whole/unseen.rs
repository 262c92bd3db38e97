//! What cannot be seen is a named gap, never a silent zero.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::Path;

use wakeline_testing::skip;

use super::{gap_detail, gap_reasons, processes};
use crate::support::Scratch;

/// `program` writes `hidden`, and then runs the rest of its arguments.
fn is_named_wherever_it_runs(scratch: &Scratch, program: &Path, reason: &str) {
    let base = program.file_name().unwrap().to_str().unwrap();
    for words in scratch.ways_to_start(program, &[]) {
        scratch.empty_work();
        fs::set_permissions(scratch.work(), PermissionsExt::from_mode(0o777)).unwrap();
        let trace = scratch.job(&words[0]).args(&words[1..]).trace();
        assert!(Path::new(&scratch.logged("hidden")).exists());
        assert_eq!(gap_reasons(&trace), [reason], "{words:?}");
        let named = if words.concat().contains("../script") {
            "script"
        } else {
            base
        };
        assert!(gap_detail(&trace, reason).contains(named), "{words:?}");
        assert!(trace.outcome.stderr.contains(reason), "-q still warns");
        assert!(processes(&trace).iter().all(|it| it.ending() == "exited 0"));
    }
}

#[test]
fn setuid_programs() {
    const NOBODY: u32 = 65534;
    let scratch = Scratch::new();
    let program = scratch.compile("whole/writer.c", &[]);
    let probe = scratch.path("id");
    // A copy made here could still be open for writing in another test's child when it is run.
    scratch.job("cp").arg("/usr/bin/id").arg(&probe).succeed();
    let privileged = [&program, &probe].into_iter().all(|file| {
        chown(file, Some(NOBODY), None).is_ok()
            && fs::set_permissions(file, PermissionsExt::from_mode(0o4755)).is_ok()
    });
    if !privileged || scratch.job(probe).arg("-u").succeed().trim() != NOBODY.to_string() {
        return skip("root", "this user cannot make a setuid program here");
    }
    is_named_wherever_it_runs(&scratch, &program, "setuid");
}

#[test]
fn a_child_that_cannot_reach_the_spool() {
    let scratch = Scratch::new();
    let words = ["--reuid=65534", "sh", "-c", "cat /etc/passwd"];
    let job = scratch.job("setpriv").args(words);
    if !job.untraced().status.success() {
        return skip("root", "this user cannot become another");
    }
    assert!(gap_detail(&job.trace(), "untraced").contains("another user"));
}
