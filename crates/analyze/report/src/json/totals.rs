//! The sums that every table's rows share.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::totals::{TOTALS_COLUMNS, TotalsField};

pub(super) struct Totals(wakeline_summary::Totals);

impl From<wakeline_summary::Totals> for Totals {
    fn from(totals: wakeline_summary::Totals) -> Self {
        Self(totals)
    }
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Totals", TOTALS_COLUMNS.len())?;
        for &(name, field) in TOTALS_COLUMNS {
            match field {
                TotalsField::Count(get) => object.serialize_field(name, &get(&self.0)),
                TotalsField::Seconds(get) => {
                    object.serialize_field(name, &get(&self.0).map(super::parts::seconds))
                }
            }?;
        }
        object.end()
    }
}
