//! Appending each kind of [`SpanRecord`](crate::SpanRecord).

use super::{Encoder, Full, MAX_NUMBER_BYTES, step};
use crate::record::wire::{scalar_tag, tag};
use crate::{NameRef, Nesting, RecordKind, Scalar};

/// The room for either end of a span whose name the segment knows.
const MAX_STEP_BYTES: usize = 1 + 2 * MAX_NUMBER_BYTES;

impl Encoder {
    #[inline(always)]
    fn timed(&mut self, tag: u8, number: u64, ticks: u64) -> Result<(), Full> {
        let mut cursor = self.reserve(MAX_STEP_BYTES)?;
        // SAFETY: a tag below 128 takes one byte, and room for it and two numbers was reserved.
        unsafe {
            cursor.number(tag.into());
            cursor.number(number);
            cursor.number(step(&mut self.last_ticks, ticks));
        }
        self.advance(cursor);
        Ok(())
    }

    /// Appends one of the names that the record just begun has announced.
    pub fn name(&mut self, name: NameRef) -> Result<(), Full> {
        match name {
            NameRef::Known(id) => self.numbers(&[u64::from(id) + 1]),
            NameRef::New(text) => self.numbers(&[0]).and_then(|()| self.bytes(text)),
        }
    }

    fn optional_name(&mut self, name: Option<NameRef>) -> Result<(), Full> {
        self.numbers(&[name.is_some().into()])?;
        name.map_or(Ok(()), |name| self.name(name))
    }

    fn nesting(&mut self, tag: u8, nesting: Nesting) -> Result<(), Full> {
        let (depth, has_round) = (nesting.depth.into(), nesting.round.is_some().into());
        self.numbers(&[tag.into(), nesting.parent, depth, has_round])?;
        self.numbers(nesting.round.as_slice())
    }

    /// See [`SpanRecord::Within`](crate::SpanRecord::Within).
    pub fn within(&mut self, nesting: Nesting, name: Option<NameRef>) -> Result<(), Full> {
        self.nesting(tag::WITHIN, nesting)?;
        self.optional_name(name)
    }

    /// See [`SpanRecord::Enter`](crate::SpanRecord::Enter).
    #[inline(always)]
    pub fn enter(&mut self, name: NameRef, ticks: u64) -> Result<(), Full> {
        match name {
            NameRef::Known(id) => self.timed(tag::ENTER, u64::from(id) + 1, ticks),
            NameRef::New(_) => {
                self.numbers(&[tag::ENTER.into()])?;
                self.name(name)?;
                let step = step(&mut self.last_ticks, ticks);
                self.numbers(&[step])
            }
        }
    }

    /// See [`SpanRecord::Leave`](crate::SpanRecord::Leave).
    #[inline(always)]
    pub fn leave(&mut self, later_spans: u32, ticks: u64) -> Result<(), Full> {
        self.timed(tag::LEAVE, later_spans.into(), ticks)
    }

    /// See [`SpanRecord::Open`](crate::SpanRecord::Open).
    pub fn open(
        &mut self,
        (nesting, parent_space): (Nesting, u32),
        entered: bool,
        name: NameRef,
        clock: Option<NameRef>,
        time: u64,
    ) -> Result<(), Full> {
        self.nesting(tag::OPEN, nesting)?;
        self.numbers(&[parent_space.into(), entered.into(), time])?;
        self.name(name)?;
        self.optional_name(clock)
    }

    /// See [`SpanRecord::Close`](crate::SpanRecord::Close).
    pub fn close(
        &mut self,
        span: u64,
        attributes: u32,
        has_moved: bool,
        time: u64,
    ) -> Result<(), Full> {
        self.numbers(&[
            tag::CLOSE.into(),
            span,
            attributes.into(),
            has_moved.into(),
            time,
        ])
    }

    /// See [`SpanRecord::Attribute`](crate::SpanRecord::Attribute).
    pub fn attribute(
        &mut self,
        span: u64,
        index: u32,
        key: NameRef,
        value: Scalar,
    ) -> Result<(), Full> {
        self.numbers(&[tag::ATTRIBUTE.into(), span, index.into()])?;
        self.name(key)?;
        match value {
            Scalar::Bool(value) => self.numbers(&[scalar_tag::BOOL, value.into()]),
            Scalar::Integer(value) => {
                self.numbers(&[scalar_tag::INTEGER, step(&mut 0, value as u64)])
            }
            Scalar::Float(value) => self.numbers(&[scalar_tag::FLOAT, value.to_bits()]),
            Scalar::Text(text) => {
                (self.numbers(&[scalar_tag::TEXT])).and_then(|()| self.bytes(text))
            }
        }
    }

    /// The same, faster, for an integer under a known key. If it does not fit, nothing is written.
    #[inline(always)]
    pub fn integer_attribute(
        &mut self,
        span: u64,
        index: u32,
        key: u32,
        value: i64,
    ) -> Result<(), Full> {
        let (key, value) = (u64::from(key) + 1, step(&mut 0, value as u64));
        let tag = tag::ATTRIBUTE.into();
        self.numbers(&[tag, span, index.into(), key, scalar_tag::INTEGER, value])
    }

    /// Begins a [`SpanRecord::Packet`](crate::SpanRecord::Packet). [`Self::name`] must follow `names` times.
    pub fn packet(
        &mut self,
        kind: RecordKind,
        ticks: [u64; 2],
        payload: &[u8],
        names: usize,
    ) -> Result<(), Full> {
        let steps = ticks.map(|ticks| step(&mut self.last_ticks, ticks));
        self.numbers(&[tag::PACKET.into(), kind as u64, steps[0], steps[1]])?;
        self.bytes(payload)?;
        self.numbers(&[names as u64])
    }
}
