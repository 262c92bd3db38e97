//! Turning markers into spans, and gathering the catalog that they point into.

use rustc_hash::FxHashMap;
use wakeline_markers::{Marker, Text};
use wakeline_model::{Attribute, Catalog, NameId, Process, ProcessId, Span, SpanId, Value};

#[derive(Default)]
pub(super) struct Spans {
    /// Until `finish`, a process's times are on the markers' clock, and its end is `None` if it
    /// has no span there.
    pub catalog: Catalog,
    by_spelling: FxHashMap<Box<[u8]>, NameId>,
    by_text: FxHashMap<String, NameId>,
    /// Hosts and containers repeat pids, so the rank tells processes apart too.
    processes: FxHashMap<(u32, Option<u32>), ProcessId>,
    count: u64,
}

impl Spans {
    #[inline]
    pub fn convert(&mut self, marker: &Marker<'_>) -> Span {
        let numbers = &marker.numbers;
        let process = self.process(numbers.pid, marker.rank);
        if marker.clock.is_none() {
            let seen = &mut self.catalog.processes[process.index()];
            let end_ns = numbers.start_ns.saturating_add(numbers.duration_ns);
            seen.start_ns = seen.start_ns.min(numbers.start_ns);
            seen.end_ns = seen.end_ns.max(Some(end_ns));
        }
        self.count += 1;
        Span {
            id: SpanId(self.count),
            process,
            // Some writers give a thread's address, whose low half alone is more likely to repeat.
            tid: (numbers.tid ^ numbers.tid >> 32) as u32,
            name: self.name(marker.name),
            start_ns: numbers.start_ns,
            duration_ns: Some(numbers.duration_ns),
            depth: numbers.depth,
            round: marker.round,
            clock: marker.clock.map(|clock| self.name(clock)),
            ..Span::default()
        }
    }

    pub fn add_attributes(&mut self, marker: &Marker<'_>, span: &mut Span) {
        if !matches!(marker.hid.encoded(), b"0" | b"") {
            let key = self.name_of_text("hid");
            let value = Value::Text(marker.hid.decoded().into_owned());
            span.attributes.push(Attribute { key, value });
        }
        for (key, text) in marker.attributes() {
            let (key, value) = (self.name(key), value(&text.decoded()));
            span.attributes.push(Attribute { key, value });
        }
    }

    /// Gives the catalog, and the time from which it counts: the earliest start.
    pub fn finish(self) -> (Catalog, u64) {
        let mut catalog = self.catalog;
        let processes = &mut catalog.processes;
        let origin_ns = processes.iter().map(|it| it.start_ns).min().unwrap_or(0);
        for process in processes.iter_mut() {
            process.end_ns = process.end_ns.map(|ns| ns - origin_ns);
            process.start_ns = process.end_ns.map_or(0, |_| process.start_ns - origin_ns);
        }
        catalog.run.duration_ns = processes.iter().filter_map(|it| it.end_ns).max();
        (catalog, origin_ns)
    }

    #[inline]
    fn name(&mut self, text: Text<'_>) -> NameId {
        if let Some(id) = self.by_spelling.get(text.encoded()) {
            return *id;
        }
        let id = self.name_of_text(&text.decoded());
        self.by_spelling.insert(text.encoded().into(), id);
        id
    }

    fn name_of_text(&mut self, text: &str) -> NameId {
        if let Some(id) = self.by_text.get(text) {
            return *id;
        }
        let id = NameId(self.catalog.names.len() as u32);
        self.catalog.names.push(text.to_owned());
        self.by_text.insert(text.to_owned(), id);
        id
    }

    #[inline]
    fn process(&mut self, pid: u32, rank: Option<u32>) -> ProcessId {
        match self.processes.get(&(pid, rank)) {
            Some(id) => *id,
            None => self.new_process(pid, rank),
        }
    }

    /// A writer may give the rank on only some spans. The others go to the pid's newest process.
    #[cold]
    fn new_process(&mut self, pid: u32, rank: Option<u32>) -> ProcessId {
        let processes = &mut self.catalog.processes;
        let newest = self.processes.get(&(pid, None)).copied();
        let rankless = newest.filter(|id| processes[id.index()].rank.is_none());
        let id = rankless.unwrap_or_else(|| {
            processes.push(Process {
                pid,
                start_ns: u64::MAX,
                ..Process::default()
            });
            ProcessId(processes.len() as u32 - 1)
        });
        processes[id.index()].rank = rank;
        self.processes
            .extend([((pid, rank), id), ((pid, None), id)]);
        id
    }
}

/// A text is a number only if writing that number gives the text again, so `007` stays text.
fn value(text: &str) -> Value {
    fn exactly<T: std::str::FromStr + ToString>(text: &str) -> Option<T> {
        text.parse().ok().filter(|it: &T| it.to_string() == text)
    }
    let is_fraction = |number: &f64| number.is_finite() && text.contains('.');
    (exactly(text).map(Value::Integer))
        .or_else(|| exactly(text).map(Value::Bool))
        .or_else(|| exactly(text).filter(is_fraction).map(Value::Float))
        .unwrap_or_else(|| Value::Text(text.to_owned()))
}
