//! The text of a notebook's cells, which is in no file.
//!
//! IPython compiles each cell under a name of its own, and CPython shows the name and the text to
//! its audit hooks. A hook costs every audited event a little, so only a process that imports
//! IPython's compiler gets one. The interpreter installs it itself, between two instructions.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wakeline_recorder::{active, note, sys};
use wakeline_spool_format::ProcessEvent;

use crate::link::first_definition;

/// The rest of a longer line, or of a longer cell, is data that was pasted in.
const MOST_BYTES: usize = 1024;
const MOST_LINES: usize = 10_000;

type Object = *mut c_void;
type Hook = unsafe extern "C" fn(*const c_char, Object, *mut c_void) -> c_int;
type Pending = extern "C" fn(*mut c_void) -> c_int;

/// One of the interpreter's functions, or else `None` is returned.
macro_rules! python {
    ($name:ident($($argument:ty),*) $(-> $result:ty)?) => {{
        let address = first_definition(stringify!($name))?;
        // SAFETY: this is the function's signature in every version of CPython that has it.
        unsafe { core::mem::transmute::<usize, unsafe extern "C" fn($($argument),*) $(-> $result)?>(address) }
    }};
}

/// To be called with each file that the program has opened.
#[inline(always)]
pub fn notice_open(path: &[u8]) {
    if path.ends_with(b".pyc") || path.ends_with(b".py") {
        request_hook(path);
    }
}

#[inline(never)]
fn request_hook(path: &[u8]) -> Option<()> {
    static IS_REQUESTED: AtomicBool = AtomicBool::new(false);
    let mut parts = (path.rsplit(|byte| *byte == b'/')).filter(|part| *part != b"__pycache__");
    (parts.next()?.starts_with(b"compilerop.") && parts.nth(1)? == b"IPython").then_some(())?;
    let is_initialized = python!(Py_IsInitialized() -> c_int);
    let add_pending_call = python!(Py_AddPendingCall(Pending, *mut c_void) -> c_int);
    // SAFETY: neither needs the GIL. The second holds a lock of the interpreter's for a moment,
    // under which no file is opened.
    unsafe {
        (is_initialized() != 0 && !IS_REQUESTED.swap(true, Relaxed)).then_some(())?;
        add_pending_call(install, null_mut());
    }
    Some(())
}

extern "C" fn install(_: *mut c_void) -> c_int {
    let attempt = || {
        let add_hook = python!(PySys_AddAuditHook(Hook, *mut c_void) -> c_int);
        let clear_error = python!(PyErr_Clear());
        // SAFETY: a pending call holds the GIL. Another hook may refuse this one, with an exception.
        unsafe { (add_hook(audit, null_mut()) != 0).then(|| clear_error()) }
    };
    attempt();
    0
}

unsafe extern "C" fn audit(event: *const c_char, arguments: Object, _: *mut c_void) -> c_int {
    // SAFETY: the interpreter passes the event's name and its tuple, and holds the GIL.
    unsafe {
        if CStr::from_ptr(event) == c"compile" {
            note_cell(arguments);
        }
    }
    0
}

/// # Safety
/// The GIL is held, and `arguments` is an audit event's tuple.
unsafe fn note_cell(arguments: Object) -> Option<()> {
    let item = python!(PyTuple_GetItem(Object, isize) -> Object);
    let of_bytes = python!(PyBytes_AsString(Object) -> *const c_char);
    let of_string = python!(PyUnicode_AsUTF8(Object) -> *const c_char);
    let clear_error = python!(PyErr_Clear());
    let text = |index, read: unsafe extern "C" fn(Object) -> *const c_char| {
        // SAFETY: the tuple keeps its items and their terminated text. An item that is missing or of
        // another type raises an exception, and the interpreter has put any earlier one aside.
        unsafe {
            let object = item(arguments, index);
            let text = (!object.is_null())
                .then(|| read(object))
                .filter(|it| !it.is_null());
            if text.is_none() {
                clear_error();
            }
            Some(CStr::from_ptr(text?))
        }
    };
    let file = text(1, of_string)
        .filter(|file| active() && is_cell(file))?
        .to_bytes();
    let lines = text(0, of_bytes)?.to_bytes().split(|byte| *byte == b'\n');
    for (line, text) in (1..).zip(lines).take(MOST_LINES) {
        let text = text.trim_ascii();
        if !text.is_empty() && !text.starts_with(b"#") {
            let text = text.get(..MOST_BYTES).unwrap_or(text);
            note(&ProcessEvent::SourceLine { file, line, text });
        }
    }
    Some(())
}

/// The terminal calls a cell `<ipython-input-N-HASH>`. Kernels each have their own kind of path,
/// such as `/tmp/ipykernel_PID/HASH.py`, at which there is no file.
fn is_cell(file: &CStr) -> bool {
    let name = file.to_bytes();
    let is_missing = || sys::stat_at(libc::AT_FDCWD, file).is_none();
    name.len() <= MOST_BYTES
        && (name.starts_with(b"<ipython-input-") || name.starts_with(b"/") && is_missing())
}
