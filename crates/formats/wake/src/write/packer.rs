//! Encoding and compressing blocks apart from the log, so that several threads can do it.

use std::io;

use wakeline_model::{RecordKind, Span, TimeSlice};

use super::refusal::{invalid, require};
use super::sink::header;
use crate::container::compression::{Compressor, FrameBreak};
use crate::container::section::{Header, Kind};
use crate::events::{BLOCK_EVENTS, EventBlock};
use crate::records::{self, BLOCK_RECORDS, Packet, SpanBlock, packets::Backlog, time};
use crate::tables::Lengths;

/// Packets are packed once this much waits.
const PACKET_BYTES: usize = 4 << 20;

/// A section that is ready to be appended.
pub(super) struct Packed {
    pub header: Header,
    pub stored: Vec<u8>,
    pub needs: Lengths,
}

/// Holds blocks until [`Writer::write_packed`](crate::Writer::write_packed), by when the entries
/// that they point at must be in the log.
pub struct Packer {
    compressor: Compressor,
    /// Kept from one block of events to the next.
    payload: Vec<u8>,
    packets: Backlog,
    pub(super) packed: Vec<Packed>,
}

impl Packer {
    /// An empty one.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            compressor: Compressor::new()?,
            payload: Vec::new(),
            packets: Backlog::default(),
            packed: Vec::new(),
        })
    }

    fn pack(
        &mut self,
        kind: Kind,
        (summary, needs): (Vec<u8>, Lengths),
        payload: &[u8],
        breaks: &[FrameBreak],
    ) -> io::Result<()> {
        let (codec, stored) = self.compressor.compress(payload, breaks)?;
        self.packed.push(Packed {
            header: header(kind, summary, codec, stored, payload.len())?,
            stored: stored.to_vec(),
            needs,
        });
        Ok(())
    }

    /// Adds events that were gathered one by one, which is faster than keeping them in a slice.
    pub fn add_events(&mut self, block: EventBlock) -> io::Result<()> {
        let events = block.summary.block.events;
        require(
            events <= BLOCK_EVENTS as u64,
            "a block was given too many events",
        )?;
        if events == 0 {
            return Ok(());
        }
        let summary = (block.summary.encode(), block.summary.needs());
        let (mut payload, mut breaks) = (std::mem::take(&mut self.payload), Vec::new());
        payload.clear();
        block.encode(&mut payload, &mut breaks);
        let packed = self.pack(Kind::EVENTS, summary, &payload, &breaks);
        self.payload = payload;
        packed
    }

    /// Adds spans of one process, in blocks of at most [`BLOCK_RECORDS`](crate::BLOCK_RECORDS).
    ///
    /// Any order is kept; they are smallest in the order of their ids. A duration that would end
    /// after `u64::MAX` is stored as ending there.
    pub fn add_spans(&mut self, mut spans: &[Span]) -> io::Result<()> {
        let owner = |span: &Span| (span.process, span.space);
        let sound = |span: &Span| owner(span) == owner(&spans[0]) && span.id.0 != 0;
        let problem = "spans written together must be of one process, and have ids";
        require(spans.iter().all(sound), problem)?;
        while let Some(first) = spans.first() {
            let mut block = SpanBlock::new(first.process, first.space);
            while let Some(span) = spans.split_off_first()
                && !block.push(span, span.attributes.iter().map(|it| (it.key, &it.value)))
            {
            }
            self.add_span_block(&mut block)?;
        }
        Ok(())
    }

    /// Adds spans that were gathered one by one, until the block was full at the latest. It is
    /// left empty, with its memory.
    pub fn add_span_block(&mut self, block: &mut SpanBlock) -> io::Result<()> {
        if block.spans() == 0 {
            return Ok(());
        }
        let summary = (block.summary.encode(), block.summary.needs());
        let (mut payload, mut breaks) = (std::mem::take(&mut self.payload), Vec::new());
        payload.clear();
        block.drain_into(&mut payload, &mut breaks);
        let packed = self.pack(Kind::SPANS, summary, &payload, &breaks);
        self.payload = payload;
        packed
    }

    /// Adds time slices of one process, whose intervals are as [`wakeline_model::interval`] gives
    /// them.
    pub fn add_time(&mut self, slices: &[TimeSlice]) -> io::Result<()> {
        let of_one_process = slices.iter().all(|it| it.process == slices[0].process);
        require(
            of_one_process,
            "slices written together must be of one process",
        )?;
        slices.chunks(BLOCK_RECORDS).try_for_each(|slices| {
            let (summary, payload) = time::encode(slices);
            self.pack(
                Kind::TIME,
                (summary.encode(), summary.needs()),
                &payload,
                &[],
            )
        })
    }

    /// Adds a packet to the open block of its kind and process.
    pub fn add_packet(&mut self, packet: &Packet<'_>) -> io::Result<()> {
        self.packets.add(packet);
        match self.packets.bytes {
            PACKET_BYTES.. => self.close_packets(),
            _ => Ok(()),
        }
    }

    /// Ends the open blocks of packets. Writing does so too.
    pub fn close_packets(&mut self) -> io::Result<()> {
        for block in std::mem::take(&mut self.packets).blocks() {
            let kind = Some(block.summary.block.kind)
                .filter(|kind| !matches!(kind, RecordKind::Span | RecordKind::Time));
            let kind = kind.and_then(records::section_of);
            let kind = kind.ok_or_else(|| invalid("records of that kind are not packets"))?;
            let summary = (block.summary.encode(), block.summary.needs());
            self.pack(kind, summary, &block.payload, &[])?;
        }
        Ok(())
    }
}
