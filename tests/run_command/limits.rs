//! `run` ends as its command did, under limits that only Wakeline runs into.

use wakeline_testing::require_root;

use super::sandbox::{LOG, Sandbox};

const JOB: &str = "sh -c 'printf abc > out; exit 3'";

#[test]
fn soft_limits_bind_the_command_alone() {
    for limit in ["-n 5", "-f 1", "-t 1", "-d 10000", "-s 100"] {
        let sandbox = Sandbox::new();
        let (option, value) = limit.split_once(' ').unwrap();
        let job = format!("bash -c 'ulimit -S {option}'");
        let shown = sandbox.shell(&format!("ulimit -S {limit}; exec $RUN {job}"));
        assert_eq!(shown.quiet_output().trim(), value);
        assert!(!sandbox.events(LOG).is_empty(), "{limit}");
    }
}

#[test]
fn the_command_runs_under_any_hard_limit() {
    let descriptors = (4..20).map(|count| format!("-n {count}"));
    let data = (4..16).map(|step| format!("-d {}", 2000 * step));
    let addresses = (5..15).map(|step| format!("-v {}", 20_000 * step));
    for limit in descriptors.chain(data).chain(addresses) {
        let sandbox = Sandbox::new();
        let run = sandbox.shell(&format!(
            "ulimit {limit}; exec wakeline run -o {LOG} -- sh -c 'echo ran; exit 3'"
        ));
        let outcome = (run.status.code(), run.stdout.as_str());
        assert_eq!(outcome, (Some(3), "ran\n"), "{limit}: {run:?}");
        assert!(
            sandbox.path(LOG).exists() || run.stderr.contains("warning"),
            "{limit}: {run:?}"
        );
    }
}

#[test]
fn a_small_stack_still_gives_a_log_and_a_summary() {
    let sandbox = Sandbox::new();
    let run = sandbox.shell(&format!(
        "ulimit -s 64; exec wakeline run -o {LOG} -- {JOB}"
    ));
    assert!(
        run.status.code() == Some(3) && run.stderr.contains("wakeline report"),
        "{run:?}"
    );
    assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
}

#[test]
fn the_command_runs_however_few_processes_are_allowed() {
    if !require_root() {
        return;
    }
    let user = 2_000_000;
    let rank = (1, "PMI_RANK=0 PMI_SIZE=1");
    for (count, variables) in (1..8).map(|count| (count, "")).chain([rank]) {
        let run = Sandbox::new().shell(&format!(
            "cp $(command -v wakeline) .; chmod -R a+rwX ..
            XDG_CACHE_HOME=$PWD {variables} setpriv --reuid {user} --regid {user} --clear-groups \
                prlimit --nproc={count} ./wakeline run -- {JOB}"
        ));
        assert_eq!(run.status.code(), Some(3), "{count}: {run:?}");
    }
}

#[test]
fn an_abort_of_wakeline_keeps_the_records_and_the_exit_code() {
    let sandbox = Sandbox::new();
    let run = sandbox.shell(&format!(
        "strace -o /dev/null -e inject=fsync:signal=ABRT $RUN {JOB}"
    ));
    run.expect(3, "wakeline recover");
    assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
}

#[test]
fn the_command_outlasts_wakelines_cpu_time() {
    let sandbox = Sandbox::new();
    // Each child is well within the limit, and the sealer is not.
    let job = "until grep -qz ^wakeline-restarted /proc/$PPID/cmdline; do perl -e \"stat rand for 1..20000\"; done";
    let run = sandbox.shell(&format!("ulimit -t 1; exec $RUN sh -c '{job}; exit 3'"));
    run.expect(3, "CPU time");
}

#[test]
fn a_summary_that_is_killed_costs_one_warning() {
    let sandbox = Sandbox::new();
    // The summary is the only process that opens this file.
    let kill = "strace -f -o /dev/null -P /proc/self/oom_score_adj -e inject=openat:signal=KILL";
    let run = sandbox.shell(&format!("{kill} wakeline run -o {LOG} -- {JOB}"));
    assert!(
        run.status.code() == Some(3) && run.stderr.contains("no summary"),
        "{run:?}"
    );
    assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
}
