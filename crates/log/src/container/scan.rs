//! Finding sections without an index.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::file_header;
use super::section::{Header, Kind, MAX_HEADER_BYTES, Section};

const WINDOW_BYTES: u64 = 4096;

/// Every complete section with an intact header, in file order. Payloads are not checked.
///
/// After bytes that are no header, the scan resumes at the next position that holds one. It stops
/// at a footer, because the ids in whatever follows belong to some other log.
pub(crate) fn scan(file: &File, file_bytes: u64) -> io::Result<Vec<Section>> {
    let mut sections = Vec::new();
    let mut offset = file_header::LENGTH as u64;
    let (mut window, mut window_start) = (Vec::new(), 0);
    while offset < file_bytes {
        let needed_end = file_bytes.min(offset + MAX_HEADER_BYTES as u64);
        if needed_end > window_start + window.len() as u64 {
            window.resize((file_bytes - offset).min(WINDOW_BYTES) as usize, 0);
            file.read_exact_at(&mut window, offset)?;
            window_start = offset;
        }
        let Some(Header { label, .. }) =
            Header::decode(&window[(offset - window_start) as usize..])
        else {
            offset += 1;
            continue;
        };
        let is_footer = label.is(Kind::FOOTER);
        let section = Section { offset, label };
        offset = section.end();
        if offset <= file_bytes {
            sections.push(section);
        }
        if is_footer {
            break;
        }
    }
    Ok(sections)
}
