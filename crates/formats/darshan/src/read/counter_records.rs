//! Records of counters. An older version's is the newest's with some counters left out.

use super::stream::Stream;
use crate::counters::{h5f, mdhim, mpiio, pnetcdf_file, posix, stdio};
use crate::{CounterRecord, Extra, Fault, Module, limits};

/// What one stored integer is.
#[derive(Clone, Copy)]
enum Integer {
    Counter(usize),
    /// Added to a counter that is already read.
    MoreOf(usize),
    FileId,
    /// If positive, the record is of a stream.
    StreamOpens,
    Unused,
}

/// The stored fields of one version of one module's records.
pub(super) struct Layout {
    /// The values of the counters that are not stored.
    blank: CounterRecord,
    integers: Vec<Integer>,
    floats: Vec<usize>,
}

fn missing_integers(module: Module, version: u32) -> &'static [usize] {
    match (module, version) {
        (Module::Posix, ..=3) => &[
            posix::FILENOS,
            posix::DUPS,
            posix::RENAME_SOURCES,
            posix::RENAME_TARGETS,
            posix::RENAMED_FROM,
        ],
        (Module::Stdio, 1) => &[stdio::FDOPENS],
        (Module::H5f, ..=2) => &[h5f::FLUSHES, h5f::USE_MPIIO],
        _ => &[],
    }
}

fn missing_floats(module: Module, version: u32) -> Vec<usize> {
    use pnetcdf_file as nc;
    // Each list is missing up to and including a version.
    let lists: &[(u32, &[usize])] = match module {
        Module::Posix => &[(
            2,
            &[posix::F_CLOSE_START_TIMESTAMP, posix::F_OPEN_END_TIMESTAMP],
        )],
        Module::MpiIo => &[(
            2,
            &[mpiio::F_CLOSE_START_TIMESTAMP, mpiio::F_OPEN_END_TIMESTAMP],
        )],
        Module::H5f => &[
            (
                1,
                &[h5f::F_CLOSE_START_TIMESTAMP, h5f::F_OPEN_END_TIMESTAMP],
            ),
            (2, &[h5f::F_META_TIME]),
        ],
        Module::PnetcdfFile => &[
            (1, &[nc::F_CLOSE_START_TIMESTAMP, nc::F_OPEN_END_TIMESTAMP]),
            (2, &[nc::F_WAIT_START_TIMESTAMP, nc::F_WAIT_END_TIMESTAMP]),
            (2, &[nc::F_META_TIME, nc::F_WAIT_TIME]),
        ],
        _ => &[],
    };
    let missing = lists.iter().filter(|(last, _)| version <= *last);
    missing.flat_map(|(_, list)| list.iter().copied()).collect()
}

impl Layout {
    /// `None` if the module's records are of another kind.
    pub fn of(module: Module, version: u32) -> Option<Self> {
        let names = module.counter_names()?;
        let mut blank = CounterRecord::new(module, 0, 0);
        blank.integers.fill(-1);
        blank.floats.fill(-1.0);
        if module == Module::Posix {
            blank.integers[posix::RENAMED_FROM] = 0;
        }
        let mut integers = Vec::new();
        let missing = missing_integers(module, version);
        for counter in (0..names.integers.len()).filter(|it| !missing.contains(it)) {
            integers.push(Integer::Counter(counter));
            if (module, version, counter) == (Module::Posix, 1, posix::MMAPS) {
                integers.push(Integer::StreamOpens);
                integers.extend([Integer::Unused; 3]);
            }
        }
        match (module, version) {
            (Module::H5d, 1) => blank.extra = Extra::File(0),
            (Module::H5d | Module::PnetcdfVar, _) => integers.insert(0, Integer::FileId),
            (Module::Bgq, 1) => integers.insert(0, Integer::Unused),
            (Module::PnetcdfFile, ..=2) => {
                let opens = pnetcdf_file::OPENS;
                integers = vec![Integer::Counter(opens), Integer::MoreOf(opens)];
            }
            _ => {}
        }
        let missing = missing_floats(module, version);
        let floats = (0..names.floats.len()).filter(|it| !missing.contains(it));
        Some(Self {
            blank,
            integers,
            floats: floats.collect(),
        })
    }

    /// Reads what follows the id and the rank. `None` is a record to pass over.
    pub fn read(
        &self,
        stream: &mut Stream<'_>,
        (id, rank): (u64, i64),
    ) -> Result<Option<CounterRecord>, Fault> {
        let mut record = CounterRecord {
            id,
            rank,
            ..self.blank.clone()
        };
        let mut is_stream = false;
        let mut fields = stream.take(8 * (self.integers.len() + self.floats.len()))?;
        for &field in &self.integers {
            let value = fields.i64();
            match field {
                Integer::Counter(at) => record.integers[at] = value,
                Integer::MoreOf(at) => {
                    record.integers[at] = record.integers[at].wrapping_add(value)
                }
                Integer::FileId => record.extra = Extra::File(value.cast_unsigned()),
                Integer::StreamOpens => is_stream = value > 0,
                Integer::Unused => {}
            }
        }
        for &at in &self.floats {
            record.floats[at] = fields.f64();
        }
        match record.module {
            Module::Dfs | Module::Daos => {
                let has_object = record.module == Module::Daos;
                let mut fields = stream.take(if has_object { 48 } else { 32 })?;
                record.extra = Extra::Daos {
                    pool: fields.array(),
                    container: fields.array(),
                    object: has_object.then(|| (fields.u64(), fields.u64())),
                };
            }
            Module::Mdhim => {
                let claimed = record.integers[mdhim::SERVERS].max(0);
                let servers = Fault::check("servers", claimed, limits::ENTRIES)?;
                let mut operations = stream.take_integers(servers.max(1))?;
                operations.truncate(servers as usize);
                record.extra = Extra::Servers(operations);
            }
            _ => {}
        }
        Ok((!is_stream).then_some(record))
    }
}
