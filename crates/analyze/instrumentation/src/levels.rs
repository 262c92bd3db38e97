//! Counter readings and gauges' peaks, one by one, for timelines.

use wakeline_model::{NameId, ProcessId, Record, RecordKind, Source};
use wakeline_summary::{Filter, GapRow};

use crate::collected::{Scan, in_window};

/// A number that holds for one span or one visit to a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Level {
    /// The process.
    pub process: ProcessId,
    /// The thread.
    pub tid: u32,
    /// The counted event, or the gauge.
    pub name: NameId,
    /// The span or scope.
    pub within: NameId,
    /// When that began.
    pub start_ns: u64,
    /// When it ended.
    pub end_ns: u64,
    /// The count, or the peak.
    pub value: u64,
}

/// Visits the levels that the filter keeps, in no particular order, and gives the input's gaps.
pub fn each_level(
    source: &dyn Source,
    filter: &Filter,
    mut visit: impl FnMut(Level),
) -> Vec<GapRow> {
    let mut each = |(process, tid), within, start_ns: u64, duration_ns, values: Vec<_>| {
        let end_ns = start_ns.saturating_add(duration_ns);
        for (name, value) in values.into_iter().filter(|_| in_window(filter, start_ns)) {
            visit(Level {
                process,
                tid,
                name,
                within,
                start_ns,
                end_ns,
                value,
            });
        }
    };
    let mut scan = Scan::new(source, filter);
    scan.read(RecordKind::Counters, "counters", |_, record| {
        if let Record::Counters(it) = record {
            let thread = (it.process, it.tid);
            each(thread, it.name, it.start_ns, it.duration_ns, it.counts);
        }
    });
    scan.read(RecordKind::Scope, "scope", |_, record| {
        if let Record::Scope(it) = record
            && let Some(&scope) = it.path.last()
        {
            let peaks = it.gauges.iter().map(|it| (it.name, it.peak)).collect();
            let (thread, duration_ns) = ((it.process, it.tid), it.duration_ns.unwrap_or(0));
            each(thread, scope, it.start_ns, duration_ns, peaks);
        }
    });
    scan.finish().gaps
}
