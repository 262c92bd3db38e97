//! `wakeline export`.

mod destination;
mod folder;

use std::io::{BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use wakeline_export::{FORMATS, FileWriter, FolderWriter, Format, Request, Writer};
use wakeline_summary::Measure;

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::{self, Failure, Outcome};
use crate::ownership_args::OwnershipArgs;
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
    #[arg(long, value_parser = formats(), value_name = "FORMAT")]
    to: &'static Format,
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
    #[command(flatten)]
    ownership: OwnershipArgs,
}

fn formats() -> impl TypedValueParser<Value = &'static Format> {
    let values = FORMATS
        .iter()
        .map(|it| PossibleValue::new(it.name).help(it.about));
    let find = |name: String| {
        FORMATS
            .iter()
            .find(|it| it.name == name)
            .ok_or("no such format")
    };
    PossibleValuesParser::new(values).try_map(find)
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Weight {
    Time,
    Calls,
    Bytes,
}

/// Where an export is drafted.
enum Draft<'a> {
    File(Destination<'a>, FileWriter),
    Folder(Folder<'a>, FolderWriter),
}

pub fn run(mut args: Args) -> Outcome {
    let filter = std::mem::take(&mut args.filter).into_filter()?;
    if args.weight.is_some() && args.to.name != "folded" {
        return Err(Failure::usage(
            "--weight is only for --to folded; the other formats hold every measure",
        ));
    }
    let draft = match args.to.writer {
        Writer::Folder(write) => Draft::Folder(Folder::new(&args.output)?, write),
        Writer::File(write) => Draft::File(Destination::new(&args.output, &args.input)?, write),
    };
    let input = args.ownership.apply(inputs::open(&args.input)?)?;
    inputs::warn_if_lacking(&input, wakeline_model::View::Events);

    let progress = inputs::reading(&input);
    let request = Request {
        source: input.source(),
        filter: &filter,
        stacks: !args.no_stacks,
        weight: match args.weight {
            Some(Weight::Calls) => Measure::Calls,
            Some(Weight::Bytes) => Measure::Bytes,
            Some(Weight::Time) | None => Measure::Time,
        },
        // A log does not say who ran its job. That user made it.
        uid: args.input.metadata().ok().map(|it| it.uid()),
        scratch: match &draft {
            Draft::File(file, _) => file.folder(),
            Draft::Folder(folder, _) => folder.draft(),
        },
        progress: &|events| progress.advance(events),
    };
    let exported = match &draft {
        Draft::File(file, write) => {
            let mut out = BufWriter::with_capacity(64 << 10, file.draft());
            let exported = write(&request, &mut out).and_then(|it| out.flush().map(|()| it));
            exported.map_err(|error| file.failure(&error))
        }
        Draft::Folder(folder, write) => {
            write(&request, folder.draft()).map_err(|error| folder.failure(&error))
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
        Draft::File(file, _) => file.publish()?,
        Draft::Folder(folder, _) => folder.publish()?,
    }
    Ok(code)
}
