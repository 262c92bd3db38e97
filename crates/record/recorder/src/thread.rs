//! What the recorder keeps for each thread.

use core::cell::Cell;
use core::sync::atomic::AtomicPtr;

use wakeline_spool_format::{Context, ParentCall, ProcessKey};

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
    /// A packed [`ParentCall`].
    pub parent_call: Cell<u64>,
    pub spans: SpanStack,
    /// The ticks that it has spent waiting for a slot.
    pub waited: Cell<u64>,
    /// Its call buffers, which only `call_buffer` looks into.
    pub buffers: [AtomicPtr<()>; MAX_NESTING],
    /// The buffer that is taken from its holder next, when all seem to be held.
    pub next_eviction: Cell<usize>,
}

/// The calling thread's state. A library that is loaded late, such as a Python extension, may find
/// no room for an initial-exec variable, and a hosted recorder never runs inside `malloc`.
#[cfg(feature = "hosted")]
#[inline(always)]
pub(crate) fn current() -> &'static Thread {
    std::thread_local! {
        // SAFETY: zero bytes are a valid `Thread`.
        static THREAD: Thread = const { unsafe { core::mem::zeroed() } };
    }
    // SAFETY: having no destructor, it lives as long as the thread, which the reference cannot
    // leave because `Thread` is not `Sync`.
    THREAD.with(|thread| unsafe { &*core::ptr::from_ref(thread) })
}

#[cfg(not(feature = "hosted"))]
wakeline_arch::zeroed_thread_local! {
    /// The calling thread's state.
    pub(crate) fn current() -> &Thread = "wakeline_recorder_thread"
}

impl Thread {
    /// Whether this thread is still the one with that identity.
    #[inline(always)]
    pub fn is(&self, identity: Identity) -> bool {
        self.identity.get() == identity && identity.is_current()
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

/// Runs `work` with `parent` on every call that it records.
pub fn with_parent_call<T>(parent: Option<ParentCall>, work: impl FnOnce() -> T) -> T {
    let outer = current().parent_call.replace(ParentCall::pack(parent));
    let result = work();
    current().parent_call.set(outer);
    result
}

/// Whether the thread is inside [`with_parent_call`] with a parent call.
#[inline(always)]
pub fn has_parent_call() -> bool {
    current().parent_call.get() != ParentCall::pack(None)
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
    current().vforking.get() && sys::pid() != process::current().key.get().pid
}
