//! Measures joining and opening synthetic jobs of one rank to a part.
//!
//! `cargo run --release -p wakeline-wake --example join_speed`

use std::fs::File;
use std::hint::black_box;
use std::io;
use std::path::Path;
use std::time::Instant;

use wakeline_model::*;
use wakeline_wake::{Reader, Writer, join};

const PARTS: [usize; 3] = [100, 1000, 10_000];
const ROUNDS: usize = 5;
const EVENTS: u32 = 1000;
const LOCATIONS: u32 = 200;
const STACKS: u32 = 100;
const DEPTH: u32 = 20;

/// All ranks run the same code, resolve it themselves, and write a file of their own.
fn catalog(rank: u32) -> Catalog {
    let location = |n: u32| Location {
        module: Some(ModuleId(0)),
        address: u64::from(n) * 40,
        frames: vec![Frame {
            function: Some(format!("function_{n}").into()),
            file: Some(format!("/src/file_{}.c", n / 10).into()),
            line: Some(n + 1),
            origin: Origin::User,
            ..Frame::default()
        }],
    };
    let stack = |n| Stack {
        locations: (0..DEPTH)
            .map(|depth| LocationId((n + depth * depth) % LOCATIONS))
            .collect(),
        cut: false,
    };
    Catalog {
        run: Run {
            host: format!("node{rank}"),
            start_unix_ns: rank.into(),
            ..Run::default()
        },
        calls: vec![Call::new("write", Layer::Posix, Op::Write)],
        paths: vec![format!("/data/{rank}").into_bytes()].into(),
        modules: vec![Module::default()],
        locations: (0..LOCATIONS).map(location).collect(),
        stacks: (0..STACKS).map(stack).collect(),
        processes: vec![Process {
            rank: Some(rank),
            ..Process::default()
        }],
        ..Catalog::default()
    }
}

fn write_part(path: &Path, rank: u32) -> io::Result<()> {
    let event = |n: u32| Event {
        start_ns: u64::from(n * 1000 + n * n % 97),
        duration_ns: Some(u64::from(400 + n * n % 499)),
        stack: Some(StackId(n % STACKS)),
        offset: Some(n.into()),
        bytes: Some(1),
        ..Event::default()
    };
    let mut writer = Writer::create(File::create(path)?)?;
    writer.write_catalog(&catalog(rank))?;
    writer.write_events(&(0..EVENTS).map(event).collect::<Vec<_>>())?;
    writer.finish().map(drop)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let paths = (0..PARTS[2]).map(|rank| folder.path().join(format!("{rank}.wake")));
    let paths: Vec<_> = paths.collect();
    (0..)
        .zip(&paths)
        .try_for_each(|(rank, path)| write_part(path, rank))?;

    let mut samples = PARTS.map(|_| [const { Vec::new() }; 5]);
    let mut events = Vec::new();
    for _ in 0..ROUNDS {
        for (parts, samples) in PARTS.into_iter().zip(&mut samples) {
            let began = Instant::now();
            let file = join(&paths[..parts], tempfile::tempfile()?)?;
            let joined = Instant::now();
            let reader = Reader::open(file.try_clone()?)?;
            let opened = Instant::now();
            for block in 0..reader.blocks().len() {
                let result = reader.read_block(block, &mut events);
                result.map_err(|gap| gap.detail)?;
                black_box(&events);
            }
            let times = [joined - began, opened - joined, opened.elapsed()];
            let log_bytes = file.metadata()?.len();
            let heap_bytes = allocation_counter::measure(|| drop(Reader::open(file))).bytes_max;
            let sizes = [log_bytes, heap_bytes].map(|it| it as f64 / f64::from(1 << 20));
            let figures = times
                .map(|it| it.as_secs_f64() * 1e3)
                .into_iter()
                .chain(sizes);
            samples
                .iter_mut()
                .zip(figures)
                .for_each(|(all, it)| all.push(it));
        }
    }
    println!("parts    join ms   open ms   read ms   log MiB  heap MiB");
    for (parts, samples) in PARTS.into_iter().zip(samples) {
        print!("{parts:<6}");
        for mut figures in samples {
            figures.sort_by(f64::total_cmp);
            print!("{:>10.1}", figures[ROUNDS / 2]);
        }
        println!();
    }
    Ok(())
}
