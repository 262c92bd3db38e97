//! One job on two hosts, which are network and UTS namespaces with a link between them.

use std::fs;
use std::path::{Path, PathBuf};

use wakeline_testing::skip;

use super::launch::{
    BOTH, Cluster, Mpi, WAYS, assert_writers, entries_of, eventually, spools_in, summaries,
    transfers_at,
};
use crate::support::{Event, Job, Log, Running, source};

const NAMESPACES: [&str; 5] = ["--user", "--map-root-user", "--net", "--uts", "--mount"];
const HOSTS: [&str; 2] = ["alpha", "beta"];

pub fn namespaces_are_allowed(cluster: &Cluster) -> bool {
    let probe = cluster.job("unshare").args(NAMESPACES);
    let steps = "ip link add name near type veth peer name far && mount -t sysfs sysfs /sys";
    let outcome = probe.args(["sh", "-c", steps]).untraced();
    if !outcome.status.success() {
        let refusals = [
            "not permitted",
            "denied",
            "No space left",
            "Unknown device type",
        ];
        let is_refusal = refusals.iter().any(|words| outcome.stderr.contains(words));
        assert!(is_refusal, "{outcome:#?}");
        skip("namespaces", &outcome.stderr);
    }
    outcome.status.success()
}

/// Two ranks on each host, with a spool folder named after it.
fn on_two_hosts<'a>(cluster: &'a Cluster, way: &[&str]) -> Job<'a> {
    let job = cluster
        .job("unshare")
        .args(NAMESPACES)
        .arg(source("mpi/two_hosts.sh"));
    let (job, shell) = (
        job.arg(cluster.tool("mpiexec")),
        source("mpi/remote_shell.sh"),
    );
    // Over UCX's TCP, MPICH 4.0 often hangs at its end after collectives such as those of
    // `--mpi-reduce`, also when an untraced program makes them. The hosts can share memory instead.
    let transports = match way {
        [] => "self,tcp",
        _ => "self,sysv",
    };
    let job = match cluster.mpi {
        Mpi::Mpich => (job
            .args(["-iface", "wire", "-launcher", "ssh", "-launcher-exec"])
            .arg(shell))
        .env("UCX_TLS", transports)
        .env("UCX_NET_DEVICES", "wire"),
        _ => job
            .env("OMPI_MCA_plm_rsh_agent", shell)
            .env("OMPI_MCA_oob_tcp_if_include", "wire")
            .env("OMPI_MCA_btl_tcp_if_include", "wire")
            .env("OMPI_MCA_btl", "self,tcp"),
    };
    job.args(["-host", "10.77.0.1:2,10.77.0.2:2", "-n", "4"])
        .args(["sh", "-c", "WAKELINE_SPOOL=$0/$(hostname) exec \"$@\""])
        .arg(cluster.scratch.path(""))
        .args(cluster.tracer(way))
}

/// Starts the job, and once every rank has written, gives the hosts' unfinished parts.
fn pause(cluster: &Cluster, program: &Path, way: &[&str]) -> (Running, Vec<PathBuf>) {
    let mut running = on_two_hosts(cluster, way).arg(program).arg("pause").start();
    running.wait_for(&cluster.scratch.work().join("paused"));
    let jobs = entries_of(&cluster.scratch.path("job.wake.parts"));
    assert_eq!(jobs.len(), 1);
    for host in HOSTS {
        assert_eq!(spools_in(&cluster.scratch.path(host)).len(), 1);
    }
    (running, entries_of(&jobs[0]))
}

fn resume(cluster: &Cluster, running: Running) -> String {
    fs::write(cluster.scratch.work().join("resume"), "").unwrap();
    let outcome = running.wait();
    assert!(outcome.status.success(), "{outcome:#?}");
    outcome.stderr
}

fn one_log_both_ways(mpi: Mpi) {
    let cluster = Cluster::new(mpi);
    if !namespaces_are_allowed(&cluster) {
        return;
    }
    let program = cluster.compile("endings.c", &[]);
    for way in WAYS {
        cluster.reset();
        let is_reduced = !way.is_empty();
        let (running, parts) = pause(&cluster, &program, way);
        // A second name keeps each part after the join.
        let kept = HOSTS.map(|host| cluster.scratch.work().join(host));
        for (part, kept) in parts.iter().zip(&kept) {
            fs::hard_link(part, kept).unwrap();
        }
        let stderr = resume(&cluster, running);
        assert_eq!(summaries(&stderr), 1, "{stderr}");
        cluster.assert_tidy();

        let log = cluster.log();
        log.assert_complete();
        assert_writers(&log, &[0, 1, 2, 3]);
        let resolved = |part: &PathBuf| {
            transfers_at(&Log::at(part).events_with(&[]), "endings.c", "write").len()
        };
        assert_eq!(
            kept.each_ref().map(resolved),
            [2, if is_reduced { 0 } else { 2 }]
        );
        check_hosts_and_clocks(&cluster, is_reduced);
    }
}

fn check_hosts_and_clocks(cluster: &Cluster, is_reduced: bool) {
    let log = cluster.log();
    let info: serde_json::Value = serde_json::from_str(&log.read(&["info", "--json"])).unwrap();
    let (run, clock) = (&info["run"], &info["run"]["clock"]);
    assert_eq!([&run["ranks_recorded"], &run["hosts"]], [4, 2]);
    assert_eq!(
        clock["alignment"],
        if is_reduced { "measured" } else { "wall_clock" }
    );
    // The hosts share a kernel, so their wall clocks agree whatever it says of their error.
    let slack = match is_reduced {
        true => 2 * clock["uncertainty_ns"].as_u64().unwrap(),
        false => 0,
    };
    assert_eq!(slack > 0, is_reduced);

    let events = log.events_with(&["--path", &cluster.scratch.logged("")]);
    let paused = events
        .iter()
        .find(|event| event.path.ends_with("/paused"))
        .unwrap();
    let resumed = |event: &&Event| event.path.ends_with("/resume") && event.errno == Some(0);
    for event in &events {
        assert_eq!(
            event.host.as_deref(),
            Some(HOSTS[event.rank.unwrap() as usize / 2])
        );
        if event.path.ends_with("/shared") {
            assert!(event.start_ns < paused.start_ns + slack, "{event:?}");
        }
    }
    let ends = events
        .iter()
        .filter(resumed)
        .map(|it| it.start_ns + it.duration_ns.unwrap());
    assert_eq!(ends.filter(|end| end + slack > paused.start_ns).count(), 4);
}

#[test]
fn mpich_gives_one_log_both_ways() {
    one_log_both_ways(Mpi::Mpich);
}

#[test]
fn open_mpi_gives_one_log_both_ways() {
    one_log_both_ways(Mpi::OpenMpi);
}

#[test]
fn recover_joins_the_hosts_spools_and_names_a_lost_hosts_ranks() {
    let cluster = Cluster::new(Mpi::OpenMpi);
    if !namespaces_are_allowed(&cluster) {
        return;
    }
    let program = cluster.compile("endings.c", &[]);
    let (running, parts) = pause(&cluster, &program, &[]);
    let [alpha, beta] = HOSTS.map(|host| cluster.scratch.path(host));
    let (recovered, warnings) = cluster.recover(&[&alpha, &beta]);
    assert!(!warnings.contains("missing_rank"), "{warnings}");
    assert_writers(&recovered, &[0, 1, 2, 3]);

    let hidden = cluster.scratch.path("hidden");
    fs::rename(&parts[1], &hidden).unwrap();
    let (recovered, warnings) = cluster.recover(&[&alpha]);
    fs::rename(&hidden, &parts[1]).unwrap();
    assert!(warnings.contains("lacks ranks 2-3 "), "{warnings}");
    assert_writers(&recovered, &[0, 1]);
    resume(&cluster, running);
}

#[test]
fn mpi_abort_leaves_one_log_of_both_hosts() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        if !namespaces_are_allowed(&cluster) {
            return;
        }
        let program = cluster.compile("endings.c", &[]);
        let outcome = on_two_hosts(&cluster, &[])
            .arg(program)
            .arg("abort")
            .untraced();
        assert!(!outcome.status.success());
        eventually("the log", || cluster.log().path.exists());
        assert_writers(&cluster.log(), &[0, 1, 2, 3]);
        let parts = cluster.scratch.path("job.wake.parts");
        let [alpha, beta] = HOSTS.map(|host| cluster.scratch.path(host));
        for remains in [&[&*parts][..], &[&alpha, &beta]] {
            assert_writers(&cluster.recover(remains).0, &[0, 1, 2, 3]);
        }
    }
}
