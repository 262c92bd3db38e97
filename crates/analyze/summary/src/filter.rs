//! The choice of events, the same for every command.

use wakeline_model::{
    Block, CallTally, Catalog, Event, FileCounters, LibraryCounters, Op, PathId, Process,
    ProcessId, Span, StackId,
};

use crate::PathPattern;
use crate::name_filter::{NamePattern, Names};

/// Which events to keep. An event must pass every field that is set; the default keeps all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Its path, or the new name of a rename or link, matches one of these.
    pub paths: Vec<PathPattern>,
    /// Its process has one of these pids.
    pub pids: Vec<u32>,
    /// Its process has one of these ranks.
    pub ranks: Vec<u32>,
    /// It starts at or after this time.
    pub since_ns: Option<u64>,
    /// It starts before this time, so adjacent windows share no event.
    pub until_ns: Option<u64>,
    /// Its site's line, function or file matches one of these.
    pub sites: Vec<NamePattern>,
    /// The dataset or variable that it is on, or is made for, matches one of these.
    pub objects: Vec<NamePattern>,
    /// Its innermost span matches one of these. The empty one matches outside all spans.
    pub spans: Vec<NamePattern>,
}

impl Filter {
    /// Whether any field is set.
    pub fn is_set(&self) -> bool {
        !self.pids.is_empty() || !self.ranks.is_empty() || self.looks_at_events()
    }

    pub(crate) fn looks_at_events(&self) -> bool {
        let names = [&self.sites, &self.objects, &self.spans];
        !self.paths.is_empty()
            || self.since_ns.is_some()
            || self.until_ns.is_some()
            || names.iter().any(|patterns| !patterns.is_empty())
    }

    fn keeps_process(&self, process: &Process) -> bool {
        let has_rank = || process.rank.is_some_and(|rank| self.ranks.contains(&rank));
        (self.pids.is_empty() || self.pids.contains(&process.pid))
            && (self.ranks.is_empty() || has_rank())
    }

    fn keeps_path(&self, path: &[u8]) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|pattern| pattern.matches(path))
    }
}

/// A filter applied to one catalog, so that each path and process is judged once.
pub struct Selection<'a> {
    catalog: &'a Catalog,
    paths: Vec<bool>,
    processes: Vec<bool>,
    /// `None` if no site, object or span is asked for.
    names: Option<Names>,
    since_ns: u64,
    until_ns: Option<u64>,
    looks_at_events: bool,
    keeps_every_process: bool,
    keeps_every_path: bool,
}

impl<'a> Selection<'a> {
    /// Judges the catalog's paths and processes.
    pub fn new(filter: &Filter, catalog: &'a Catalog) -> Self {
        let (paths, processes) = (catalog.paths.iter(), catalog.processes.iter());
        Self {
            catalog,
            paths: paths.map(|path| filter.keeps_path(path)).collect(),
            processes: processes.map(|it| filter.keeps_process(it)).collect(),
            names: Names::new(catalog, &filter.sites, &filter.objects, &filter.spans),
            since_ns: filter.since_ns.unwrap_or(0),
            until_ns: filter.until_ns,
            looks_at_events: filter.looks_at_events(),
            keeps_every_path: filter.paths.is_empty(),
            keeps_every_process: filter.pids.is_empty() && filter.ranks.is_empty(),
        }
    }

    /// Whether the process is wanted.
    pub fn keeps_process(&self, process: ProcessId) -> bool {
        self.processes[process.index()]
    }

    /// Whether what is on this file, or on none, is wanted.
    pub fn keeps_path(&self, path: Option<PathId>) -> bool {
        path.map_or(self.keeps_every_path, |id| self.paths[id.index()])
    }

    /// Whether the block may hold a wanted event.
    pub fn keeps_block(&self, block: &Block) -> bool {
        self.keeps_process(block.process)
            && self.overlaps(block.first_start_ns, block.last_start_ns)
    }

    /// Whether an event of a kept block is wanted.
    #[inline(always)]
    pub fn keeps_event(&self, event: &Event) -> bool {
        !self.looks_at_events || self.matches(event)
    }

    fn matches(&self, event: &Event) -> bool {
        self.overlaps(event.start_ns, event.start_ns)
            && (self.paths[event.path.index()] || self.keeps_new_name(event))
            && self.names.as_ref().is_none_or(|it| it.keep_event(event))
    }

    /// Whether what has this stack, and neither an object nor a span, is wanted.
    pub(crate) fn keeps_stack(&self, stack: Option<StackId>) -> bool {
        self.names.as_ref().is_none_or(|it| it.keep_stack(stack))
    }

    /// Whether all of a file's counted calls are wanted, or none; `None` if that is not known.
    pub fn keeps_counters(&self, file: &FileCounters) -> Option<bool> {
        self.keeps_unnamed(file)
            .filter(|&is_kept| !is_kept || self.names.is_none())
    }

    /// Whether all of a library's counted calls are known to be wanted.
    pub(crate) fn keeps_library_counters(&self, record: &LibraryCounters) -> bool {
        self.keeps_unnamed(&record.calls) == Some(true)
            && self
                .names
                .as_ref()
                .is_none_or(|it| it.keep_object(record.object))
    }

    /// As [`Self::keeps_counters`], but for sites, objects and spans.
    fn keeps_unnamed(&self, file: &FileCounters) -> Option<bool> {
        let by_process = match file.process {
            Some(process) => Some(self.keeps_process(process)),
            None => self.keeps_every_process.then_some(true),
        };
        let (first_ns, last_ns) = file.period_ns.unwrap_or((0, u64::MAX));
        let is_outside = !self.overlaps(first_ns, last_ns);
        if is_outside || !self.paths[file.path.index()] || by_process == Some(false) {
            return Some(false);
        }
        let is_inside = self.overlaps(first_ns, first_ns) && self.overlaps(last_ns, last_ns);
        by_process.filter(|_| is_inside)
    }

    /// How much of the run the filter looks at; `None` if the run's end was not seen.
    pub fn duration_ns(&self) -> Option<u64> {
        let end_ns = self.catalog.run.duration_ns?;
        let end_ns = end_ns.min(self.until_ns.unwrap_or(u64::MAX));
        Some(end_ns.saturating_sub(self.since_ns))
    }

    pub(crate) fn looks_at_times(&self) -> bool {
        self.since_ns > 0 || self.until_ns.is_some()
    }

    /// Whether a tally is wanted, if times do not matter.
    pub(crate) fn keeps_tally(&self, tally: &CallTally) -> bool {
        self.keeps_process(tally.process)
            && self.paths[tally.path.index()]
            && self.keeps_stack(tally.stack)
    }

    /// Whether a span of a kept block has a wanted name, and is within the times. One on another
    /// clock has no such time.
    pub fn keeps_span(&self, span: &Span) -> bool {
        let is_within = match span.clock {
            None => self.overlaps(span.start_ns, span.start_ns),
            Some(_) => self.since_ns == 0 && self.until_ns.is_none(),
        };
        is_within && self.names.as_ref().is_none_or(|it| it.keep_span(span.name))
    }

    fn keeps_new_name(&self, event: &Event) -> bool {
        event.other_path.is_some_and(|name| {
            let op = self.catalog.calls[event.call.index()].op;
            self.paths[name.index()] && matches!(op, Op::Rename | Op::Link)
        })
    }

    pub(crate) fn overlaps(&self, first_ns: u64, last_ns: u64) -> bool {
        last_ns >= self.since_ns && self.until_ns.is_none_or(|until| first_ns < until)
    }
}

/// Text that is not a time.
#[derive(Debug, thiserror::Error)]
#[error(
    "expected a time from the start of the run, such as 1.5, 1.5s or 200ms \
     (units: ns, us, ms, s, m, h; at most 584 years)"
)]
#[non_exhaustive]
pub struct TimeError;

/// Reads `1.5`, `1.5s` or `200ms` as nanoseconds, without rounding through a float.
///
/// # Errors
///
/// The text is not a number with an optional unit, or the time does not fit.
pub fn parse_time_ns(text: &str) -> Result<u64, TimeError> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = &text[..text.len() - unit.len()];
    let unit_ns: u128 = match unit {
        "ns" => 1,
        "us" | "µs" => 1_000,
        "ms" => 1_000_000,
        "s" | "" => 1_000_000_000,
        "m" | "min" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return Err(TimeError),
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let exact = || {
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let scale = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
        u64::try_from(digits.checked_mul(unit_ns)? / scale).ok()
    };
    exact().ok_or(TimeError)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact() {
        for (text, ns) in [
            ("1.5", 1_500_000_000),
            ("1.5s", 1_500_000_000),
            ("200ms", 200_000_000),
            (".5us", 500),
            ("2m", 120_000_000_000),
            ("18446744073.709551615", u64::MAX),
        ] {
            assert_eq!(parse_time_ns(text).unwrap(), ns, "{text}");
        }
    }

    #[test]
    fn other_text_is_not_a_time() {
        for text in [
            "",
            ".",
            "s",
            "-1",
            "1.2.3",
            "1e3",
            "nan",
            "5d",
            "99999999999",
        ] {
            assert!(parse_time_ns(text).is_err(), "{text}");
        }
    }
}
