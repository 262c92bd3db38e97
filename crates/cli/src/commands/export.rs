//! `wakeline export`.

mod destination;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use wakeline_export::{Exported, Request};

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::{self, Outcome};
use destination::Destination;

const EXAMPLES: &str = "\
Examples:
  wakeline export job.wake --to darshan -o job.darshan
  wakeline export job.wake --to darshan -o results.darshan --path results/ --since 10s";

/// Write a log in another tool's format
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The log to read; - is standard input
    input: PathBuf,
    /// The format to write
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Format,
    /// The file to write; - is standard output. A file already there moves to PATH.backup-N
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Leave out call stacks, and with them the names of functions and source files
    #[arg(long)]
    no_stacks: bool,
    #[command(flatten)]
    strictness: Strictness,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A Darshan 3.41 log, for darshan-parser, PyDarshan and Drishti
    Darshan,
}

impl Format {
    fn write(self, request: &Request, input: &Path, file: &File) -> io::Result<Exported> {
        let mut out = BufWriter::new(file);
        let exported = match self {
            Self::Darshan => {
                wakeline_export::darshan::export(request, owner(input, file)?, &mut out)
            }
        }?;
        out.flush()?;
        Ok(exported)
    }
}

/// A log does not say who ran its job. That user made it, or else is the one exporting it.
fn owner(input: &Path, output: &File) -> io::Result<u32> {
    Ok(input.metadata().or_else(|_| output.metadata())?.uid())
}

pub fn run(args: Args) -> Outcome {
    let filter = args.filter.into_filter()?;
    let destination = Destination::new(&args.output, &args.input)?;
    let input = inputs::open(&args.input)?;
    inputs::warn_if_lacking(&input, wakeline_model::View::Events);

    let progress = inputs::reading(&input);
    let request = Request {
        source: input.source(),
        filter: &filter,
        stacks: !args.no_stacks,
        scratch: destination.folder(),
        progress: &|events| progress.advance(events),
    };
    let exported = args.to.write(&request, &args.input, destination.draft());
    drop(progress);
    let exported = exported.map_err(|error| destination.failure(&error))?;

    // Few formats have a place for gaps, so all of them are warnings.
    inputs::warn_of(&exported.gaps, &[&args.input]);
    exported.notices.iter().for_each(messages::warn);
    if exported.records == 0 && filter.is_set() {
        messages::warn("nothing matches the filter; loosen it to export what was recorded");
    } else if exported.records == 0 {
        messages::warn("the log holds nothing that this format can take");
    }
    let code = args.strictness.outcome(Ok(()), &exported.gaps)?;
    destination.publish()?;
    Ok(code)
}
