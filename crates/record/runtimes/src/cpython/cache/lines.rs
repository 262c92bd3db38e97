//! The Python lines that a thread has met.
//!
//! A code object's address says nothing: once it is freed, the next `compile` gets the same one,
//! and its strings get their predecessors' too. So a line is used only while the object there has
//! the fingerprint that it had when the line was worked out.

use core::cell::Cell;
use core::ptr::NonNull;

use wakeline_unwind::cache::{Arena, Full, Key, Table};

use crate::cpython::interpreter::Interpreter;
use crate::cpython::objects::{Code, Fingerprint};
use crate::lines::{self, Language, Line, Text};
use crate::memory::Memory;

/// The instruction in the key of a code object itself.
const WHOLE_CODE: u64 = u64::MAX;

/// What was last found at an instruction. It can be replaced while stacks still use the old line.
#[derive(Clone, Copy)]
struct CachedLine {
    fingerprint: Option<Fingerprint>,
    line: NonNull<Line>,
}

/// By instruction and address, a [`CachedLine`]; by address alone, a pointer to a [`lines::Code`].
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
    ) -> Option<NonNull<Line>> {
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
    ) -> Result<Option<NonNull<Line>>, Full> {
        // SAFETY: the caller's promise.
        let Some(live) = (unsafe { Code::read(interpreter, memory, address) }) else {
            return Ok(None);
        };
        let line = Line {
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
        (self.0.put(arena, key, CachedLine { fingerprint, line })).ok_or(Full)?;
        Ok(Some(line))
    }

    fn code(
        &mut self,
        arena: &mut Arena,
        address: u64,
        live: &Code,
    ) -> Option<NonNull<lines::Code>> {
        let key = (WHOLE_CODE, address);
        let known = self.0.get::<NonNull<lines::Code>>(key);
        // SAFETY: such a key leads to a pointer to code in the arena.
        if let Some(known) = known.map(|pointer| unsafe { pointer.read().as_ref() })
            && (known.file, known.function) == (live.file, live.function)
        {
            return Some(known.into());
        }
        let code = lines::Code {
            tag: Cell::new(0),
            language: Language::Python,
            file: Text::join(arena, live.file.width, &[live.file.bytes])?,
            function: Text::join(arena, live.function.width, &[live.function.bytes])?,
        };
        let code = arena.store(code)?;
        self.0.put(arena, key, code).map(|_| code)
    }
}
