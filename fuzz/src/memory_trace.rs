//! Memory traces. The first piece is the list of modules. One more piece is the trace's file
//! itself, and several are the members of a zip archive.

#[allow(dead_code)]
#[path = "../../crates/sim/trace/tests/traces/fixture.rs"]
mod fixture;

use std::fs;
use std::path::Path;

use wakeline_sim_trace::{Reader, Trace};
use zip::{CompressionMethod, write::SimpleFileOptions};

use crate::pieces;
use fixture::{WITH_CODE, X86_64, loop_body, looping, thread};

const MODULES: &str = "Module Table: version 5, count 1\n\
    Columns: id, containing_id, start, end, entry, offset, preferred_base, path\n\
    0, 0, 0x1000, 0x2000, 0x1000, 0000000000000000, 0x0, /bin/app\n";

/// Loads and taken branches, in one of ChampSim's two layouts.
fn champsim(size: usize, sources_at: usize, loads_at: usize) -> Vec<u8> {
    let record = |number: u64| {
        let mut record = vec![0; size];
        record[..8].copy_from_slice(&(0x40_0000 + 32 * number).to_le_bytes());
        record[8..11].copy_from_slice(&[1, 1, 26]);
        record[sources_at] = 26;
        record[loads_at..][..8].copy_from_slice(&(0x7000_0000 + number).to_le_bytes());
        record
    };
    (0..16).flat_map(record).collect()
}

pub fn seeds(_: &Path) -> Vec<Vec<u8>> {
    let containers = fixture::containers(&looping(2)).into_iter();
    let mut traces: Vec<_> = containers.map(|(_, file)| file).collect();
    traces.extend((2..=7).map(|version| thread(version, X86_64, &loop_body(0, false))));
    traces.extend([champsim(64, 12, 32), champsim(96, 14, 56)]);
    let body = [loop_body(0, true), loop_body(1, true)].concat();
    let whole = thread(7, WITH_CODE, &body);
    let (front, back) = whole.split_at(whole.len() / 24 * 12);
    traces.push(pieces::join([front.to_vec(), back.to_vec()]));
    let with_modules = |trace| pieces::join([MODULES.into(), trace]);
    traces.into_iter().map(with_modules).collect()
}

/// A small compressed file can hold any number of instructions.
const MOST_INSTRUCTIONS: usize = 10_000;

fn count(mut reader: Reader) -> usize {
    let next = || reader.advance().ok()?.then(|| _ = reader.code());
    std::iter::from_fn(next).take(MOST_INSTRUCTIONS).count()
}

pub fn parse(input: &[u8], folder: &Path) -> usize {
    let pieces = pieces::split(input);
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let file = match &pieces[1..] {
        [file] => file.to_vec(),
        members => fixture::zipped(members, stored),
    };
    let path = folder.join("trace");
    fs::write(&path, file).unwrap();
    fs::write(folder.join("modules.log"), pieces[0]).unwrap();
    let Ok(trace) = Trace::open(&path) else {
        return 0;
    };
    trace.mappings();
    let stream = &trace.streams()[0];
    if let Ok(mut reader) = stream.read_after(6) {
        reader.skim(3, &mut Vec::new(), |touch| touch);
        count(reader);
    }
    let instructions = stream.read().map_or(0, count);
    if instructions < MOST_INSTRUCTIONS {
        fixture::census(&trace);
    }
    instructions
}
