//! Slurm ends a job, sealers and all, and its epilog deletes the spools.

use std::fs;

use super::Slurm;
use crate::mpi::launch::{assert_writers, eventually};
use crate::mpi::tasks::{TRACED, gaps, ranks, writers};
use crate::support::WAKELINE;

/// Waits until the log's folder alone gives this many of the tasks' writes. No spool is in sight
/// from here, since each node has a `TMPDIR` of its own.
fn await_flush(slurm: &Slurm, writes: usize) {
    let events = slurm.job(WAKELINE).args(["events", "--path", "**/t?"]);
    let events = events.arg(slurm.log().path);
    eventually("the flush", || {
        events.untraced().stdout.matches("task.c").count() == 2 * writes
    });
}

/// For a step, unlike a job, Slurm gives no warning.
fn kill(slurm: &Slurm, step: &str) {
    slurm
        .shell(&format!("scancel --signal=KILL {step}"))
        .succeed();
    slurm.await_no_jobs();
}

#[test]
fn a_step_that_is_killed_is_read_in_place_of_an_earlier_log() {
    let Some(slurm) = Slurm::start() else { return };
    slurm.shell(&format!("{TRACED} ../task earlier")).succeed();
    let step = format!("srun -N2 -n3 sh -c 'exec {TRACED} ../task t$SLURM_PROCID hold'");
    let step = slurm.shell(&step).start();
    await_flush(&slurm, 3);
    kill(&slurm, "1.0");
    assert!(!step.wait().status.success());
    assert_eq!(writers(&slurm.log()), ranks("t", 3));
    assert_eq!(gaps(&slurm.log()), ["unfinished"]);

    let recover = slurm.shell("../wakeline recover ../job.wake -o ../job.wake --remove");
    assert!(recover.untraced().stderr.contains("are not here are kept"));
    let earlier = vec![(None, "earlier".into())];
    fs::remove_dir_all(slurm.scratch.path("job.wake.parts")).unwrap();
    assert_eq!(slurm.writers_by_log(), [earlier, ranks("t", 3)]);
}

#[test]
fn a_batch_script_or_a_lone_task_that_is_killed_is_read_too() {
    for (launch, step) in [("sbatch --wrap", "--batch 1"), ("srun -n1 sh -c", "1.0")] {
        let Some(slurm) = Slurm::start() else { return };
        let job = format!("{launch} '{TRACED} ../task t0 hold'");
        let job = slurm.shell(&job).start();
        await_flush(&slurm, 1);
        kill(&slurm, step);
        job.wait();
        assert!(!slurm.log().path.exists());
        assert_eq!(writers(&slurm.log()), [(None, "t0".into())], "{launch}");
        assert_eq!(gaps(&slurm.log()), ["unfinished"]);
    }
}

/// Slurm sends `SIGTERM` first, which leaves time for a whole log.
fn a_warned_step_writes_its_log(end: &str) {
    let Some(slurm) = Slurm::start() else { return };
    let step = format!("srun -N2 -n2 -t1 sh -c 'exec {TRACED} ../task t$SLURM_PROCID hold'");
    let step = slurm.shell(&step).start();
    slurm.await_tasks(&["t0", "t1"]);
    slurm.shell(end).succeed();
    assert!(!step.wait().status.success());
    slurm.await_no_jobs();
    assert_eq!(slurm.writers_by_log(), [ranks("t", 2)]);
    assert_eq!(gaps(&slurm.log()), [""; 0]);
    slurm.assert_tidy();
}

#[test]
fn a_cancelled_job_writes_its_log() {
    a_warned_step_writes_its_log("scancel 1");
}

#[test]
#[ignore = "slow: the shortest time limit is a minute"]
fn a_job_that_runs_out_of_time_writes_its_log() {
    a_warned_step_writes_its_log("true");
}

#[test]
fn mpi_abort_loses_no_record() {
    let Some(slurm) = Slurm::start() else { return };
    let program = slurm.compile("endings.c", &[]);
    let step = slurm.shell(&format!("srun -n2 --mpi=pmix {TRACED} $PROGRAM abort"));
    assert!(!step.env("PROGRAM", program).untraced().status.success());
    slurm.await_no_jobs();
    assert_writers(&slurm.log(), &[0, 1]);
}
