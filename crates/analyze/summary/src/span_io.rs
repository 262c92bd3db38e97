//! A summary's rows of spans: how many there were of each name, and the I/O inside them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wakeline_model::{NameId, Record, Source};

use crate::Totals;
use crate::filter::Selection;
use crate::fold::BySpan;
use crate::gaps::LostBlocks;
use crate::time_order::span_blocks;

/// The spans of one name on one clock.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SpanIoRow {
    /// Their name.
    pub name: String,
    /// Their clock, if it is not the run's. Such spans have no I/O.
    pub clock: Option<String>,
    /// How many pass the filter. Its paths do not apply to them.
    pub count: u64,
    /// How many of those never ended.
    pub unfinished: u64,
    /// The time of the others, summed.
    pub duration_ns: u64,
    /// The calls whose innermost span has this name.
    pub totals: Totals,
}

impl SpanIoRow {
    /// The spans' time; `None` if none of them ended.
    pub fn measured_ns(&self) -> Option<u64> {
        (self.unfinished < self.count).then_some(self.duration_ns)
    }

    fn add(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.unfinished = self.unfinished.saturating_add(other.unfinished);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
        self.totals.add(&other.totals);
    }
}

/// The rows of all inputs so far, by name and clock.
#[derive(Default)]
pub(crate) struct SpanIo {
    rows: BTreeMap<(String, Option<String>), SpanIoRow>,
    pub(crate) outside: Totals,
}

impl SpanIo {
    /// Reads an input's spans, and adds them with its I/O.
    pub(crate) fn add(
        &mut self,
        source: &dyn Source,
        selection: &Selection<'_>,
        io: BySpan,
        lost: &mut LostBlocks,
    ) {
        let mut own = FxHashMap::<(NameId, Option<NameId>), SpanIoRow>::default();
        for (span, totals) in io {
            match span {
                Some(name) => own.entry((name, None)).or_default().totals = totals,
                None => self.outside.add(&totals),
            }
        }
        let mut records = Vec::new();
        for (index, block) in span_blocks(source).filter(|it| selection.keeps_block(&it.1)) {
            if let Err(gap) = source.read_records(index, &mut records) {
                lost.add(index, block.events, gap);
            }
            for record in &records {
                if let Record::Span(span) = record
                    && selection.keeps_span(span)
                {
                    let row = own.entry((span.name, span.clock)).or_default();
                    row.count += 1;
                    row.unfinished += u64::from(span.duration_ns.is_none());
                    row.duration_ns =
                        (row.duration_ns).saturating_add(span.duration_ns.unwrap_or(0));
                }
            }
        }
        let text = |id: NameId| source.catalog().names[id.index()].clone();
        for ((name, clock), row) in own {
            let key = (text(name), clock.map(text));
            self.rows.entry(key).or_default().add(&row);
        }
    }

    /// The most I/O first, and then the longest.
    pub(crate) fn into_rows(self) -> Vec<SpanIoRow> {
        let named = |((name, clock), row)| SpanIoRow { name, clock, ..row };
        let mut rows: Vec<_> = self.rows.into_iter().map(named).collect();
        rows.sort_by_key(|row| Reverse((row.totals.cost(), row.clock.is_none(), row.duration_ns)));
        rows
    }
}
