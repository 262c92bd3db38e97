//! What Wakeline knows that it did not see.

use std::collections::BTreeMap;

/// Something missing from an input. Every report shows these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// One word that programs can match, such as `dropped` or `damaged`.
    pub reason: String,
    /// A sentence for people: what is missing and, where possible, what to do.
    pub detail: String,
}

impl Gap {
    /// A gap with this reason and detail.
    pub fn new(reason: &str, detail: impl Into<String>) -> Self {
        Self {
            reason: reason.to_owned(),
            detail: detail.into(),
        }
    }

    /// Whether calls, bytes or time may be missing, and not only what describes them.
    pub fn may_hide_io(&self) -> bool {
        !["offset", "symbols", "python", "interpreter"].contains(&self.reason.as_str())
    }
}

/// What became of the records of one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Accounting {
    /// The kind of record, such as `io`.
    pub kind: String,
    /// How many the program tried to make, by the recorder's own count; `None` if there is none.
    pub counted: Option<u64>,
    /// How many were written to the log.
    pub recorded: u64,
    /// How many were lost, by cause.
    pub dropped: BTreeMap<String, u64>,
}

impl Accounting {
    /// The records lost to any cause.
    pub fn total_dropped(&self) -> u64 {
        self.dropped
            .values()
            .fold(0, |sum, n| sum.saturating_add(*n))
    }

    /// The records that are known to have been recorded or dropped.
    pub fn accounted(&self) -> u64 {
        self.recorded.saturating_add(self.total_dropped())
    }

    /// The records that the program tried to make.
    pub fn attempted(&self) -> u64 {
        self.counted.unwrap_or_else(|| self.accounted())
    }

    /// Adds the counts of another input or node.
    pub fn add(&mut self, more: &Self) {
        let attempted = self.attempted().saturating_add(more.attempted());
        self.counted = self.counted.or(more.counted).map(|_| attempted);
        self.recorded = self.recorded.saturating_add(more.recorded);
        for (cause, count) in &more.dropped {
            let sum = self.dropped.entry(cause.clone()).or_default();
            *sum = sum.saturating_add(*count);
        }
    }
}
