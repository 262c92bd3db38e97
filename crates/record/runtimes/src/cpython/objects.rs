//! Code objects and strings.

use super::interpreter::Interpreter;
use super::layout::{
    BYTES_DATA, LOCAL_REFERENCES, Layout, OBJECT_HASH, OBJECT_LENGTH, OBJECT_REFERENCES,
    OBJECT_TYPE, SHARED_REFERENCES, SHARED_SHIFT, STRING_STATE, TYPE_NAME,
};
use crate::lines::Text;
use crate::memory::Memory;

/// A longer name is cut. No path is longer.
const MAX_CHARACTERS: usize = 4096;

// Bits of `PyASCIIObject.state`, from `kind` on.
const WIDTH_MASK: u8 = 7;
const COMPACT: u8 = 1 << 3;
const ASCII: u8 = 1 << 4;

/// The hash of an object whose hash has not been needed yet.
const NOT_HASHED: u64 = u64::MAX;

/// Stands for a [`Code`] in a few words: the 64-bit hashes that CPython keeps in the two names and
/// the line table. Comparing the contents at every call would cost several times as much.
#[derive(Clone, Copy, Eq)]
pub(crate) struct Fingerprint([u64; 4]);

impl PartialEq for Fingerprint {
    /// Word by word, as a comparison of arrays would go through memory.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        a == e && b == f && c == g && d == h
    }
}

impl Fingerprint {
    /// # Safety
    /// As for [`Code::read`].
    #[inline(always)]
    pub(crate) unsafe fn of(memory: &mut impl Memory, layout: &Layout, code: u64) -> Option<Self> {
        // SAFETY: these fields hold strings and bytes, which keep their hashes at one offset.
        unsafe {
            let first_line: u32 = memory.field(code, layout.code.first_line)?;
            let mut hash = |offset| {
                let object = memory.field(code, offset)?;
                memory.field(object, layout.at(OBJECT_HASH))
            };
            Some(Self([
                hash(layout.code.file)?,
                hash(layout.code.function)?,
                hash(layout.code.line_table)?,
                first_line.into(),
            ]))
        }
    }
}

/// Everything in a code object that a frame's file, function and line depend on.
pub(crate) struct Code {
    /// `None` while a hash is missing.
    pub(crate) fingerprint: Option<Fingerprint>,
    first_line: i32,
    pub(crate) file: Text<'static>,
    pub(crate) function: Text<'static>,
    line_table: &'static [u8],
}

impl Code {
    /// The type of the object at `address`, if that is a live code object.
    ///
    /// # Safety
    /// Unless the memory is untrusted, an object must be at `address`.
    pub(crate) unsafe fn type_at(
        memory: &mut impl Memory,
        layout: &Layout,
        address: u64,
    ) -> Option<u64> {
        // By name: a program that embeds Python may hold its own copy of `PyCode_Type`.
        // SAFETY: every object has a type, and every type has a terminated name, which is
        // compared no further than its first difference.
        unsafe {
            let class = memory.field(address, layout.at(OBJECT_TYPE))?;
            let name: u64 = memory.field(class, layout.at(TYPE_NAME))?;
            let mut letters = (0..).zip(b"code\0");
            let is_code = letters.all(|(at, letter)| memory.field(name, at) == Some(*letter));
            is_code.then_some(class)
        }
    }

    /// Whether the object at `address` has this type and has not been freed.
    ///
    /// # Safety
    /// As for [`type_at`](Self::type_at).
    #[inline(always)]
    pub(crate) unsafe fn has_type<M: Memory>(
        memory: &mut M,
        layout: &Layout,
        address: u64,
        class: u64,
    ) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            memory.implied_field(address, layout.at(OBJECT_TYPE)) == Some(class)
                && (!M::IS_UNTRUSTED || is_referenced(memory, layout, address) == Some(true))
        }
    }

    /// Also has the interpreter fill in missing hashes, unless the memory is untrusted.
    ///
    /// # Safety
    /// Unless the memory is untrusted, one of the interpreter's code objects must be at `address`.
    pub(crate) unsafe fn read<M: Memory>(
        interpreter: &Interpreter,
        memory: &mut M,
        address: u64,
    ) -> Option<Self> {
        let layout = interpreter.layout;
        // SAFETY: these fields of a code object hold two strings and a bytes object.
        unsafe {
            let file = memory.field(address, layout.code.file)?;
            let function = memory.field(address, layout.code.function)?;
            let table: u64 = memory.field(address, layout.code.line_table)?;
            let table_bytes = memory.field(table, layout.at(OBJECT_LENGTH))?;
            let mut code = Self {
                fingerprint: None,
                first_line: memory.field(address, layout.code.first_line)?,
                file: text(memory, layout, file)?,
                function: text(memory, layout, function)?,
                line_table: memory.bytes(table.wrapping_add(layout.at(BYTES_DATA)), table_bytes)?,
            };
            if !M::IS_UNTRUSTED {
                (interpreter.hash_string)(file);
                (interpreter.hash_string)(function);
                (interpreter.hash_bytes)(table);
            }
            let fingerprint = Fingerprint::of(memory, layout, address);
            code.fingerprint = fingerprint.filter(|words| !words.0.contains(&NOT_HASHED));
            Some(code)
        }
    }

    /// The line of the instruction with this index.
    pub(crate) fn line(&self, layout: &Layout, instruction: i32) -> Option<u32> {
        let find = match layout.minor {
            9 => super::line_table::in_steps,
            10 => super::line_table::in_pairs,
            _ => super::line_table::in_locations,
        };
        find(self.line_table, self.first_line, instruction)
    }
}

/// # Safety
/// Unless the memory is untrusted, an object must be at `address`.
unsafe fn is_referenced(memory: &mut impl Memory, layout: &Layout, address: u64) -> Option<bool> {
    // SAFETY: the caller's promise.
    unsafe {
        if layout.is_free_threaded {
            let local: u32 = memory.field(address, LOCAL_REFERENCES)?;
            let shared: i64 = memory.field(address, SHARED_REFERENCES)?;
            return Some(local != 0 || shared >> SHARED_SHIFT != 0);
        }
        // The allocator leaves zero or a pointer there, and a count has 32 bits.
        let count: u64 = memory.field(address, OBJECT_REFERENCES)?;
        Some(count != 0 && count >> 32 & 0xffff == 0)
    }
}

/// # Safety
/// Unless the memory is untrusted, a string must be at `address`.
unsafe fn text<M: Memory>(memory: &mut M, layout: &Layout, address: u64) -> Option<Text<'static>> {
    // SAFETY: the state says which header the string has, and how wide its characters are.
    unsafe {
        let (byte, shift) = layout.string.kind;
        let state = memory.field::<u8>(address, layout.at(STRING_STATE) + byte)? >> shift;
        let characters = memory.field::<usize>(address, layout.at(OBJECT_LENGTH))?;
        let width = state & WIDTH_MASK;
        let data = if state & (COMPACT | ASCII) == COMPACT | ASCII {
            address.wrapping_add(layout.string.ascii)
        } else if !matches!(width, 1 | 2 | 4) {
            return None;
        } else if state & COMPACT != 0 {
            address.wrapping_add(layout.string.compact)
        } else {
            // An instance of a subclass points to its characters.
            memory.field(address, layout.string.compact)?
        };
        let bytes = memory.bytes(data, characters.min(MAX_CHARACTERS) * usize::from(width))?;
        Some(Text { width, bytes })
    }
}
