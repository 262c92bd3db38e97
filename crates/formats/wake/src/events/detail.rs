//! The columns of an event's [`Detail`]. They take a pass of their own, which a block without
//! details skips in both directions.

use wakeline_model::{Detail, Event, StreamUse};

use super::BATCH_ROWS;
use super::column::ColumnReader;
use crate::error::Fault;
use crate::wire::Cursor;

pub(super) const FIRST_TAG: usize = 20;
/// The kind, or 0 for none, and then its fields.
pub(super) const COLUMNS: usize = 9;

const STREAM: u64 = 1;
const CREATE: u64 = 2;
const MPI_OPEN: u64 = 3;
const MPI_VIEW: u64 = 4;

#[inline]
pub(super) fn row_of(detail: Detail) -> [u64; COLUMNS] {
    let short = |kind, [a, b, c]: [u32; 3]| [kind, a.into(), b.into(), c.into(), 0, 0, 0, 0, 0];
    match detail {
        Detail::Stream(used) => [
            STREAM,
            used.reads.into(),
            used.writes.into(),
            used.flushes.into(),
            used.seeks.into(),
            used.filenos.into(),
            used.bytes_read,
            used.bytes_written,
            used.read_end,
        ],
        Detail::Create { mode } => short(CREATE, [mode, 0, 0]),
        Detail::MpiOpen {
            ranks,
            mode,
            has_hints,
        } => short(MPI_OPEN, [ranks, mode, has_hints.into()]),
        Detail::MpiView { has_hints } => short(MPI_VIEW, [has_hints.into(), 0, 0]),
    }
}

fn detail_of(row: [u64; COLUMNS]) -> Option<Detail> {
    let [kind, small @ .., bytes_read, bytes_written, read_end] = row;
    Some(match (kind, small.map(|value| value as u32)) {
        (STREAM, [reads, writes, flushes, seeks, filenos]) => Detail::Stream(StreamUse {
            reads,
            writes,
            flushes,
            seeks,
            filenos,
            bytes_read,
            bytes_written,
            read_end,
        }),
        (CREATE, [mode, ..]) => Detail::Create { mode },
        (MPI_OPEN, [ranks, mode, hints, ..]) => Detail::MpiOpen {
            ranks,
            mode,
            has_hints: hints != 0,
        },
        (MPI_VIEW, [hints, ..]) => Detail::MpiView {
            has_hints: hints != 0,
        },
        _ => return None,
    })
}

/// Gives a block's `events` their details.
pub(super) fn decode(payload: &[u8], events: &mut [Event]) -> Result<(), Fault> {
    let mut columns = [ColumnReader::default(); COLUMNS];
    let mut from = Cursor::new(payload);
    while !from.is_empty() {
        let (tag, body) = (from.number::<usize>()?, from.bytes()?);
        if let Some(column) = columns.get_mut(tag.wrapping_sub(FIRST_TAG)) {
            *column = ColumnReader::parse(body, events.len())?;
        }
    }
    if columns[0].is_all_zeros() {
        return Ok(());
    }
    let mut values = [[0; BATCH_ROWS]; COLUMNS];
    for (batch, events) in events.chunks_mut(BATCH_ROWS).enumerate() {
        for (column, values) in columns.iter().zip(&mut values) {
            column.fill(batch * BATCH_ROWS, &mut values[..events.len()]);
        }
        for (at, event) in events.iter_mut().enumerate() {
            event.detail = detail_of(std::array::from_fn(|column| values[column][at]));
        }
    }
    Ok(())
}
