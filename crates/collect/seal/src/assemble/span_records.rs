//! Turning one segment's span records into spans and packets.

use std::io;

use wakeline_model::{NameId, RecordKind, Span, Value};
use wakeline_spool_format::{
    self as spool, Corrupt, Decoder, NameRef, Names, Nesting, Scalar, SpanRecord,
};
use wakeline_wake::{BLOCK_RECORDS, Packet};

use super::segment_state::{Position, SegmentSpans, SegmentState, Stop};
use super::spans::{Beginning, Ending, NumberedAttribute, Pieces};
use super::worker::Worker;

/// The model's name for a kind of packet.
fn packet_kind(kind: spool::RecordKind) -> Result<RecordKind, Corrupt> {
    use spool::RecordKind::*;
    Ok(match kind {
        Counters => RecordKind::Counters,
        Task => RecordKind::Task,
        Tensor => RecordKind::Tensor,
        TensorData => RecordKind::TensorData,
        Scope => RecordKind::Scope,
        Io | ProcessEvent | Span | SpanDetail => return Err(Corrupt),
    })
}

fn value_of(scalar: Scalar) -> Value {
    match scalar {
        Scalar::Bool(value) => Value::Bool(value),
        Scalar::Integer(value) => Value::Integer(value),
        Scalar::Float(value) => Value::Float(value),
        Scalar::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
    }
}

impl Worker<'_> {
    /// Takes in records for as long as they are span records.
    #[inline(never)]
    pub(super) fn span_records(
        &mut self,
        decoder: &mut Decoder,
        state: &mut SegmentState,
    ) -> Result<(), Stop> {
        while let Some(record) = decoder.next_span_record()? {
            self.span_record(state, record)?;
        }
        Ok(())
    }

    /// Follows a span record that has been sealed already, for the names and the position that it sets.
    pub(super) fn recall(
        &mut self,
        state: &mut SegmentState,
        record: SpanRecord,
    ) -> Result<(), Stop> {
        match record {
            SpanRecord::Within { .. } => self.span_record(state, record)?,
            SpanRecord::Enter { .. } | SpanRecord::Open { .. } => {
                self.span_record(state, record)?;
                (state.spans.begun.last_mut()).map(|(pieces, _)| pieces.beginning.take());
            }
            SpanRecord::Leave { later_spans, .. } => {
                let begun = state.spans.begun.iter().nth_back(later_spans as usize);
                state.spans.position = begun.ok_or(Corrupt)?.1;
            }
            SpanRecord::Close { .. } => {}
            SpanRecord::Attribute { key, .. } => _ = self.name(state, key)?,
            SpanRecord::Packet { mut names, .. } => {
                names.try_for_each(|name| self.name(state, name).map(drop))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn span_record(&mut self, state: &mut SegmentState, record: SpanRecord) -> Result<(), Stop> {
        match record {
            SpanRecord::Within { nesting, name } => {
                let name = name.map(|name| self.name(state, name)).transpose()?;
                state.spans.position = Position { nesting, name };
            }
            SpanRecord::Enter { name, ticks } => {
                let nesting = state.spans.position.nesting;
                state.spans.position = self.begin(state, nesting, name, None, ticks)?;
            }
            SpanRecord::Open {
                nesting,
                entered,
                name,
                clock,
                time,
            } => {
                let inside = self.begin(state, nesting, name, clock, time)?;
                if entered {
                    state.spans.position = inside;
                }
            }
            SpanRecord::Leave { later_spans, ticks } => {
                let begun = state.spans.begun.iter_mut().nth_back(later_spans as usize);
                let (pieces, outer) = begun.ok_or(Corrupt)?;
                pieces.ending = Some(self.ending(ticks, 0));
                state.spans.position = *outer;
            }
            SpanRecord::Close {
                span,
                attributes,
                time,
            } => {
                let ending = self.ending(time, attributes);
                self.amend(state, span, |pieces| pieces.ending = Some(ending))?;
            }
            SpanRecord::Attribute {
                span,
                index,
                key,
                value,
            } => {
                let (key, value) = (self.name(state, key)?.0, value_of(value));
                let attribute = NumberedAttribute { index, key, value };
                self.counts.count(spool::RecordKind::SpanDetail, 1);
                self.amend(state, span, |pieces| pieces.attributes.push(attribute))?;
            }
            SpanRecord::Packet {
                kind,
                ticks,
                names,
                payload,
            } => self.packet(state, kind, ticks, names, payload)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn name(&mut self, state: &mut SegmentState, name: NameRef) -> Result<NameId, Corrupt> {
        let names = &mut state.spans.names;
        match name {
            NameRef::Known(id) => names.get(id as usize).copied().ok_or(Corrupt),
            NameRef::New(text) => {
                let id = self.shared().tables.name(&String::from_utf8_lossy(text));
                names.push(id);
                Ok(id)
            }
        }
    }

    /// Begins the segment's next span, and returns the position inside it.
    #[inline(always)]
    fn begin(
        &mut self,
        state: &mut SegmentState,
        nesting: Nesting,
        name: NameRef,
        clock: Option<NameRef>,
        time: u64,
    ) -> Result<Position, Corrupt> {
        let name = self.name(state, name)?;
        let clock = clock.map(|clock| self.name(state, clock)).transpose()?;
        // A time on another clock says nothing of when the process was seen. Its process events do.
        let (start_ns, seen_ns) = match clock {
            Some(_) => (time, self.timeline.latest_ns()),
            None => [self.timeline.ns(time); 2].into(),
        };
        let (process, tid) = self.author(state, seen_ns)?;
        let beginning = Beginning {
            parent: nesting.parent,
            process: process.0,
            tid,
            name: name.0,
            start_ns,
            depth: nesting.depth,
            round: nesting.round,
            clock: clock.map(|name| name.0),
        };
        let spans = &mut state.spans;
        let inside = Nesting {
            parent: spans.first_id + spans.begun.len() as u64,
            depth: nesting.depth.saturating_add(1),
            round: nesting.round,
        };
        let pieces = Pieces {
            beginning: Some(beginning),
            ..Pieces::default()
        };
        spans.begun.push((pieces, spans.position));
        Ok(Position {
            nesting: inside,
            name: Some(name),
        })
    }

    #[inline(always)]
    fn ending(&mut self, time: u64, attributes: u32) -> Ending {
        self.counts.count(spool::RecordKind::SpanDetail, 1);
        Ending {
            time,
            ns: self.timeline.ns(time),
            attributes,
        }
    }

    /// Adds a piece to a span of this segment or another.
    fn amend(
        &mut self,
        state: &mut SegmentState,
        id: u64,
        add: impl FnOnce(&mut Pieces),
    ) -> io::Result<()> {
        if let Some(pieces) = state.spans.own(id) {
            add(pieces);
            return Ok(());
        }
        let mut pieces = Pieces::default();
        add(&mut pieces);
        let whole = self.shared().open_spans.add(id, pieces);
        whole.map_or(Ok(()), |span| self.push_span(span))
    }

    /// Takes in the spans that a segment began, once it has no more to say of them.
    pub(super) fn settle(&mut self, spans: &mut SegmentSpans) -> io::Result<()> {
        for (id, (pieces, _)) in (spans.first_id..).zip(spans.begun.drain(..)) {
            let whole = match pieces.is_whole() {
                true => pieces.into_span(id),
                false => self.shared().open_spans.add(id, pieces),
            };
            if let Some(span) = whole {
                self.push_span(span)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn push_span(&mut self, span: Span) -> io::Result<()> {
        self.own.spans.push(span);
        match self.own.spans.len() {
            BLOCK_RECORDS => self.pack_spans(),
            _ => Ok(()),
        }
    }

    pub(super) fn pack_spans(&mut self) -> io::Result<()> {
        let spans = &mut self.own.spans;
        if !spans.is_sorted_by_key(|span| span.process) {
            spans.sort_by_key(|span| span.process);
        }
        for block in spans.chunk_by(|a, b| a.process == b.process) {
            self.own.packer.add_spans(block)?;
        }
        (self.counts).count(spool::RecordKind::Span, spans.len() as u64);
        spans.clear();
        Ok(())
    }

    #[inline(never)]
    fn packet(
        &mut self,
        state: &mut SegmentState,
        kind: spool::RecordKind,
        ticks: [u64; 2],
        names: Names,
        payload: &[u8],
    ) -> Result<(), Stop> {
        let [start_ns, end_ns] = ticks.map(|ticks| self.timeline.ns(ticks));
        let (process, tid) = self.author(state, start_ns)?;
        let names: Result<Vec<_>, _> = names.map(|name| self.name(state, name)).collect();
        self.own.packer.add_packet(&Packet {
            kind: packet_kind(kind)?,
            process,
            tid,
            start_ns,
            end_ns,
            names: &names?,
            payload,
        })?;
        self.counts.count(kind, 1);
        Ok(())
    }
}
