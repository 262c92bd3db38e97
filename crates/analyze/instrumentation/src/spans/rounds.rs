//! Each name's time by round and rank.

use std::collections::BTreeSet;

use super::keys::Key;

/// Cells are not merged while there are fewer than this.
const MIN_MERGED: usize = 1 << 16;

/// Who has rows: a rank, with all its processes, or a process that has no rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Rank(u32),
    Process { pid: u32, input: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Cell {
    round: u64,
    /// A process while collecting, and then a position in `Rounds::owners`.
    owner: u32,
    /// A key while collecting, and then a row of the summary.
    name: u32,
    count: u32,
    unfinished: u32,
    total_ns: u64,
}

#[derive(Default)]
pub(super) struct RoundCells {
    cells: Vec<Cell>,
    left_by_last_merge: usize,
}

impl RoundCells {
    #[inline]
    pub fn add(&mut self, round: u64, process: u32, key: Key, duration_ns: Option<u64>) {
        self.cells.push(Cell {
            round,
            owner: process,
            name: key.0,
            count: duration_ns.is_some().into(),
            unfinished: duration_ns.is_none().into(),
            total_ns: duration_ns.unwrap_or(0),
        });
        if self.cells.len() >= MIN_MERGED.max(2 * self.left_by_last_merge) {
            self.merge();
        }
    }

    fn merge(&mut self) {
        let place = |cell: &Cell| (cell.round, cell.owner, cell.name);
        self.cells.sort_unstable_by_key(place);
        self.cells.dedup_by(|cell, kept| {
            let is_same = place(cell) == place(kept);
            if is_same {
                kept.count = kept.count.saturating_add(cell.count);
                kept.unfinished = kept.unfinished.saturating_add(cell.unfinished);
                kept.total_ns = kept.total_ns.saturating_add(cell.total_ns);
            }
            is_same
        });
        self.left_by_last_merge = self.cells.len();
    }

    /// `processes` has each process's owner, and `rows` each key's row.
    pub fn finish(mut self, processes: &[Owner], rows: &[usize], ranks: &BTreeSet<u32>) -> Rounds {
        let mut owners: BTreeSet<_> = ranks.iter().copied().map(Owner::Rank).collect();
        owners.extend(self.cells.iter().map(|it| processes[it.owner as usize]));
        let owners: Vec<_> = owners.into_iter().collect();
        let mut columns = BTreeSet::new();
        for cell in &mut self.cells {
            let (owner, row) = (processes[cell.owner as usize], rows[cell.name as usize]);
            cell.owner = owners.partition_point(|it| *it < owner) as u32;
            cell.name = row as u32;
            columns.insert(row);
        }
        self.merge();
        Rounds {
            columns: columns.into_iter().collect(),
            ranks: owners.partition_point(|it| matches!(it, Owner::Rank(_))),
            owners,
            cells: self.cells,
        }
    }
}

/// The table by round and rank. Spans that belong to no round are not in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rounds {
    columns: Vec<usize>,
    /// Ascending, so the first `ranks` are ranks.
    owners: Vec<Owner>,
    ranks: usize,
    /// By round, owner and name.
    cells: Vec<Cell>,
}

/// One round of one rank, or of one process that has no rank.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoundRow {
    /// The round's number.
    pub round: u64,
    /// The rank.
    pub rank: Option<u32>,
    /// The process, if it has no rank.
    pub pid: Option<u32>,
    /// One for each of [`Rounds::columns`].
    pub cells: Vec<RoundCell>,
}

/// The spans of one name in one [`RoundRow`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoundCell {
    /// How many finished.
    pub count: u64,
    /// How many more never did.
    pub unfinished: u64,
    /// The sum of their durations; `None` if none finished.
    pub total_ns: Option<u64>,
}

impl RoundCell {
    /// Whether there was no such span.
    pub fn is_missing(&self) -> bool {
        self.count == 0 && self.unfinished == 0
    }
}

impl Rounds {
    /// The rows of the summary's `spans` that occur in some round.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// By round and rank. Every rank that was seen or expected has a row in every round; a process
    /// with no rank has one only in its own rounds.
    pub fn rows(&self) -> impl Iterator<Item = RoundRow> {
        self.by_round().flat_map(move |round| {
            let rankless = round.chunk_by(|a, b| a.owner == b.owner);
            let rankless = rankless.map(|cells| cells[0].owner as usize);
            let owners = (0..self.ranks).chain(rankless.filter(|owner| *owner >= self.ranks));
            owners.map(|owner| self.row(round, owner))
        })
    }

    /// The rounds between the first and the last that have no span at all, as the first and last of
    /// each run of them. If all rounds are a multiple of some step apart, none between is expected.
    pub fn missing(&self) -> Vec<[u64; 2]> {
        fn divisor(a: u64, b: u64) -> u64 {
            if b == 0 { a } else { divisor(b, a % b) }
        }
        let rounds = || self.by_round().map(|cells| cells[0].round);
        let pairs = || rounds().zip(rounds().skip(1));
        let step = pairs().fold(0, |step, (before, after)| divisor(after - before, step));
        (pairs().filter(|(before, after)| after - before > step))
            .map(|(before, after)| [before + step, after - step])
            .collect()
    }

    /// Each round that lacks a rank for which `counts` holds, with the first such rank.
    pub(super) fn lacking(&self, counts: impl Fn(u32) -> bool) -> impl Iterator<Item = (u64, u32)> {
        self.by_round().filter_map(move |round| {
            let mut owners = self.owners[..self.ranks].iter().enumerate();
            owners.find_map(|(position, owner)| match *owner {
                Owner::Rank(rank) if counts(rank) && of_owner(round, position).is_empty() => {
                    Some((round[0].round, rank))
                }
                _ => None,
            })
        })
    }

    fn by_round(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.round == b.round)
    }

    fn row(&self, round: &[Cell], owner: usize) -> RoundRow {
        let mut cells = vec![RoundCell::default(); self.columns.len()];
        for cell in of_owner(round, owner) {
            cells[self
                .columns
                .partition_point(|row| *row < cell.name as usize)] = RoundCell {
                count: cell.count.into(),
                unfinished: cell.unfinished.into(),
                total_ns: (cell.count > 0).then_some(cell.total_ns),
            };
        }
        let (rank, pid) = match self.owners[owner] {
            Owner::Rank(rank) => (Some(rank), None),
            Owner::Process { pid, .. } => (None, Some(pid)),
        };
        RoundRow {
            round: round[0].round,
            rank,
            pid,
            cells,
        }
    }
}

fn of_owner(round: &[Cell], owner: usize) -> &[Cell] {
    let before = |owner: usize| round.partition_point(|cell| (cell.owner as usize) < owner);
    &round[before(owner)..before(owner + 1)]
}
