//! The log's accounting and gaps.

use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use wakeline_model::{Accounting, Gap};
use wakeline_shard::{DropCause, Header, RecordKind};
use wakeline_symbols::Unavailable;

/// How many files or programs a gap names.
pub const MOST_NAMED: usize = 5;

/// What has been sealed so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub events: u64,
    pub notes: u64,
    pub uncertain_offsets: u64,
    pub corrupt_segments: u64,
    /// By kind, for those that an SDK makes.
    marks: [u64; RecordKind::ALL.len()],
    mappings: u64,
    mapped_files: Vec<String>,
}

/// "1 call" or "2 calls".
pub fn counted(count: u64, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// The first few of `names`, and a sign if there are more.
pub fn some_of(names: &[String]) -> String {
    let more = if names.len() > MOST_NAMED {
        " and others"
    } else {
        ""
    };
    format!("{}{more}", names[..names.len().min(MOST_NAMED)].join(", "))
}

/// A cause's name in the accounting, and its explanation.
fn describe(cause: DropCause) -> (&'static str, &'static str) {
    match cause {
        DropCause::SpoolLimit => ("spool_limit", "the spool was full; raise --spool-limit"),
        DropCause::DiskFull => (
            "disk_full",
            "the spool's file system had no room; free some, or choose another with --spool",
        ),
        DropCause::NoMemory => (
            "no_memory",
            "the program could not map more memory; check `ulimit -v` and vm.max_map_count",
        ),
        DropCause::Nesting => (
            "nesting",
            "too many calls were in progress at once on one thread",
        ),
        DropCause::Invalid => ("invalid", "the program described something impossible"),
        DropCause::Budget => ("budget", "a limit on their size or number was reached"),
        DropCause::Teardown => ("teardown", "their thread was already ending"),
        DropCause::Unbalanced => ("unbalanced", "the program ended what it had not begun"),
    }
}

/// A kind's name in the accounting, a noun for one such record, and what follows the noun.
fn describe_kind(kind: RecordKind) -> (&'static str, &'static str, &'static str) {
    match kind {
        RecordKind::Io => ("io", "I/O call", ""),
        RecordKind::Note => ("note", "note", " on processes and background requests"),
        RecordKind::Span => ("span", "span", ""),
        RecordKind::SpanDetail => ("span_detail", "attribute", " or ends of spans"),
        RecordKind::Counters => ("counters", "reading", " of counters"),
        RecordKind::Task => ("task", "task record", ""),
        RecordKind::Tensor => ("tensor", "tensor", ""),
        RecordKind::TensorData => ("tensor_data", "piece", " of tensors"),
        RecordKind::Scope => ("scope", "visit", " to scopes"),
    }
}

impl Tally {
    pub fn count(&mut self, kind: RecordKind, records: u64) {
        self.marks[kind as usize] += records;
    }

    pub fn count_mapping(&mut self, path: &[u8]) {
        self.mappings += 1;
        let path = String::from_utf8_lossy(path);
        if self.mapped_files.len() <= MOST_NAMED
            && !self.mapped_files.iter().any(|seen| *seen == path)
        {
            self.mapped_files.push(path.into_owned());
        }
    }

    /// The accounting, and a gap for each cause of drops.
    pub fn accounting(&self, spool: &Header, gaps: &mut Vec<Gap>) -> Vec<Accounting> {
        let account = |kind| {
            let (name, noun, about) = describe_kind(kind);
            let recorded = match kind {
                RecordKind::Io => self.events,
                RecordKind::Note => self.notes,
                _ => self.marks[kind as usize],
            };
            let mut dropped = std::collections::BTreeMap::new();
            for cause in DropCause::ALL {
                let count = spool.drops(kind, cause).load(Ordering::Relaxed);
                if count > 0 {
                    let (cause, why) = describe(cause);
                    dropped.insert(cause.to_owned(), count);
                    let detail = format!(
                        "{}{about} could not be recorded: {why}",
                        counted(count, noun)
                    );
                    gaps.push(Gap::new("dropped", detail));
                }
            }
            Accounting {
                kind: name.to_owned(),
                recorded,
                dropped,
            }
        };
        // A run that used no SDK lists none of its kinds.
        let is_listed = |(kind, account): &(_, Accounting)| {
            matches!(kind, RecordKind::Io | RecordKind::Note) || account.attempted() > 0
        };
        let accounts = RecordKind::ALL
            .into_iter()
            .zip(RecordKind::ALL.map(account));
        accounts.filter(is_listed).map(|(_, it)| it).collect()
    }

    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        let gap =
            |count: u64, reason, detail: String| (count > 0).then(|| Gap::new(reason, detail));
        let corrupt = counted(self.corrupt_segments, "spool segment");
        let mappings = counted(self.mappings, "file mapping");
        let uncertain = counted(self.uncertain_offsets, "transfer");
        [
            gap(
                self.corrupt_segments,
                "damaged",
                format!("{corrupt} could only be read in part; the program may have written over them"),
            ),
            gap(
                self.mappings,
                "mmap",
                format!(
                    "bytes that moved through {mappings} are not counted ({})",
                    some_of(&self.mapped_files)
                ),
            ),
            gap(
                self.uncertain_offsets,
                "offset",
                format!("the offset of {uncertain} is unknown, because another thread or process was using the same file"),
            ),
        ]
        .into_iter()
        .flatten()
    }
}

/// The gap for binaries whose lines could not be read.
pub fn symbols_gap(unavailable: &[(Vec<u8>, Unavailable)]) -> Option<Gap> {
    let name = |(path, why): &(Vec<u8>, _)| format!("{} ({why})", String::from_utf8_lossy(path));
    let names: Vec<_> = unavailable.iter().map(name).collect();
    (!names.is_empty()).then(|| {
        Gap::new(
            "symbols",
            format!("no functions or lines for {}", some_of(&names)),
        )
    })
}
