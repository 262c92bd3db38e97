//! The programs in a tree whose I/O is missing from the log.

use std::collections::{BTreeMap, BTreeSet};

use wakeline_model::{Exit, Gap, Process, ProcessId};
use wakeline_spool_format::Unseen;

use super::{Family, Image};
use crate::assemble::status::{counted, some_of};
use crate::programs::Obstacle;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum GapReason {
    Obstacle(Obstacle),
    /// The program was launched, and the recorder never started in it.
    Silent,
    Unseen(Unseen),
    Outlived,
}

impl GapReason {
    /// The gap's reason, and what to say after naming the programs.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Obstacle(Obstacle::Static) | Self::Unseen(Unseen::Static) => (
                "static",
                "the recorder could not follow this statically linked program, so its I/O is missing; on AArch64 none is followed, and elsewhere it may have ended at once, or run as another user than `wakeline run`, under a debugger, or where ptrace is forbidden, which a dynamically linked one does not need",
            ),
            Self::Obstacle(Obstacle::Go | Obstacle::StaticGo) | Self::Unseen(Unseen::Go) => (
                "go",
                "the recorder could not follow this Go program, so its I/O is missing; on AArch64 none is followed, and elsewhere it may have been killed at once, predate Go 1.18, or run as another user than `wakeline run`, under a debugger, or where ptrace is forbidden",
            ),
            Self::Obstacle(Obstacle::Setuid) => (
                "setuid",
                "the loader keeps the recorder out of privileged programs, so their I/O is missing",
            ),
            Self::Obstacle(Obstacle::Foreign) => (
                "untraced",
                "only programs for this machine's own processor that use glibc can be traced, so this I/O is missing",
            ),
            Self::Silent => (
                "untraced",
                "the recorder never started there, so any I/O is missing; the program may have ended at once, or run as another user, without access to the spool, or under a nested `wakeline run`",
            ),
            Self::Unseen(Unseen::IoUring) => (
                "io_uring",
                "some requests sent through io_uring, or their results, could not be followed, as when the kernel polls the ring; turn SQPOLL off or use another I/O engine to see them",
            ),
            Self::Unseen(Unseen::RingPosition) => (
                "offset",
                "some requests sent through io_uring use their file's position, so their offsets are unknown; give each its offset in place of -1",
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
            Self::Unseen(Unseen::Substitution) => (
                "untraced",
                "`wordexp` ran a command with a cleared environment, so that command's I/O is missing",
            ),
            Self::Unseen(Unseen::Library) => (
                "library",
                "a copy of HDF5, netCDF or PnetCDF could not be hooked, so its calls are missing; the calls beneath them are there",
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

impl Affected {
    fn add(&mut self, pid: u32, image: Option<&Image>) {
        let program = |image: &Image| String::from_utf8_lossy(&image.program).into_owned();
        self.programs.extend(image.map(program));
        self.pids.insert(pid);
    }

    fn words(self) -> String {
        let who = match self.pids.first() {
            Some(pid) if self.pids.len() == 1 => format!("pid {pid}"),
            _ => counted(self.pids.len() as u64, "process"),
        };
        match (some_of(&Vec::from_iter(self.programs)), self.pids.len()) {
            (_, 0) => "a process too young to be named".to_owned(),
            (programs, _) if programs.is_empty() => who,
            (programs, _) => format!("{programs} ({who})"),
        }
    }
}

impl Family<'_> {
    /// One gap for each reason. `ended` says whether the command has ended, and
    /// `sealing_pid` is a recorded process that seals its own log. `has_gone_on` says that records
    /// were written after the last were sealed.
    pub fn gaps(&self, ended: bool, sealing_pid: Option<u32>, has_gone_on: bool) -> Vec<Gap> {
        let mut found = BTreeMap::<GapReason, Affected>::new();
        for node in &self.nodes {
            let mut note = |kind, image: Option<&Image>| {
                let kind = match kind {
                    GapReason::Obstacle(Obstacle::Static) => GapReason::Unseen(Unseen::Static),
                    GapReason::Obstacle(it) if it.can_be_passed() => GapReason::Unseen(Unseen::Go),
                    _ => kind,
                };
                found.entry(kind).or_default().add(node.process.pid, image);
            };
            let is_running = node.process.exit == Exit::Running;
            for (position, ran) in node.ran.iter().enumerate() {
                let next = node.ran.get(position + 1);
                match ran.obstacle {
                    Some(obstacle) => note(GapReason::Obstacle(obstacle), Some(ran.image)),
                    None if ran.traced || next.is_some() || is_running && !ended => {}
                    None => note(GapReason::Silent, Some(ran.image)),
                }
            }
            for &(what, ns) in &node.unseen {
                if let Some(what) = Unseen::ALL.get(usize::from(what)) {
                    note(GapReason::Unseen(*what), node.image_at(ns));
                }
            }
            if is_running && ended && Some(node.process.pid) != sealing_pid {
                note(GapReason::Outlived, node.image_at(u64::MAX));
            }
        }
        if ended && (has_gone_on || self.running().any(|pid| pid == 0)) {
            found.entry(GapReason::Outlived).or_default();
        }
        let gap = |(kind, affected): (GapReason, Affected)| {
            let (reason, consequence) = kind.words();
            Gap::new(reason, format!("{}: {consequence}", affected.words()))
        };
        found.into_iter().map(gap).collect()
    }

    /// Every process.
    pub fn ids(&self) -> impl Iterator<Item = ProcessId> + use<> {
        (0..self.nodes.len() as u32).map(ProcessId)
    }

    /// The process, unless one of [`Self::gaps`] already says that calls of it are missing.
    pub fn followed(&self, id: ProcessId) -> Option<&Process> {
        let node = self.nodes.get(id.index())?;
        let hides_calls = [
            Unseen::Streams,
            Unseen::Seccomp,
            Unseen::SharedMemory,
            Unseen::Substitution,
            Unseen::Static,
            Unseen::Go,
        ];
        let is_hidden = |(what, _): &(u8, u64)| hides_calls.iter().any(|it| *it as u8 == *what);
        let is_followed = !node.unseen.iter().any(is_hidden)
            && node
                .run_at(0)
                .iter()
                .chain(&node.ran)
                .all(|ran| ran.obstacle.is_none())
            && node.ran.last().is_none_or(|ran| ran.traced);
        is_followed.then_some(&node.process)
    }

    /// Names processes as a gap does, by all the programs that they ran.
    pub fn describe(&self, ids: &BTreeSet<ProcessId>) -> String {
        let mut affected = Affected::default();
        for node in ids.iter().filter_map(|id| self.nodes.get(id.index())) {
            let ran = node
                .ran
                .iter()
                .filter(|ran| ran.traced)
                .map(|ran| ran.image);
            for image in ran.chain(node.image_at(u64::MAX)) {
                affected.add(node.process.pid, Some(image));
            }
        }
        affected.words()
    }
}
