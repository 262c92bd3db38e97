//! What changed between two runs.

mod files;
mod matching;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::{
    Cause, Finding, GapRow, LayerRow, ObjectRow, Sampled, SiteRow, Split, Summary, Totals,
};
pub use files::ComparedFiles;

/// Equal runs differ by a few scheduling ticks and samples in any row.
const NOISE_NS: u64 = 20_000_000;
const LONG_WAITS_NS: u64 = 100_000_000;
/// The least growth of time that counts, in percent, where the work changed and where it did not.
const TIME_PERCENT: [u128; 2] = [10, 50];
/// Polling, logging and temporary names vary the calls and bytes of equal runs a little.
const WORK_PERCENT: u128 = 2;

/// Whether the greater of two numbers exceeds the lesser by `percent` of that.
fn differ((before, after): (u64, u64), percent: u128) -> bool {
    before != after
        && u128::from(before.abs_diff(after)) * 100 >= u128::from(before.min(after)) * percent
}

/// How far a time can be off because threads waited for a core, as they may inside any call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Contention {
    runnable_ns: u64,
    elapsed_ns: u64,
}

impl Contention {
    /// That of the run which waited longer.
    fn of(summaries: [&Summary; 2]) -> Self {
        let runs = summaries.into_iter().flat_map(|summary| &summary.runs);
        let of_run = |split: Split| {
            Some(Self {
                runnable_ns: split.ns(Cause::Runnable)?,
                elapsed_ns: split.total_ns(),
            })
        };
        runs.filter_map(|row| of_run(row.time?))
            .max_by_key(|it| it.runnable_ns)
            .unwrap_or_default()
    }

    /// A row that took `ns` has its share of the waiting, and may have met a few long waits more.
    fn noise_ns(self, ns: u64) -> u128 {
        let share =
            u128::from(ns) * u128::from(self.runnable_ns) / u128::from(self.elapsed_ns.max(1));
        share + u128::from(NOISE_NS + self.runnable_ns.min(LONG_WAITS_NS))
    }
}

/// Two summaries, row by row. Each list starts with the largest change of time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff<'a> {
    /// The earlier run.
    pub before: &'a Summary,
    /// The later one.
    pub after: &'a Summary,
    /// Every site of either, matched although its line or address may have moved.
    pub sites: Vec<Compared<&'a SiteRow>>,
    /// Every file of either, matched by path.
    pub files: ComparedFiles<'a>,
    /// Every layer of either, from the highest down.
    pub layers: Vec<Compared<&'a LayerRow>>,
    /// Every dataset and variable of either, matched by layer, path and name.
    pub objects: Vec<Compared<&'a ObjectRow>>,
    /// The findings that only the earlier run has.
    pub resolved: Vec<&'a Finding>,
    /// The findings that only the later run has.
    pub introduced: Vec<&'a Finding>,
}

/// A row in both runs, or in one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compared<Row> {
    /// `None` if it is new.
    pub before: Option<Row>,
    /// `None` if it is gone.
    pub after: Option<Row>,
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
    contention: Contention,
}

/// Which way something changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It costs less.
    Better,
    /// It costs more.
    Worse,
    /// Its calls, bytes and time are within the noise.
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

    /// The time in calls before and after, with that in faults and libraries if both have it.
    pub fn whole_ns(&self) -> (u64, u64) {
        match self.before.sampled.and(self.after.sampled) {
            Some(_) => (self.before.whole_ns(), self.after.whole_ns()),
            None => self.of(Measure::Time),
        }
    }

    /// Orders the largest change first: of time, then of calls, then of bytes.
    #[inline]
    fn size(&self) -> [Reverse<u64>; 3] {
        let pairs = [
            self.whole_ns(),
            self.of(Measure::Calls),
            self.of(Measure::Bytes),
        ];
        pairs.map(|(a, b)| Reverse(a.abs_diff(b)))
    }

    /// Time if that changed clearly; otherwise calls, and then bytes. `None` if none of them did.
    pub fn deciding_measure(&self) -> Option<Measure> {
        let work = [Measure::Calls, Measure::Bytes]
            .into_iter()
            .find(|&measure| differ(self.of(measure), WORK_PERCENT));
        let (before, after) = self.whole_ns();
        let is_clear = differ((before, after), TIME_PERCENT[usize::from(work.is_none())])
            && u128::from(before.abs_diff(after)) >= self.contention.noise_ns(before.max(after));
        is_clear.then_some(Measure::Time).or(work)
    }

    /// Which way [`Self::deciding_measure`] went, where time is [`Self::whole_ns`].
    pub fn verdict(&self) -> Verdict {
        let (before, after) = match self.deciding_measure() {
            Some(Measure::Time) => self.whole_ns(),
            Some(work) => self.of(work),
            None => return Verdict::Same,
        };
        if after < before {
            Verdict::Better
        } else {
            Verdict::Worse
        }
    }
}

impl<Row: Copy> Compared<Row> {
    /// `absent` is the change of a row that neither run has.
    #[inline]
    fn new(
        before: Option<Row>,
        after: Option<Row>,
        absent: Change,
        totals: fn(Row) -> Totals,
    ) -> Self {
        let change = Change {
            before: before.map_or(absent.before, totals),
            after: after.map_or(absent.after, totals),
            ..absent
        };
        Self {
            before,
            after,
            change,
        }
    }

    /// The later row, or else the earlier.
    pub fn latest(&self) -> Row {
        self.after
            .or(self.before)
            .expect("a row is in at least one run")
    }
}

impl<'a> Diff<'a> {
    /// Compares two summaries.
    pub fn between(before: &'a Summary, after: &'a Summary) -> Self {
        let site_matches = matching::match_sites(&before.sites, &after.sites);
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
        let nothing = |summary: &Summary| Totals {
            sampled: summary.totals.sampled.map(|_| Sampled::default()),
            ..Totals::default()
        };
        let absent = Change {
            before: nothing(before),
            after: nothing(after),
            contention: Contention::of([before, after]),
        };
        let matches = matches_by(&before.layers, &after.layers, |it| it.layer);
        let mut layers = compare(&before.layers, &after.layers, &matches, absent, |it| {
            it.totals
        });
        layers.sort_by_key(|row| Reverse(row.latest().layer));
        let object_matches = matches_by(&before.objects, &after.objects, |it| {
            (it.object.layer, &it.path, &it.object.name)
        });
        let (old, new) = (|| before.findings.iter(), || after.findings.iter());
        Self {
            before,
            after,
            sites: compare(&before.sites, &after.sites, &site_matches, absent, |it| {
                it.totals
            }),
            layers,
            objects: compare(
                &before.objects,
                &after.objects,
                &object_matches,
                absent,
                |it| it.totals,
            ),
            files: ComparedFiles::new(&before.files, &after.files, absent),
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
            contention: Contention::of([self.before, self.after]),
        }
    }

    /// Each cause's part of the elapsed time before and after; `None` where it was not measured.
    pub fn time(&self) -> [(Cause, [Option<u64>; 2]); Cause::ALL.len()] {
        let ns = |summary: &Summary, cause| summary.runs.first()?.time?.ns(cause);
        Cause::ALL.map(|cause| (cause, [self.before, self.after].map(|it| ns(it, cause))))
    }
}

/// Each earlier row's position among the later ones, by a key.
fn matches_by<'a, Row, Key: Eq + std::hash::Hash>(
    before: &'a [Row],
    after: &'a [Row],
    key: fn(&'a Row) -> Key,
) -> Vec<Option<usize>> {
    let later = FxHashMap::from_iter(after.iter().map(key).zip(0..));
    before
        .iter()
        .map(|row| later.get(&key(row)).copied())
        .collect()
}

/// `matches` gives each earlier row's position among the later ones. `absent` is the change of a
/// row that neither has.
fn compare<'a, Row>(
    before: &'a [Row],
    after: &'a [Row],
    matches: &[Option<usize>],
    absent: Change,
    totals: fn(&'a Row) -> Totals,
) -> Vec<Compared<&'a Row>> {
    let mut unmatched: Vec<_> = after.iter().map(Some).collect();
    let mut pairs: Vec<_> = (before.iter().zip(matches))
        .map(|(row, later)| (Some(row), later.and_then(|later| unmatched[later].take())))
        .collect();
    pairs.extend(unmatched.into_iter().flatten().map(|row| (None, Some(row))));
    let compared = |(before, after)| Compared::new(before, after, absent, totals);
    let mut rows: Vec<_> = pairs.into_iter().map(compared).collect();
    rows.sort_by_key(|row| row.change.size());
    rows
}
