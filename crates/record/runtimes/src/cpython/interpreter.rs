//! Recognising an interpreter by what it exports, and asking it for the calling thread's state.

use core::mem::transmute;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wakeline_unwind::{Exports, LoadedModule};

use super::layout::{
    Chain, DebugOffsets, LAYOUTS, Layout, TYPE_BASIC_SIZE, TYPE_HASH, Thread, ThreadLayout,
};

/// From 3.15 a thread's state is in a thread-local variable. A shared libpython reaches that through
/// the loader, which may allocate.
pub(crate) static MAY_ALLOCATE: AtomicBool = AtomicBool::new(false);

/// The release level in `Py_Version` from which a version's layout is frozen.
const RELEASE_CANDIDATE: u8 = 0xc;

/// The hash function of strings or of bytes. It reads the object and stores the result in it, and
/// does nothing else. Every thread would store the same word, so it needs no GIL.
type Hash = unsafe extern "C" fn(u64) -> i64;

/// A CPython of known layout. It is valid while its module stays loaded.
#[derive(Clone, Copy)]
pub(crate) struct Interpreter {
    pub(crate) layout: &'static Layout,
    pub(super) thread: ThreadLayout,
    /// The start and end of the loop's function, where loops keep no record on the machine stack.
    loop_function: (u64, u64),
    runtime: u64,
    /// Both functions only read a flag or a `pthread` key, at any stage of the interpreter's life.
    this_thread: extern "C" fn() -> u64,
    is_finalizing: extern "C" fn() -> i32,
    pub(super) hash_string: Hash,
    pub(super) hash_bytes: Hash,
}

/// What a module turns out to be.
#[derive(Clone, Copy)]
pub(crate) enum ModuleKind {
    NotPython,
    Unrecognised,
    Recognised(Interpreter),
}

impl ModuleKind {
    /// The module must stay loaded meanwhile.
    #[inline(never)]
    pub(crate) fn of(module: &LoadedModule) -> Self {
        let Some(exports) = module.exports() else {
            return Self::NotPython;
        };
        if exports.lookup("Py_GetVersion", "").is_some() {
            let interpreter = Interpreter::recognise(&exports);
            if interpreter.is_some_and(|it| it.layout.minor >= 15) && !module.name.is_empty() {
                MAY_ALLOCATE.store(true, Relaxed);
            }
            interpreter.map_or(Self::Unrecognised, Self::Recognised)
        } else if exports.lookup("PyPy_GetVersion", "").is_some() {
            Self::Unrecognised
        } else {
            Self::NotPython
        }
    }
}

impl Interpreter {
    fn recognise(exports: &Exports) -> Option<Self> {
        let find = |name| exports.lookup(name, "");
        let minor = match find("Py_Version") {
            Some(address) => {
                // SAFETY: the symbol is a constant `unsigned long`.
                let version = unsafe { *(address as *const u64) } as u32;
                let [major, minor, _, level] = version.to_be_bytes();
                (major == 3 && level >> 4 >= RELEASE_CANDIDATE).then_some(minor)?
            }
            // `Py_GetVersion` calls `snprintf`. Each of these functions was new in its version.
            None if find("PyGC_Enable").is_some() => 10,
            None => find("PyFrame_GetBack").map(|_| 9)?,
        };
        let (code_type, runtime) = (find("PyCode_Type")? as u64, find("_PyRuntime")? as u64);
        // In a build with another object header, another field is in the size's place.
        let layout = LAYOUTS.iter().find(|layout| {
            // SAFETY: a type object is longer than this in every build.
            let code_size = unsafe { *((code_type + layout.at(TYPE_BASIC_SIZE)) as *const u64) };
            layout.minor == minor && code_size == layout.code.size
        })?;
        let is_debug_build = find("_Py_NegativeRefcount").is_some();
        if is_debug_build {
            return None;
        }
        let thread = match &layout.thread {
            Thread::Fixed(thread) => *thread,
            // SAFETY: this version's `_PyRuntime` starts with them.
            Thread::Published(places) => unsafe { published(runtime, places, layout)? },
        };
        let loop_function = match (layout.chain, layout.loops) {
            (Chain::Objects, None) => {
                let symbol = exports.find(b"_PyEval_EvalFrameDefault", b"")?;
                let start = symbol.address() as u64;
                (start, start + symbol.entry().st_size)
            }
            _ => (0, 0),
        };
        let this_thread = find("PyGILState_GetThisThreadState")?;
        let is_finalizing = find("Py_IsFinalizing").or_else(|| find("_Py_IsFinalizing"))?;
        // SAFETY: these are the functions' signatures.
        unsafe {
            let hash_of =
                |class| *((find(class)? as u64 + layout.at(TYPE_HASH)) as *const Option<Hash>);
            Some(Self {
                layout,
                thread,
                loop_function,
                runtime,
                this_thread: transmute::<usize, extern "C" fn() -> u64>(this_thread),
                is_finalizing: transmute::<usize, extern "C" fn() -> i32>(is_finalizing),
                hash_string: hash_of("PyUnicode_Type")?,
                hash_bytes: hash_of("PyBytes_Type")?,
            })
        }
    }

    /// Whether a return address is that of a loop which keeps no record.
    pub(crate) fn is_unrecorded_loop(&self, address: u64) -> bool {
        (self.loop_function.0..self.loop_function.1).contains(&address)
    }

    /// The calling thread's state, unless it has none or finalisation may have freed it.
    #[inline]
    pub(super) fn thread_state(&self) -> Option<u64> {
        let state = (self.this_thread)();
        let finalizing_thread = (self.runtime + self.thread.finalizing) as *const u64;
        // SAFETY: the field is within `_PyRuntime`.
        let is_ours = || unsafe { finalizing_thread.read_volatile() } == state;
        (state != 0 && ((self.is_finalizing)() == 0 || is_ours())).then_some(state)
    }
}

/// A thread's layout as the interpreter gives it. `None` if it gives frames or code objects other
/// offsets than `layout`, which the walk has as constants, along with some that are not published.
///
/// # Safety
/// A `_Py_DebugOffsets` that has these places must be at `runtime`.
unsafe fn published(runtime: u64, places: &DebugOffsets, layout: &Layout) -> Option<ThreadLayout> {
    // SAFETY: the caller's promise.
    let offset = |place: u64| unsafe { *((runtime + place) as *const u64) };
    let Layout { frame, code, .. } = layout;
    let agrees = offset(places.frame) == frame.previous
        && offset(places.frame + 8) == frame.code
        && offset(places.frame + 16) == frame.instruction
        && offset(places.frame + 32) == frame.owner
        && offset(places.code) == code.file
        && offset(places.code + 16) == code.function
        && offset(places.code + 24) == code.line_table
        && offset(places.code + 32) == code.first_line;
    agrees.then(|| ThreadLayout {
        finalizing: offset(places.finalizing),
        id: offset(places.thread_id),
        top: offset(places.current_frame),
        base_frame: places.base_frame.map(offset),
        unused_frames: Some(offset(places.datastack_chunk) + 8),
    })
}
