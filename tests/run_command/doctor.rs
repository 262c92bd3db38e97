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
    if !sandbox.can_unshare("-rm mount -t tmpfs none .") {
        return;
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

#[test]
fn a_new_spool_folder_is_tried_and_not_left() {
    let sandbox = Sandbox::new();
    let finished = sandbox.shell("mkdir old; wakeline doctor --json --spool old/new/newer");
    assert_eq!(check(&finished, "trial")["health"], "fine", "{finished:?}");
    assert_eq!(sandbox.path("old").read_dir().unwrap().count(), 0);
}

#[test]
fn python_is_judged_by_a_trial() {
    let sandbox = Sandbox::new();
    let health = |path| {
        let finished = sandbox.shell(&format!("PATH={path}:$PATH wakeline doctor --json"));
        check(&finished, "python")["health"].clone()
    };
    assert_eq!(health("/usr/bin"), "fine");
    sandbox.write("python3", "#!/bin/sh\necho x > \"$3\"\n", "755");
    assert_eq!(health("$PWD"), "note");
}

#[test]
fn an_mpis_abi_is_known_by_its_library() {
    let sandbox = Sandbox::new();
    let script = "mkdir -p bin lib; cp /bin/true bin/mpiexec
        PATH=$PWD/bin:$PATH LD_LIBRARY_PATH= wakeline doctor --json";
    assert_eq!(check(&sandbox.shell(script), "mpi-io")["health"], "note");
    sandbox.write("lib/libmpi_abi.so.1", "", "644");
    assert_eq!(check(&sandbox.shell(script), "mpi-io")["health"], "fine");
}

#[test]
fn a_container_with_no_disk_is_described() {
    let sandbox = Sandbox::new();
    let unshare = "unshare -rmpf --mount-proc";
    if !sandbox.can_unshare("-rmpf --mount-proc true") {
        return;
    }
    let script = "exec 9< $(command -v wakeline); mount -t tmpfs -o size=64m none /dev/shm
        for hidden in /tmp /var/tmp; do mount -t tmpfs -o ro none $hidden; done
        unset TMPDIR XDG_CACHE_HOME WAKELINE_SPOOL; HOME=/tmp exec /proc/self/fd/9 doctor --json";
    sandbox.write("script", script, "644");
    let finished = sandbox.shell(&format!("{unshare} sh script"));
    let found = |topic| check(&finished, topic)["found"].to_string();
    assert!(found("container").contains("first process"), "{finished:?}");
    assert!(found("spool").contains("/dev/shm") && found("overflow").contains("No temporary"));
}
