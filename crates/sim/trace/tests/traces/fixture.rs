//! Traces made entry by entry, with the format's numbers written out so that the reader's own
//! constants are checked.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use wakeline_sim_trace::{Census, Error, Instruction, Reader, Trace};
use zip::write::SimpleFileOptions;

/// Type, size and value.
pub type Entry = (u16, u16, u64);

pub const X86_64: u64 = 0x40;
pub const WITH_CODE: u64 = 0x240;
pub const ENDING: [Entry; 2] = [(23, 4, 7), (26, 0, 0)];

pub fn opening(version: u64, file_type: u64, thread: u64) -> Vec<Entry> {
    let mut entries = vec![(25, 0, version)];
    if version > 1 {
        entries.extend([(28, 12, version), (28, 9, file_type)]);
    }
    entries.extend([(22, 4, thread), (24, 4, 5), (28, 2, 1 << 53), (28, 3, 0)]);
    entries
}

pub fn pack(entries: &[Entry]) -> Vec<u8> {
    let bytes = |&(code, size, value): &Entry| {
        [
            &code.to_le_bytes()[..],
            &size.to_le_bytes(),
            &value.to_le_bytes(),
        ]
        .concat()
    };
    entries.iter().flat_map(bytes).collect()
}

/// Thread 7 of process 5.
pub fn thread(version: u64, file_type: u64, body: &[Entry]) -> Vec<u8> {
    pack(&[&opening(version, file_type, 7), body, &ENDING].concat())
}

/// Five fetched instructions, two repeats, two loads and three stores. `turn` moves the data.
pub fn loop_body(turn: u64, with_code: bool) -> Vec<Entry> {
    let data = 0x10_0000 + turn * 72;
    #[rustfmt::skip]
    let mut entries = vec![
        (47, 3, 0x03_8b48), (10, 3, 0x1000), (0, 8, data),
        (47, 2, 0xaaf3), (10, 2, 0x1003), (1, 1, data), (29, 2, 0x1003), (1, 1, data + 1), (29, 2, 0x1003), (1, 1, data + 2),
        (47, 5, 0xf6e8), (14, 5, 0x1005),
        (47, 1, 0xc3), (28, 29, 0x100a), (16, 1, 0x1100), (0, 8, 0x7000),
        (47, 2, 0xf475), (48, 2, 0x100a),
    ];
    entries.retain(|entry| with_code || entry.0 != 47);
    entries
}

pub fn looping(turns: u64) -> Vec<u8> {
    let body: Vec<_> = (0..turns)
        .flat_map(|turn| loop_body(turn, turn == 0))
        .collect();
    thread(7, WITH_CODE, &body)
}

pub fn zipped(members: &[&[u8]], options: SimpleFileOptions) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    add_members(&mut archive, members, options);
    archive.finish().unwrap().into_inner()
}

fn add_members<W: Write + std::io::Seek>(
    archive: &mut zip::ZipWriter<W>,
    members: &[&[u8]],
    options: SimpleFileOptions,
) {
    for (number, member) in members.iter().enumerate() {
        archive
            .start_file(format!("chunk.{number:08}"), options)
            .unwrap();
        archive.write_all(member).unwrap();
    }
}

/// As written to a pipe, with each member's sizes after its data.
pub fn zipped_as_stream(members: &[&[u8]], options: SimpleFileOptions) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = zip::ZipWriter::new_stream(&mut bytes);
    add_members(&mut archive, members, options);
    archive.finish().unwrap();
    bytes
}

/// The bytes in each container, with the container's name.
pub fn containers(plain: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    fn filled<W: Write>(mut encoder: W, bytes: &[u8]) -> W {
        encoder.write_all(bytes).unwrap();
        encoder
    }
    let gzip = |bytes| {
        filled(
            flate2::write::GzEncoder::new(Vec::new(), Default::default()),
            bytes,
        )
        .finish()
        .unwrap()
    };
    // The halves part inside a record.
    let (front, back) = plain.split_at(plain.len() / 2 + 5);
    let (halves, deflated) = (&[front, back], SimpleFileOptions::default());
    let scratch = Scratch::new();
    let xz = Command::new("xz")
        .args(["-0c"])
        .arg(scratch.write("plain", plain))
        .output()
        .unwrap();
    vec![
        ("plain", plain.to_vec()),
        ("zip", zipped(halves, deflated)),
        ("zip", zipped(halves, deflated.large_file(true))),
        (
            "zip",
            zipped(
                halves,
                deflated.compression_method(zip::CompressionMethod::Stored),
            ),
        ),
        ("zip", zipped_as_stream(halves, deflated)),
        ("zip", zipped_as_stream(halves, deflated.large_file(true))),
        ("gzip", [gzip(front), gzip(back)].concat()),
        (
            "snappy",
            filled(snap::write::FrameEncoder::new(Vec::new()), plain)
                .into_inner()
                .unwrap(),
        ),
        (
            "lz4",
            filled(lz4_flex::frame::FrameEncoder::new(Vec::new()), plain)
                .finish()
                .unwrap(),
        ),
        (
            "bzip2",
            filled(
                bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()),
                plain,
            )
            .finish()
            .unwrap(),
        ),
        ("zstd", zstd::encode_all(plain, 1).unwrap()),
        ("xz", xz.stdout),
    ]
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn open(&self, bytes: &[u8]) -> Result<Trace, Error> {
        Trace::open(&self.write("sample", bytes))
    }

    /// The instructions of a whole trace's first stream.
    pub fn instructions(&self, bytes: &[u8]) -> Vec<Instruction> {
        rest(self.open(bytes).unwrap().streams()[0].read().unwrap())
    }
}

pub fn rest(mut reader: Reader) -> Vec<Instruction> {
    std::iter::from_fn(|| {
        reader
            .advance()
            .unwrap()
            .then(|| reader.instruction().clone())
    })
    .collect()
}

pub fn census(trace: &Trace) -> Census {
    Census::take(trace, &|_| {})
}

/// Threads, instructions, repeats, loads and stores of a whole trace.
pub fn totals(trace: &Trace) -> [u64; 5] {
    let Census {
        threads,
        total,
        damage,
        ..
    } = census(trace);
    assert!(damage.is_empty(), "{damage:?}");
    [
        threads,
        total.instructions,
        total.repeats,
        total.loads,
        total.stores,
    ]
}
