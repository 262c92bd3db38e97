//! What is kept for each thread, and the calls that make threads and processes.

use core::cell::Cell;
use core::ptr::{NonNull, null_mut};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use wakeline_arch::{ListedStorage, THREAD_POINTER_CAPABILITY};
use wakeline_recorder::{ThreadLocal, note_vfork, sys};
use wakeline_unwind::heap;

use super::imports::own_headers;
use crate::arch::StackChoice;
use crate::processes;

/// Enough for an `exec`, and for the handler of a signal that has no stack of its own.
const SIDE_STACK_BYTES: usize = 256 << 10;

/// All-zero bytes are a thread that has made no call.
pub struct Thread {
    side_stack: Cell<Option<NonNull<u8>>>,
    is_on_side_stack: Cell<bool>,
    /// The parent's pid while a `vfork` may be under way, and otherwise 0.
    vfork_parent: Cell<u32>,
    is_vfork_noted: Cell<bool>,
    /// Set when a new thread is given this one's pointer.
    is_replaced: AtomicBool,
}

wakeline_recorder::zeroed_thread_local! {
    fn own() -> Thread = unsafe "wakeline_standalone_thread"
}

/// The size of a thread's listed variables.
static VARIABLE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// Where [`Thread`] is among them.
static THREAD_OFFSET: AtomicUsize = AtomicUsize::new(0);
/// The main thread's, which changes its pointer as it starts.
static MAIN_VARIABLES: AtomicPtr<u8> = AtomicPtr::new(null_mut());

/// Prepares for listing each thread's variables. The main thread's are at `offset` from its pointer,
/// unless that is 0.
pub fn begin(offset: isize) -> Option<()> {
    // SAFETY: any number may be asked for.
    (unsafe { libc::getauxval(libc::AT_HWCAP2) } & THREAD_POINTER_CAPABILITY != 0).then_some(())?;
    let bytes = own_headers()
        .iter()
        .find(|it| it.p_type == libc::PT_TLS)?
        .p_memsz as usize;
    ListedStorage::begin(offset);
    let variables = match offset {
        0 => heap::allocate(bytes)?.as_ptr(),
        _ => (wakeline_arch::thread_pointer() as *mut u8).wrapping_offset(offset),
    };
    MAIN_VARIABLES.store(variables, Relaxed);
    VARIABLE_BYTES.store(bytes, Relaxed);
    list()?;
    THREAD_OFFSET.store(
        core::ptr::from_ref(&*own()).addr() - variables.addr(),
        Relaxed,
    );
    Some(())
}

#[cold]
#[inline(never)]
fn list() -> Option<*mut u8> {
    sys::allowed().then_some(())?;
    let variables = match sys::tid() == sys::pid() {
        true => MAIN_VARIABLES.load(Relaxed),
        false => heap::allocate(VARIABLE_BYTES.load(Relaxed))?.as_ptr(),
    };
    let entry = heap::allocate(1)?;
    // SAFETY: the block is new, and is never freed.
    unsafe {
        entry.write(ListedStorage::new(variables));
        entry.as_ref().add();
    }
    Some(variables)
}

/// The calling thread, unless there is no memory for it. No thread-local variable may be used before.
#[inline(always)]
pub fn current() -> Option<ThreadLocal<Thread>> {
    if !wakeline_arch::has_foreign_threads() {
        return Some(own());
    }
    let variables = ListedStorage::find(None).or_else(list)?;
    // SAFETY: they are this thread's, and are never freed.
    Some(unsafe { ThreadLocal::at(variables.add(THREAD_OFFSET.load(Relaxed)).cast()) })
}

/// To be called before a thread is made with this pointer. One that had it before has ended.
pub fn before_thread(pointer: usize) {
    if let Some(variables) = ListedStorage::find(Some(pointer as u64)) {
        // SAFETY: listed variables are never freed, and only an atomic one is touched.
        unsafe {
            (*variables.add(THREAD_OFFSET.load(Relaxed)).cast::<Thread>())
                .is_replaced
                .store(true, Relaxed)
        };
    }
}

impl Thread {
    /// The top of a stack with room, and its flag. A signal handler that finds that in use has a stack
    /// of its own.
    #[inline(always)]
    pub fn stack_for_go(&self) -> Option<StackChoice> {
        let is_in_use = self.is_on_side_stack.as_ptr();
        // The child of a `vfork` does not come back from its `exec`. In a sandbox no other call gets here.
        if self.is_on_side_stack.get() && sys::allowed() && !self.is_back_from_vfork() {
            return Some(StackChoice {
                top: StackChoice::HERE,
                is_in_use,
            });
        }
        let stack = self.side_stack.get().or_else(|| self.add_side_stack())?;
        self.is_on_side_stack.set(true);
        Some(StackChoice {
            top: stack.addr().get() + SIDE_STACK_BYTES,
            is_in_use,
        })
    }

    /// A thread that ends leaves its stack to the next one with the same pointer.
    #[cold]
    #[inline(never)]
    fn add_side_stack(&self) -> Option<NonNull<u8>> {
        self.side_stack.set(sys::map_zeroed(SIDE_STACK_BYTES));
        self.side_stack.get()
    }

    #[inline(always)]
    fn is_back_from_vfork(&self) -> bool {
        self.vfork_parent.get() != 0 && self.vfork_parent.get() == sys::pid()
    }

    /// The program makes that call itself, so what follows it is done at the next one.
    pub fn before_vfork(&self) {
        if self.vfork_parent.get() == 0 {
            processes::before_vfork();
            self.vfork_parent.set(sys::pid());
            self.is_vfork_noted.set(false);
        }
    }

    /// Catches up with the `vfork` or `clone` that led to this call.
    #[inline(always)]
    pub fn catch_up(&self) {
        if self.vfork_parent.get() != 0 || self.is_replaced.load(Relaxed) {
            self.catch_up_slowly();
        }
    }

    #[cold]
    #[inline(never)]
    fn catch_up_slowly(&self) {
        if self.is_replaced.swap(false, Relaxed) {
            self.start_afresh();
        } else if self.is_back_from_vfork() {
            self.vfork_parent.set(0);
            processes::after_vfork();
        } else if !self.is_vfork_noted.replace(true) {
            note_vfork();
        }
    }

    fn start_afresh(&self) {
        let (stack, is_on_it) = (self.side_stack.get(), self.is_on_side_stack.get());
        sys::without_signals(|| {
            // SAFETY: this thread has made no call yet, and zero bytes are where its variables start.
            unsafe {
                wakeline_recorder::end_thread();
                let variables = core::ptr::from_ref(self)
                    .cast::<u8>()
                    .sub(THREAD_OFFSET.load(Relaxed));
                variables
                    .cast_mut()
                    .write_bytes(0, VARIABLE_BYTES.load(Relaxed));
            }
            let fresh = own();
            fresh.side_stack.set(stack);
            fresh.is_on_side_stack.set(is_on_it);
        });
    }
}
