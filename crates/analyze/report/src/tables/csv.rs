//! One list of a summary as CSV.

use std::io::{self, Write};

use wakeline_summary::Summary;

use super::columns::{Field, Row};
use crate::escape;
use crate::totals::{TOTALS_COLUMNS, TotalsField};

/// Writes every row. A null is an empty field, and a list has spaces between its items.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_table_csv<R: Row>(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let titles = R::COLUMNS.iter().flat_map(|(name, field)| match field {
        Field::Sums(_) => TOTALS_COLUMNS.iter().map(|(name, _)| *name).collect(),
        _ => vec![*name],
    });
    writeln!(out, "{}", Vec::from_iter(titles).join(","))?;
    R::all(summary).iter().try_for_each(|row| {
        let fields = R::COLUMNS.iter().map(|(_, field)| cells(field, row));
        writeln!(out, "{}", Vec::from_iter(fields).join(","))
    })
}

fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(separator)
}

fn cells<R>(field: &Field<R>, row: &R) -> String {
    match field {
        Field::Count(get) => joined(get(row), ""),
        Field::Number(get) => joined(get(row), ""),
        Field::Text(get) => joined(get(row).map(|it| escape::csv(&escape::name(&it))), ""),
        Field::Numbers(get) => joined(get(row).unwrap_or_default(), " "),
        Field::Words(get) => joined(get(row), " "),
        Field::Sums(get) => {
            let cells = TOTALS_COLUMNS.iter().map(|(_, field)| match field {
                TotalsField::Count(count) => joined(count(get(row)), ""),
                TotalsField::Seconds(ns) => joined(ns(get(row)).map(|ns| ns as f64 / 1e9), ""),
            });
            joined(cells, ",")
        }
    }
}
