//! Keeping a text's spans as blocks that can be read in any order: in memory if they are few, and
//! otherwise in a temporary file that has no name.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;
use wakeline_model::{
    Attribute, NameId, ProcessId, Record, RecordBlock, RecordKind, Span, SpanId, Value,
};

const BLOCK_BYTES: usize = 64 << 10;
/// The most in the unfinished blocks of all processes, and again in the finished ones.
const MEMORY_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Row {
    id: u64,
    tid: u32,
    name: u32,
    start_ns: u64,
    duration_ns: Option<u64>,
    depth: u32,
    round: Option<u64>,
    clock: Option<u32>,
    attributes: Vec<Pair>,
}

#[derive(Serialize, Deserialize)]
struct Pair(u32, #[serde(with = "StoredValue")] Value);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum StoredValue {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

#[derive(Default)]
struct Unfinished {
    rows: Vec<u8>,
    count: u64,
    /// The earliest and latest start on the run's clock.
    starts_ns: Option<(u64, u64)>,
}

pub(super) struct Store {
    by_process: Vec<Unfinished>,
    unfinished_bytes: usize,
    stored: Stored,
    error: Option<io::Error>,
}

#[derive(Debug)]
pub(super) struct Stored {
    pub blocks: Vec<RecordBlock>,
    places: Vec<Range<u64>>,
    file: Mutex<SpooledTempFile>,
    origin_ns: u64,
}

impl Store {
    pub fn new() -> Self {
        Self {
            by_process: Vec::new(),
            unfinished_bytes: 0,
            stored: Stored {
                blocks: Vec::new(),
                places: Vec::new(),
                file: Mutex::new(SpooledTempFile::new(MEMORY_BYTES)),
                origin_ns: 0,
            },
            error: None,
        }
    }

    /// A failure is kept for `finish`.
    pub fn add(&mut self, span: Span) {
        if self.error.is_none() {
            self.error = self.try_add(span).err();
        }
    }

    fn try_add(&mut self, span: Span) -> io::Result<()> {
        let process = span.process.index();
        if self.by_process.len() <= process {
            (self.by_process).resize_with(process + 1, Unfinished::default);
        }
        let block = &mut self.by_process[process];
        if span.clock.is_none() {
            let (first, last) = block.starts_ns.unwrap_or((u64::MAX, 0));
            block.starts_ns = Some((first.min(span.start_ns), last.max(span.start_ns)));
        }
        let attributes = span.attributes.into_iter();
        let row = Row {
            id: span.id.0,
            tid: span.tid,
            name: span.name.0,
            start_ns: span.start_ns,
            duration_ns: span.duration_ns,
            depth: span.depth,
            round: span.round,
            clock: span.clock.map(|clock| clock.0),
            attributes: attributes.map(|it| Pair(it.key.0, it.value)).collect(),
        };
        let before = block.rows.len();
        postcard::to_io(&row, &mut block.rows).map_err(io::Error::other)?;
        block.count += 1;
        self.unfinished_bytes += block.rows.len() - before;
        if block.rows.len() >= BLOCK_BYTES {
            self.finish_block(process)?;
        } else if self.unfinished_bytes >= MEMORY_BYTES {
            self.finish_blocks()?;
        }
        Ok(())
    }

    fn finish_blocks(&mut self) -> io::Result<()> {
        (0..self.by_process.len()).try_for_each(|process| self.finish_block(process))
    }

    fn finish_block(&mut self, process: usize) -> io::Result<()> {
        let block = std::mem::take(&mut self.by_process[process]);
        if block.count == 0 {
            return Ok(());
        }
        self.unfinished_bytes -= block.rows.len();
        let stored = &mut self.stored;
        let file = stored.file.get_mut();
        (file.unwrap_or_else(PoisonError::into_inner)).write_all(&block.rows)?;
        let start = stored.places.last().map_or(0, |place| place.end);
        stored.places.push(start..start + block.rows.len() as u64);
        let (first_start_ns, last_start_ns) = block.starts_ns.unwrap_or_default();
        stored.blocks.push(RecordBlock {
            kind: RecordKind::Span,
            process: ProcessId(process as u32),
            records: block.count,
            first_start_ns,
            last_start_ns,
        });
        Ok(())
    }

    /// Times on the run's clock will count from `origin_ns`.
    pub fn finish(mut self, origin_ns: u64) -> io::Result<Stored> {
        self.error
            .take()
            .map_or_else(|| self.finish_blocks(), Err)?;
        self.stored.origin_ns = origin_ns;
        for block in &mut self.stored.blocks {
            block.first_start_ns = block.first_start_ns.saturating_sub(origin_ns);
            block.last_start_ns = block.last_start_ns.saturating_sub(origin_ns);
        }
        Ok(self.stored)
    }
}

impl Stored {
    pub fn read(&self, index: usize, records: &mut Vec<Record>) -> io::Result<()> {
        let place = &self.places[index];
        let mut bytes = vec![0; (place.end - place.start) as usize];
        {
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(&mut bytes)?;
        }
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let row: Row;
            (row, rest) = postcard::take_from_bytes(rest).map_err(io::Error::other)?;
            let attribute = |Pair(key, value)| Attribute {
                key: NameId(key),
                value,
            };
            records.push(Record::Span(Span {
                id: SpanId(row.id),
                process: self.blocks[index].process,
                tid: row.tid,
                name: NameId(row.name),
                start_ns: row.start_ns - row.clock.map_or(self.origin_ns, |_| 0),
                duration_ns: row.duration_ns,
                depth: row.depth,
                round: row.round,
                clock: row.clock.map(NameId),
                attributes: row.attributes.into_iter().map(attribute).collect(),
                ..Span::default()
            }));
        }
        Ok(())
    }
}
