//! Blocks of spans, in columns like those of events, and then their attributes.

use wakeline_model::{Attribute, NameId, ProcessId, Record, RecordKind, Span, SpanId, Value};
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
/// The tag of the space that all the spans are of.
const SPACE: usize = COLUMNS + 1;
/// The tag of the rows whose parents are of other spaces, each with that space.
const PARENT_SPACES: usize = COLUMNS + 2;

// The bits of the column that says which optional fields a span has.
const DURATION: u64 = 1 << 0;
const PARENT: u64 = 1 << 1;
const ROUND: u64 = 1 << 2;
const CLOCK: u64 = 1 << 3;
const PORTABLE: u64 = 1 << 4;

/// Spans of one process and space, gathered one by one for [`Packer`](crate::Packer).
pub struct SpanBlock {
    pub(crate) summary: RecordSummary,
    space: u32,
    previous: Previous,
    /// Those that are not yet in the columns.
    rows: Vec<[u64; COLUMNS]>,
    columns: [ColumnWriter; COLUMNS],
    attributes: Vec<u8>,
    parent_spaces: Vec<u8>,
}

/// The fields of the span before, from which a row holds differences.
#[derive(Default)]
struct Previous {
    start_ns: u64,
    id: u64,
    parent: u64,
}

impl Previous {
    #[inline(always)]
    fn row_of(&mut self, span: &Span, attributes: u64) -> [u64; COLUMNS] {
        let step = |last: &mut u64, value| difference(value, std::mem::replace(last, value));
        let bit = |bit: u64, is_set: bool| bit * u64::from(is_set);
        [
            bit(DURATION, span.duration_ns.is_some())
                | bit(PARENT, span.parent.is_some())
                | bit(ROUND, span.round.is_some())
                | bit(CLOCK, span.clock.is_some())
                | bit(PORTABLE, span.is_portable),
            span.tid.into(),
            step(&mut self.start_ns, span.start_ns),
            span.duration_ns.unwrap_or(0).min(u64::MAX - span.start_ns),
            step(&mut self.id, span.id.0),
            span.parent.map_or(0, |id| step(&mut self.parent, id.0)),
            span.name.0.into(),
            span.depth.into(),
            span.round.unwrap_or(0),
            span.clock.map_or(0, |name| name.0.into()),
            attributes,
        ]
    }

    fn span_of(
        &mut self,
        row: [u64; COLUMNS],
        (place, space): (&Placement<'_>, u32),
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
            space,
            parent_space: 0,
            process: place.process,
            tid: tid as u32,
            name: place.name(name)?,
            start_ns: match has(CLOCK) {
                true => self.start_ns,
                false => place.start_ns(self.start_ns, duration_ns)?,
            },
            duration_ns: has(DURATION).then_some(duration_ns),
            is_portable: has(PORTABLE),
            depth: depth as u32,
            round: has(ROUND).then_some(round),
            clock: has(CLOCK).then(|| place.name(clock)).transpose()?,
            attributes: attributes.repeat(count as usize, |from| decode_attribute(from, place))?,
        })
    }
}

#[inline(always)]
fn encode_attribute(out: &mut Vec<u8>, key: NameId, value: &Value) {
    out.number(key.0);
    match value {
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

impl SpanBlock {
    /// An empty one.
    pub fn new(process: ProcessId, space: u32) -> Self {
        Self {
            summary: RecordSummary::empty(RecordKind::Span, process),
            space,
            previous: Previous::default(),
            rows: Vec::new(),
            columns: Default::default(),
            attributes: Vec::new(),
            parent_spaces: Vec::new(),
        }
    }

    /// The process.
    #[inline(always)]
    pub fn process(&self) -> ProcessId {
        self.summary.block.process
    }

    /// How many spans it has.
    pub fn spans(&self) -> u64 {
        self.summary.block.records
    }

    /// Adds a span with these attributes in place of its own, and says whether the block is full.
    #[inline(always)]
    pub fn push<'a>(
        &mut self,
        span: &Span,
        attributes: impl Iterator<Item = (NameId, &'a Value)>,
    ) -> bool {
        let (mut count, mut highest) = (0, span.name.max(span.clock.unwrap_or_default()));
        for (key, value) in attributes {
            encode_attribute(&mut self.attributes, key, value);
            (count, highest) = (count + 1, highest.max(key));
        }
        if span.parent_space != 0 {
            self.parent_spaces.number(self.summary.block.records);
            self.parent_spaces.number(span.parent_space);
        }
        let start_ns = span.clock.is_none().then_some(span.start_ns);
        self.summary.add(start_ns, std::iter::once(highest));
        self.rows.push(self.previous.row_of(span, count));
        if self.rows.len() == BATCH_ROWS {
            self.flush_rows();
        }
        self.spans() >= BLOCK_RECORDS as u64 || self.attributes.len() >= BLOCK_BYTES
    }

    #[inline(never)]
    fn flush_rows(&mut self) {
        if !self.rows.is_empty() {
            extend_columns(&mut self.columns, &self.rows);
            self.rows.clear();
        }
    }

    pub(crate) fn drain_into(&mut self, payload: &mut Vec<u8>, breaks: &mut Vec<FrameBreak>) {
        self.flush_rows();
        for (tag, column) in self.columns.iter_mut().enumerate() {
            column.finish(tag, payload, breaks);
        }
        join_quiet_planes(payload, breaks);
        let mut space = Vec::new();
        space.trailing_counts(&[self.space as usize]);
        let others = [
            (ATTRIBUTES, &mut self.attributes),
            (SPACE, &mut space),
            (PARENT_SPACES, &mut self.parent_spaces),
        ];
        for (tag, body) in others.into_iter().filter(|(_, body)| !body.is_empty()) {
            payload.count(tag);
            payload.bytes(&body);
            body.clear();
        }
        self.summary = RecordSummary::empty(RecordKind::Span, self.process());
        self.previous = Previous::default();
    }
}

/// Most planes of spans seldom change. Starting a frame for each takes longer than compressing it.
fn join_quiet_planes(payload: &[u8], breaks: &mut Vec<FrameBreak>) {
    const LEAST_MEAN_RUN: usize = 32;
    const SAMPLED_BYTES: usize = 256;
    let mut start = 0;
    let mut is_quiet = Vec::from_iter(breaks.iter().map(|it| {
        let plane = &payload[std::mem::replace(&mut start, it.end)..it.end];
        let plane = &plane[..plane.len().min(SAMPLED_BYTES)];
        let changes = plane
            .iter()
            .zip(&plane[1..])
            .map(|(a, b)| u32::from(a != b));
        changes.sum::<u32>() as usize <= plane.len() / LEAST_MEAN_RUN
    }));
    is_quiet.push(false);
    let mut neighbours = is_quiet.windows(2);
    breaks.retain(|_| neighbours.next() != Some(&[true, true]));
}

pub(super) fn decode(
    place: &Placement<'_>,
    payload: &[u8],
    records: &mut Vec<Record>,
) -> Result<(), Fault> {
    let rows = place.summary.block.records as usize;
    let mut columns = [ColumnReader::default(); COLUMNS];
    let (mut from, mut attributes) = (Cursor::new(payload), Cursor::new(&[]));
    let (mut space, mut parent_spaces, earlier) = (0, Cursor::new(&[]), records.len());
    while !from.is_empty() {
        match (from.number()?, from.bytes()?) {
            (tag @ ..COLUMNS, body) => columns[tag] = ColumnReader::parse(body, rows)?,
            (ATTRIBUTES, body) => attributes = Cursor::new(body),
            (SPACE, body) => space = Cursor::new(body).number()?,
            (PARENT_SPACES, body) => parent_spaces = Cursor::new(body),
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
                (place, space),
                &mut attributes,
            )?));
        }
    }
    while !parent_spaces.is_empty() {
        let row: usize = parent_spaces.number()?;
        let Some(Record::Span(span)) = records[earlier..].get_mut(row) else {
            return Err(Fault::Invalid("a row in it is out of range"));
        };
        span.parent_space = parent_spaces.number()?;
    }
    Ok(())
}
