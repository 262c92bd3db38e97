//! What is known of an input's spans.

use wakeline_model::Accounting;
use wakeline_summary::GapRow;

use super::Rounds;
use crate::Absence;

/// The spans of one or more inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpanSummary {
    /// The inputs' names, as raw bytes.
    pub inputs: Vec<Vec<u8>>,
    /// The run's clock first and then each other one; within a clock, by total time.
    pub spans: Vec<SpanRow>,
    /// If it was asked for: each node before its children, in the order of `spans` otherwise.
    pub tree: Option<Vec<SpanNode>>,
    /// If they were asked for.
    pub rounds: Option<Rounds>,
    /// The warm-up rounds that were left out, ascending.
    pub skipped_rounds: Vec<u64>,
    /// How many spans the filter and the skipped rounds left out.
    pub left_out: u64,
    /// The ranks that have no span, ascending: of those expected, or else of the inputs' jobs.
    pub missing_ranks: Vec<u32>,
    /// The names that only some of the others have.
    pub absences: Vec<Absence>,
    /// What became of the span records of all inputs.
    pub accounting: Accounting,
    /// What is missing, by reason.
    pub gaps: Vec<GapRow>,
}

impl SpanSummary {
    /// How many span records were lost to this cause, such as `torn`.
    pub fn dropped(&self, cause: &str) -> u64 {
        self.accounting.dropped.get(cause).copied().unwrap_or(0)
    }
}

/// The spans of one name on one clock.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpanRow {
    /// Their name.
    pub name: String,
    /// Their clock, unless it is the run's.
    pub clock: Option<String>,
    /// Their times.
    pub times: SpanTimes,
}

/// Statistics of spans. Every time is of the finished ones, and is `None` if there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpanTimes {
    /// How many finished.
    pub count: u64,
    /// How many more never did.
    pub unfinished: u64,
    /// The sum of their durations.
    pub total_ns: Option<u64>,
    /// The total, less the time of their children on the same thread and clock.
    pub self_ns: Option<u64>,
    /// The mean, rounded.
    pub mean_ns: Option<u64>,
    /// The middle duration, or halfway between the two middle ones.
    pub median_ns: Option<u64>,
    /// The least duration that 99% of them do not exceed.
    pub p99_ns: Option<u64>,
    /// The shortest.
    pub min_ns: Option<u64>,
    /// The longest.
    pub max_ns: Option<u64>,
    /// Whether the median and p99 are exact. Otherwise they are within 0.4%.
    pub exact: bool,
}

/// The spans of one name that have the same names around them. Times are as in [`SpanTimes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpanNode {
    /// The row of [`SpanSummary::spans`] with its name and clock.
    pub row: usize,
    /// How many nodes are above it.
    pub depth: usize,
    /// How many finished.
    pub count: u64,
    /// How many more never did.
    pub unfinished: u64,
    /// The sum of their durations.
    pub total_ns: Option<u64>,
    /// The total, less their children's.
    pub self_ns: Option<u64>,
    /// The mean, rounded.
    pub mean_ns: Option<u64>,
    /// The longest.
    pub max_ns: Option<u64>,
}
