//! Segments that were moved to a disk as they were, to free their slots sooner than sealing can.
//!
//! The file is a stack of segments, each after its number and length. It shrinks once its last
//! segments are in a checkpoint. Earlier ones that are sealed stay, and recovery passes over them.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use wakeline_spool_format::SIZE_CLASSES;

use super::Segment;

/// Within the spool folder. A spool that is on a disk itself has no such subfolder.
const PATH: &str = "overflow/segments";

const HEADER_BYTES: u64 = 16;

pub struct Overflow {
    file: File,
    /// Where each segment that is still to be sealed starts, and where the last of them ends.
    starts: Vec<u64>,
    end: u64,
    /// The file's length, which is more while taken segments wait for their checkpoint.
    length: u64,
}

/// The number and the length of the segment at `start`.
fn header_at(file: &File, start: u64) -> io::Result<(u64, u64)> {
    let mut header = [[0; 8]; 2];
    file.read_exact_at(header.as_flattened_mut(), start)?;
    let [number, length] = header.map(u64::from_le_bytes);
    match (1..).contains(&number) && length <= SIZE_CLASSES[SIZE_CLASSES.len() - 1] as u64 {
        true => Ok((number, length)),
        false => Err(io::ErrorKind::InvalidData.into()),
    }
}

fn segment_at(file: &File, start: u64, mut records: Vec<u8>) -> io::Result<Segment> {
    let (number, length) = header_at(file, start)?;
    records.resize(length as usize, 0);
    file.read_exact_at(&mut records, start + HEADER_BYTES)?;
    Ok(Segment {
        number,
        records,
        is_whole: true,
    })
}

impl Overflow {
    /// `None` if the spool has no place to overflow to.
    pub fn create(spool: &Path) -> Option<Self> {
        let mut options = File::options();
        let options = options.read(true).write(true).create_new(true).mode(0o600);
        Some(Self {
            file: options.open(spool.join(PATH)).ok()?,
            starts: Vec::new(),
            end: 0,
            length: 0,
        })
    }

    /// The segments in a spool's overflow, read as they are asked for. Until the result is dropped,
    /// a sealer that is at work removes none of them.
    pub fn read(spool: &Path) -> impl Iterator<Item = Segment> + use<> {
        let (file, mut start) = (File::open(spool.join(PATH)).ok(), 0);
        let _ = file.as_ref().map(File::lock_shared);
        std::iter::from_fn(move || {
            let segment = segment_at(file.as_ref()?, start, Vec::new()).ok()?;
            start += HEADER_BYTES + segment.records.len() as u64;
            Some(segment)
        })
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Whether it takes less than half of the room that there is. The program may need the rest.
    pub fn has_room(&self) -> bool {
        let disk = rustix::fs::fstatvfs(&self.file);
        disk.is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) > self.length)
    }

    pub fn push(&mut self, segment: &Segment) -> io::Result<()> {
        let (start, length) = (self.length, segment.records.len() as u64);
        // The header comes last, so that a reader never takes half a segment for a whole one.
        let header = [segment.number, length].map(u64::to_le_bytes);
        (self
            .file
            .write_all_at(&segment.records, start + HEADER_BYTES))
        .and_then(|()| self.file.write_all_at(header.as_flattened(), start))
        .inspect_err(|_| _ = self.file.set_len(start))?;
        self.starts.push(start);
        self.length = start + HEADER_BYTES + length;
        self.end = self.length;
        Ok(())
    }

    /// Takes the last segment, which stays in the file until [`Self::shrink`].
    pub fn pop(&mut self, memory: Vec<u8>) -> io::Result<Option<Segment>> {
        let Some(start) = self.starts.pop() else {
            return Ok(None);
        };
        self.end = start;
        segment_at(&self.file, start, memory).map(Some)
    }

    /// To be called when every segment that was taken is in a checkpoint.
    pub fn shrink(&mut self) {
        if self.end < self.length && self.file.try_lock().is_ok() {
            if self.file.set_len(self.end).is_ok() {
                self.length = self.end;
            }
            let _ = self.file.unlock();
        }
    }
}
