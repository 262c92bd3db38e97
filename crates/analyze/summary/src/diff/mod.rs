//! What changed between two runs.

mod matching;

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{FileRow, Finding, GapRow, SiteRow, Summary, Totals};

/// Timing varies between equal runs, so a smaller change of time does not count.
const MIN_CHANGE_NS: u64 = 1_000_000;
const MIN_CHANGE_PERCENT: u128 = 10;

/// Two summaries, row by row. Each list starts with the largest change of time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff<'a> {
    /// The earlier run.
    pub before: &'a Summary,
    /// The later one.
    pub after: &'a Summary,
    /// Every site of either, matched although its line or address may have moved.
    pub sites: Vec<Compared<'a, SiteRow>>,
    /// Every file of either, matched by path.
    pub files: Vec<Compared<'a, FileRow>>,
    /// The findings that only the earlier run has.
    pub resolved: Vec<&'a Finding>,
    /// The findings that only the later run has.
    pub introduced: Vec<&'a Finding>,
}

/// A row in both runs, or in one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compared<'a, Row> {
    /// `None` if it is new.
    pub before: Option<&'a Row>,
    /// `None` if it is gone.
    pub after: Option<&'a Row>,
    /// Its totals before and after, which are zero where it is absent.
    pub change: Change,
}

/// Totals before and after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The earlier.
    pub before: Totals,
    /// The later.
    pub after: Totals,
}

/// Which way something changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It costs less.
    Better,
    /// It costs more.
    Worse,
    /// Its calls and bytes are equal, and its time is within the noise.
    Same,
}

/// What runs are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Time in calls.
    Time,
    /// Calls.
    Calls,
    /// Bytes read and written.
    Bytes,
}

impl Measure {
    /// In the order in which they decide a [`Verdict`].
    pub const ALL: [Self; 3] = [Self::Time, Self::Calls, Self::Bytes];

    /// The word used in flags and in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Calls => "calls",
            Self::Bytes => "bytes",
        }
    }
}

impl Change {
    /// The measure before and after.
    pub fn of(&self, measure: Measure) -> (u64, u64) {
        match measure {
            Measure::Time => (self.before.duration_ns, self.after.duration_ns),
            Measure::Calls => (self.before.calls, self.after.calls),
            Measure::Bytes => (self.before.bytes(), self.after.bytes()),
        }
    }

    /// The growth in percent, negative for a fall; `None` from 0.
    pub fn percent(&self, measure: Measure) -> Option<f64> {
        let (before, after) = self.of(measure);
        (before > 0)
            .then(|| (i128::from(after) - i128::from(before)) as f64 * 100.0 / before as f64)
    }

    /// Whether the measure grew, and by at least `percent`. Growth from 0 passes any percentage.
    pub fn grew_by(&self, measure: Measure, percent: f64) -> bool {
        let (before, after) = self.of(measure);
        after > before && self.percent(measure).is_none_or(|growth| growth >= percent)
    }

    /// By time if that changed clearly; otherwise by calls, and then by bytes.
    pub fn verdict(&self) -> Verdict {
        let is_clear = |measure: &Measure| {
            let (before, after) = self.of(*measure);
            let change = before.abs_diff(after);
            match measure {
                Measure::Time => {
                    change >= MIN_CHANGE_NS
                        && u128::from(change) * 100 >= u128::from(before) * MIN_CHANGE_PERCENT
                }
                Measure::Calls | Measure::Bytes => change > 0,
            }
        };
        match Measure::ALL
            .into_iter()
            .find(is_clear)
            .map(|measure| self.of(measure))
        {
            Some((before, after)) if after < before => Verdict::Better,
            Some(_) => Verdict::Worse,
            None => Verdict::Same,
        }
    }
}

impl<'a, Row> Compared<'a, Row> {
    /// The later row, or else the earlier.
    pub fn latest(&self) -> &'a Row {
        self.after
            .or(self.before)
            .expect("a row is in at least one run")
    }
}

impl<'a> Diff<'a> {
    /// Compares two summaries.
    pub fn between(before: &'a Summary, after: &'a Summary) -> Self {
        let site_matches = matching::match_sites(&before.sites, &after.sites);
        let file_rows: FxHashMap<&Arc<[u8]>, _> =
            after.files.iter().map(|row| &row.path).zip(0..).collect();
        let file_matches: Vec<_> = before
            .files
            .iter()
            .map(|row| file_rows.get(&row.path).copied())
            .collect();

        let later_sites: FxHashMap<_, _> = (before.sites.iter().zip(&site_matches))
            .filter_map(|(row, &later)| {
                Some((row.site.identity(), after.sites[later?].site.identity()))
            })
            .collect();
        let persists = |old: &Finding, new: &Finding| {
            old.rule == new.rule
                && match (&old.site, &new.site) {
                    (Some(old), Some(new)) => {
                        later_sites.get(&old.identity()) == Some(&new.identity())
                    }
                    _ => {
                        old.paths.is_empty()
                            || old.paths.iter().any(|path| new.paths.contains(path))
                    }
                }
        };
        let (old, new) = (|| before.findings.iter(), || after.findings.iter());
        Self {
            before,
            after,
            sites: compare(&before.sites, &after.sites, &site_matches, |row| row.totals),
            files: compare(&before.files, &after.files, &file_matches, |row| row.totals),
            resolved: old()
                .filter(|it| !new().any(|other| persists(it, other)))
                .collect(),
            introduced: new()
                .filter(|it| !old().any(|other| persists(other, it)))
                .collect(),
        }
    }

    /// The gaps of both, with the later run's inputs numbered after the earlier's.
    pub fn gaps(&self) -> Vec<GapRow> {
        let renumbered = |row: &GapRow| GapRow {
            input: row.input + self.before.runs.len(),
            ..row.clone()
        };
        let mut gaps = self.before.gaps.clone();
        gaps.extend(self.after.gaps.iter().map(renumbered));
        gaps.sort();
        gaps
    }

    /// The totals of the two runs.
    pub fn totals(&self) -> Change {
        Change {
            before: self.before.totals,
            after: self.after.totals,
        }
    }
}

/// `matches` gives each earlier row's position among the later ones.
fn compare<'a, Row>(
    before: &'a [Row],
    after: &'a [Row],
    matches: &[Option<usize>],
    totals: fn(&Row) -> Totals,
) -> Vec<Compared<'a, Row>> {
    let mut unmatched: Vec<_> = after.iter().map(Some).collect();
    let mut pairs: Vec<_> = (before.iter().zip(matches))
        .map(|(row, later)| (Some(row), later.and_then(|later| unmatched[later].take())))
        .collect();
    pairs.extend(unmatched.into_iter().flatten().map(|row| (None, Some(row))));
    let compared = |(before, after): (Option<&'a Row>, Option<&'a Row>)| Compared {
        before,
        after,
        change: Change {
            before: before.map(totals).unwrap_or_default(),
            after: after.map(totals).unwrap_or_default(),
        },
    };
    let mut rows: Vec<_> = pairs.into_iter().map(compared).collect();
    rows.sort_by_key(|row| {
        Reverse(
            Measure::ALL
                .map(|measure| row.change.of(measure))
                .map(|(a, b)| a.abs_diff(b)),
        )
    });
    rows
}
