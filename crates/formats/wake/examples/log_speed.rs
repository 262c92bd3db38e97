//! Measures the size and speed of the log format on synthetic events.
//!
//! `cargo run --release -p wakeline-wake --example log_speed`

use std::fs::File;
use std::hint::black_box;
use std::io::{self, Write};
use std::time::Instant;

use wakeline_model::*;
use wakeline_wake::{BLOCK_EVENTS, Reader, Writer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// 1-byte writes that last 400 to 1,000 ns, 40 to 60 ns apart, with one in 2,000 much slower.
fn write_loop(count: usize, files: usize) -> Vec<Event> {
    let mut seed = 1_u64;
    let mut random = move |below: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % below
    };
    let (mut end_ns, mut offsets) = (5_000_000_000, vec![1_000_000; files]);
    let next = || {
        let start_ns = end_ns + 40 + random(21);
        end_ns = start_ns
            + 400
            + random(601)
            + if random(2000) == 0 {
                random(200_000)
            } else {
                0
            };
        let file = random(files as u64) as usize;
        offsets[file] += 1;
        Event {
            start_ns,
            duration_ns: Some(end_ns - start_ns),
            tid: 31_000,
            path: PathId(file as u32),
            stack: Some(StackId(0)),
            offset: Some(offsets[file]),
            bytes: Some(1),
            requested: Some(1),
            ..Event::default()
        }
    };
    std::iter::repeat_with(next).take(count).collect()
}

fn start_log<W: Write>(out: W) -> io::Result<Writer<W>> {
    let mut writer = Writer::create(out)?;
    writer.write_catalog(&Catalog {
        calls: vec![Call::new("write", Layer::Posix, Op::Write)],
        paths: (0..4).map(|n| format!("/data/{n}").into_bytes()).collect(),
        stacks: vec![Stack::default()],
        processes: vec![Process::default()],
        ..Catalog::default()
    })?;
    Ok(writer)
}

/// Prints the median cost of one of the `units` that `fill` writes, to a file and back.
fn measure(
    name: &str,
    units: usize,
    fill: impl Fn(&mut Writer<&File>) -> io::Result<()>,
) -> Result<()> {
    let (mut samples, mut bytes) = ([const { Vec::new() }; 3], 0);
    let mut events = Vec::new();
    for _ in 0..11 {
        let file = tempfile::tempfile()?;
        let began = Instant::now();
        let mut writer = start_log(&file)?;
        fill(&mut writer)?;
        writer.finish()?;
        let written = Instant::now();
        bytes = file.metadata()?.len();
        let reader = Reader::open(file)?;
        let opened = Instant::now();
        for block in 0..reader.blocks().len() {
            reader
                .read_block(block, &mut events)
                .map_err(|gap| gap.detail)?;
            black_box(&events);
        }
        samples[0].push(written - began);
        samples[1].push(opened - written);
        samples[2].push(opened.elapsed());
    }
    let [write, open, read] = samples.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_nanos() as f64 / units as f64
    });
    let bytes = bytes as f64 / units as f64;
    println!("{name:<26}{bytes:>8.2}{write:>10.1}{open:>10.1}{read:>10.1}");
    Ok(())
}

fn main() -> Result<()> {
    println!(
        "{:<26}{:>8}{:>10}{:>10}{:>10}",
        "each", "bytes", "write ns", "open ns", "read ns"
    );
    for (name, files) in [("event, one file", 1), ("event, 4 files at random", 4)] {
        // One block over and over, because a sealer's events are in the cache too.
        let events = write_loop(BLOCK_EVENTS, files);
        measure(name, 40 * BLOCK_EVENTS, |log| {
            (0..40).try_for_each(|_| log.write_events(&events))
        })?;
    }
    let events = write_loop(5000, 4);
    measure("block of 5 events", 1000, |log| {
        events
            .chunks(5)
            .try_for_each(|block| log.write_events(block))
    })?;
    let paths: Vec<_> = (0..100_000)
        .map(|n| format!("/scratch/job/out/part-{n}.dat"))
        .collect();
    measure("increment of one path", 1000, |log| {
        paths[..1000]
            .chunks(1)
            .try_for_each(|path| log.add_paths(path))
    })?;
    measure("path, of 100,000", paths.len(), |log| log.add_paths(&paths))?;

    let mut writer = start_log(tempfile::tempfile()?)?;
    let events = write_loop(BLOCK_EVENTS, 1);
    (0..100_000_000_usize.div_ceil(BLOCK_EVENTS)).try_for_each(|_| writer.write_events(&events))?;
    let mut file = Some(writer.finish()?);
    let began = Instant::now();
    let mut opened = None;
    let usage = allocation_counter::measure(|| opened = file.take().map(Reader::open));
    let milliseconds = began.elapsed().as_secs_f64() * 1e3;
    opened.transpose()?;
    let mebibytes = usage.bytes_max as f64 / f64::from(1 << 20);
    println!(
        "opening 100 million events: {milliseconds:.1} ms, {mebibytes:.1} MiB of heap at most"
    );
    Ok(())
}
