//! Which rank each process is counted as.

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Process, ProcessId};
use wakeline_summary::Filter;

pub struct Ranks<'a> {
    of_process: Vec<Option<u32>>,
    /// The first process of each rank that has one.
    leaders: FxHashMap<u32, &'a Process>,
    /// How many the job has, traced or not.
    pub count: u64,
    /// Whether they are MPI's. Otherwise each process is one, and no record is reduced.
    pub are_parallel: bool,
}

impl<'a> Ranks<'a> {
    pub fn new(catalog: &'a Catalog, filter: &Filter) -> Self {
        let processes = &catalog.processes;
        let mut by_start = Vec::from_iter(0..processes.len());
        by_start.sort_by_key(|at| processes[*at].start_ns);

        // A rank's helpers work for it. A parent starts before its children.
        let mut of_process = Vec::from_iter(processes.iter().map(|process| process.rank));
        for &at in &by_start {
            let inherited = processes[at].parent.and_then(|it| of_process[it.index()]);
            of_process[at] = of_process[at].or(inherited);
        }
        let is_chosen =
            |at: usize| filter.pids.is_empty() || filter.pids.contains(&processes[at].pid);
        let are_parallel = (by_start.iter()).any(|&at| is_chosen(at) && of_process[at].is_some());
        if !are_parallel {
            for (rank, &at) in (0..).zip(&by_start) {
                of_process[at] = Some(rank);
            }
        }

        let mut leaders = FxHashMap::default();
        for at in by_start {
            if let Some(rank) = of_process[at] {
                leaders.entry(rank).or_insert(&processes[at]);
            }
        }
        let seen = leaders.keys().map(|rank| u64::from(*rank) + 1).max();
        let stated = catalog.run.ranks.filter(|_| are_parallel).map(u64::from);
        Self {
            of_process,
            leaders,
            count: seen.max(stated).unwrap_or(1),
            are_parallel,
        }
    }

    /// `None` for a process beside a parallel job's ranks.
    pub fn of(&self, process: ProcessId) -> Option<u32> {
        self.of_process[process.index()]
    }

    /// Whether so many users of a file are a whole parallel job, whose records Darshan reduces to one.
    pub fn are_all(&self, users: usize) -> bool {
        self.are_parallel && users as u64 == self.count
    }

    pub fn host(&self, rank: u32) -> &'a str {
        self.leaders.get(&rank).map_or("", |leader| &leader.host)
    }

    /// The first process of the lowest rank.
    pub fn first(&self) -> Option<&'a Process> {
        let lowest = self.leaders.iter().min_by_key(|(rank, _)| **rank);
        lowest.map(|(_, leader)| *leader)
    }
}
