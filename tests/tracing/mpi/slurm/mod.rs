//! Debian's Slurm, with two nodes on loopback.

mod killed;
mod launchers;
mod steps;

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use wakeline_testing::{in_repository, require};

use super::launch::{Cluster, Mpi, eventually};
use crate::support::{Job, Running, source};

const NAMESPACES: [&str; 4] = ["--pid", "--net", "--uts", "--mount"];

/// A running Slurm, which ends with all its jobs when this is dropped.
pub struct Slurm {
    _daemons: Running,
    cluster: Cluster,
    /// The process whose namespaces hold the daemons.
    pid: String,
}

impl Deref for Slurm {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

fn packages() -> PathBuf {
    in_repository("target/slurm")
}

fn with_variables<'a>(cluster: &'a Cluster, program: &str) -> Job<'a> {
    let (packages, path) = (packages(), std::env::var("PATH").unwrap());
    let plugins = format!("usr/lib/{}-linux-gnu/slurm-wlm", std::env::consts::ARCH);
    (cluster.job(program))
        .env("PATH", format!("{}/usr/bin:{path}", packages.display()))
        .env("LD_LIBRARY_PATH", packages.join(plugins))
        .env("SLURM_CONF", cluster.scratch.path("slurm/slurm.conf"))
        .env("DISK", cluster.scratch.temporary())
        .env("TMPDIR", cluster.scratch.path("slurm/tmp"))
}

impl Slurm {
    /// `None`, with a message, where it cannot run.
    pub fn start() -> Option<Self> {
        let cluster = Cluster::new(Mpi::OpenMpi).with_task();
        let probe = cluster.job("unshare").args(NAMESPACES);
        let probe = probe.args(["--fork", "--mount-proc", "true"]).untraced();
        if !require(probe.status.success(), "namespaces", probe.stderr)
            || !require(packages().exists(), "slurm", "run scripts/install-slurm")
        {
            return None;
        }
        let folder = cluster.scratch.path("slurm");
        fs::create_dir(&folder).unwrap();
        let mut daemons = (with_variables(&cluster, "sh"))
            .args(["-c", "echo $$ > ../slurm/pid; exec unshare \"$@\"", "sh"])
            .args(NAMESPACES)
            .args(["--kill-child", "--mount-proc"])
            .args([source("mpi/slurm.sh"), packages(), folder.clone()])
            .start();
        daemons.wait_for(&folder.join("ready"));
        let pid = fs::read_to_string(folder.join("pid")).unwrap();
        let child = fs::read_to_string(format!("/proc/{0}/task/{0}/children", pid.trim()));
        Some(Self {
            _daemons: daemons,
            cluster,
            pid: child.unwrap().trim().to_owned(),
        })
    }

    /// A shell command on the login node.
    pub fn shell(&self, script: &str) -> Job<'_> {
        let job = with_variables(self, "nsenter").args(["--target", &self.pid]);
        let job = job.args(NAMESPACES).args(["env", "--chdir"]);
        job.arg(self.scratch.work()).args(["sh", "-c", script])
    }

    /// Waits until every job has ended, and the epilog has run.
    pub fn await_no_jobs(&self) {
        let queue = self.shell("squeue --noheader");
        eventually("the jobs' end", || queue.succeed().is_empty());
    }
}
