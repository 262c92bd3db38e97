//! Darshan's log. The pieces are its version and byte order, the job, the names, Wakeline's
//! trailer, and then the modules, each after its slot and version. An input of one piece is the
//! file itself.

#[allow(dead_code)]
#[path = "../../crates/formats/darshan/tests/reading/raw.rs"]
mod raw;

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;

use flate2::{bufread::ZlibDecoder, write::ZlibEncoder};
use wakeline_darshan::{ByteOrder, Extent, Log};

use crate::pieces;
use crate::reading::{fixtures, read_all};
use raw::{BZIP2, Field, PLAIN, Raw, VERSIONS};

const TRAILER_HEAD_BYTES: usize = 28;

pub fn seeds(wakeline: &Path) -> Vec<Vec<u8>> {
    let stored = fixtures("tests/fixtures", "darshan").into_iter();
    let mut logs: Vec<_> = stored.map(|path| fs::read(path).unwrap()).collect();
    // Only an export has a trailer.
    let folder = tempfile::tempdir().unwrap();
    let mut export = Command::new(wakeline);
    export.args(["export", "--to", "darshan", "-o", "log"]);
    export.arg(wakeline_testing::in_repository(
        "tests/fixtures/format-1.wake",
    ));
    assert!(export.current_dir(&folder).status().unwrap().success());
    logs.push(fs::read(folder.path().join("log")).unwrap());

    let posix = Raw::of(1, 4, vec![raw::counting(69, 17)]);
    for module in Raw::of_everything().modules.into_iter().skip(1) {
        let mut log = posix.clone();
        log.is_big_endian = module.0 % 4 == 0;
        log.modules.push(module);
        logs.push(log.bytes());
    }
    logs.extend(VERSIONS.map(|version| {
        Raw {
            version,
            ..posix.clone()
        }
        .bytes()
    }));

    let mut seeds: Vec<_> = logs.iter().map(|log| in_pieces(log)).collect();
    seeds.extend(logs.drain(..2));
    seeds.extend([BZIP2, PLAIN].map(|compression| {
        Raw {
            compression,
            ..posix.clone()
        }
        .bytes()
    }));
    seeds
}

fn inflate(mut streams: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while !streams.is_empty() {
        ZlibDecoder::new(&mut streams)
            .read_to_end(&mut plain)
            .unwrap();
    }
    plain
}

fn in_pieces(file: &[u8]) -> Vec<u8> {
    let log = Log::from_bytes(file.to_vec()).unwrap();
    let header = log.header();
    let region = |it: Extent| inflate(&file[it.offset as usize..it.end() as usize]);
    let version = VERSIONS
        .iter()
        .position(|it| *it == header.version.to_string());
    let form = vec![
        version.unwrap() as u8,
        (header.byte_order == ByteOrder::Big).into(),
    ];
    let trailer = file.get(log.end_of_regions() as usize + TRAILER_HEAD_BYTES..);
    let trailer = inflate(trailer.unwrap_or_default());
    let modules = (header.slots.iter())
        .map(|it| [vec![it.number as u8, it.version as u8], region(it.extent)].concat());
    let first = [form, region(header.job), region(header.names), trailer];
    pieces::join(first.into_iter().chain(modules))
}

fn framed_trailer(plain: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(plain).unwrap();
    let stored = encoder.finish().unwrap();
    let fields = [
        1,
        stored.len() as u32,
        plain.len() as u32,
        crc32fast::hash(&stored),
    ];
    let head = [b"WAKESTAK", fields.map(u32::to_le_bytes).as_flattened()].concat();
    [&head[..], &crc32fast::hash(&head).to_le_bytes(), &stored].concat()
}

fn framed(pieces: &[&[u8]]) -> Option<Vec<u8>> {
    let [&[version, order], job, names, trailer, ref modules @ ..] = *pieces else {
        return None;
    };
    let version = *VERSIONS.get(usize::from(version))?;
    let slots = if version == "3.41" { 64 } else { 16 };
    let fields = |bytes: &[u8]| vec![Field::Bytes(bytes.to_vec())];
    let modules = modules.iter().filter_map(|piece| {
        let (&[slot, version], records) = piece.split_first_chunk()?;
        Some((
            usize::from(slot) % slots,
            version.into(),
            vec![fields(records)],
        ))
    });
    let log = Raw {
        version,
        is_big_endian: order % 2 == 1,
        compression: PLAIN,
        partial: (order >> 1).into(),
        modules: modules.collect(),
        ..Raw::of(0, 0, Vec::new())
    };
    let mut file = log.bytes_with(&fields(job), fields(names));
    if !trailer.is_empty() {
        file.extend(framed_trailer(trailer));
    }
    Some(file)
}

pub fn parse(input: &[u8], folder: &Path) -> usize {
    let file = framed(&pieces::split(input)).unwrap_or_else(|| input.to_vec());
    let path = folder.join("log");
    fs::write(&path, &file).unwrap();
    if let Ok(log) = Log::from_bytes(file) {
        raw::print(&log);
    }
    read_all(&path)
}
