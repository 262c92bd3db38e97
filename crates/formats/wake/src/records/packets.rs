//! Blocks of packets: what all the collectors' records have in common, around a payload.

use std::collections::BTreeMap;

use wakeline_model::{NameId, ProcessId, RecordKind};
use wakeline_varint::{apply, difference};

use super::{BLOCK_BYTES, BLOCK_RECORDS, Placement, RecordSummary};
use crate::error::Fault;
use crate::wire::{Cursor, Put};

/// A collector's record as it is stored.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    /// Whose it is: any kind but spans.
    pub kind: RecordKind,
    /// The process that made it.
    pub process: ProcessId,
    /// The thread that did.
    pub tid: u32,
    /// When it starts, from the start of the run.
    pub start_ns: u64,
    /// When it ends. A time before the start is stored as the start.
    pub end_ns: u64,
    /// The names that it uses.
    pub names: &'a [NameId],
    /// The rest, in its kind's own encoding.
    pub payload: &'a [u8],
}

pub(crate) struct Block {
    pub summary: RecordSummary,
    pub payload: Vec<u8>,
    last_start_ns: u64,
}

impl Block {
    fn is_full(&self) -> bool {
        self.summary.block.records >= BLOCK_RECORDS as u64 || self.payload.len() >= BLOCK_BYTES
    }
}

/// Packets that wait to be written.
#[derive(Default)]
pub(crate) struct Backlog {
    blocks: BTreeMap<(RecordKind, ProcessId), Vec<Block>>,
    pub bytes: usize,
}

impl Backlog {
    pub fn add(&mut self, packet: &Packet<'_>) {
        let blocks = (self.blocks.entry((packet.kind, packet.process))).or_default();
        let mut block = (blocks.pop_if(|block| !block.is_full())).unwrap_or_else(|| Block {
            summary: RecordSummary::empty(packet.kind, packet.process),
            payload: Vec::new(),
            last_start_ns: 0,
        });
        (block.summary).add(Some(packet.start_ns), packet.names.iter().copied());
        let expected = std::mem::replace(&mut block.last_start_ns, packet.start_ns);
        let (before, out) = (block.payload.len(), &mut block.payload);
        out.number(packet.tid);
        out.number(difference(packet.start_ns, expected));
        out.number(packet.end_ns.saturating_sub(packet.start_ns));
        out.list(packet.names, |out, name| out.number(name.0));
        out.bytes(packet.payload);
        self.bytes += out.len() - before;
        blocks.push(block);
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.values().flatten()
    }
}

pub(super) fn decode(
    place: &Placement<'_>,
    payload: &[u8],
    mut take: impl FnMut(&Packet<'_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let (mut from, mut stored_start_ns) = (Cursor::new(payload), 0);
    for _ in 0..place.summary.block.records {
        let tid = from.number()?;
        stored_start_ns = apply(from.number()?, stored_start_ns);
        let duration_ns = from.number()?;
        let start_ns = place.start_ns(stored_start_ns, duration_ns)?;
        take(&Packet {
            kind: place.summary.block.kind,
            process: place.process,
            tid,
            start_ns,
            end_ns: start_ns + duration_ns,
            names: &from.list(|from| place.name(from.number()?))?,
            payload: from.bytes()?,
        })?;
    }
    Ok(())
}
