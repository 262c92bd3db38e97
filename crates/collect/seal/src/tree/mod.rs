//! The process tree.
//!
//! Segments are sealed in no particular order, so what they say about processes is only collected
//! here. It is pieced together when the log is finished.

mod family;
mod gaps;
mod ranks;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wakeline_model::{Process, ProcessId};
use wakeline_spool_format::ProcessKey;

use crate::processes::Processes;
use crate::programs::Obstacle;
use crate::spool::Manifest;
pub use family::Family;
pub use ranks::Rank;

/// A program with its arguments.
#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub program: Vec<u8>,
    pub arguments: Vec<Vec<u8>>,
    pub obstacle: Option<Obstacle>,
}

/// As the [`ProcessEvent`](wakeline_spool_format::ProcessEvent) of the same name.
#[derive(Clone, Serialize, Deserialize)]
pub enum Change {
    Started {
        parent: u32,
        image: Image,
    },
    Forked {
        parent: u32,
    },
    Spawned {
        pid: u32,
        attempt: u64,
    },
    Crossed {
        outer_pid: u32,
        parent: u32,
        parent_namespace: u32,
    },
    Launched {
        pid: u32,
        attempt: u64,
        image: Image,
    },
    LaunchFailed {
        attempt: u64,
    },
    Exiting(u8),
    Reaped {
        pid: u32,
        status: u32,
    },
    Unseen(u8),
    Ranked {
        pid: u32,
        rank: Rank,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fact {
    /// The process that said so; `None` for the launcher.
    pub by: Option<u32>,
    pub ns: u64,
    pub change: Change,
}

/// A process that has records of its own.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Member {
    #[serde(with = "StoredKey")]
    key: ProcessKey,
    seen_ns: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ProcessKey")]
struct StoredKey {
    pid: u32,
    namespace: u32,
    generation: u32,
    birth: u64,
}

/// What a checkpoint stores of the tree.
#[derive(Default, Serialize, Deserialize)]
pub struct TreeChanges {
    first_member: usize,
    members: Vec<Member>,
    facts: Vec<Fact>,
}

pub struct Tree {
    host: String,
    /// The launcher's pid namespace.
    namespace: u32,
    members: Vec<Member>,
    ids: FxHashMap<ProcessKey, ProcessId>,
    facts: Vec<Fact>,
    members_in_log: usize,
    /// How many members and facts checkpoints hold.
    saved: (usize, usize),
}

impl Tree {
    /// `logged` processes are in the log already, and [`Self::replay`] will describe them.
    pub fn new(manifest: &Manifest, logged: usize) -> Self {
        Self {
            host: manifest.host.clone(),
            namespace: manifest.namespace,
            members: vec![Member::default(); logged],
            ids: FxHashMap::default(),
            facts: Vec::new(),
            members_in_log: logged,
            saved: (logged, 0),
        }
    }

    /// The id of a process that was seen at `ns`.
    pub fn enter(&mut self, key: ProcessKey, seen_ns: u64) -> ProcessId {
        *self.ids.entry(key).or_insert_with(|| {
            self.members.push(Member { key, seen_ns });
            ProcessId(self.members.len() as u32 - 1)
        })
    }

    /// Whether no process has records of its own.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn learn(&mut self, fact: Fact) {
        // A search of `PATH` fails many times for each success.
        let unsaved = self.facts[self.saved.1..].last().map(|last| &last.change);
        match (unsaved, &fact.change) {
            (Some(Change::Launched { attempt, .. }), Change::LaunchFailed { attempt: failed })
                if attempt == failed =>
            {
                self.facts.pop();
            }
            _ => self.facts.push(fact),
        }
    }

    /// First entries for the processes that the log lacks, so that events can refer to them.
    pub fn unwritten(&mut self) -> Vec<(ProcessId, Process)> {
        let first = std::mem::replace(&mut self.members_in_log, self.members.len());
        let members = (first as u32..).zip(&self.members[first..]);
        (members.map(|(id, member)| (ProcessId(id), self.process(member.key.pid, member.seen_ns))))
            .collect()
    }

    fn process(&self, pid: u32, start_ns: u64) -> Process {
        Process {
            pid,
            start_ns,
            host: self.host.clone(),
            ..Process::default()
        }
    }

    pub fn take_changes(&mut self) -> TreeChanges {
        let (members, facts) =
            std::mem::replace(&mut self.saved, (self.members.len(), self.facts.len()));
        TreeChanges {
            first_member: members,
            members: self.members[members..].to_vec(),
            facts: self.facts[facts..].to_vec(),
        }
    }

    pub fn replay(&mut self, changes: TreeChanges) {
        let places = self
            .members
            .iter_mut()
            .enumerate()
            .skip(changes.first_member);
        for ((id, place), member) in places.zip(changes.members) {
            *place = member;
            self.ids.insert(member.key, ProcessId(id as u32));
        }
        self.facts.extend(changes.facts);
        self.saved.1 = self.facts.len();
    }

    /// Pieces the tree together. Processes whose end is unknown are looked up in `look`.
    pub fn settle(&self, look: Option<&Processes>) -> Family<'_> {
        Family::new(self, look)
    }
}
