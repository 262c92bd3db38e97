//! One rank's counters for a PnetCDF file, and for a variable.

use wakeline_darshan::counters::{pnetcdf_file as file, pnetcdf_var as var};
use wakeline_darshan::{CounterRecord, Direction, Extra};
use wakeline_model::{Call, Catalog, Event, Object, Op, Properties, Selection};

use super::common::{
    DIMENSIONS, Interval, Period, SHAPED, Sizes, Times, UNMEASURED, direction, store_meta_times,
    store_sizes, store_times,
};
use super::{objects, signed};

/// The numbers are positions of the counters that a call adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PnetCdf {
    OfFile(Op, Option<u8>),
    Transfer(Transfer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    direction: Direction,
    counters: [u8; 2],
    /// How many of the lengths and the strides its function is given.
    arrays: u8,
}

impl PnetCdf {
    pub fn of(call: &Call) -> Option<Self> {
        let is_collective = call.has(Properties::COLLECTIVE);
        let Some(direction) = direction(call) else {
            let counter = match (call.op, &*call.name) {
                (Op::Open, _) if call.has(Properties::CREATES) => Some(file::CREATES),
                (Op::Open, _) => Some(file::OPENS),
                (Op::Wait, _) if is_collective => Some(file::COLL_WAITS),
                (Op::Wait, _) => Some(file::INDEP_WAITS),
                (_, "ncmpi_redef") => Some(file::REDEFS),
                (_, "ncmpi_sync") => Some(file::SYNCS),
                _ => None,
            };
            return Some(Self::OfFile(call.op, counter.map(|it| it as u8)));
        };
        let modes = match is_collective {
            _ if call.has(Properties::QUEUES) => [var::NB_WRITES, var::NB_READS],
            true => [var::COLL_WRITES, var::COLL_READS],
            false => [var::INDEP_WRITES, var::INDEP_READS],
        };
        // Each function has a counter of its own name. `mput` and `mget` count as `put` and `get`.
        let function = call.name.strip_prefix("ncmpi_")?.trim_end_matches("_all");
        let name = format!(
            "PNETCDF_VAR_{}",
            function.trim_start_matches('m').to_uppercase()
        );
        let own = var::NAMES.integers.iter().position(|it| *it == name)?;
        Some(Self::Transfer(Transfer {
            direction,
            counters: [modes[direction as usize] as u8, own as u8],
            arrays: match function.as_bytes().last() {
                Some(b'a') => 1,
                Some(b's' | b'm') => 2,
                _ => 0,
            },
        }))
    }
}

#[derive(Default)]
pub struct PnetCdfFile {
    counters: [i64; file::WAIT_FAILURES + 1],
    times: Times,
    waits: Period,
}

impl PnetCdfFile {
    pub fn add(&mut self, op: Op, counter: Option<u8>, call: Interval) {
        if let Some(counter) = counter {
            self.counters[usize::from(counter)] += 1;
        }
        match op {
            Op::Open => self.times.add_open(call),
            Op::Close => self.times.add_close(call),
            Op::Wait => self.waits.add(call),
            _ => self.times.meta.add(call),
        }
    }

    pub fn add_failed_wait(&mut self) {
        self.counters[file::WAIT_FAILURES] += 1;
    }

    /// A file's bytes are those that the library gave MPI-IO, its header's included.
    pub fn add_moved(&mut self, direction: Direction, bytes: u64) {
        let sum = &mut self.counters[[file::BYTES_WRITTEN, file::BYTES_READ][direction as usize]];
        *sum = sum.saturating_add(signed(bytes));
    }

    pub fn store(&self, record: &mut CounterRecord) {
        record.integers.copy_from_slice(&self.counters);
        store_meta_times!(file, self.times, record);
        record.floats[file::F_WAIT_START_TIMESTAMP] = self.waits.start();
        record.floats[file::F_WAIT_END_TIMESTAMP] = self.waits.end();
        record.floats[file::F_WAIT_TIME] = self.waits.busy();
    }
}

pub struct Variable {
    /// The counters that are kept as they are stored.
    plain: [i64; var::MAX_READ_TIME_SIZE],
    times: Times,
    sizes: Sizes<SHAPED>,
}

impl Default for Variable {
    fn default() -> Self {
        let mut plain = [0; _];
        // Darshan counts `def_var` and `inq_varid`, which do no I/O and are not recorded.
        plain[var::OPENS] = UNMEASURED;
        Self {
            plain,
            times: Times::default(),
            sizes: Sizes::default(),
        }
    }
}

impl Variable {
    pub fn add(&mut self, kind: Transfer, catalog: &Catalog, event: &Event, call: Interval) {
        (kind.counters.into_iter()).for_each(|counter| self.plain[usize::from(counter)] += 1);
        let shape = match objects::selection(catalog, event) {
            Some(Selection::Regular(slabs)) => {
                objects::lengths_and_strides(&slabs[slabs.len().saturating_sub(DIMENSIONS)..])
            }
            _ => Default::default(),
        };
        let (bytes, shape) = (
            event.bytes.unwrap_or(0),
            shape[..kind.arrays.into()].as_flattened(),
        );
        self.sizes.add_shaped(kind.direction, (bytes, shape), call);
        self.times.add_transfer(kind.direction, call);
    }

    pub fn store(&self, catalog: &Catalog, object: &Object, record: &mut CounterRecord) {
        record.extra = Extra::File(objects::file_id(catalog, object));
        let integers = &mut record.integers;
        integers[..self.plain.len()].copy_from_slice(&self.plain);
        let of_record = object.shape.get(object.is_unlimited.into()..);
        integers[var::NDIMS] = object.shape.len() as i64;
        integers[var::NPOINTS] = objects::elements(of_record.unwrap_or_default());
        integers[var::DATATYPE_SIZE] = signed(object.element_bytes);
        integers[var::IS_RECORD_VAR] = object.is_unlimited.into();
        store_sizes!(
            var,
            self.sizes,
            record,
            SIZE_READ_AGG_0_100,
            SIZE_WRITE_AGG_0_100
        );
        store_times!(var, self.times, record);
    }
}
