//! Reading the collectors' records, and checking them against the input's accounting.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use wakeline_model::{Accounting, Block, Gap, NameId, Record, RecordKind, Source};
use wakeline_summary::{Filter, GapRow, LostBlocks, Selection};

use crate::absence::{Absence, absences, ranks_of};

/// What became of one kind of record, held against what the input really has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Balance {
    /// What the recorder counted, for the whole run.
    pub accounting: Accounting,
    /// The records in the input's blocks, less those in blocks that proved unreadable.
    pub found: u64,
}

impl Balance {
    /// Whether every record that was attempted is either there or counted as dropped.
    pub fn holds(&self) -> bool {
        self.found == self.accounting.recorded
    }
}

/// How much of what a collector attempted is in a result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completeness {
    /// One for each kind of record that was read.
    pub balances: Vec<Balance>,
    /// What is missing from the input.
    pub gaps: Vec<GapRow>,
    /// Whether a filter chose among the records.
    pub filtered: bool,
    /// The job's ranks that have no record, if any has; ascending.
    pub missing_ranks: Vec<u32>,
    /// The names that only some of the others have.
    pub absences: Vec<Absence>,
}

/// One analysis's pass over an input.
pub(crate) struct Scan<'a> {
    source: &'a dyn Source,
    filter: &'a Filter,
    selection: Selection<'a>,
    lost: LostBlocks,
    balances: Vec<Balance>,
    gaps: Vec<Gap>,
    /// Of the first kind that is read: the ranks that have records, and the names that each has.
    ranks: BTreeSet<u32>,
    names: FxHashSet<(NameId, u32)>,
}

/// What the program called the thing that a record is of.
fn name_of(record: &Record) -> Option<NameId> {
    match record {
        Record::Counters(reading) => Some(reading.name),
        Record::Scope(visit) | Record::ScopeEntry(visit) => visit.path.last().copied(),
        Record::Tensor(tensor) => Some(tensor.name),
        _ => None,
    }
}

impl<'a> Scan<'a> {
    pub fn new(source: &'a dyn Source, filter: &'a Filter) -> Self {
        Self {
            source,
            filter,
            selection: Selection::new(filter, source.catalog()),
            lost: LostBlocks::default(),
            balances: Vec::new(),
            gaps: Vec::new(),
            ranks: BTreeSet::new(),
            names: FxHashSet::default(),
        }
    }

    /// Visits the records of the filter's processes, each with its block's index. Times are left
    /// to the caller, since a wanted record may need one from outside the window.
    ///
    /// Tasks are read of every process, since one may run what another submitted.
    pub fn read(&mut self, kind: RecordKind, account: &str, mut visit: impl FnMut(usize, Record)) {
        let (mut found, mut records) = (0u64, Vec::new());
        let blocks = self.source.record_blocks().iter().enumerate();
        for (index, block) in blocks.filter(|(_, block)| block.kind == kind) {
            let at_any_time = Block {
                process: block.process,
                events: block.records,
                first_start_ns: 0,
                last_start_ns: u64::MAX,
            };
            let is_kept = self.selection.keeps_block(&at_any_time);
            if !is_kept && kind != RecordKind::Task {
                found = found.saturating_add(block.records);
                continue;
            }
            if let Err(gap) = self.source.read_records(index, &mut records) {
                self.lost.add(index, block.records, gap);
            }
            found = found.saturating_add(records.len() as u64);
            let rank = self.source.catalog().processes[block.process.index()].rank;
            if let Some(rank) = rank.filter(|_| is_kept && self.balances.is_empty()) {
                self.ranks.insert(rank);
                let names = records.iter().filter_map(name_of);
                self.names.extend(names.map(|name| (name, rank)));
            }
            records.drain(..).for_each(|record| visit(index, record));
        }
        self.balance(account, found);
    }

    fn balance(&mut self, account: &str, found: u64) {
        let mut accounts = self.source.catalog().accounting.iter();
        let accounting = accounts.find(|it| it.kind == account).cloned();
        let accounting = accounting.unwrap_or_else(|| Accounting {
            kind: account.to_owned(),
            ..Accounting::default()
        });
        let balance = Balance { accounting, found };
        if !balance.holds() {
            let recorded = balance.accounting.recorded;
            let detail = format!(
                "The input counts {recorded} {account} records as recorded, but {found} can be \
                 read. `wakeline info` says whether it is whole."
            );
            self.add_gap(Gap::new("damaged", detail));
        }
        self.balances.push(balance);
    }

    pub fn add_gap(&mut self, gap: Gap) {
        self.gaps.push(gap);
    }

    pub fn finish(self) -> Completeness {
        let mut gaps = self.lost.all_gaps(0, self.source.catalog());
        let (input, count) = (0, 1);
        let own = self.gaps.into_iter();
        gaps.extend(own.map(|gap| GapRow { gap, input, count }));
        gaps.sort();
        let catalog = self.source.catalog();
        let all =
            BTreeSet::from_iter(ranks_of(catalog, self.filter).filter(|_| !self.ranks.is_empty()));
        let names = self.names.iter();
        Completeness {
            missing_ranks: all.difference(&self.ranks).copied().collect(),
            absences: absences(names.map(|(name, rank)| (&*catalog.names[name.index()], *rank))),
            balances: self.balances,
            gaps,
            filtered: self.filter.is_set(),
        }
    }
}

/// Whether a record that starts then is within the filter's times.
pub(crate) fn in_window(filter: &Filter, start_ns: u64) -> bool {
    filter.since_ns.is_none_or(|since| start_ns >= since)
        && filter.until_ns.is_none_or(|until| start_ns < until)
}
