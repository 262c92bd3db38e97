//! Whether sealing, joining and reporting a job take time in proportion to its events.
//!
//! The ranks are real processes under `wakeline run`, without MPI. Nodes take turns on this machine,
//! each with a spool and a sealer of its own.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;

use crate::figure::{Figures, Target};
use crate::harness::{Harness, Usage, words};
use crate::recorded::{Report, expect};

const RANK_EVENTS: u64 = 200;
/// The other two are the open and the close.
const RANK_WRITES: u64 = RANK_EVENTS - 2;
/// Proportional growth gives 1, and quadratic growth 10. The margin is for noise.
const GROWTH: Target = Target::AtMost(1.25);

const STEPS: [&str; 3] = ["seal", "join", "report"];

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let small = harness.size(1000, 40);
    let large = 10 * small;
    // The large job is too long to repeat, so it is compared with a small one on either side.
    let before = measure(harness, small, figures)?;
    let grown = measure(harness, large, figures)?;
    let after = measure(harness, small, figures)?;
    for base in [before, after] {
        for (step, (grown, base)) in STEPS.iter().zip(grown.iter().zip(base)) {
            let name = format!("{step}: time an event, {large} ranks over {small}");
            figures.sample(name, GROWTH, grown / base);
        }
    }
    Ok(())
}

/// Runs one job, and gives the time an event of each of [`STEPS`].
fn measure(harness: &Harness, ranks: u64, figures: &mut Figures) -> Result<[f64; 3]> {
    let job = Job {
        harness,
        ranks,
        node_ranks: harness.size(100, 10),
        files: harness.data_folder()?,
    };
    let log = harness.fresh_log()?;

    // A node joins the parts when no other is in progress, so one stays up until the rest are done.
    let last_node = job.start_node(0)?;
    let sealers = (1..ranks / job.node_ranks)
        .map(|node| job.start_node(node)?.finish())
        .collect::<Result<Vec<_>>>()?;
    ensure!(!log.exists(), "the parts were joined before the last node");
    let kept = TempDir::new_in(log.with_file_name(""))?;
    let parts = link_parts(&log, kept.path())?;
    expect("parts", parts.len() as u64, ranks / job.node_ranks)?;
    let joiner = last_node.finish()?;
    job.check_log()?;
    let joins = (0..harness.size(15, 3))
        .map(|_| time_join(&parts, &log))
        .collect::<Result<Vec<_>>>()?;
    let reports = (0..harness.size(5, 1))
        .map(|_| Ok(harness.measure(&harness.reading(&["report"]))?.usage))
        .collect::<Result<Vec<_>>>()?;

    let mut sample = |figure, value| {
        figures.show(format!("{ranks} ranks: {figure}"), value);
    };
    for sealer in &sealers {
        sample("a node's sealer, CPU ms", sealer.cpu_ns / 1e6);
        sample("a node's sealer, peak MiB", sealer.peak_kib / 1024.0);
        sample("a node's ending and seal, ms", sealer.wall_ns / 1e6);
    }
    sample("the last node's, with the join, ms", joiner.wall_ns / 1e6);
    sample("the last node's sealer, peak MiB", joiner.peak_kib / 1024.0);
    for join_ns in &joins {
        sample("the join alone, ms", join_ns / 1e6);
    }
    for report in &reports {
        sample("report, CPU ms", report.cpu_ns / 1e6);
        sample("report, peak MiB", report.peak_kib / 1024.0);
    }
    sample(
        "log, MiB",
        log.metadata()?.len() as f64 / f64::from(1 << 20),
    );

    let events = (ranks * RANK_EVENTS) as f64;
    Ok([
        median(sealers.iter().map(|sealer| sealer.cpu_ns)) / (job.node_ranks * RANK_EVENTS) as f64,
        median(joins.into_iter()) / events,
        median(reports.iter().map(|report| report.cpu_ns)) / events,
    ])
}

fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Gives each part a second name in `folder`, since the last node removes the first.
fn link_parts(log: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut links = Vec::new();
    for job in log.with_added_extension("parts").read_dir()? {
        for part in job?.path().read_dir()? {
            let part = part?;
            if part.file_name() == ".gitignore" {
                continue;
            }
            let link = folder.join(part.file_name());
            fs::hard_link(part.path(), &link)?;
            links.push(link);
        }
    }
    links.sort();
    Ok(links)
}

/// Repeats the last node's join, which is too short to be told from the rest of that node's work.
fn time_join(parts: &[PathBuf], log: &Path) -> Result<f64> {
    let output = tempfile::tempfile_in(log.with_file_name(""))?;
    let began = Instant::now();
    wakeline_wake::join(parts, &output)?;
    let elapsed = began.elapsed();
    let size = output.metadata()?.len();
    expect("bytes", log.metadata()?.len(), size)?;
    Ok(elapsed.as_nanos() as f64)
}

struct Job<'a> {
    harness: &'a Harness,
    ranks: u64,
    node_ranks: u64,
    files: TempDir,
}

impl Job<'_> {
    /// Returns once the node's ranks have made their events.
    fn start_node(&self, number: u64) -> Result<Node> {
        let harness = self.harness;
        harness.check_interrupt()?;
        let spool = harness.data_folder()?;
        let run = harness.reading(&["run", "-q", "-o"]);
        let launcher = Command::new(harness.program("synthetic_node")?)
            .args([number * self.node_ranks, self.node_ranks].map(|n| n.to_string()))
            .args(words(&run))
            .arg("--spool")
            .arg(spool.path())
            .arg("--")
            .arg(harness.program("synthetic_rank")?)
            .arg(self.files.path())
            .arg(RANK_WRITES.to_string())
            .env("PMI_SIZE", self.ranks.to_string())
            .env("WAKELINE_JOB", self.files.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut node = Node {
            launcher,
            _spool: spool,
        };
        (node.output()?.read_exact(&mut [0])).context("a node's ranks did not start")?;
        Ok(node)
    }

    fn check_log(&self) -> Result<()> {
        #[derive(Deserialize)]
        struct Ranks {
            ranks: Vec<Rank>,
        }
        #[derive(Deserialize)]
        struct Rank {
            calls: u64,
        }

        let report = Report::of_whole_log(self.harness)?;
        for file in report.files_in(self.files.path(), self.ranks)? {
            expect("events on a file", file.calls, RANK_EVENTS)?;
            expect("bytes for a file", file.bytes_written, RANK_WRITES)?;
        }
        let Ranks { ranks } = self.harness.json_of("report")?;
        expect("ranks", ranks.len() as u64, self.ranks)?;
        (ranks.iter()).try_for_each(|rank| expect("events of a rank", rank.calls, RANK_EVENTS))
    }
}

/// A node whose ranks wait to be ended.
struct Node {
    launcher: Child,
    _spool: TempDir,
}

impl Node {
    fn output(&mut self) -> Result<&mut impl Read> {
        self.launcher.stdout.as_mut().context("a node has no pipe")
    }

    /// Ends the ranks. The wall time runs from then until the sealer has gone; the CPU time and the
    /// memory are those of the sealer's whole life.
    fn finish(mut self) -> Result<Usage> {
        let status = self.launcher.wait()?;
        ensure!(status.success(), "a node ended with {status}");
        Ok(serde_json::from_reader(self.output()?)?)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it before its spool is removed.
        let _ = self.launcher.wait();
    }
}
