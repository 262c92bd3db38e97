//! The parts of `report --json` that only parallel jobs have.

use serde::Serialize;
use wakeline_summary::{self as analysis, RankRow};

use super::parts::{known, seconds};
use super::totals::Totals;

#[derive(Serialize)]
pub(super) struct Rank<'a> {
    run: usize,
    rank: u32,
    host: Option<&'a str>,
    ratio_to_median: Option<f64>,
    #[serde(flatten)]
    totals: Totals,
}

impl<'a> From<&'a RankRow> for Rank<'a> {
    fn from(row: &'a RankRow) -> Self {
        Self {
            run: row.input,
            rank: row.rank,
            host: known(&row.host),
            ratio_to_median: row.ratio_to_median(),
            totals: row.totals.into(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct SlowRank<'a> {
    run: usize,
    rank: u32,
    host: Option<&'a str>,
    ratio_to_median: Option<f64>,
    seconds: f64,
}

impl<'a> From<&'a RankRow> for SlowRank<'a> {
    fn from(row: &'a RankRow) -> Self {
        Self {
            run: row.input,
            rank: row.rank,
            host: known(&row.host),
            ratio_to_median: row.ratio_to_median(),
            seconds: seconds(row.totals.duration_ns),
        }
    }
}

#[derive(Serialize)]
pub(super) struct RankSpread {
    run: usize,
    ranks: usize,
    idle_ranks: usize,
    seconds: Option<Spread<f64>>,
    bytes: Spread<u64>,
}

#[derive(Serialize)]
struct Spread<T> {
    min: T,
    median: T,
    max: T,
}

impl<T> Spread<T> {
    fn new(spread: analysis::Spread, unit: fn(u64) -> T) -> Self {
        let [min, median, max] = [spread.min, spread.median, spread.max].map(unit);
        Self { min, median, max }
    }
}

impl From<&analysis::RankSpread> for RankSpread {
    fn from(row: &analysis::RankSpread) -> Self {
        Self {
            run: row.input,
            ranks: row.ranks,
            idle_ranks: row.idle,
            seconds: row.duration_ns.map(|ns| Spread::new(ns, seconds)),
            bytes: Spread::new(row.bytes, |bytes| bytes),
        }
    }
}

#[derive(Serialize)]
pub(super) struct FileGroup {
    files: u64,
    #[serde(flatten)]
    totals: Totals,
}

impl From<analysis::FileGroup> for FileGroup {
    fn from(group: analysis::FileGroup) -> Self {
        Self {
            files: group.files,
            totals: group.totals.into(),
        }
    }
}
