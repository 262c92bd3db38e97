//! Attaching a process to the spool: at its first call, and again in each forked child.

use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use wakeline_spool_format::{
    Clock, Control, ProcStat, ProcessEvent, ProcessKey, SESSION_VARIABLE, Settings, Unseen,
};

use crate::spool::Spool;
use crate::sys::{self, PAGE};
use crate::text::Text;
use crate::{call_buffer, clock, initial, thread, writer};

const DETACHED: u32 = 0;
const ATTACHING: u32 = 1;
const OFF: u32 = 2;
/// Any state from here up means attached. The number is the **epoch**, which grows at each fork
/// and with each spool.
const FIRST_EPOCH: u32 = 3;

/// A page to itself, which the kernel zeroes in the child of a fork. So even a child made by a raw
/// `clone` notices before it writes to its parent's segments.
#[repr(C, align(4096))]
struct WipedOnFork(AtomicU32, Switches);

/// The settings that every call reads, in the cache line that it reads anyway.
pub(crate) struct Switches {
    pub stacks: AtomicBool,
    pub cycles: AtomicBool,
}

#[inline(always)]
pub(crate) fn switches() -> &'static Switches {
    &STATE.1
}

static STATE: WipedOnFork = WipedOnFork(
    AtomicU32::new(DETACHED),
    Switches {
        stacks: AtomicBool::new(false),
        cycles: AtomicBool::new(false),
    },
);

pub(crate) struct Process {
    pub key: ProcessKey,
    pub spool: Spool,
}

struct Shared(UnsafeCell<Process>);

// SAFETY: it is written only in the `ATTACHING` state, which one thread enters while the others
// wait.
unsafe impl Sync for Shared {}

static FIRST: Shared = Shared(UnsafeCell::new(Process::detached()));

/// [`FIRST`], unless a hosted recorder has a spool. What it points to is never freed.
static PROCESS: AtomicPtr<Process> = AtomicPtr::new(FIRST.0.get());

/// How often this process and its ancestors have attached.
static ATTACHMENTS: AtomicU32 = AtomicU32::new(0);

impl Process {
    pub const fn detached() -> Self {
        Self {
            key: ProcessKey {
                pid: 0,
                namespace: 0,
                generation: 0,
                birth: 0,
            },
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

/// Whether this process is being recorded, attaching it first if need be.
#[inline(always)]
pub fn active() -> bool {
    epoch() >= FIRST_EPOCH || attach()
}

/// The value of the session variable that this process was started with.
pub fn session() -> &'static [u8] {
    current().spool.session.as_bytes()
}

/// What the launcher decided, if the process is being recorded.
pub fn settings() -> Option<Settings<'static>> {
    current().spool.control_ref().map(Control::settings)
}

/// See [`Control::seek_counters`]. There are none unless the process is being recorded.
pub fn seek_counters() -> &'static [AtomicU32] {
    (current().spool.control_ref()).map_or(&[], Control::seek_counters)
}

/// To be called in the child of a fork, so that it is logged even if it does no I/O.
pub fn after_fork() {
    // Kernels before 4.14 do not wipe the state.
    if current().key.pid != sys::pid() {
        STATE.0.store(DETACHED, Ordering::Release);
    }
    active();
}

/// Stops recording in this process.
pub(crate) fn stop() {
    STATE.0.store(OFF, Ordering::Release);
}

/// The same, unless the process has moved on from this epoch.
pub(crate) fn stop_epoch(epoch: u32) {
    let _ = (STATE.0).compare_exchange(epoch, OFF, Ordering::Release, Ordering::Relaxed);
}

/// Makes `next` the process that records, or with `None` stops, and returns the one before.
#[cfg(feature = "hosted")]
pub(crate) fn replace(next: Option<&'static mut Process>) -> &'static Process {
    sys::without_signals(|| {
        let order = Ordering::Acquire;
        // Attaching first lets the child of a fork leave its parent's segments.
        while {
            let state = if active() { epoch() } else { OFF };
            state == ATTACHING
                || (STATE.0.compare_exchange(state, ATTACHING, order, order)).is_err()
        } {}
        let before = current();
        match next {
            Some(next) => connect(next, None),
            None => {
                PROCESS.store(FIRST.0.get(), Ordering::Release);
                stop();
            }
        }
        before
    })
}

/// Stops recording, and every system call of our own, in this process and its forks, before it
/// enters a sandbox.
pub fn stop_for_sandbox() {
    let gap = ProcessEvent::Unseen(Unseen::Seccomp);
    writer::note(&gap);
    if thread::in_vfork_child() {
        // The parent shares this memory, and so stops too.
        thread::record_as_parent();
        writer::note(&gap);
    }
    stop();
    sys::forbid();
}

#[cold]
fn attach() -> bool {
    loop {
        match epoch() {
            DETACHED | ATTACHING if !sys::allowed() => stop(),
            DETACHED => sys::without_signals(try_attach),
            // Another thread is at it, with its signals blocked and nothing to wait for.
            ATTACHING => {
                // SAFETY: no arguments.
                let _ = unsafe { sys::call(libc::SYS_sched_yield, []) };
            }
            state => return state != OFF,
        }
    }
}

fn try_attach() {
    let (order, state) = (Ordering::Acquire, &STATE.0);
    if (state.compare_exchange(DETACHED, ATTACHING, order, order)).is_err() {
        return;
    }
    // SAFETY: this thread won the `ATTACHING` state.
    let process = unsafe { &mut *PROCESS.load(order) };
    let forked_from = process.spool.control().map(|_| process.key);
    if forked_from.is_some() {
        wakeline_unwind::after_fork();
        sys::DISCOUNTED_READS.store(0, Ordering::Relaxed);
        call_buffer::leave_parents_segments();
    } else if cfg!(feature = "hosted") {
        // Only the preloaded recorder may answer to the environment.
        return stop();
    } else {
        prepare(process);
    }
    connect(process, forked_from);
}

/// Maps the spool, and leaves the `ATTACHING` state.
fn connect(process: &'static mut Process, forked_from: Option<ProcessKey>) {
    process.spool.attach();
    let (key, stat) = identify(process.spool.control(), forked_from.is_some());
    process.key = key;
    PROCESS.store(process, Ordering::Release);
    let Some(control) = process.spool.control() else {
        return stop();
    };
    let settings = control.settings();
    switches().stacks.store(settings.stacks, Ordering::Relaxed);
    let cycles = settings.clock == Clock::Cycles && !clock::is_guarded();
    switches().cycles.store(cycles, Ordering::Relaxed);
    thread::reset();
    let epoch = FIRST_EPOCH + ATTACHMENTS.fetch_add(1, Ordering::Relaxed);
    STATE.0.store(epoch, Ordering::Release);
    match forked_from {
        Some(parent) => note_fork(parent, key, stat),
        None => note_start(),
    }
    if forked_from.is_none() && sys::parent_pid() == 0 {
        let parent = ProcessKey {
            pid: stat.parent,
            ..ProcessKey::default()
        };
        note_crossing(parent, key, stat);
    }
}

fn note_fork(parent: ProcessKey, own: ProcessKey, stat: ProcStat) {
    writer::note(&ProcessEvent::Forked { parent: parent.pid });
    if own.namespace != parent.namespace && sys::parent_pid() == 0 {
        note_crossing(parent, own, stat);
    }
}

/// To be called in the child of a `vfork`.
pub fn note_vfork() {
    if active() {
        let (own, stat) = sys::without_signals(|| identify(current().spool.control(), true));
        thread::current().vfork_child.set(own);
        note_fork(current().key, own, stat);
    }
}

/// A process that has just entered a namespace still has its parent's `/proc`, as a rule.
fn note_crossing(parent: ProcessKey, own: ProcessKey, stat: ProcStat) {
    writer::note(&ProcessEvent::Crossed {
        outer_pid: if stat.pid == own.pid { 0 } else { stat.pid },
        parent: parent.pid,
        parent_namespace: parent.namespace,
    });
}

fn prepare(process: &mut Process) {
    let session = [SESSION_VARIABLE, initial::INJECTED_VARIABLE]
        .into_iter()
        // SAFETY: the initial environment is a valid array.
        .find_map(|name| unsafe { initial::variable(initial::environment(), name) });
    let Some(session) = session else { return };
    process.spool.session.truncate(0).push(session);
    watch();
}

/// Arranges to notice forks and the ends of threads. Once is enough for a process and its forks.
pub(crate) fn watch() {
    let arguments = [
        &raw const STATE as usize,
        PAGE,
        libc::MADV_WIPEONFORK as usize,
    ];
    // SAFETY: the page holds nothing but the state and switches, for which zero is valid.
    let _ = unsafe { sys::call(libc::SYS_madvise, arguments) };
    call_buffer::watch_thread_exits();
}

fn note_start() {
    writer::with_writer(|writer| {
        let Some(scratch) = writer.scratch() else {
            return;
        };
        let program = scratch.path.truncate(0);
        program.fill(|room| sys::read_link(c"/proc/self/exe", room));
        // SAFETY: the initial arguments are a valid array.
        unsafe { scratch.set_arguments(initial::arguments()) };
        let note = ProcessEvent::Started {
            parent: sys::parent_pid(),
            program: scratch.path.as_bytes(),
            arguments: scratch.arguments.as_bytes(),
        };
        writer.note(clock::ticks(), &note);
    });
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
