//! What a segment has defined, and defining the files, stacks and context that a record lacks.

mod ids;
mod marks;
mod samples;

use core::mem::MaybeUninit;
use core::ops::Range;

use wakeline_runtimes::{Frame, Stack, StackCache, frames, has_unrecognised_python};
use wakeline_spool_format::{
    Begin, CodeAddress, Control, DropCause, Full, Layer, MAX_CALL_BYTES, ProcessEvent, RecordKind,
    Unseen,
};
use wakeline_unwind::Registers;

use crate::call_args::{CallArgs, FileName};
use crate::modules::Modules;
use crate::segment::{Mapped, Segment};
use crate::thread::{self, Identity};
use crate::{clock, process, sys};
use ids::Ids;
pub(crate) use ids::Tag;
pub use samples::Site;

/// The ids of a call's file, other file and stack.
pub(crate) type CallIds = (u32, Option<u32>, Option<u32>);

/// The stacks that a call buffer has seen, and where that of its call begins.
#[repr(C)]
pub(crate) struct Stacks {
    pub registers: MaybeUninit<Registers>,
    pub cache: StackCache,
}

/// A record stream's segment, with the ids that it has given out.
#[repr(C)]
pub(crate) struct Output {
    pub segment: Segment,
    /// Whom the segment's latest context names.
    author: Identity,
    /// The author's parent calls as the segment has them, and their count of changes.
    parents: [u64; Layer::LIBRARIES.len()],
    parent_changes: u64,
    /// The token of the span that the segment's position is in, or 0.
    position: u64,
    files: Ids,
    names: Ids,
    /// Whether the segment had nothing before the latest attempt to write.
    was_empty: bool,
    /// What the call that [`Self::begin`] began last was counted as.
    pub begun: RecordKind,
    next_name: u32,
    next_file: u32,
    next_stack: u32,
    /// The epoch of the process that was last said to run an unrecognised Python.
    python_noted: u32,
    modules: Modules,
}

impl Output {
    /// Makes a valid one of zero bytes. `None` if there is no memory.
    ///
    /// # Safety
    ///
    /// `output` is writable.
    pub unsafe fn prepare(output: *mut Self, mapped: &'static Mapped) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe {
            Segment::prepare(&raw mut (*output).segment, mapped);
            (&raw mut (*output).files).write(Ids::new()?);
            (&raw mut (*output).names).write(Ids::new()?);
        }
        Some(())
    }

    /// The key 0 is never entered, and so never found.
    #[inline(always)]
    pub fn name_last_file(&mut self, key: u64) {
        if key != 0 {
            (self.files).set(key, self.next_file.wrapping_sub(1), &self.segment);
        }
    }

    /// Publishes the start of a call, for which the segment has room.
    #[inline(always)]
    pub fn begin(
        &mut self,
        args: &CallArgs,
        (file, other_file, stack): CallIds,
        ticks: u64,
    ) -> Result<(), DropCause> {
        let begin = Begin {
            call: args.call,
            op: args.op,
            ticks,
            file,
            other_file,
            stack,
            offset: args.offset,
            requested: args.requested,
            flags: args.flags,
            buffered_calls: args.buffered_calls,
            detail: args.detail,
        };
        let encoded = self.segment.encoder.begin(&begin);
        encoded.map_err(|Full| DropCause::SpoolLimit)?;
        self.begun = args.kind();
        (self.segment).publish_counted(self.begun, 1 + u64::from(begin.is_copy()));
        Ok(())
    }

    /// The ids for a call, if the segment has them all and has room.
    #[inline(always)]
    pub fn known_ids(&self, file: u64, stack: Option<Tag>) -> Option<CallIds> {
        if self.segment.encoder.room() < MAX_CALL_BYTES
            || !thread::current().is(self.author)
            || thread::current().parent_changes.get() != self.parent_changes
            || thread::current().spans.position() != self.position
        {
            return None;
        }
        let stack = match stack {
            Some(stack) => Some(stack.id_in(&self.segment)?),
            None => None,
        };
        Some((self.files.get(file, &self.segment)?, None, stack))
    }

    /// Defines what a call refers to, if that leaves room for the call itself. `stack` is the
    /// tag of its stack, if it is to have one.
    ///
    /// # Safety
    ///
    /// If it is, a frame that is still live has taken the registers.
    #[inline(always)]
    pub unsafe fn define(
        &mut self,
        args: &CallArgs,
        stack: &Option<Tag>,
        stacks: &mut Stacks,
    ) -> Result<CallIds, Full> {
        self.try_write(
            #[inline(always)]
            move |output| {
                let stack = match stack.map(|tag| tag.id_in(&output.segment)) {
                    // SAFETY: the caller's promise.
                    Some(None) => unsafe { output.capture(stacks) }?,
                    known => known.flatten(),
                };
                let other_file = args
                    .other_file
                    .as_ref()
                    .map(|file| output.define_file(file));
                let other_file = other_file.transpose()?;
                let file = output.define_file(&args.file)?;
                match output.segment.encoder.room() {
                    MAX_CALL_BYTES.. => Ok((file, other_file, stack)),
                    _ => Err(Full),
                }
            },
        )
    }

    #[inline(never)]
    pub fn define_file(&mut self, file: &FileName) -> Result<u32, Full> {
        if let Some(id) = self.files.get(file.key(), &self.segment) {
            return Ok(id);
        }
        let copy;
        let (path, key) = match *file {
            FileName::Path(path) => (path, 0),
            FileName::LeftOut(kind) => (kind.name(), file.key()),
            FileName::Wait(wait) => (wait.name(), file.key()),
            FileName::Shared(shared) => {
                copy = shared.read();
                (&*copy, copy.key())
            }
        };
        self.segment.encoder.file(path)?;
        self.next_file += 1;
        self.name_last_file(key);
        Ok(self.next_file - 1)
    }

    /// Unwinds and defines the call's stack, and gives its id; none if there is no memory for it.
    ///
    /// # Safety
    ///
    /// As for [`Self::define`].
    #[inline(always)]
    unsafe fn capture(&mut self, stacks: &mut Stacks) -> Result<Option<u32>, Full> {
        sys::without_signals(move || {
            // SAFETY: the caller's promise.
            let stack = unsafe { stacks.cache.capture(stacks.registers.assume_init_ref()) };
            let stack = stack.zip(process::current().spool.control());
            (stack.map(|(stack, control)| self.define_stack(stack, control, 0..0))).transpose()
        })
    }

    /// The frames at the `hidden` addresses are left out.
    fn define_stack(
        &mut self,
        stack: &mut Stack,
        control: Control,
        hidden: Range<usize>,
    ) -> Result<u32, Full> {
        if let Some(id) = Tag(stack.tag).id_in(&self.segment) {
            return Ok(id);
        }
        let is_shown =
            |frame: &Frame| !matches!(*frame, Frame::Native(at) if hidden.contains(&(at as usize)));
        let addresses = frames(stack)
            .filter(is_shown)
            .filter_map(|frame| match frame {
                Frame::Native(address) => Some(address),
                Frame::Runtime(_) => None,
            });
        if self.modules.define(addresses, &mut self.segment.encoder)? {
            self.segment.publish_binaries(control);
        }
        self.define_runtime_code(stack)?;
        let places = frames(stack).filter(is_shown).map(|frame| match frame {
            Frame::Native(address) => self.modules.place(address),
            Frame::Runtime(line) => CodeAddress {
                module: Some(line.code().tag.get() as u32),
                address: line.number().unwrap_or(0).into(),
            },
        });
        self.segment.encoder.stack(places, stack.cut())?;
        let id = self.next_stack;
        self.next_stack += 1;
        stack.tag = Tag::new(&self.segment, id).0;
        Ok(id)
    }

    /// Defines the runtimes' functions in `stack` that the segment lacks, or says that Python's cannot
    /// be read.
    fn define_runtime_code(&mut self, stack: &Stack) -> Result<(), Full> {
        if has_unrecognised_python(stack)
            && self.python_noted != process::epoch()
            && !thread::in_vfork_child()
        {
            let note = ProcessEvent::Unseen(Unseen::Python);
            self.segment.encoder.process_event(clock::ticks(), &note)?;
            self.segment.publish_one(RecordKind::ProcessEvent);
            self.python_noted = process::epoch();
        }
        for frame in frames(stack) {
            if let Frame::Runtime(line) = frame
                && Tag(line.code().tag.get()).id_in(&self.segment).is_none()
            {
                let id =
                    (self.modules).define_runtime_code(line.code(), &mut self.segment.encoder)?;
                line.code().tag.set(Tag::new(&self.segment, id).0);
            }
        }
        Ok(())
    }

    /// Runs `encode` under the caller's context, again in a new segment if it does not fit.
    #[inline(always)]
    pub fn write<T>(
        &mut self,
        mut encode: impl FnMut(&mut Self) -> Result<T, Full>,
    ) -> Result<T, DropCause> {
        loop {
            match self.try_write(&mut encode) {
                Ok(result) => return Ok(result),
                Err(Full) => self.advance()?,
            }
        }
    }

    /// Runs `encode` under the caller's context. If that fails, [`Self::advance`] must follow.
    #[inline(always)]
    pub fn try_write<T>(
        &mut self,
        encode: impl FnOnce(&mut Self) -> Result<T, Full>,
    ) -> Result<T, Full> {
        self.was_empty = self.segment.encoder.written() == 0;
        self.update_context()?;
        encode(self)
    }

    /// Moves to a new segment: a larger one, if this one was too small for the record alone.
    #[cold]
    #[inline(never)]
    pub fn advance(&mut self) -> Result<(), DropCause> {
        self.advance_by(Segment::advance)
    }

    #[inline(always)]
    fn advance_by(
        &mut self,
        advance: impl FnOnce(&mut Segment, Control, usize) -> Result<(), DropCause>,
    ) -> Result<(), DropCause> {
        let control = process::current().spool.control();
        let too_small = match self.was_empty && self.segment.is_open() {
            true => self.segment.bytes(),
            false => 0,
        };
        advance(
            &mut self.segment,
            control.ok_or(DropCause::NoMemory)?,
            too_small,
        )?;
        (self.author, self.next_file, self.next_stack) = (Identity::NONE, 0, 0);
        self.next_name = 0;
        self.modules.clear();
        Ok(())
    }

    /// Moves on from a slot that was kept for large records, now that it holds one.
    #[inline(never)]
    pub fn leave_reserve(&mut self) {
        let control = process::current().spool.control();
        if control.is_some_and(|control| self.segment.is_in_reserve(control)) {
            self.was_empty = false;
            // If that fails, the next record tries again.
            _ = self.advance();
        }
    }

    /// Says whose the next records are. `Full` also if this process has no segment here.
    #[inline(always)]
    fn update_context(&mut self) -> Result<(), Full> {
        if !(thread::current().is(self.author) && self.segment.is_open()) {
            sys::without_signals(|| self.write_context())?;
        }
        self.write_parent_and_span()
    }

    fn write_context(&mut self) -> Result<(), Full> {
        let (identity, context) = thread::current().identify();
        if !self.segment.is_open() {
            return Err(Full);
        }
        if self.segment.encoder.written() == 0 {
            self.files.fit();
            self.names.fit();
        }
        if identity != self.author {
            self.segment.encoder.context(&context)?;
            (self.author, self.position) = (identity, 0);
            (self.parents, self.parent_changes) = Default::default();
        }
        Ok(())
    }

    #[inline(never)]
    fn write_parent_and_span(&mut self) -> Result<(), Full> {
        if thread::current().parent_changes.get() != self.parent_changes {
            self.define_parents()?;
        }
        self.follow_thread()
    }

    /// Apart, so that a call outside any library does not have its frame on the stack.
    #[inline(never)]
    fn define_parents(&mut self) -> Result<(), Full> {
        self.write_parents(true)
    }

    /// Saves the next call the slow path, if the parent calls are all that the segment lacks.
    #[inline]
    pub fn follow_parents(&mut self) {
        if thread::current().is(self.author) {
            // If that is not all, or there is no room, the next call sees to it.
            _ = self.write_parents(false);
        }
    }

    #[inline(always)]
    fn write_parents(&mut self, may_define: bool) -> Result<(), Full> {
        let thread = thread::current();
        let changes = thread.parent_changes.get();
        for (index, layer) in Layer::LIBRARIES.iter().enumerate() {
            let parent = thread.parents[index].get();
            if parent != self.parents[index] {
                let file = thread.subjects[index]
                    .get()
                    .map(|subject| match may_define {
                        true => self.define_file(&FileName::Shared(subject)),
                        false => self.files.get(subject.key(), &self.segment).ok_or(Full),
                    });
                self.segment
                    .encoder
                    .parent_call(*layer, parent, file.transpose()?)?;
                self.parents[index] = parent;
            }
        }
        self.parent_changes = changes;
        Ok(())
    }
}
