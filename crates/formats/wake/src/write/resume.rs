//! Continuing a log that was never finished.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use wakeline_model::Catalog;

use super::Writer;
use crate::container::file_header;
use crate::container::index::Index;
use crate::container::scan::scan;
use crate::container::section::{Fetcher, Kind};
use crate::error::Fault;
use crate::read::{Loader, Problems};
use crate::tables::Lengths;
use crate::{Error, FORMAT_VERSION};

const COPY_BYTES: u64 = 1 << 20;

/// A log as it was at a checkpoint, ready for more.
pub struct Resumed<W> {
    /// Continues the copy.
    pub writer: Writer<W>,
    /// The tables as of the checkpoint. Its gaps are only those of the latest status.
    pub catalog: Catalog,
    /// What the checkpoint stored; `None` if there is no checkpoint, and so nothing was copied.
    pub state: Option<Vec<u8>>,
    /// What the intact checkpoints before that one stored, oldest first.
    pub earlier_states: Vec<Vec<u8>>,
}

/// Copies `partial` to `out`, up to and including its last intact checkpoint.
///
/// `partial` may be growing, torn, finished or empty, and is left alone. Events are not decoded.
/// Damage before the checkpoint is copied as it is, so readers of the copy report it too; table
/// entries lost to it are placeholders, and later ids keep their meaning.
///
/// # Errors
///
/// `partial` is not a log or is of a newer format, or reading or writing fails.
pub fn resume<W: Write>(partial: &File, mut out: W) -> Result<Resumed<W>, Error> {
    let file_bytes = partial.metadata()?.len();
    let mut sections = match file_header::read(partial, file_bytes) {
        Ok(_) => scan(partial, file_bytes)?,
        Err(_) if file_bytes < file_header::LENGTH as u64 => Vec::new(),
        Err(error) => return Err(error),
    };

    let mut fetcher = Fetcher::default();
    let mut state = None;
    while let Some(last) = sections.last() {
        if last.label.is(Kind::CHECKPOINT) {
            match fetcher.payload(partial, last) {
                Ok(payload) => {
                    state = Some(payload.to_vec());
                    break;
                }
                // An older checkpoint is no answer to a read that may succeed next time.
                Err(Fault::Io(error)) => return Err(error.into()),
                Err(_) => {}
            }
        }
        sections.pop();
    }

    let mut earlier_states = Vec::new();
    let earlier = sections.iter().rev().skip(1).rev();
    for section in earlier.filter(|section| section.label.is(Kind::CHECKPOINT)) {
        match fetcher.payload(partial, section) {
            Ok(payload) => earlier_states.push(payload.to_vec()),
            Err(Fault::Io(error)) => return Err(error.into()),
            Err(_) => {}
        }
    }

    // The writer continues part 0, which is all that a log with checkpoints has.
    let mut problems = Problems::default();
    let section_bytes: u64 = sections.iter().map(|it| it.label.total_bytes()).sum();
    let start = file_header::LENGTH as u64;
    problems.lost_bytes = sections
        .last()
        .map_or(0, |it| it.end() - start - section_bytes);
    let mut loader = Loader::new(partial, &sections, &mut problems);
    let mut parts = loader.parts().into_iter();
    let own = parts.find(|part| sections[part[0]].label.part == 0);
    let catalog = loader.load(&own.unwrap_or_default(), false).catalog;
    let mut index = Index::new();
    sections.iter().for_each(|section| index.push(section));
    out.write_all(&file_header::encode(FORMAT_VERSION))?;
    copy(partial, file_header::LENGTH as u64..index.end(), &mut out)?;
    Ok(Resumed {
        writer: Writer::continuing(out, index, Lengths::of(&catalog))?,
        catalog,
        state,
        earlier_states,
    })
}

/// Uses positioned reads, since the file's own position may be a running writer's.
pub(super) fn copy(file: &File, range: Range<u64>, out: &mut impl Write) -> io::Result<()> {
    let mut buffer = Vec::new();
    for offset in range.clone().step_by(COPY_BYTES as usize) {
        buffer.resize((range.end - offset).min(COPY_BYTES) as usize, 0);
        file.read_exact_at(&mut buffer, offset)?;
        out.write_all(&buffer)?;
    }
    Ok(())
}

/// What a log's first checkpoint stored, if that lies in its first 16 KiB. Nothing later is read.
pub fn first_checkpoint(log: &File) -> Option<Vec<u8>> {
    let bytes = log.metadata().ok()?.len().min(16 << 10);
    file_header::read(log, bytes).ok()?;
    let sections = scan(log, bytes).ok()?;
    let first = sections.iter().find(|it| it.label.is(Kind::CHECKPOINT))?;
    Some(Fetcher::default().payload(log, first).ok()?.to_vec())
}
