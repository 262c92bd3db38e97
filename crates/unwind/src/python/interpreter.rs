//! Recognising an interpreter by what it exports, and asking it for the calling thread's state.

use core::mem::transmute;

use super::layout::{LAYOUTS, Layout, TYPE_BASIC_SIZE, TYPE_HASH};
use crate::exports::Exports;
use crate::module::LoadedModule;

/// The release level in `Py_Version` from which a version's layout is frozen.
const RELEASE_CANDIDATE: u8 = 0xc;

/// The hash function of strings or of bytes. It reads the object and stores the result in it, and
/// does nothing else. Every thread would store the same word, so it needs no GIL.
type Hash = unsafe extern "C" fn(u64) -> i64;

/// A CPython of known layout. It is valid while its module stays loaded.
#[derive(Clone, Copy)]
pub(crate) struct Interpreter {
    pub(crate) layout: &'static Layout,
    runtime: u64,
    /// Both functions only read a flag or a `pthread` key, at any stage of the interpreter's life.
    this_thread: extern "C" fn() -> u64,
    is_finalizing: extern "C" fn() -> i32,
    pub(super) hash_string: Hash,
    pub(super) hash_bytes: Hash,
}

/// What a module turns out to be.
#[derive(Clone, Copy)]
pub(crate) enum Probe {
    NotPython,
    Unrecognised,
    Recognised(Interpreter),
}

impl Probe {
    /// The module must stay loaded meanwhile.
    #[inline(never)]
    pub(crate) fn of(module: &LoadedModule) -> Self {
        let Some(exports) = module.exports() else {
            return Self::NotPython;
        };
        if exports.lookup("Py_GetVersion", "").is_some() {
            Interpreter::recognise(&exports).map_or(Self::Unrecognised, Self::Recognised)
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
            // `Py_GetVersion` calls `snprintf`. This function came one version before `Py_Version`.
            None => find("PyGC_Enable").map(|_| 10)?,
        };
        let layout = LAYOUTS.iter().find(|layout| layout.minor == minor)?;
        // Builds that are free-threaded or trace references have a longer object header, which
        // puts another field here.
        // SAFETY: a type object is longer than this in every build.
        let code_size = unsafe { *((find("PyCode_Type")? as u64 + TYPE_BASIC_SIZE) as *const u64) };
        let is_debug_build = find("_Py_NegativeRefcount").is_some();
        if code_size != layout.code.size || is_debug_build {
            return None;
        }
        let this_thread = find("PyGILState_GetThisThreadState")?;
        let is_finalizing = find("Py_IsFinalizing").or_else(|| find("_Py_IsFinalizing"))?;
        // SAFETY: these are the functions' signatures.
        unsafe {
            let hash_of = |class| *((find(class)? as u64 + TYPE_HASH) as *const Option<Hash>);
            Some(Self {
                layout,
                runtime: find("_PyRuntime")? as u64,
                this_thread: transmute::<usize, extern "C" fn() -> u64>(this_thread),
                is_finalizing: transmute::<usize, extern "C" fn() -> i32>(is_finalizing),
                hash_string: hash_of("PyUnicode_Type")?,
                hash_bytes: hash_of("PyBytes_Type")?,
            })
        }
    }

    /// The calling thread's state, unless it has none or finalisation may have freed it.
    #[inline]
    pub(super) fn thread_state(&self) -> Option<u64> {
        let state = (self.this_thread)();
        let finalizing_thread = (self.runtime + self.layout.finalizing_thread) as *const u64;
        // SAFETY: the field is within `_PyRuntime`.
        let is_ours = || unsafe { finalizing_thread.read_volatile() } == state;
        (state != 0 && ((self.is_finalizing)() == 0 || is_ours())).then_some(state)
    }
}
