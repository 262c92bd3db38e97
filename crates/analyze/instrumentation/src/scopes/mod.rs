//! Entries, time and the gauges' high-water marks, for each nested scope.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wakeline_model::{ProcessId, Record, RecordKind, ScopeVisit, Source};
use wakeline_summary::Filter;

use crate::Completeness;
use crate::collected::{Scan, in_window};

/// The tree of scopes, over all threads and processes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScopeTable {
    /// Each scope is followed by those inside it. Siblings are in order of name.
    pub rows: Vec<ScopeRow>,
    /// What is missing.
    pub completeness: Completeness,
}

/// The visits to one scope by one path.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScopeRow {
    /// The scopes around it, outermost first, and then itself.
    pub path: Vec<String>,
    /// How often it was entered. 0 if only scopes inside it were kept.
    pub entries: u64,
    /// How many of those visits never ended.
    pub unfinished: u64,
    /// The time of the visits that ended; `None` if none did.
    pub total_ns: Option<u64>,
    /// That time less the time in the scopes directly inside; `None` if a visit never ended.
    pub self_ns: Option<u64>,
    /// The longest visit.
    pub max_ns: Option<u64>,
    /// In order of name.
    pub gauges: Vec<GaugeRow>,
}

/// A gauge's high-water mark over all visits to a scope.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GaugeRow {
    /// The gauge's name.
    pub name: String,
    /// Its highest value.
    pub peak: u64,
    /// Its capacity in the visit that saw that value.
    pub capacity: Option<u64>,
    /// The process of the first such visit.
    pub process: ProcessId,
    /// Its thread.
    pub tid: u32,
    /// When it began.
    pub start_ns: u64,
    /// In how many visits the gauge was above its capacity.
    pub over_capacity: u64,
}

impl GaugeRow {
    /// The peak as a fraction of the capacity.
    pub fn utilization(&self) -> Option<f64> {
        let capacity = self.capacity.filter(|&capacity| capacity > 0)?;
        Some(self.peak as f64 / capacity as f64)
    }
}

impl ScopeRow {
    fn add(&mut self, visit: &ScopeVisit, names: &[String]) {
        self.entries += 1;
        match visit.duration_ns {
            Some(ns) => self.total_ns = Some(self.total_ns.unwrap_or(0).saturating_add(ns)),
            None => self.unfinished += 1,
        }
        self.max_ns = self.max_ns.max(visit.duration_ns);
        for gauge in &visit.gauges {
            let name = &names[gauge.name.index()];
            let seen = |over_capacity| GaugeRow {
                name: name.clone(),
                peak: gauge.peak,
                capacity: gauge.capacity,
                process: visit.process,
                tid: visit.tid,
                start_ns: visit.start_ns,
                over_capacity,
            };
            let found = self.gauges.binary_search_by(|row| row.name.cmp(name));
            let position = found.unwrap_or_else(|position| {
                self.gauges.insert(position, seen(0));
                position
            });
            let row = &mut self.gauges[position];
            row.over_capacity += u64::from(gauge.capacity.is_some_and(|most| gauge.peak > most));
            // Ties go to the earliest visit, whatever the order of the blocks.
            let when = (visit.start_ns, visit.process, visit.tid);
            if (gauge.peak, Reverse(when))
                > (row.peak, Reverse((row.start_ns, row.process, row.tid)))
            {
                *row = seen(row.over_capacity);
            }
        }
    }
}

impl ScopeTable {
    /// Sums the visits that the filter keeps.
    pub fn of(source: &dyn Source, filter: &Filter) -> Self {
        let names = &source.catalog().names;
        let mut rows = BTreeMap::<Vec<&str>, ScopeRow>::new();
        let mut begun = BTreeMap::<Vec<&str>, u64>::new();
        let is_wanted = |it: &ScopeVisit| in_window(filter, it.start_ns) && !it.path.is_empty();
        let path = |it: &ScopeVisit| it.path.iter().map(|id| &*names[id.index()]).collect();
        let mut scan = Scan::new(source, filter);
        scan.read(RecordKind::Scope, "scope", |_, record| match record {
            Record::Scope(it) if is_wanted(&it) => {
                rows.entry(path(&it)).or_default().add(&it, names)
            }
            Record::ScopeEntry(it) if is_wanted(&it) => *begun.entry(path(&it)).or_default() += 1,
            _ => {}
        });
        for (path, begun) in begun {
            let row = rows.entry(path).or_default();
            row.unfinished += begun.saturating_sub(row.entries);
            row.entries = row.entries.max(begun);
        }

        let mut inner_ns = BTreeMap::<Vec<&str>, u64>::new();
        for (path, row) in &rows {
            let sum = inner_ns.entry(path[..path.len() - 1].to_vec()).or_default();
            *sum = sum.saturating_add(row.total_ns.unwrap_or(0));
        }
        for outer in inner_ns.keys() {
            for depth in (1..=outer.len()).rev() {
                if rows.contains_key(&outer[..depth]) {
                    break;
                }
                rows.insert(outer[..depth].to_vec(), ScopeRow::default());
            }
        }
        let finish = |(path, row): (Vec<&str>, ScopeRow)| {
            let inner_ns = inner_ns.get(&path).copied().unwrap_or(0);
            let total_ns = row.total_ns.filter(|_| row.unfinished == 0);
            ScopeRow {
                self_ns: total_ns.and_then(|ns| ns.checked_sub(inner_ns)),
                path: path.into_iter().map(str::to_owned).collect(),
                ..row
            }
        };
        Self {
            rows: rows.into_iter().map(finish).collect(),
            completeness: scan.finish(),
        }
    }
}
