//! Blocks of the records that are not calls: spans, the collectors' packets, and time slices.

mod collected;
pub(crate) mod packets;
pub(crate) mod spans;
pub(crate) mod time;

use wakeline_model::{NameId, ProcessId, Record, RecordBlock, RecordKind};

use crate::container::section::Kind;
use crate::error::{Fault, TIME_OVERFLOWS, ensure};
use crate::tables::{IdMaps, Lengths};
use crate::wire::{Cursor, Put};
pub use packets::Packet;
pub use spans::SpanBlock;

/// The most records that the writer puts in one block.
pub const BLOCK_RECORDS: usize = 8192;

/// A block also ends with the record that takes it past this size.
const BLOCK_BYTES: usize = 1 << 20;

/// The format's limit, which bounds the memory that reading one block takes.
const MAX_RECORDS: u64 = 65_536;

/// The section that holds each kind of record.
const SECTIONS: [(RecordKind, Kind); 7] = [
    (RecordKind::Span, Kind::SPANS),
    (RecordKind::Counters, Kind::COUNTERS),
    (RecordKind::Task, Kind::TASKS),
    (RecordKind::Tensor, Kind::TENSORS),
    (RecordKind::Scope, Kind::SCOPES),
    (RecordKind::TensorData, Kind::TENSOR_DATA),
    (RecordKind::Time, Kind::TIME),
];

/// What sections of this kind hold, if that is records.
pub(crate) fn kind_in(section: Kind) -> Option<RecordKind> {
    SECTIONS.iter().find(|it| it.1 == section).map(|it| it.0)
}

pub(crate) fn section_of(kind: RecordKind) -> Option<Kind> {
    SECTIONS.iter().find(|it| it.0 == kind).map(|it| it.1)
}

/// A block's extent, and how far it reaches into the tables.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordSummary {
    pub block: RecordBlock,
    names: usize,
    stacks: usize,
    paths: usize,
}

impl RecordSummary {
    fn empty(kind: RecordKind, process: ProcessId) -> Self {
        let block = RecordBlock {
            kind,
            process,
            records: 0,
            first_start_ns: u64::MAX,
            last_start_ns: 0,
        };
        Self {
            block,
            names: 0,
            stacks: 0,
            paths: 0,
        }
    }

    /// Takes in one more record, whose start is `None` if it is on another clock.
    #[inline(always)]
    fn add(&mut self, start_ns: Option<u64>, names: impl Iterator<Item = NameId>) {
        let block = &mut self.block;
        block.records += 1;
        if let Some(start_ns) = start_ns {
            block.first_start_ns = block.first_start_ns.min(start_ns);
            block.last_start_ns = block.last_start_ns.max(start_ns);
        }
        self.names = names.fold(self.names, |most, name| most.max(name.index() + 1));
    }

    pub fn needs(&self) -> Lengths {
        Lengths {
            names: self.names,
            stacks: self.stacks,
            paths: self.paths,
            processes: self.block.process.index() + 1,
            ..Lengths::default()
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let (mut out, block) = (Vec::new(), &self.block);
        let first_start_ns = block.first_start_ns.min(block.last_start_ns);
        out.number(block.process.0);
        out.number(block.records);
        out.number(first_start_ns);
        out.number(block.last_start_ns - first_start_ns);
        out.count(self.names);
        if block.kind == RecordKind::Time {
            out.count(self.stacks);
            out.count(self.paths);
        }
        out
    }

    pub fn decode(kind: RecordKind, summary: &[u8]) -> Result<Self, Fault> {
        let mut from = Cursor::new(summary);
        let (process, records) = (ProcessId(from.number()?), from.number()?);
        let possible = (1..=MAX_RECORDS).contains(&records);
        ensure(possible, "it states an impossible number of records")?;
        let first_start_ns: u64 = from.number()?;
        let last_start_ns = first_start_ns.checked_add(from.number()?);
        let block = RecordBlock {
            kind,
            process,
            records,
            first_start_ns,
            last_start_ns: last_start_ns.ok_or(TIME_OVERFLOWS)?,
        };
        Ok(Self {
            block,
            names: from.number()?,
            stacks: from.trailing_count()?,
            paths: from.trailing_count()?,
        })
    }
}

/// Checks a block's ids and times against its summary, and makes them the job's.
pub(crate) struct Placement<'a> {
    pub summary: &'a RecordSummary,
    /// The job's id for the block's process.
    pub process: ProcessId,
    /// The job's ids for the part's, if they differ.
    pub ids: Option<&'a IdMaps>,
    /// What to add to a time. It keeps the summary's times in range.
    pub shift_ns: u64,
}

impl Placement<'_> {
    fn name(&self, id: u64) -> Result<NameId, Fault> {
        ensure(
            id < self.summary.names as u64,
            "a name in it is out of range",
        )?;
        Ok((self.ids).map_or(NameId(id as u32), |ids| ids.names[id as usize]))
    }

    /// The start of something that lasts `duration_ns`.
    fn start_ns(&self, start_ns: u64, duration_ns: u64) -> Result<u64, Fault> {
        let block = &self.summary.block;
        let promised = (block.first_start_ns..=block.last_start_ns).contains(&start_ns);
        ensure(promised, "a time in it is out of range")?;
        let start_ns = start_ns + self.shift_ns;
        (start_ns.checked_add(duration_ns).map(|_| start_ns)).ok_or(TIME_OVERFLOWS)
    }

    /// Appends the block's records. On failure, what was appended is meaningless.
    pub fn decode(&self, payload: &[u8], records: &mut Vec<Record>) -> Result<(), Fault> {
        match self.summary.block.kind {
            RecordKind::Span => spans::decode(self, payload, records),
            RecordKind::Time => time::decode(self, payload, records),
            _ => packets::decode(self, payload, |packet| collected::decode(packet, records)),
        }
    }
}
