//! Performance counters, summed for each span name.

mod ratios;

use std::collections::{BTreeMap, BTreeSet};

use wakeline_model::{CounterReading, ProcessId, Record, RecordKind, Source};
use wakeline_summary::{Filter, Selection};

pub use ratios::{COUNTER_RATIOS, CounterRatio};

use crate::Completeness;
use crate::collected::{Scan, in_window};
use crate::spans::each_block;

/// What was counted in each span.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CounterTable {
    /// The events that have a count in some row, in order of name.
    pub events: Vec<String>,
    /// Longest total time first.
    pub rows: Vec<CounterRow>,
    /// The events that are absent, and then those counted in an unusual way.
    pub notices: Vec<NoticeRow>,
    /// What is missing.
    pub completeness: Completeness,
}

/// The readings of one span name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CounterRow {
    /// The span's name.
    pub name: String,
    /// The process and thread, in a table [by thread](CounterTable::by_thread).
    pub thread: Option<(ProcessId, u32)>,
    /// How many readings there are.
    pub readings: u64,
    /// How many spans of the name never ended, and so have none.
    pub unfinished: u64,
    /// Their time.
    pub total_ns: u64,
    /// By event. One that no reading has is left out.
    pub counts: BTreeMap<String, EventCount>,
    /// One for each of [`COUNTER_RATIOS`], from the readings that have both its events.
    pub ratios: Vec<Option<f64>>,
}

impl CounterRow {
    /// The events whose sums are estimates.
    pub fn scaled_events(&self) -> impl Iterator<Item = &str> {
        let scaled = self.counts.iter().filter(|(_, sum)| sum.scaled > 0);
        scaled.map(|(event, _)| event.as_str())
    }

    /// The events that only some of the readings have.
    pub fn partial_events(&self) -> impl Iterator<Item = &str> {
        let partial = self
            .counts
            .iter()
            .filter(|(_, sum)| sum.readings < self.readings);
        partial.map(|(event, _)| event.as_str())
    }
}

/// One event's sum over a row's readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EventCount {
    /// The sum.
    pub count: u64,
    /// How many readings have the event.
    pub readings: u64,
    /// How many of those are estimates, scaled up for multiplexing.
    pub scaled: u64,
}

/// Events that are absent or unusual for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoticeRow {
    /// In order of name.
    pub events: Vec<String>,
    /// Whether they went uncounted.
    pub absent: bool,
    /// Why, and what to do about it.
    pub reason: String,
    /// How many threads it concerns.
    pub threads: u64,
}

const UNSCHEDULED: &str = "In some readings they never had a turn on the processor's counters. \
    Count fewer events at once with WAKELINE_COUNTERS, or measure longer spans.";

#[derive(Default)]
struct Sums<'a> {
    readings: u64,
    unfinished: u64,
    total_ns: u64,
    counts: BTreeMap<&'a str, EventCount>,
    quotients: [(u128, u128); COUNTER_RATIOS.len()],
}

impl<'a> Sums<'a> {
    fn add(&mut self, reading: &CounterReading, names: &'a [String]) {
        self.readings += 1;
        self.total_ns = self.total_ns.saturating_add(reading.duration_ns);
        for (event, count) in &reading.counts {
            let sum = self.counts.entry(&names[event.index()]).or_default();
            sum.count = sum.count.saturating_add(*count);
            sum.readings += 1;
            sum.scaled += u64::from(reading.scaled.contains(event));
        }
        let count_of = |name: &str| {
            let mut counts = reading.counts.iter();
            let found = counts.find(|(event, _)| names[event.index()] == name);
            found.map(|&(_, count)| u128::from(count))
        };
        for (ratio, sums) in COUNTER_RATIOS.iter().zip(&mut self.quotients) {
            if let Some((above, below)) = count_of(ratio.numerator).zip(count_of(ratio.denominator))
            {
                *sums = (sums.0 + above, sums.1 + below);
            }
        }
    }

    fn into_row(self, name: &str, thread: Option<(ProcessId, u32)>) -> CounterRow {
        let divide = |(above, below)| (below > 0).then(|| above as f64 / below as f64);
        let counts = self.counts.into_iter();
        CounterRow {
            name: name.to_owned(),
            thread,
            readings: self.readings,
            unfinished: self.unfinished,
            total_ns: self.total_ns,
            counts: counts.map(|(name, sum)| (name.to_owned(), sum)).collect(),
            ratios: self.quotients.map(divide).into(),
        }
    }
}

/// Events and threads, by whether the events are counted all the same, and by reason.
#[derive(Default)]
struct Notices<'a>(BTreeMap<(bool, String), Concerned<'a>>);

type Concerned<'a> = (BTreeSet<&'a str>, BTreeSet<(ProcessId, u32)>);

impl<'a> Notices<'a> {
    fn add(&mut self, absent: bool, reason: String, event: &'a str, thread: (ProcessId, u32)) {
        let (events, threads) = self.0.entry((!absent, reason)).or_default();
        events.insert(event);
        threads.insert(thread);
    }

    fn into_rows(self) -> Vec<NoticeRow> {
        let row = |((counted, reason), (events, threads)): ((bool, _), Concerned<'_>)| NoticeRow {
            events: events.into_iter().map(str::to_owned).collect(),
            absent: !counted,
            reason,
            threads: threads.len() as u64,
        };
        self.0.into_iter().map(row).collect()
    }
}

impl CounterTable {
    /// One row for each span name.
    pub fn of(source: &dyn Source, filter: &Filter) -> Self {
        Self::fold(source, filter, false)
    }

    /// One row for each span name in each thread.
    pub fn by_thread(source: &dyn Source, filter: &Filter) -> Self {
        Self::fold(source, filter, true)
    }

    fn fold(source: &dyn Source, filter: &Filter, by_thread: bool) -> Self {
        let names = &source.catalog().names;
        let mut sums = BTreeMap::<_, Sums<'_>>::new();
        let mut notices = Notices::default();
        let mut scan = Scan::new(source, filter);
        scan.read(RecordKind::Counters, "counters", |_, record| match record {
            Record::Counters(reading) if in_window(filter, reading.start_ns) => {
                let thread = (reading.process, reading.tid);
                let key = (&names[reading.name.index()], by_thread.then_some(thread));
                sums.entry(key).or_default().add(&reading, names);
                for event in &reading.unscheduled {
                    notices.add(true, UNSCHEDULED.to_owned(), &names[event.index()], thread);
                }
            }
            Record::CounterNotice(it) => {
                let event = &names[it.event.index()];
                notices.add(it.absent, it.reason, event, (it.process, it.tid));
            }
            _ => {}
        });
        if !sums.is_empty() {
            let selection = Selection::new(filter, source.catalog());
            each_block(source, |spans| {
                for span in spans.iter().filter(|it| it.duration_ns.is_none()) {
                    let thread = by_thread.then_some((span.process, span.tid));
                    if let Some(sums) = sums.get_mut(&(&names[span.name.index()], thread)) {
                        sums.unfinished += u64::from(selection.keeps_span(span));
                    }
                }
            });
        }
        let mut rows: Vec<_> = (sums.into_iter())
            .map(|((name, thread), sums)| sums.into_row(name, thread))
            .collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.total_ns));
        let events: BTreeSet<_> = rows.iter().flat_map(|row| row.counts.keys()).collect();
        Self {
            events: events.into_iter().cloned().collect(),
            rows,
            notices: notices.into_rows(),
            completeness: scan.finish(),
        }
    }
}
