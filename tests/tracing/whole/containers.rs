//! Whether a writer is gone is known on any file system, in any pid namespace, and for orphans.

use std::collections::BTreeSet;
use std::fs;

use super::{can_mount, eventually, gap_reasons, processes, with_own_mounts};
use crate::support::{Log, Scratch};

const WAYS: [&str; 3] = ["fork", "SYS_fork", "daemon"];

#[test]
fn a_chain_of_orphans_is_waited_for_to_its_end() {
    for way in WAYS {
        let scratch = Scratch::in_memory();
        let job = scratch.job(scratch.compile("whole/chain.c", &[]));
        let trace = (job.args([way, "300"]).run_flags(["--linger", "forever"])).trace();
        let report = trace.report();
        assert_eq!(report.file(&scratch.logged("chain")).bytes_written, 300);
        assert_eq!(processes(&trace).len(), 301, "{way}");
        assert!(!gap_reasons(&trace).contains(&"outlived".into()), "{way}");
    }
}

#[test]
fn a_chain_of_orphans_that_outlives_the_wait_is_a_gap() {
    for way in WAYS.repeat(3) {
        let scratch = Scratch::in_memory();
        let job = scratch.job(scratch.compile("whole/chain.c", &[]));
        let trace = (job.args([way, "10000000"]).run_flags(["--linger", "0.05"])).trace();
        fs::write(scratch.path("stop"), "").unwrap();
        eventually(|| scratch.path("done").exists().then_some(()));
        let reasons = gap_reasons(&trace);
        assert!(reasons.contains(&"outlived".into()), "{way}: {reasons:?}");
        assert!(!reasons.contains(&"lost".into()), "{way}: {reasons:?}");
    }
}

/// One writer lives through many passes of the sealer, while more come and go than there are slots.
#[test]
fn slots_are_freed_for_the_dead_alone() {
    let job = r#"exec 3> slow; for round in 1 2 3 4 5 6; do
            printf x >&3; sleep 0.1
            for child in 1 2 3 4 5 6 7 8 9 10; do $CHILD sh -c "printf y >> short"; done
        done"#;
    let overlay = "mkdir lower upper scratch
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch none spools";
    for (mount, around_run, around_job, around_child) in [
        (overlay, "", "", ""),
        (overlay, "", "unshare -pf --mount-proc", "unshare -pf"),
        ("", "", "unshare -pf", "unshare -pf --mount-proc"),
        ("", "unshare -pf", "", ""),
        ("", "unshare -pf --mount-proc", "", "unshare -pf"),
        ("umount -l /proc", "", "", ""),
    ] {
        let scratch = Scratch::new();
        if !can_mount(&scratch) {
            return;
        }
        let script = format!(
            r#"mount -t tmpfs none "$PWD"; cd "$PWD"; mkdir spools
            {mount}
            {around_run} "$WAKELINE" run -q --spool spools --spool-limit 300K -o "$LOG" -- \
                {around_job} sh -c "$JOB""#
        );
        let log = Log::at(&scratch.path("run.wake"));
        let shell = with_own_mounts(&scratch, &script).env("LOG", &log.path);
        shell.env("JOB", job).env("CHILD", around_child).succeed();
        log.assert_complete();
        let report = log.report();
        let written = |name| report.file(&scratch.logged(name)).bytes_written;
        assert_eq!(["slow", "short"].map(written), [6, 60], "{script}");
    }
}

#[test]
fn binaries_that_have_run_can_be_unmounted_and_keep_their_lines() {
    let scratch = Scratch::new();
    if !can_mount(&scratch) {
        return;
    }
    let builds = [&[][..], &["-static", "-Wl,--build-id=none"]];
    // The first mount is older than the run. The pause lets the sealer find the binary by itself.
    let job = r#"for round in 1 2 3 4 5 6; do
            cp ../writer* place; place/writer0; place/writer1; [ $round = 1 ] && sleep 0.5
            if [ $round -gt 3 ]; then busybox umount place; else umount place; fi
            mount -t tmpfs none place
        done"#;
    for (index, flags) in builds.into_iter().enumerate() {
        scratch.compile_as(format!("writer{index}"), "whole/writer.c", flags);
    }
    let script = r#"mkdir place; mount -t tmpfs none place
        "$WAKELINE" run -q -o "$LOG" -- sh -ec "$JOB""#;
    let log = Log::at(&scratch.path("run.wake"));
    let shell = with_own_mounts(&scratch, script).env("LOG", &log.path);
    shell.env("JOB", job).succeed();
    let writes = log.events_on(&scratch.logged("hidden"), "write");
    let placed = writes.iter().filter_map(|it| it.place());
    assert_eq!(
        placed.filter(|it| it.file.ends_with("writer.c")).count(),
        if cfg!(target_arch = "x86_64") { 12 } else { 6 }
    );
}

#[test]
fn a_writer_in_an_outer_namespace_keeps_its_slot() {
    let scratch = Scratch::new();
    if !can_mount(&scratch) {
        return;
    }
    let script = r#"mkfifo variables ended
        unshare -pf --mount-proc "$WAKELINE" run -q -o "$LOG" -- sh -c \
            'tr "\0" "\n" < /proc/$$/environ | grep -E "^(WAKELINE_|LD_PRELOAD)" > variables
            for n in $(seq 30); do sleep 0.02; done; read x < ended' &
        env $(cat variables) sh -c \
            'exec 3> slow; for n in 1 2 3 4 5 6; do printf x >&3; sleep 0.1; done'
        echo > ended; wait"#;
    let log = Log::at(&scratch.path("run.wake"));
    with_own_mounts(&scratch, script)
        .env("LOG", &log.path)
        .succeed();
    assert_eq!(log.report().file(&scratch.logged("slow")).bytes_written, 6);
}

#[test]
fn processes_with_one_pid_in_several_namespaces_stay_apart() {
    for flags in ["-pf", "-pf --mount-proc"] {
        let scratch = Scratch::new();
        if !can_mount(&scratch) {
            return;
        }
        // The third is the first process of its namespace, and is killed from outside.
        let script = format!(
            r#"for n in 1 2; do unshare {flags} sh -c "sh -c 'exit 1$n'; exit $n" & done
            unshare {flags} sh -c ': > ready; sleep 100; exit 3' 2>&- &
            until [ -e ready ]; do sleep 0.01; done
            kill -KILL $(cat /proc/$!/task/*/children); wait"#
        );
        let trace = scratch.job("sh").args(["-c", &script]).trace();
        let tree = processes(&trace);
        let is_first = |it: &&super::Process| it.pid == 1;
        let mut firsts = Vec::from_iter(tree.iter().filter(is_first).map(|first| {
            let parent = tree.iter().find(|it| Some(it.pid) == first.parent_pid);
            (first.ending(), parent.unwrap().command[0].as_str())
        }));
        firsts.sort();
        let expected = ["exited 1", "exited 2", "killed 9"].map(|it| (it.into(), "unshare"));
        assert_eq!(firsts, expected, "{tree:#?}");
        for code in [11, 12] {
            let inner = tree.iter().find(|it| it.exit_code == Some(code)).unwrap();
            assert_eq!((inner.pid, inner.parent_pid), (2, Some(1)));
        }
        assert!(tree.iter().all(|it| !it.command.is_empty()), "{tree:#?}");
    }
}

/// The kernel gives them the same pid, often the same namespace's inode, and the same start time.
#[test]
fn containers_in_quick_succession_stay_apart() {
    let scratch = Scratch::new();
    if !can_mount(&scratch) {
        return;
    }
    let script = "for n in $(seq 300); do unshare -pf true; done";
    let tree = processes(&scratch.job("sh").args(["-c", script]).trace());
    let firsts = tree.iter().filter(|it| it.pid == 1);
    let parents = BTreeSet::from_iter(firsts.map(|it| it.parent_pid.unwrap()));
    assert_eq!((parents.len(), tree.len()), (300, 602));
}

#[test]
fn a_survivor_in_another_namespace_is_a_gap() {
    let scratch = Scratch::new();
    if !can_mount(&scratch) {
        return;
    }
    let script =
        "unshare -p --mount-proc -f sh -c ': > ready; until [ -e stop ]; do sleep 0.1; done
        : > done' >&- 2>&- &
        until [ -e ready ]; do sleep 0.01; done; kill -KILL $!";
    let job = scratch.job("sh").args(["-c", script]);
    let trace = job.run_flags(["--linger", "0"]).trace();
    fs::write(scratch.logged("stop"), "").unwrap();
    eventually(|| scratch.work().join("done").exists().then_some(()));
    let first = processes(&trace).into_iter().find(|it| it.pid == 1);
    assert_eq!(first.unwrap().ending(), "running");
    assert!(gap_reasons(&trace).contains(&"outlived".into()));
}
