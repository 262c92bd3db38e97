//! Calls of libraries, such as MPI's, which other recorded calls carry out.
//!
//! Such a call holds no call buffer while it runs. Its entry and its exit are separate records, so
//! the calls within it go to the same segment, by the same fast path, as any others.

use core::sync::atomic::{AtomicU32, Ordering};

use wakeline_spool_format::{Call, DropCause, End, Exit, Layer, ParentCall, RecordKind};

use crate::call_args::{CallArgs, FileName};
use crate::process::count_drop;
use crate::shared_path::SharedPath;
use crate::thread;
use crate::writer::with_writer;

/// Numbers a new call of a library.
#[inline]
pub fn new_parent_call(call: Call) -> ParentCall {
    static CALLS: [AtomicU32; Layer::ALL.len()] = [const { AtomicU32::new(0) }; _];
    let earlier = CALLS[call.layer() as usize].fetch_add(1, Ordering::Relaxed);
    let number = earlier.wrapping_add(1).max(1);
    ParentCall { call, number }
}

/// Runs `work` as part of a call that is no event itself, or that has been recorded already.
pub fn with_parent_call<T>(parent: Option<ParentCall>, work: impl FnOnce() -> T) -> T {
    let Some(layer) = parent.map(|it| it.call.layer()) else {
        return work();
    };
    thread::current().set_parent(layer, parent, None);
    let result = work();
    thread::current().set_parent(layer, None, None);
    result
}

/// Counts a call that there is no memory to describe.
pub fn count_lost_call() {
    count_drop(RecordKind::Io, DropCause::NoMemory);
}

/// A call that has been entered. A thread is in at most one of each layer; one that is left by a
/// jump stays unfinished in the log, and is the thread's parent call until the next replaces it.
#[must_use]
pub struct LibraryCall {
    /// What the calls within it name.
    pub parent: ParentCall,
    /// `None` if it was dropped.
    began: Option<u64>,
    waited: u64,
}

impl LibraryCall {
    /// Records that it starts. The process must be [`active`](crate::active).
    #[inline(always)]
    pub fn enter(args: &CallArgs) -> Self {
        Self::enter_with(args, None)
    }

    /// The same for a call on an object, which the calls within it are then on too.
    #[inline(always)]
    pub fn enter_on(call: Call, subject: &'static SharedPath) -> Self {
        Self::enter_with(
            &CallArgs::new(call, call.op(), FileName::Shared(subject)),
            Some(subject),
        )
    }

    #[inline(always)]
    fn enter_with(args: &CallArgs, subject: Option<&'static SharedPath>) -> Self {
        let parent = new_parent_call(args.call);
        thread::current().set_parent(args.call.layer(), Some(parent), subject);
        let began = with_writer(
            #[inline(always)]
            |writer| {
                _ = writer.change(|records| records.output.follow_parents());
                let began = writer.begin(args);
                writer.end(&End::Entered);
                began
            },
        );
        let waited = thread::current().waited.get();
        Self {
            parent,
            began,
            waited,
        }
    }

    /// Whether its entry was recorded.
    pub fn is_recorded(&self) -> bool {
        self.began.is_some()
    }

    /// Records that it returned at `ticks`, less what the calls within it waited for a slot.
    pub fn exit(self, ticks: u64, exit: &Exit) {
        self.exit_on(None, ticks, exit);
    }

    /// The same, and says which object the call has turned out to be on.
    pub fn exit_on(self, subject: Option<&SharedPath>, ticks: u64, exit: &Exit) {
        let (thread, layer) = (thread::current(), self.parent.call.layer());
        thread.set_parent(layer, None, None);
        let Some(began) = self.began.filter(|_| crate::active()) else {
            return;
        };
        let times = [began, ticks.wrapping_sub(thread.waited.get() - self.waited)];
        let written = with_writer(|writer| {
            writer.change(|records| {
                records.output.write(|output| {
                    let file = subject
                        .map(|it| output.define_file(&FileName::Shared(it)))
                        .transpose()?;
                    output
                        .segment
                        .encoder
                        .exit(layer, times, &Exit { file, ..*exit })?;
                    output.segment.publish();
                    Ok(())
                })
            })
        });
        if let Err(cause) = written.flatten() {
            count_drop(RecordKind::ProcessEvent, cause);
        }
    }
}
