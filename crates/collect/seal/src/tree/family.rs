//! Piecing together who started whom, what each ran and how it ended.

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Exit, Process, ProcessId};
use wakeline_spool_format::{ProcessKey, UNKNOWN_SHELL};

use super::{Change, Fact, Image, Rank, Tree, ranks};
use crate::processes::Processes;
use crate::programs::Obstacle;

/// A pid, and the namespace in which it is one; 0 if that is not known.
type Name = (u32, u32);

/// A program that a process ran.
#[derive(Clone, Copy)]
pub(super) struct ProgramRun<'a> {
    pub ns: u64,
    pub image: &'a Image,
    /// Whether the recorder started in it, as opposed to its being launched.
    pub traced: bool,
    /// The image's, unless the recorder got past it.
    pub obstacle: Option<Obstacle>,
}

pub(super) struct Node<'a> {
    pub process: Process,
    key: ProcessKey,
    parent: Option<Name>,
    forked: bool,
    /// In time order.
    pub ran: Vec<ProgramRun<'a>>,
    /// What it ran before its first `exec`.
    inherited: Option<ProgramRun<'a>>,
    /// What it could not follow, and when.
    pub unseen: Vec<(u8, u64)>,
    /// What launchers and MPI said of it, in time order.
    ranked: Vec<Rank>,
}

impl<'a> Node<'a> {
    fn new(tree: &Tree, key: ProcessKey, seen_ns: u64) -> Self {
        Self {
            process: tree.process(key.pid, seen_ns),
            key,
            parent: None,
            forked: false,
            ran: Vec::new(),
            inherited: None,
            unseen: Vec::new(),
            ranked: Vec::new(),
        }
    }

    fn name(&self) -> Name {
        (self.key.pid, self.key.namespace)
    }

    pub fn run_at(&self, ns: u64) -> Option<ProgramRun<'a>> {
        let ran = self.ran.iter().rev().find(|ran| ran.ns <= ns);
        ran.copied().or(self.inherited)
    }

    pub fn image_at(&self, ns: u64) -> Option<&'a Image> {
        Some(self.run_at(ns)?.image)
    }
}

/// Every process of a run. Those with records come first, under the ids that their events use.
pub struct Family<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    /// The processes that have had each pid, with the namespace in which they had it.
    by_pid: FxHashMap<u32, Vec<(u32, usize)>>,
    /// The commands that the launcher started, by the pids that it knows.
    commands: FxHashMap<u32, usize>,
    /// Whether a child was announced, without its pid, and has not been heard of yet.
    awaits_child: bool,
    ranks: Option<u32>,
    /// When the launcher saw the last of its commands end.
    reaped_ns: Option<u64>,
}

fn exit_of(status: u32) -> Exit {
    match status & 0x7f {
        0 => Exit::Code((status >> 8) as u8),
        signal => Exit::Signal(signal as u8),
    }
}

impl<'a> Family<'a> {
    pub(super) fn new(tree: &'a Tree, look: Option<&Processes>) -> Self {
        let mut family = Self {
            nodes: Vec::new(),
            by_pid: FxHashMap::default(),
            commands: FxHashMap::default(),
            awaits_child: false,
            ranks: None,
            reaped_ns: None,
        };
        for member in &tree.members {
            family.add(Node::new(tree, member.key, member.seen_ns));
        }
        let known = |fact: &&Fact| fact.by.is_none_or(|by| (by as usize) < tree.members.len());
        let mut facts: Vec<_> = tree.facts.iter().filter(known).collect();
        facts.sort_by_key(|fact| fact.ns);
        facts.iter().for_each(|fact| family.own_word(fact));
        family.launches(tree, &facts);
        family.awaits_child &= look.is_some();
        family.endings(&facts, look);
        facts.iter().for_each(|fact| _ = family.shell_ending(fact));
        facts.iter().for_each(|fact| family.rank(fact));
        family.lineage();
        family
    }

    fn add(&mut self, node: Node<'a>) -> usize {
        self.give_name(node.name(), self.nodes.len());
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn give_name(&mut self, (pid, namespace): Name, index: usize) {
        self.by_pid.entry(pid).or_default().push((namespace, index));
    }

    /// The processes that had this name, with their start times.
    fn holders(&self, (pid, namespace): Name) -> impl Iterator<Item = (u64, usize)> {
        let holders = self.by_pid.get(&pid).into_iter().flatten();
        holders
            .filter(move |(its, _)| namespace == 0 || [0, namespace].contains(its))
            .map(|(_, index)| (self.nodes[*index].process.start_ns, *index))
    }

    /// The process that a fact's author means by a pid.
    fn meant(&self, fact: &Fact, pid: u32) -> Option<usize> {
        let Some(by) = fact.by else {
            return self.commands.get(&pid).copied();
        };
        let holders = self.holders((pid, self.nodes[by as usize].key.namespace));
        Some(holders.filter(|(start, _)| *start <= fact.ns).max()?.1)
    }

    /// What a process said of itself.
    fn own_word(&mut self, fact: &'a Fact) {
        let Some(by) = fact.by else { return };
        let node = &mut self.nodes[by as usize];
        let namespace = node.key.namespace;
        node.process.start_ns = node.process.start_ns.min(fact.ns);
        match fact.change {
            Change::Started { parent, ref image } => {
                // By the time of an `exec`, an orphan may have a new parent.
                node.parent.get_or_insert((parent, namespace));
                node.ran.push(ProgramRun {
                    ns: fact.ns,
                    image,
                    traced: true,
                    obstacle: image.obstacle.filter(|it| !it.can_be_passed()),
                });
            }
            Change::Forked { parent } => {
                (node.parent, node.forked) = (Some((parent, namespace)), true)
            }
            // It is said again after each `exec`, by when `/proc` may be the namespace's own.
            Change::Crossed {
                outer_pid,
                parent,
                parent_namespace,
            } if node.parent.is_none_or(|(_, its)| its == namespace) => {
                node.parent = Some((parent, parent_namespace));
                if outer_pid != 0 {
                    self.give_name((outer_pid, parent_namespace), by as usize);
                }
            }
            Change::Exiting(code) => {
                (node.process.exit, node.process.end_ns) = (Exit::Code(code), Some(fact.ns));
            }
            Change::Unseen(what) => node.unseen.push((what, fact.ns)),
            _ => {}
        }
    }

    /// The child that was given `pid` just after `ns`. One that has said nothing is added.
    fn child(&mut self, tree: &Tree, parent: Option<usize>, pid: u32, ns: u64) -> usize {
        let parent = parent.map(|parent| self.nodes[parent].name());
        let namespace = parent.map_or(tree.namespace, |(_, namespace)| namespace);
        let first_in = |namespace| {
            let holders = self.holders((pid, namespace));
            holders.filter(|(start, _)| *start >= ns).min()
        };
        // A rank's `run` may be in a container of its own, where the node's sealer is not.
        let later = first_in(namespace).or_else(|| first_in(0).filter(|_| parent.is_none()));
        let key = ProcessKey {
            pid,
            namespace,
            ..ProcessKey::default()
        };
        let index = later.map_or_else(|| self.add(Node::new(tree, key, ns)), |(_, index)| index);
        (self.nodes[index].process.start_ns, self.nodes[index].parent) = (ns, parent);
        index
    }

    fn launches(&mut self, tree: &Tree, facts: &[&'a Fact]) {
        let failed: FxHashSet<_> = (facts.iter())
            .filter_map(|fact| match fact.change {
                Change::LaunchFailed { attempt } => Some((fact.by, attempt)),
                _ => None,
            })
            .collect();
        for &&Fact { by, ns, ref change } in facts {
            let parent = by.map(|by| by as usize);
            match *change {
                Change::Launched { attempt, .. } | Change::Spawned { attempt, .. }
                    if failed.contains(&(by, attempt)) => {}
                Change::Launched { pid, ref image, .. } => {
                    let itself = parent.filter(|parent| self.nodes[*parent].key.pid == pid);
                    let index = itself.unwrap_or_else(|| self.child(tree, parent, pid, ns));
                    if parent.is_none() {
                        self.commands.insert(pid, index);
                    }
                    self.nodes[index].ran.push(ProgramRun {
                        ns,
                        image,
                        traced: false,
                        obstacle: image.obstacle,
                    });
                }
                Change::Spawned {
                    pid: UNKNOWN_SHELL, ..
                } => {
                    let parent = parent.map(|parent| self.nodes[parent].name());
                    let is_child =
                        |node: &Node| node.parent == parent && node.process.start_ns >= ns;
                    self.awaits_child |= !self.nodes.iter().any(is_child);
                }
                Change::Spawned { pid, .. } => {
                    let index = self.child(tree, parent, pid, ns);
                    self.nodes[index].forked = true;
                }
                _ => {}
            }
        }
        for node in &mut self.nodes {
            node.ran.sort_by_key(|ran| (ran.ns, ran.traced));
            for next in 1..node.ran.len() {
                let (started, launch) = (node.ran[next], &mut node.ran[next - 1]);
                if started.traced && started.image.obstacle == launch.obstacle {
                    launch.obstacle = started.obstacle;
                }
            }
        }
    }

    fn endings(&mut self, facts: &[&Fact], look: Option<&Processes>) {
        for fact in facts {
            if let Change::Reaped { pid, status } = fact.change
                && let Some(index) = self.meant(fact, pid)
            {
                // A child that shares its parent's memory may have said nothing of itself.
                let reaper = fact.by.map(|by| self.nodes[by as usize].name());
                let node = &mut self.nodes[index];
                node.parent = node.parent.or(reaper);
                node.process.exit = exit_of(status);
                node.process.end_ns.get_or_insert(fact.ns);
                if fact.by.is_none() {
                    self.reaped_ns = Some(fact.ns);
                }
            }
        }
        for Node { process, key, .. } in &mut self.nodes {
            if process.exit == Exit::Unknown && look.is_some_and(|all| all.find(*key).is_some()) {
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
        let parent = self.nodes[fact.by? as usize].name();
        let mut shells = self.nodes.iter_mut().filter(|node| {
            let started_by_libc = !node.forked && node.ran.first().is_some_and(|ran| ran.traced);
            started_by_libc
                && node.parent == Some(parent)
                && node.process.start_ns <= fact.ns
                && node.process.exit == Exit::Unknown
        });
        let shell = shells.next().filter(|_| shells.next().is_none())?;
        (shell.process.exit, shell.process.end_ns) = (exit_of(status), Some(fact.ns));
        Some(())
    }

    fn rank(&mut self, fact: &Fact) {
        let Change::Ranked { pid, rank } = fact.change else {
            return;
        };
        let itself = fact.by.map(|by| by as usize);
        if let Some(index) = itself.or_else(|| self.meant(fact, pid)) {
            self.nodes[index].ranked.push(rank);
        }
    }

    /// When the last command ended, if no process is known to have outlived it or may have.
    pub fn end_ns(&self) -> Option<u64> {
        let has_ended = |node: &Node, ns| node.process.end_ns.is_some_and(|end| end <= ns);
        (self.reaped_ns).filter(|ns| self.nodes.iter().all(|node| has_ended(node, *ns)))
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
        for &(start_ns, index) in &order {
            let holders = self.nodes[index]
                .parent
                .into_iter()
                .flat_map(|name| self.holders(name));
            if let Some((_, parent)) = holders.filter(|holder| *holder < (start_ns, index)).max() {
                self.nodes[index].inherited = self.nodes[parent].run_at(start_ns);
                self.nodes[index].process.parent = Some(ProcessId(parent as u32));
            }
        }
        let processes = order.iter().map(|&(_, index)| {
            let Node {
                process, ranked, ..
            } = &self.nodes[index];
            (index, process.parent.map(ProcessId::index), &ranked[..])
        });
        let numbers;
        (numbers, self.ranks) = ranks::number(order.len(), processes);
        for (node, rank) in self.nodes.iter_mut().zip(numbers) {
            node.process.rank = rank;
        }
    }

    /// The pids of the processes that are still running, with 0 for one whose pid is not known.
    pub fn running(&self) -> impl Iterator<Item = u32> {
        let processes = self.nodes.iter().map(|node| &node.process);
        processes
            .filter(|process| process.exit == Exit::Running)
            .map(|process| process.pid)
            .chain(self.awaits_child.then_some(0))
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
