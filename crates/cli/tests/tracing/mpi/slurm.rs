//! Slurm's variables and the warning for `wakeline run -- srun`, with a script in Slurm's place.

use super::launch::{Cluster, Mpi, entries_of, summaries};
use crate::support::{Job, Log, source};

const TASK: [&str; 3] = ["sh", "-c", "echo $SLURM_PROCID > task-$SLURM_PROCID"];

fn srun<'a>(cluster: &'a Cluster, tasks: &str) -> Job<'a> {
    cluster
        .job(source("mpi/srun").to_str().unwrap())
        .args(["-n", tasks])
}

/// The ranks that wrote a task's file, each of which must be its own.
fn writers(cluster: &Cluster, log: &Log) -> Vec<u32> {
    let mut events = log.events_with(&["--path", &cluster.scratch.logged("task-*")]);
    events.retain(|event| event.op == "write");
    let mut ranks = Vec::new();
    for event in events {
        let rank = event.rank.unwrap();
        assert_eq!(event.path, cluster.scratch.logged(&format!("task-{rank}")));
        ranks.push(rank);
    }
    ranks.sort();
    ranks
}

#[test]
fn tasks_are_ranks_even_without_mpi() {
    let cluster = Cluster::new(Mpi::Mpich);
    let outcome = srun(&cluster, "3")
        .args(cluster.tracer(&[]))
        .args(TASK)
        .untraced();
    assert!(outcome.status.success(), "{outcome:#?}");
    assert_eq!(summaries(&outcome.stderr), 1, "{outcome:#?}");
    assert_eq!(writers(&cluster, &cluster.log()), [0, 1, 2]);
    cluster.assert_tidy();
}

#[test]
fn a_rerun_does_not_take_up_the_parts_of_a_failed_job() {
    for variable in ["STEP", "WAKELINE_JOB"] {
        let cluster = Cluster::new(Mpi::Mpich);
        let spool = cluster.scratch.path("spool");
        let job = srun(&cluster, "2").args(cluster.tracer(&["--spool", spool.to_str().unwrap()]));
        let failing = format!("{}; exit 3", TASK[2]);
        let outcome = job
            .clone()
            .env(variable, "1")
            .args(["sh", "-c", &failing])
            .untraced();
        assert_eq!(outcome.status.code(), Some(3));
        job.env(variable, "2").args(TASK).succeed();
        assert_eq!(writers(&cluster, &cluster.log()), [0, 1]);

        let kept = entries_of(&cluster.scratch.path("job.wake.parts"));
        assert_eq!(kept.len(), 1);
        assert_eq!(writers(&cluster, &Log::at(&kept[0])), [0, 1]);
    }
}

#[test]
fn one_run_around_srun_warns_and_leaves_far_ranks_unharmed() {
    let cluster = Cluster::new(Mpi::Mpich);
    let job = srun(&cluster, "3").args(TASK).env("FAR", "2");
    let trace = job.env("SLURM_JOB_NUM_NODES", "2").trace();
    let form = format!(
        "srun -n 3 wakeline run -q -o {} -- sh -c ",
        trace.path.display()
    );
    assert!(trace.outcome.stderr.contains(&form), "{:#?}", trace.outcome);
    assert!(
        trace.outcome.stderr.contains("lacks rank 2 "),
        "{:#?}",
        trace.outcome
    );
    assert_eq!(writers(&cluster, &trace), [0, 1]);
    assert_eq!(
        std::fs::read(cluster.scratch.logged("task-2")).unwrap(),
        b"2\n"
    );
}

#[test]
fn one_run_around_srun_on_one_node_does_not_warn() {
    let cluster = Cluster::new(Mpi::Mpich);
    let trace = srun(&cluster, "2")
        .args(TASK)
        .env("SLURM_JOB_NUM_NODES", "1")
        .trace();
    assert_eq!(trace.outcome.stderr, "");
    assert_eq!(writers(&cluster, &trace), [0, 1]);
}

#[test]
fn a_task_that_starts_after_the_others_have_ended_joins_their_log() {
    let cluster = Cluster::new(Mpi::Mpich);
    let late = "until [ $SLURM_PROCID = 0 ] || [ -e \"$0\" ]; do sleep 0.05; done; exec \"$@\"";
    let job = srun(&cluster, "2")
        .args(["sh", "-c", late])
        .arg(cluster.log().path);
    job.args(cluster.tracer(&[])).args(TASK).succeed();
    assert_eq!(writers(&cluster, &cluster.log()), [0, 1]);
    cluster.assert_tidy();
}
