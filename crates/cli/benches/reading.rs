//! The speed and memory of `report` and `events`: `cargo bench -p wakeline --bench reading`.
//!
//! It writes logs of 100 million events on 100,000 files to the temporary folder (up to 1 GiB),
//! and of MPI jobs, and runs the real binary on them. Rates are per second of CPU time, so they
//! are per core.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::process::{Command, Stdio};

use wakeline_log::Writer;
use wakeline_model::{
    Call, CallId, Catalog, Event, Frame, Layer, Location, LocationId, MpiCall, Op, PathId, Process,
    ProcessId, Stack, StackId,
};

const EVENTS: u64 = 100_000_000;
const FILES: u64 = 100_000;
const PROCESSES: u64 = 8;
const SITES: u32 = 1000;
const DEPTH: u32 = 16;
const BLOCK: u64 = 5000;
const ROUNDS: usize = 3;

/// An event's file and site, from its number and from random bits.
type Pattern = fn(u64, u64) -> (u64, u64);

const PATTERNS: [(&str, Pattern); 4] = [
    ("files in turn, 10 sites", |n, random| {
        (n / (EVENTS / FILES), random % 10)
    }),
    ("files round-robin, 4 sites", |n, random| {
        (n % FILES, random % 4)
    }),
    ("files at random, 4 sites", |_, random| {
        (random % FILES, (random >> 20) % 4)
    }),
    ("files and 1,000 sites at random", |_, random| {
        (random % FILES, (random >> 20) % u64::from(SITES))
    }),
];

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("big.wake");
    println!(
        "{:34}{:24}{:>12}{:>10}",
        "log", "command", "M events/s", "peak MiB"
    );
    for (index, (name, pattern)) in PATTERNS.into_iter().enumerate() {
        write_log(&log, pattern);
        assert_eq!(count_calls(&log), EVENTS);
        // An event starts every microsecond, so ten seconds hold a tenth of them.
        let commands = [
            ("report", "", EVENTS),
            ("report --json", "", EVENTS),
            ("events", "--until 10", EVENTS / 10),
            ("events --format jsonl", "--until 10", EVENTS / 10),
            ("events --format csv", "--until 10", EVENTS / 10),
        ];
        for (command, filter, events) in &commands[..if index == 0 { 5 } else { 1 }] {
            print_row(name, command, filter, &log, *events);
        }
    }
    for ranks in [1000, 10_000] {
        let events = write_mpi_log(&log, ranks);
        assert_eq!(count_calls(&log), events);
        print_row(
            &format!("MPI-IO, {ranks} ranks"),
            "report",
            "",
            &log,
            events,
        );
    }
}

fn print_row(name: &str, command: &str, filter: &str, log: &Path, events: u64) {
    let mut runs = [(); ROUNDS].map(|()| measure(&format!("{command} {filter}"), log));
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let rate = events as f64 / runs[ROUNDS / 2].0 / 1e6;
    let peak = runs.iter().map(|run| run.1).max().unwrap() / 1024;
    println!("{name:34}{command:24}{rate:12.1}{peak:10}");
}

fn wakeline(arguments: &str, log: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wakeline"));
    command.args(arguments.split_whitespace()).arg(log);
    command
}

fn count_calls(log: &Path) -> u64 {
    let info = wakeline("info --json", log).output().unwrap().stdout;
    let info: serde_json::Value = serde_json::from_slice(&info).unwrap();
    info["events"].as_u64().unwrap()
}

/// Seconds of CPU time, and peak resident KiB.
#[expect(clippy::zombie_processes, reason = "`wait4` reaps the child")]
fn measure(arguments: &str, log: &Path) -> (f64, i64) {
    let child = wakeline(arguments, log)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut status = -1;
    // SAFETY: `rusage` holds only integers, and both pointers are to live locals.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0);
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    (
        seconds(usage.ru_utime) + seconds(usage.ru_stime),
        usage.ru_maxrss,
    )
}

fn write_log(path: &Path, pattern: Pattern) {
    let mut writer = Writer::create(BufWriter::new(File::create(path).unwrap())).unwrap();
    writer.write_catalog(&catalog()).unwrap();
    let mut state = 1u64;
    for block in 0..EVENTS / BLOCK {
        let (round, process) = (block / PROCESSES, block % PROCESSES);
        let event = |position| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            let (file, site) = pattern(block * BLOCK + position, state >> 24);
            Event {
                // The processes run side by side, so their blocks overlap in time.
                start_ns: ((round * BLOCK + position) * PROCESSES + process) * 1000,
                duration_ns: Some(500 + (state >> 56)),
                process: ProcessId(process as u32),
                tid: process as u32,
                call: CallId(site as u32 % 2),
                path: PathId(file as u32),
                stack: Some(StackId(site as u32)),
                offset: Some(position * 4096),
                bytes: Some(4096),
                requested: Some(4096),
                ..Event::default()
            }
        };
        writer
            .write_events(&(0..BLOCK).map(event).collect::<Vec<_>>())
            .unwrap();
    }
    writer.finish().unwrap().into_inner().unwrap();
}

/// Each rank writes to 100 shared files and one of its own, by MPI-IO calls that each cause one
/// POSIX call. Returns the number of events.
fn write_mpi_log(path: &Path, ranks: u32) -> u64 {
    const SHARED: u32 = 100;
    const EVENTS_A_RANK: u32 = (SHARED + 1) * 20;
    let mut catalog = catalog();
    catalog.run.ranks = Some(ranks);
    catalog.paths.truncate((SHARED + ranks) as usize);
    catalog.calls[0] = Call {
        name: "MPI_File_write_at".into(),
        layer: Layer::MpiIo,
        op: Op::Write,
    };
    let process = |rank| Process {
        rank: Some(rank),
        host: format!("node{}", rank / 100),
        ..Process::default()
    };
    catalog.processes = (0..ranks).map(process).collect();
    let mut writer = Writer::create(BufWriter::new(File::create(path).unwrap())).unwrap();
    writer.write_catalog(&catalog).unwrap();
    for rank in 0..ranks {
        let event = |position: u32| Event {
            start_ns: u64::from(position) * 1000,
            duration_ns: Some(if position.is_multiple_of(2) {
                1900
            } else {
                500
            }),
            process: ProcessId(rank),
            call: CallId(position % 2),
            path: PathId(match position / 20 {
                SHARED => SHARED + rank,
                shared => shared,
            }),
            stack: Some(StackId(position / 2 % 10)),
            bytes: Some(4096),
            mpi_call: Some(MpiCall {
                call: CallId(0),
                number: position / 2 + 1,
            }),
            ..Event::default()
        };
        let events: Vec<_> = (0..EVENTS_A_RANK).map(event).collect();
        writer.write_events(&events).unwrap();
    }
    writer.finish().unwrap().into_inner().unwrap();
    u64::from(ranks * EVENTS_A_RANK)
}

fn catalog() -> Catalog {
    let call = |op: Op| Call {
        name: op.name().into(),
        layer: Layer::Posix,
        op,
    };
    let path = |file| format!("/scratch/project/images/part-{file:06}.bin").into();
    let location = |id| Location {
        frames: vec![Frame {
            function: Some(format!("step_{id}").into()),
            file: Some("/home/user/solver/main.c".into()),
            line: Some(id + 1),
            ..Frame::default()
        }],
        ..Location::default()
    };
    let stack = |id| Stack {
        locations: (id..id + DEPTH).map(LocationId).collect(),
        cut: false,
    };
    Catalog {
        calls: [Op::Read, Op::Write].map(call).into(),
        paths: (0..FILES).map(path).collect(),
        locations: (0..SITES + DEPTH).map(location).collect(),
        stacks: (0..SITES).map(stack).collect(),
        processes: vec![Process::default(); PROCESSES as usize],
        ..Catalog::default()
    }
}
