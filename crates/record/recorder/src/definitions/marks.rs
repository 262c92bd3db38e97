//! Writing spans and packets, with the names and the position that they need.

use wakeline_spool_format::{DropCause, Full, NameRef, Nesting, RecordKind, Scalar};

use super::Output;
use crate::span_stack::MOVED;
use crate::table::{Name, token};
use crate::{clock, thread};

impl Output {
    #[inline(always)]
    fn known_name(&self, wanted: u64) -> Option<u32> {
        self.names.get(wanted, &self.segment)
    }

    /// The result must be encoded next, or the segment closed.
    fn name<'a>(&mut self, name: Name<'a>) -> NameRef<'a> {
        if let Some(id) = self.known_name(name.key()) {
            return NameRef::Known(id);
        }
        (self.names).set(name.key(), self.next_name, &self.segment);
        self.next_name += 1;
        NameRef::New(name.bytes())
    }

    /// Moves the segment's position to the thread's.
    #[inline(always)]
    pub(super) fn follow_thread(&mut self) -> Result<(), Full> {
        let spans = &thread::current().spans;
        spans.refresh();
        let frame = spans.innermost();
        let link = frame.map(|frame| frame.link.get()).unwrap_or_default();
        if link.token != self.position {
            let name = frame.map(|frame| self.name(frame.name()));
            self.segment.encoder.within(link.inside(), name)?;
            self.position = link.token;
        }
        Ok(())
    }

    /// Whether the segment is the calling thread's, and its position the thread's.
    #[inline(always)]
    fn is_in_step(&self) -> bool {
        let thread = thread::current();
        thread.is(self.author) && thread.spans.position() == self.position
    }

    /// Publishes the span that was just encoded, and returns its token.
    #[inline(always)]
    fn begun(&mut self, entered: bool) -> u64 {
        let token = token::new(self.author.epoch(), self.segment.spans.end);
        self.segment.spans.end += 1;
        if entered {
            self.position = token;
        }
        self.segment.publish_one(RecordKind::Span);
        token
    }

    /// Begins a span inside the thread's innermost, and returns its token.
    #[inline(always)]
    pub fn enter(&mut self, name: &Name) -> Result<u64, DropCause> {
        if self.is_in_step()
            && let Some(id) = self.known_name(name.key())
            && (self
                .segment
                .encoder
                .enter(NameRef::Known(id), clock::ticks()))
            .is_ok()
        {
            return Ok(self.begun(true));
        }
        self.enter_slowly(name)
    }

    #[cold]
    fn enter_slowly(&mut self, name: &Name) -> Result<u64, DropCause> {
        self.write(|output| {
            let name = output.name(*name);
            output.segment.encoder.enter(name, clock::ticks())?;
            Ok(output.begun(true))
        })
    }

    /// Begins a span now, or at a time on another clock, and returns its token.
    pub fn open(
        &mut self,
        nesting: (Nesting, u32),
        entered: bool,
        name: Name,
        start: Option<(Name, u64)>,
    ) -> Result<u64, DropCause> {
        self.write(|output| {
            let name = output.name(name);
            let other_clock = start.map(|(clock, _)| output.name(clock));
            let time = start.map_or_else(clock::ticks, |(_, ns)| ns);
            (output.segment.encoder).open(nesting, entered, name, other_clock, time)?;
            Ok(output.begun(entered))
        })
    }

    /// Ends a span that the thread entered from the position `outer`.
    #[inline(always)]
    pub fn leave(
        &mut self,
        token: u64,
        outer: u64,
        attributes: u32,
        ticks: u64,
    ) -> Result<(), DropCause> {
        let (id, spans) = (token::id(token), &self.segment.spans);
        if thread::current().is(self.author)
            && spans.contains(&id)
            && outer != MOVED
            && (self
                .segment
                .encoder
                .leave((spans.end - 1 - id) as u32, ticks))
            .is_ok()
        {
            self.position = outer;
            self.segment.publish_one(RecordKind::SpanDetail);
            return Ok(());
        }
        self.close(token, attributes, outer == MOVED, ticks)
    }

    #[cold]
    pub fn close(
        &mut self,
        token: u64,
        attributes: u32,
        has_moved: bool,
        time: u64,
    ) -> Result<(), DropCause> {
        self.amending(token, |output| {
            (output.segment.encoder).close(token::id(token), attributes, has_moved, time)
        })
    }

    #[inline(always)]
    pub fn attribute(
        &mut self,
        token: u64,
        index: u32,
        key: &Name,
        value: Scalar,
    ) -> Result<(), DropCause> {
        if let Scalar::Integer(value) = value
            && thread::current().is(self.author)
            && token::is_of(token, self.author.epoch())
            && let Some(key) = self.known_name(key.key())
            && (self.segment.encoder)
                .integer_attribute(token::id(token), index, key, value)
                .is_ok()
        {
            self.segment.publish_one(RecordKind::SpanDetail);
            return Ok(());
        }
        self.amending(token, |output| {
            let key = output.name(*key);
            (output.segment.encoder).attribute(token::id(token), index, key, value)
        })
    }

    pub fn packet(
        &mut self,
        kind: RecordKind,
        ticks: [u64; 2],
        names: &[Name],
        payload: &[u8],
    ) -> Result<(), DropCause> {
        self.write(|output| {
            (output.segment.encoder).packet(kind, ticks, payload, names.len())?;
            names.iter().try_for_each(|name| {
                let name = output.name(*name);
                output.segment.encoder.name(name)
            })?;
            output.segment.publish_one(kind);
            Ok(())
        })
    }

    /// Writes nothing if another thread changed the spool meanwhile: ids mean other spans there.
    fn amending(
        &mut self,
        token: u64,
        encode: impl Fn(&mut Self) -> Result<(), Full>,
    ) -> Result<(), DropCause> {
        self.write(|output| {
            if token::is_of(token, output.author.epoch()) {
                encode(output)?;
                output.segment.publish_one(RecordKind::SpanDetail);
            }
            Ok(())
        })
    }
}
