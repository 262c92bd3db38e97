//! Builds logs from the format's description, sharing no code with the reader.

use std::io::Write;

use wakeline_darshan::text::{CounterOptions, Printer};
use wakeline_darshan::{Damage, Log};

pub const VERSIONS: [&str; 5] = ["3.00", "3.10", "3.20", "3.21", "3.41"];
pub const ZLIB: u8 = 0;
pub const BZIP2: u8 = 1;
pub const PLAIN: u8 = 2;
/// The id of the one name.
pub const FILE: i64 = 77;

#[derive(Clone)]
pub enum Field {
    Integer(i64),
    Float(f64),
    Small(u32),
    Bytes(Vec<u8>),
}

pub fn integers(values: impl IntoIterator<Item = i64>) -> Vec<Field> {
    values.into_iter().map(Field::Integer).collect()
}

pub fn floats(values: impl IntoIterator<Item = i32>) -> Vec<Field> {
    values
        .into_iter()
        .map(|it| Field::Float(it.into()))
        .collect()
}

pub fn padded(text: &str, size: usize) -> Vec<Field> {
    vec![Field::Bytes(format!("{text:\0<size$}").into_bytes())]
}

/// A record of `FILE` and rank 1.
pub fn record(parts: &[Vec<Field>]) -> Vec<Field> {
    [integers([FILE, 1]), parts.concat()].concat()
}

/// A record whose integers count from 1, and whose floats do too.
pub fn counting(integer_count: i64, float_count: i32) -> Vec<Field> {
    record(&[integers(1..=integer_count), floats(1..=float_count)])
}

/// A trace of writes, the nth of which is of 10 bytes at 10n, from second n to second n + 1.
pub fn trace(writes: i32, has_threads: bool) -> Vec<Field> {
    let mut fields = record(&[
        integers([0]),
        padded("node", 64),
        integers([writes.into(), 0]),
    ]);
    for n in 0..writes {
        fields.extend(integers([10 * i64::from(n), 10]));
        fields.extend(floats([n, n + 1]));
        fields.extend(has_threads.then(|| Field::Integer(500 + i64::from(n % 2))));
    }
    fields
}

#[derive(Clone)]
pub struct Raw {
    pub version: &'static str,
    pub is_big_endian: bool,
    pub compression: u8,
    pub nprocs: i64,
    pub partial: u32,
    /// The slot, the version, and the records, each of which gets a stream of its own.
    pub modules: Vec<(usize, u32, Vec<Vec<Field>>)>,
}

impl Raw {
    pub fn of(slot: usize, version: u32, records: Vec<Vec<Field>>) -> Self {
        Self {
            version: "3.41",
            is_big_endian: false,
            compression: ZLIB,
            nprocs: 2,
            partial: 0,
            modules: vec![(slot, version, records)],
        }
    }

    /// The newest version of every module.
    pub fn of_everything() -> Self {
        let uuids = || padded("0123456789abcdeffedcba9876543210", 32);
        let component = [integers([10, 2, 0, 16, 0, -1, 0]), padded("fast", 16)].concat();
        let apmpi_head = [
            integers([0x41_504d_5049]),
            vec![Field::Small(1); 2],
            floats(1..=2),
        ];
        let apmpi = [integers(1..=396), floats(1..=240), padded("node", 128)];
        let apxc_head = integers([0x4155_544f_5045_5246, 1, 2, 3, 4 | 1 << 31, 2, 9]);
        let modules = vec![
            (1, 4, vec![counting(69, 17); 2]),
            (2, 3, vec![counting(51, 17)]),
            (3, 3, vec![counting(3, 5)]),
            (4, 2, vec![counting(95, 17)]),
            (5, 3, vec![counting(9, 8)]),
            (6, 1, vec![counting(121, 17)]),
            (7, 2, vec![counting(11, 1)]),
            (
                8,
                2,
                vec![record(&[integers([1, 2]), component, integers([31, 32])])],
            ),
            (9, 2, vec![counting(14, 15)]),
            (10, 2, vec![trace(3, true); 2]),
            (11, 3, vec![trace(2, true)]),
            (12, 1, vec![[counting(5, 4), integers(11..=15)].concat()]),
            (13, 1, vec![record(&[apxc_head]), counting(396, 0)]),
            (14, 1, vec![record(&apmpi_head), record(&apmpi)]),
            (
                15,
                1,
                vec![record(&[floats([2]), integers([2, 0, 0, 1, 2, 3, 4])])],
            ),
            (16, 1, vec![[counting(52, 15), uuids()].concat()]),
            (
                17,
                1,
                vec![[counting(64, 15), uuids(), integers([8, 9])].concat()],
            ),
        ];
        Self {
            modules,
            ..Self::of(0, 0, Vec::new())
        }
    }

    fn encode(&self, fields: &[Field]) -> Vec<u8> {
        let encode = |field: &Field| {
            let mut number = match field {
                Field::Integer(value) => value.to_le_bytes().to_vec(),
                Field::Float(value) => value.to_le_bytes().to_vec(),
                Field::Small(value) => value.to_le_bytes().to_vec(),
                Field::Bytes(bytes) => return bytes.clone(),
            };
            if self.is_big_endian {
                number.reverse();
            }
            number
        };
        fields.iter().map(encode).collect::<Vec<_>>().concat()
    }

    fn stream(&self, fields: &[Field]) -> Vec<u8> {
        let (bytes, mut stream) = (self.encode(fields), Vec::new());
        match self.compression {
            ZLIB => {
                flate2::write::ZlibEncoder::new(&mut stream, Default::default()).write_all(&bytes)
            }
            BZIP2 => bzip2::write::BzEncoder::new(&mut stream, bzip2::Compression::fast())
                .write_all(&bytes),
            _ => stream.write_all(&bytes),
        }
        .unwrap();
        stream
    }

    pub fn bytes(&self) -> Vec<u8> {
        let times = if self.version == "3.41" {
            vec![100, 0, 102, 500_000_000]
        } else {
            vec![100, 102]
        };
        let job = [
            integers([vec![1000], times, vec![self.nprocs, 42]].concat()),
            padded("lib_ver=3.x\nh=a=b\n", 1024),
            padded("./app -n 2\next4\t/\nxfs\t/data", 40),
        ];
        let name = match self.version {
            "3.00" => [vec![Field::Small(7)], padded("/data/a", 7)].concat(),
            _ => padded("/data/a", 8),
        };
        self.bytes_with(&job.concat(), [integers([FILE]), name].concat())
    }

    pub fn bytes_with(&self, job: &[Field], names: Vec<Field>) -> Vec<u8> {
        let is_large = self.version == "3.41";
        let (header_size, slots) = if is_large { (1328, 64) } else { (360, 16) };
        let mut body = self.stream(job);
        let mut append = |records: &[Vec<Field>]| {
            let start = body.len();
            body.extend(records.iter().flat_map(|it| self.stream(it)));
            integers([header_size + start, body.len() - start].map(|it| it as i64))
        };
        let names = append(&[names]);
        let (mut extents, mut versions) =
            (vec![integers([0, 0]); slots], vec![Field::Small(0); slots]);
        for (slot, version, records) in &self.modules {
            (extents[*slot], versions[*slot]) = (append(records), Field::Small(*version));
        }
        let flags = match is_large {
            true => vec![Field::Small(0), Field::Integer(self.partial.into())],
            false => vec![Field::Small(self.partial)],
        };
        let compression = vec![Field::Bytes(vec![self.compression, 0, 0, 0])];
        let start = [
            padded(self.version, 8),
            integers([6_567_223]),
            compression,
            flags,
        ];
        let header = [start.concat(), names, extents.concat(), versions].concat();
        [self.encode(&header), body].concat()
    }

    pub fn open(&self) -> Log {
        Log::from_bytes(self.bytes()).unwrap()
    }
}

/// Everything that can be printed of a log, and the damage met.
pub fn print(log: &Log) -> (String, Vec<Damage>) {
    let (mut text, mut options) = (Vec::new(), CounterOptions::default());
    (options.base, options.total, options.files) = (true, true, true);
    (options.performance, options.apxc) = (true, true);
    let printer = Printer::new(log, &mut text, |name| {
        name.escape_ascii().to_string().into()
    });
    let mut printer = printer.show_incomplete(true);
    printer.counters(options).unwrap();
    printer.dxt().unwrap();
    let damage = printer.damage().to_vec();
    (String::from_utf8(text).unwrap(), damage)
}

/// The rows of counters and of segments.
pub fn rows(text: &str) -> Vec<&str> {
    let is_row = |line: &&str| line.starts_with(|c: char| c == ' ' || c.is_ascii_uppercase());
    text.lines().filter(is_row).collect()
}
