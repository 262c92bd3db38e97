//! Reading each kind of [`SpanRecord`].

use super::{Corrupt, Decoder, Input, follow};
use crate::record::wire::{scalar_tag, tag};
use crate::{NameRef, Names, Nesting, RecordKind, Scalar, SpanRecord};

impl<'a> Iterator for Names<'a> {
    type Item = NameRef<'a>;

    fn next(&mut self) -> Option<NameRef<'a>> {
        self.0.name().ok()
    }
}

impl<'a> Input<'a> {
    #[inline(always)]
    fn name(&mut self) -> Result<NameRef<'a>, Corrupt> {
        Ok(match self.small::<u32>()?.checked_sub(1) {
            Some(id) => NameRef::Known(id),
            None => NameRef::New(self.bytes()?),
        })
    }

    /// Takes the next byte if it is this tag.
    #[inline(always)]
    fn tag(&mut self, tag: u8) -> Option<()> {
        self.0.strip_prefix(&[tag]).map(|rest| self.0 = rest)
    }

    /// A number that most likely has one or two bytes.
    #[inline(always)]
    fn short_number(&mut self) -> Option<u64> {
        let (number, rest) = match *self.0 {
            [low @ ..0x80, ref rest @ ..] => (low.into(), rest),
            [low, high @ ..0x80, ref rest @ ..] => {
                (u64::from(low & 0x7f) | u64::from(high) << 7, rest)
            }
            _ => return self.number().ok(),
        };
        self.0 = rest;
        Some(number)
    }

    #[inline(always)]
    fn known_name<N: Copy>(&mut self, names: &[N]) -> Option<N> {
        (names.get(usize::try_from(self.short_number()?).ok()?.wrapping_sub(1))).copied()
    }

    fn optional_name(&mut self) -> Result<Option<NameRef<'a>>, Corrupt> {
        (self.number()? != 0).then(|| self.name()).transpose()
    }

    fn names(&mut self) -> Result<Names<'a>, Corrupt> {
        let count = self.number()?;
        let all = self.0;
        (0..count).try_for_each(|_| self.name().map(drop))?;
        Ok(Names(Input(&all[..all.len() - self.0.len()])))
    }

    fn nesting(&mut self) -> Result<Nesting, Corrupt> {
        let (parent, depth, has_round) = (self.number()?, self.small()?, self.small()?);
        Ok(Nesting {
            parent,
            depth,
            round: self.optional(has_round)?,
        })
    }

    #[inline(always)]
    fn scalar(&mut self) -> Result<Scalar<'a>, Corrupt> {
        Ok(match self.number()? {
            scalar_tag::BOOL => Scalar::Bool(self.number()? != 0),
            scalar_tag::INTEGER => Scalar::Integer(follow(&mut 0, self.number()?) as i64),
            scalar_tag::FLOAT => Scalar::Float(f64::from_bits(self.number()?)),
            scalar_tag::TEXT => Scalar::Text(self.bytes()?),
            _ => return Err(Corrupt),
        })
    }
}

impl<'a> Decoder<'a> {
    /// The next record, if it is a span record. Otherwise nothing is read.
    #[inline(always)]
    pub fn next_span_record(&mut self) -> Result<Option<SpanRecord<'a>>, Corrupt> {
        if !self.is_at_span_record() {
            return Ok(None);
        }
        let first = self.input.byte()?;
        self.span_record(first).map(Some)
    }

    /// Reads a whole span at once, if that is what comes next: a [`SpanRecord::Enter`] that makes
    /// the span `id`, its attributes, and its [`SpanRecord::Leave`], all with known `names`. Gives
    /// its name and both its times. Otherwise nothing is read, whatever `attribute` was given.
    #[inline(always)]
    pub fn next_leaf_span<N: Copy>(
        &mut self,
        id: u64,
        names: &[N],
        mut attribute: impl FnMut(N, Scalar<'a>),
    ) -> Option<(N, [u64; 2])> {
        let (mut input, mut last_ticks) = (Input(self.input.0), self.last_ticks);
        input.tag(tag::ENTER)?;
        let name = input.known_name(names)?;
        let start = follow(&mut last_ticks, input.short_number()?);
        while input.tag(tag::ATTRIBUTE).is_some() {
            let (span, _index) = (input.number().ok()?, input.short_number()?);
            (span == id).then_some(())?;
            attribute(input.known_name(names)?, input.scalar().ok()?);
        }
        // No span was begun after the one that ends.
        input.0 = input.0.strip_prefix(&[tag::LEAVE, 0])?;
        let end = follow(&mut last_ticks, input.short_number()?);
        (self.input, self.last_ticks) = (input, last_ticks);
        Some((name, [start, end]))
    }

    /// Whether the next record is a [`SpanRecord::Enter`].
    #[inline(always)]
    pub fn is_at_span_entry(&self) -> bool {
        self.input.0.first() == Some(&tag::ENTER)
    }

    /// Whether the next record is a span record.
    #[inline(always)]
    pub fn is_at_span_record(&self) -> bool {
        matches!(self.input.0.first(), Some(tag::WITHIN..=tag::PACKET))
    }

    #[inline(always)]
    pub(super) fn span_record(&mut self, first: u8) -> Result<SpanRecord<'a>, Corrupt> {
        let (input, last_ticks) = (&mut self.input, &mut self.last_ticks);
        let mut ticks = |input: &mut Input| Ok(follow(last_ticks, input.number()?));
        Ok(match first {
            tag::WITHIN => SpanRecord::Within {
                nesting: input.nesting()?,
                name: input.optional_name()?,
            },
            tag::ENTER => SpanRecord::Enter {
                name: input.name()?,
                ticks: ticks(input)?,
            },
            tag::LEAVE => SpanRecord::Leave {
                later_spans: input.small()?,
                ticks: ticks(input)?,
            },
            tag::OPEN => SpanRecord::Open {
                nesting: input.nesting()?,
                parent_space: input.small()?,
                entered: input.number()? != 0,
                time: input.number()?,
                name: input.name()?,
                clock: input.optional_name()?,
            },
            tag::CLOSE => SpanRecord::Close {
                span: input.number()?,
                attributes: input.small()?,
                has_moved: input.number()? != 0,
                time: input.number()?,
            },
            tag::ATTRIBUTE => SpanRecord::Attribute {
                span: input.number()?,
                index: input.small()?,
                key: input.name()?,
                value: input.scalar()?,
            },
            tag::PACKET => SpanRecord::Packet {
                kind: *RecordKind::ALL
                    .get(input.small::<usize>()?)
                    .ok_or(Corrupt)?,
                ticks: [ticks(input)?, ticks(input)?],
                payload: input.bytes()?,
                names: input.names()?,
            },
            _ => return Err(Corrupt),
        })
    }
}
