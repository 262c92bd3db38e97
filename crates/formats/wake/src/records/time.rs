//! Blocks of time slices.

use wakeline_model::{Doing, PathId, Record, RecordKind, StackId, TimeSlice};
use wakeline_varint::{apply, difference};

use super::{Placement, RecordSummary};
use crate::error::{Fault, ensure};
use crate::wire::{Cursor, Put};

/// Sums are stored in this unit, which is far below the error of any of them.
const UNIT_NS: u64 = 64;

fn put_id(out: &mut Vec<u8>, id: Option<u32>, needed: &mut usize) {
    let number = id.map_or(0, |id| id as usize + 1);
    *needed = number.max(*needed);
    out.count(number);
}

/// Encodes slices of one process. They are smallest in order of thread and time.
pub(crate) fn encode(slices: &[TimeSlice]) -> (RecordSummary, Vec<u8>) {
    let mut summary = RecordSummary::empty(RecordKind::Time, slices[0].process);
    let (mut out, mut last) = (Vec::new(), (0, 0));
    out.list(Doing::ALL, |out, doing| out.bytes(doing.name()));
    for slice in slices {
        summary.add(Some(slice.start_ns), slice.span.into_iter());
        let bits = slice.length_ns.max(1).ilog2();
        out.number(difference(slice.tid.into(), last.0));
        out.number(bits);
        out.number(difference(slice.start_ns >> bits, last.1 >> bits));
        out.number(slice.doing as u8);
        put_id(&mut out, slice.stack.map(|id| id.0), &mut summary.stacks);
        put_id(&mut out, slice.path.map(|id| id.0), &mut summary.paths);
        out.number((slice.ns).map_or(0, |ns| ns.saturating_add(UNIT_NS / 2) / UNIT_NS + 1));
        out.number(slice.bytes);
        last = (slice.tid.into(), slice.start_ns);
    }
    if summary.names > 0 {
        let mut last_round = 0;
        for slice in slices {
            out.number(slice.span.map_or(0, |id| u64::from(id.0) + 1));
            out.option(slice.round, |out, round| {
                out.number(difference(round, std::mem::replace(&mut last_round, round)));
            });
        }
    }
    (summary, out)
}

fn id_of(from: &mut Cursor<'_>, count: usize) -> Result<Option<u32>, Fault> {
    let number: u32 = from.number()?;
    ensure(number as usize <= count, "an id in it is out of range")?;
    Ok(number.checked_sub(1))
}

/// Slices of a kind that only a later release knows are passed over.
pub(super) fn decode(
    place: &Placement<'_>,
    payload: &[u8],
    records: &mut Vec<Record>,
) -> Result<(), Fault> {
    let (mut from, mut tid, mut start_ns) = (Cursor::new(payload), 0, 0);
    let kinds = from.list(|from| from.text().map(Doing::from_name))?;
    let mut slices = Vec::new();
    for _ in 0..place.summary.block.records {
        tid = apply(from.number()?, tid);
        let bits: u32 = from.number()?;
        ensure(bits < u64::BITS, "an interval in it is too long")?;
        start_ns = apply(from.number()?, start_ns >> bits) << bits;
        let doing = kinds.get(from.number::<usize>()?).copied().flatten();
        let stack = id_of(&mut from, place.summary.stacks)?.map(StackId);
        let path = id_of(&mut from, place.summary.paths)?.map(PathId);
        let (units, bytes) = (from.number::<u64>()?.checked_sub(1), from.number()?);
        let Some(doing) = doing else {
            slices.push(None);
            continue;
        };
        slices.push(Some(TimeSlice {
            process: place.process,
            tid: tid as u32,
            start_ns: place.start_ns(start_ns, 1 << bits)?,
            length_ns: 1 << bits,
            doing,
            stack: stack.map(|id| place.ids.map_or(id, |ids| ids.stacks[id.index()])),
            path: path.map(|id| place.ids.map_or(id, |ids| ids.paths[id.index()])),
            span: None,
            round: None,
            ns: units.map(|units| units.saturating_mul(UNIT_NS)),
            bytes,
        }));
    }
    let mut last_round = 0;
    for slice in slices.iter_mut().filter(|_| place.summary.names > 0) {
        let span = from.number::<u64>()?.checked_sub(1);
        let span = span.map(|id| place.name(id)).transpose()?;
        let round = from.option(|from| {
            last_round = apply(from.number()?, last_round);
            Ok(last_round)
        })?;
        if let Some(slice) = slice {
            (slice.span, slice.round) = (span, round);
        }
    }
    records.extend(slices.into_iter().flatten().map(Record::Time));
    Ok(())
}
