//! `jobs` on a tree of Darshan logs, beside PyDarshan's `job_stats`.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use fastrand::Rng;
use wakeline_darshan::counters::{mpiio, posix};
use wakeline_darshan::{
    ALL_RANKS, CounterRecord, Heatmap, Job, Module, Mount, Timestamp, Writer, record_id,
};

use super::darshan::PYTHON;
use crate::figure::{Figures, Target};
use crate::harness::Harness;
use crate::recorded::expect;

const LOGS_A_FOLDER: u64 = 300;
const HEAT_MAP: &str = "heatmap:POSIX";

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let (logs, folder) = (harness.size(10_000, 1_000), harness.data_folder()?);
    let (mut list, mut bytes) = (String::new(), 0);
    for number in 0..logs {
        let day = folder
            .path()
            .join(format!("logs/{}", number / LOGS_A_FOLDER));
        fs::create_dir_all(&day)?;
        let path = day.join(format!("job-{number}.darshan"));
        bytes += write_log(&path, number)?;
        list += &format!("{}\n", path.display());
    }
    let list_path = folder.path().join("list.txt");
    fs::write(&list_path, list)?;
    let check = |csv: &[u8], column| {
        let (rows, sum) = sum_of(csv, column)?;
        expect("rows", rows, logs)?;
        expect("bytes", sum, bytes)
    };

    let mut peer = None;
    if Path::new(PYTHON).exists() {
        let mut command = Command::new(PYTHON);
        command.args(["-m", "darshan", "job_stats", "--csv", "--log_paths_file"]);
        let theirs = harness.measure(command.arg(&list_path))?;
        check(&theirs.output, "total_bytes")?;
        figures.show("job_stats: s", theirs.usage.wall_ns / 1e9);
        figures.show("job_stats: peak MiB", theirs.usage.peak_kib / 1024.0);
        peer = Some(theirs.usage);
    } else {
        eprintln!("skipped PyDarshan: run scripts/install-python-tools darshan");
    }
    for _ in 0..3 {
        let mut command = harness.wakeline();
        let ours = harness.measure(
            command
                .args(["jobs", "--csv"])
                .arg(folder.path().join("logs")),
        )?;
        check(&ours.output, "bytes_written")?;
        figures.show("jobs: s", ours.usage.wall_ns / 1e9);
        figures.sample(
            "jobs: peak MiB",
            Target::Under(100.0),
            ours.usage.peak_kib / 1024.0,
        );
        if let Some(peer) = &peer {
            let (wall, cpu) = (
                peer.wall_ns / ours.usage.wall_ns,
                peer.cpu_ns / ours.usage.cpu_ns,
            );
            figures.sample("times as fast", Target::AtLeast(20.0), wall);
            figures.show("times as fast, in CPU time", cpu);
        }
    }
    Ok(())
}

/// The number of rows, and the sum of a column. No field of these logs is quoted.
fn sum_of(csv: &[u8], column: &str) -> Result<(u64, u64)> {
    let mut lines = str::from_utf8(csv)?.lines();
    let at = lines
        .next()
        .and_then(|header| header.split(',').position(|it| it == column));
    let at = at.with_context(|| format!("there is no column {column}"))?;
    lines.try_fold((0, 0), |(rows, sum), line| {
        let cell: u64 = line.split(',').nth(at).context("a row is short")?.parse()?;
        Ok((rows + 1, sum + cell))
    })
}

/// A job of 1 to 256 ranks with a heat map, which writes some shared files, in one job of four
/// through MPI-IO, and in another a file a rank too. Gives its bytes.
fn write_log(path: &Path, number: u64) -> Result<u64> {
    let mut random = Rng::with_seed(number);
    let (ranks, shared) = (1i64 << random.u32(0..=8), random.usize(1..=8));
    let own = if number.is_multiple_of(4) { ranks } else { 0 };
    let at = |seconds| Timestamp {
        seconds,
        nanoseconds: 0,
    };
    let job = Job {
        start: at(1_700_000_000),
        end: at(1_700_000_600),
        nprocs: ranks,
        jobid: number.cast_signed(),
        metadata: vec![("lib_ver".into(), "3.5.0".into())],
        command: "./solver input.toml".into(),
        mounts: vec![Mount {
            path: "/scratch".into(),
            file_system: "lustre".into(),
        }],
        ..Job::default()
    };
    let shared = (0..shared).map(|file| (ALL_RANKS, format!("/scratch/run/step-{file}.dat")));
    let files = Vec::from_iter(
        shared.chain((0..own).map(|rank| (rank, format!("/scratch/run/part-{rank}.dat")))),
    );
    let names = files
        .iter()
        .map(|it| &*it.1)
        .chain([HEAT_MAP])
        .map(|it| (record_id(it.as_bytes()), it));
    let mut writer = Writer::new(BufWriter::new(File::create(path)?), &job, names)?;

    let (mut bytes, mut collective) = (0, Vec::new());
    for (rank, name) in &files {
        let (id, users) = (
            record_id(name.as_bytes()),
            if *rank == ALL_RANKS { ranks } else { 1 },
        );
        let (calls, class) = (users * random.i64(1..1000), random.usize(0..5));
        let written = calls * [64, 512, 4096, 65_536, 1 << 20][class];
        let mut record = CounterRecord::new(Module::Posix, id, *rank);
        record.integers[posix::OPENS] = users;
        for counter in [
            posix::WRITES,
            posix::CONSEC_WRITES,
            posix::SEQ_WRITES,
            posix::SIZE_WRITE_0_100 + class,
        ] {
            record.integers[counter] = calls;
        }
        record.integers[posix::BYTES_WRITTEN] = written;
        record.integers[posix::MAX_BYTE_WRITTEN] = written - 1;
        record.floats.fill_with(|| random.f64() * 10.0);
        record.floats[posix::F_WRITE_TIME] *= users as f64;
        writer.counters(&record)?;
        bytes += written.cast_unsigned();
        if number % 4 == 1 {
            let mut above = CounterRecord::new(Module::MpiIo, id, *rank);
            above.integers[mpiio::COLL_WRITES] = calls;
            above.integers[mpiio::BYTES_WRITTEN] = written;
            above.floats.clone_from(&record.floats);
            collective.push(above);
        }
    }
    collective.iter().try_for_each(|it| writer.counters(it))?;
    for rank in 0..ranks {
        let written = (0..188).map(|bin| {
            if bin % 40 == 0 {
                random.i64(1..1 << 30)
            } else {
                0
            }
        });
        writer.heatmap(&Heatmap {
            id: record_id(HEAT_MAP.as_bytes()),
            rank,
            bin_width: 3.2,
            written: written.collect(),
            read: vec![0; 188],
        })?;
    }
    writer.finish(None)?.into_inner()?;
    Ok(bytes)
}
