//! A module's files by how they were used, and its time by rank.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use super::number::Fixed;
use super::totals::{bytes, float, integer, times};
use crate::{ALL_RANKS, CounterRecord};

#[derive(Default)]
pub(super) struct Usage {
    files: HashMap<u64, File>,
    /// The time in records of single ranks.
    ranks: BTreeMap<i64, Time>,
    /// The slowest rank's time in each record of all ranks, summed.
    shared_seconds: f64,
}

#[derive(Default)]
struct File {
    read: i128,
    written: i128,
    /// -1 if the module does not measure it.
    last_byte: i64,
    /// [`ALL_RANKS`], or how many have a record.
    ranks: i64,
}

#[derive(Clone, Copy, Default)]
struct Time {
    all: f64,
    metadata: f64,
    transfers: f64,
}

impl Usage {
    pub fn add(&mut self, record: &CounterRecord) {
        let file = self.files.entry(record.id).or_default();
        let [read, written] = bytes(record).map(i128::from);
        file.read += read;
        file.written += written;
        let last = integer(record, "_MAX_BYTE_READ").max(integer(record, "_MAX_BYTE_WRITTEN"));
        file.last_byte = last.map_or(-1, |last| last.max(file.last_byte));
        if record.rank == ALL_RANKS {
            file.ranks = ALL_RANKS;
            self.shared_seconds += float(record, "_SLOWEST_RANK_TIME").unwrap_or(0.0);
            return;
        }
        file.ranks += i64::from(file.ranks != ALL_RANKS);
        let [reading, writing, metadata] = times(record);
        let time = self.ranks.entry(record.rank).or_default();
        time.all += metadata + reading + writing;
        time.metadata += metadata;
        time.transfers += reading + writing;
    }

    /// The count, the bytes and the highest offset of some files.
    fn group(&self, has: impl Fn(&File) -> bool) -> [i128; 3] {
        let files = || self.files.values().filter(|file| has(file));
        let bytes = files().map(|file| file.read + file.written).sum();
        let last_byte = files().map(|file| file.last_byte).max().unwrap_or(0);
        [files().count() as i128, bytes, last_byte.into()]
    }

    pub fn print_files(&self, out: &mut dyn Write) -> io::Result<()> {
        let used = |way| self.group(|file| (file.read > 0, file.written > 0) == way);
        // `darshan-parser` adds up these two groups, even their highest offsets.
        let by_all = self.group(|file| file.ranks == ALL_RANKS);
        let by_some = self.group(|file| file.ranks > 1);
        let groups = [
            ("total", self.group(|_| true)),
            ("read_only", used((true, false))),
            ("write_only", used((false, true))),
            ("read_write", used((true, true))),
            ("unique", self.group(|file| file.ranks == 1)),
            ("shared", [0, 1, 2].map(|n| by_all[n] + by_some[n])),
        ];
        writeln!(out, "\n# Total file counts\n# -----")?;
        writeln!(
            out,
            "# One rank used each file that is counted as unique, and several the rest."
        )?;
        writeln!(
            out,
            "\n# <file_type> <file_count> <total_bytes> <max_byte_offset>"
        )?;
        for (name, [files, bytes, last_byte]) in groups {
            writeln!(out, "# {name}: {files} {bytes} {last_byte}")?;
        }
        Ok(())
    }

    pub fn print_performance(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut slowest = (0, Time::default());
        for (&rank, &time) in &self.ranks {
            if time.all > slowest.1.all {
                slowest = (rank, time);
            }
        }
        let ((rank, time), [_, bytes, _]) = (slowest, self.group(|_| true));
        let seconds = time.all + self.shared_seconds;
        let mebibytes = bytes as f64 / f64::from(1 << 20);
        let rate = if seconds == 0.0 {
            0.0
        } else {
            mebibytes / seconds
        };
        writeln!(
            out,
            "\n# performance\n# -----------\n# total_bytes: {bytes}"
        )?;
        writeln!(
            out,
            "#\n# Seconds of the rank that spent longest on files of its own."
        )?;
        let parts = [
            ("io", time.all),
            ("meta_only", time.metadata),
            ("rw_only", time.transfers),
        ];
        for (name, seconds) in parts {
            writeln!(
                out,
                "# unique files: slowest_rank_{name}_time: {}",
                Fixed::<6>(seconds)
            )?;
        }
        writeln!(out, "# unique files: slowest_rank: {rank}")?;
        writeln!(
            out,
            "#\n# Seconds of the slowest rank in each file that all ranks used, summed."
        )?;
        writeln!(
            out,
            "# shared files: time_by_slowest: {}",
            Fixed::<6>(self.shared_seconds)
        )?;
        writeln!(
            out,
            "#\n# Those two together, and all bytes over that time."
        )?;
        writeln!(
            out,
            "# agg_time_by_slowest: {} # seconds",
            Fixed::<6>(seconds)
        )?;
        writeln!(out, "# agg_perf_by_slowest: {} # MiB/s", Fixed::<6>(rate))
    }
}
