//! The functions and lines of a runtime, as a stack cache keeps them.

use core::cell::Cell;
use core::ptr::NonNull;
use core::slice;

use wakeline_unwind::cache::Arena;

/// Marks a frame that is a pointer to a [`Line`]. No code has such an address.
const RUNTIME_FRAME: u64 = 1 << 63;

/// A string as a runtime stores it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Text<'a> {
    /// The bytes in each unit: 1, 2 or 4. Python's units are code points, and Java's are UTF-8.
    pub width: u8,
    /// The units, in the machine's byte order.
    pub bytes: &'a [u8],
}

impl Text<'_> {
    /// A copy of `parts` in a row, which lives until the arena is rewound.
    pub(crate) fn join(arena: &mut Arena, width: u8, parts: &[&[u8]]) -> Option<Text<'static>> {
        let length = parts.iter().map(|part| part.len()).sum();
        let copy = arena.allocate(length)?.as_ptr();
        let mut end = copy;
        // SAFETY: that many bytes were just allocated, and the parts fill them.
        let bytes = unsafe {
            for part in parts {
                end.copy_from_nonoverlapping(part.as_ptr(), part.len());
                end = end.add(part.len());
            }
            slice::from_raw_parts(copy, length)
        };
        Some(Text { width, bytes })
    }
}

/// Whose a [`Code`] is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// A function, class body or module. Its name is qualified from Python 3.11.
    Python,
    /// A method, named as in `java/io/Writer.write`. Its file has no folder, and may be empty.
    Java,
}

/// A function of a runtime.
pub struct Code {
    /// The caller's to use. It is 0 on a new entry, and is kept until the cache forgets.
    pub tag: Cell<u64>,
    /// What runs it.
    pub language: Language,
    pub(crate) file: Text<'static>,
    pub(crate) function: Text<'static>,
}

impl Code {
    /// The file name that it was compiled with.
    pub fn file(&self) -> Text<'_> {
        self.file
    }

    /// Its name.
    pub fn function(&self) -> Text<'_> {
        self.function
    }
}

/// A place in some [`Code`].
#[derive(PartialEq, Eq)]
pub struct Line {
    pub(crate) code: NonNull<Code>,
    pub(crate) number: Option<u32>,
}

impl Line {
    /// The word that stands for `line` in a stack.
    pub(crate) fn frame(line: NonNull<Self>) -> u64 {
        line.as_ptr() as u64 | RUNTIME_FRAME
    }

    /// The line that `word` stands for, unless it is a native frame.
    ///
    /// # Safety
    /// The word must be of a stack in a cache that stays borrowed for `'a`.
    pub(crate) unsafe fn from_frame<'a>(word: u64) -> Option<&'a Self> {
        // SAFETY: `frame` made the word from a line in that cache's arena.
        (word & RUNTIME_FRAME != 0).then(|| unsafe { &*((word & !RUNTIME_FRAME) as *const Self) })
    }

    /// The code that it is in.
    pub fn code(&self) -> &Code {
        // SAFETY: the code is in the same arena.
        unsafe { self.code.as_ref() }
    }

    /// The line in the code's file, if the compiler gave the instruction one.
    pub fn number(&self) -> Option<u32> {
        self.number
    }
}
