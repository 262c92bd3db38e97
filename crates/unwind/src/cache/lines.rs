//! The Python lines that a thread has met.
//!
//! A code object's address says nothing: once it is freed, the next `compile` gets the same one,
//! and its strings get their predecessors' too. So a line keeps a copy of all that it was worked out
//! from, and is used only after comparing that with the live object.

use core::cell::Cell;
use core::ptr::NonNull;
use core::slice;

use super::arena::Arena;
use super::table::Table;
use crate::python::{Code, Interpreter, PythonText};

/// Only this much of a line table is copied. A line that lies beyond is worked out at every call.
const MAX_TABLE_BYTES: usize = 1 << 20;

/// The instruction in the key of a code object itself.
const WHOLE_CODE: u64 = u64::MAX;

/// A Python function, class body or module.
pub struct PythonCode {
    /// The caller's to use. It is 0 on a new entry, and is kept until the cache forgets.
    pub tag: Cell<u64>,
    copy: Code,
}

impl PythonCode {
    /// The file name that it was compiled with.
    pub fn file(&self) -> PythonText<'_> {
        self.copy.file
    }

    /// Its name, qualified from Python 3.11.
    pub fn function(&self) -> PythonText<'_> {
        self.copy.function
    }

    /// Whether `live` has the same names and first line, and starts its table with the same bytes.
    #[inline(always)]
    fn matches(&self, live: &Code, table_bytes: usize) -> bool {
        let copy = &self.copy;
        let tables = (copy.line_table.get(..table_bytes)).zip(live.line_table.get(..table_bytes));
        copy.first_line == live.first_line
            && copy.function == live.function
            && copy.file == live.file
            && tables.is_some_and(|(copy, live)| copy == live)
    }
}

/// One instruction in some Python code.
pub struct PythonLine {
    code: NonNull<PythonCode>,
    /// How much of the line table decided `number`.
    table_bytes: usize,
    number: Option<u32>,
}

impl PythonLine {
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

/// From a code object's address and an instruction to what was last found there. Payloads are
/// pointers, so that an entry can be replaced while stacks still refer to the old one.
pub(super) struct Lines(pub(super) Table);

impl Lines {
    /// The line of an instruction in `live`, which is at `address`. `None` if the arena is full.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        arena: &mut Arena,
        interpreter: &Interpreter,
        (address, instruction): (u64, i32),
        live: &Code,
    ) -> Option<NonNull<PythonLine>> {
        let key = (u64::from(instruction as u32), address);
        match self.get::<PythonLine>(key) {
            Some(line) if line.code().matches(live, line.table_bytes) => Some(line.into()),
            _ => self.learn(
                arena,
                key,
                *live,
                live.line(interpreter.layout, instruction),
            ),
        }
    }

    #[cold]
    #[inline(never)]
    fn learn(
        &mut self,
        arena: &mut Arena,
        key: (u64, u64),
        live: Code,
        (number, table_bytes): (Option<u32>, usize),
    ) -> Option<NonNull<PythonLine>> {
        let code = self.code(arena, key.1, &live)?;
        if let Some(known) = self.get::<PythonLine>(key)
            && (known.code, known.number) == (code, number)
        {
            return Some(known.into());
        }
        let line = PythonLine {
            code,
            // An instruction without a line may lie past the table's end, where another table
            // that starts alike goes on.
            table_bytes: number.map_or(usize::MAX, |_| table_bytes),
            number,
        };
        self.put(arena, key, line)
    }

    fn code(
        &mut self,
        arena: &mut Arena,
        address: u64,
        live: &Code,
    ) -> Option<NonNull<PythonCode>> {
        let key = (WHOLE_CODE, address);
        let table = live.line_table.get(..MAX_TABLE_BYTES);
        let table = table.unwrap_or(live.line_table);
        if let Some(known) = self.get::<PythonCode>(key)
            && known.matches(live, table.len())
        {
            return Some(known.into());
        }
        let mut keep = |text: PythonText| {
            let bytes = keep_bytes(arena, text.bytes)?;
            Some(PythonText {
                bytes,
                width: text.width,
            })
        };
        let copy = Code {
            first_line: live.first_line,
            file: keep(live.file)?,
            function: keep(live.function)?,
            line_table: keep_bytes(arena, table)?,
        };
        let tag = Cell::new(0);
        self.put(arena, key, PythonCode { tag, copy })
    }

    #[inline(always)]
    fn get<T>(&self, key: (u64, u64)) -> Option<&T> {
        // SAFETY: `put` wrote the payload, and the key's instruction decides the type.
        Some(unsafe { self.0.get::<NonNull<T>>(key)?.read().as_ref() })
    }

    fn put<T>(&mut self, arena: &mut Arena, key: (u64, u64), value: T) -> Option<NonNull<T>> {
        let value = arena.store(value)?;
        let payload =
            (self.0.get(key)).or_else(|| self.0.insert(arena, key, size_of::<NonNull<T>>()))?;
        // SAFETY: the payload has room for a pointer.
        unsafe { payload.write(value) };
        Some(value)
    }
}

/// A copy that lives until the arena is rewound.
fn keep_bytes(arena: &mut Arena, bytes: &[u8]) -> Option<&'static [u8]> {
    let copy = arena.allocate(bytes.len())?.as_ptr();
    // SAFETY: that many bytes were just allocated.
    unsafe {
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        Some(slice::from_raw_parts(copy, bytes.len()))
    }
}
