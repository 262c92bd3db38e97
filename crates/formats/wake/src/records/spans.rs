//! Blocks of spans, in columns like those of events, and then their attributes.

use wakeline_model::{Attribute, Record, RecordKind, Span, SpanId, Value};
use wakeline_varint::{apply, difference};

use super::{BLOCK_BYTES, BLOCK_RECORDS, Placement, RecordSummary};
use crate::container::compression::FrameBreak;
use crate::error::{Fault, TIME_OVERFLOWS, ensure};
use crate::events::column::{ColumnReader, ColumnWriter};
use crate::events::{BATCH_ROWS, extend_columns};
use crate::wire::{Cursor, Put};

const COLUMNS: usize = 11;

/// The tag of the attributes, which follow each other in the order of their spans.
const ATTRIBUTES: usize = COLUMNS;

// The bits of the column that says which optional fields a span has.
const DURATION: u64 = 1 << 0;
const PARENT: u64 = 1 << 1;
const ROUND: u64 = 1 << 2;
const CLOCK: u64 = 1 << 3;

/// An encoded block.
pub(crate) struct Block {
    pub summary: RecordSummary,
    pub payload: Vec<u8>,
    pub breaks: Vec<FrameBreak>,
}

/// The fields of the span before, from which a row holds differences.
#[derive(Default)]
struct Previous {
    start_ns: u64,
    id: u64,
    parent: u64,
}

impl Previous {
    fn row_of(&mut self, span: &Span) -> [u64; COLUMNS] {
        let step = |last: &mut u64, value| difference(value, std::mem::replace(last, value));
        let bit = |bit: u64, is_set: bool| bit * u64::from(is_set);
        [
            bit(DURATION, span.duration_ns.is_some())
                | bit(PARENT, span.parent.is_some())
                | bit(ROUND, span.round.is_some())
                | bit(CLOCK, span.clock.is_some()),
            span.tid.into(),
            step(&mut self.start_ns, span.start_ns),
            span.duration_ns.unwrap_or(0).min(u64::MAX - span.start_ns),
            step(&mut self.id, span.id.0),
            span.parent.map_or(0, |id| step(&mut self.parent, id.0)),
            span.name.0.into(),
            span.depth.into(),
            span.round.unwrap_or(0),
            span.clock.map_or(0, |name| name.0.into()),
            span.attributes.len() as u64,
        ]
    }

    fn span_of(
        &mut self,
        row: [u64; COLUMNS],
        place: &Placement<'_>,
        attributes: &mut Cursor<'_>,
    ) -> Result<Span, Fault> {
        let [
            present,
            tid,
            start,
            duration_ns,
            id,
            parent,
            name,
            depth,
            round,
            clock,
            count,
        ] = row;
        let has = |bit: u64| present & bit != 0;
        self.start_ns = apply(start, self.start_ns);
        self.id = apply(id, self.id);
        self.parent = apply(parent, self.parent);
        ensure(self.id != 0, "a span in it has no id")?;
        (self.start_ns.checked_add(duration_ns)).ok_or(TIME_OVERFLOWS)?;
        Ok(Span {
            id: SpanId(self.id),
            parent: (has(PARENT) && self.parent != 0).then_some(SpanId(self.parent)),
            process: place.process,
            tid: tid as u32,
            name: place.name(name)?,
            start_ns: match has(CLOCK) {
                true => self.start_ns,
                false => place.start_ns(self.start_ns, duration_ns)?,
            },
            duration_ns: has(DURATION).then_some(duration_ns),
            depth: depth as u32,
            round: has(ROUND).then_some(round),
            clock: has(CLOCK).then(|| place.name(clock)).transpose()?,
            attributes: attributes.repeat(count as usize, |from| decode_attribute(from, place))?,
        })
    }
}

fn encode_attribute(out: &mut Vec<u8>, attribute: &Attribute) {
    out.number(attribute.key.0);
    match &attribute.value {
        Value::Bool(value) => out.extend([0, u8::from(*value)]),
        Value::Integer(value) => {
            out.push(1);
            out.number(difference(value.cast_unsigned(), 0));
        }
        Value::Float(value) => {
            out.push(2);
            out.number(value.to_bits());
        }
        Value::Text(text) => {
            out.push(3);
            out.bytes(text);
        }
    }
}

fn decode_attribute(from: &mut Cursor<'_>, place: &Placement<'_>) -> Result<Attribute, Fault> {
    let key = place.name(from.number()?)?;
    let value = match from.number::<u64>()? {
        0 => Value::Bool(from.flag()?),
        1 => Value::Integer(apply(from.number()?, 0).cast_signed()),
        2 => Value::Float(f64::from_bits(from.number()?)),
        3 => Value::Text(from.text()?.to_owned()),
        _ => return Err(Fault::Invalid("an attribute in it is of no known type")),
    };
    Ok(Attribute { key, value })
}

/// Takes one block's worth off the front of `spans`, which are one or more of one process.
pub(crate) fn encode(spans: &mut &[Span]) -> Block {
    let mut summary = RecordSummary::empty(RecordKind::Span, spans[0].process);
    let mut columns: [ColumnWriter; COLUMNS] = Default::default();
    let (mut previous, mut rows, mut attributes) = (Previous::default(), Vec::new(), Vec::new());
    while rows.len() < BLOCK_RECORDS
        && attributes.len() < BLOCK_BYTES
        && let Some(span) = spans.split_off_first()
    {
        let keys = span.attributes.iter().map(|attribute| attribute.key);
        let start_ns = span.clock.is_none().then_some(span.start_ns);
        summary.add(start_ns, keys.chain([span.name]).chain(span.clock));
        rows.push(previous.row_of(span));
        (span.attributes.iter()).for_each(|it| encode_attribute(&mut attributes, it));
    }
    (rows.chunks(BATCH_ROWS)).for_each(|rows| extend_columns(&mut columns, rows));
    let (mut payload, mut breaks) = (Vec::new(), Vec::new());
    for (tag, column) in columns.iter_mut().enumerate() {
        column.finish(tag, &mut payload, &mut breaks);
    }
    if !attributes.is_empty() {
        payload.count(ATTRIBUTES);
        payload.bytes(attributes);
    }
    Block {
        summary,
        payload,
        breaks,
    }
}

pub(super) fn decode(
    place: &Placement<'_>,
    payload: &[u8],
    records: &mut Vec<Record>,
) -> Result<(), Fault> {
    let rows = place.summary.block.records as usize;
    let mut columns = [ColumnReader::default(); COLUMNS];
    let (mut from, mut attributes) = (Cursor::new(payload), Cursor::new(&[]));
    while !from.is_empty() {
        match (from.number()?, from.bytes()?) {
            (tag @ ..COLUMNS, body) => columns[tag] = ColumnReader::parse(body, rows)?,
            (ATTRIBUTES, body) => attributes = Cursor::new(body),
            _ => {}
        }
    }
    let (mut previous, mut batch) = (Previous::default(), [[0; BATCH_ROWS]; COLUMNS]);
    records.reserve(rows);
    for first in (0..rows).step_by(BATCH_ROWS) {
        let count = BATCH_ROWS.min(rows - first);
        for (column, values) in columns.iter().zip(&mut batch) {
            column.fill(first, &mut values[..count]);
        }
        for row in (0..count).map(|at| std::array::from_fn(|column| batch[column][at])) {
            records.push(Record::Span(previous.span_of(
                row,
                place,
                &mut attributes,
            )?));
        }
    }
    Ok(())
}
