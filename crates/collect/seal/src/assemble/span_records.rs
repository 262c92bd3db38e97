//! Turning one segment's span records into spans and packets.

use std::io;

use wakeline_model::{NameId, RecordKind, Span, SpanId, Value};
use wakeline_spool_format::{
    self as spool, Corrupt, Decoder, NameRef, Names, Nesting, Scalar, SpanRecord,
};
use wakeline_wake::Packet;

use super::segment_state::{Begun, Position, SegmentSpans, SegmentState, Stop};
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

#[inline(always)]
fn value_of(scalar: Scalar) -> Value {
    match scalar {
        Scalar::Bool(value) => Value::Bool(value),
        Scalar::Integer(value) => Value::Integer(value),
        Scalar::Float(value) => Value::Float(value),
        Scalar::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
    }
}

/// The span that a [`SpanRecord::Leave`] ends.
#[inline(always)]
fn left(spans: &mut SegmentSpans, later_spans: u32) -> Result<&mut Begun, Corrupt> {
    let id = spans.next_id.wrapping_sub(u64::from(later_spans) + 1);
    spans.own(id).ok_or(Corrupt)
}

impl Worker<'_> {
    /// Takes in records for as long as they are span records.
    #[inline(never)]
    pub(super) fn span_records(
        &mut self,
        decoder: &mut Decoder,
        state: &mut SegmentState,
    ) -> Result<(), Stop> {
        loop {
            if decoder.is_at_span_entry() && self.leaves(decoder, state) {
                self.pack_spans()?;
                continue;
            }
            let Some(record) = decoder.next_span_record()? else {
                break;
            };
            self.span_record(state, record)?;
        }
        self.follow_position(state);
        Ok(())
    }

    /// Takes in spans for as long as nothing is recorded inside them, and says whether it is time
    /// to pack. Those are the ones that come fastest, and they need no entry among the open spans.
    #[inline(never)]
    fn leaves(&mut self, decoder: &mut Decoder, state: &mut SegmentState) -> bool {
        let (Some(process), Some(context)) = (state.process, state.context) else {
            return false;
        };
        let Nesting {
            parent,
            depth,
            round,
        } = state.spans.position.nesting;
        let mut span = Span {
            parent: (parent != 0).then_some(SpanId(parent)),
            process,
            tid: context.tid,
            depth,
            round,
            ..Span::default()
        };
        let (names, block) = (&state.spans.names[..], self.own.spans.of(process));
        let attributes = &mut state.spans.leaf_attributes;
        let (mut ahead, mut id) = (decoder.clone(), state.spans.next_id);
        let (mut details, mut is_full) = (0, false);
        while !is_full {
            attributes.clear();
            let add = |key, value| attributes.push((key, value_of(value)));
            let Some((name, [start, end])) = ahead.next_leaf_span(id, names, add) else {
                break;
            };
            (span.id, span.name, span.start_ns) = (SpanId(id), name, self.timeline.ns(start));
            span.duration_ns = Some(self.timeline.ns(end).saturating_sub(span.start_ns));
            is_full = block.push(&span, attributes.iter().map(|(key, value)| (*key, value)));
            (id, details) = (id + 1, details + 1 + attributes.len() as u64);
        }
        (*decoder, state.spans.next_id) = (ahead, id);
        self.counts.count(spool::RecordKind::SpanDetail, details);
        is_full || self.own.spans.has_too_many_blocks()
    }

    /// Has the time of the records that follow charged to the span that the segment is in.
    pub(super) fn follow_position(&mut self, state: &SegmentState) {
        let Position { nesting, name } = state.spans.position;
        self.own.time.enter(name, nesting.round);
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
                let begun = state.spans.own(state.spans.next_id - 1);
                begun.ok_or(Corrupt)?.pieces.beginning = None;
            }
            SpanRecord::Leave { later_spans, .. } => {
                let begun = left(&mut state.spans, later_spans)?;
                begun.has_ended = true;
                state.spans.position = begun.outer;
                state.spans.trim();
            }
            SpanRecord::Close { .. } => {}
            SpanRecord::Attribute { key, .. } => _ = self.name(state, key)?,
            SpanRecord::Packet { mut names, .. } => {
                names.try_for_each(|name| self.name(state, name).map(drop))?;
            }
        }
        self.follow_position(state);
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
                state.spans.position = self.begin(state, (nesting, 0, true), name, None, ticks)?;
            }
            SpanRecord::Open {
                nesting,
                parent_space,
                entered,
                name,
                clock,
                time,
            } => {
                let inside =
                    self.begin(state, (nesting, parent_space, entered), name, clock, time)?;
                if entered {
                    state.spans.position = inside;
                }
            }
            SpanRecord::Leave { later_spans, ticks } => {
                let begun = left(&mut state.spans, later_spans)?;
                begun.pieces.ending = Some(self.ending(ticks, 0, false));
                self.end(begun)?;
                state.spans.position = begun.outer;
                state.spans.trim();
            }
            SpanRecord::Close {
                span,
                attributes,
                has_moved,
                time,
            } => {
                let ending = Some(self.ending(time, attributes, has_moved));
                match state.spans.own(span) {
                    Some(begun) => {
                        begun.pieces.ending = ending;
                        self.end(begun)?;
                        state.spans.trim();
                    }
                    None => self.amend(span, |pieces| pieces.ending = ending)?,
                }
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
                match state.spans.own(span) {
                    Some(begun) => begun.pieces.attributes.push(attribute),
                    None => self.amend(span, |pieces| pieces.attributes.push(attribute))?,
                }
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
        (nesting, parent_space, is_entered): (Nesting, u32, bool),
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
        let begun = state.spans.begin();
        begun.pieces.beginning = Some(Beginning {
            parent: nesting.parent,
            parent_space,
            process: process.0,
            tid,
            name: name.0,
            start_ns,
            is_entered,
            depth: nesting.depth,
            round: nesting.round,
            clock: clock.map(|name| name.0),
        });
        let inside = Nesting {
            parent: begun.id,
            depth: nesting.depth.saturating_add(1),
            round: nesting.round,
        };
        Ok(Position {
            nesting: inside,
            name: Some(name),
        })
    }

    #[inline(always)]
    fn ending(&mut self, time: u64, attributes: u32, has_moved: bool) -> Ending {
        self.counts.count(spool::RecordKind::SpanDetail, 1);
        Ending {
            time,
            ns: self.timeline.ns(time),
            attributes,
            has_moved,
        }
    }

    /// Takes in a span of which the segment has no more to say.
    #[inline(always)]
    fn end(&mut self, begun: &mut Begun) -> io::Result<()> {
        begun.has_ended = true;
        let pieces = &mut begun.pieces;
        let Some(span) = pieces.bare_span(begun.id).filter(|_| pieces.is_whole()) else {
            return self.amend(begun.id, |all| *all = std::mem::take(pieces));
        };
        let attributes = (pieces.attributes.iter()).map(|it| (NameId(it.key), &it.value));
        let is_full = self.own.spans.push(&span, attributes);
        pieces.attributes.clear();
        if is_full { self.pack_spans() } else { Ok(()) }
    }

    /// Adds pieces to a span that other segments have the rest of.
    #[cold]
    fn amend(&mut self, id: u64, add: impl FnOnce(&mut Pieces)) -> io::Result<()> {
        let mut pieces = Pieces::default();
        add(&mut pieces);
        let whole = self.shared().open_spans.add(id, pieces);
        whole.map_or(Ok(()), |span| self.push_span(&span))
    }

    /// Takes in the spans that a segment began and did not end.
    pub(super) fn settle(&mut self, spans: &mut SegmentSpans) -> io::Result<()> {
        self.own.time.enter(None, None);
        let open = spans.begun[..spans.open].iter_mut();
        (open.filter(|it| !it.has_ended)).try_for_each(|begun| self.end(begun))
    }

    pub(super) fn push_span(&mut self, span: &Span) -> io::Result<()> {
        let attributes = span.attributes.iter().map(|it| (it.key, &it.value));
        let is_full = self.own.spans.push(span, attributes);
        if is_full { self.pack_spans() } else { Ok(()) }
    }

    #[inline(never)]
    pub(super) fn pack_spans(&mut self) -> io::Result<()> {
        let spans = self.own.spans.pack(&mut self.own.packer)?;
        self.counts.count(spool::RecordKind::Span, spans);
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
