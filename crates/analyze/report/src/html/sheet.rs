//! A table whose rows are fixed. A selection can hide some, but changes no number.

use serde::Serialize;
use serde_json::Value;

use super::texts::clip;
use crate::{escape, units};

pub(super) const MAX_ROWS: usize = 300;
const MAX_NOTE: usize = 1000;

#[derive(Serialize)]
pub(super) struct Sheet {
    title: String,
    note: String,
    /// Each a heading and a unit. A unit may be a kind of member, and its cell then has a text and
    /// that member's position. A column without a heading is not shown.
    columns: Vec<(String, &'static str)>,
    pub(super) rows: Vec<Value>,
}

impl Sheet {
    /// `all` is how many rows there could be.
    pub(super) fn new(
        title: &str,
        note: &str,
        columns: &[(&str, &'static str)],
        rows: impl Iterator<Item = Value>,
        all: usize,
    ) -> Self {
        let cut =
            (all > MAX_ROWS).then(|| format!("{MAX_ROWS} of {} rows. ", units::count(all as u64)));
        Self {
            title: title.to_owned(),
            note: clip(&(cut.unwrap_or_default() + note), MAX_NOTE),
            columns: columns
                .iter()
                .map(|&(heading, unit)| (clip(&escape::prose(heading), 40), unit))
                .collect(),
            rows: rows.take(MAX_ROWS).collect(),
        }
    }
}
