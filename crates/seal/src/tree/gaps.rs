//! The programs in a tree whose I/O is missing from the log.

use std::collections::{BTreeMap, BTreeSet};

use wakeline_model::{Exit, Gap};
use wakeline_shard::Unseen;

use super::{Family, Image};
use crate::build::status::{counted, some_of};
use crate::programs::Obstacle;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Blindness {
    Obstacle(Obstacle),
    /// The program was launched, and the recorder never started in it.
    Silent,
    Unseen(Unseen),
    Outlived,
}

impl Blindness {
    /// The gap's reason, and what to say after naming the programs.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Obstacle(Obstacle::Static) => (
                "static",
                "a statically linked program cannot load the recorder, so its I/O is missing; link it dynamically",
            ),
            Self::Obstacle(Obstacle::Go) => (
                "go",
                "Go makes its own system calls, so its I/O is missing; strace can see it",
            ),
            Self::Obstacle(Obstacle::Setuid) => (
                "setuid",
                "the loader keeps the recorder out of privileged programs, so their I/O is missing",
            ),
            Self::Obstacle(Obstacle::Foreign) => (
                "untraced",
                "only x86-64 programs that use glibc can be traced, so this I/O is missing",
            ),
            Self::Silent => (
                "untraced",
                "the recorder never started there, so any I/O is missing; the program may have ended at once, or run as another user, without access to the spool, or under a nested `wakeline run`",
            ),
            Self::Unseen(Unseen::IoUring) => (
                "io_uring",
                "requests sent through io_uring are missing; use another I/O engine to see them",
            ),
            Self::Unseen(Unseen::Streams) => (
                "stdio",
                "the C library's streams could not be hooked, so their reads and writes are missing",
            ),
            Self::Unseen(Unseen::Python) => (
                "python",
                "the Python interpreter was not recognised, so stacks lack Python lines; use a release build of CPython 3.9 to 3.15",
            ),
            Self::Unseen(Unseen::Seccomp) => (
                "seccomp",
                "a seccomp filter forbids system calls that recording needs, so later I/O is missing there and in descendants; turn the program's sandbox off to see it",
            ),
            Self::Unseen(Unseen::Mpi) => (
                "mpi",
                "this MPI's ABI is not MPICH's, Open MPI's or the standard one, so its MPI-IO calls are missing; the POSIX calls beneath them are there",
            ),
            Self::Unseen(Unseen::SharedMemory) => (
                "shared_memory",
                "a child ran beside it in the same memory without being a thread, so any I/O of that child counts as this process's",
            ),
            Self::Outlived => (
                "outlived",
                "still running when the log was sealed, so later I/O is missing; use --linger to wait longer",
            ),
        }
    }
}

#[derive(Default)]
struct Affected {
    programs: BTreeSet<String>,
    pids: BTreeSet<u32>,
}

impl Family<'_> {
    /// One gap for each kind of blindness. `ended` says whether the command has ended, and
    /// `sealing_pid` is a recorded process that seals its own log. `has_gone_on` says that records
    /// were written after the last were sealed.
    pub fn gaps(&self, ended: bool, sealing_pid: Option<u32>, has_gone_on: bool) -> Vec<Gap> {
        let mut found = BTreeMap::<Blindness, Affected>::new();
        for node in &self.nodes {
            let mut note = |blindness, image: Option<&Image>| {
                let Affected { programs, pids } = found.entry(blindness).or_default();
                programs.extend(
                    image.map(|image| String::from_utf8_lossy(&image.program).into_owned()),
                );
                pids.insert(node.process.pid);
            };
            let is_running = node.process.exit == Exit::Running;
            for (position, ran) in node.ran.iter().enumerate() {
                let next = node.ran.get(position + 1);
                match ran.image.obstacle {
                    Some(obstacle) => note(Blindness::Obstacle(obstacle), Some(ran.image)),
                    None if ran.traced || next.is_some() || is_running && !ended => {}
                    None => note(Blindness::Silent, Some(ran.image)),
                }
            }
            for &(what, ns) in &node.unseen {
                if let Some(what) = Unseen::ALL.get(usize::from(what)) {
                    note(Blindness::Unseen(*what), node.image_at(ns));
                }
            }
            if is_running && ended && Some(node.process.pid) != sealing_pid {
                note(Blindness::Outlived, node.image_at(u64::MAX));
            }
        }
        if ended && (has_gone_on || self.running().any(|pid| pid == 0)) {
            found.entry(Blindness::Outlived).or_default();
        }
        let gap = |(blindness, Affected { programs, pids }): (Blindness, _)| {
            let who = match pids.first() {
                Some(pid) if pids.len() == 1 => format!("pid {pid}"),
                _ => counted(pids.len() as u64, "process"),
            };
            let (reason, consequence) = blindness.words();
            let subject = match (some_of(&Vec::from_iter(programs)), pids.len()) {
                (_, 0) => "a process too young to be named".to_owned(),
                (programs, _) if programs.is_empty() => who,
                (programs, _) => format!("{programs} ({who})"),
            };
            Gap::new(reason, format!("{subject}: {consequence}"))
        };
        found.into_iter().map(gap).collect()
    }
}
