//! What the recorder keeps for the whole process, and whether that is attached to a spool.

use core::cell::{Cell, UnsafeCell};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use wakeline_arch::PageAligned;
use wakeline_spool_format::{Control, DropCause, ProcStat, ProcessKey, RecordKind, Settings};

use crate::spool::Spool;
use crate::sys;
use crate::text::Text;

pub(crate) const DETACHED: u32 = 0;
pub(crate) const ATTACHING: u32 = 1;
pub(crate) const OFF: u32 = 2;
/// Any state from here up means attached. The number is the **epoch**, which grows at each fork
/// and with each spool.
pub(crate) const FIRST_EPOCH: u32 = 3;

/// A page to itself, which the kernel zeroes in the child of a fork. So even a child made by a raw
/// `clone` notices before it writes to its parent's segments.
#[repr(C)]
pub(crate) struct WipedOnFork(pub AtomicU32, Switches);

/// The settings that every call reads, in the cache line that it reads anyway.
pub(crate) struct Switches {
    pub stacks: AtomicBool,
    pub cycles: AtomicBool,
}

#[inline(always)]
pub(crate) fn switches() -> &'static Switches {
    &STATE.1
}

pub(crate) static STATE: PageAligned<WipedOnFork> = PageAligned {
    value: WipedOnFork(
        AtomicU32::new(DETACHED),
        Switches {
            stacks: AtomicBool::new(false),
            cycles: AtomicBool::new(false),
        },
    ),
};

pub(crate) struct Process {
    /// It changes in a forked child, where an interrupted call may still refer to the process.
    pub key: Cell<ProcessKey>,
    pub spool: Spool,
}

pub(crate) struct Shared(pub UnsafeCell<Process>);

// SAFETY: it is written only in the `ATTACHING` state, which one thread enters while the others
// wait.
unsafe impl Sync for Shared {}

pub(crate) static FIRST: Shared = Shared(UnsafeCell::new(Process::detached()));

/// [`FIRST`], unless a hosted recorder has a spool. What it points to is never freed.
pub(crate) static PROCESS: AtomicPtr<Process> = AtomicPtr::new(FIRST.0.get());

impl Process {
    pub const fn detached() -> Self {
        Self {
            key: Cell::new(ProcessKey {
                pid: 0,
                namespace: 0,
                generation: 0,
                birth: 0,
            }),
            spool: Spool::detached(),
        }
    }
}

/// The attached process. Only meaningful once [`active`] has returned.
#[inline(always)]
pub(crate) fn current() -> &'static Process {
    // SAFETY: see `Shared`.
    unsafe { &*PROCESS.load(Ordering::Acquire) }
}

#[inline(always)]
pub(crate) fn epoch() -> u32 {
    STATE.0.load(Ordering::Acquire)
}

/// The value of the session variable that this process was started with.
pub fn session() -> &'static [u8] {
    current().spool.session.as_bytes()
}

/// What the launcher decided, if the process is being recorded.
pub fn settings() -> Option<Settings<'static>> {
    current().spool.control_ref().map(Control::settings)
}

/// The spool's control area, if the process is being recorded.
#[inline]
pub fn control() -> Option<&'static Control> {
    current().spool.control_ref()
}

/// The id of the process that attached, without a system call.
pub fn process_id() -> u32 {
    current().key.get().pid
}

/// Whether the caller is the process that attached, and not a child in its memory.
pub fn is_own_process() -> bool {
    sys::pid() == process_id()
}

/// Stops recording in this process.
pub(crate) fn stop() {
    STATE.0.store(OFF, Ordering::Release);
}

/// The same, unless the process has moved on from this epoch.
pub(crate) fn stop_epoch(epoch: u32) {
    let _ = (STATE.0).compare_exchange(epoch, OFF, Ordering::Release, Ordering::Relaxed);
}

#[cold]
pub(crate) fn count_drop(kind: RecordKind, cause: DropCause) {
    if let Some(control) = current().spool.control() {
        let drops = control.header().drops(kind, cause);
        drops.fetch_add(1, Ordering::Relaxed);
    }
}

/// The key of the calling process, and what `/proc` says of it. `is_new` is for the first
/// call after its fork.
pub(crate) fn identify(control: Option<Control>, is_new: bool) -> (ProcessKey, ProcStat) {
    let mut line = Text::<512>::new();
    line.fill(|room| sys::read_file(c"/proc/self/stat", room));
    let stat = ProcStat::parse(line.as_bytes()).unwrap_or_default();
    let namespace = sys::stat_at(libc::AT_FDCWD, c"/proc/self/ns/pid")
        .and_then(|file| ProcessKey::namespace_at(file.st_ino));
    let namespace = namespace.unwrap_or(0);
    let pid = sys::pid();
    let generation = control.filter(|_| namespace != 0).map_or(0, |control| {
        let namespaces = &control.header().namespaces;
        if is_new && pid == 1 {
            namespaces.begin(namespace);
        }
        namespaces.generation(namespace)
    });
    let key = ProcessKey {
        pid,
        namespace,
        generation,
        birth: stat.birth,
    };
    (key, stat)
}

/// Whether no process of the job is known to forbid the [optional
/// calls](wakeline_arch::OPTIONAL_CALLS). Which processes have inherited such a filter is not known.
pub fn allows_optional_calls() -> bool {
    settings().is_some_and(|settings| !settings.has_sandbox)
}

/// To be called before such a filter is installed.
pub fn forbid_optional_calls() {
    if let Some(control) = current().spool.control() {
        control.header().has_sandbox.fetch_or(1, Ordering::SeqCst);
    }
}

/// To be called before a filter is installed that forbids loading the recorder into static programs.
pub fn forbid_loading() {
    if let Some(control) = current().spool.control() {
        control.header().has_sandbox.fetch_or(2, Ordering::SeqCst);
    }
}
