//! Making one log of several, without decoding any of them.
//!
//! Checkpoints, indexes and footers are left out. Of a file that is unsealed, damaged or empty, the
//! intact sections are taken and a `loss` section is added. Its padding, up to 1 MiB, counts
//! towards the reader's limit on placeholders. A file that cannot be read, or is of a newer format,
//! fails the join.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::sink::Sink;
use crate::container::file_header;
use crate::container::index::Index;
use crate::container::section::{Fetcher, Kind, Section};
use crate::error::Fault;
use crate::read::{Problems, find_sections};
use crate::tables::loss;
use crate::{Error, FORMAT_VERSION};

/// Most sections of a small part are far shorter than a write is worth.
const BUFFER_BYTES: usize = 256 << 10;

/// Writes to `out` one sealed log that holds all of `parts`, which are left alone.
///
/// Sections are checked and copied as they are stored, with one file open at a time. Checkpoints
/// are left out. A part may be a joined log itself. Of one that is unsealed, damaged or empty, the
/// intact sections are taken, and readers of the result get a `damaged` gap with its file name.
///
/// # Errors
///
/// [`Error::Part`] if a part cannot be read or is of a newer format, and [`Error::Io`] if writing
/// fails. What was written by then is of no use.
pub fn join<W: Write>(parts: &[PathBuf], out: W) -> Result<W, Error> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    out.write_all(&file_header::encode(FORMAT_VERSION))?;
    let mut joiner = Joiner {
        sink: Sink::new(out, Index::new())?,
        fetcher: Fetcher::default(),
        next_part: 0,
    };
    parts.iter().try_for_each(|path| joiner.add(path))?;
    let out = joiner.sink.finish()?;
    Ok(out.into_inner().map_err(io::IntoInnerError::into_error)?)
}

struct Joiner<W> {
    sink: Sink<W>,
    fetcher: Fetcher,
    next_part: u32,
}

impl<W: Write> Joiner<W> {
    fn add(&mut self, path: &Path) -> Result<(), Error> {
        let unreadable = |cause| Error::Part {
            path: path.to_owned(),
            cause: Box::new(cause),
        };
        let mut problems = Problems::default();
        let (file, sections) = open(path, &mut problems).map_err(unreadable)?;
        // The file's part numbers, which may be any, become the next unused ones.
        let (first_part, mut numbers) = (self.next_part, HashMap::new());
        for section in &sections {
            let mut header = match self.fetcher.check(&file, section) {
                Ok(header) => header,
                // The caller may delete the parts, so a read that may succeed later is no loss.
                Err(Fault::Io(error)) => return Err(unreadable(error.into())),
                Err(fault) => {
                    problems.lost_section(section, &fault);
                    continue;
                }
            };
            if let Kind::CHECKPOINT | Kind::INDEX | Kind::FOOTER = header.label.kind {
                continue;
            }
            let count = numbers.len();
            let position = *numbers.entry(header.label.part).or_insert(count);
            header.label.part = part_after(first_part, position)?;
            let stored = self.fetcher.stored(&header);
            self.sink.copy(header, stored)?;
        }
        if problems.has_damage() {
            let lost_bytes = problems.lost_bytes;
            let name = path.file_name().unwrap_or(path.as_os_str());
            let detail = format!("In the part {name:?}: {}", problems.damage_in_brief());
            let payload = loss::encode(&detail, lost_bytes);
            self.sink.append_plain(Kind::LOSS, first_part, &payload)?;
        }
        self.next_part = part_after(first_part, numbers.len().max(1))?;
        Ok(())
    }
}

fn open(path: &Path, problems: &mut Problems) -> Result<(File, Vec<Section>), Error> {
    let file = File::open(path)?;
    let file_bytes = file.metadata()?.len();
    match file_header::read(&file, file_bytes) {
        Ok(Some(_)) => {}
        // A node that crashes can leave zeros at the start, and intact sections after them.
        Ok(None) | Err(Error::NotALog) => problems.damaged_header(),
        Err(Error::CutInHeader { .. }) => {}
        Err(error) => return Err(error),
    }
    let sections = find_sections(&file, file_bytes, problems)?;
    Ok((file, sections))
}

fn part_after(first: u32, count: usize) -> io::Result<u32> {
    u32::try_from(first as usize + count)
        .map_err(|_| io::Error::other("a log holds at most 4,294,967,295 parts"))
}
