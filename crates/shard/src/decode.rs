//! Reading a segment's records. The bytes are untrusted: a traced program can scribble on them.

mod marks;

pub use marks::Names;

use crate::record::wire::{NO_STACK, OP_BITS, frame_tag, tag};
use crate::record::{DETAIL_NUMBERS, Detail};
use crate::{
    Begin, Call, Cause, CodePoints, Context, End, Launch, Module, Note, Op, Outcome, Place,
    ProcessKey, PythonCode, Record, Unseen,
};

/// The bytes are not a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corrupt;

#[derive(Clone, Debug)]
struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    #[inline(always)]
    fn byte(&mut self) -> Result<u8, Corrupt> {
        self.0.split_off_first().copied().ok_or(Corrupt)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<u64, Corrupt> {
        let (mut value, mut shift) = (0, 0);
        while shift < 64 {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
            shift += 7;
        }
        Err(Corrupt)
    }

    #[inline(always)]
    fn small<T: TryFrom<u64>>(&mut self) -> Result<T, Corrupt> {
        self.number()?.try_into().map_err(|_| Corrupt)
    }

    #[inline(always)]
    fn optional<T: TryFrom<u64>>(&mut self, present: u8) -> Result<Option<T>, Corrupt> {
        if present == 0 {
            return Ok(None);
        }
        self.small().map(Some)
    }

    #[inline(always)]
    fn words<const N: usize>(&mut self) -> Result<[u64; N], Corrupt> {
        let (words, _) = self.0.split_off(..8 * N).ok_or(Corrupt)?.as_chunks();
        Ok(core::array::from_fn(|index| {
            u64::from_le_bytes(words[index])
        }))
    }

    fn bytes(&mut self) -> Result<&'a [u8], Corrupt> {
        let length: usize = self.small()?;
        self.0.split_off(..length).ok_or(Corrupt)
    }

    #[inline(always)]
    fn detail(&mut self) -> Result<Detail, Corrupt> {
        let mut numbers = [0; DETAIL_NUMBERS];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Detail::from_numbers(numbers).ok_or(Corrupt)
    }

    fn code_points(&mut self) -> Result<CodePoints<'a>, Corrupt> {
        match (self.small()?, self.bytes()?) {
            (width @ (1 | 2 | 4), bytes) => Ok(CodePoints { width, bytes }),
            _ => Err(Corrupt),
        }
    }
}

/// The frames of a stack record.
#[derive(Clone, Debug)]
pub struct Frames<'a>(Input<'a>);

impl Iterator for Frames<'_> {
    type Item = Place;

    fn next(&mut self) -> Option<Place> {
        let module = self.0.number().ok()?.checked_sub(frame_tag::FIRST_MODULE);
        Some(Place {
            module: module.map(|module| module as u32),
            address: self.0.number().ok()?,
        })
    }
}

#[inline(always)]
fn call_of(code: usize) -> Result<(Call, Op), Corrupt> {
    let (call, op) = (
        Call::ALL.get(code >> OP_BITS),
        Op::ALL.get(code & ((1 << OP_BITS) - 1)),
    );
    call.copied().zip(op.copied()).ok_or(Corrupt)
}

/// Undoes the encoder's step from `last`.
#[inline(always)]
fn follow(last: &mut u64, step: u64) -> u64 {
    *last = last.wrapping_add((step >> 1) ^ (step & 1).wrapping_neg());
    *last
}

/// The read position in a segment.
#[derive(Clone)]
pub struct Decoder<'a> {
    input: Input<'a>,
    last_ticks: u64,
    last_offset: u64,
    /// The offset and length of the call begun last.
    intended: (Option<u64>, Option<u64>),
}

impl<'a> Decoder<'a> {
    /// Reads `bytes`. If they start later than a segment's first record, the times and offsets of
    /// calls are meaningless; the other records are right.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            input: Input(bytes),
            last_ticks: 0,
            last_offset: 0,
            intended: (None, None),
        }
    }

    /// The bytes that have not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.input.0
    }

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
    #[inline(always)]
    pub fn plain_call(&mut self) -> Option<(Begin, u64, Outcome)> {
        let mut ahead = self.clone();
        let fields = ahead.input.byte().ok().filter(|it| *it >= tag::BEGIN)?;
        let begin = ahead.begin(fields).ok()?;
        let fields = ahead.input.byte().ok();
        let fields = fields.filter(|it| (tag::RETURNED..tag::BEGIN).contains(it))?;
        let end = ahead.returned(fields).ok()?;
        self.catch_up(ahead, begin, end)
    }

    #[inline(always)]
    fn catch_up(&mut self, ahead: Self, begin: Begin, end: End) -> Option<(Begin, u64, Outcome)> {
        match (begin.op, end) {
            (Op::Copy | Op::Map, _) | (_, End::Submitted(_) | End::Withdrawn) => None,
            (_, End::Returned { ticks, outcome }) => {
                (self.input, self.last_ticks) = (ahead.input, ahead.last_ticks);
                self.last_offset = ahead.last_offset;
                Some((begin, ticks, outcome))
            }
        }
    }

    /// The next record, or `None` at the end.
    #[inline(always)]
    pub fn record(&mut self) -> Result<Option<Record<'a>>, Corrupt> {
        let first = match self.input.0.first() {
            None => return Ok(None),
            Some(&tag::TRANSFER) => return Ok(Some(Record::Begin(self.transfer()?))),
            Some(&tag::TRANSFERRED) => return Ok(Some(Record::End(self.transferred()?))),
            Some(_) => self.input.byte()?,
        };
        Ok(Some(match first {
            tag::BEGIN.. => {
                let begin = self.begin(first)?;
                self.intended = (begin.offset, begin.requested);
                Record::Begin(begin)
            }
            tag::RETURNED.. => Record::End(self.returned(first)?),
            tag::WITHIN..=tag::PACKET => Record::Mark(self.mark(first)?),
            _ => self.rare(first)?,
        }))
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
            Some(&(tag::SUBMITTED | tag::WITHDRAWN)) => match self.record()? {
                Some(Record::End(end)) => Some(end),
                _ => None,
            },
            _ => None,
        })
    }

    #[inline(always)]
    fn transfer(&mut self) -> Result<Begin, Corrupt> {
        let [head, timing, offset] = self.input.words()?;
        let (call, op) = call_of(usize::from((head >> 8) as u16))?;
        let stack = (head >> 44) as u32;
        self.last_ticks = self.last_ticks.wrapping_add(u64::from(timing as u32));
        self.intended = (Some(offset), Some(timing >> 32));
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
    fn transferred(&mut self) -> Result<End, Corrupt> {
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
    fn begin(&mut self, fields: u8) -> Result<Begin, Corrupt> {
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
            detail: match fields & tag::HAS_DETAIL {
                0 => None,
                _ => Some(self.input.detail()?),
            },
        })
    }

    #[inline(always)]
    fn returned(&mut self, fields: u8) -> Result<End, Corrupt> {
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

    fn rare(&mut self, first: u8) -> Result<Record<'a>, Corrupt> {
        let input = &mut self.input;
        Ok(match first {
            tag::CONTEXT => Record::Context(Context {
                process: ProcessKey {
                    pid: input.small()?,
                    birth: input.number()?,
                },
                tid: input.small()?,
            }),
            tag::CAUSE => Record::Cause(Cause::unpack(input.number()?)),
            tag::FILE => Record::File(input.bytes()?),
            tag::MODULE => Record::Module(Module {
                stamp: match input.number()? {
                    0 => None,
                    _ => Some([input.number()?, input.number()?, input.number()?]),
                },
                path: input.bytes()?,
                build_id: input.bytes()?,
            }),
            tag::PYTHON_CODE => Record::PythonCode(PythonCode {
                file: input.code_points()?,
                function: input.code_points()?,
            }),
            tag::STACK => stack(input)?,
            tag::SUBMITTED => Record::End(End::Submitted(input.number()?)),
            tag::WITHDRAWN => Record::End(End::Withdrawn),
            _ => Record::Note(input.number()?, note(first, input)?),
        })
    }
}

fn stack<'a>(input: &mut Input<'a>) -> Result<Record<'a>, Corrupt> {
    let all = input.0;
    loop {
        let length = all.len() - input.0.len();
        match input.number()? {
            last @ (frame_tag::WHOLE | frame_tag::CUT) => {
                return Ok(Record::Stack {
                    frames: Frames(Input(&all[..length])),
                    cut: last == frame_tag::CUT,
                });
            }
            _ => input.number()?,
        };
    }
}

fn note<'a>(first: u8, input: &mut Input<'a>) -> Result<Note<'a>, Corrupt> {
    Ok(match first {
        tag::STARTED => Note::Started {
            parent: input.small()?,
            program: input.bytes()?,
            arguments: input.bytes()?,
        },
        tag::FORKED => Note::Forked {
            parent: input.small()?,
        },
        tag::LAUNCHED => Note::Launched(Launch {
            pid: input.small()?,
            program: input.bytes()?,
            search_path: input.bytes()?,
            arguments: input.bytes()?,
        }),
        tag::LAUNCH_FAILED => Note::LaunchFailed,
        tag::EXITING => Note::Exiting(input.small()?),
        tag::REAPED => Note::Reaped {
            pid: input.small()?,
            status: input.small()?,
        },
        tag::UNSEEN => Note::Unseen(*Unseen::ALL.get(input.small::<usize>()?).ok_or(Corrupt)?),
        tag::RANKED => Note::Ranked {
            rank: input.small()?,
            size: input.small()?,
        },
        tag::ADDRESSES => Note::Addresses {
            owned: input.number()? != 0,
            keys: input.bytes()?,
        },
        tag::ROOT_CLOCK => Note::RootClock {
            unix_ns: input.number()?,
            since_ticks: input.number()?,
        },
        tag::COMPLETED => Note::Completed {
            ticket: input.number()?,
            result: input.number()? as i64,
        },
        _ => return Err(Corrupt),
    })
}
