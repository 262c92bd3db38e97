//! The lists whose columns are in [`crate::tables`].

use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use wakeline_summary::Summary;

use super::parts::{Gap, Name, list, seconds};
use crate::tables::{Field, Row};
use crate::totals::{TOTALS_COLUMNS, TotalsField};

/// A row as an object.
pub(super) struct Columns<'a, R>(pub(super) &'a R);

impl<'a, R> From<&'a R> for Columns<'a, R> {
    fn from(row: &'a R) -> Self {
        Self(row)
    }
}

impl<R: Row> Serialize for Columns<'_, R> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut object, row) = (serializer.serialize_map(None)?, self.0);
        for (name, field) in R::COLUMNS {
            match field {
                Field::Count(get) => object.serialize_entry(name, &get(row)),
                Field::Number(get) => object.serialize_entry(name, &get(row)),
                Field::Text(get) => object.serialize_entry(name, &get(row).as_deref().map(Name)),
                Field::Numbers(get) => object.serialize_entry(name, &get(row)),
                Field::Words(get) => object.serialize_entry(name, &get(row)),
                Field::Sums(get) => {
                    TOTALS_COLUMNS
                        .iter()
                        .try_for_each(|(name, field)| match field {
                            TotalsField::Count(count) => {
                                object.serialize_entry(name, &count(get(row)))
                            }
                            TotalsField::Seconds(ns) => {
                                object.serialize_entry(name, &ns(get(row)).map(seconds))
                            }
                        })
                }
            }?;
        }
        object.end()
    }
}

/// Writes one list of a summary, under the key that it has in a report, with the gaps.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_table_json<R: Row>(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let rows: Vec<Columns<'_, R>> = list(R::all(summary));
    let gaps: Vec<Gap<'_>> = list(&summary.gaps);
    let document = crate::object!(Document {
        schema: super::SCHEMA,
        #[serde(flatten)]
        rows: std::collections::BTreeMap::from([(R::KEY, rows)]),
        gaps,
    });
    super::write_document(out, &document)
}
