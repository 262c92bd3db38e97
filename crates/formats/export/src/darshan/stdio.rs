//! One rank's STDIO counters for one file.
//!
//! Darshan counts the program's calls, and an event is a system call that a stream made. The calls
//! come from the events' details. Where those are missing or short, as in an older log, after a
//! kill or with inline macros, the system calls stand in, so that no byte goes uncounted.

use wakeline_darshan::counters::stdio;
use wakeline_darshan::{CounterRecord, Direction};
use wakeline_model::{Event, StreamUse};

use super::calls::{Stdio, Trigger};
use super::common::{Interval, Times, store_times};
use super::signed;

#[derive(Clone, Copy, Default)]
struct Moved {
    calls: u64,
    bytes: u64,
    /// The furthest position reached.
    end: u64,
}

impl Moved {
    fn add(&mut self, calls: u64, bytes: u64, end: u64) {
        self.calls = self.calls.saturating_add(calls);
        self.bytes = self.bytes.saturating_add(bytes);
        self.end = self.end.max(end);
    }
}

/// One direction of a stream.
#[derive(Default)]
struct Way {
    /// What the details say.
    program: Moved,
    /// What reached the kernel. Its calls are those of the program that show in an event.
    kernel: Moved,
    /// System calls for functions that no detail counts.
    unseen_calls: u64,
}

#[derive(Default)]
pub struct StreamFile {
    opens: i64,
    fdopens: i64,
    /// By direction.
    ways: [Way; 2],
    has_details: bool,
    seeks: u64,
    flushes: u64,
    /// Stands in for `seeks` without details.
    kernel_seeks: u64,
    last_direction: Option<Direction>,
    times: Times,
}

impl StreamFile {
    pub fn add_use(&mut self, used: &StreamUse) {
        let [write, read] = &mut self.ways;
        (read.program).add(used.reads.into(), used.bytes_read, used.read_end);
        (write.program).add(used.writes.into(), used.bytes_written, 0);
        self.seeks += u64::from(used.seeks);
        self.flushes += u64::from(used.flushes);
        self.has_details = true;
    }

    pub fn add(&mut self, kind: Stdio, event: &Event, call: Interval) {
        match kind {
            Stdio::Open | Stdio::Fdopen => {
                self.opens += 1;
                self.fdopens += i64::from(kind == Stdio::Fdopen);
                self.times.add_open(call);
            }
            Stdio::Close => self.times.add_close(call),
            Stdio::Seek => {
                self.kernel_seeks += 1;
                self.times.meta.add(call);
            }
            Stdio::Transfer(direction, trigger) => {
                self.last_direction = Some(direction);
                self.times.add_transfer(direction, call);
                if let Some(bytes @ 1..) = event.bytes {
                    let way = &mut self.ways[direction as usize];
                    let start = event.offset.unwrap_or(way.kernel.end);
                    let calls = (trigger != Trigger::Control).into();
                    way.kernel.add(calls, bytes, start.saturating_add(bytes));
                    way.unseen_calls += u64::from(trigger == Trigger::Unseen);
                }
            }
        }
        if let Some(direction) = self.last_direction {
            (self.ways[direction as usize].kernel).add(event.buffered_calls, 0, 0);
        }
    }

    fn moved(&self, direction: Direction) -> Moved {
        let Way {
            program,
            kernel,
            unseen_calls,
        } = self.ways[direction as usize];
        // A buffer reads ahead, so more bytes at the kernel prove nothing about reads.
        let is_short = kernel.bytes > program.bytes
            && (direction == Direction::Write || unseen_calls > 0 || !self.has_details);
        let mut moved = match self.has_details {
            true => program,
            false => kernel,
        };
        if self.has_details {
            moved.add(unseen_calls, 0, 0);
        }
        if is_short {
            (moved.calls, moved.bytes) = (moved.calls.max(1), kernel.bytes);
        }
        if is_short || direction == Direction::Write {
            moved.end = moved.end.max(kernel.end);
        }
        moved
    }

    pub fn store(&self, record: &mut CounterRecord) {
        let (read, write) = (self.moved(Direction::Read), self.moved(Direction::Write));
        let integers = &mut record.integers;
        integers[stdio::OPENS] = self.opens;
        integers[stdio::FDOPENS] = self.fdopens;
        integers[stdio::READS] = signed(read.calls);
        integers[stdio::WRITES] = signed(write.calls);
        integers[stdio::BYTES_READ] = signed(read.bytes);
        integers[stdio::BYTES_WRITTEN] = signed(write.bytes);
        integers[stdio::MAX_BYTE_READ] = signed(read.end.saturating_sub(1));
        integers[stdio::MAX_BYTE_WRITTEN] = signed(write.end.saturating_sub(1));
        integers[stdio::FLUSHES] = signed(self.flushes);
        integers[stdio::SEEKS] = signed(match self.has_details {
            true => self.seeks,
            false => self.kernel_seeks,
        });
        store_times!(stdio, self.times, record);
    }
}
