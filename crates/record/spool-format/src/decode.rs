//! Reading a segment's records. The bytes are untrusted: a traced program can scribble on them.

mod calls;
mod span_records;

use crate::record::wire::{Input, frame_tag, tag};
use crate::{
    ByteCounts, CodeAddress, CodePoints, Context, End, FileStatus, Frames, KernelCounts, Launch,
    Module, ParentCall, ProcessEvent, ProcessKey, Record, RuntimeCode, Sample, SampleKind, Unseen,
};

/// The bytes are not a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corrupt;

impl<'a> Input<'a> {
    #[inline(always)]
    fn byte(&mut self) -> Result<u8, Corrupt> {
        self.0.split_off_first().copied().ok_or(Corrupt)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<u64, Corrupt> {
        wakeline_varint::decode(&mut self.0).map_err(|_| Corrupt)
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

    fn moved(&mut self) -> Result<ByteCounts, Corrupt> {
        let (read, written) = (self.number()?, self.number()?);
        Ok(ByteCounts { read, written })
    }

    fn code_points(&mut self) -> Result<CodePoints<'a>, Corrupt> {
        match (self.small()?, self.bytes()?) {
            (width @ (1 | 2 | 4), bytes) => Ok(CodePoints { width, bytes }),
            _ => Err(Corrupt),
        }
    }
}

impl Iterator for Frames<'_> {
    type Item = CodeAddress;

    #[inline]
    fn next(&mut self) -> Option<CodeAddress> {
        let module = self.0.number().ok()?.checked_sub(frame_tag::FIRST_MODULE);
        Some(CodeAddress {
            module: module.map(|module| module as u32),
            address: self.0.number().ok()?,
        })
    }
}

/// Undoes the encoder's step from `last`.
#[inline(always)]
fn follow(last: &mut u64, step: u64) -> u64 {
    *last = wakeline_varint::apply(step, *last);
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
            tag::WITHIN..=tag::PACKET => Record::SpanRecord(self.span_record(first)?),
            _ => self.rare(first)?,
        }))
    }

    fn rare(&mut self, first: u8) -> Result<Record<'a>, Corrupt> {
        let input = &mut self.input;
        Ok(match first {
            tag::CONTEXT => Record::Context(Context {
                process: ProcessKey {
                    pid: input.small()?,
                    namespace: input.small()?,
                    generation: input.small()?,
                    birth: input.number()?,
                },
                tid: input.small()?,
            }),
            tag::PARENT_CALL => Record::ParentCall(
                input.layer()?,
                ParentCall::unpack(input.number()?),
                input.small::<u32>()?.checked_sub(1),
            ),
            tag::EXIT => self.exit()?,
            tag::ENTERED => Record::End(End::Entered),
            tag::FILE_STATUS => Record::FileStatus(
                input.small()?,
                FileStatus {
                    device: input.number()?,
                    inode: input.number()?,
                    birth_ns: input.number()?,
                    mount: input.number()?,
                },
            ),
            tag::FILE => Record::File(input.bytes()?),
            tag::MODULE => Record::Module(Module {
                stamp: match input.number()? {
                    0 => None,
                    _ => Some([input.number()?, input.number()?, input.number()?]),
                },
                path: input.bytes()?,
                build_id: input.bytes()?,
            }),
            tag @ (tag::PYTHON_CODE | tag::JAVA_CODE) => Record::RuntimeCode(RuntimeCode {
                is_java: tag == tag::JAVA_CODE,
                file: input.code_points()?,
                function: input.code_points()?,
            }),
            tag::STACK => stack(input)?,
            tag::SUBMITTED => Record::End(End::Submitted(input.number()?)),
            tag::WITHDRAWN => Record::End(End::Withdrawn),
            _ => Record::ProcessEvent(input.number()?, process_event(first, input)?),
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

fn process_event<'a>(first: u8, input: &mut Input<'a>) -> Result<ProcessEvent<'a>, Corrupt> {
    Ok(match first {
        tag::STARTED => ProcessEvent::Started {
            parent: input.small()?,
            program: input.bytes()?,
            arguments: input.bytes()?,
        },
        tag::FORKED => ProcessEvent::Forked {
            parent: input.small()?,
        },
        tag::SPAWNED => ProcessEvent::Spawned {
            pid: input.small()?,
        },
        tag::CROSSED => ProcessEvent::Crossed {
            outer_pid: input.small()?,
            parent: input.small()?,
            parent_namespace: input.small()?,
        },
        tag::LAUNCHED => ProcessEvent::Launched(Launch {
            pid: input.small()?,
            program: input.bytes()?,
            search_path: input.bytes()?,
            arguments: input.bytes()?,
        }),
        tag::LAUNCH_FAILED => ProcessEvent::LaunchFailed,
        tag::EXITING => ProcessEvent::Exiting(input.small()?),
        tag::REAPED => ProcessEvent::Reaped {
            pid: input.small()?,
            status: input.small()?,
        },
        tag::UNSEEN => {
            ProcessEvent::Unseen(*Unseen::ALL.get(input.small::<usize>()?).ok_or(Corrupt)?)
        }
        tag::RANKED => ProcessEvent::Ranked {
            launch: input.number()?,
            rank: input.small()?,
            size: input.small()?,
        },
        tag::ADDRESSES => ProcessEvent::Addresses {
            owned: input.number()? != 0,
            keys: input.bytes()?,
        },
        tag::ROOT_CLOCK => ProcessEvent::RootClock {
            unix_ns: input.number()?,
            since_ticks: input.number()?,
        },
        tag::LOADED => ProcessEvent::Loaded(input.moved()?),
        tag::COUNTED => ProcessEvent::Counted(KernelCounts {
            thread: input.moved()?,
            process: input.moved()?,
            includes_children: input.number()? != 0,
            discounted_reads: input.number()?,
        }),
        tag::DISCOUNTED_WRITES => ProcessEvent::DiscountedWrites(input.number()?),
        tag::SOURCE_LINE => ProcessEvent::SourceLine {
            line: input.small()?,
            file: input.bytes()?,
            text: input.bytes()?,
        },
        tag::BYPASSED => ProcessEvent::Bypassed {
            moved: input.number()?,
            path: input.bytes()?,
        },
        tag::LINKED => ProcessEvent::Linked {
            path: input.bytes()?,
            before: input.bytes()?,
            name: input.bytes()?,
        },
        tag::STRETCH_BEGAN => ProcessEvent::StretchBegan {
            stretch: input.number()?,
            path: input.bytes()?,
        },
        tag::STRETCH_ENDED => ProcessEvent::StretchEnded {
            stretch: input.number()?,
            doubted_calls: input.number()?,
        },
        tag::STRIPED => ProcessEvent::Striped {
            path: input.bytes()?,
            components: input.bytes()?,
        },
        tag::SAMPLED => ProcessEvent::Sampled(Sample {
            kind: *SampleKind::ALL
                .get(input.small::<usize>()?)
                .ok_or(Corrupt)?,
            since_ticks: input.number()?,
            cpu_ns: input.number()?,
            faulted_bytes: input.number()?,
            stack: input.small::<u32>()?.checked_sub(1),
            file: input.small::<u32>()?.checked_sub(1),
        }),
        tag::COMPLETED => ProcessEvent::Completed {
            ticket: input.number()?,
            result: input.number()? as i64,
        },
        _ => return Err(Corrupt),
    })
}
