//! What a list of many logs says of each.

use crate::{Finding, GapRow, RunRow, Summary};

/// One log in brief. Its size does not follow the log's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRow {
    /// What ran, its time, its totals and its verdict.
    pub run: RunRow,
    /// The finding that saves most.
    pub finding: Option<Finding>,
    /// The first gap of each reason.
    pub gaps: Vec<GapRow>,
}

impl JobRow {
    /// The row of a summary's first input.
    pub fn of(summary: Summary) -> Option<Self> {
        let mut gaps = summary.gaps;
        gaps.dedup_by(|later, first| later.gap.reason == first.gap.reason);
        gaps.shrink_to_fit();
        let mut run = summary.runs.into_iter().next()?;
        // The time of the calls that are left would pass for the job's.
        run.time = run
            .time
            .filter(|_| gaps.iter().all(|it| it.gap.reason != "damaged"));
        Some(Self {
            run,
            finding: summary.findings.into_iter().next(),
            gaps,
        })
    }

    /// What is wrong with the log itself. The row has what could be read despite that.
    pub fn damage(&self) -> Option<&GapRow> {
        self.gaps.iter().find(|row| row.gap.reason == "damaged")
    }

    /// The bytes read and the bytes written; `None` if damage left no call to count.
    pub fn bytes(&self) -> Option<[u64; 2]> {
        let totals = &self.run.totals;
        (totals.calls > 0 || self.damage().is_none())
            .then_some([totals.bytes_read, totals.bytes_written])
    }
}
