//! A parallel job's I/O by rank, and by whether its files are shared.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use wakeline_model::{Catalog, ProcessId};

use crate::Totals;

/// How much of a parallel job an input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    /// The ranks with a process in the input.
    pub ranks_recorded: usize,
    /// The hosts that those ran on.
    pub hosts: usize,
}

/// One rank: the calls of all its processes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RankRow {
    /// The input it belongs to.
    pub input: usize,
    /// Its number.
    pub rank: u32,
    /// Where its first process ran.
    pub host: String,
    /// Their sums.
    pub totals: Totals,
    /// The median time of its job's listed ranks.
    pub median_ns: Option<u64>,
}

impl RankRow {
    /// Its time over the median; `None` if either is unknown or the median is 0.
    pub fn ratio_to_median(&self) -> Option<f64> {
        let median_ns = self.median_ns.filter(|&ns| ns > 0)?;
        Some(self.totals.measured_ns()? as f64 / median_ns as f64)
    }
}

/// How far apart the listed ranks of one job are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RankSpread {
    /// The input.
    pub input: usize,
    /// How many ranks are listed.
    pub ranks: usize,
    /// Those among them without a call.
    pub idle: usize,
    /// Their time; `None` if no rank's is known, or most is known only as a sum over all ranks.
    pub duration_ns: Option<Spread>,
    /// Their bytes, read and written.
    pub bytes: Spread,
}

/// The least, the median and the most of some numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    /// The least.
    pub min: u64,
    /// The middle one, or the mean of the middle two, rounded down.
    pub median: u64,
    /// The most.
    pub max: u64,
}

impl Spread {
    fn of(numbers: impl Iterator<Item = u64>) -> Option<Self> {
        let mut numbers: Vec<_> = numbers.collect();
        numbers.sort_unstable();
        let (&min, &max, count) = (numbers.first()?, numbers.last()?, numbers.len());
        let median = numbers[(count - 1) / 2].midpoint(numbers[count / 2]);
        Some(Self { min, median, max })
    }
}

/// Files by how many ranks used them. One that no rank used is in neither group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sharing {
    /// Those of several ranks.
    pub shared: FileGroup,
    /// Those of one rank.
    pub per_rank: FileGroup,
}

/// Some files, and the calls on them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileGroup {
    /// How many files.
    pub files: u64,
    /// Their sums.
    pub totals: Totals,
}

impl Sharing {
    /// Takes the number of ranks that used a file, and its totals.
    pub(crate) fn add(&mut self, ranks: Option<u32>, totals: &Totals) {
        let group = match ranks {
            None | Some(0) => return,
            Some(1) => &mut self.per_rank,
            Some(_) => &mut self.shared,
        };
        group.files += 1;
        group.totals.add(totals);
    }
}

impl Job {
    /// `None` if the input is not of a parallel job. Counters cover every rank, listed or not.
    pub(crate) fn of(catalog: &Catalog, is_counted: bool) -> Option<Self> {
        let (mut ranks, mut hosts) = (BTreeSet::new(), BTreeSet::new());
        for process in &catalog.processes {
            if let Some(rank) = process.rank {
                ranks.insert(rank);
                hosts.extend(Some(&process.host).filter(|host| !host.is_empty()));
            }
        }
        (catalog.run.ranks.is_some() || !ranks.is_empty()).then_some(Self {
            ranks_recorded: (catalog.run.ranks.filter(|_| is_counted))
                .map_or(ranks.len(), |all| all as usize),
            hosts: hosts.len(),
        })
    }
}

/// The ranks with a process that `is_listed` accepts, in order, and their spread. Their times are
/// not compared if the input has more time that it does not divide among them, `of_all_ranks`.
pub(crate) fn rows(
    input: usize,
    catalog: &Catalog,
    by_process: &[Totals],
    of_all_ranks: &Totals,
    is_listed: impl Fn(ProcessId) -> bool,
) -> (Vec<RankRow>, Option<RankSpread>) {
    let mut by_rank = BTreeMap::new();
    for (id, (process, totals)) in (0..).zip(catalog.processes.iter().zip(by_process)) {
        if let Some(rank) = process.rank.filter(|_| is_listed(ProcessId(id))) {
            let (first, sum) = by_rank.entry(rank).or_insert((process, Totals::default()));
            if process.start_ns < first.start_ns {
                *first = process;
            }
            sum.add(totals);
        }
    }
    let all = || by_rank.values().map(|(_, totals)| totals);
    let own_ns = all().fold(0, |sum, it| it.duration_ns.saturating_add(sum));
    let duration_ns = Spread::of(all().filter_map(Totals::measured_ns))
        .filter(|_| own_ns >= of_all_ranks.duration_ns);
    let spread = Spread::of(all().map(Totals::bytes)).map(|bytes| RankSpread {
        input,
        ranks: by_rank.len(),
        idle: all().filter(|totals| totals.calls == 0).count(),
        duration_ns,
        bytes,
    });
    let rows = by_rank.into_iter().map(|(rank, (first, totals))| RankRow {
        input,
        rank,
        host: first.host.clone(),
        totals,
        median_ns: duration_ns.map(|spread| spread.median),
    });
    (rows.collect(), spread)
}

/// Costliest first, and in order of rank among equals.
pub(crate) fn by_time(ranks: &[RankRow]) -> Vec<&RankRow> {
    let mut rows: Vec<_> = ranks.iter().collect();
    rows.sort_by_key(|row| Reverse(row.totals.cost()));
    rows
}
