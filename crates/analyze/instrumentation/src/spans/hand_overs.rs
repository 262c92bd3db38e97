//! Spans whose parents are elsewhere: on another thread, in another process, or in the past.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{ProcessId, Record, RecordKind, Source, Span, SpanKey};

type Thread = (ProcessId, u32);

/// Visits the spans of each block, the latest blocks first. Damage is left for another pass to report.
pub(crate) fn each_block(source: &dyn Source, mut visit: impl FnMut(&[&Span])) {
    let blocks = source.record_blocks().iter().enumerate();
    let mut blocks = Vec::from_iter(blocks.filter(|(_, it)| it.kind == RecordKind::Span));
    blocks.sort_by_key(|(_, block)| Reverse(block.last_start_ns));
    let mut records = Vec::new();
    for (index, _) in blocks {
        let _ = source.read_records(index, &mut records);
        visit(&Vec::from_iter(records.iter().filter_map(
            |record| match record {
                Record::Span(span) => Some(span),
                _ => None,
            },
        )));
    }
}

/// These spans and all their ancestors, as far as the input has them: what `describe` says of each,
/// and its parent.
pub(super) fn ancestry<T>(
    source: &dyn Source,
    mut wanted: FxHashSet<SpanKey>,
    mut describe: impl FnMut(&Span) -> T,
) -> FxHashMap<SpanKey, (T, Option<SpanKey>)> {
    let mut found = FxHashMap::default();
    // A parent begins before its children, so going back in time finds most in the same pass.
    while !wanted.is_empty() {
        let sought = wanted.clone();
        each_block(source, |spans| {
            let mut spans = spans.to_vec();
            spans.sort_by_key(|span| Reverse((span.start_ns, span.depth)));
            for span in spans {
                if wanted.remove(&span.key()) {
                    found.insert(span.key(), (describe(span), span.parent_key()));
                    wanted.extend(span.parent_key().filter(|key| !found.contains_key(key)));
                }
            }
        });
        wanted.retain(|key| !sought.contains(key));
    }
    found
}

/// Numbers each step from a span to a child on another thread, for a timeline to draw.
#[derive(Default)]
pub struct HandOvers {
    /// For a parent that may be on another thread: how many children it has on each.
    expected: FxHashMap<SpanKey, Vec<(Thread, u64)>>,
    /// The numbers that have left a parent for a thread, and not arrived.
    under_way: FxHashMap<(SpanKey, Thread), std::ops::Range<u64>>,
    count: u64,
}

impl HandOvers {
    /// Reads the input's spans, of which the timeline will show those that are `shown`.
    pub fn of(source: &dyn Source, shown: impl Fn(&Span) -> bool) -> Self {
        let (mut counts, mut threads) = (FxHashMap::<_, u64>::default(), FxHashMap::default());
        each_block(source, |spans| {
            threads.clear();
            threads.extend(spans.iter().map(|span| (span.key(), span.tid)));
            for span in spans.iter().filter(|it| it.clock.is_none() && shown(it)) {
                let parent = span.parent_key();
                if let Some(parent) = parent.filter(|key| threads.get(key) != Some(&span.tid)) {
                    *counts
                        .entry((parent, (span.process, span.tid)))
                        .or_default() += 1;
                }
            }
        });
        let mut all = Self::default();
        for ((parent, thread), count) in counts {
            all.expected
                .entry(parent)
                .or_default()
                .push((thread, count));
        }
        all
    }

    /// The numbers that leave a span, and the one that arrives at it. Parents must come first.
    pub fn at(&mut self, span: &Span) -> (Vec<u64>, Vec<u64>) {
        let (own, first) = ((span.process, span.tid), self.count + 1);
        let children = self.expected.remove(&span.key()).into_iter().flatten();
        for (thread, count) in children.filter(|(thread, _)| *thread != own) {
            let numbers = self.count + 1..self.count + 1 + count;
            self.under_way.insert((span.key(), thread), numbers);
            self.count += count;
        }
        let parent = span.parent_key();
        let arriving = parent.and_then(|key| self.under_way.get_mut(&(key, own))?.next());
        (Vec::from_iter(first..=self.count), Vec::from_iter(arriving))
    }

    /// How many numbers have been given out, from 1.
    pub fn count(&self) -> u64 {
        self.count
    }
}
