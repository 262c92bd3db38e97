//! A region's decoded bytes, a record at a time.

use super::fields::{ByteOrder, Fields};
use super::header::{Compression, Extent, Header};
use super::inflate::Inflater;
use super::storage::Storage;
use crate::{ALL_RANKS, Fault, limits};

const BUFFER_BYTES: u64 = 256 << 10;
/// A region of up to about this size is held whole once it is decoded.
const HELD_BYTES: usize = 4 << 20;
const MIN_BUFFER_BYTES: u64 = 4 << 10;
const ENDS_EARLY: Fault = Fault::Corrupt("it ends inside a record");

pub(super) struct Stream<'a> {
    inflater: Inflater<'a>,
    order: ByteOrder,
    buffer: Vec<u8>,
    /// The part of `buffer` that is decoded and not yet taken.
    start: usize,
    end: usize,
    /// How many decoded bytes can be trusted, and why no more can.
    stop: Option<(u64, Fault)>,
    records: u64,
}

impl<'a> Stream<'a> {
    /// A stream that may give wrong bytes before it fails: a checksum follows what it covers.
    pub fn unchecked(storage: &'a Storage, header: &Header, extent: Extent) -> Self {
        let size = extent.length.saturating_mul(16);
        Self {
            inflater: Inflater::new(storage, extent, header.compression),
            order: header.byte_order,
            buffer: vec![0; size.clamp(MIN_BUFFER_BYTES, BUFFER_BYTES) as usize],
            start: 0,
            end: 0,
            stop: None,
            records: 0,
        }
    }

    /// A stream that fails before it gives a byte of corrupt data. A region that is damaged, or too
    /// large to hold, is decoded twice for that.
    pub fn checked(storage: &'a Storage, header: &Header, extent: Extent) -> Self {
        let mut stream = Self::unchecked(storage, header, extent);
        if header.compression == Compression::None {
            return stream;
        }
        let (trial, mut is_whole) = (&mut stream.inflater, true);
        stream.stop = loop {
            if stream.end == stream.buffer.len() {
                is_whole &= stream.end < HELD_BYTES;
                match is_whole {
                    true => stream.buffer.resize(2 * stream.end, 0),
                    false => {
                        stream.buffer.truncate(BUFFER_BYTES as usize);
                        stream.end = 0;
                    }
                }
            }
            match trial.read(&mut stream.buffer[stream.end..]) {
                Ok(0) if is_whole => return stream,
                Ok(0) => break None,
                Ok(count) => stream.end += count,
                // Cutting a file changes nothing before the cut.
                Err(Fault::Cut) => break Some((trial.given, Fault::Cut)),
                Err(fault) => break Some((trial.checked, fault)),
            }
        };
        (stream.inflater, stream.end) = (Inflater::new(storage, extent, header.compression), 0);
        stream
    }

    /// Makes it fail at once.
    pub fn refuse(&mut self, fault: Fault) {
        (self.stop, self.end) = (Some((self.inflater.given, fault)), self.start);
    }

    /// Decodes more. False at the end of the region.
    fn fill(&mut self) -> Result<bool, Fault> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.end == self.buffer.len() {
            self.buffer.resize(2 * self.end, 0);
        }
        let mut room = &mut self.buffer[self.end..];
        if let Some((trusted, fault)) = &self.stop {
            let left = (trusted - self.inflater.given).min(room.len() as u64);
            if left == 0 {
                return Err(fault.clone());
            }
            room = &mut room[..left as usize];
        }
        let count = self.inflater.read(room)?;
        self.end += count;
        Ok(count > 0)
    }

    fn need(&mut self, count: usize) -> Result<(), Fault> {
        while self.end - self.start < count {
            if !self.fill()? {
                return Err(ENDS_EARLY);
            }
        }
        Ok(())
    }

    /// Whether another record follows. It is counted.
    pub fn has_record(&mut self) -> Result<bool, Fault> {
        let has_record = self.start < self.end || self.fill()?;
        self.records += u64::from(has_record);
        Fault::check("records", self.records.cast_signed(), limits::RECORDS)?;
        Ok(has_record)
    }

    pub fn take(&mut self, count: usize) -> Result<Fields<'_>, Fault> {
        self.need(count)?;
        self.start += count;
        let bytes = &self.buffer[self.start - count..self.start];
        Ok(Fields::new(bytes, self.order))
    }

    /// One to `most` items of `size` bytes, as many as are at hand, and how many that is.
    pub fn take_some(&mut self, size: usize, most: usize) -> Result<(usize, Fields<'_>), Fault> {
        self.need(size)?;
        let count = most.min((self.end - self.start) / size);
        Ok((count, self.take(count * size)?))
    }

    pub fn take_integers(&mut self, count: u64) -> Result<Vec<i64>, Fault> {
        let count = count as usize;
        Ok(self.take(8 * count)?.list(count, Fields::i64))
    }

    /// The id and the rank that every record starts with.
    pub fn take_base(&mut self) -> Result<(u64, i64), Fault> {
        let mut fields = self.take(16)?;
        let (id, rank) = (fields.u64(), fields.i64());
        if !(ALL_RANKS..limits::RANKS.cast_signed()).contains(&rank) {
            return Err(Fault::Corrupt("a record has an impossible rank"));
        }
        Ok((id, rank))
    }

    /// The bytes before the next NUL, which is taken too.
    pub fn take_terminated(&mut self) -> Result<&[u8], Fault> {
        let mut searched = 0;
        loop {
            let fresh = &self.buffer[self.start + searched..self.end];
            let nul = fresh.iter().position(|&byte| byte == 0);
            searched += nul.unwrap_or(fresh.len());
            Fault::check("bytes in a name", searched as i64, limits::TEXT_BYTES)?;
            if nul.is_some() {
                return Ok(&self.take(searched + 1)?.rest()[..searched]);
            }
            self.need(searched + 1)?;
        }
    }

    /// All that is left, and how long that is.
    pub fn take_rest(&mut self) -> Result<(usize, Fields<'_>), Fault> {
        while self.fill()? {
            Fault::check("bytes", self.end as i64, limits::TEXT_BYTES)?;
        }
        let count = self.end - self.start;
        Ok((count, self.take(count)?))
    }
}
