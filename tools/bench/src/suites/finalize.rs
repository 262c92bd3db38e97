//! How long after the start of `MPI_Finalize` a job's log is finished, against Darshan with DXT.

use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::{Harness, PROGRAMS, words};
use crate::peers::{DARSHAN_VARIABLE, Darshan, MPI_SETTINGS, darshan_settings};
use crate::recorded::{Report, expect};

/// Only a hang reaches it. In the foreground, an interrupt still reaches the job.
pub(super) const TIMEOUT: [&str; 4] = ["timeout", "--foreground", "--kill-after=10", "120"];

const WAYS: [(&str, &[&str]); 2] = [("default", &[]), ("--mpi-reduce", &["--mpi-reduce"])];

/// A third.
const SHARE_OF_DARSHAN: Target = Target::AtMost(0.333);

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let Some(mpi) = Mpi::find(harness)? else {
        println!("  MPI is absent: install Open MPI, with its mpicc");
        return Ok(());
    };
    let darshan = Darshan::find()?;
    if darshan.is_none() {
        println!("  Darshan is absent, so the target is not judged: set {DARSHAN_VARIABLE}");
    }
    for _ in 0..harness.size(3, 1) {
        for ranks in (1..=harness.size(5, 2)).map(|power| 1 << power) {
            let job = Job {
                harness,
                mpi: &mpi,
                ranks,
                rank_writes: harness.size(1_000_000, 100_000) / ranks,
            };
            measure(&job, darshan.as_ref(), figures)?;
        }
    }
    Ok(())
}

fn measure(job: &Job, darshan: Option<&Darshan>, figures: &mut Figures) -> Result<()> {
    let mut sample = |tool: &str, figure: &str, target, value| {
        let name = format!("{} ranks, {tool}: {figure}", job.ranks);
        figures.sample(name, target, value);
    };
    let untraced = job.run(&[], job.harness.data_folder()?.path())?;
    let mut runs = vec![("untraced", untraced, None)];
    if let Some(darshan) = darshan {
        let (ending, log_ms) = darshan.trace(job)?;
        runs.push(("Darshan DXT", ending, Some(log_ms)));
    }
    let darshan_ms = runs.last().and_then(|run| run.2);
    for (way, flags) in WAYS {
        let (ending, log_ms) = job.trace(flags)?;
        runs.push((way, ending, Some(log_ms)));
    }

    for (tool, ending, log_ms) in runs {
        sample(
            tool,
            "to the ranks' end, ms",
            Target::Unset,
            ending.ranks_ms,
        );
        sample(tool, "to mpiexec's end, ms", Target::Unset, ending.job_ms);
        let Some(log_ms) = log_ms else { continue };
        sample(tool, "to a finished log, ms", Target::Unset, log_ms);
        if WAYS.iter().any(|way| way.0 == tool) {
            let own_ms = log_ms - ending.ranks_ms;
            sample(tool, "of that, after the ranks, ms", Target::Unset, own_ms);
            if let Some(darshan_ms) = darshan_ms {
                let share = log_ms / darshan_ms;
                sample(tool, "to a log, over Darshan's", SHARE_OF_DARSHAN, share);
            }
        }
    }
    Ok(())
}

struct Mpi {
    launcher: String,
    program: PathBuf,
}

impl Mpi {
    /// Prefers Open MPI where several are installed: MPICH's ranks spin while they wait for a core.
    fn find(harness: &Harness) -> Result<Option<Self>> {
        for suffix in [".openmpi", ""] {
            let compiler = format!("mpicc{suffix}");
            if let Some(program) = harness.compile_with(&compiler, &[], PROGRAMS, "mpi_writes")? {
                let launcher = format!("mpiexec{suffix}");
                return Ok(Some(Self { launcher, program }));
            }
        }
        Ok(None)
    }
}

struct Job<'a> {
    harness: &'a Harness,
    mpi: &'a Mpi,
    ranks: u64,
    rank_writes: u64,
}

/// Durations count from the first rank's entry into `MPI_Finalize`.
struct Ending {
    entered_unix_ns: i64,
    /// Until the last rank has left it, with nothing more to do than exit.
    ranks_ms: f64,
    /// Until the launcher has ended.
    job_ms: f64,
}

impl Ending {
    /// Both tools finish a log by renaming it, which the kernel stamps to within one tick.
    fn log_ms(&self, log: &Path) -> Result<f64> {
        let file = log.metadata().context("the job left no log")?;
        let renamed = file.ctime() * 1_000_000_000 + file.ctime_nsec();
        Ok((renamed - self.entered_unix_ns) as f64 / 1e6)
    }
}

impl Job<'_> {
    /// Runs each rank as the last arguments of `wrapper`, with its file in `folder`.
    fn run(&self, wrapper: &[OsString], folder: &Path) -> Result<Ending> {
        #[derive(Deserialize)]
        struct Rank {
            entered_unix_ns: i64,
            left_unix_ns: i64,
        }

        let mut command = Command::new("env");
        command.args(MPI_SETTINGS).args(TIMEOUT);
        command.args([&self.mpi.launcher, "-n", &self.ranks.to_string()]);
        command.args(wrapper).arg(&self.mpi.program);
        command.arg(folder).arg(self.rank_writes.to_string());
        let output = self.harness.measure(&command)?.output;
        let ended = UNIX_EPOCH.elapsed()?.as_nanos() as i64;

        let ranks = serde_json::Deserializer::from_slice(&output).into_iter();
        let ranks: Vec<Rank> = ranks.collect::<Result<_, _>>()?;
        let entered = ranks.iter().map(|rank| rank.entered_unix_ns).min();
        let left = ranks.iter().map(|rank| rank.left_unix_ns).max();
        match entered.zip(left) {
            Some((entered, left)) if ranks.len() as u64 == self.ranks => Ok(Ending {
                entered_unix_ns: entered,
                ranks_ms: (left - entered) as f64 / 1e6,
                job_ms: (ended - entered) as f64 / 1e6,
            }),
            _ => bail!("{} of {} ranks gave their times", ranks.len(), self.ranks),
        }
    }

    /// Runs each rank under `wakeline run`, and also gives the time to the log.
    fn trace(&self, flags: &[&str]) -> Result<(Ending, f64)> {
        let (log, folder) = (self.harness.fresh_log()?, self.harness.data_folder()?);
        let mut run = self.harness.reading(&["run", "-o"]);
        run.args(flags).arg("--");

        let ending = self.run(
            &Vec::from_iter(words(&run).map(OsString::from)),
            folder.path(),
        )?;
        let log_ms = ending.log_ms(&log)?;

        let report = Report::of_whole_log(self.harness)?;
        for file in report.files_in(folder.path(), self.ranks)? {
            expect("writes to a file", file.writes, self.rank_writes)?;
            expect("bytes for a file", file.bytes_written, self.rank_writes)?;
        }
        Ok((ending, log_ms))
    }
}

impl Darshan {
    /// Runs the job with DXT on, and also gives the time to the log, which goes beside Wakeline's.
    fn trace(&self, job: &Job) -> Result<(Ending, f64)> {
        let folder = job.harness.data_folder()?;
        let log = job.harness.log().with_extension("darshan");
        let settings = log.with_extension("conf");
        fs::write(
            &settings,
            darshan_settings(folder.path(), 1, Some(job.rank_writes)),
        )?;
        let mut wrapper = vec![OsString::from("env")];
        for (name, path) in [
            ("LD_PRELOAD=", &self.library),
            ("DARSHAN_CONFIG_PATH=", &settings),
            ("DARSHAN_LOGFILE=", &log),
        ] {
            wrapper.push(OsString::from_iter([name.as_ref(), path.as_os_str()]));
        }
        let ending = job.run(&wrapper, folder.path())?;
        let log_ms = ending.log_ms(&log)?;

        let writes = self.writes_in(&log, folder.path())?;
        expect("writes by DXT", writes, job.ranks * job.rank_writes)?;
        fs::remove_file(log)?;
        Ok((ending, log_ms))
    }

    /// Counts the write segments that Darshan's own parser lists for the files in `folder`.
    fn writes_in(&self, log: &Path, folder: &Path) -> Result<u64> {
        let mut command = Command::new(&self.dxt_parser);
        let mut parser = command.arg(log).stdout(Stdio::piped()).spawn()?;
        let output = parser.stdout.take().context("the parser has no pipe")?;
        let (mut is_inside, mut writes) = (false, 0);
        for line in BufReader::new(output).lines().map_while(Result::ok) {
            if line.starts_with(" X_POSIX") {
                writes += u64::from(is_inside && line.contains(" write "));
            } else if let Some((_, path)) = line.split_once("file_name: ") {
                is_inside = Path::new(path).starts_with(folder);
            }
        }
        ensure!(parser.wait()?.success(), "{command:?} failed");
        Ok(writes)
    }
}
