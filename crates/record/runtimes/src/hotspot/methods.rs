//! A method's names, and the line of one of its bytecodes.

use wakeline_unwind::cache::mix;

use super::layout::Layout;
use super::numbers::Numbers;
use crate::memory::Memory;

const HAS_LINES: u16 = 1;

/// In a line table, this byte comes before steps that do not fit in one.
const LONG_STEP: u8 = 0xff;

/// Where a frame stands in its method.
#[derive(Clone, Copy)]
pub(super) enum Bytecode {
    /// As an interpreted frame has it. That of a native method may be null.
    At(u64),
    Index(u32),
}

/// A place in a method that is running. The names are the virtual machine's own.
pub(super) struct Place {
    pub(super) class: &'static [u8],
    pub(super) method: &'static [u8],
    pub(super) file: &'static [u8],
    pub(super) line: Option<u32>,
}

impl Place {
    /// `None` if the method makes no sense, or the bytecode is not one of its own.
    ///
    /// # Safety
    /// Unless the memory is untrusted, `method` must be that of a live frame.
    #[inline(always)]
    pub(super) unsafe fn read(
        layout: &Layout,
        memory: &mut impl Memory,
        method: u64,
        bytecode: Bytecode,
    ) -> Option<Self> {
        let at = &layout.method;
        // SAFETY: the caller's promise, and a method keeps its class and their names alive.
        unsafe {
            let constant: u64 = memory.field(method, at.constant)?;
            let size = u64::from(memory.field::<u16>(constant, at.code_size)?);
            let code = constant.wrapping_add(at.constant_bytes);
            let index = match bytecode {
                _ if size == 0 => 0,
                Bytecode::At(address) => address.wrapping_sub(code),
                Bytecode::Index(index) => index.into(),
            };
            (index <= size).then_some(())?;
            let line = match memory.field::<u16>(constant, at.flags)? & HAS_LINES {
                0 => None,
                _ => line_of(Numbers::new(code + size, layout.version), memory, index),
            };

            let pool: u64 = memory.field(constant, at.pool)?;
            let holder: u64 = memory.field(pool, at.holder)?;
            let (file_index, is_in_pool) = at.file_index;
            let file = memory.field::<u16>(if is_in_pool { pool } else { holder }, file_index)?;
            let name = memory.field::<u16>(constant, at.name_index)?;
            let entry = |index: u16| pool.wrapping_add(at.pool_bytes + 8 * u64::from(index));
            Some(Self {
                class: symbol(layout, memory, holder.wrapping_add(at.class_name))?,
                method: symbol(layout, memory, entry(name))?,
                file: match file {
                    0 => &[],
                    _ => symbol(layout, memory, entry(file))?,
                },
                line,
            })
        }
    }

    /// Stands for the names. An address does not: once a class is unloaded, the next gets its memory.
    #[inline(always)]
    pub(super) fn fingerprint(&self) -> u64 {
        let add = |hash: u64, name: &[u8]| {
            let (words, rest) = name.as_chunks();
            let last = match name.last_chunk() {
                Some(word) => u64::from_ne_bytes(*word),
                None => rest.iter().fold(0, |all, byte| all << 8 | u64::from(*byte)),
            };
            let words = words.iter().map(|word| u64::from_ne_bytes(*word));
            words.fold(mix(mix(hash, name.len() as u64), last), mix)
        };
        add(add(add(0, self.class), self.method), self.file)
    }
}

/// # Safety
/// Unless the memory is untrusted, `slot` must point to a live symbol.
#[inline(always)]
unsafe fn symbol(layout: &Layout, memory: &mut impl Memory, slot: u64) -> Option<&'static [u8]> {
    // SAFETY: the caller's promise. Java 8 may use the pointer's lowest bit as a flag.
    unsafe {
        let symbol = memory.read::<u64>(slot)? & !1;
        let length: u16 = memory.field(symbol, layout.method.symbol_length)?;
        memory.bytes(symbol + layout.method.symbol_body, length.into())
    }
}

/// The line of the first entry that starts at `index`, or else of the last of the nearest before it,
/// as in Java's own stack traces.
///
/// # Safety
/// Unless the memory is untrusted, `table` must be at the start of a line table.
#[inline(always)]
unsafe fn line_of(mut table: Numbers, memory: &mut impl Memory, index: u64) -> Option<u32> {
    let (mut start, mut line, mut best) = (0_i32, 0_i32, (0, 0));
    for _ in 0..=u16::MAX {
        // SAFETY: the caller's promise, and nothing is read after the zero that ends the table.
        let (bytecodes, lines) = unsafe {
            match table.byte(memory)? {
                0 => break,
                LONG_STEP => (table.signed(memory)?, table.signed(memory)?),
                both => ((both >> 3).into(), (both & 7).into()),
            }
        };
        (start, line) = (start.wrapping_add(bytecodes), line.wrapping_add(lines));
        if (best.0..=index as i32).contains(&start) {
            best = (start, line);
        }
        if start == index as i32 {
            break;
        }
    }
    u32::try_from(best.1).ok().filter(|line| *line != 0)
}
