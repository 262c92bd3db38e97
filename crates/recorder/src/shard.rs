//! A lane's stream of records, kept usable even if its holder vanishes half-way through one.

use core::mem::MaybeUninit;
use core::sync::atomic::{Ordering, compiler_fence};

use wakeline_shard::{DropCause, End, Note, Outcome, RecordKind, Transfer, Unseen};
use wakeline_unwind::{Registers, Remembered, StackCache};

use crate::definitions::Output;
use crate::intent::{Intent, Named};
use crate::{clock, process, sys};

/// All-zero bytes are a shard that has recorded nothing.
#[repr(C)]
pub(crate) struct Shard {
    /// Set while the rest is being changed, so that [`Self::mend`] knows whether to trust it.
    changing: bool,
    stacks: StackCache,
    output: Output,
}

impl Shard {
    #[inline(always)]
    fn change<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        // SAFETY: a valid reference; volatile because only `mend` reads it, after a jump.
        unsafe { (&raw mut self.changing).write_volatile(true) };
        compiler_fence(Ordering::SeqCst);
        let result = work(self);
        compiler_fence(Ordering::SeqCst);
        self.changing = false;
        result
    }

    /// Publishes the start of a call, with its stack, and returns its time.
    #[inline(always)]
    pub fn begin(&mut self, intent: &Intent) -> Result<u64, DropCause> {
        self.with_stack(
            #[inline(always)]
            |output, stack| output.begin(intent, stack),
        )
    }

    /// The same for a plain transfer on the file with this key. `name` is rarely needed.
    #[inline(never)]
    pub fn begin_transfer(
        &mut self,
        transfer: &Transfer,
        key: u64,
        name: &dyn Named,
    ) -> Result<(), DropCause> {
        self.with_stack(
            #[inline(always)]
            |output, stack| {
                if let Some((file, _, stack)) = output.known_ids(key, stack.as_deref())
                    && (output.segment.encoder).begin_transfer(
                        *transfer,
                        file,
                        stack,
                        clock::ticks(),
                    )
                {
                    output.segment.publish_one(RecordKind::Io);
                    return Ok(());
                }
                output.begin_transfer_slowly(transfer, name, stack)
            },
        )
    }

    #[inline(always)]
    fn with_stack<T>(&mut self, work: impl FnOnce(&mut Output, Option<&mut Remembered>) -> T) -> T {
        self.change(
            #[inline(always)]
            |Self { stacks, output, .. }| {
                let stack = match process::switches().stacks.load(Ordering::Relaxed) {
                    // SAFETY: this frame, which takes the registers, outlasts the capture.
                    true => unsafe {
                        stacks.capture(Registers::here_in(&mut MaybeUninit::uninit()))
                    },
                    false => None,
                };
                work(output, stack)
            },
        )
    }

    /// Publishes the end of a transfer that moved all its bytes, at the offset it began with.
    #[inline(always)]
    pub fn end_in_full(&mut self, ticks: u64) {
        self.change(
            #[inline(always)]
            |Self { output, .. }| {
                if output.segment.encoder.end_in_full(ticks).is_ok() {
                    output.segment.publish();
                }
            },
        );
    }

    /// Publishes the end of the call, for which `begin` left room.
    #[inline(always)]
    pub fn end(&mut self, end: &End) {
        self.change(
            #[inline(always)]
            |Self { output, .. }| {
                if output.segment.encoder.end(end).is_ok() {
                    if let End::Withdrawn = end {
                        output.segment.count(RecordKind::Io, -1);
                    }
                    output.segment.publish();
                }
            },
        );
    }

    /// Publishes the end of a call that returned.
    #[inline(never)]
    pub fn returned(&mut self, ticks: u64, outcome: &Outcome) {
        let outcome = *outcome;
        self.end(&End::Returned { ticks, outcome });
    }

    /// Publishes a note. No call may be in progress in this shard.
    pub fn note(&mut self, ticks: u64, note: &Note) -> Result<(), DropCause> {
        self.change(|Self { output, .. }| {
            output.write(|output, control| {
                output.segment.encoder.note(ticks, note)?;
                output.segment.publish_one(RecordKind::Note);
                if let Note::Launched(_) | Note::Unseen(Unseen::SharedMemory) = note {
                    output.segment.publish_binaries(control);
                }
                Ok(())
            })
        })
    }

    /// Lets `write` append records that have no stack. No call may be in progress in this shard.
    #[inline(always)]
    pub fn mark<T>(&mut self, write: impl FnOnce(&mut Output) -> T) -> T {
        self.change(
            #[inline(always)]
            |Self { output, .. }| write(output),
        )
    }

    /// Says that `key` stands for the file that was defined last.
    pub fn name_last_file(&mut self, key: u64) {
        self.change(|Self { output, .. }| output.name_last_file(key));
    }

    /// Whether its holder is outside every change.
    pub fn is_at_rest(&self) -> bool {
        !self.changing
    }

    /// Makes the shard usable after its holder vanished, perhaps half-way through a change.
    pub fn mend(&mut self) {
        if let (true, Some(control)) = (self.changing, process::current().spool.control()) {
            sys::without_signals(|| {
                self.stacks.reset();
                self.output.segment.close(control);
                self.changing = false;
            });
        }
    }

    /// In a forked child, drops the parent's segment.
    pub fn disinherit(&mut self) {
        if core::mem::take(&mut self.changing) {
            self.stacks.reset();
        }
        self.output.segment.forget();
    }

    /// In a forked child, lets the call in progress finish without touching the parent's segment.
    pub fn divert(&self) {
        self.output.segment.divert();
    }
}
