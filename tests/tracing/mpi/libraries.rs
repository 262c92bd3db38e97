//! What differs between MPI libraries: their ABIs, and the files through which they pass messages.

use std::collections::BTreeSet;

use super::launch::{BOTH, Cluster, Mpi, transfers, transfers_at};
use crate::linking::installed;
use crate::support::{Log, Scratch, source};

const CURRENT: [Mpi; 4] = [Mpi::Mpich5, Mpi::StandardAbi, Mpi::OpenMpi5, Mpi::Intel];

/// Only the program's own files, which are in shared memory too, are mapped or written.
fn check_files(log: &Log, folder: &Scratch, is_launcher_traced: bool) {
    log.assert_complete();
    let (events, report) = (log.events_with(&[]), log.report());
    let paths = |ops: &[&str]| {
        let chosen = events
            .iter()
            .filter(|event| ops.contains(&event.op.as_str()));
        BTreeSet::from_iter(chosen.map(|event| event.path.clone()))
    };
    let own = ["from_callback", "vader_segment.own", "through_mpi"].map(|it| folder.logged(it));
    assert_eq!(paths(&["map"]), BTreeSet::from_iter(own[..2].to_vec()));
    if !is_launcher_traced {
        assert_eq!(paths(&["write", "truncate"]), BTreeSet::from(own.clone()));
    }
    for path in own {
        let writes = events
            .iter()
            .filter(|it| it.path == path && it.op == "write");
        let bytes = writes
            .filter(|it| it.layer == "posix")
            .map(|it| it.bytes.unwrap());
        assert_eq!(
            (bytes.sum::<u64>(), report.file(&path).bytes_written),
            (20, 20)
        );
    }
    let mut in_memory = paths(&["open", "close", "stat", "unlink"]);
    in_memory.retain(|path| path.starts_with("/dev/shm/") && !path.contains("/wakeline-test-"));
    assert_eq!(in_memory, BTreeSet::new());
}

fn message_files_are_left_out(mpi: Mpi) {
    let (cluster, folder) = (Cluster::new(mpi), Scratch::in_memory());
    let words = [cluster.compile("messages.c", &[]), folder.work()];
    let job = cluster.mpiexec(2).args(cluster.tracer(&[]));
    job.args(&words).succeed();
    check_files(&cluster.log(), &folder, false);
    check_files(&cluster.mpiexec(2).args(&words).trace(), &folder, true);
}

#[test]
fn message_files_are_left_out_and_the_programs_own_stay() {
    BOTH.into_iter().for_each(message_files_are_left_out);
}

#[test]
#[ignore = "slow: needs current MPIs"]
fn message_files_of_current_mpis_are_left_out() {
    CURRENT.into_iter().for_each(message_files_are_left_out);
}

#[test]
fn the_output_that_a_launcher_saves_is_recorded() {
    let cluster = Cluster::new(Mpi::OpenMpi);
    let job = cluster.mpiexec(1).args(["--output-filename", "saved"]);
    let report = job.args(["echo", "hello"]).trace().report();
    let saved = report.file(&cluster.scratch.logged("saved/1/rank.0/stdout"));
    assert_eq!(saved.bytes_written, 6);
}

#[test]
#[ignore = "slow: needs current MPIs"]
fn a_plugin_with_any_abi_is_recorded_and_reduces() {
    for mpi in CURRENT {
        let cluster = Cluster::new(mpi);
        let plugin = cluster.compile("plugin.c", &["-shared", "-fPIC"]);
        let host = cluster.scratch.compile("mpi/host.c", &[]);
        let job = cluster.mpiexec(2).args(cluster.tracer(&["--mpi-reduce"]));
        job.args([host, plugin]).succeed();
        let (log, path) = (cluster.log(), cluster.scratch.logged("shared"));
        let writes = transfers_at(&log.events(), "plugin.c", "write");
        assert_eq!(writes, [(0, 0, 40), (1, 40, 40)]);
        assert!(log.read(&["info", "--json"]).contains("\"measured\""));
        let open = log
            .events_on(&path, "open")
            .into_iter()
            .find(|it| it.layer == "mpiio");
        assert_eq!(
            open.unwrap().flags,
            Some((libc::O_CREAT | libc::O_RDWR) as _)
        );
    }
}

/// It opens the library itself, and binds the functions of MPI 4 weakly.
#[test]
#[ignore = "slow: needs mpi4py's wheel"]
fn the_mpi4py_wheel_works_with_each_library() {
    for (mpi, library) in [
        (Mpi::OpenMpi, "libmpi.so.40".into()),
        (Mpi::Mpich5, installed("mpich5").join("lib/libmpi.so.12")),
        (
            Mpi::OpenMpi5,
            installed("openmpi5").join("lib/libmpi.so.40"),
        ),
    ] {
        let cluster = Cluster::new(mpi);
        let job = cluster.mpiexec(2).env("MPI4PY_LIBMPI", library);
        let job = job.args(cluster.tracer(&[]));
        job.args([
            installed("mpi4py").join("bin/python"),
            source("mpi/write.py"),
        ])
        .succeed();
        let events = cluster.log().events_with(&[]);
        let writes = transfers(events.iter().filter(|it| it.op == "write"));
        assert_eq!(writes, [(0, 0, 40), (1, 40, 40)]);
    }
}
