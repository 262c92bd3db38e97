//! What the whole of `wakeline run` adds to short commands that do little but call the kernel.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::figure::{Figures, Target, is_settled};
use crate::harness::{Harness, Usage};
use crate::recorded::{Report, expect};

const FILES_A_FOLDER: u64 = 100;
const DD_BLOCK: u64 = 64;

struct Case {
    name: &'static str,
    /// For a shell, in the folder that holds the tree `src`. `$1` is the number of blocks.
    script: &'static str,
    /// The most CPU time and elapsed time that tracing may add, in percent.
    limits: [Option<f64>; 2],
    /// Fails unless the log holds what the command did.
    check: fn(&Report, &Path, Sizes) -> Result<()>,
}

#[derive(Clone, Copy)]
struct Sizes {
    files: u64,
    bytes: u64,
    blocks: u64,
}

const CASES: [Case; 4] = [
    Case {
        name: "tar cf",
        script: "tar cf archive src",
        limits: [Some(10.0), Some(6.0)],
        check: |report, folder, sizes| {
            let files = report.files_below(&folder.join("src"));
            expect(
                "bytes read",
                files.map(|it| it.bytes_read).sum(),
                sizes.bytes,
            )
        },
    },
    Case {
        name: "rm -rf, cp -r",
        script: "rm -rf copy; cp -r src copy",
        limits: [Some(10.0), None],
        check: |report, folder, sizes| {
            let files = report.files_below(&folder.join("copy"));
            expect(
                "bytes written",
                files.map(|it| it.bytes_written).sum(),
                sizes.bytes,
            )
        },
    },
    Case {
        name: "dd >FILE",
        script: "dd if=/dev/zero bs=64 count=$1 status=none >zeros",
        limits: [Some(25.0), None],
        check: |report, folder, sizes| {
            let file = report.files_in(folder, 1)?[0];
            expect("writes", file.writes, sizes.blocks)?;
            expect("bytes written", file.bytes_written, sizes.blocks * DD_BLOCK)
        },
    },
    Case {
        name: "find -size",
        script: "find src -size +1M",
        limits: [None, None],
        check: |report, folder, sizes| {
            let entries = report.files_below(&folder.join("src")).count() as u64;
            expect(
                "entries",
                entries,
                1 + sizes.files + sizes.files / FILES_A_FOLDER,
            )
        },
    },
];

/// Writes files of 200 to 6,000 bytes, and gives their sum.
fn write_tree(tree: &Path, files: u64) -> Result<u64> {
    let (mut random, mut bytes) = (Rng::with_seed(4), 0);
    for number in 0..files {
        let folder = tree.join((number / FILES_A_FOLDER).to_string());
        fs::create_dir_all(&folder)?;
        let size = random.usize(200..=6000);
        fs::write(folder.join(format!("{number}.dat")), vec![b'x'; size])?;
        bytes += size as u64;
    }
    Ok(bytes)
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let (folder, files) = (harness.data_folder()?, harness.size(30_000, 3000));
    let sizes = Sizes {
        files,
        bytes: write_tree(&folder.path().join("src"), files)?,
        blocks: harness.size(400_000, 40_000),
    };
    for case in &CASES {
        measure(harness, case, folder.path(), sizes, figures).context(case.name)?;
    }
    Ok(())
}

fn measure(
    harness: &Harness,
    case: &Case,
    folder: &Path,
    sizes: Sizes,
    figures: &mut Figures,
) -> Result<()> {
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("cd \"$0\"; {}", case.script)]);
    command.arg(folder).arg(sizes.blocks.to_string());
    let untraced = || anyhow::Ok(harness.measure(&command)?.usage);
    let traced = || {
        let usage = harness.measure_traced(&command)?.usage;
        (case.check)(&Report::of_whole_log(harness)?, folder, sizes).map(|()| usage)
    };
    // Afterwards every run finds the same files.
    untraced()?;

    let (least_rounds, mut added) = (harness.size(15, 3) as usize, [Vec::new(), Vec::new()]);
    for round in 0..3 * least_rounds {
        if round >= least_rounds && added.iter().all(|it| is_settled(it)) {
            break;
        }
        let (untraced, traced): (Usage, Usage) = match round % 2 {
            0 => (untraced()?, traced()?),
            _ => traced().and_then(|traced| Ok((untraced()?, traced)))?,
        };
        added[0].push(100.0 * (traced.cpu_ns / untraced.cpu_ns - 1.0));
        added[1].push(100.0 * (traced.wall_ns / untraced.wall_ns - 1.0));
        figures.show(
            format!("{}: untraced CPU, ms", case.name),
            untraced.cpu_ns / 1e6,
        );
    }
    for ((time, limit), percents) in ["CPU", "elapsed"].into_iter().zip(case.limits).zip(added) {
        let target = limit.map_or(Target::Unset, Target::Overhead);
        for percent in percents {
            figures.sample(format!("{}: {time} added, %", case.name), target, percent);
        }
    }
    Ok(())
}
