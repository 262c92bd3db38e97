//! Jobs that are still running, and jobs that share a log's name.

use std::fs;

use super::launch::{BOTH, Cluster, assert_writers, entries_of};
use crate::support::Log;

#[test]
fn a_running_job_is_read_and_a_second_job_stays_apart_from_it() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let program = cluster.compile("endings.c", &[]);
        let job = cluster.mpiexec(2).args(cluster.tracer(&[])).arg(program);
        let mut running = job.clone().arg("pause").start();
        running.wait_for(&cluster.scratch.work().join("paused"));
        let parts = cluster.scratch.path("job.wake.parts");
        for name in [&cluster.log().path, &parts, &entries_of(&parts)[0]] {
            assert_writers(&Log::at(name), &[0, 1]);
        }

        let has_paused = || {
            !cluster
                .log()
                .events_on(&cluster.scratch.logged("paused"), "open")
                .is_empty()
        };
        job.arg("well").succeed();
        assert_writers(&cluster.log(), &[0, 1]);
        assert!(!has_paused());

        fs::write(cluster.scratch.work().join("resume"), "").unwrap();
        running.wait().success();
        assert_writers(&cluster.log(), &[0, 1]);
        assert!(has_paused());
        cluster.assert_tidy();
    }
}
