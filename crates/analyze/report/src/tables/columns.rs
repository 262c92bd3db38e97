//! The columns of layers, objects, hints, views and stripes, from which their JSON, their CSV and
//! Python's tables derive. A new one goes at the end of its table.

use std::borrow::Cow;

use wakeline_summary::{HintRow, LayerRow, ObjectRow, StripeRow, Summary, Totals, ViewRow};

use Field::{Count, Number, Numbers, Sums, Text, Words};

/// A column's type, and how to read it. `None` does not apply, or was not measured.
pub enum Field<R> {
    /// Calls, bytes or an offset.
    Count(fn(&R) -> Option<u64>),
    /// Seconds, a rate or a ratio.
    Number(fn(&R) -> Option<f64>),
    /// Only a path can be other than UTF-8.
    Text(fn(&R) -> Option<Cow<'_, [u8]>>),
    /// A list, such as a length for each dimension.
    Numbers(fn(&R) -> Option<&[u64]>),
    /// A list of names without spaces.
    Words(fn(&R) -> Vec<String>),
    /// All the columns of *totals*, under their own names.
    Sums(fn(&R) -> &Totals),
}

/// What a summary has a list of.
pub trait Row: Clone + Send + 'static {
    /// The list's key in JSON.
    const KEY: &str;
    /// Each column's name and field.
    const COLUMNS: &[(&str, Field<Self>)];

    /// The list.
    fn all(summary: &Summary) -> &[Self];
}

fn text(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<Cow<'_, [u8]>> {
    Some(text.as_ref().into())
}

macro_rules! table {
    ($key:ident of $row:ty: $($name:ident $field:expr;)+) => {
        impl Row for $row {
            const KEY: &str = stringify!($key);
            const COLUMNS: &[(&str, Field<Self>)] = &[$((stringify!($name), $field)),+];

            fn all(summary: &Summary) -> &[Self] {
                &summary.$key
            }
        }
    };
}

table! { layers of LayerRow:
    layer Text(|it| text(it.layer.name()));
    calls Count(|it| Some(it.totals.calls));
    bytes_read Count(|it| Some(it.totals.bytes_read));
    bytes_written Count(|it| Some(it.totals.bytes_written));
    seconds Number(|it| Some(it.totals.measured_ns()? as f64 / 1e9));
    bytes_per_second Number(LayerRow::bytes_per_second);
    bytes_per_byte_asked Number(LayerRow::amplification);
}

table! { objects of ObjectRow:
    layer Text(|it| text(it.object.layer.name()));
    path Text(|it| text(&it.path));
    name Text(|it| text(&it.object.name));
    shape Numbers(|it| Some(&it.object.shape));
    element_bytes Count(|it| Some(it.object.element_bytes));
    chunk Numbers(|it| (!it.object.chunk.is_empty()).then_some(&it.object.chunk));
    cache_bytes Count(|it| (!it.object.chunk.is_empty()).then_some(it.object.cache_bytes));
    filters Words(|it| it.object.filter_names());
    selection Text(|it| Some(it.selection.as_ref()?.0.to_string().into_bytes().into()));
    selection_calls Count(|it| Some(it.selection.as_ref()?.1));
    kernel_bytes Count(|it| it.kernel_bytes);
    bytes_per_second Number(ObjectRow::bytes_per_second);
    bytes_per_byte_asked Number(ObjectRow::amplification);
    totals Sums(|it| &it.totals);
}

table! { hints of HintRow:
    path Text(|it| text(&it.path));
    key Text(|it| text(&it.key));
    given Text(|it| text(it.given.as_ref()?));
    in_effect Text(|it| text(it.in_effect.as_ref()?));
}

table! { views of ViewRow:
    path Text(|it| text(&it.path));
    calls Count(|it| Some(it.calls));
    piece_bytes Count(|it| Some(it.pieces?.piece_bytes));
    bytes Count(|it| Some(it.pieces?.bytes));
    extent_bytes Count(|it| Some(it.pieces?.extent));
}

table! { stripes of StripeRow:
    path Text(|it| text(&it.path));
    start Count(|it| Some(it.component.extent.start));
    end Count(|it| Some(it.component.extent.end).filter(|end| *end != u64::MAX));
    stripe_bytes Count(|it| Some(it.component.stripe_bytes));
    stripes Count(|it| it.component.count());
    targets Numbers(|it| Some(&it.component.targets));
}
