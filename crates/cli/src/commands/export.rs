//! `wakeline export`.

mod destination;
mod folder;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use wakeline_export::{Exported, Request, darshan, parquet, profile, timeline};
use wakeline_summary::Measure;

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::{self, Failure, Outcome};
use destination::Destination;
use folder::Folder;

const EXAMPLES: &str = "\
Examples:
  wakeline export job.wake --to darshan -o job.darshan
  wakeline export job.wake --to perfetto -o job.pftrace --since 10s --until 12s
  wakeline export job.wake --to folded --weight bytes -o - | flamegraph.pl > bytes.svg
  wakeline export job.wake --to parquet -o job.parquet";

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
    /// What folded stacks count [default: time, in nanoseconds]
    #[arg(long, value_enum, value_name = "MEASURE")]
    weight: Option<Weight>,
    #[command(flatten)]
    strictness: Strictness,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A Darshan 3.41 log, for darshan-parser, PyDarshan and Drishti
    Darshan,
    /// A protobuf timeline, for Perfetto
    Perfetto,
    /// The same timeline in Chrome's JSON format
    Chrome,
    /// A profile of calls, bytes and time, for pprof
    Pprof,
    /// Folded stacks, for flame graph tools
    Folded,
    /// A folder of Parquet tables: events, stacks, files and spans
    Parquet,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Weight {
    Time,
    Calls,
    Bytes,
}

/// Where an export is drafted.
enum Draft<'a> {
    File(Destination<'a>),
    Folder(Folder<'a>),
}

fn write_file(args: &Args, request: &Request, file: &File) -> io::Result<Exported> {
    let mut out = BufWriter::new(file);
    let measure = match args.weight {
        Some(Weight::Calls) => Measure::Calls,
        Some(Weight::Bytes) => Measure::Bytes,
        Some(Weight::Time) | None => Measure::Time,
    };
    let exported = match args.to {
        Format::Darshan => darshan::export(request, owner(&args.input, file)?, &mut out),
        Format::Perfetto => timeline::export_perfetto(request, &mut out),
        Format::Chrome => timeline::export_chrome(request, &mut out),
        Format::Pprof => profile::export_pprof(request, &mut out),
        Format::Folded => profile::export_folded(request, measure, &mut out),
        Format::Parquet => unreachable!("a data set is drafted in a folder"),
    }?;
    out.flush()?;
    Ok(exported)
}

/// A log does not say who ran its job. That user made it, or else is the one exporting it.
fn owner(input: &Path, output: &File) -> io::Result<u32> {
    Ok(input.metadata().or_else(|_| output.metadata())?.uid())
}

pub fn run(mut args: Args) -> Outcome {
    let filter = std::mem::take(&mut args.filter).into_filter()?;
    if args.weight.is_some() && args.to != Format::Folded {
        return Err(Failure::usage(
            "--weight is only for --to folded; the other formats hold every measure",
        ));
    }
    let draft = match args.to {
        Format::Parquet => Draft::Folder(Folder::new(&args.output)?),
        _ => Draft::File(Destination::new(&args.output, &args.input)?),
    };
    let input = inputs::open(&args.input)?;
    inputs::warn_if_lacking(&input, wakeline_model::View::Events);

    let progress = inputs::reading(&input);
    let request = Request {
        source: input.source(),
        filter: &filter,
        stacks: !args.no_stacks,
        scratch: match &draft {
            Draft::File(file) => file.folder(),
            Draft::Folder(folder) => folder.draft(),
        },
        progress: &|events| progress.advance(events),
    };
    let exported = match &draft {
        Draft::File(file) => {
            write_file(&args, &request, file.draft()).map_err(|error| file.failure(&error))
        }
        Draft::Folder(folder) => {
            parquet::export(&request, folder.draft()).map_err(|error| folder.failure(&error))
        }
    }?;
    drop(progress);

    // Few formats have a place for gaps, so all of them are warnings.
    inputs::warn_of(&exported.gaps, &[&args.input]);
    exported.notices.iter().for_each(messages::warn);
    if exported.records == 0 && filter.is_set() {
        messages::warn("nothing matches the filter; loosen it to export what was recorded");
    } else if exported.records == 0 {
        messages::warn("the log holds nothing that this format can take");
    }
    let code = args.strictness.outcome(Ok(()), &exported.gaps)?;
    match draft {
        Draft::File(file) => file.publish()?,
        Draft::Folder(folder) => folder.publish()?,
    }
    Ok(code)
}
