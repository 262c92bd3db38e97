//! Finding the sections of a log in any state of repair.

use std::fs::File;
use std::io;

use super::Problems;
use crate::container::scan::scan;
use crate::container::section::{Kind, Section};
use crate::container::{file_header, index};

/// Takes the sections from the index if it is usable, and otherwise from a scan. Bytes that belong
/// to none of them are damage.
pub(crate) fn find_sections(
    file: &File,
    file_bytes: u64,
    problems: &mut Problems,
) -> io::Result<Vec<Section>> {
    let sections = match index::read(file, file_bytes) {
        Ok(sections) => sections,
        Err(_) => {
            let sections = scan(file, file_bytes)?;
            problems.damage(why_scanned(&sections));
            sections
        }
    };
    let mut end = file_header::LENGTH as u64;
    for section in &sections {
        problems.lost_range(end, section.offset);
        end = section.end();
    }
    problems.lost_range(end, file_bytes);
    Ok(sections)
}

fn why_scanned(sections: &[Section]) -> &'static str {
    let is_seal = |it: &Section| it.label.is(Kind::INDEX) || it.label.is(Kind::FOOTER);
    if sections.iter().any(is_seal) {
        "The log's index is unusable, so its sections were found by scanning."
    } else {
        "The log has no end: it was cut short, or its run was killed or is still going. Later \
         records are missing. Copy it again, or use `wakeline recover` on the run's spool."
    }
}
