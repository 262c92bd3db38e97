//! One `run` that sees several launches.

use super::launch::{BOTH, Cluster, Mpi};
use super::tasks::{TRACED, gaps, ranks, writers};

const RANK: &str = "$((FIRST + ${PMI_RANK:-$OMPI_COMM_WORLD_RANK}))";

#[test]
fn launches_in_turn_are_numbered_on() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi).with_task();
        let launch = format!("{} -n 2 sh -c '../task t{RANK}'", cluster.tool("mpiexec"));
        let script = format!("FIRST=0 {launch}; FIRST=2 {launch}");
        let job = cluster.job("sh").env("HYDRA_IFACE", "lo");
        let trace = job.args(["-c", &script]).trace();
        assert_eq!(writers(&trace), ranks("t", 4));
        assert_eq!(gaps(&trace), [""; 0]);
    }
}

/// Debian's MPICH cannot spawn.
#[test]
fn spawned_ranks_are_numbered_on() {
    let cluster = Cluster::new(Mpi::OpenMpi).with_task();
    let program = cluster.compile("spawn.c", &[]);
    let job = cluster.mpiexec(2).env("OMPI_MCA_btl", "self,tcp");
    let job = job.env("OMPI_MCA_btl_tcp_if_include", "lo");
    assert_eq!(writers(&job.arg(program).trace()), ranks("t", 4));
}

#[test]
fn a_rank_keeps_its_number_in_a_launch_of_its_own() {
    let cluster = Cluster::new(Mpi::OpenMpi).with_task();
    let inner = "mpiexec.openmpi -n 2 ../task t$PMI_RANK";
    let outer = format!("mpiexec.mpich -iface lo -n 2 sh -c '{TRACED} {inner}'");
    cluster.job("sh").args(["-c", &outer]).succeed();
    let mut expected = [ranks("t", 2), ranks("t", 2)].concat();
    expected.sort();
    assert_eq!(writers(&cluster.log()), expected);
}
