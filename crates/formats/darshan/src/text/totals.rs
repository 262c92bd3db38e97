//! Each counter over all of a module's records. A counter's name says how it combines.

use std::io::{self, Write};

use super::number::Fixed;
use crate::counters::Names;
use crate::{ALL_RANKS, CounterRecord, Module};

#[derive(Clone, Copy)]
enum Rule {
    Sum,
    Greatest,
    /// The least that is above 0.
    Earliest,
    /// A setting: the last record's.
    Last,
    /// The first of four values, which their four counts follow.
    TopFour,
    /// A longest call, with the position of its size.
    Longest(usize),
    /// A rank's time, with the position of that rank, which its bytes follow.
    Fastest(usize),
    Slowest(usize),
    /// Set along with another counter, or else meaningless over several records.
    Leave,
}

pub(super) struct Totals {
    names: Names,
    integer_rules: Vec<Rule>,
    float_rules: Vec<Rule>,
    sum: CounterRecord,
    is_empty: bool,
    is_of_one_file: bool,
}

fn position(names: &[&str], ending: &str) -> Option<usize> {
    names.iter().position(|name| name.ends_with(ending))
}

/// The counters of `record` whose names end so; `None` where its module has none.
pub(super) fn integer(record: &CounterRecord, ending: &str) -> Option<i64> {
    position(record.module.counter_names()?.integers, ending).map(|at| record.integers[at])
}

pub(super) fn float(record: &CounterRecord, ending: &str) -> Option<f64> {
    position(record.module.counter_names()?.floats, ending).map(|at| record.floats[at])
}

/// A record's bytes read and written.
pub(super) fn bytes(record: &CounterRecord) -> [i64; 2] {
    ["_BYTES_READ", "_BYTES_WRITTEN"].map(|ending| integer(record, ending).unwrap_or(0))
}

/// Its time reading, writing and otherwise.
pub(super) fn times(record: &CounterRecord) -> [f64; 3] {
    ["_F_READ_TIME", "_F_WRITE_TIME", "_F_META_TIME"].map(|it| float(record, it).unwrap_or(0.0))
}

fn integer_rule(name: &str) -> Rule {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if has(&["ACCESS1_ACCESS", "STRIDE1_STRIDE"]) {
        Rule::TopFour
    } else if has(&["_ACCESS", "_STRIDE", "_TIME_SIZE", "_RANK"]) {
        Rule::Leave
    } else if has(&["_MAX_BYTE_"]) {
        Rule::Greatest
    } else if has(&[
        "_MODE",
        "_ALIGNMENT",
        "_RENAMED_FROM",
        "_OTYPE",
        "_CELL_SIZE",
        "_CHUNK_SIZE",
    ]) {
        Rule::Last
    } else {
        Rule::Sum
    }
}

fn float_rule(name: &str, integers: &[&str]) -> Rule {
    let with =
        |ending, rule: fn(usize) -> Rule| position(integers, ending).map_or(Rule::Leave, rule);
    match name.split_once("_F_").map_or(name, |(_, short)| short) {
        "READ_TIME" | "WRITE_TIME" | "META_TIME" => Rule::Sum,
        "MAX_READ_TIME" => with("_READ_TIME_SIZE", Rule::Longest),
        "MAX_WRITE_TIME" => with("_WRITE_TIME_SIZE", Rule::Longest),
        "FASTEST_RANK_TIME" => with("_FASTEST_RANK", Rule::Fastest),
        "SLOWEST_RANK_TIME" => with("_SLOWEST_RANK", Rule::Slowest),
        short if short.ends_with("_START_TIMESTAMP") => Rule::Earliest,
        short if short.ends_with("_END_TIMESTAMP") => Rule::Greatest,
        _ => Rule::Leave,
    }
}

impl Totals {
    pub fn exist_for(module: Module) -> bool {
        use Module::{Daos, Dfs, MpiIo, Posix, Stdio};
        matches!(module, Posix | MpiIo | Stdio | Dfs | Daos)
    }

    pub fn new(module: Module) -> Self {
        let names = module
            .counter_names()
            .expect("a module with totals has counters");
        let float_rules = names.floats.iter().map(|it| float_rule(it, names.integers));
        Self {
            names,
            integer_rules: names.integers.iter().map(|it| integer_rule(it)).collect(),
            float_rules: float_rules.collect(),
            sum: CounterRecord::new(module, 0, ALL_RANKS),
            is_empty: true,
            is_of_one_file: true,
        }
    }

    pub fn add(&mut self, record: &CounterRecord) {
        self.is_of_one_file &= self.is_empty || self.sum.id == record.id;
        self.sum.id = record.id;
        self.add_integers(record);
        for (at, &value) in record.floats.iter().enumerate() {
            let sum = &mut self.sum.floats[at];
            match self.float_rules[at] {
                Rule::Sum => *sum += value,
                Rule::Greatest if value > *sum => *sum = value,
                Rule::Earliest if value > 0.0 && (*sum == 0.0 || value < *sum) => *sum = value,
                Rule::Longest(size) if value > *sum => {
                    (*sum, self.sum.integers[size]) = (value, record.integers[size]);
                }
                Rule::Fastest(rank) => self.add_rank(record, rank, at, f64::lt),
                Rule::Slowest(rank) => self.add_rank(record, rank, at, f64::gt),
                _ => {}
            }
        }
        self.is_empty = false;
    }

    fn add_integers(&mut self, record: &CounterRecord) {
        // For these two `darshan-parser` adds up the -1s of counters that were not measured.
        let floor = match record.module {
            Module::MpiIo | Module::Stdio => i64::MIN,
            _ => -1,
        };
        let sums = &mut self.sum.integers;
        for (at, &value) in record.integers.iter().enumerate() {
            match self.integer_rules[at] {
                Rule::Sum => sums[at] = sums[at].saturating_add(value).max(floor),
                Rule::Greatest => sums[at] = sums[at].max(value),
                Rule::Last => sums[at] = value,
                Rule::TopFour => {
                    merge_top_four(&mut sums[at..at + 8], &record.integers[at..at + 8])
                }
                _ => {}
            }
        }
    }

    /// The fastest and the slowest rank mean something only while all records are of one file.
    fn add_rank(
        &mut self,
        record: &CounterRecord,
        rank_at: usize,
        time_at: usize,
        beats: fn(&f64, &f64) -> bool,
    ) {
        let (rank, bytes, time) = if !self.is_of_one_file {
            (-1, -1, 0.0)
        } else if record.rank == ALL_RANKS {
            let integers = &record.integers;
            (
                integers[rank_at],
                integers[rank_at + 1],
                record.floats[time_at],
            )
        } else {
            let [read, written] = bytes(record);
            (
                record.rank,
                read.saturating_add(written),
                times(record).iter().sum(),
            )
        };
        if self.is_empty || !self.is_of_one_file || beats(&time, &self.sum.floats[time_at]) {
            self.sum.integers[rank_at..rank_at + 2].copy_from_slice(&[rank, bytes]);
            self.sum.floats[time_at] = time;
        }
    }

    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out)?;
        for (name, value) in self.names.integers.iter().zip(&self.sum.integers) {
            writeln!(out, "total_{name}: {value}")?;
        }
        for (name, &value) in self.names.floats.iter().zip(&self.sum.floats) {
            writeln!(out, "total_{name}: {}", Fixed::<6>(value))?;
        }
        Ok(())
    }
}

/// A value that is already in the table keeps its place when its count grows, as in
/// `darshan-parser`, so the table is not always in order.
fn merge_top_four(table: &mut [i64], more: &[i64]) {
    let entries = |table: &[i64]| Vec::from_iter((0..4).map(|n| (table[n + 4], table[n])));
    let (mut merged, mut new) = (entries(table), Vec::new());
    for (count, value) in entries(more)
        .into_iter()
        .take_while(|&(_, value)| value != 0)
    {
        match merged.iter_mut().find(|(_, known)| *known == value) {
            Some((sum, _)) => *sum = sum.saturating_add(count),
            None => new.push((count, value)),
        }
    }
    for entry in new {
        merged.insert(merged.iter().take_while(|&&it| it > entry).count(), entry);
    }
    for (n, &(count, value)) in merged[..4].iter().enumerate() {
        (table[n + 4], table[n]) = (count, value);
    }
}
