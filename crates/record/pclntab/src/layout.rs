//! Finding the table and its parts.
//!
//! No section is sure to hold it. The runtime's `moduledata`, a variable, says where it is.

use core::ops::Range;

use crate::{u32_at, u64_at};

const MAGIC_1_18: u32 = 0xffff_fff0;
const MAGIC_1_20: u32 = 0xffff_fff1;

/// Words of `moduledata`. The first points to the table's header, and six slices follow.
const FUNCTIONS_SLICE: usize = 13;
const TEXT: usize = 22;
const FUNCTION_DATA_1_18: usize = 38;
const FUNCTION_DATA_1_20: usize = 40;

/// Where a program's table is.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The addresses of the table itself.
    pub table: Range<u64>,
    /// The start of `go:func.*`, which has the inlined calls.
    pub function_data: u64,
    text: u64,
}

impl Layout {
    /// Searches the writable data of a program, whose pointers are relocated. `magic_at` gives the
    /// number that is at an address.
    pub fn find(data: &[u8], magic_at: impl Fn(u64) -> Option<u32>) -> Option<Self> {
        // From the end, as constant data can come first.
        (0..data.len() / 8).rev().find_map(|first| {
            let word = |index: usize| u64_at(data, 8 * (first + index));
            // The names follow the header, and their slice is full.
            let header = word(0)?;
            ((1..=256).contains(&word(1)?.wrapping_sub(header)) && word(2)? == word(3)?)
                .then_some(())?;
            let function_data = match magic_at(header)? {
                MAGIC_1_18 => FUNCTION_DATA_1_18,
                MAGIC_1_20 => FUNCTION_DATA_1_20,
                _ => return None,
            };
            Some(Self {
                table: header..word(FUNCTIONS_SLICE)?.checked_add(word(FUNCTIONS_SLICE + 1)?)?,
                function_data: word(function_data)?,
                text: word(TEXT)?,
            })
        })
    }

    /// More than the function data can be. It describes the same code as the table, in less detail.
    pub fn most_function_data(&self) -> u64 {
        self.table.end.wrapping_sub(self.table.start)
    }

    /// The table, given the bytes from its start on, and those from [`Self::function_data`] on.
    pub fn open<'a>(&self, table: &'a [u8], function_data: &'a [u8]) -> Option<Table<'a>> {
        let part = |word: usize| table.get(usize::try_from(u64_at(table, 8 * word)?).ok()?..);
        let functions = part(8)?;
        let count = usize::try_from(u64_at(table, 8)?).ok()?;
        Some(Table {
            is_1_20: u32_at(table, 0)? == MAGIC_1_20,
            instruction_bytes: (*table.get(6)?).into(),
            text: self.text,
            names: part(4)?,
            units: part(5)?,
            files: part(6)?.get(..part(6)?.len().checked_sub(part(7)?.len())?)?,
            values: part(7)?,
            index: functions.as_chunks().0.get(..=count)?,
            functions,
            function_data,
        })
    }
}

/// A program's table.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub(crate) is_1_20: bool,
    pub(crate) instruction_bytes: u64,
    pub(crate) text: u64,
    pub(crate) names: &'a [u8],
    /// For each compilation unit, the offsets of its files' names.
    pub(crate) units: &'a [u8],
    pub(crate) files: &'a [u8],
    /// Series of values that change along a function's code.
    pub(crate) values: &'a [u8],
    /// Each function's start and the offset of its record, and then the end of the last.
    pub(crate) index: &'a [[u8; 8]],
    pub(crate) functions: &'a [u8],
    pub(crate) function_data: &'a [u8],
}

impl Table<'_> {
    /// The names of all source files.
    pub fn files(&self) -> impl Iterator<Item = &[u8]> {
        self.files.split(|byte| *byte == 0)
    }
}
