//! Piecing together who started whom, what each ran and how it ended.

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Exit, Process, ProcessId};
use wakeline_shard::{ProcessKey, UNKNOWN_SHELL};

use super::{Change, Fact, Image, Tree};

/// Whether a process exists and has not ended. A birth of 0 matches any.
pub fn is_alive(key: ProcessKey) -> bool {
    std::fs::read(format!("/proc/{}/stat", key.pid)).is_ok_and(|stat| {
        let after_name = stat.rsplit(|byte| *byte == b')').next().unwrap_or_default();
        !matches!(after_name, [_, b'Z' | b'X', ..])
            && (key.birth == 0
                || wakeline_shard::ProcStat::parse(&stat).map(|it| it.birth) == Some(key.birth))
    })
}

/// A program that a process ran.
#[derive(Clone, Copy)]
pub(super) struct Ran<'a> {
    pub ns: u64,
    pub image: &'a Image,
    /// Whether the recorder started in it, as opposed to its being launched.
    pub traced: bool,
}

pub(super) struct Node<'a> {
    pub process: Process,
    birth: u64,
    parent_pid: Option<u32>,
    forked: bool,
    /// In time order.
    pub ran: Vec<Ran<'a>>,
    /// What it ran before its first `exec`.
    inherited: Option<&'a Image>,
    /// What it could not follow, and when.
    pub unseen: Vec<(u8, u64)>,
}

impl<'a> Node<'a> {
    fn new(process: Process, birth: u64) -> Self {
        Self {
            process,
            birth,
            parent_pid: None,
            forked: false,
            ran: Vec::new(),
            inherited: None,
            unseen: Vec::new(),
        }
    }

    pub fn image_at(&self, ns: u64) -> Option<&'a Image> {
        let ran = self.ran.iter().rev().find(|ran| ran.ns <= ns);
        ran.map(|ran| ran.image).or(self.inherited)
    }
}

/// Every process of a run. Those with records come first, under the ids that their events use.
pub struct Family<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    by_pid: FxHashMap<u32, Vec<usize>>,
    ranks: Option<u32>,
}

fn exit_of(status: u32) -> Exit {
    match status & 0x7f {
        0 => Exit::Code((status >> 8) as u8),
        signal => Exit::Signal(signal as u8),
    }
}

impl<'a> Family<'a> {
    pub(super) fn new(tree: &'a Tree, look: bool) -> Self {
        let mut family = Self {
            nodes: Vec::new(),
            by_pid: FxHashMap::default(),
            ranks: None,
        };
        for member in &tree.members {
            family.add(Node::new(
                tree.process(member.pid, member.seen_ns),
                member.birth,
            ));
        }
        let known = |fact: &&Fact| fact.by.is_none_or(|by| (by as usize) < tree.members.len());
        let mut facts: Vec<_> = tree.facts.iter().filter(known).collect();
        facts.sort_by_key(|fact| fact.ns);
        facts.iter().for_each(|fact| family.own_word(fact));
        family.launches(tree, &facts);
        family.endings(&facts, look);
        facts.iter().for_each(|fact| _ = family.shell_ending(fact));
        facts.iter().for_each(|fact| family.rank(fact));
        family.lineage();
        family
    }

    fn add(&mut self, node: Node<'a>) -> usize {
        self.by_pid
            .entry(node.process.pid)
            .or_default()
            .push(self.nodes.len());
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The processes that had this pid, with their start times.
    fn holders(&self, pid: u32) -> impl Iterator<Item = (u64, usize)> {
        let indexes = self.by_pid.get(&pid).into_iter().flatten();
        indexes.map(|index| (self.nodes[*index].process.start_ns, *index))
    }

    /// What a process said of itself.
    fn own_word(&mut self, fact: &'a Fact) {
        let Some(by) = fact.by else { return };
        let node = &mut self.nodes[by as usize];
        node.process.start_ns = node.process.start_ns.min(fact.ns);
        match &fact.change {
            Change::Started { parent, image } => {
                // By the time of an `exec`, an orphan may have a new parent.
                node.parent_pid.get_or_insert(*parent);
                node.ran.push(Ran {
                    ns: fact.ns,
                    image,
                    traced: true,
                });
            }
            Change::Forked { parent } => (node.parent_pid, node.forked) = (Some(*parent), true),
            Change::Exiting(code) => {
                (node.process.exit, node.process.end_ns) = (Exit::Code(*code), Some(fact.ns));
            }
            Change::Unseen(what) => node.unseen.push((*what, fact.ns)),
            _ => {}
        }
    }

    fn launches(&mut self, tree: &Tree, facts: &[&'a Fact]) {
        let failed: FxHashSet<_> = (facts.iter())
            .filter_map(|fact| match fact.change {
                Change::LaunchFailed { attempt } => Some((fact.by, attempt)),
                _ => None,
            })
            .collect();
        for &&Fact { by, ns, ref change } in facts {
            let Change::Launched {
                pid,
                attempt,
                image,
            } = change
            else {
                continue;
            };
            if failed.contains(&(by, *attempt)) {
                continue;
            }
            let launcher = by.map(|by| (by as usize, self.nodes[by as usize].process.pid));
            let index = match launcher {
                Some((index, own_pid)) if own_pid == *pid => index,
                _ => {
                    let later = self.holders(*pid).filter(|(start, _)| *start >= ns).min();
                    let unknown = || Node::new(tree.process(*pid, ns), 0);
                    let index = later.map_or_else(|| self.add(unknown()), |(_, index)| index);
                    self.nodes[index].process.start_ns = ns;
                    self.nodes[index].parent_pid = launcher.map(|(_, pid)| pid);
                    index
                }
            };
            self.nodes[index].ran.push(Ran {
                ns,
                image,
                traced: false,
            });
        }
        for node in &mut self.nodes {
            node.ran.sort_by_key(|ran| (ran.ns, ran.traced));
        }
    }

    fn endings(&mut self, facts: &[&Fact], look: bool) {
        for fact in facts {
            if let Change::Reaped { pid, status } = fact.change
                && let Some((_, index)) = self
                    .holders(pid)
                    .filter(|(start, _)| *start <= fact.ns)
                    .max()
            {
                // A child that shares its parent's memory may have said nothing of itself.
                let reaper = fact.by.map(|by| self.nodes[by as usize].process.pid);
                let Node {
                    process,
                    parent_pid,
                    ..
                } = &mut self.nodes[index];
                *parent_pid = parent_pid.or(reaper);
                process.exit = exit_of(status);
                process.end_ns.get_or_insert(fact.ns);
            }
        }
        for Node { process, birth, .. } in &mut self.nodes {
            let key = ProcessKey {
                pid: process.pid,
                namespace: 0,
                birth: *birth,
            };
            if look && process.exit == Exit::Unknown && is_alive(key) {
                process.exit = Exit::Running;
            }
        }
    }

    /// Gives the status from `system` or `pclose` to its shell, if only one process can be meant.
    fn shell_ending(&mut self, fact: &Fact) -> Option<()> {
        let Change::Reaped {
            pid: UNKNOWN_SHELL,
            status,
        } = fact.change
        else {
            return None;
        };
        let parent = self.nodes[fact.by? as usize].process.pid;
        let mut shells = self.nodes.iter_mut().filter(|node| {
            let started_by_libc = !node.forked && node.ran.first().is_some_and(|ran| ran.traced);
            started_by_libc
                && node.parent_pid == Some(parent)
                && node.process.start_ns <= fact.ns
                && node.process.exit == Exit::Unknown
        });
        let shell = shells.next().filter(|_| shells.next().is_none())?;
        (shell.process.exit, shell.process.end_ns) = (exit_of(status), Some(fact.ns));
        Some(())
    }

    /// The last word counts, so MPI's own answer replaces the launcher's variables.
    fn rank(&mut self, fact: &Fact) {
        let Change::Ranked { pid, rank, size } = fact.change else {
            return;
        };
        let launched = || {
            self.holders(pid)
                .filter(|(start, _)| *start <= fact.ns)
                .max()
        };
        if let Some(index) = fact
            .by
            .map(|by| by as usize)
            .or_else(|| Some(launched()?.1))
        {
            self.nodes[index].process.rank = Some(rank);
            self.ranks = self.ranks.max(Some(size));
        }
    }

    /// How many ranks the job has, if it is a parallel one.
    pub fn ranks(&self) -> Option<u32> {
        self.ranks
    }

    /// A parent always comes before its child in the order of start and id, so there are no cycles.
    fn lineage(&mut self) {
        let starts = self.nodes.iter().map(|node| node.process.start_ns);
        let mut order: Vec<_> = starts.zip(0..).collect();
        order.sort_unstable();
        for (start_ns, index) in order {
            let holders = self.nodes[index]
                .parent_pid
                .into_iter()
                .flat_map(|pid| self.holders(pid));
            if let Some((_, parent)) = holders.filter(|holder| *holder < (start_ns, index)).max() {
                self.nodes[index].inherited = self.nodes[parent].image_at(start_ns);
                let rank = self.nodes[parent].process.rank;
                let process = &mut self.nodes[index].process;
                (process.parent, process.rank) =
                    (Some(ProcessId(parent as u32)), process.rank.or(rank));
            }
        }
    }

    /// The pids of the processes that are still running.
    pub fn running(&self) -> impl Iterator<Item = u32> {
        let processes = self.nodes.iter().map(|node| &node.process);
        processes
            .filter(|process| process.exit == Exit::Running)
            .map(|process| process.pid)
    }

    pub fn processes(&self) -> Vec<(ProcessId, Process)> {
        let process = |node: &Node| Process {
            command: node
                .image_at(u64::MAX)
                .map(|image| image.arguments.clone())
                .unwrap_or_default(),
            ..node.process.clone()
        };
        (0..)
            .map(ProcessId)
            .zip(self.nodes.iter().map(process))
            .collect()
    }
}
