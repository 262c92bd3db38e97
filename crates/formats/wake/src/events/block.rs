//! Turning events into a block's columns as they arrive, so that no event is stored whole.

use wakeline_model::{Event, ProcessId};
use wakeline_varint::{apply, difference};

use super::column::ColumnWriter;
use super::row::{COLUMNS, Predictor, Row, START_TAG, THREAD_SLOTS};
use super::sparse::Sparse;
use super::{BATCH_ROWS, Summary, changed_bits, detail, extend_columns, ids, parents};
use crate::container::compression::FrameBreak;

/// The events of one process that will make one block, for a [`Packer`](crate::Packer).
pub struct EventBlock {
    pub(crate) summary: Summary,
    predictor: Box<Predictor>,
    /// Starts with the rows that are not in the columns yet.
    batch: Box<[Row; BATCH_ROWS]>,
    columns: [ColumnWriter; COLUMNS],
    /// The column of starts. The first in each thread slot is counted from the block's earliest
    /// start, which is known only at the end. Until then it is counted from 0.
    starts: Vec<[u64; 1]>,
    first_in_slot: [Option<u16>; THREAD_SLOTS],
    parents: parents::Encoder,
    spans: Sparse<1>,
    objects: Sparse<1>,
    arguments: Sparse<1>,
    details: Sparse<{ detail::COLUMNS }>,
}

impl EventBlock {
    /// An empty block.
    pub fn new(process: ProcessId) -> Self {
        Self {
            summary: Summary::empty(process),
            predictor: Box::new(Predictor::new(0)),
            batch: Box::new([[0; COLUMNS]; BATCH_ROWS]),
            columns: Default::default(),
            starts: Vec::new(),
            first_in_slot: [None; THREAD_SLOTS],
            parents: parents::Encoder::default(),
            spans: Sparse::default(),
            objects: Sparse::default(),
            arguments: Sparse::default(),
            details: Sparse::default(),
        }
    }

    /// Whose events it holds.
    #[inline]
    pub fn process(&self) -> ProcessId {
        self.summary.block.process
    }

    /// Adds an event, which is taken to be of that process. A block that is given more than
    /// [`BLOCK_EVENTS`](super::BLOCK_EVENTS) cannot be written.
    #[inline(always)]
    pub fn push(&mut self, event: &Event) {
        let index = self.summary.block.events as usize;
        self.summary.add(event);
        self.first_in_slot[event.tid as usize % THREAD_SLOTS].get_or_insert(index as u16);
        self.batch[index % BATCH_ROWS] = self.predictor.row_of(event);
        if !event.parents.is_empty() {
            self.parents.push(index, event.parents);
        }
        if let Some(name) = event.span {
            self.spans.push(index, ids::row_of(name.0));
        }
        if let Some(object) = event.object {
            self.objects.push(index, ids::row_of(object.0));
        }
        if let Some(arguments) = event.arguments {
            self.arguments.push(index, ids::row_of(arguments.0));
        }
        if let Some(detail) = event.detail {
            self.details.push(index, detail.to_numbers());
        }
        if (index + 1).is_multiple_of(BATCH_ROWS) {
            self.empty_batch();
        }
    }

    #[inline(never)]
    fn empty_batch(&mut self) {
        let rows = &self.batch[..self.summary.block.events as usize - self.starts.len()];
        if rows.is_empty() {
            return;
        }
        let columns = self.columns.iter_mut().zip(changed_bits(rows));
        for (tag, (column, changed)) in columns.enumerate().filter(|(tag, _)| *tag != START_TAG) {
            column.extend(rows, tag, changed);
        }
        self.starts.extend(rows.iter().map(|row| [row[START_TAG]]));
    }

    /// Appends the payload of a block that is not empty, and the ends of its byte planes.
    pub(crate) fn encode(mut self, payload: &mut Vec<u8>, breaks: &mut Vec<FrameBreak>) {
        self.empty_batch();
        for index in self.first_in_slot.into_iter().flatten() {
            let [start] = &mut self.starts[usize::from(index)];
            *start = difference(apply(*start, 0), self.summary.block.first_start_ns);
        }
        extend_columns(&mut self.columns[START_TAG..=START_TAG], &self.starts);
        for (tag, column) in self.columns.iter_mut().enumerate() {
            column.finish(tag, payload, breaks);
        }
        let rows = self.starts.len();
        self.parents.encode(rows, payload, breaks);
        self.spans.encode(ids::SPAN_TAG, rows, payload, breaks);
        self.objects.encode(ids::OBJECT_TAG, rows, payload, breaks);
        self.arguments
            .encode(ids::ARGUMENTS_TAG, rows, payload, breaks);
        (self.details).encode(detail::FIRST_TAG, rows, payload, breaks);
    }
}
