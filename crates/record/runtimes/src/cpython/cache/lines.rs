//! The Python lines that a thread has met.
//!
//! A code object's address says nothing: once it is freed, the next `compile` gets the same one,
//! and its strings get their predecessors' too. So a line is used only while the object there has
//! the fingerprint that it had when the line was worked out.

use core::cell::Cell;
use core::ptr::NonNull;
use core::slice;

use wakeline_unwind::cache::{Arena, Full, Key, Table};

use crate::cpython::interpreter::Interpreter;
use crate::cpython::memory::Memory;
use crate::cpython::objects::{Code, Fingerprint, PythonText};

/// Marks a frame that is a pointer to a [`PythonLine`]. No code has such an address.
const PYTHON_FRAME: u64 = 1 << 63;

/// The instruction in the key of a code object itself.
const WHOLE_CODE: u64 = u64::MAX;

/// A Python function, class body or module.
pub struct PythonCode {
    /// The caller's to use. It is 0 on a new entry, and is kept until the cache forgets.
    pub tag: Cell<u64>,
    file: PythonText<'static>,
    function: PythonText<'static>,
}

impl PythonCode {
    /// The file name that it was compiled with.
    pub fn file(&self) -> PythonText<'_> {
        self.file
    }

    /// Its name, qualified from Python 3.11.
    pub fn function(&self) -> PythonText<'_> {
        self.function
    }
}

/// A place in some Python code.
#[derive(PartialEq, Eq)]
pub struct PythonLine {
    code: NonNull<PythonCode>,
    number: Option<u32>,
}

impl PythonLine {
    /// The word that stands for `line` in a stack.
    pub(super) fn frame(line: NonNull<Self>) -> u64 {
        line.as_ptr() as u64 | PYTHON_FRAME
    }

    /// The line that `word` stands for, unless it is a native frame.
    ///
    /// # Safety
    /// The word must be of a stack in a cache that stays borrowed for `'a`.
    pub(crate) unsafe fn from_frame<'a>(word: u64) -> Option<&'a Self> {
        // SAFETY: `frame` made the word from a line in that cache's arena.
        (word & PYTHON_FRAME != 0).then(|| unsafe { &*((word & !PYTHON_FRAME) as *const Self) })
    }

    /// The code that it is in.
    pub fn code(&self) -> &PythonCode {
        // SAFETY: the code is in the same arena.
        unsafe { self.code.as_ref() }
    }

    /// The line in the code's file, if the compiler gave the instruction one.
    pub fn number(&self) -> Option<u32> {
        self.number
    }
}

/// What was last found at an instruction. It can be replaced while stacks still use the old line.
#[derive(Clone, Copy)]
struct CachedLine {
    fingerprint: Option<Fingerprint>,
    line: NonNull<PythonLine>,
}

/// By instruction and address, a [`CachedLine`]; by address alone, a pointer to a [`PythonCode`].
pub(super) struct Lines(pub(super) Table);

fn key(address: u64, instruction: i32) -> Key {
    (u64::from(instruction as u32), address)
}

impl Lines {
    /// The line of an instruction in the code object at `address`, if it is known.
    #[inline(always)]
    pub(super) fn find(
        &self,
        address: u64,
        instruction: i32,
        fingerprint: Fingerprint,
    ) -> Option<NonNull<PythonLine>> {
        // SAFETY: such a key leads to a cached line.
        let cached = unsafe {
            self.0
                .get::<CachedLine>(key(address, instruction))?
                .as_ref()
        };
        (cached.fingerprint == Some(fingerprint)).then_some(cached.line)
    }

    /// Works that line out. `None` if the object makes no sense.
    ///
    /// # Safety
    /// As for [`Code::read`].
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn learn(
        &mut self,
        arena: &mut Arena,
        interpreter: &Interpreter,
        memory: &mut impl Memory,
        address: u64,
        instruction: i32,
    ) -> Result<Option<NonNull<PythonLine>>, Full> {
        // SAFETY: the caller's promise.
        let Some(live) = (unsafe { Code::read(interpreter, memory, address) }) else {
            return Ok(None);
        };
        let line = PythonLine {
            code: self.code(arena, address, &live).ok_or(Full)?,
            number: live.line(interpreter.layout, instruction),
        };
        let key = key(address, instruction);
        // SAFETY: such a key leads to a cached line, which is in the arena.
        let line = match (self.0.get::<CachedLine>(key)).map(|known| unsafe { known.read().line }) {
            // SAFETY: as above.
            Some(known) if unsafe { *known.as_ref() == line } => known,
            _ => arena.store(line).ok_or(Full)?,
        };
        let fingerprint = live.fingerprint;
        (self.put(arena, key, CachedLine { fingerprint, line })).ok_or(Full)?;
        Ok(Some(line))
    }

    fn code(
        &mut self,
        arena: &mut Arena,
        address: u64,
        live: &Code,
    ) -> Option<NonNull<PythonCode>> {
        let key = (WHOLE_CODE, address);
        let known = self.0.get::<NonNull<PythonCode>>(key);
        // SAFETY: such a key leads to a pointer to code in the arena.
        if let Some(known) = known.map(|pointer| unsafe { pointer.read().as_ref() })
            && (known.file, known.function) == (live.file, live.function)
        {
            return Some(known.into());
        }
        let code = PythonCode {
            tag: Cell::new(0),
            file: copy(arena, live.file)?,
            function: copy(arena, live.function)?,
        };
        let code = arena.store(code)?;
        self.put(arena, key, code).map(|()| code)
    }

    fn put<T: Copy>(&mut self, arena: &mut Arena, key: Key, value: T) -> Option<()> {
        let payload = (self.0.get(key)).or_else(|| self.0.insert(arena, key, size_of::<T>()))?;
        // SAFETY: a key always has a payload of the same type.
        unsafe { payload.write(value) };
        Some(())
    }
}

/// The copy lives until the arena is rewound.
fn copy(arena: &mut Arena, text: PythonText) -> Option<PythonText<'static>> {
    let PythonText { width, bytes } = text;
    let copy = arena.allocate(bytes.len())?.as_ptr();
    // SAFETY: that many bytes were just allocated.
    let bytes = unsafe {
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        slice::from_raw_parts(copy, bytes.len())
    };
    Some(PythonText { width, bytes })
}
