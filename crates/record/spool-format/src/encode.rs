//! Appending records to a segment.
//!
//! Numbers are LEB128. Times and offsets are signed differences from the previous one.

mod span_records;

use wakeline_varint::{MAX_BYTES as MAX_NUMBER_BYTES, difference};

use crate::record::wire::{NO_STACK, OP_BITS, frame_tag, tag};
use crate::{
    Begin, CodeAddress, Context, Detail, End, Exit, FileStatus, Layer, Module, Outcome,
    ProcessEvent, RuntimeCode, SimpleTransfer,
};

const MAX_BEGIN_BYTES: usize = 1 + (9 + Detail::NUMBERS) * MAX_NUMBER_BYTES;
const MAX_END_BYTES: usize = 1 + 5 * MAX_NUMBER_BYTES;

/// The room that [`Encoder::begin`] insists on, so that the call's end and its file's status
/// always fit too.
pub const MAX_CALL_BYTES: usize = MAX_BEGIN_BYTES + MAX_END_BYTES + 6 * MAX_NUMBER_BYTES;

/// The record does not fit. What was written of it must not be published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full;

/// The write position in a segment. All-zero bytes are an encoder without room.
pub struct Encoder {
    start: *mut u8,
    capacity: usize,
    length: usize,
    last_ticks: u64,
    last_offset: u64,
}

/// Writes into room that has been checked already.
struct Cursor(*mut u8);

impl Cursor {
    /// # Safety
    ///
    /// There is room for [`MAX_NUMBER_BYTES`].
    #[inline(always)]
    unsafe fn number(&mut self, value: u64) {
        wakeline_varint::encode(value, |byte| {
            // SAFETY: the caller's promise.
            unsafe { self.0.write(byte) };
            self.0 = self.0.wrapping_add(1);
        });
    }

    /// Writes `value` if there is one, and then returns `flag`.
    ///
    /// # Safety
    ///
    /// As for [`Self::number`].
    #[inline(always)]
    unsafe fn optional(&mut self, flag: u8, value: Option<u64>) -> u8 {
        value.map_or(0, |value| {
            // SAFETY: the caller's promise.
            unsafe { self.number(value) };
            flag
        })
    }

    /// The same for a detail.
    ///
    /// # Safety
    ///
    /// There is room for [`Detail::NUMBERS`] numbers.
    #[inline(always)]
    unsafe fn detail(&mut self, detail: &Option<Detail>) -> u8 {
        let Some(detail) = detail else { return 0 };
        for number in detail.to_numbers() {
            // SAFETY: the caller's promise.
            unsafe { self.number(number) };
        }
        tag::HAS_DETAIL
    }
}

/// The zigzag-coded step from `last` to `value`, which becomes the new `last`.
#[inline(always)]
fn step(last: &mut u64, value: u64) -> u64 {
    difference(value, core::mem::replace(last, value))
}

impl Encoder {
    /// An encoder without room.
    pub const EMPTY: Self = Self {
        start: core::ptr::null_mut(),
        capacity: 0,
        length: 0,
        last_ticks: 0,
        last_offset: 0,
    };

    /// Starts a segment's records.
    ///
    /// # Safety
    ///
    /// `capacity` bytes at `start` stay writable, by this encoder alone, while it is used.
    pub unsafe fn new(start: *mut u8, capacity: usize) -> Self {
        Self {
            start,
            capacity,
            ..Self::EMPTY
        }
    }

    /// The bytes written so far.
    #[inline]
    pub fn written(&self) -> usize {
        self.length
    }

    /// Where the next record goes.
    #[inline]
    pub fn next_address(&self) -> *const u8 {
        self.start.wrapping_add(self.length)
    }

    /// The bytes left.
    #[inline]
    pub fn room(&self) -> usize {
        self.capacity - self.length
    }

    /// A cursor with room for `bytes`.
    #[inline(always)]
    fn reserve(&mut self, bytes: usize) -> Result<Cursor, Full> {
        if self.room() < bytes {
            return Err(Full);
        }
        Ok(Cursor(self.start.wrapping_add(self.length)))
    }

    #[inline(always)]
    fn advance(&mut self, cursor: Cursor) {
        self.length = cursor.0.addr() - self.start.addr();
    }

    #[inline]
    fn numbers(&mut self, values: &[u64]) -> Result<(), Full> {
        let mut cursor = self.reserve(values.len() * MAX_NUMBER_BYTES)?;
        for value in values {
            // SAFETY: reserved above.
            unsafe { cursor.number(*value) };
        }
        self.advance(cursor);
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Full> {
        let length = bytes.len();
        self.numbers(&[length as u64])?;
        let cursor = self.reserve(length)?;
        // SAFETY: reserved above, and nobody else has a view of unpublished room.
        unsafe { cursor.0.copy_from_nonoverlapping(bytes.as_ptr(), length) };
        self.length += length;
        Ok(())
    }

    /// Says who makes the records that follow.
    pub fn context(&mut self, context: &Context) -> Result<(), Full> {
        let Context { process, tid } = *context;
        let (pid, namespace) = (process.pid.into(), process.namespace.into());
        self.numbers(&[
            tag::CONTEXT.into(),
            pid,
            namespace,
            process.generation.into(),
            process.birth,
            tid.into(),
        ])
    }

    /// Sets a layer's parent call, given as [`ParentCall::pack`](crate::ParentCall::pack) makes it.
    #[inline]
    pub fn parent_call(
        &mut self,
        layer: Layer,
        packed: u64,
        file: Option<u32>,
    ) -> Result<(), Full> {
        self.numbers(&[
            tag::PARENT_CALL.into(),
            layer as u64,
            packed,
            file.map_or(0, |id| u64::from(id) + 1),
        ])
    }

    /// Says what a file is.
    pub fn file_status(&mut self, file: u32, it: &FileStatus) -> Result<(), Full> {
        let tag = tag::FILE_STATUS.into();
        self.numbers(&[tag, file.into(), it.device, it.inode, it.birth_ns, it.mount])
    }

    /// Ends the call of `layer` that began and returned at these times.
    #[inline]
    pub fn exit(
        &mut self,
        layer: Layer,
        [began, ended]: [u64; 2],
        exit: &Exit,
    ) -> Result<(), Full> {
        let first = self.reserve(MAX_CALL_BYTES)?.0;
        // SAFETY: three bytes, four numbers and a detail are fewer than `MAX_BEGIN_BYTES`.
        unsafe {
            let mut cursor = Cursor(first.add(3));
            cursor.number(step(&mut self.last_ticks, began));
            let fields = cursor.optional(tag::HAS_LENGTH, exit.requested)
                | cursor.optional(tag::HAS_OTHER, exit.ticket)
                | cursor.optional(tag::HAS_FILE, exit.file.map(u64::from))
                | cursor.detail(&exit.detail);
            first
                .cast::<[u8; 3]>()
                .write([tag::EXIT, layer as u8, fields]);
            self.advance(cursor);
        }
        self.bytes(exit.arguments)?;
        self.returned(ended, &exit.outcome)
    }

    /// Defines the next file.
    pub fn file(&mut self, path: &[u8]) -> Result<(), Full> {
        self.numbers(&[tag::FILE.into()])?;
        self.bytes(path)
    }

    /// Defines the next module.
    pub fn module(&mut self, module: &Module) -> Result<(), Full> {
        self.numbers(&[tag::MODULE.into(), module.stamp.is_some().into()])?;
        if let Some(stamp) = &module.stamp {
            self.numbers(stamp)?;
        }
        self.bytes(module.path)?;
        self.bytes(module.build_id)
    }

    /// Defines the next module as a runtime's function.
    pub fn runtime_code(&mut self, code: &RuntimeCode) -> Result<(), Full> {
        let tag = match code.is_java {
            true => tag::JAVA_CODE,
            false => tag::PYTHON_CODE,
        };
        self.numbers(&[tag.into()])?;
        [code.file, code.function].iter().try_for_each(|text| {
            self.numbers(&[text.width.into()])?;
            self.bytes(text.bytes)
        })
    }

    /// Defines the next stack.
    pub fn stack(
        &mut self,
        frames: impl Iterator<Item = CodeAddress>,
        cut: bool,
    ) -> Result<(), Full> {
        self.numbers(&[tag::STACK.into()])?;
        for place in frames {
            let module = place.module.map_or(frame_tag::GENERATED, |module| {
                frame_tag::FIRST_MODULE + u64::from(module)
            });
            self.numbers(&[module, place.address])?;
        }
        self.numbers(&[if cut {
            frame_tag::CUT
        } else {
            frame_tag::WHOLE
        }])
    }

    /// Starts a call.
    #[inline(always)]
    pub fn begin(&mut self, begin: &Begin) -> Result<(), Full> {
        let first = self.reserve(MAX_CALL_BYTES)?.0;
        let offset = begin.offset.map(|at| step(&mut self.last_offset, at));
        let buffered = Some(begin.buffered_calls).filter(|calls| *calls != 0);
        // SAFETY: the tag and at most nine numbers and a detail, which is `MAX_BEGIN_BYTES`.
        unsafe {
            let mut cursor = Cursor(first.add(1));
            cursor.number((begin.call as u64) << OP_BITS | begin.op as u64);
            cursor.number(step(&mut self.last_ticks, begin.ticks));
            cursor.number(begin.file.into());
            let fields = cursor.optional(tag::HAS_OFFSET, offset)
                | cursor.optional(tag::HAS_LENGTH, begin.requested)
                | cursor.optional(tag::HAS_OTHER, begin.other_file.map(u64::from))
                | cursor.optional(tag::HAS_STACK, begin.stack.map(u64::from))
                | cursor.optional(tag::HAS_FLAGS, begin.flags.map(u64::from))
                | cursor.optional(tag::HAS_BUFFERED, buffered)
                | cursor.detail(&begin.detail);
            first.write(tag::BEGIN | fields);
            self.advance(cursor);
        }
        Ok(())
    }

    /// Starts a transfer, unless a value is too large for the fixed layout or there is no room.
    #[inline(always)]
    pub fn begin_transfer(
        &mut self,
        transfer: SimpleTransfer,
        file: u32,
        stack: Option<u32>,
        ticks: u64,
    ) -> bool {
        let step = ticks.wrapping_sub(self.last_ticks);
        if step > u32::MAX.into() || (file | stack.unwrap_or(0)) >= NO_STACK {
            return false;
        }
        let Ok(Cursor(first)) = self.reserve(MAX_CALL_BYTES) else {
            return false;
        };
        let code = (transfer.call as u64) << OP_BITS | transfer.op as u64;
        let ids = u64::from(stack.unwrap_or(NO_STACK)) << 20 | u64::from(file);
        let words = [
            ids << 24 | code << 8 | u64::from(tag::TRANSFER),
            u64::from(transfer.requested) << 32 | step,
            transfer.offset,
        ];
        for (index, word) in words.into_iter().enumerate() {
            // SAFETY: reserved above.
            unsafe { first.cast::<u64>().add(index).write_unaligned(word.to_le()) };
        }
        self.length += size_of_val(&words);
        self.last_ticks = ticks;
        true
    }

    /// Ends a call whose offset and length were given at its start, and that did just that.
    #[inline(always)]
    pub fn end_in_full(&mut self, ticks: u64) -> Result<(), Full> {
        let first = self.reserve(size_of::<u64>())?.0;
        let step = ticks.wrapping_sub(core::mem::replace(&mut self.last_ticks, ticks));
        let word = step << 8 | u64::from(tag::TRANSFERRED);
        // SAFETY: reserved above.
        unsafe { first.cast::<u64>().write_unaligned(word.to_le()) };
        self.length += size_of::<u64>();
        Ok(())
    }

    /// Ends the call in progress.
    #[inline(always)]
    pub fn end(&mut self, end: &End) -> Result<(), Full> {
        match end {
            End::Returned { ticks, outcome } => self.returned(*ticks, outcome),
            End::Submitted(ticket) => self.numbers(&[tag::SUBMITTED.into(), *ticket]),
            End::Withdrawn => self.numbers(&[tag::WITHDRAWN.into()]),
            End::Entered => self.numbers(&[tag::ENTERED.into()]),
        }
    }

    #[inline(always)]
    fn returned(&mut self, ticks: u64, outcome: &Outcome) -> Result<(), Full> {
        let first = self.reserve(MAX_END_BYTES)?.0;
        let offset = outcome.offset.map(|at| step(&mut self.last_offset, at));
        let errno = Some(outcome.errno.into()).filter(|errno| *errno != 0);
        // SAFETY: the tag and at most five numbers, for which `MAX_END_BYTES` were reserved.
        unsafe {
            let mut cursor = Cursor(first.add(1));
            cursor.number(step(&mut self.last_ticks, ticks));
            let fields = cursor.optional(tag::HAS_OFFSET, offset)
                | cursor.optional(tag::HAS_LENGTH, outcome.bytes)
                | cursor.optional(tag::HAS_OTHER, outcome.other_offset)
                | cursor.optional(tag::HAS_ERRNO, errno)
                | (u8::from(outcome.uncertain) * tag::IS_UNCERTAIN);
            first.write(tag::RETURNED | fields);
            self.advance(cursor);
        }
        Ok(())
    }

    /// Records something that happened at `ticks`.
    pub fn process_event(&mut self, ticks: u64, event: &ProcessEvent) -> Result<(), Full> {
        let mut put = |tag: u8, numbers: &[u64], texts: &[&[u8]]| {
            self.numbers(&[tag.into(), ticks])?;
            self.numbers(numbers)?;
            texts.iter().try_for_each(|text| self.bytes(text))
        };
        match *event {
            ProcessEvent::Started {
                parent,
                program,
                arguments,
            } => put(tag::STARTED, &[parent.into()], &[program, arguments]),
            ProcessEvent::Forked { parent } => put(tag::FORKED, &[parent.into()], &[]),
            ProcessEvent::Spawned { pid } => put(tag::SPAWNED, &[pid.into()], &[]),
            ProcessEvent::Crossed {
                outer_pid,
                parent,
                parent_namespace,
            } => {
                let numbers = [outer_pid, parent, parent_namespace].map(u64::from);
                put(tag::CROSSED, &numbers, &[])
            }
            ProcessEvent::Launched(launch) => {
                let texts = [launch.program, launch.search_path, launch.arguments];
                put(tag::LAUNCHED, &[launch.pid.into()], &texts)
            }
            ProcessEvent::LaunchFailed => put(tag::LAUNCH_FAILED, &[], &[]),
            ProcessEvent::Exiting(code) => put(tag::EXITING, &[code.into()], &[]),
            ProcessEvent::Reaped { pid, status } => {
                put(tag::REAPED, &[pid.into(), status.into()], &[])
            }
            ProcessEvent::Unseen(what) => put(tag::UNSEEN, &[what as u64], &[]),
            ProcessEvent::Ranked { launch, rank, size } => {
                put(tag::RANKED, &[launch, rank.into(), size.into()], &[])
            }
            ProcessEvent::Addresses { owned, keys } => {
                put(tag::ADDRESSES, &[owned.into()], &[keys])
            }
            ProcessEvent::RootClock {
                unix_ns,
                since_ticks,
            } => put(tag::ROOT_CLOCK, &[unix_ns, since_ticks], &[]),
            ProcessEvent::Loaded(it) => put(tag::LOADED, &[it.read, it.written], &[]),
            ProcessEvent::Counted(it) => {
                let numbers = [
                    it.thread.read,
                    it.thread.written,
                    it.process.read,
                    it.process.written,
                    it.includes_children.into(),
                    it.discounted_reads,
                ];
                put(tag::COUNTED, &numbers, &[])
            }
            ProcessEvent::DiscountedWrites(bytes) => put(tag::DISCOUNTED_WRITES, &[bytes], &[]),
            ProcessEvent::SourceLine { file, line, text } => {
                put(tag::SOURCE_LINE, &[line.into()], &[file, text])
            }
            ProcessEvent::Bypassed { path, moved } => put(tag::BYPASSED, &[moved], &[path]),
            ProcessEvent::Linked { path, before, name } => {
                put(tag::LINKED, &[], &[path, before, name])
            }
            ProcessEvent::StretchBegan { stretch, path } => {
                put(tag::STRETCH_BEGAN, &[stretch], &[path])
            }
            ProcessEvent::StretchEnded {
                stretch,
                doubted_calls,
            } => put(tag::STRETCH_ENDED, &[stretch, doubted_calls], &[]),
            ProcessEvent::Striped { path, components } => {
                put(tag::STRIPED, &[], &[path, components])
            }
            ProcessEvent::Sampled(it) => {
                let [stack, file] =
                    [it.stack, it.file].map(|id| id.map_or(0, |id| u64::from(id) + 1));
                put(
                    tag::SAMPLED,
                    &[
                        it.kind as u64,
                        it.since_ticks,
                        it.cpu_ns,
                        it.faulted_bytes,
                        stack,
                        file,
                    ],
                    &[],
                )
            }
            ProcessEvent::Completed { ticket, result } => {
                put(tag::COMPLETED, &[ticket, result as u64], &[])
            }
        }
    }
}
