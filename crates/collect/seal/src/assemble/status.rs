//! Counts of what has been sealed, and the gaps that they show.

use serde::{Deserialize, Serialize};
use wakeline_model::Gap;
use wakeline_spool_format::{DropCause, RecordKind};
use wakeline_symbols::Unavailable;

use super::left_out::LeftOutCalls;
use crate::spool::Counts;

/// How many files or programs a gap names.
pub const MOST_NAMED: usize = 5;

/// What has been sealed so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SealedCounts {
    pub segments: u64,
    pub uncertain_offsets: u64,
    pub corrupt_segments: u64,
    pub left_out: LeftOutCalls,
    pub records: Counts,
    /// The spool's own counts, as they were last seen.
    pub drops: [[u64; DropCause::ALL.len()]; RecordKind::ALL.len()],
    pub waited_ns: u64,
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

impl SealedCounts {
    #[inline(always)]
    pub fn count(&mut self, kind: RecordKind, records: u64) {
        self.records[kind as usize] += records;
    }

    pub fn recorded(&self, kind: RecordKind) -> u64 {
        self.records[kind as usize]
    }

    pub fn count_mapping(&mut self, path: &[u8]) {
        self.mappings += 1;
        self.name_mapped(&String::from_utf8_lossy(path));
    }

    fn name_mapped(&mut self, path: &str) {
        if self.mapped_files.len() <= MOST_NAMED && !self.mapped_files.iter().any(|it| it == path) {
            self.mapped_files.push(path.to_owned());
        }
    }

    pub fn add(&mut self, other: Self) {
        (RecordKind::ALL.into_iter()).for_each(|kind| self.count(kind, other.recorded(kind)));
        self.segments += other.segments;
        self.uncertain_offsets += other.uncertain_offsets;
        self.corrupt_segments += other.corrupt_segments;
        self.left_out.add(other.left_out);
        self.mappings += other.mappings;
        (other.mapped_files.iter()).for_each(|path| self.name_mapped(path));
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
