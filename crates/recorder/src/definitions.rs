//! What a segment has defined, and defining the files, stacks and context that a record lacks.

mod marks;

use wakeline_shard::{
    Begin, Context, Control, DropCause, Full, MAX_CALL_BYTES, Note, Place, RecordKind, Transfer,
    Unseen,
};
use wakeline_unwind::{Caller, Remembered};

use crate::intent::{FileName, Intent, Named};
use crate::modules::Modules;
use crate::segment::Segment;
use crate::thread::{self, Identity};
use crate::{clock, process};

/// A lane that cycles through more files than this repeats their names in the spool.
const REMEMBERED_FILES: usize = 1024;

/// The same for the names of spans and attributes.
const REMEMBERED_NAMES: usize = 1024;

/// An id within the segment that has this serial, packed to fit a [`Remembered::tag`].
#[derive(Clone, Copy)]
struct Tag(u64);

impl Tag {
    fn new(segment: &Segment, id: u32) -> Self {
        Self(u64::from(segment.serial) << 32 | u64::from(id))
    }

    #[inline(always)]
    fn id_in(self, segment: &Segment) -> Option<u32> {
        ((self.0 >> 32) as u32 == segment.serial).then_some(self.0 as u32)
    }
}

/// The ids of a call's file, other file and stack.
type Ids = (u32, Option<u32>, Option<u32>);

/// A shard's segment, with the ids that it has given out.
#[repr(C)]
pub(crate) struct Output {
    pub segment: Segment,
    /// Whom the segment's latest context names.
    author: Identity,
    /// The segment's latest cause, packed.
    cause: u64,
    /// The token of the span that the segment's position is in, or 0.
    position: u64,
    next_name: u32,
    next_file: u32,
    next_stack: u32,
    /// The epoch of the process that was last said to run an unrecognised Python.
    python_noted: u32,
    files: [(u64, Tag); REMEMBERED_FILES],
    names: [(u64, Tag); REMEMBERED_NAMES],
    modules: Modules,
}

impl Output {
    pub fn name_last_file(&mut self, key: u64) {
        let tag = Tag::new(&self.segment, self.next_file.wrapping_sub(1));
        self.files[key as usize % REMEMBERED_FILES] = (key, tag);
    }

    #[inline(always)]
    pub fn begin(
        &mut self,
        intent: &Intent,
        stack: Option<&mut Remembered>,
    ) -> Result<u64, DropCause> {
        let known = self.known_ids(intent.file.key, stack.as_deref());
        let (file, other_file, stack) = match known.filter(|_| intent.other_file.is_none()) {
            Some(ids) => ids,
            None => self.define(intent, stack)?,
        };
        let begin = Begin {
            call: intent.call,
            op: intent.op,
            ticks: intent.started.unwrap_or_else(clock::ticks),
            file,
            other_file,
            stack,
            offset: intent.offset,
            requested: intent.requested,
            flags: intent.flags,
            buffered_calls: intent.buffered_calls,
            detail: intent.detail,
        };
        let encoded = self.segment.encoder.begin(&begin);
        encoded.map_err(|Full| DropCause::SpoolLimit)?;
        self.segment.publish();
        (self.segment).count(RecordKind::Io, intent.op.events());
        Ok(begin.ticks)
    }

    #[cold]
    #[inline(never)]
    pub fn begin_transfer_slowly(
        &mut self,
        transfer: &Transfer,
        name: &dyn Named,
        stack: Option<&mut Remembered>,
    ) -> Result<(), DropCause> {
        let mut intent = Intent::new(transfer.call, transfer.op, name.name());
        (intent.offset, intent.requested) =
            (Some(transfer.offset), Some(transfer.requested.into()));
        self.begin(&intent, stack).map(drop)
    }

    #[inline(always)]
    fn known_file(&self, wanted: u64) -> Option<u32> {
        let (key, tag) = self.files[wanted as usize % REMEMBERED_FILES];
        tag.id_in(&self.segment)
            .filter(|_| key == wanted && key != 0)
    }

    /// The ids for a call, if the segment has them all and has room.
    #[inline(always)]
    pub fn known_ids(&self, file: u64, stack: Option<&Remembered>) -> Option<Ids> {
        if self.segment.encoder.room() < MAX_CALL_BYTES
            || !thread::current().is(self.author)
            || thread::current().cause.get() != self.cause
            || thread::current().spans.position() != self.position
        {
            return None;
        }
        let stack = match stack {
            Some(stack) => Some(Tag(stack.tag).id_in(&self.segment)?),
            None => None,
        };
        Some((self.known_file(file)?, None, stack))
    }

    /// Defines what a call refers to, in a segment with room for the call itself.
    #[inline(never)]
    fn define(
        &mut self,
        intent: &Intent,
        mut stack: Option<&mut Remembered>,
    ) -> Result<Ids, DropCause> {
        self.write(|output, control| {
            let stack = (stack.as_deref_mut()).map(|stack| output.define_stack(stack, control));
            let stack = stack.transpose()?;
            let other_file = intent.other_file.map(|file| output.define_file(&file));
            let other_file = other_file.transpose()?;
            let file = output.define_file(&intent.file)?;
            match output.segment.encoder.room() {
                MAX_CALL_BYTES.. => Ok((file, other_file, stack)),
                _ => Err(Full),
            }
        })
    }

    fn define_file(&mut self, file: &FileName) -> Result<u32, Full> {
        if let Some(id) = self.known_file(file.key) {
            return Ok(id);
        }
        self.segment.encoder.file(file.path)?;
        let id = self.next_file;
        self.next_file += 1;
        self.files[file.key as usize % REMEMBERED_FILES] = (file.key, Tag::new(&self.segment, id));
        Ok(id)
    }

    fn define_stack(&mut self, stack: &mut Remembered, control: Control) -> Result<u32, Full> {
        if let Some(id) = Tag(stack.tag).id_in(&self.segment) {
            return Ok(id);
        }
        let addresses = stack.callers().filter_map(|caller| match caller {
            Caller::Native(address) => Some(address),
            Caller::Python(_) => None,
        });
        if self.modules.define(addresses, &mut self.segment.encoder)? {
            self.segment.publish_binaries(control);
        }
        self.define_python(stack)?;
        let places = stack.callers().map(|caller| match caller {
            Caller::Native(address) => self.modules.place(address),
            Caller::Python(line) => Place {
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

    /// Defines the Python code in `stack` that the segment lacks, or says that it cannot be read.
    fn define_python(&mut self, stack: &Remembered) -> Result<(), Full> {
        if stack.has_unrecognised_python()
            && self.python_noted != process::epoch()
            && !thread::in_vfork_child()
        {
            let note = Note::Unseen(Unseen::Python);
            self.segment.encoder.note(clock::ticks(), &note)?;
            self.segment.publish_one(RecordKind::Note);
            self.python_noted = process::epoch();
        }
        for caller in stack.callers() {
            if let Caller::Python(line) = caller
                && Tag(line.code().tag.get()).id_in(&self.segment).is_none()
            {
                let id = (self.modules).define_python(line.code(), &mut self.segment.encoder)?;
                line.code().tag.set(Tag::new(&self.segment, id).0);
            }
        }
        Ok(())
    }

    /// Runs `encode` under the caller's context, again in a new segment if it does not fit.
    pub fn write<T>(
        &mut self,
        mut encode: impl FnMut(&mut Self, Control) -> Result<T, Full>,
    ) -> Result<T, DropCause> {
        let control = process::current().spool.control();
        let control = control.ok_or(DropCause::NoMemory)?;
        let mut too_small = 0;
        loop {
            // First, or a handler that forks in between would make the parent's segment seem ours.
            let author = thread::current().identify();
            if self.segment.is_open() {
                let was_empty = self.segment.encoder.written() == 0;
                if let Ok(result) = self.introduce(author).and_then(|()| encode(self, control)) {
                    return Ok(result);
                }
                if was_empty {
                    too_small = self.segment.bytes();
                }
            }
            self.segment.advance(control, too_small)?;
            (self.author, self.next_file, self.next_stack) = (Identity::NONE, 0, 0);
            (self.cause, self.next_name) = (0, 0);
            self.modules.clear();
        }
    }

    fn introduce(&mut self, (identity, context): (Identity, Context)) -> Result<(), Full> {
        if identity != self.author {
            self.segment.encoder.context(&context)?;
            (self.author, self.position) = (identity, 0);
        }
        let cause = thread::current().cause.get();
        if cause != self.cause {
            self.segment.encoder.cause(cause)?;
            self.cause = cause;
        }
        self.follow_thread()
    }
}
