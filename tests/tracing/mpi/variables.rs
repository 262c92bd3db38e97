//! Launches that are made of a launcher's variables alone.

use std::fs;

use wakeline_testing::skip;

use super::launch::{Cluster, Mpi, entries_of};
use super::tasks::{TRACED, gaps, ranks, writers};
use crate::support::Log;

/// A shell script that runs `command` as ranks 0 and 1, with `$rank` set.
fn launch(variables: &str, command: &str) -> String {
    format!("for rank in 0 1; do env {variables} {command} & done; wait")
}

fn shell(cluster: &Cluster, script: &str) -> String {
    let outcome = cluster.job("sh").args(["-c", script]).untraced();
    assert!(outcome.status.success(), "{outcome:#?}");
    outcome.stderr
}

const TORCHRUN: &str = "RANK=$rank WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none";

#[test]
fn each_launchers_ranks_make_one_log() {
    let cluster = Cluster::new(Mpi::Mpich).with_task();
    for variables in [
        TORCHRUN,
        "PALS_RANKID=$rank PALS_LOCAL_SIZE=2 PALS_APID=a",
        "JSM_NAMESPACE_RANK=$rank JSM_NAMESPACE_SIZE=2 LSB_JOBID=7 PMIX_NAMESPACE=1",
        "FLUX_TASK_RANK=$rank FLUX_JOB_SIZE=2 FLUX_JOB_ID=f1",
        "PMI_RANK=$rank PMI_SIZE=2",
    ] {
        shell(
            &cluster,
            &launch(variables, &format!("{TRACED} ../task t$rank")),
        );
        assert_eq!(cluster.writers_by_log(), [ranks("t", 2)], "{variables}");
        assert_eq!(gaps(&cluster.log()), [""; 0]);
        cluster.assert_tidy();
        cluster.reset();
    }
}

#[test]
fn ranks_in_pid_namespaces_of_their_own_make_one_log() {
    let cluster = Cluster::new(Mpi::Mpich).with_task();
    if !super::hosts::namespaces_are_allowed(&cluster) {
        return;
    }
    let command = format!("unshare -rpf --mount-proc {TRACED} ../task t$rank");
    shell(&cluster, &launch(TORCHRUN, &command));
    assert_eq!(cluster.writers_by_log(), [ranks("t", 2)]);
    assert_eq!(gaps(&cluster.log()), [""; 0]);
}

#[test]
fn git_passes_over_the_parts() {
    let cluster = Cluster::new(Mpi::Mpich).with_task();
    let add = "sh -c 'git init -q ..; git add -An .. >&2; echo listed >&2'";
    let said = shell(&cluster, &format!("PMI_RANK=0 PMI_SIZE=1 {TRACED} {add}"));
    assert!(
        said.contains("listed") && !said.contains(".parts"),
        "{said}"
    );
}

#[test]
fn a_rerun_does_not_take_up_the_parts_of_a_failed_launch() {
    for variables in [
        TORCHRUN,
        "PMI_RANK=$rank PMI_SIZE=2",
        "PMI_RANK=$rank PMI_SIZE=2 WAKELINE_JOB=$$",
    ] {
        let cluster = Cluster::new(Mpi::Mpich).with_task();
        // With the spool's place chosen, a failed job's parts stay.
        let variables = format!("{variables} WAKELINE_SPOOL=../spool");
        let failing = format!("{TRACED} sh -c \"../task failed$rank; exit 3\"");
        shell(&cluster, &launch(&variables, &failing));
        shell(
            &cluster,
            &launch(&variables, &format!("{TRACED} ../task t$rank")),
        );
        assert_eq!(writers(&cluster.log()), ranks("t", 2), "{variables}");

        let kept = entries_of(&cluster.scratch.path("job.wake.parts"));
        assert_eq!(kept.len(), 1);
        assert_eq!(writers(&Log::at(&kept[0])), ranks("failed", 2));
    }
}

#[test]
fn a_restart_keeps_the_log_of_the_attempt_before() {
    for variables in [
        format!("{TORCHRUN} TORCHELASTIC_MAX_RESTARTS=1"),
        "PMI_RANK=$rank PMI_SIZE=2 SLURM_RESTART_COUNT=$attempt".into(),
    ] {
        let cluster = Cluster::new(Mpi::Mpich).with_task();
        let attempt = launch(&variables, &format!("{TRACED} ../task $attempt-$rank"));
        shell(&cluster, &format!("for attempt in 0 1; do {attempt}; done"));
        assert_eq!(cluster.writers_by_log(), [ranks("0-", 2), ranks("1-", 2)]);
    }
}

#[test]
fn openpbs_names_its_nodes_in_a_file() {
    let cluster = Cluster::new(Mpi::Mpich);
    let (nodes, launcher) = (
        cluster.scratch.path("nodes"),
        cluster.scratch.path("mpiexec"),
    );
    std::os::unix::fs::symlink("/bin/true", &launcher).unwrap();
    for (hosts, warns) in [("a\na\n", false), ("a\na\nb\nb\n", true)] {
        fs::write(&nodes, hosts).unwrap();
        let job = cluster.scratch.job(&launcher).args(["-n", "2", "true"]);
        let stderr = job.env("PBS_NODEFILE", &nodes).trace().outcome.stderr;
        assert_eq!(stderr.contains("ranks on other nodes"), warns, "{stderr}");
    }
}

/// FUSE, like NFS, renames a removed file aside while it is open.
#[test]
fn a_whole_job_leaves_only_its_log_where_open_files_cannot_be_removed() {
    let cluster = Cluster::new(Mpi::Mpich).with_task();
    let task = "../wakeline run -q -o home/job.wake -- ../task t$rank";
    let ranks_run = launch("PMI_RANK=$rank PMI_SIZE=2", task);
    let script = format!(
        "mkdir server home && bindfs --version >&2 || exit; bindfs server home || exit 77; {ranks_run}"
    );
    let job = cluster.job("unshare").args(["--map-root-user", "--mount"]);
    let outcome = job.args(["--pid", "--fork", "--mount-proc", "sh", "-c", &script]);
    let outcome = outcome.untraced();
    if outcome.stderr.starts_with("unshare:") {
        return skip("namespaces", outcome.stderr);
    }
    if outcome.status.code() == Some(77) {
        return skip("devices", outcome.stderr);
    }
    let log = cluster.scratch.work().join("server/job.wake");
    assert_eq!(writers(&Log::at(&log)), ranks("t", 2), "{outcome:#?}");
    assert_eq!(entries_of(log.parent().unwrap()), [log]);
}
