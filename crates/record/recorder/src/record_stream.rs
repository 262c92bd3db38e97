//! A call buffer's stream of records.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering;

use wakeline_spool_format::{
    DropCause, End, FileStatus, Full, Outcome, ProcessEvent, RecordKind, SimpleTransfer, Unseen,
};
use wakeline_unwind::Registers;

use crate::call_args::{CallArgs, FileName};
use crate::definitions::{CallIds, Output, Stacks, Tag};
use crate::segment::Mapped;
use crate::shared_path::SharedPath;
use crate::{clock, process};

/// The program's stack may have little room. So a call is recorded in steps that its interposer
/// takes one after another, and what they pass along is kept here.
#[repr(C)]
pub(crate) struct RecordStream {
    stacks: Stacks,
    pub output: Output,
    args: MaybeUninit<CallArgs<'static>>,
    tag: Option<Tag>,
    ids: CallIds,
    outcome: Outcome,
}

impl RecordStream {
    /// Makes a record stream that has recorded nothing out of zero bytes. `None` if there is no
    /// memory.
    ///
    /// # Safety
    ///
    /// `records` is writable.
    pub unsafe fn prepare(records: *mut Self, mapped: &'static Mapped) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe { Output::prepare(&raw mut (*records).output, mapped) }
    }

    /// Publishes the start of a call, with its stack, and returns its time. `amend` completes the
    /// copy of `args` that is kept here.
    #[inline(always)]
    pub fn begin<'i>(
        &mut self,
        args: &CallArgs<'i>,
        amend: impl FnOnce(&mut CallArgs<'i>),
    ) -> Result<u64, DropCause> {
        Registers::here_in(&mut self.stacks.registers);
        // SAFETY: this frame and the arguments outlast the call.
        unsafe {
            let kept = self.args.as_mut_ptr().cast::<CallArgs>();
            kept.write(*args);
            amend(&mut *kept);
            self.begin_args()
        }
    }

    /// # Safety
    ///
    /// As for [`Self::recall`], and the arguments have been written and are still valid.
    #[inline(always)]
    unsafe fn begin_args(&mut self) -> Result<u64, DropCause> {
        // SAFETY: the caller's promise.
        unsafe {
            if !self.find_ids() {
                self.define_ids()?;
            }
            let started = self.args.assume_init_ref().started;
            let ticks = started.unwrap_or_else(clock::ticks);
            self.publish_args(ticks).map(|()| ticks)
        }
    }

    /// # Safety
    ///
    /// As for [`Self::begin_args`].
    #[inline(never)]
    unsafe fn find_ids(&mut self) -> bool {
        // SAFETY: the caller's promise.
        let args = unsafe {
            self.tag = self.recall();
            self.args.assume_init_ref()
        };
        let known = self.output.known_ids(args.file.key(), self.tag);
        let known = known.filter(|_| args.other_file.is_none());
        known.map(|ids| self.ids = ids).is_some()
    }

    /// # Safety
    ///
    /// As for [`Self::begin_args`], and the tag is the call's.
    #[inline(always)]
    unsafe fn define_ids(&mut self) -> Result<(), DropCause> {
        // SAFETY: the caller's promise.
        while unsafe { self.try_defining() }.is_err() {
            self.output.advance()?;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Self::define_ids`].
    #[inline(never)]
    unsafe fn try_defining(&mut self) -> Result<(), Full> {
        // SAFETY: the caller's promise.
        self.ids = unsafe {
            (self.output).define(self.args.assume_init_ref(), &self.tag, &mut self.stacks)
        }?;
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Self::begin_args`], and the ids are the call's.
    #[inline(never)]
    unsafe fn publish_args(&mut self, ticks: u64) -> Result<(), DropCause> {
        // SAFETY: the caller's promise.
        (self.output).begin(unsafe { self.args.assume_init_ref() }, self.ids, ticks)
    }

    /// The same for a plain transfer.
    #[inline(always)]
    pub fn begin_transfer(
        &mut self,
        transfer: &SimpleTransfer,
        file: &SharedPath,
    ) -> Result<(), DropCause> {
        Registers::here_in(&mut self.stacks.registers);
        // SAFETY: this frame outlasts the calls, and `file` the arguments.
        unsafe {
            if self.begin_known_transfer(transfer, file.key()) {
                return Ok(());
            }
            self.describe_transfer(transfer, file);
            self.define_ids()?;
            self.publish_args(clock::ticks())
        }
    }

    /// If the segment lacks something, this only finds the tag.
    ///
    /// # Safety
    ///
    /// As for [`Self::recall`].
    #[inline(never)]
    unsafe fn begin_known_transfer(&mut self, transfer: &SimpleTransfer, key: u64) -> bool {
        // SAFETY: the caller's promise.
        let (tag, output) = (unsafe { self.recall() }, &mut self.output);
        if let Some((file, _, stack)) = output.known_ids(key, tag)
            && (output.segment.encoder).begin_transfer(*transfer, file, stack, clock::ticks())
        {
            output.segment.publish_one(RecordKind::Io);
            return true;
        }
        self.tag = tag;
        false
    }

    #[cold]
    #[inline(never)]
    fn describe_transfer(&mut self, transfer: &SimpleTransfer, file: &SharedPath) {
        let mut args = CallArgs::new(transfer.call, transfer.op, FileName::Shared(file));
        args.offset = SimpleTransfer::offset_of(transfer.offset);
        args.requested = Some(transfer.requested.into());
        // SAFETY: only the lifetime differs, which whoever reads the arguments answers for.
        unsafe { self.args.as_mut_ptr().cast::<CallArgs>().write(args) };
    }

    /// The tag of the call's stack, which is 0 if that is not remembered. `None` without stacks.
    ///
    /// # Safety
    ///
    /// A frame that is still live has taken the registers.
    #[inline(always)]
    unsafe fn recall(&mut self) -> Option<Tag> {
        if !process::switches().stacks.load(Ordering::Relaxed) {
            return None;
        }
        let Stacks { registers, cache } = &mut self.stacks;
        // SAFETY: the caller's promise.
        let stack = unsafe { cache.recall(registers.assume_init_ref()) };
        Some(Tag(stack.map_or(0, |stack| stack.tag)))
    }

    /// Publishes the end of a transfer that moved all its bytes, at the offset it began with.
    #[inline(always)]
    pub fn end_in_full(&mut self, ticks: u64) {
        let output = &mut self.output;
        if output.segment.encoder.end_in_full(ticks).is_ok() {
            output.segment.publish();
        }
    }

    /// Publishes the end of the call, for which `begin` left room.
    #[inline(always)]
    pub fn end(&mut self, end: &End) {
        let output = &mut self.output;
        if output.segment.encoder.end(end).is_ok() {
            match end {
                End::Withdrawn => output.segment.publish_withdrawal(output.begun),
                _ => output.segment.publish(),
            }
        }
    }

    /// Publishes the end of a call that returned.
    #[inline(always)]
    pub fn returned(&mut self, ticks: u64, outcome: &Outcome) {
        self.outcome = *outcome;
        self.end_with_outcome(ticks);
    }

    #[inline(never)]
    fn end_with_outcome(&mut self, ticks: u64) {
        let (segment, outcome) = (&mut self.output.segment, self.outcome);
        if (segment.encoder.end(&End::Returned { ticks, outcome })).is_ok() {
            segment.publish();
        }
    }

    /// Publishes the status of the file of the call that has just ended, for which `begin` left room.
    #[inline(never)]
    pub fn file_status(&mut self, status: &FileStatus) {
        let segment = &mut self.output.segment;
        if segment.encoder.file_status(self.ids.0, status).is_ok() {
            segment.publish();
        }
    }

    /// Publishes a note. No call may be in progress in this record stream.
    #[inline(always)]
    pub fn note(&mut self, ticks: u64, note: &ProcessEvent) -> Result<(), DropCause> {
        while self.try_noting(ticks, note).is_err() {
            self.output.advance()?;
        }
        self.output.leave_reserve();
        Ok(())
    }

    #[inline(never)]
    fn try_noting(&mut self, ticks: u64, note: &ProcessEvent) -> Result<(), Full> {
        self.output.try_write(|output| {
            output.segment.encoder.process_event(ticks, note)?;
            output.segment.publish_one(RecordKind::ProcessEvent);
            if let ProcessEvent::Launched(_) | ProcessEvent::Unseen(Unseen::SharedMemory) = note
                && let Some(control) = process::current().spool.control()
            {
                output.segment.publish_binaries(control);
            }
            Ok(())
        })
    }

    /// Drops what a holder that vanished half-way through a change may have left inconsistent.
    /// Signals must be blocked.
    pub fn repair(&mut self) {
        self.stacks.cache.reset();
        match process::current().spool.control() {
            Some(control) => self.output.segment.close(control),
            None => self.output.segment.forget(),
        }
    }
}
