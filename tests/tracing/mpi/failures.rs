//! A job that goes wrong ends as it does untraced, and what was recorded is kept.

use std::fs;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, kill_process};

use super::launch::{
    BOTH, Cluster, Mpi, assert_writers, entries_of, eventually, spools_in, summaries, tracer_to,
};

/// Hydra mixes the failed rank's status with that of the ranks that it kills, if it reaps those in
/// time. So `hydra_codes` has both results, each of which it also gives untraced.
fn ends_as_untraced(ending: &str, hydra_codes: &[i32]) {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let program = cluster.compile("endings.c", &[]);
        // Open MPI would wait a second between its signals to the other ranks.
        let launcher = cluster
            .mpiexec(2)
            .env("OMPI_MCA_odls_base_sigkill_timeout", "0");
        let plain = launcher.clone().arg(&program).arg(ending);
        let expected = plain.untraced().status;
        assert!(!expected.success());
        let is_expected = |status: ExitStatus| match mpi {
            Mpi::Mpich => status
                .code()
                .is_some_and(|code| hydra_codes.contains(&code)),
            _ => status == expected,
        };
        assert!(is_expected(expected), "{expected}");

        let trace = plain.trace_any_ending();
        assert!(is_expected(trace.outcome.status), "{:#?}", trace.outcome);
        assert_writers(&trace, &[0, 1]);

        let spool = cluster.scratch.path("spool");
        let job = launcher.args(cluster.tracer(&["--spool", spool.to_str().unwrap()]));
        let outcome = job.arg(&program).arg(ending).untraced();
        assert!(is_expected(outcome.status), "{outcome:#?}");
        eventually("the log", || cluster.log().path.exists());
        assert_writers(&cluster.log(), &[0, 1]);
        assert_writers(&cluster.recover(&[&spool]).0, &[0, 1]);

        // A copy counts once, under any name, alone or beside its original.
        let original = spool.read_dir().unwrap().next().unwrap().unwrap().path();
        let copy = cluster.scratch.path("node1");
        cluster
            .scratch
            .job("cp")
            .arg("-rT")
            .args([&original, &copy])
            .succeed();
        assert_writers(&cluster.recover(&[&copy]).0, &[0, 1]);
        assert_writers(&cluster.recover(&[&copy, &original]).0, &[0, 1]);
    }
}

#[test]
fn mpi_abort() {
    ends_as_untraced("abort", &[7]);
}

#[test]
fn a_killed_rank() {
    ends_as_untraced("kill", &[libc::SIGKILL]);
}

/// The launcher's own way to end ranks is `SIGKILL`, so only another signal shows who was first.
#[test]
fn a_rank_that_dies_of_another_signal() {
    ends_as_untraced(
        "signal",
        &[libc::SIGVTALRM, libc::SIGVTALRM | libc::SIGKILL],
    );
}

#[test]
fn a_killed_sealer_harms_no_rank_and_loses_nothing() {
    let cluster = Cluster::new(Mpi::Mpich);
    let program = cluster.compile("endings.c", &[]);
    let job = cluster.mpiexec(2).args(cluster.tracer(&[]));
    let mut running = job.arg(program).arg("pause").start();
    running.wait_for(&cluster.scratch.work().join("paused"));
    let parts = cluster.scratch.path("job.wake.parts");
    let part = entries_of(&entries_of(&parts)[0])[0].with_extension("");
    let sealer = part.extension().unwrap().to_str().unwrap().parse().unwrap();
    kill_process(Pid::from_raw(sealer).unwrap(), Signal::KILL).unwrap();
    fs::write(cluster.scratch.work().join("resume"), "").unwrap();
    let outcome = running.wait();
    assert!(outcome.status.success(), "{outcome:#?}");
    assert!(outcome.stderr.contains("wakeline recover"), "{outcome:#?}");
    assert_writers(&cluster.recover(&[&parts]).0, &[0, 1]);
}

#[test]
fn a_rank_that_leaves_without_mpi_finalize() {
    ends_as_untraced("no-finalize", &[4, libc::SIGKILL]);
}

#[test]
fn untraced_ranks_are_named() {
    const MISSING: &str = "lacks ranks 0, 2 (2 of 3)";
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let program = cluster.compile("endings.c", &[]);
        let command = [program.to_str().unwrap(), "well"];
        let spool = cluster.scratch.path("spool");
        let job = cluster.mpiexec(1).args(command).args([":", "-n", "1"]);
        let job = job.args(cluster.tracer(&["--spool", spool.to_str().unwrap()]));
        let outcome = job
            .args(command)
            .args([":", "-n", "1"])
            .args(command)
            .untraced();
        assert!(outcome.status.success(), "{outcome:#?}");
        assert_eq!(summaries(&outcome.stderr), 1);
        assert!(outcome.stderr.contains(MISSING), "{outcome:#?}");
        assert_writers(&cluster.log(), &[1]);

        let (recovered, warnings) = cluster.recover(&[&spool]);
        assert!(warnings.contains(MISSING), "{warnings}");
        assert_writers(&recovered, &[1]);
    }
}

#[test]
fn a_log_that_cannot_be_written_costs_one_warning() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let program = cluster.compile("endings.c", &[]);
        // Not even root can make a file below a file.
        let job = cluster
            .mpiexec(2)
            .args(tracer_to(&program.join("job.wake"), &[]));
        let outcome = job.arg(&program).arg("well").untraced();
        assert!(outcome.status.success(), "{outcome:#?}");
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:#?}");
        let spool = &spools_in(&cluster.spools())[0];
        assert!(
            outcome
                .stderr
                .contains(&format!("wakeline recover {}", spool.display()))
        );
        assert_writers(&cluster.recover(&[spool]).0, &[0, 1]);
    }
}

#[test]
fn a_log_folder_deleted_during_the_job_loses_nothing() {
    let cluster = Cluster::new(Mpi::Mpich);
    let program = cluster.compile("endings.c", &[]);
    let folder = cluster.scratch.path("logs");
    fs::create_dir(&folder).unwrap();
    let job = cluster
        .mpiexec(2)
        .args(tracer_to(&folder.join("job.wake"), &[]));
    let mut running = job.arg(program).arg("pause").start();
    running.wait_for(&cluster.scratch.work().join("paused"));
    fs::remove_dir_all(&folder).unwrap();
    fs::write(cluster.scratch.work().join("resume"), "").unwrap();
    let outcome = running.wait();
    assert!(outcome.status.success(), "{outcome:#?}");
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:#?}");
    assert_writers(&cluster.recover(&[&cluster.spools()]).0, &[0, 1]);
}

#[test]
fn a_rank_that_cannot_record_still_joins_the_reduction() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let program = cluster.compile("endings.c", &[]);
        let command = [program.to_str().unwrap(), "well"];
        let no_spool =
            cluster.tracer(&["--mpi-reduce", "--spool", &format!("{}/spool", command[0])]);
        let job = cluster
            .mpiexec(1)
            .args(no_spool)
            .args(command)
            .args([":", "-n", "1"]);
        let outcome = job
            .args(cluster.tracer(&["--mpi-reduce"]))
            .args(command)
            .untraced();
        assert!(outcome.status.success(), "{outcome:#?}");
        assert!(outcome.stderr.contains("untraced"), "{outcome:#?}");
        assert_writers(&cluster.log(), &[1]);
    }
}
