//! `doctor`, on places that would get in `run`'s way.

use serde_json::Value;

use super::sandbox::{Finished, Sandbox};

fn check(finished: &Finished, topic: &str) -> Value {
    let document: Value =
        serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"));
    let mut checks = document["checks"].as_array().unwrap().iter();
    checks
        .find(|check| check["topic"] == topic)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn a_sound_machine_passes_a_real_trial_and_is_left_clean() {
    let sandbox = Sandbox::new();
    let finished = sandbox.shell("PMI_RANK=0 PMI_SIZE=2 wakeline doctor --json");
    assert_eq!(check(&finished, "trial")["health"], "fine", "{finished:?}");
    assert!(
        sandbox
            .shell("wakeline doctor")
            .quiet_output()
            .contains("Tracing works here")
    );
    for folder in [&sandbox.folder, &sandbox.spools] {
        assert_eq!(folder.read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_spool_that_cannot_be_made_is_a_problem() {
    let finished = Sandbox::new().shell("touch file; wakeline doctor --json --spool file/below");
    let spool = check(&finished, "spool");
    assert_eq!(
        (finished.status.code(), &spool["health"]),
        (Some(1), &"problem".into())
    );
    assert!(spool["remedy"].as_str().unwrap().contains("--spool"));
}

#[test]
fn an_unknown_launcher_is_a_warning() {
    let sandbox = Sandbox::new();
    for (version, health) in [
        ("Acme launcher 1.0", "warning"),
        ("HYDRA build details:", "fine"),
    ] {
        sandbox.write("mpiexec", &format!("#!/bin/sh\necho '{version}'\n"), "755");
        let finished = sandbox.shell("PATH=$PWD:$PATH wakeline doctor --json");
        assert_eq!(check(&finished, "mpi")["health"], health, "{finished:?}");
    }
}

#[test]
fn small_and_noexec_mounts_are_named() {
    let sandbox = Sandbox::new();
    if !sandbox
        .shell("unshare -rm mount -t tmpfs none .")
        .status
        .success()
    {
        return eprintln!("skipped: mount namespaces are not allowed here");
    }
    let script = "mount -t tmpfs -o size=8m none small && mount -t tmpfs -o noexec none /var/cache \
        && wakeline doctor --json --spool small";
    let finished = sandbox.shell(&format!("mkdir small; unshare -rm sh -c '{script}'"));
    for (topic, words) in [("spool", "MiB free"), ("library", "noexec")] {
        assert!(
            check(&finished, topic)["found"]
                .as_str()
                .unwrap()
                .contains(words),
            "{finished:?}"
        );
    }
}
