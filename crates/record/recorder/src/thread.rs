//! What the recorder keeps for each thread.

use core::cell::Cell;
use core::sync::atomic::AtomicPtr;

use wakeline_spool_format::{Context, Layer, ParentCall, ProcessKey};

use crate::shared_path::SharedPath;
use crate::span_stack::SpanStack;
use crate::{process, sys};

/// How many calls can be in progress on one thread: one for each nested signal handler.
pub(crate) const MAX_NESTING: usize = 32;

/// The epoch and a thread id in one word: if two are equal, so are their [`Context`]s.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity(u64);

impl Identity {
    pub const NONE: Self = Self(0);

    fn new(tid: u32) -> Self {
        Self(u64::from(process::epoch()) << 32 | u64::from(tid))
    }

    #[inline(always)]
    pub fn epoch(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    fn is_current(self) -> bool {
        self.epoch() == process::epoch()
    }
}

#[repr(C)]
pub(crate) struct Thread {
    /// Cached; `NONE` while a `vfork` child may be using this thread's memory.
    identity: Cell<Identity>,
    vforking: Cell<bool>,
    pub vfork_child: Cell<ProcessKey>,
    /// How often `parents` has changed, so that one comparison tells whether a segment knows them.
    pub parent_changes: Cell<u64>,
    /// For each library, a packed [`ParentCall`].
    pub parents: [Cell<u64>; Layer::LIBRARIES.len()],
    pub spans: SpanStack,
    /// The objects that those calls are on.
    pub subjects: [Cell<Option<&'static SharedPath>>; Layer::LIBRARIES.len()],
    /// The ticks that it has spent waiting for a slot.
    pub waited: Cell<u64>,
    /// Its call buffers, which only `call_buffer` looks into.
    pub buffers: [AtomicPtr<()>; MAX_NESTING],
    /// The buffer that is taken from its holder next, when all seem to be held.
    pub next_eviction: Cell<usize>,
}

/// The calling thread's state. A library that is loaded late, such as a Python extension, may find
/// no room for an initial-exec variable, and a hosted recorder never runs inside `malloc`.
#[cfg(any(test, feature = "hosted"))]
#[inline(always)]
pub(crate) fn current() -> crate::ThreadLocal<Thread> {
    std::thread_local! {
        // SAFETY: zero bytes are a valid `Thread`.
        static THREAD: Thread = const { unsafe { core::mem::zeroed() } };
    }
    // SAFETY: having no destructor, it lives as long as the thread.
    THREAD.with(|thread| unsafe { crate::ThreadLocal::at(thread) })
}

#[cfg(not(any(test, feature = "hosted")))]
crate::zeroed_thread_local! {
    /// The calling thread's state.
    pub(crate) fn current() -> Thread = unsafe "wakeline_recorder_thread"
}

impl Thread {
    /// Whether this thread is still the one with that identity.
    #[inline(always)]
    pub fn is(&self, identity: Identity) -> bool {
        self.identity.get() == identity && identity.is_current()
    }

    #[inline(always)]
    pub fn set_parent(
        &self,
        layer: Layer,
        parent: Option<ParentCall>,
        subject: Option<&'static SharedPath>,
    ) {
        if let Some(index) = layer.library_index() {
            self.subjects[index].set(subject);
            self.parents[index].set(ParentCall::pack(parent));
            // A signal handler that sees the new count must see the new call.
            core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
            self.parent_changes.update(|count| count + 1);
        }
    }

    /// Who is running.
    pub fn identify(&self) -> (Identity, Context) {
        let mut identity = self.identity.get();
        if !identity.is_current() {
            identity = Identity::new(sys::tid());
            if !self.vforking.get() {
                self.identity.set(identity);
            }
        }
        let tid = identity.0 as u32;
        let mut process = process::current().key.get();
        if in_vfork_child() {
            if self.vfork_child.get().pid != tid {
                let control = process::current().spool.control();
                self.vfork_child.set(process::identify(control, false).0);
            }
            process = self.vfork_child.get();
        }
        (identity, Context { process, tid })
    }
}

/// Whether the thread has a parent call in that layer.
#[inline(always)]
pub fn is_in_library(layer: Layer) -> bool {
    layer
        .library_index()
        .is_some_and(|index| current().parents[index].get() != 0)
}

/// Whether it has one in any.
#[inline(always)]
pub fn has_parent_call() -> bool {
    current().parents.iter().any(|parent| parent.get() != 0)
}

/// Forgets a `vfork` that was under way in the parent of a fork.
pub(crate) fn reset() {
    current().vforking.set(false);
}

/// In a `vfork` child that is about to stop recording: makes its last records the parent's.
pub(crate) fn record_as_parent() {
    reset();
    let parent = Identity::new(process::current().key.get().pid);
    current().identity.set(parent);
}

/// To be called before making a child that runs in this thread's memory while the thread waits.
pub fn enter_vfork() {
    let thread = current();
    thread.vfork_child.take();
    thread.vforking.set(true);
    core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
    thread.identity.set(Identity::NONE);
}

/// To be called in the parent once that child has called `exec` or ended.
pub fn leave_vfork() {
    reset();
}

/// Whether the caller is such a child, and so must leave the parent's state alone.
#[inline(always)]
pub fn in_vfork_child() -> bool {
    #[cold]
    #[inline(never)]
    fn has_another_pid() -> bool {
        !process::is_own_process()
    }
    current().vforking.get() && has_another_pid()
}
