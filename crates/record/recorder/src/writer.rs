//! The handle through which a call is recorded.

use wakeline_spool_format::{
    DropCause, End, Op, Outcome, ProcessEvent, RecordKind, SimpleTransfer,
};

use crate::call_args::{CallArgs, Named};
use crate::call_buffer::{self, CallBuffer, Canary};
use crate::command_line::CommandLine;
use crate::initial::{self, Strings};
use crate::record_stream::RecordStream;
use crate::text::Text;
use crate::{clock, process, spool, sys, thread};

/// Room for a folder and a relative path, each as long as the kernel allows.
pub const PATH_BYTES: usize = 2 * libc::PATH_MAX as usize + 64;

/// Working memory for one call, which may be running on a very small stack.
#[repr(C)]
pub struct Scratch {
    /// For the call's file.
    pub path: Text<PATH_BYTES>,
    /// For its other file.
    pub other_path: Text<PATH_BYTES>,
    /// For a command line.
    pub arguments: CommandLine,
}

impl Scratch {
    /// Fills `arguments`, with a zero byte after each, and masks their secrets.
    ///
    /// # Safety
    ///
    /// As for [`initial::strings`].
    pub unsafe fn set_arguments(&mut self, array: Strings) {
        self.arguments.clear();
        // SAFETY: the caller's promise.
        for argument in unsafe { initial::strings(array) } {
            self.arguments.push(argument).push(&[0]);
        }
        if !process::settings().is_some_and(|it| it.keeps_arguments) {
            self.arguments.mask_secrets();
        }
    }
}

/// A call buffer, held for one call. Without a call buffer, everything written to it is counted as
/// dropped.
pub struct Writer<'a> {
    buffer: Result<&'static CallBuffer, DropCause>,
    canary: &'a Canary,
    scratch_lent: bool,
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
        scratch_lent: false,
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

/// Records something that happens now, if the process is being recorded.
pub fn note(note: &ProcessEvent) {
    if crate::active() {
        with_writer(|writer| writer.note(clock::ticks(), note));
    }
}

#[cold]
pub(crate) fn count_drop(kind: RecordKind, cause: DropCause) {
    if let Some(control) = process::current().spool.control() {
        spool::count_drop(control, kind, cause);
    }
}

impl<'a> Writer<'a> {
    #[inline(always)]
    fn held(&self) -> Result<&'static CallBuffer, DropCause> {
        let buffer = self.buffer?;
        (buffer.is_held_by(self.canary).then_some(buffer)).ok_or(DropCause::Nesting)
    }

    #[inline(always)]
    pub(crate) fn records(&mut self) -> Result<&mut RecordStream, DropCause> {
        // SAFETY: the buffer is held by this writer, which is borrowed for as long as the record
        // stream is.
        self.held()
            .map(|buffer| unsafe { &mut *buffer.records.get() })
    }

    /// The buffer's working memory. It is lent only once.
    #[inline(always)]
    pub fn scratch(&mut self) -> Option<&'a mut Scratch> {
        let buffer = self.held().ok().filter(|_| !self.scratch_lent)?;
        self.scratch_lent = true;
        let create = || sys::without_signals(|| buffer.scratch.get());
        let scratch = buffer.scratch.existing().or_else(create)?;
        // SAFETY: the buffer is held for `'a`, and this is the only loan.
        Some(unsafe { &mut *scratch.get() })
    }

    /// Whether the buffer, and so its working memory, is still this call's.
    #[inline(always)]
    pub fn is_intact(&self) -> bool {
        self.held().is_ok()
    }

    /// Counts a call that cannot be described because [`Self::scratch`] gave nothing.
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
        let begun = match self.records() {
            Ok(records) => records.begin(args, amend),
            Err(cause) => Err(cause),
        };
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

    /// As [`Self::begin`], faster, for a plain transfer on the file with this key.
    #[inline(always)]
    pub fn begin_transfer(&mut self, transfer: &SimpleTransfer, key: u64, file: &dyn Named) {
        let begun = match self.records() {
            Ok(records) => records.begin_transfer(transfer, key, file),
            Err(cause) => Err(cause),
        };
        self.in_call = begun.is_ok();
        if let Err(cause) = begun {
            count_drop(RecordKind::Io, cause);
        }
    }

    /// Records that such a transfer returned at `ticks`, having done just what it began with.
    #[inline(always)]
    pub fn returned_in_full(&mut self, ticks: u64) {
        if let (true, Ok(records)) = (core::mem::take(&mut self.in_call), self.records()) {
            records.end_in_full(ticks);
        }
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
        if let (true, Ok(records)) = (core::mem::take(&mut self.in_call), self.records()) {
            records.returned(ticks, outcome);
        }
    }

    /// Ends the call in progress, if there is one.
    #[inline(always)]
    pub fn end(&mut self, end: &End) {
        if let (true, Ok(records)) = (core::mem::take(&mut self.in_call), self.records()) {
            records.end(end);
        }
    }

    /// Gives the file of the call in progress a key, under which later calls will find it.
    #[inline(always)]
    pub fn name_file(&mut self, key: u64) {
        if let (true, Ok(records)) = (self.in_call, self.records()) {
            records.name_last_file(key);
        }
    }

    /// Records something that happened at `ticks`. No call may be in progress on this writer.
    #[inline(always)]
    pub fn note(&mut self, ticks: u64, note: &ProcessEvent) {
        if let Err(cause) = self.records().and_then(|records| records.note(ticks, note)) {
            count_drop(RecordKind::ProcessEvent, cause);
        }
    }
}
