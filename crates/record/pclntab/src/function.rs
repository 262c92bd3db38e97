//! What the table says of one function.

use core::ffi::CStr;
use core::ops::Range;

use crate::{Table, u32_at};

/// Offsets in a function's record.
const NAME: usize = 4;
const FRAME_SIZES: usize = 16;
const FILES: usize = 20;
const LINES: usize = 24;
const SERIES_COUNT: usize = 28;
const UNIT: usize = 32;

/// The further series that says which inlined call an address is in, and the datum that lists those.
const INLINED_SERIES: usize = 2;
const INLINED_DATUM: usize = 3;

const IS_OUTERMOST: u8 = 1;
const SETS_STACK_POINTER: u8 = 2;

/// Ends the search for the callers of an inlined call in a damaged table.
const MAX_INLINED: usize = 256;

/// A function.
pub struct Function<'a> {
    /// Its addresses, with the padding after it.
    pub code: Range<u64>,
    record: &'a [u8],
    table: &'a Table<'a>,
}

/// A function's place in the source.
pub struct SourceFrame<'a> {
    /// With its package's path, as in `net/http.(*conn).serve`.
    pub function: &'a [u8],
    /// Absolute, or with `-trimpath` beneath the package's module.
    pub file: &'a [u8],
    /// From 1.
    pub line: u32,
}

fn string_at(strings: &[u8], offset: u32) -> Option<&[u8]> {
    let (before, rest) = strings.split_at_checked(offset as usize)?;
    before.last().is_none_or(|byte| *byte == 0).then_some(())?;
    Some(CStr::from_bytes_until_nul(rest).ok()?.to_bytes())
}

impl Table<'_> {
    /// The function that holds `address`, or that the padding there follows.
    pub fn function_at(&self, address: u64) -> Option<Function<'_>> {
        let start = |entry: &[u8; 8]| {
            self.text
                .wrapping_add(u64::from_le_bytes(*entry) & 0xffff_ffff)
        };
        let next = self.index.partition_point(|entry| start(entry) <= address);
        let entry = self.index.get(next.checked_sub(1)?)?;
        Some(Function {
            code: start(entry)..start(self.index.get(next)?),
            record: self.functions.get(u32_at(entry, 4)? as usize..)?,
            table: self,
        })
    }
}

impl<'a> Function<'a> {
    /// Its name.
    pub fn name(&self) -> Option<&'a [u8]> {
        string_at(self.table.names, u32_at(self.record, NAME)?)
    }

    /// Whether Go built it. The table also lists some C functions, with no details.
    pub fn is_go(&self) -> bool {
        self.frame_bytes(self.code.start).is_some()
    }

    /// Whether it is the first frame of a goroutine, a thread or a signal handler.
    pub fn is_outermost(&self) -> bool {
        self.has_flag(IS_OUTERMOST)
    }

    /// Whether it changes stacks, so that [`Self::frame_bytes`] does not lead to its caller.
    pub fn changes_stack(&self) -> bool {
        self.has_flag(SETS_STACK_POINTER)
    }

    /// How far the stack pointer at `address` is below its value on entry. `None` if it is above.
    pub fn frame_bytes(&self, address: u64) -> Option<u32> {
        self.value(FRAME_SIZES, address)
    }

    /// The functions at `address`, innermost inlined call first. An item is `None` where the table is
    /// damaged.
    pub fn frames(&self, address: u64) -> impl Iterator<Item = Option<SourceFrame<'a>>> {
        let mut next = Some(address);
        let frames = core::iter::from_fn(move || {
            let found = self.frame(next.take()?);
            next = found.as_ref().and_then(|(_, caller)| *caller);
            Some(found.map(|(frame, _)| frame))
        });
        frames.take(MAX_INLINED)
    }

    /// The innermost function at `address`, and if that was inlined, an address in its caller.
    fn frame(&self, address: u64) -> Option<(SourceFrame<'a>, Option<u64>)> {
        let table = self.table;
        let series_count = u32_at(self.record, SERIES_COUNT)? as usize;
        let call = (series_count > INLINED_SERIES)
            .then(|| self.value(self.fixed_bytes() + 4 * INLINED_SERIES, address));
        let (function, caller) = match call.flatten() {
            None => (self.name()?, None),
            Some(call) => {
                let (bytes, name_at) = if table.is_1_20 { (16, 4) } else { (20, 12) };
                let calls = u32_at(
                    self.record,
                    self.fixed_bytes() + 4 * (series_count + INLINED_DATUM),
                )?;
                let field = |at| {
                    u32_at(
                        table.function_data,
                        calls as usize + call as usize * bytes + at,
                    )
                };
                let caller = self.code.start.wrapping_add(field(name_at + 4)?.into());
                self.code.contains(&caller).then_some(())?;
                (string_at(table.names, field(name_at)?)?, Some(caller))
            }
        };
        let file = u32_at(self.record, UNIT)? as usize + self.value(FILES, address)? as usize;
        let frame = SourceFrame {
            function,
            file: string_at(table.files, u32_at(table.units, 4 * file)?)?,
            line: self.value(LINES, address)?,
        };
        Some((frame, caller))
    }

    /// The record's length before its lists of further series and data.
    fn fixed_bytes(&self) -> usize {
        if self.table.is_1_20 { 44 } else { 40 }
    }

    fn has_flag(&self, flag: u8) -> bool {
        (self.record.get(self.fixed_bytes() - 3)).is_some_and(|flags| flags & flag != 0)
    }

    /// The value at `address` of the series that a field of the record names, unless it is negative.
    /// A series is pairs: the change of the value, and for how many instructions it then holds.
    fn value(&self, field: usize, address: u64) -> Option<u32> {
        let offset = u32_at(self.record, field).filter(|offset| *offset != 0)?;
        let mut series = self.table.values.get(offset as usize..)?;
        let (mut value, mut end) = (u64::MAX, self.code.start);
        loop {
            let change = wakeline_varint::decode(&mut series).ok()?;
            if change == 0 && end != self.code.start {
                return None;
            }
            value = wakeline_varint::apply(change, value);
            let instructions = wakeline_varint::decode(&mut series).ok()?;
            end = end.checked_add(instructions.checked_mul(self.table.instruction_bytes)?)?;
            if address < end {
                return value.try_into().ok();
            }
        }
    }
}
