//! JSON output. The types here are the format: a key, once released, keeps its name and meaning.

mod checks;
pub(crate) mod collected;
mod diff;
mod findings;
mod info;
pub(crate) mod jobs;
mod left_out;
pub(crate) mod parts;
mod ranks;
mod report;
pub(crate) mod span_io;
mod span_time;
mod spans;
mod storage;
mod table;
mod totals;

use std::io::{self, BufWriter, Write};

use serde::Serialize;

pub use checks::write_checks_json;
pub use diff::write_diff_json;
pub use info::write_info_json;
pub use report::write_report_json;
pub use spans::write_spans_json;
pub use table::write_table_json;

use crate::escape;

/// Raised only when a key changes its meaning; new keys leave it alone.
pub const SCHEMA: u32 = 1;

/// One value on indented lines.
pub fn write_document(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(Harmless(out));
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out.into_inner()?.0)
}

/// One value on one line.
pub(crate) fn encode(value: &impl Serialize) -> String {
    let encoded = serde_json::to_string(value).expect("every key in this module is a string");
    escape::json(&encoded).into_owned()
}

/// Applies [`escape::json`] to what the encoder writes, which is always whole characters. A
/// `BufWriter` between them joins those writes, and never divides one.
struct Harmless<'a>(&'a mut dyn Write);

impl Write for Harmless<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // With no early exit, the loop takes many bytes at a time.
        if bytes.iter().fold(0, |most, &byte| byte.max(most)) <= b'~' {
            return self.0.write(bytes);
        }
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        self.0.write_all(escape::json(text).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_of_every_length_stay_whole_and_harmless() {
        let lengths = (0..200).chain([3000]);
        let texts = Vec::from_iter(lengths.map(|length| "é\u{202e}\u{7f}".repeat(length)));
        let mut out = Vec::new();
        write_document(&mut out, &texts).unwrap();
        let out = String::from_utf8(out).unwrap();
        assert!(!out.contains(['\u{202e}', '\u{7f}']));
        assert_eq!(serde_json::from_str::<Vec<String>>(&out).unwrap(), texts);
    }
}
