//! A zip file's members, joined in order.
//!
//! Zip libraries start from the directory at the end of the file, which a cut trace has lost. The
//! headers in front of the members are enough, both to read them and to step over them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use flate2::{Crc, Decompress, FlushDecompress, Status};

use crate::error::ErrorKind;

const MEMBER: [u8; 4] = *b"PK\x03\x04";
const DIRECTORY: [u8; 4] = *b"PK\x01\x02";
const DESCRIPTOR: [u8; 4] = *b"PK\x07\x08";
const ENCRYPTED: u16 = 1;
/// The checksum and sizes follow the data, in a descriptor.
const SIZES_FOLLOW: u16 = 8;
const STORED: u16 = 0;
const DEFLATED: u16 = 8;
const ZIP64_FIELD: u16 = 1;

struct Member {
    is_deflated: bool,
    /// `None` if a descriptor has it.
    checksum: Option<u32>,
    /// Bytes in the file that are still to be read; not known if there is a descriptor.
    stored_bytes: u64,
    is_zip64: bool,
}

fn take<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn take_u16(input: &mut impl Read) -> io::Result<u16> {
    take(input).map(u16::from_le_bytes)
}

/// The next member's header, or `None` at the directory.
fn next_member(file: &mut BufReader<File>) -> io::Result<Option<Member>> {
    match take(file)? {
        MEMBER => {}
        DIRECTORY => return Ok(None),
        _ => return Err(ErrorKind::Corrupt("a zip member has no header".into()).into()),
    }
    let (_version, flags, method) = (take_u16(file)?, take_u16(file)?, take_u16(file)?);
    let [_time, checksum, stored_bytes, _size] =
        [take(file)?, take(file)?, take(file)?, take(file)?].map(u32::from_le_bytes);
    let (name_bytes, extra_bytes) = (take_u16(file)?, take_u16(file)?);
    file.seek_relative(name_bytes.into())?;
    let mut extra = vec![0; extra_bytes.into()];
    file.read_exact(&mut extra)?;

    let has_sizes = flags & SIZES_FOLLOW == 0;
    if flags & ENCRYPTED != 0 || !(method == DEFLATED || method == STORED && has_sizes) {
        return Err(ErrorKind::ZipMethod(method).into());
    }
    let wide = zip64_stored_bytes(&extra);
    Ok(Some(Member {
        is_deflated: method == DEFLATED,
        checksum: has_sizes.then_some(checksum),
        stored_bytes: (wide.filter(|_| stored_bytes == u32::MAX)).unwrap_or(stored_bytes.into()),
        is_zip64: wide.is_some(),
    }))
}

fn zip64_stored_bytes(mut extra: &[u8]) -> Option<u64> {
    loop {
        let (id, length) = (take_u16(&mut extra).ok()?, take_u16(&mut extra).ok()?);
        let (field, rest) = extra.split_at_checked(length.into())?;
        if id == ZIP64_FIELD {
            return Some(u64::from_le_bytes(*field.get(8..)?.first_chunk()?));
        }
        extra = rest;
    }
}

/// The number and offset of member `wanted`, or of the last one before it that can be reached
/// without unpacking anything.
pub(crate) fn member_offset(path: &Path, wanted: u64) -> io::Result<(u64, u64)> {
    let mut file = BufReader::with_capacity(512, File::open(path)?);
    let mut reached = (0, 0);
    for number in 0..=wanted {
        let offset = file.stream_position()?;
        // Damage is left for the reader to meet, after the instructions that come before it.
        let Ok(Some(member)) = next_member(&mut file) else {
            break;
        };
        reached = (number, offset);
        let step = i64::try_from(member.stored_bytes).ok();
        match step.filter(|&step| step > 0 && member.checksum.is_some()) {
            Some(step) if file.seek_relative(step).is_ok() => {}
            _ => break,
        }
    }
    Ok(reached)
}

pub(super) struct Members {
    file: BufReader<File>,
    state: State,
    inflater: Decompress,
    checksum: Crc,
}

enum State {
    Between,
    Inside(Member),
    /// All of its data has been given out, and is yet to be checked.
    After(Member),
    Ended,
}

impl Members {
    pub(super) fn new(file: BufReader<File>) -> Self {
        Self {
            file,
            state: State::Between,
            inflater: Decompress::new(false),
            checksum: Crc::new(),
        }
    }

    /// Gives the bytes written, and whether the member is finished.
    fn unpack(&mut self, member: &mut Member, out: &mut [u8]) -> io::Result<(usize, bool)> {
        let input = self.file.fill_buf()?;
        let (read, written, is_finished) = if member.is_deflated {
            let before = (self.inflater.total_in(), self.inflater.total_out());
            let status = (self.inflater.decompress(input, out, FlushDecompress::None))
                .map_err(|_| ErrorKind::Corrupt("its compressed data is invalid".into()))?;
            let read = (self.inflater.total_in() - before.0) as usize;
            let written = (self.inflater.total_out() - before.1) as usize;
            (read, written, status == Status::StreamEnd)
        } else {
            let count = member.stored_bytes.min(input.len().min(out.len()) as u64) as usize;
            out[..count].copy_from_slice(&input[..count]);
            member.stored_bytes -= count as u64;
            (count, count, member.stored_bytes == 0)
        };
        if (read, written, is_finished) == (0, 0, false) {
            return Err(ErrorKind::Cut.into());
        }
        self.file.consume(read);
        self.checksum.update(&out[..written]);
        Ok((written, is_finished))
    }

    fn verify(&mut self, member: &Member) -> io::Result<()> {
        let expected = match member.checksum {
            Some(checksum) => checksum,
            None => self.descriptor_checksum(member)?,
        };
        if expected != self.checksum.sum() {
            return Err(ErrorKind::Corrupt("a zip member fails its checksum".into()).into());
        }
        self.checksum.reset();
        self.inflater.reset(false);
        Ok(())
    }

    fn descriptor_checksum(&mut self, member: &Member) -> io::Result<u32> {
        // The descriptor's signature is optional.
        let mut checksum = take(&mut self.file)?;
        if checksum == DESCRIPTOR {
            checksum = take(&mut self.file)?;
        }
        self.file
            .seek_relative(if member.is_zip64 { 16 } else { 8 })?;
        Ok(u32::from_le_bytes(checksum))
    }
}

impl Read for Members {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut written = 0;
        while written == 0 && !out.is_empty() {
            self.state = match std::mem::replace(&mut self.state, State::Ended) {
                State::Ended => break,
                State::Between => next_member(&mut self.file)?.map_or(State::Ended, State::Inside),
                State::Inside(mut member) => {
                    let is_finished;
                    (written, is_finished) = self.unpack(&mut member, out)?;
                    match is_finished {
                        true => State::After(member),
                        false => State::Inside(member),
                    }
                }
                State::After(member) => self.verify(&member).map(|()| State::Between)?,
            };
        }
        Ok(written)
    }
}
