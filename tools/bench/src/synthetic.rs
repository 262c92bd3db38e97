//! Large logs that are written directly, and not recorded.

use std::fs::File;
use std::io::BufWriter;

use anyhow::Result;
use fastrand::Rng;
use wakeline_model::{
    self as model, Call, CallId, Catalog, Event, FileIdentity, Frame, Layer, Location, LocationId,
    Mount, MountId, Op, PathId, Process, ProcessId, Stack, StackId,
};
use wakeline_wake::Writer;

use crate::harness::Harness;

pub const FILES: u32 = 100_000;
const PROCESSES: u32 = 8;
const SITES: u32 = 1000;
const DEPTH: u32 = 16;
/// How many events of one process are written together.
const BATCH: u64 = 5000;

/// Picks an event's file and stack. The number is the file that would come in turn.
pub type Pattern = fn(u32, &mut Rng) -> (u32, u32);

pub const IN_TURN: Pattern = |in_turn, random| (in_turn, random.u32(..10));
pub const AT_RANDOM: Pattern = |_, random| (random.u32(..FILES), random.u32(..SITES));

/// Replaces the latest log, and gives the bytes that its events wrote.
pub fn write_log(
    harness: &Harness,
    events: u64,
    ranks: Option<u32>,
    pattern: Pattern,
) -> Result<u64> {
    write(harness, &catalog(FILES, ranks), events, pattern)
}

/// The same with ten events on each of so many files, which were opened on a known mount.
pub fn write_many_files(harness: &Harness, files: u32) -> Result<u64> {
    let mut catalog = catalog(files, None);
    catalog.mounts.push(Mount {
        path: "/scratch".into(),
        file_system: "lustre".into(),
    });
    let mut random = Rng::with_seed(2);
    catalog.files.extend((0..files).map(|file| model::File {
        path: PathId(file),
        identity: FileIdentity {
            device: 1,
            inode: random.u64(..1 << 40),
            birth_ns: u64::from(file) * 100_000,
        },
        mount: Some(MountId(0)),
    }));
    write(harness, &catalog, 10 * u64::from(files), IN_TURN)
}

/// The same with four events from each of so many stacks, which are paths through a binary tree.
pub fn write_many_stacks(harness: &Harness, stacks: u32) -> Result<u64> {
    const LEVELS: u32 = 20;
    let mut catalog = catalog(1000, None);
    let stack = |path: u32| Stack {
        locations: (0..LEVELS)
            .map(|level| LocationId(2 * level + (path >> level & 1)))
            .collect(),
        cut: false,
    };
    catalog.stacks = (0..stacks).map(stack).collect();
    let mut number = 0;
    write(harness, &catalog, 4 * u64::from(stacks), |in_turn, _| {
        number += 1;
        (in_turn, number % stacks)
    })
}

fn write(
    harness: &Harness,
    catalog: &Catalog,
    events: u64,
    mut pattern: impl FnMut(u32, &mut Rng) -> (u32, u32),
) -> Result<u64> {
    let mut writer = Writer::create(BufWriter::new(File::create(harness.log())?))?;
    writer.write_catalog(catalog)?;
    let mut random = Rng::with_seed(1);
    // Each process has its own clock, so their blocks overlap in time.
    let processes = catalog.processes.len() as u32;
    let mut clocks = vec![0; processes as usize];
    let mut offsets = vec![0; catalog.paths.len()];
    let mut bytes_written = 0;
    for batch in 0..events / BATCH {
        harness.check_interrupt()?;
        let process = batch as u32 % processes;
        let clock = &mut clocks[process as usize];
        let event = |number: u64| {
            let in_turn = (number * catalog.paths.len() as u64 / events) as u32;
            let (file, site) = pattern(in_turn, &mut random);
            let (is_write, bytes) = (site % 2 == 1, 512 << (site % 8));
            let stall_ns = match random.u32(..2000) {
                0 => random.u64(..2_000_000),
                _ => 0,
            };
            let start_ns = *clock + random.u64(50..500);
            let duration_ns = random.u64(500..2500) + stall_ns;
            let offset = offsets[file as usize];
            *clock = start_ns + duration_ns;
            offsets[file as usize] += bytes;
            bytes_written += if is_write { bytes } else { 0 };
            Event {
                start_ns,
                duration_ns: Some(duration_ns),
                process: ProcessId(process),
                tid: pid(process),
                call: CallId(is_write.into()),
                path: PathId(file),
                stack: Some(StackId(site)),
                offset: Some(offset),
                bytes: Some(bytes),
                requested: Some(bytes),
                ..Event::default()
            }
        };
        let numbers = batch * BATCH..(batch + 1) * BATCH;
        writer.write_events(&numbers.map(event).collect::<Vec<_>>())?;
    }
    writer.finish()?.into_inner()?;
    Ok(bytes_written)
}

fn pid(process: u32) -> u32 {
    1000 + process
}

fn catalog(files: u32, ranks: Option<u32>) -> Catalog {
    let call = |op: Op| Call::new(op.name(), Layer::Posix, op);
    let path = |file| format!("/scratch/project/output/part-{file:06}.bin").into();
    let location = |id: u32| Location {
        frames: vec![Frame {
            function: Some(format!("step_{id}").into()),
            file: Some("/scratch/project/solver.c".into()),
            line: Some(id + 1),
            ..Frame::default()
        }],
        address: id.into(),
        ..Location::default()
    };
    let stack = |site| Stack {
        locations: (site..site + DEPTH).map(LocationId).collect(),
        cut: false,
    };
    let process = |process| Process {
        pid: pid(process),
        rank: ranks.map(|_| process),
        ..Process::default()
    };
    let mut catalog = Catalog {
        calls: [Op::Read, Op::Write].map(call).into(),
        paths: (0..files).map(path).collect(),
        locations: (0..SITES + DEPTH).map(location).collect(),
        stacks: (0..SITES).map(stack).collect(),
        processes: (0..ranks.unwrap_or(PROCESSES)).map(process).collect(),
        ..Catalog::default()
    };
    catalog.run.stacks = true;
    catalog.run.ranks = ranks;
    catalog
}
