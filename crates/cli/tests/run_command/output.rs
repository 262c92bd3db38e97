//! Where the log goes, and what becomes of the file that was there.

use std::os::unix::fs::MetadataExt;

use super::sandbox::{LOG, Sandbox, names};

#[test]
fn the_log_is_named_after_the_command_and_is_private() {
    let sandbox = Sandbox::new();
    let during = sandbox
        .shell("umask 0; wakeline run -q -- /bin/sh -c 'stat -c \"%a %n\" *'")
        .quiet_output();
    let random = during
        .strip_prefix("600 sh.wake.")
        .and_then(|rest| rest.strip_suffix(".partial\n"));
    assert_eq!(random.map(str::len), Some(6), "{during}");
    assert_eq!(names(&sandbox.folder), ["sh.wake"]);
    assert_eq!(
        sandbox.path("sh.wake").metadata().unwrap().mode() & 0o777,
        0o600
    );
}

#[test]
fn an_unwritable_output_is_refused_before_the_command_starts() {
    let sandbox = Sandbox::new();
    for output in [
        "missing/log.wake",
        ".",
        "/dev/null",
        "/proc/log.wake",
        "/etc/passwd/log.wake",
    ] {
        let run = sandbox.shell(&format!("wakeline run -o {output} -- touch started"));
        run.expect(1, "cannot write the log");
        assert!(names(&sandbox.folder).is_empty() && names(&sandbox.spools).is_empty());
    }
}

#[test]
fn permissions_are_heeded() {
    let sandbox = Sandbox::new();
    sandbox.write("protected", "old", "444");
    sandbox.shell("mkdir -m 555 closed").quiet_output();
    let unprivileged = if rustix::process::geteuid().is_root() {
        "setpriv --bounding-set -dac_override --inh-caps -dac_override"
    } else {
        ""
    };
    for output in ["protected", "closed/log.wake"] {
        let run = sandbox.shell(&format!(
            "{unprivileged} wakeline run -o {output} -- touch started"
        ));
        run.expect(1, "ermission denied");
    }
    assert_eq!(names(&sandbox.folder), ["closed", "protected"]);
}

#[test]
fn a_good_run_replaces_a_log_and_a_failed_one_keeps_it() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("$RUN true; $RUN sh -c 'printf 1 > out'")
        .quiet_output();
    sandbox
        .shell("$RUN sh -c 'printf 22 > out; exit 3'")
        .expect(3, "log.wake.backup-1");
    let killed = sandbox.shell("exec $RUN sh -c 'printf 333 > out; kill $$'");
    assert!(killed.stderr.contains("log.wake.backup-2"), "{killed:?}");

    let logs = ["log.wake.backup-1", "log.wake.backup-2", LOG];
    assert_eq!(logs.map(|log| sandbox.bytes_written(log, "out")), [1, 2, 3]);
    assert_eq!(names(&sandbox.folder).len(), 4);
}

#[test]
fn a_file_that_is_not_a_log_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(LOG, "a thesis", "644");
    sandbox.shell("$RUN true").expect(0, "log.wake.backup-1");
    assert_eq!(sandbox.read("log.wake.backup-1"), b"a thesis");
}

#[test]
fn a_command_that_cleans_its_folder_still_gets_a_log() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("$RUN sh -c 'rm *; printf abc > out'")
        .quiet_output();
    assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
    assert_eq!(names(&sandbox.folder), [LOG, "out"]);
}

#[test]
fn a_deleted_folder_costs_one_warning_and_no_records() {
    let sandbox = Sandbox::new();
    let run = sandbox.shell(
        "mkdir gone; wakeline run -o gone/log.wake -- sh -c 'rm -r gone; printf abc > out; exit 3'",
    );
    let spool = sandbox.spools.join(&names(&sandbox.spools)[0]);
    let rescued = names(&spool).into_iter().find(|name| name.starts_with(LOG));
    let rescued = spool.join(rescued.unwrap()).display().to_string();
    run.expect(3, &rescued);
    assert_eq!(sandbox.bytes_written(&rescued, "out"), 3);
}

#[test]
fn a_file_size_limit_costs_one_warning_and_leaves_the_old_log() {
    for script in [
        "ulimit -f 0; $RUN sh -c 'echo ran; exit 3'",
        "$RUN sh -c 'prlimit --pid $PPID --fsize=1; echo ran; exit 3'",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(LOG, "old", "600");
        let run = sandbox.shell(script);
        run.expect(3, "too large");
        assert_eq!(run.stdout, "ran\n");
        assert_eq!(sandbox.read(LOG), b"old");
    }
}

#[test]
fn a_full_disk_costs_one_warning_and_keeps_the_spool() {
    let sandbox = Sandbox::new();
    if !sandbox
        .shell("unshare -rm mount -t tmpfs none .")
        .status
        .success()
    {
        eprintln!("skipped: this system does not let the test mount a small disk");
        return;
    }
    let script = r#"
        mount -t tmpfs -o size=64k none small && echo old > small/log.wake
        wakeline run -q -o small/log.wake -- perl -e '
            open F, ">small/filler"; 1 while syswrite F, "x" x 4096;
            stat rand for 1 .. 5000; exit 3'
        code=$?; cat small/log.wake; exit $code"#;
    sandbox.write("script", script, "644");
    let run = sandbox.shell("mkdir small; unshare -rm bash script");
    run.expect(3, "No space left");
    assert_eq!(run.stdout, "old\n");
    assert!(run.stderr.contains(&names(&sandbox.spools)[0]), "{run:?}");
}
