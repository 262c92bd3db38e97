//! `darshan dxt` and `report` on a large Darshan log, beside Darshan's own tools.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use fastrand::Rng;
use wakeline_darshan::counters::posix;
use wakeline_darshan::{CounterRecord, DxtHead, Job, Module, Mount, Segment, Timestamp, Writer};

use crate::figure::{Figures, Target};
use crate::harness::{Harness, Usage, words};
use crate::peers::{DARSHAN_VARIABLE, Darshan};
use crate::recorded::{Report, expect};

const RANKS: u64 = 8;
const BYTES_A_WRITE: u64 = 4096;
pub const PYTHON: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../target/python/darshan/bin/python"
);
const QUIETLY: &str = r#"exec "$@" >/dev/null"#;

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let segments = harness.size(2_000_000, 200_000);
    write_log(&harness.log(), segments / RANKS)?;
    let report: Report = harness.json_of("report")?;
    expect("writes", report.totals.writes, segments)?;
    expect(
        "bytes written",
        report.totals.bytes_written,
        segments * BYTES_A_WRITE,
    )?;

    let dxt = harness.reading(&["darshan", "dxt"]);
    let rows = |command, tool| {
        let script = format!(r#""$@" | grep X_POSIX | {tool}"#);
        anyhow::Ok(String::from_utf8(
            harness.measure(&shell(&script, command))?.output,
        )?)
    };
    expect("rows", rows(&dxt, "wc -l")?.trim().parse()?, segments)?;
    let parser = dxt_parser(&harness.log())?;
    if let Some(parser) = &parser {
        let are_equal = rows(&dxt, "cksum")? == rows(parser, "cksum")?;
        ensure!(are_equal, "the rows differ from darshan-dxt-parser's");
    }

    let folder = harness.data_folder()?;
    let summary = summary(&harness.log(), folder.path());
    let cases = [
        ("dxt", dxt, "darshan-dxt-parser", parser, 4.0),
        (
            "report",
            harness.reading(&["report"]),
            "PyDarshan's summary",
            summary,
            20.0,
        ),
    ];
    for (name, ours, peer_name, peer, times) in &cases {
        for _ in 0..3 {
            let usage = harness.measure(&shell(QUIETLY, ours))?.usage;
            sample(figures, name, &usage, Target::Under(100.0));
            let Some(peer) = peer else { continue };
            let theirs = harness.measure(&shell(QUIETLY, peer))?.usage;
            sample(figures, peer_name, &theirs, Target::Unset);
            let ratio = theirs.cpu_ns / usage.cpu_ns;
            figures.sample(
                format!("{name}: times as fast"),
                Target::AtLeast(*times),
                ratio,
            );
        }
    }
    Ok(fs::remove_file(harness.log())?)
}

fn sample(figures: &mut Figures, name: &str, usage: &Usage, memory: Target) {
    figures.show(format!("{name}: CPU ms"), usage.cpu_ns / 1e6);
    figures.sample(format!("{name}: peak MiB"), memory, usage.peak_kib / 1024.0);
}

/// A script whose `"$@"` is `command`.
fn shell(script: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", script, "sh"]).args(words(command));
    shell
}

fn dxt_parser(log: &Path) -> Result<Option<Command>> {
    let Some(darshan) = Darshan::find()? else {
        eprintln!("skipped darshan-dxt-parser: set {DARSHAN_VARIABLE} to Darshan's installation");
        return Ok(None);
    };
    let mut command = Command::new(darshan.dxt_parser);
    command.arg(log);
    Ok(Some(command))
}

/// Never with `--enable_dxt_heatmap`, which takes tens of gigabytes on a log of this size.
fn summary(log: &Path, folder: &Path) -> Option<Command> {
    if !Path::new(PYTHON).exists() {
        eprintln!("skipped PyDarshan: run scripts/install-python-tools darshan");
        return None;
    }
    let mut command = Command::new(PYTHON);
    command.args(["-m", "darshan", "summary", "--output"]);
    command.arg(folder.join("summary.html")).arg(log);
    Some(command)
}

/// Each rank writes a file of its own from start to end. Times vary, as they do in real logs,
/// where they are most of the compressed size.
fn write_log(path: &Path, writes: u64) -> Result<()> {
    let at = |seconds| Timestamp {
        seconds,
        nanoseconds: 0,
    };
    let job = Job {
        start: at(1_700_000_000),
        end: at(1_700_000_002),
        nprocs: RANKS.cast_signed(),
        metadata: vec![("lib_ver".into(), "3.5.0".into())],
        command: "./solver".into(),
        mounts: vec![Mount {
            path: "/scratch".into(),
            file_system: "xfs".into(),
        }],
        ..Job::default()
    };
    let names = (0..RANKS).map(|rank| (rank + 1, format!("/scratch/part-{rank}.bin")));
    let mut writer = Writer::new(BufWriter::new(File::create(path)?), &job, names)?;
    for rank in 0..RANKS {
        let mut record = CounterRecord::new(Module::Posix, rank + 1, rank.cast_signed());
        record.integers[posix::OPENS] = 1;
        for counter in [
            posix::WRITES,
            posix::SIZE_WRITE_1K_10K,
            posix::ACCESS1_COUNT,
        ] {
            record.integers[counter] = writes.cast_signed();
        }
        record.integers[posix::ACCESS1_ACCESS] = BYTES_A_WRITE.cast_signed();
        record.integers[posix::BYTES_WRITTEN] = (writes * BYTES_A_WRITE).cast_signed();
        record.floats[posix::F_WRITE_TIME] = trace(rank, writes).map(|it| it.end - it.start).sum();
        writer.counters(&record)?;
    }
    for rank in 0..RANKS {
        let head = DxtHead {
            id: rank + 1,
            rank: rank.cast_signed(),
            host: "node".into(),
            writes,
            reads: 0,
        };
        writer.dxt_head(Module::DxtPosix, &head)?;
        trace(rank, writes).try_for_each(|segment| writer.segment(&segment))?;
    }
    writer.finish(None)?.into_inner()?;
    Ok(())
}

fn trace(rank: u64, writes: u64) -> impl Iterator<Item = Segment> {
    // Darshan subtracts two Unix times in floating point, so its own come in steps of this.
    const STEP: f64 = 1.0 / (1 << 22) as f64;
    let (mut random, mut steps) = (Rng::with_seed(rank), 0);
    (0..writes).map(move |number| {
        let start = steps + random.u32(1..4);
        steps = start + random.u32(4..16);
        Segment {
            offset: (number * BYTES_A_WRITE).cast_signed(),
            length: BYTES_A_WRITE.cast_signed(),
            start: f64::from(start) * STEP,
            end: f64::from(steps) * STEP,
            thread: None,
        }
    })
}
