//! Reading the beginnings and ends of calls.

use super::{Corrupt, Decoder, Input, follow};
use crate::record::wire::{NO_STACK, OP_BITS, tag};
use crate::{Begin, Call, Detail, End, Exit, Layer, Op, Outcome, Record, SimpleTransfer};

#[inline(always)]
fn call_of(code: usize) -> Result<(Call, Op), Corrupt> {
    let (call, op) = (
        Call::ALL.get(code >> OP_BITS),
        Op::ALL.get(code & ((1 << OP_BITS) - 1)),
    );
    call.copied().zip(op.copied()).ok_or(Corrupt)
}

impl Input<'_> {
    #[inline(always)]
    pub(super) fn layer(&mut self) -> Result<Layer, Corrupt> {
        let layer = Layer::ALL.get(usize::from(self.byte()?));
        layer.copied().filter(|it| it.is_library()).ok_or(Corrupt)
    }

    #[inline(always)]
    fn detail(&mut self, fields: u8) -> Result<Option<Detail>, Corrupt> {
        if fields & tag::HAS_DETAIL == 0 {
            return Ok(None);
        }
        let mut numbers = [0; Detail::NUMBERS];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Detail::from_numbers(numbers).map(Some).ok_or(Corrupt)
    }
}

impl<'a> Decoder<'a> {
    /// The next call with the time and outcome of its end, if it is a read or a write in the fixed
    /// layout that did just what it began with. Otherwise nothing is read.
    #[inline(always)]
    pub fn whole_transfer(&mut self) -> Option<(Begin, u64, Outcome)> {
        let [tag::TRANSFER, .., tag::TRANSFERRED] = *self.input.0.first_chunk::<25>()? else {
            return None;
        };
        let mut ahead = self.clone();
        let begin = ahead.transfer().ok()?;
        let end = ahead.transferred().ok()?;
        self.catch_up(ahead, begin, end)
    }

    /// The same for a call in the general layout that returned, and is neither a copy nor a mapping.
    /// If it is to be `bare`, it also has no detail and no second file.
    #[inline(always)]
    pub fn plain_call(&mut self, bare: bool) -> Option<(Begin, u64, Outcome)> {
        let mut ahead = self.clone();
        let fields = ahead.input.byte().ok().filter(|it| *it >= tag::BEGIN)?;
        let refused = u8::from(bare) * (tag::HAS_DETAIL | tag::HAS_OTHER);
        // Clearing bits that are clear tells the compiler so.
        let fields = (fields & refused == 0).then_some(fields & !refused)?;
        let begin = ahead.begin(fields).ok()?;
        let fields = ahead.input.byte().ok();
        let fields = fields.filter(|it| (tag::RETURNED..tag::BEGIN).contains(it))?;
        let end = ahead.returned(fields).ok()?;
        self.catch_up(ahead, begin, end)
    }

    #[inline(always)]
    fn catch_up(&mut self, ahead: Self, begin: Begin, end: End) -> Option<(Begin, u64, Outcome)> {
        match (begin.op, end) {
            _ if begin.is_copy() => None,
            (Op::Map, _) | (_, End::Submitted(_) | End::Withdrawn | End::Entered) => None,
            (_, End::Returned { ticks, outcome }) => {
                (self.input, self.last_ticks) = (ahead.input, ahead.last_ticks);
                self.last_offset = ahead.last_offset;
                Some((begin, ticks, outcome))
            }
        }
    }

    /// The end of the call just begun, if that is the next record.
    #[inline(always)]
    pub fn end(&mut self) -> Result<Option<End>, Corrupt> {
        Ok(match self.input.0.first() {
            Some(&tag::TRANSFERRED) => Some(self.transferred()?),
            Some(tag::RETURNED..tag::BEGIN) => {
                let fields = self.input.byte()?;
                Some(self.returned(fields)?)
            }
            Some(&(tag::SUBMITTED | tag::WITHDRAWN | tag::ENTERED)) => match self.record()? {
                Some(Record::End(end)) => Some(end),
                _ => None,
            },
            _ => None,
        })
    }

    #[inline(always)]
    pub(super) fn transfer(&mut self) -> Result<Begin, Corrupt> {
        let [head, timing, offset] = self.input.words()?;
        let (call, op) = call_of(usize::from((head >> 8) as u16))?;
        let stack = (head >> 44) as u32;
        self.last_ticks = self.last_ticks.wrapping_add(u64::from(timing as u32));
        self.intended = (SimpleTransfer::offset_of(offset), Some(timing >> 32));
        Ok(Begin {
            call,
            op,
            ticks: self.last_ticks,
            file: (head >> 24) as u32 & NO_STACK,
            other_file: None,
            stack: (stack != NO_STACK).then_some(stack),
            offset: self.intended.0,
            requested: self.intended.1,
            flags: None,
            buffered_calls: 0,
            detail: None,
        })
    }

    #[inline(always)]
    pub(super) fn transferred(&mut self) -> Result<End, Corrupt> {
        let [word] = self.input.words()?;
        self.last_ticks = self.last_ticks.wrapping_add_signed(word as i64 >> 8);
        let (offset, bytes) = self.intended;
        Ok(End::Returned {
            ticks: self.last_ticks,
            outcome: Outcome {
                offset,
                bytes,
                ..Outcome::default()
            },
        })
    }

    #[inline(always)]
    fn offset(&mut self, fields: u8) -> Result<Option<u64>, Corrupt> {
        let step = self.input.optional(fields & tag::HAS_OFFSET)?;
        Ok(step.map(|step| follow(&mut self.last_offset, step)))
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, fields: u8) -> Result<Begin, Corrupt> {
        let (call, op) = call_of(self.input.small()?)?;
        Ok(Begin {
            call,
            op,
            ticks: follow(&mut self.last_ticks, self.input.number()?),
            file: self.input.small()?,
            offset: self.offset(fields)?,
            requested: self.input.optional(fields & tag::HAS_LENGTH)?,
            other_file: self.input.optional(fields & tag::HAS_OTHER)?,
            stack: self.input.optional(fields & tag::HAS_STACK)?,
            flags: self.input.optional(fields & tag::HAS_FLAGS)?,
            buffered_calls: (self.input.optional(fields & tag::HAS_BUFFERED)?).unwrap_or(0),
            detail: self.input.detail(fields)?,
        })
    }

    pub(super) fn exit(&mut self) -> Result<Record<'a>, Corrupt> {
        let (layer, fields) = (self.input.layer()?, self.input.byte()?);
        let began = follow(&mut self.last_ticks, self.input.number()?);
        let requested = self.input.optional(fields & tag::HAS_LENGTH)?;
        let ticket = self.input.optional(fields & tag::HAS_OTHER)?;
        let file = self.input.optional(fields & tag::HAS_FILE)?;
        let (detail, arguments) = (self.input.detail(fields)?, self.input.bytes()?);
        let fields = self.input.byte()?;
        let End::Returned { ticks, outcome } = self.returned(fields)? else {
            return Err(Corrupt);
        };
        Ok(Record::Exit(
            layer,
            [began, ticks],
            Exit {
                outcome,
                requested,
                detail,
                ticket,
                file,
                arguments,
            },
        ))
    }

    #[inline(always)]
    pub(super) fn returned(&mut self, fields: u8) -> Result<End, Corrupt> {
        Ok(End::Returned {
            ticks: follow(&mut self.last_ticks, self.input.number()?),
            outcome: Outcome {
                offset: self.offset(fields)?,
                bytes: self.input.optional(fields & tag::HAS_LENGTH)?,
                other_offset: self.input.optional(fields & tag::HAS_OTHER)?,
                errno: self.input.optional(fields & tag::HAS_ERRNO)?.unwrap_or(0),
                uncertain: fields & tag::IS_UNCERTAIN != 0,
            },
        })
    }
}
