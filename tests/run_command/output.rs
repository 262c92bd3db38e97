//! Where the log goes, and what becomes of the file that was there.

use std::os::unix::fs::MetadataExt;

use super::sandbox::{LOG, Sandbox, names};

#[test]
fn the_log_is_named_after_the_command_and_is_private() {
    let sandbox = Sandbox::new();
    let probe = "stat -c %a $WAKELINE_SPOOL/*/sh.wake.*.partial";
    let during = sandbox.shell(&format!("umask 0; wakeline run -q -- /bin/sh -c '{probe}'"));
    assert_eq!(during.quiet_output(), "600\n");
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
fn a_command_that_deletes_the_partial_log_still_gets_a_log() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("$RUN sh -c 'rm $WAKELINE_SPOOL/*/*.partial; printf abc > out'")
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
    run.expect(3, &format!("wakeline recover {}", spool.display()));
    assert_eq!(sandbox.bytes_written(spool.to_str().unwrap(), "out"), 3);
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
    if !sandbox.can_unshare("-rm mount -t tmpfs none .") {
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

#[test]
fn the_command_sees_nothing_of_the_log_wherever_the_spool_is() {
    let memory = tempfile::tempdir_in("/dev/shm").unwrap();
    for spool in [
        "$WAKELINE_SPOOL",
        memory.path().to_str().unwrap(),
        "'' TMPDIR=$PWD",
    ] {
        let sandbox = Sandbox::new();
        let script = format!("touch a; WAKELINE_SPOOL={spool} $RUN sh -c 'tar c . | tar t'");
        assert_eq!(
            sandbox.shell(&script).output_in_shared_folder(),
            "./\n./a\n"
        );
        assert_eq!(names(&sandbox.folder), ["a", LOG]);
    }
}

#[test]
fn git_passes_over_a_spool_in_its_repository() {
    let script = "git init -q; touch a; wakeline run -q --spool s -- git add -A 2>&-; git ls-files";
    assert_eq!(Sandbox::new().shell(script).stdout, "a\n");
}

#[test]
fn a_killed_run_is_found_by_its_logs_name_and_an_earlier_log_does_not_pass_for_it() {
    let sandbox = Sandbox::new();
    let script = "$RUN true; s=$(mktemp -dp /dev/shm); trap 'rm -r $s' EXIT
        wakeline run -q --spool $s -o log.wake -- sh -c 'printf abc > out; kill -9 $PPID $$'
        unset WAKELINE_SPOOL; overflow=$(readlink $s/*/overflow); test -d $overflow || exit
        wakeline info log.wake 2>&1 | grep -o 'from an earlier run'
        until wakeline recover log.wake -o found.wake --remove && ! test -e $overflow; do
            sleep 0.01
        done
        ls $s";
    assert_eq!(sandbox.shell(script).stdout, "from an earlier run\n");
    assert_eq!(sandbox.bytes_written("found.wake", "out"), 3);
}

#[test]
fn overlapping_runs_each_keep_their_log() {
    for output in ["", "-o sh.wake"] {
        let sandbox = Sandbox::new();
        let job = "head -c $0 /dev/zero > out; : > ../started.$0
            until [ $(ls ../started.* | wc -l) = 4 ]; do sleep 0.01; done";
        sandbox.shell(&format!(
            "for n in 1 2 3 4; do wakeline run -q {output} -- sh -c '{job}' $n & done; wait"
        ));
        let mut logs = names(&sandbox.folder);
        logs.retain(|name| name != "out");
        let mut sizes: Vec<_> =
            (logs.iter().map(|log| sandbox.bytes_written(log, "out"))).collect();
        sizes.sort_unstable();
        assert_eq!(sizes, [1, 2, 3, 4]);
    }
}

#[test]
fn the_log_of_a_default_name_is_kept_once() {
    let sandbox = Sandbox::new();
    let run = |text| sandbox.shell(&format!("wakeline run -q -- sh -c 'printf {text} > out'"));
    for text in ["1", "22", "333"] {
        run(text).quiet_output();
    }
    assert_eq!(names(&sandbox.folder), ["out", "sh.wake", "sh.wake.old"]);
    assert_eq!(sandbox.bytes_written("sh.wake.old", "out"), 2);

    sandbox.write("sh.wake.old", "a thesis", "644");
    run("4444").expect(0, "sh.wake.backup-1");
    assert_eq!(sandbox.read("sh.wake.old"), b"a thesis");
    assert_eq!(sandbox.bytes_written("sh.wake.backup-1", "out"), 3);
}

#[test]
fn an_earlier_log_moves_aside_when_a_run_has_none() {
    for script in [
        "ulimit -f 0; $RUN sh -c 'exit 3'",
        "$RUN sh -c 'prlimit --pid $PPID --fsize=1; exit 3'",
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .shell("$RUN sh -c 'printf abc > out'")
            .quiet_output();
        sandbox.shell(script).expect(3, "log.wake.backup-1");
        assert!(!sandbox.path(LOG).exists());
        assert_eq!(sandbox.bytes_written("log.wake.backup-1", "out"), 3);
    }
}

#[test]
fn an_error_that_only_a_sync_reports_loses_nothing() {
    for failure in ["fsync:error=EDQUOT", "fsync:error=EIO"] {
        let sandbox = Sandbox::new();
        let script = "sh -c 'printf 1 > out'";
        sandbox.shell(&format!("$RUN {script}")).quiet_output();
        let script = script.replace('1', "22");
        let run = sandbox.shell(&format!(
            "strace -o /dev/null -e inject={failure} $RUN {script}"
        ));
        assert!(run.stderr.contains("cannot finish"), "{run:?}");
        let spool = sandbox.spools.to_str().unwrap();
        let logs = ["log.wake.backup-1", spool];
        assert_eq!(logs.map(|log| sandbox.bytes_written(log, "out")), [1, 2]);
    }
}
