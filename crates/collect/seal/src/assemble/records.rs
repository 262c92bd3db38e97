//! Turning one segment's marks into spans and packets.

use std::io;

use wakeline_model::{NameId, RecordKind, Span, Value};
use wakeline_spool_format::{
    self as shard, Corrupt, Decoder, Mark, NameRef, Names, Nesting, Scalar,
};
use wakeline_wake::{BLOCK_RECORDS, Packet};

use super::segment::{Scope, Stop};
use super::spans::{Beginning, Ending, NumberedAttribute, Pieces};
use super::worker::Worker;

/// The span that a segment's thread is in.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// What a span begun here gets.
    nesting: Nesting,
    pub name: Option<NameId>,
}

/// What a segment has said of spans so far.
#[derive(Default)]
pub struct Marks {
    pub position: Position,
    names: Vec<NameId>,
    first_id: u64,
    /// The spans that it began, each with the position before.
    begun: Vec<(Pieces, Position)>,
}

impl Marks {
    /// Starts afresh, once the spans that were begun have been settled.
    pub fn for_segment(self, number: u64) -> Self {
        Self {
            first_id: shard::first_span_id(number),
            begun: self.begun,
            ..Self::default()
        }
    }

    fn own(&mut self, id: u64) -> Option<&mut Pieces> {
        let begun = self.begun.get_mut(id.checked_sub(self.first_id)? as usize);
        begun.map(|(pieces, _)| pieces)
    }
}

/// The model's name for a kind of packet.
fn packet_kind(kind: shard::RecordKind) -> Result<RecordKind, Corrupt> {
    use shard::RecordKind::*;
    Ok(match kind {
        Counters => RecordKind::Counters,
        Task => RecordKind::Task,
        Tensor => RecordKind::Tensor,
        TensorData => RecordKind::TensorData,
        Scope => RecordKind::Scope,
        Io | Note | Span | SpanDetail => return Err(Corrupt),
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
    /// Takes in records for as long as they are marks.
    #[inline(never)]
    pub(super) fn marks(&mut self, decoder: &mut Decoder, scope: &mut Scope) -> Result<(), Stop> {
        while let Some(mark) = decoder.next_mark()? {
            self.mark(scope, mark)?;
        }
        Ok(())
    }

    /// Follows a mark that has been sealed already, for the names and the position that it sets.
    pub(super) fn recall(&mut self, scope: &mut Scope, mark: Mark) -> Result<(), Stop> {
        match mark {
            Mark::Within { .. } => self.mark(scope, mark)?,
            Mark::Enter { .. } | Mark::Open { .. } => {
                self.mark(scope, mark)?;
                (scope.marks.begun.last_mut()).map(|(pieces, _)| pieces.beginning.take());
            }
            Mark::Leave { later_spans, .. } => {
                let begun = scope.marks.begun.iter().nth_back(later_spans as usize);
                scope.marks.position = begun.ok_or(Corrupt)?.1;
            }
            Mark::Close { .. } => {}
            Mark::Attribute { key, .. } => _ = self.name(scope, key)?,
            Mark::Packet { mut names, .. } => {
                names.try_for_each(|name| self.name(scope, name).map(drop))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn mark(&mut self, scope: &mut Scope, mark: Mark) -> Result<(), Stop> {
        match mark {
            Mark::Within { nesting, name } => {
                let name = name.map(|name| self.name(scope, name)).transpose()?;
                scope.marks.position = Position { nesting, name };
            }
            Mark::Enter { name, ticks } => {
                let nesting = scope.marks.position.nesting;
                scope.marks.position = self.begin(scope, nesting, name, None, ticks)?;
            }
            Mark::Open {
                nesting,
                entered,
                name,
                clock,
                time,
            } => {
                let inside = self.begin(scope, nesting, name, clock, time)?;
                if entered {
                    scope.marks.position = inside;
                }
            }
            Mark::Leave { later_spans, ticks } => {
                let begun = scope.marks.begun.iter_mut().nth_back(later_spans as usize);
                let (pieces, outer) = begun.ok_or(Corrupt)?;
                pieces.ending = Some(self.ending(ticks, 0));
                scope.marks.position = *outer;
            }
            Mark::Close {
                span,
                attributes,
                time,
            } => {
                let ending = self.ending(time, attributes);
                self.amend(scope, span, |pieces| pieces.ending = Some(ending))?;
            }
            Mark::Attribute {
                span,
                index,
                key,
                value,
            } => {
                let (key, value) = (self.name(scope, key)?.0, value_of(value));
                let attribute = NumberedAttribute { index, key, value };
                self.tally.count(shard::RecordKind::SpanDetail, 1);
                self.amend(scope, span, |pieces| pieces.attributes.push(attribute))?;
            }
            Mark::Packet {
                kind,
                ticks,
                names,
                payload,
            } => self.packet(scope, kind, ticks, names, payload)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn name(&mut self, scope: &mut Scope, name: NameRef) -> Result<NameId, Corrupt> {
        let names = &mut scope.marks.names;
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
        scope: &mut Scope,
        nesting: Nesting,
        name: NameRef,
        clock: Option<NameRef>,
        time: u64,
    ) -> Result<Position, Corrupt> {
        let name = self.name(scope, name)?;
        let clock = clock.map(|clock| self.name(scope, clock)).transpose()?;
        // A time on another clock says nothing of when the process was seen. Its notes do.
        let (start_ns, seen_ns) = match clock {
            Some(_) => (time, self.timeline.latest_ns()),
            None => [self.timeline.ns(time); 2].into(),
        };
        let (process, tid) = self.author(scope, seen_ns)?;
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
        let marks = &mut scope.marks;
        let inside = Nesting {
            parent: marks.first_id + marks.begun.len() as u64,
            depth: nesting.depth.saturating_add(1),
            round: nesting.round,
        };
        let pieces = Pieces {
            beginning: Some(beginning),
            ..Pieces::default()
        };
        marks.begun.push((pieces, marks.position));
        Ok(Position {
            nesting: inside,
            name: Some(name),
        })
    }

    #[inline(always)]
    fn ending(&mut self, time: u64, attributes: u32) -> Ending {
        self.tally.count(shard::RecordKind::SpanDetail, 1);
        Ending {
            time,
            ns: self.timeline.ns(time),
            attributes,
        }
    }

    /// Adds a piece to a span of this segment or another.
    fn amend(
        &mut self,
        scope: &mut Scope,
        id: u64,
        add: impl FnOnce(&mut Pieces),
    ) -> io::Result<()> {
        if let Some(pieces) = scope.marks.own(id) {
            add(pieces);
            return Ok(());
        }
        let mut pieces = Pieces::default();
        add(&mut pieces);
        let whole = self.shared().open_spans.add(id, pieces);
        whole.map_or(Ok(()), |span| self.push_span(span))
    }

    /// Takes in the spans that a segment began, once it has no more to say of them.
    pub(super) fn settle(&mut self, marks: &mut Marks) -> io::Result<()> {
        for (id, (pieces, _)) in (marks.first_id..).zip(marks.begun.drain(..)) {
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
        (self.tally).count(shard::RecordKind::Span, spans.len() as u64);
        spans.clear();
        Ok(())
    }

    #[inline(never)]
    fn packet(
        &mut self,
        scope: &mut Scope,
        kind: shard::RecordKind,
        ticks: [u64; 2],
        names: Names,
        payload: &[u8],
    ) -> Result<(), Stop> {
        let [start_ns, end_ns] = ticks.map(|ticks| self.timeline.ns(ticks));
        let (process, tid) = self.author(scope, start_ns)?;
        let names: Result<Vec<_>, _> = names.map(|name| self.name(scope, name)).collect();
        self.own.packer.add_packet(&Packet {
            kind: packet_kind(kind)?,
            process,
            tid,
            start_ns,
            end_ns,
            names: &names?,
            payload,
        })?;
        self.tally.count(kind, 1);
        Ok(())
    }
}
