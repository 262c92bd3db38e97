//! Rows as columns in Arrow's layout.

use std::ffi::CStr;

use wakeline_report::escape::unicode;

const BATCH_ROWS: usize = 1 << 16;

/// Gets one field of a row. `None` is null.
pub(super) enum Field<R> {
    Integer(fn(&R) -> Option<u64>),
    Float(fn(&R) -> Option<f64>),
    Bool(fn(&R) -> Option<bool>),
    Text(fn(&R) -> Option<&[u8]>),
}

pub(super) type Column<R> = (&'static CStr, Field<R>);

/// A column's part of a batch.
#[derive(Default)]
pub(super) struct Values {
    pub nulls: usize,
    /// A bit for each row, set unless it is null.
    pub validity: Vec<u64>,
    /// Numbers, bits, or where each text begins and the last one ends.
    pub words: Vec<u64>,
    pub text: Option<Vec<u8>>,
}

fn push_bit(bits: &mut Vec<u64>, position: usize, bit: bool) {
    bits.resize(position / 64 + 1, 0);
    bits[position / 64] |= u64::from(bit) << (position % 64);
}

impl<R> Field<R> {
    /// Its type, as Arrow's C interface writes it.
    fn format(&self) -> &'static CStr {
        match self {
            Self::Integer(_) => c"L",
            Self::Float(_) => c"g",
            Self::Bool(_) => c"b",
            Self::Text(_) => c"U",
        }
    }

    fn gather(&self, rows: &[R]) -> Values {
        let mut values = Values::default();
        let words = &mut values.words;
        if let Self::Text(_) = self {
            words.push(0);
        }
        for (position, row) in rows.iter().enumerate() {
            let is_valid = match self {
                Self::Integer(get) => {
                    let number = get(row);
                    words.push(number.unwrap_or(0));
                    number.is_some()
                }
                Self::Float(get) => {
                    let number = get(row);
                    words.push(number.map_or(0, f64::to_bits));
                    number.is_some()
                }
                Self::Bool(get) => {
                    let truth = get(row);
                    push_bit(words, position, truth == Some(true));
                    truth.is_some()
                }
                Self::Text(get) => {
                    // Never empty, so that its pointer is a real one.
                    let text = values.text.get_or_insert_with(|| Vec::with_capacity(64));
                    let bytes = get(row);
                    text.extend(unicode(bytes.unwrap_or_default()).as_bytes());
                    words.push(text.len() as u64);
                    bytes.is_some()
                }
            };
            push_bit(&mut values.validity, position, is_valid);
            values.nulls += usize::from(!is_valid);
        }
        values
    }
}

/// A table that is made as it is read.
pub(super) trait Batches {
    /// Each column's name and format.
    fn schema(&self) -> Vec<(&'static CStr, &'static CStr)>;

    /// A count of rows, which is never 0, and their columns.
    fn next_batch(&mut self) -> Option<(usize, Vec<Values>)>;
}

pub(super) struct Rows<R, I> {
    pub columns: Vec<Column<R>>,
    pub rows: I,
}

impl<R, I: Iterator<Item = R>> Batches for Rows<R, I> {
    fn schema(&self) -> Vec<(&'static CStr, &'static CStr)> {
        (self
            .columns
            .iter()
            .map(|(name, field)| (*name, field.format())))
        .collect()
    }

    fn next_batch(&mut self) -> Option<(usize, Vec<Values>)> {
        let rows: Vec<_> = self.rows.by_ref().take(BATCH_ROWS).collect();
        let columns = self.columns.iter().map(|(_, field)| field.gather(&rows));
        (!rows.is_empty()).then(|| (rows.len(), columns.collect()))
    }
}
