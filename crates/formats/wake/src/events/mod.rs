//! Blocks of events. Each event becomes a row of small numbers (`row`), and each position of the
//! row is stored as a column (`column`).

mod block;
pub(crate) mod column;
mod detail;
mod ids;
mod parents;
mod row;
mod sparse;
mod summary;

use wakeline_model::{ArgumentsId, Event, NameId, ObjectId};

use crate::error::{Fault, ensure};
use crate::wire::Cursor;
pub use block::EventBlock;
use column::{ColumnReader, ColumnWriter};
use row::{COLUMNS, Predictor};
pub(crate) use summary::Summary;

/// The most events that the writer puts in one block.
pub const BLOCK_EVENTS: usize = 8192;

/// Rows are turned into columns, and back, this many at a time, to stay in the first-level cache.
pub(crate) const BATCH_ROWS: usize = 128;

/// One more than the highest tag of a column.
const TAGS: usize = parents::TAGS[parents::TAGS.len() - 1] + 2;

pub(crate) fn extend_columns<const N: usize>(columns: &mut [ColumnWriter], rows: &[[u64; N]]) {
    for (at, (column, changed)) in columns.iter_mut().zip(changed_bits(rows)).enumerate() {
        column.extend(rows, at, changed);
    }
}

/// For each column, the bits in which some row differs from the first.
// Inlined, the accumulators leave the vector registers, which costs several nanoseconds a row.
#[inline(never)]
fn changed_bits<const N: usize>(rows: &[[u64; N]]) -> [u64; N] {
    let (first, mut changed) = (rows[0], [0; N]);
    for row in rows {
        for tag in 0..N {
            changed[tag] |= row[tag] ^ first[tag];
        }
    }
    changed
}

/// Appends a block's events. On failure, what was appended is meaningless.
pub(crate) fn decode(
    summary: &Summary,
    payload: &[u8],
    events: &mut Vec<Event>,
) -> Result<(), Fault> {
    let rows = summary.block.events as usize;
    let columns = read_columns(payload, rows)?;
    let mut predictor = Predictor::new(summary.block.first_start_ns);
    let mut batch = [[0; BATCH_ROWS]; COLUMNS];
    let mut all_valid = true;
    events.reserve(rows);
    for first in (0..rows).step_by(BATCH_ROWS) {
        let count = BATCH_ROWS.min(rows - first);
        for (column, values) in columns.iter().zip(&mut batch) {
            if first == 0 || !column.is_constant() {
                column.fill(first, &mut values[..count]);
            }
        }
        events.extend((0..count).map(|at| {
            let row = std::array::from_fn(|column| batch[column][at]);
            let event = predictor.event_of(row, summary.block.process);
            all_valid &= summary.admits(&event);
            event
        }));
    }
    let block_start = events.len() - rows;
    let appended = &mut events[block_start..];
    all_valid &= parents::decode(&columns, appended, summary.needs().calls);
    detail::decode(&columns[detail::FIRST_TAG..], appended);
    let needs = summary.needs();
    all_valid &= ids::decode(
        &columns[ids::SPAN_TAG],
        appended,
        needs.names,
        |event, id| event.span = id.map(NameId),
    );
    all_valid &= ids::decode(
        &columns[ids::OBJECT_TAG],
        appended,
        needs.objects,
        |event, id| event.object = id.map(ObjectId),
    );
    all_valid &= ids::decode(
        &columns[ids::ARGUMENTS_TAG],
        appended,
        needs.arguments,
        |event, id| event.arguments = id.map(ArgumentsId),
    );
    ensure(all_valid, "an id or a time in it is out of range")
}

fn read_columns(payload: &[u8], rows: usize) -> Result<[ColumnReader<'_>; TAGS], Fault> {
    let mut columns = [ColumnReader::default(); TAGS];
    let mut from = Cursor::new(payload);
    while !from.is_empty() {
        let (tag, body) = (from.number::<usize>()?, from.bytes()?);
        // Later releases add columns, which the known ones never depend on.
        if let Some(column) = columns.get_mut(tag) {
            *column = ColumnReader::parse(body, rows)?;
        }
    }
    Ok(columns)
}
