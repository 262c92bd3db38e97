//! One rank's MPI-IO counters for one file.

use wakeline_darshan::counters::mpiio;
use wakeline_darshan::{CounterRecord, Direction};
use wakeline_model::{Detail, Event};

use super::calls::{Form, MpiIo};
use super::common::{Interval, Sizes, Times, UNMEASURED, store_sizes, store_times};

#[derive(Default)]
pub struct MpiFile {
    /// The counters that are kept as they are stored.
    plain: [i64; mpiio::BYTES_READ],
    /// Opens from a log that does not have their communicators and hints.
    bare_opens: i64,
    times: Times,
    sizes: Sizes,
}

/// Darshan counts what a call asks for, even past the end of the file.
pub fn length(event: &Event) -> u64 {
    event.requested.or(event.bytes).unwrap_or(0)
}

/// The `MPI_MODE_*` bits that the `O_*` flags of an event stand for.
fn mode_of(flags: u32) -> i64 {
    let access = [2, 4, 8, 0][flags as usize & 3];
    let others = [(0o100, 1), (0o200, 64), (0o2000, 128)].into_iter();
    let set = others.filter(|(flag, _)| flags & flag != 0);
    set.fold(access, |mode, (_, bit)| mode | bit)
}

impl MpiFile {
    pub fn add(&mut self, kind: MpiIo, event: &Event, call: Interval) {
        match kind {
            MpiIo::Open => {
                self.open(event);
                self.times.add_open(call);
            }
            MpiIo::Close => self.times.add_close(call),
            MpiIo::Sync => {
                self.plain[mpiio::SYNCS] += 1;
                self.times.write_or_sync.add(call);
            }
            MpiIo::View => {
                self.plain[mpiio::VIEWS] += 1;
                if matches!(
                    event.detail,
                    Some(Detail::MpiView {
                        has_hints: true,
                        ..
                    })
                ) {
                    self.plain[mpiio::HINTS] += 1;
                    self.times.meta.add(call);
                }
            }
            MpiIo::Transfer(direction, form) => {
                let (reads, writes) = match form {
                    Form::Independent => (mpiio::INDEP_READS, mpiio::INDEP_WRITES),
                    Form::Collective => (mpiio::COLL_READS, mpiio::COLL_WRITES),
                    Form::Split => (mpiio::SPLIT_READS, mpiio::SPLIT_WRITES),
                    Form::Nonblocking => (mpiio::NB_READS, mpiio::NB_WRITES),
                };
                self.plain[if direction == Direction::Read {
                    reads
                } else {
                    writes
                }] += 1;
                self.sizes.add(direction, length(event), call);
                self.times.add_transfer(direction, call);
            }
        }
    }

    fn open(&mut self, event: &Event) {
        if let Some(Detail::MpiOpen {
            ranks,
            mode,
            has_hints,
        }) = event.detail
        {
            self.plain[opens(ranks > 1)] += 1;
            self.plain[mpiio::HINTS] += i64::from(has_hints);
            self.plain[mpiio::MODE] = mode.into();
        } else {
            self.bare_opens += 1;
            self.plain[mpiio::MODE] = event.flags.map_or(UNMEASURED, mode_of);
        }
    }

    /// `is_shared` says whether other ranks used the file, which is all that there is to go by
    /// where the log lacks an open's communicator.
    pub fn store(&self, is_shared: bool, record: &mut CounterRecord) {
        record.integers[..self.plain.len()].copy_from_slice(&self.plain);
        if self.bare_opens > 0 {
            record.integers[opens(is_shared)] += self.bare_opens;
            record.integers[mpiio::HINTS] = UNMEASURED;
        }
        store_sizes!(
            mpiio,
            self.sizes,
            record,
            SIZE_READ_AGG_0_100,
            SIZE_WRITE_AGG_0_100
        );
        store_times!(mpiio, self.times, record);
    }
}

fn opens(is_collective: bool) -> usize {
    match is_collective {
        true => mpiio::COLL_OPENS,
        false => mpiio::INDEP_OPENS,
    }
}
