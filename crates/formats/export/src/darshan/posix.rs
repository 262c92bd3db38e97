//! One rank's POSIX counters for one file.

use wakeline_darshan::counters::posix;
use wakeline_darshan::{CounterRecord, Direction};
use wakeline_model::{Detail, Event};

use super::calls::Posix;
use super::common::{Interval, Sizes, Times, UNMEASURED, store_sizes, store_times};
use super::signed;
use super::top_four::TopFour;

/// The counters that are kept as they are stored: those up to the size classes.
const PLAIN: usize = posix::SIZE_READ_0_100;

pub struct PosixFile {
    plain: [i64; PLAIN],
    times: Times,
    sizes: Sizes,
    strides: TopFour,
    /// Stands in where the recorder could not be sure of an offset.
    position: i64,
    /// By direction, the last byte of the latest transfer since the file was opened.
    last_byte: [i64; 2],
}

impl PosixFile {
    /// `block_bytes` is the block size of the file's file system, if that is known.
    pub fn new(block_bytes: Option<u64>) -> Self {
        let mut plain = [0; PLAIN];
        // The recorder does not keep the addresses of buffers.
        plain[posix::MEM_ALIGNMENT] = UNMEASURED;
        plain[posix::MEM_NOT_ALIGNED] = UNMEASURED;
        plain[posix::FILE_ALIGNMENT] = block_bytes.map_or(UNMEASURED, signed);
        Self {
            plain,
            times: Times::default(),
            sizes: Sizes::default(),
            strides: TopFour::default(),
            position: 0,
            last_byte: [0; 2],
        }
    }

    #[inline]
    pub fn add(&mut self, kind: Posix, event: &Event, call: Interval) {
        let counter = match kind {
            Posix::Transfer(direction) => return self.transfer(direction, event, call),
            Posix::Close => {
                self.last_byte = [0; 2];
                return self.times.add_close(call);
            }
            Posix::Open => {
                (self.position, self.last_byte) = (0, [0; 2]);
                if let Some(Detail::Create { mode: mode @ 1.. }) = event.detail {
                    self.plain[posix::MODE] = mode.into();
                }
                posix::OPENS
            }
            Posix::Dup => {
                self.plain[posix::OPENS] += 1;
                posix::DUPS
            }
            Posix::Seek => {
                self.position = event.offset.map_or(self.position, signed);
                posix::SEEKS
            }
            Posix::Stat => posix::STATS,
            Posix::Map => posix::MMAPS,
            Posix::Fsync => posix::FSYNCS,
            Posix::Fdatasync => posix::FDSYNCS,
            Posix::Rename => posix::RENAME_SOURCES,
        };
        self.plain[counter] += 1;
        match kind {
            Posix::Open | Posix::Dup => self.times.add_open(call),
            Posix::Fsync | Posix::Fdatasync => self.times.write_or_sync.add(call),
            Posix::Map => {}
            _ => self.times.meta.add(call),
        }
    }

    #[inline]
    fn transfer(&mut self, direction: Direction, event: &Event, call: Interval) {
        use posix::*;
        let [calls, sequential, consecutive, highest] = match direction {
            Direction::Read => [READS, SEQ_READS, CONSEC_READS, MAX_BYTE_READ],
            Direction::Write => [WRITES, SEQ_WRITES, CONSEC_WRITES, MAX_BYTE_WRITTEN],
        };
        let bytes = event.bytes.unwrap_or(0);
        let offset = event.offset.map_or(self.position, signed);
        self.position = offset.saturating_add(signed(bytes));
        let last_byte = self.position - 1;
        let previous = std::mem::replace(&mut self.last_byte[direction as usize], last_byte);

        let plain = &mut self.plain;
        plain[calls] += 1;
        plain[sequential] += i64::from(offset > previous);
        plain[consecutive] += i64::from(offset - 1 == previous);
        plain[highest] = plain[highest].max(last_byte);
        let block = plain[FILE_ALIGNMENT];
        plain[FILE_NOT_ALIGNED] += i64::from(block > 0 && offset % block != 0);
        let has_stride = offset > 0 && offset > previous && previous != 0;
        let stride = if has_stride { offset - 1 - previous } else { 0 };
        self.strides.add([stride], 1);
        self.sizes.add(direction, bytes, call);
        self.times.add_transfer(direction, call);
    }

    /// Darshan counts each `fileno` as an open too.
    pub fn add_filenos(&mut self, calls: u32) {
        self.plain[posix::FILENOS] += i64::from(calls);
        self.plain[posix::OPENS] += i64::from(calls);
    }

    /// The file was given its name by renaming the one with the id `source`.
    pub fn add_renaming(&mut self, source: u64) {
        if self.plain[posix::RENAME_TARGETS] == 0 {
            self.plain[posix::RENAMED_FROM] = source as i64;
        }
        self.plain[posix::RENAME_TARGETS] += 1;
    }

    pub fn store(&self, record: &mut CounterRecord) {
        record.integers[..PLAIN].copy_from_slice(&self.plain);
        self.strides
            .store(&mut record.integers[posix::STRIDE1_STRIDE..]);
        store_sizes!(posix, self.sizes, record, SIZE_READ_0_100, SIZE_WRITE_0_100);
        store_times!(posix, self.times, record);
    }
}
