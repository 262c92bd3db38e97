//! Attaching a process to the spool: at its first call, and again in each forked child.

use core::ffi::c_void;
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use wakeline_spool_format::{Clock, ProcStat, ProcessEvent, ProcessKey, SESSION_VARIABLE, Unseen};

#[cfg(feature = "hosted")]
use crate::process::Process;
use crate::process::{
    ATTACHING, DETACHED, FIRST_EPOCH, OFF, PROCESS, STATE, current, epoch, identify, stop, switches,
};
use crate::sys;
use crate::writer::with_writer;
use crate::{call_buffer, clock, forks, initial, thread, thread_exit};

/// How often this process and its ancestors have attached.
static ATTACHMENTS: AtomicU32 = AtomicU32::new(0);

/// Whether this process is being recorded, attaching it first if need be.
#[inline(always)]
pub fn active() -> bool {
    // A polled epoch is negative, and so goes the slow way.
    epoch() as i32 >= FIRST_EPOCH as i32 || attach()
}

/// Records something that happens now, if the process is being recorded.
pub fn note(event: &ProcessEvent) {
    if active() {
        with_writer(|writer| writer.note(clock::ticks(), event));
    }
}

/// To be called in the child of a fork, so that it is logged even if it does no I/O.
pub fn after_fork() {
    // Not every kernel wipes the state.
    if current().key.get().pid != sys::pid() {
        STATE.0.store(DETACHED, Ordering::Release);
    }
    active();
}

/// Makes `next` the process that records, or with `None` stops, and returns the one before.
#[cfg(feature = "hosted")]
pub(crate) fn replace(next: Option<&'static Process>) -> &'static Process {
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
            Some(next) => {
                PROCESS.store(core::ptr::from_ref(next).cast_mut(), Ordering::Release);
                connect(None);
            }
            None => {
                PROCESS.store(crate::process::FIRST.0.get(), Ordering::Release);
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
    note(&gap);
    if thread::in_vfork_child() {
        // The parent shares this memory, and so stops too.
        thread::record_as_parent();
        note(&gap);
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
            state if state & forks::POLLED != 0 && forks::has_forked() => {
                let order = Ordering::Acquire;
                let _ = STATE.0.compare_exchange(state, DETACHED, order, order);
            }
            state if state == epoch() => return state != OFF,
            _ => {}
        }
    }
}

fn try_attach() {
    let (order, state) = (Ordering::Acquire, &STATE.0);
    if (state.compare_exchange(DETACHED, ATTACHING, order, order)).is_err() {
        return;
    }
    let forked_from = current().spool.control().map(|_| current().key.get());
    if forked_from.is_some() {
        wakeline_unwind::after_fork();
        sys::DISCOUNTED_READS.store(0, Ordering::Relaxed);
        call_buffer::leave_parents_segments();
    } else if cfg!(feature = "hosted") {
        // Only the preloaded recorder may answer to the environment.
        return stop();
    } else {
        prepare();
    }
    connect(forked_from);
}

/// Leaves the `ATTACHING` state.
fn connect(forked_from: Option<ProcessKey>) {
    let process = current();
    let Some(control) = process.spool.control() else {
        return stop();
    };
    let Some(polled) = forks::watch(forked_from.is_some()) else {
        return stop();
    };
    let (key, stat) = identify(Some(control), forked_from.is_some());
    process.key.set(key);
    process.spool.begin_image(control);
    let settings = control.settings();
    switches().stacks.store(settings.stacks, Ordering::Relaxed);
    let cycles = settings.clock == Clock::Cycles && !clock::is_guarded();
    switches().cycles.store(cycles, Ordering::Relaxed);
    thread::reset();
    let epoch = FIRST_EPOCH + ATTACHMENTS.fetch_add(1, Ordering::Relaxed);
    STATE.0.store(epoch | polled, Ordering::Release);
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
    note(&ProcessEvent::Forked { parent: parent.pid });
    if own.namespace != parent.namespace && sys::parent_pid() == 0 {
        note_crossing(parent, own, stat);
    }
}

/// To be called in the child of a `vfork`.
pub fn note_vfork() {
    if active() {
        let (own, stat) = sys::without_signals(|| identify(current().spool.control(), true));
        thread::current().vfork_child.set(own);
        note_fork(current().key.get(), own, stat);
    }
}

/// A process that has just entered a namespace still has its parent's `/proc`, as a rule.
fn note_crossing(parent: ProcessKey, own: ProcessKey, stat: ProcStat) {
    note(&ProcessEvent::Crossed {
        outer_pid: if stat.pid == own.pid { 0 } else { stat.pid },
        parent: parent.pid,
        parent_namespace: parent.namespace,
    });
}

fn prepare() {
    let session = [SESSION_VARIABLE, initial::INJECTED_VARIABLE]
        .into_iter()
        // SAFETY: the initial environment is a valid array.
        .find_map(|name| unsafe { initial::variable(initial::environment(), name) });
    let Some(session) = session else { return };
    // SAFETY: this thread won the `ATTACHING` state, and no call has been recorded, so nothing
    // refers to the process.
    unsafe { (*PROCESS.load(Ordering::Acquire)).spool.open(session) };
    watch_thread_exits();
}

/// A `fn()`, or null.
static AT_THREAD_EXIT: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// Has `function`, which is the same for all threads, called with signals blocked when the calling
/// thread ends. Returns `false` if that cannot be done.
pub fn at_thread_exit(function: fn()) -> bool {
    AT_THREAD_EXIT.store(function as *mut (), Ordering::Relaxed);
    thread_exit::request()
}

/// Arranges for each thread to give back what it holds when it ends.
pub fn watch_thread_exits() {
    /// I/O in a later destructor takes a call buffer again, and then glibc calls this again.
    unsafe extern "C" fn thread_ends(_: *mut c_void) {
        // A child of a raw `clone` must first let go of its parent's buffers.
        active();
        // SAFETY: the thread has left every call that it made.
        sys::without_signals(|| unsafe { end_thread() });
    }
    thread_exit::watch(thread_ends);
}

/// Gives back what the calling thread holds.
///
/// # Safety
///
/// The thread has left every call that it made, and its signals are blocked.
pub unsafe fn end_thread() {
    let function = AT_THREAD_EXIT.load(Ordering::Relaxed);
    // SAFETY: that is what it holds.
    unsafe { core::mem::transmute::<*mut (), Option<fn()>>(function) }.inspect(|it| it());
    thread::current().spans.release();
    // SAFETY: the caller's promise.
    unsafe { call_buffer::give_back_own() };
}

fn note_start() {
    with_writer(|writer| {
        writer.with_scratch(|writer, scratch| {
            let program = scratch.path.truncate(0);
            program.fill(|room| sys::read_link(c"/proc/self/exe", room));
            // SAFETY: the initial arguments are a valid array.
            unsafe { scratch.set_arguments(initial::arguments()) };
            let event = ProcessEvent::Started {
                parent: sys::parent_pid(),
                program: scratch.path.as_bytes(),
                arguments: scratch.arguments.as_bytes(),
            };
            writer.note(clock::ticks(), &event);
        })
    });
}
