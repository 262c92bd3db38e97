//! The tracer's `modules.log`, which says where each of the program's files was mapped.
//!
//! It is a text table. DynamoRIO puts binary data of its own in each row, before the path.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const FILE_NAME: &str = "modules.log";

/// A part of a file in the traced program's memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// The addresses that it covered.
    pub addresses: Range<u64>,
    /// Where in the file the first of them is.
    pub offset: u64,
    /// The file, on the machine that was traced.
    pub path: PathBuf,
}

/// Writes `modules.log` in a trace's folder, for [`Trace::mappings`](crate::Trace::mappings).
pub fn write_mappings(folder: &Path, mappings: &[Mapping]) -> io::Result<()> {
    let is_one_line = |it: &&Mapping| !it.path.as_os_str().as_bytes().contains(&b'\n');
    let mappings: Vec<_> = mappings.iter().filter(is_one_line).collect();
    let mut table = Vec::new();
    writeln!(table, "Module Table: version 5, count {}", mappings.len())?;
    writeln!(
        table,
        "Columns: id, containing_id, start, end, entry, offset, preferred_base, path"
    )?;
    for (id, mapping) in mappings.into_iter().enumerate() {
        let (Range { start, end }, offset) = (&mapping.addresses, mapping.offset);
        write!(
            table,
            "{id:3}, {id:3}, {start:#018x}, {end:#018x}, 0x0, {offset:016x}, 0x0,  "
        )?;
        table.extend(mapping.path.as_os_str().as_bytes());
        table.push(b'\n');
    }
    std::fs::write(folder.join(FILE_NAME), table)
}

/// The table that belongs to a trace's file: in its folder, or in `raw` or `aux` beside that.
pub(crate) fn beside(file: &Path) -> Vec<Mapping> {
    let folder = file.parent().unwrap_or(file);
    let places = [".", "../raw", "../aux", "../../raw"].map(|it| folder.join(it).join(FILE_NAME));
    let table = (places.iter().filter(|it| it.is_file())).find_map(|it| std::fs::read(it).ok());
    table.and_then(|table| parse(&table)).unwrap_or_default()
}

fn split_off<'a>(text: &mut &'a [u8], separator: u8) -> Option<&'a [u8]> {
    let position = text.iter().position(|&byte| byte == separator)?;
    let field = &text[..position];
    *text = &text[position + 1..];
    Some(field.trim_ascii_start())
}

fn number(field: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(field).ok()?.trim_start_matches("0x"), radix).ok()
}

fn parse(mut text: &[u8]) -> Option<Vec<Mapping>> {
    split_off(&mut text, b'\n')?;
    let columns = str::from_utf8(split_off(&mut text, b'\n')?).ok()?;
    let is_fixed = |name: &&str| *name != "path" && !name.starts_with('(');
    let columns: Vec<_> = columns.split(", ").take_while(is_fixed).collect();
    Some(std::iter::from_fn(|| parse_row(&mut text, &columns)).collect())
}

fn parse_row(text: &mut &[u8], columns: &[&str]) -> Option<Mapping> {
    let (mut addresses, mut offset) = (0..0, 0);
    for &column in columns {
        let field = split_off(text, b',')?;
        match column {
            "start" => addresses.start = number(field, 16)?,
            "end" => addresses.end = number(field, 16)?,
            "offset" => offset = number(field, 16)?,
            _ => {}
        }
    }
    // `v#VERSION,LENGTH,` and that many bytes.
    if text.trim_ascii_start().starts_with(b"v#") {
        split_off(text, b',')?;
        let length = number(split_off(text, b',')?, 10)?;
        *text = text.get(usize::try_from(length).ok()?..)?;
    }
    let path = OsStr::from_bytes(split_off(text, b'\n')?).into();
    Some(Mapping {
        addresses,
        offset,
        path,
    })
}
