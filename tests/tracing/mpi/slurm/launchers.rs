//! Other launchers, alone and within a Slurm allocation. `scripts/test-slow` installs them.

use super::Slurm;
use crate::mpi::tasks::{TRACED, gaps, ranks, writers};
use crate::support::source;

/// A shell command that puts an installation's programs first.
fn using(installation: &str) -> String {
    let folder = crate::linking::installed(installation);
    format!("export PATH={}/bin:$PATH;", folder.display())
}

/// Two launches overlap in one allocation, with one name for their logs.
fn overlapping_launches_stay_apart(installation: &str, nodes: usize, options: &str, rank: &str) {
    let Some(slurm) = Slurm::start() else { return };
    let script = format!(
        "{} export SLURM_OVERLAP=1 SLURM_MPI_TYPE=none
        for launch in a b; do
            mpiexec {options} -n 4 sh -c 'exec {TRACED} ../task $0${rank} hold' $launch </dev/null &
        done
        wait",
        using(installation)
    );
    let job = slurm.shell(&format!(
        "salloc -N{nodes} --ntasks-per-node={} sh -c \"$SCRIPT\"",
        4 / nodes
    ));
    let job = job.env("SCRIPT", script).start();
    slurm.await_tasks(&["a0", "a1", "a2", "a3", "b0", "b1", "b2", "b3"]);
    slurm.resume_tasks();
    job.wait().success();
    assert_eq!(slurm.writers_by_log(), [ranks("a", 4), ranks("b", 4)]);
    let hosts = slurm.log().events_with(&[]).into_iter().map(|it| it.host);
    assert_eq!(std::collections::BTreeSet::from_iter(hosts).len(), nodes);
    slurm.assert_tidy();
}

#[test]
#[ignore = "slow: needs Intel MPI"]
fn intel_mpi() {
    overlapping_launches_stay_apart("intel-mpi", 2, "", "PMI_RANK");
}

#[test]
#[ignore = "slow: needs MPICH 5"]
fn mpich_5() {
    overlapping_launches_stay_apart("mpich5", 2, "", "PMI_RANK");
    overlapping_launches_stay_apart("mpich5", 2, "-pmi-port", "PMI_ID");
}

#[test]
#[ignore = "slow: needs Open MPI 5"]
fn open_mpi_5() {
    // Its daemons on other nodes do not use loopback.
    overlapping_launches_stay_apart("openmpi5", 1, "--bind-to none", "OMPI_COMM_WORLD_RANK");
}

fn torch(slurm: &Slurm, script: &str) {
    let job = slurm.shell(&format!("{} {script}", using("torch")));
    let job = job.env("TRAIN", source("mpi/train.py"));
    job.env("GLOO_SOCKET_IFNAME", "lo").succeed();
}

#[test]
#[ignore = "slow: needs PyTorch"]
fn torchrun_keeps_each_attempts_log() {
    let Some(slurm) = Slurm::start() else { return };
    for rendezvous in ["--standalone", "--master-port=29500"] {
        let options = format!("{rendezvous} --nproc-per-node=2 --max-restarts=1");
        let worker = format!("{TRACED} python $TRAIN fail");
        torch(&slurm, &format!("torchrun {options} --no-python {worker}"));
        assert_eq!(slurm.writers_by_log(), [ranks("0-", 2), ranks("1-", 2)]);
        slurm.assert_tidy();
        slurm.reset();
        std::fs::remove_file(slurm.scratch.path("job.wake.backup-1")).unwrap();
    }
}

#[test]
#[ignore = "slow: needs PyTorch"]
fn torchrun_under_srun_gives_its_own_ranks_wherever_run_stands() {
    let Some(slurm) = Slurm::start() else { return };
    let torchrun = "torchrun --nnodes=2 --nproc-per-node=2 --master-addr=alpha \
        --node-rank=$SLURM_NODEID";
    for task in [
        format!("{TRACED} {torchrun} $TRAIN"),
        format!("{torchrun} --no-python {TRACED} python $TRAIN"),
    ] {
        torch(&slurm, &format!("srun -N2 -n2 sh -c 'exec {task}'"));
        assert_eq!(writers(&slurm.log()), ranks("0-", 4), "{task}");
        assert!(!gaps(&slurm.log()).contains(&"missing_rank".into()));
        slurm.assert_tidy();
        slurm.reset();
    }
}
