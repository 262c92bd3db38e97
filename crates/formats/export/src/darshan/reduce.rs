//! One record for a file that every rank used.

use wakeline_darshan::counters::Names;
use wakeline_darshan::{ALL_RANKS, CounterRecord};

use super::common::{SHAPED, UNMEASURED};
use super::top_four::TopFour;

/// How the ranks' values of a counter combine.
#[derive(Clone, Copy)]
enum Rule {
    Sum,
    Highest,
    /// The lowest that is not 0.
    Earliest,
    /// The last record's.
    Last,
    /// It depends on other counters, and takes a step of its own.
    Apart,
}

fn rule_of(name: &str) -> Rule {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if has(&["START_TIMESTAMP"]) {
        Rule::Earliest
    } else if has(&["END_TIMESTAMP", "MAX_BYTE", "_USE_", "_IS_"]) {
        Rule::Highest
    } else if has(&["MODE", "ALIGNMENT", "RENAMED_FROM"])
        || has(&["NDIMS", "NPOINTS", "DATATYPE", "CHUNK"])
    {
        Rule::Last
    } else if has(&["MAX_", "ACCESS", "STRIDE", "RANK"]) {
        Rule::Apart
    } else {
        Rule::Sum
    }
}

/// Reduces the records of one module, whose counters it finds by their names.
pub struct Reducer {
    names: Names,
    integer_rules: Vec<Rule>,
    float_rules: Vec<Rule>,
}

/// One rank's part in a file.
#[derive(Clone, Copy)]
struct Share {
    rank: i64,
    bytes: i64,
    seconds: f64,
}

fn position(names: &[&str], ending: &str) -> Option<usize> {
    names.iter().position(|name| name.ends_with(ending))
}

fn variance(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let count = values.len() as f64;
    let mean = values.clone().sum::<f64>() / count;
    values.map(|value| (value - mean).powi(2)).sum::<f64>() / count
}

impl Reducer {
    pub fn new(names: Names) -> Self {
        let rules = |names: &[&str]| names.iter().map(|name| rule_of(name)).collect();
        Self {
            integer_rules: rules(names.integers),
            float_rules: rules(names.floats),
            names,
        }
    }

    fn integer(&self, ending: &str) -> Option<usize> {
        position(self.names.integers, ending)
    }

    fn float(&self, ending: &str) -> Option<usize> {
        position(self.names.floats, ending)
    }

    /// Combines one file's records. Their order can change the top-four tables.
    pub fn reduce(&self, records: impl Iterator<Item = CounterRecord>) -> Option<CounterRecord> {
        let bytes = ["_BYTES_READ", "_BYTES_WRITTEN"].map(|name| self.integer(name));
        let times = ["F_READ_TIME", "F_WRITE_TIME", "F_META_TIME"].map(|name| self.float(name));
        let mut shares = Vec::new();
        let records = records.inspect(|record| {
            let bytes = bytes.iter().flatten().map(|at| record.integers[*at]);
            shares.push(Share {
                rank: record.rank,
                bytes: bytes.fold(0, i64::saturating_add),
                seconds: times.iter().flatten().map(|at| record.floats[*at]).sum(),
            });
        });
        let mut all = records.reduce(|all, next| self.merge(all, &next))?;
        all.rank = ALL_RANKS;
        // The records of libraries' files have no such counters.
        _ = self.store_balance(&mut all, &shares);
        Some(all)
    }

    fn merge(&self, mut all: CounterRecord, next: &CounterRecord) -> CounterRecord {
        let integers = all.integers.iter_mut().zip(&next.integers);
        for ((all, &next), rule) in integers.zip(&self.integer_rules) {
            *all = match rule {
                Rule::Sum if next.min(*all) < 0 => UNMEASURED,
                Rule::Sum => all.saturating_add(next),
                Rule::Highest => next.max(*all),
                Rule::Last => next,
                Rule::Earliest | Rule::Apart => *all,
            };
        }
        let floats = all.floats.iter_mut().zip(&next.floats);
        for ((all, &next), rule) in floats.zip(&self.float_rules) {
            *all = match rule {
                Rule::Sum => *all + next,
                Rule::Highest => all.max(next),
                Rule::Earliest if next != 0.0 && (*all == 0.0 || next < *all) => next,
                Rule::Last => next,
                Rule::Earliest | Rule::Apart => *all,
            };
        }
        for (time, size) in [
            ("MAX_READ_TIME", "MAX_READ_TIME_SIZE"),
            ("MAX_WRITE_TIME", "MAX_WRITE_TIME_SIZE"),
        ] {
            if let Some((time, size)) = self.float(time).zip(self.integer(size))
                && next.floats[time] > all.floats[time]
            {
                (all.floats[time], all.integers[size]) = (next.floats[time], next.integers[size]);
            }
        }
        let tables = ["ACCESS1_ACCESS", "STRIDE1_STRIDE"].map(|first| self.integer(first));
        for first in tables.into_iter().flatten() {
            let merge = match self.integer("ACCESS1_LENGTH_D1") {
                Some(_) => TopFour::<SHAPED>::merge,
                None => TopFour::<1>::merge,
            };
            merge(&mut all.integers[first..], &next.integers[first..]);
        }
        all
    }

    fn store_balance(&self, all: &mut CounterRecord, shares: &[Share]) -> Option<()> {
        let by_time = |a: &&Share, b: &&Share| a.seconds.total_cmp(&b.seconds);
        let (fastest, slowest) = (
            shares.iter().min_by(by_time)?,
            shares.iter().max_by(by_time)?,
        );
        for (name, share) in [("FASTEST_RANK", fastest), ("SLOWEST_RANK", slowest)] {
            all.integers[self.integer(name)?] = share.rank;
            all.integers[self.integer(&format!("{name}_BYTES"))?] = share.bytes;
            all.floats[self.float(&format!("{name}_TIME"))?] = share.seconds;
        }
        all.floats[self.float("VARIANCE_RANK_TIME")?] =
            variance(shares.iter().map(|it| it.seconds));
        all.floats[self.float("VARIANCE_RANK_BYTES")?] =
            variance(shares.iter().map(|it| it.bytes as f64));
        Some(())
    }
}
