//! `wakeline darshan`.

use std::path::{Path, PathBuf};

use wakeline_darshan::text::{CounterOptions, PrintError, Printer};
use wakeline_darshan::trailer::Trailer;
use wakeline_report::escape;
use wakeline_summary::GapRow;

use crate::inputs::{self, Strictness};
use crate::messages::{self, Failure, Outcome};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  wakeline darshan counters job.darshan
  wakeline darshan dxt job.darshan";

const COUNTERS_EXAMPLES: &str = "\
Examples:
  wakeline darshan counters job.darshan | awk '$4 == \"POSIX_BYTES_WRITTEN\" { print $5, $6 }'
  wakeline darshan counters --total --perf job.darshan";

const DXT_EXAMPLES: &str = "\
Examples:
  wakeline darshan dxt job.darshan | awk '$1 == \"X_POSIX\" && $6 < 4096'
  wakeline darshan dxt --show-incomplete job.darshan > job.dxt
  wakeline darshan dxt --stacks exported.darshan";

/// Print a Darshan log as Darshan's own parsers do
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    text: Text,
}

#[derive(clap::Subcommand)]
enum Text {
    /// Print the counters of each record, as darshan-parser does
    #[command(after_help = COUNTERS_EXAMPLES)]
    Counters {
        #[command(flatten)]
        parts: Parts,
        #[command(flatten)]
        common: Common,
    },
    /// Print each traced read and write, as darshan-dxt-parser does
    #[command(after_help = DXT_EXAMPLES)]
    Dxt {
        /// Print each call's stack below it, as comments; logs from `wakeline export` and from
        /// the stack-trace patch have them
        #[arg(long)]
        stacks: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Common {
    /// The Darshan log to read; - is standard input
    log: PathBuf,
    /// Print a module that ran out of memory, instead of stopping at it
    #[arg(long)]
    show_incomplete: bool,
    #[command(flatten)]
    strictness: Strictness,
}

#[derive(clap::Args)]
struct Parts {
    /// Print a row for each counter of each record (the default)
    #[arg(long)]
    base: bool,
    /// Print each counter over all of a module's records
    #[arg(long)]
    total: bool,
    /// Print the slowest rank's time, and the bandwidth that follows from it
    #[arg(long)]
    perf: bool,
    /// Print counts of files, by how they were used
    #[arg(long)]
    file: bool,
    /// Print all four, and imply --show-incomplete
    #[arg(long)]
    all: bool,
    /// Add rows for APXC, the routers of a Cray XC, which darshan-parser leaves out
    #[arg(long)]
    apxc: bool,
}

impl Parts {
    fn options(&self) -> CounterOptions {
        let mut options = CounterOptions::default();
        options.total = self.total || self.all;
        options.performance = self.perf || self.all;
        options.files = self.file || self.all;
        let is_default = !(self.total || self.perf || self.file);
        options.base = self.base || self.all || self.apxc || is_default;
        options.apxc = self.apxc;
        options
    }
}

pub fn run(args: Args) -> Outcome {
    match args.text {
        Text::Counters { parts, mut common } => {
            common.show_incomplete |= parts.all;
            print(&common, false, |printer, _| {
                printer.counters(parts.options())
            })
        }
        Text::Dxt { stacks, common } => print(&common, stacks, |printer, trailer| {
            printer.dxt_with_stacks(trailer)
        }),
    }
}

fn print(
    common: &Common,
    wants_stacks: bool,
    text: impl FnOnce(&mut Printer<'_>, Option<&Trailer>) -> Result<(), PrintError>,
) -> Outcome {
    let path: &Path = &common.log;
    let log = wakeline_input::open_darshan(wakeline_job::file_named(path)).map_err(Failure::new)?;
    let trailer = match wants_stacks {
        true => wakeline_input::darshan_trailer(&log),
        false => Ok(None),
    };
    if wants_stacks && trailer == Ok(None) {
        messages::warn("the log has no stacks; trace with `wakeline run`, and export that log");
    }
    let (mut damage, mut stopped) = (Vec::new(), None);
    let written = output::print(|out| {
        let printer = Printer::new(&log, out, escape::prose);
        let mut printer = printer.show_incomplete(common.show_incomplete);
        let printed = text(&mut printer, trailer.as_ref().ok().and_then(Option::as_ref));
        damage = printer.damage().to_vec();
        match printed {
            Err(PrintError::Output(error)) => return Err(error),
            other => stopped = other.err(),
        }
        Ok(())
    });
    let gaps = wakeline_input::darshan_gaps(&log, &damage).into_iter();
    let gaps = gaps.chain(trailer.err());
    let (input, count) = (0, 1);
    let mut gaps: Vec<_> = gaps.map(|gap| GapRow { gap, input, count }).collect();
    gaps.sort();
    // The text itself says which modules are incomplete.
    for row in gaps.iter().filter(|row| row.gap.reason != "dropped") {
        inputs::warn_of([row], &[path]);
    }
    match stopped {
        Some(cause) if written.is_ok() => Err(Failure::new(format_args!(
            "cannot print all of {path:?}: {cause}; add --show-incomplete to print what is there"
        ))),
        _ => common.strictness.outcome(written, &gaps),
    }
}
