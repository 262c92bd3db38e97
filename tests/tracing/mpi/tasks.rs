//! Jobs of `task.c`, whose files show which task was given which rank.

use std::path::Path;

use super::launch::{Cluster, entries_of, eventually};
use crate::support::{Log, line};

/// A rank, and the name of the file that it wrote.
pub type Writer = (Option<u32>, String);

impl Cluster {
    /// Builds the task as `../task`, and links the program as `../wakeline`.
    pub fn with_task(self) -> Self {
        self.scratch.compile_as("task", "mpi/task.c", &[]);
        std::os::unix::fs::symlink(crate::support::WAKELINE, self.scratch.path("wakeline"))
            .unwrap();
        self
    }

    pub fn await_tasks(&self, names: &[&str]) {
        let is_ready = |name: &&str| self.scratch.work().join(format!("{name}.ready")).exists();
        eventually("the tasks", || names.iter().all(is_ready));
    }

    pub fn resume_tasks(&self) {
        std::fs::write(self.scratch.work().join("resume"), "").unwrap();
    }

    /// The writers of the log and of each of its backups.
    pub fn writers_by_log(&self) -> Vec<Vec<Writer>> {
        let mut logs = entries_of(&self.scratch.path(""));
        logs.retain(|log| log.is_file() && log.to_str().unwrap().contains("/job.wake"));
        let mut logs = Vec::from_iter(logs.iter().map(|log| writers(&Log::at(log))));
        logs.sort();
        logs
    }
}

/// Goes before a task's command in a shell, to trace it into [`Cluster::log`].
pub const TRACED: &str = "../wakeline run -q -o ../job.wake --";

/// The writes that the log has at the task's marked line.
pub fn writers(log: &Log) -> Vec<Writer> {
    let mut events = log.events_with(&[]);
    let place = Some(line("mpi/task.c", "write"));
    events.retain(|event| event.op == "write" && event.place() == place);
    let name = |path: &str| Some(Path::new(path).file_name()?.to_str()?.to_owned());
    let mut writers = Vec::from_iter(events.iter().map(|it| (it.rank, name(&it.path).unwrap())));
    writers.sort();
    writers
}

/// Ranks from 0, of which each wrote the file with `prefix` and its number.
pub fn ranks(prefix: &str, count: u32) -> Vec<Writer> {
    Vec::from_iter((0..count).map(|rank| (Some(rank), format!("{prefix}{rank}"))))
}

pub fn gaps(log: &Log) -> Vec<String> {
    Vec::from_iter(log.report().gaps.into_iter().map(|gap| gap.reason))
}
