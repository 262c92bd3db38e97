//! `wakeline jobs`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use wakeline_input::{Input, LogWalk};
use wakeline_job::file_named;
use wakeline_report::{JobsFormat, JobsWriter, units};
use wakeline_summary::{Filter, JobRow};

use crate::messages::{self, Failure, Outcome};
use crate::output;
use crate::progress::Progress;

const EXAMPLES: &str = "\
Examples:
  wakeline jobs /var/log/darshan/2026/3
  wakeline jobs logs/ --csv > jobs.csv
  wakeline jobs logs/ --json | jq '.jobs[] | select(.io_share > 0.5) | .input'";

/// So many rows are held, to be written in order.
const BATCH: usize = 1024;
/// Each thread holds one log, so this bounds memory on machines with many cores.
const MAX_THREADS: usize = 32;

/// List many logs, one row each: the job, its share in I/O, its bandwidth and its first finding
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Wakeline or Darshan logs, or folders to search for them; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print one JSON object, with the rows in `jobs`
    #[arg(long)]
    json: bool,
    /// Print CSV, with a header
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

/// A log, or a folder that cannot be listed.
type Found = Result<PathBuf, wakeline_input::Error>;

pub fn run(args: Args) -> Outcome {
    // A name that leads nowhere is a mistake, and no damaged log.
    for path in args.inputs.iter().filter(|it| !file_named(it).exists()) {
        wakeline_input::open(path).map_err(Failure::new)?;
    }
    let mut found = args.inputs.iter().flat_map(|it| logs_of(it)).peekable();
    if found.peek().is_none() {
        return Err(Failure::new(format_args!(
            "there is no Darshan or Wakeline log beneath {:?}; links to folders are not followed, \
             so name the folder that holds the logs",
            args.inputs[0]
        )));
    }
    let format = match (args.json, args.csv) {
        (true, _) => JobsFormat::Json,
        (_, true) => JobsFormat::Csv,
        _ => JobsFormat::Text(output::text_style(usize::MAX)),
    };
    let mut damaged = 0;
    let written = output::print(|out| {
        let progress = Progress::new("Logs", 0).only_if(output::is_file());
        let mut writer = JobsWriter::begin(out, format)?;
        while found.peek().is_some() {
            for row in rows(&Vec::from_iter(found.by_ref().take(BATCH)), &progress) {
                damaged += u64::from(row.damage().is_some());
                writer.write(&row)?;
            }
        }
        writer.end()
    });
    written.map_err(Failure::writing)?;
    if damaged > 0 {
        let logs = units::counted(damaged, "log");
        messages::warn(format_args!(
            "{logs} could not be read in full; each row says why"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn logs_of(argument: &Path) -> impl Iterator<Item = Found> {
    let own = (!file_named(argument).is_dir()).then(|| Ok(argument.to_owned()));
    let beneath = LogWalk::new(file_named(argument)).map(|found| Ok(found?.0));
    own.into_iter().chain(beneath)
}

/// The threads are not rayon's: one of those that waits within a large log would begin another.
fn rows(batch: &[Found], progress: &Progress) -> impl Iterator<Item = JobRow> + use<> {
    let rows = Vec::from_iter(batch.iter().map(|_| OnceLock::new()));
    let next = AtomicUsize::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for number in numbers.take_while(|number| *number < batch.len()) {
            rows[number].get_or_init(|| row(&batch[number]));
            progress.advance(1);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..rayon::current_num_threads()
            .min(MAX_THREADS)
            .min(batch.len())
        {
            // Where no more threads are allowed, the others do the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    rows.into_iter().filter_map(|row| row.into_inner()?)
}

fn row(found: &Found) -> Option<JobRow> {
    let (path, input) = match found {
        Ok(path) => {
            let opened = wakeline_input::open(file_named(path));
            (&**path, opened.unwrap_or_else(|it| Input::unreadable(&it)))
        }
        Err(error) => (error.path(), Input::unreadable(error)),
    };
    let filter = Filter::default();
    let mut summarizer = wakeline_findings::summarizer(&filter);
    summarizer.add(path.as_os_str().as_bytes(), input.source(), &|_| {});
    JobRow::of(summarizer.finish())
}
