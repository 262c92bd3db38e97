//! The handle through which a call is recorded.

use wakeline_spool_format::{
    DropCause, End, Op, Outcome, ProcessEvent, RecordKind, SimpleTransfer,
};

use crate::call_args::CallArgs;
use crate::call_buffer::{self, CallBuffer, Canary};
use crate::process::{self, count_drop};
use crate::record_stream::RecordStream;
use crate::scratch::Scratch;
use crate::shared_path::SharedPath;
use crate::thread;

/// A call buffer, held for one call. Without a call buffer, everything written to it is counted as
/// dropped.
pub struct Writer<'a> {
    buffer: Result<&'static CallBuffer, DropCause>,
    canary: &'a Canary,
    has_scratch: bool,
    in_call: bool,
    /// What the latest call was dropped as, and why.
    dropped: Option<(RecordKind, DropCause)>,
    /// [`Thread::waited`](crate::thread::Thread::waited) when it began; `None` for a plain
    /// transfer.
    waited: Option<u64>,
}

/// Runs `work` with a writer. The process must be [`active`](crate::active).
///
/// `work` may be left by `longjmp` or cancellation: the call then stays unfinished in the log.
#[inline(always)]
pub fn with_writer<T>(work: impl FnOnce(&mut Writer) -> T) -> T {
    let canary = Canary::new();
    let mut writer = Writer {
        buffer: call_buffer::acquire(&canary),
        canary: &canary,
        has_scratch: false,
        in_call: false,
        dropped: None,
        waited: None,
    };
    let result = work(&mut writer);
    if let Ok(buffer) = writer.held() {
        buffer.release();
    }
    result
}

impl Writer<'_> {
    #[inline(always)]
    fn held(&self) -> Result<&'static CallBuffer, DropCause> {
        let buffer = self.buffer?;
        (buffer.is_held_by(self.canary).then_some(buffer)).ok_or(DropCause::Nesting)
    }

    /// Runs `work` on the record stream, unless the buffer has been lost.
    #[inline(always)]
    pub(crate) fn change<T>(
        &mut self,
        work: impl FnOnce(&mut RecordStream) -> T,
    ) -> Result<T, DropCause> {
        // SAFETY: only this lends the records to this call, and the writer is borrowed meanwhile.
        unsafe { self.buffer?.with_records(self.canary, work) }.ok_or(DropCause::Nesting)
    }

    /// Ends the call in progress with `work`, if there is one.
    #[inline(always)]
    fn finish(&mut self, work: impl FnOnce(&mut RecordStream)) {
        if core::mem::take(&mut self.in_call) {
            _ = self.change(work);
        }
    }

    /// Runs `work` with the buffer's working memory, unless there is none or the buffer has been
    /// lost. The memory keeps its contents until the writer's next use of it.
    #[inline(always)]
    pub fn with_scratch<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Scratch) -> T,
    ) -> Option<T> {
        let (buffer, canary) = (self.buffer.ok()?, self.canary);
        if core::mem::replace(&mut self.has_scratch, true) {
            return None;
        }
        // SAFETY: only this lends it to this call, and the flag says that it has not.
        let result = unsafe {
            buffer.with_scratch(
                canary,
                #[inline(always)]
                |scratch| work(self, scratch),
            )
        };
        self.has_scratch = false;
        result
    }

    /// Counts a call that cannot be described because [`Self::with_scratch`] gave nothing.
    #[inline(always)]
    pub fn drop_call(&self) {
        count_drop(
            RecordKind::Io,
            self.held().err().unwrap_or(DropCause::NoMemory),
        );
    }

    /// Records that a call starts, so that it is in the log even if it never returns. Returns its
    /// time, or `None` if it was dropped.
    #[inline(always)]
    pub fn begin(&mut self, args: &CallArgs) -> Option<u64> {
        self.begin_amended(args, |_| {})
    }

    /// The same, with more details from `amend`, which writes them straight to the buffer.
    #[inline(always)]
    pub fn begin_amended<'i>(
        &mut self,
        args: &CallArgs<'i>,
        amend: impl FnOnce(&mut CallArgs<'i>),
    ) -> Option<u64> {
        let begun = self
            .change(
                #[inline(always)]
                |records| records.begin(args, amend),
            )
            .flatten();
        self.in_call = begun.is_ok();
        self.waited = Some(thread::current().waited.get());
        if let Err(cause) = begun {
            self.dropped = Some((args.kind(), cause));
            // A copy would have become two events.
            let is_copy = args.op == Op::Read && args.other_file.is_some();
            (0..=u8::from(is_copy)).for_each(|_| count_drop(args.kind(), cause));
        }
        begun.ok()
    }

    /// The same for a call that `describe` needs the working memory for.
    #[inline(always)]
    pub fn begin_in_scratch(&mut self, describe: impl FnOnce(&mut Scratch) -> CallArgs<'_>) {
        let begun = self.with_scratch(
            #[inline(always)]
            |writer, scratch| _ = writer.begin(&describe(scratch)),
        );
        begun.unwrap_or_else(|| self.drop_call());
    }

    /// As [`Self::begin`], faster, for a plain transfer.
    #[inline(always)]
    pub fn begin_transfer(&mut self, transfer: &SimpleTransfer, file: &SharedPath) {
        let begun = self
            .change(
                #[inline(always)]
                |records| records.begin_transfer(transfer, file),
            )
            .flatten();
        self.in_call = begun.is_ok();
        if let Err(cause) = begun {
            count_drop(RecordKind::Io, cause);
        }
    }

    /// Records that such a transfer returned at `ticks`, having done just what it began with.
    #[inline(always)]
    pub fn returned_in_full(&mut self, ticks: u64) {
        self.finish(
            #[inline(always)]
            |records| records.end_in_full(ticks),
        );
    }

    /// Takes back an open that was begun, whether it was recorded or counted as dropped.
    #[inline(always)]
    pub fn withdraw(&mut self) {
        self.end(&End::Withdrawn);
        if let (Some((kind, cause)), Some(control)) =
            (self.dropped.take(), process::current().spool.control())
        {
            let drops = control.header().drops(kind, cause);
            drops.fetch_sub(1, core::sync::atomic::Ordering::Relaxed);
        }
    }

    /// Records that the call returned at `ticks`, less what the calls within it waited for a slot.
    #[inline(always)]
    pub fn returned(&mut self, ticks: u64, outcome: &Outcome) {
        let waited = |before| thread::current().waited.get() - before;
        let ticks = ticks.wrapping_sub(self.waited.map_or(0, waited));
        self.finish(
            #[inline(always)]
            |records| records.returned(ticks, outcome),
        );
    }

    /// The same for an open of the file that [`Scratch::status`] describes.
    #[inline(always)]
    pub fn opened(&mut self, ticks: u64, outcome: &Outcome) {
        let is_recorded = self.in_call;
        self.returned(ticks, outcome);
        if is_recorded {
            self.with_scratch(
                #[inline(always)]
                |writer, scratch| writer.change(|records| records.file_status(&scratch.status)),
            );
        }
    }

    /// Ends the call in progress, if there is one.
    #[inline(always)]
    pub fn end(&mut self, end: &End) {
        self.finish(
            #[inline(always)]
            |records| records.end(end),
        );
    }

    /// Gives the file of the call in progress a key, under which later calls will find it.
    #[inline(always)]
    pub fn name_file(&mut self, key: u64) {
        if self.in_call {
            _ = self.change(|records| records.output.name_last_file(key));
        }
    }

    /// Records something that happened at `ticks`. No call may be in progress on this writer.
    #[inline(always)]
    pub fn note(&mut self, ticks: u64, note: &ProcessEvent) {
        if let Err(cause) = self
            .change(
                #[inline(always)]
                |records| records.note(ticks, note),
            )
            .flatten()
        {
            count_drop(RecordKind::ProcessEvent, cause);
        }
    }
}
