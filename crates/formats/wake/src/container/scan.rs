//! Finding sections without an index.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::file_header;
use super::section::{Fetcher, Header, Kind, MAX_HEADER_BYTES, Section};
use crate::error::Fault;

const WINDOW_BYTES: u64 = 4096;

/// Every complete section with an intact header, in file order. Few payloads are checked.
///
/// After bytes that are no header, the scan resumes at the next position that holds one. It stops
/// at a footer, because the ids in whatever follows belong to some other log.
pub(crate) fn scan(file: &File, file_bytes: u64) -> io::Result<Vec<Section>> {
    let mut sections: Vec<Section> = Vec::new();
    let mut window = Window::default();
    let mut fetcher = Fetcher::default();
    let mut offset = file_header::LENGTH as u64;
    // No byte is checked twice, so the scan takes linear time whatever the headers claim.
    let mut checked_end = 0;
    while offset < file_bytes {
        if let Some(Header { label, .. }) = Header::decode(window.at(file, file_bytes, offset)?) {
            let is_footer = label.is(Kind::FOOTER);
            let section = Section { offset, label };
            offset = section.end();
            if offset <= file_bytes {
                sections.push(section);
            }
            if is_footer {
                break;
            }
            continue;
        }
        if let Some(last) = sections.last().filter(|last| last.offset >= checked_end) {
            checked_end = last.end();
            // If bytes went missing from that section, the next one starts before its stated end.
            if let Err(Fault::Invalid(_)) = fetcher.check(file, last) {
                offset = last.offset;
                sections.pop();
            }
        }
        offset += 1;
    }
    Ok(sections)
}

/// The part of the file that was read last.
#[derive(Default)]
struct Window {
    start: u64,
    bytes: Vec<u8>,
}

impl Window {
    /// The bytes from `offset` on: enough for any header, or all that the file has.
    fn at(&mut self, file: &File, file_bytes: u64, offset: u64) -> io::Result<&[u8]> {
        let needed_end = file_bytes.min(offset + MAX_HEADER_BYTES as u64);
        if offset < self.start || needed_end > self.start + self.bytes.len() as u64 {
            let length = (file_bytes - offset).min(WINDOW_BYTES);
            self.bytes.resize(length as usize, 0);
            file.read_exact_at(&mut self.bytes, offset)?;
            self.start = offset;
        }
        Ok(&self.bytes[(offset - self.start) as usize..])
    }
}
