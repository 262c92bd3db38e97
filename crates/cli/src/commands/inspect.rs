//! `wakeline inspect`.

mod counters;
mod scopes;
mod table;
mod tasks;
mod tensors;

use std::io;
use std::path::PathBuf;

use wakeline_input::Input;
use wakeline_instrumentation::Completeness;
use wakeline_model::View;
use wakeline_report::{TextStyle, write_file_setups, write_layers, write_objects};
use wakeline_summary::{Filter, HintRow, LayerRow, ObjectRow, StripeRow, ViewRow};

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::{Failure, Outcome};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  wakeline inspect objects job.wake --csv
  wakeline inspect counters job.wake
  wakeline inspect tasks job.wake --dot --reduce | dot -Tsvg > tasks.svg
  wakeline inspect tensors job.wake --first-nan
  wakeline inspect scopes job.wake --json";

/// Show one table: layers, datasets, hints or stripes, or what a program's collectors recorded
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    topic: Topic,
}

#[derive(clap::Subcommand)]
enum Topic {
    /// Calls, bytes, time and rate of each layer, from HDF5 or netCDF down to POSIX
    #[command(after_help = table::examples("layers"))]
    Layers(table::Args),
    /// Each dataset or variable, with its shape, chunks, filters and commonest selection
    #[command(after_help = table::examples("objects"))]
    Objects(table::Args),
    /// Each file's MPI-IO hints, as given and as in effect
    #[command(after_help = table::examples("hints"))]
    Hints(table::Args),
    /// The shapes of each file's MPI-IO views
    #[command(after_help = table::examples("views"))]
    Views(table::Args),
    /// The stripes of each file on Lustre
    #[command(after_help = table::examples("stripes"))]
    Stripes(table::Args),
    Counters(counters::Args),
    Tasks(tasks::Args),
    Tensors(tensors::Args),
    Scopes(scopes::Args),
}

pub fn run(args: Args) -> Outcome {
    match args.topic {
        Topic::Layers(args) => table::run::<LayerRow>(args, write_layers),
        Topic::Objects(args) => table::run::<ObjectRow>(args, write_objects),
        Topic::Hints(args) => table::run::<HintRow>(args, write_file_setups),
        Topic::Views(args) => table::run::<ViewRow>(args, write_file_setups),
        Topic::Stripes(args) => table::run::<StripeRow>(args, write_file_setups),
        Topic::Counters(args) => counters::run(args),
        Topic::Tasks(args) => tasks::run(args),
        Topic::Tensors(args) => tensors::run(args),
        Topic::Scopes(args) => scopes::run(args),
    }
}

#[derive(clap::Args)]
struct Common {
    /// The log to read; - is standard input
    input: PathBuf,
    /// Print one JSON object, with every row
    #[arg(long)]
    json: bool,
    /// Show at most N rows of each table in the text
    #[arg(long, value_name = "N", default_value = "50", value_parser = super::report::parse_top)]
    top: usize,
    #[command(flatten)]
    strictness: Strictness,
    #[command(flatten)]
    filter: FilterArgs,
}

/// An opened input, and how to show it.
struct Inspection {
    path: PathBuf,
    input: Input,
    filter: Filter,
    json: bool,
    style: TextStyle,
    strictness: Strictness,
}

impl Common {
    fn open(self) -> Result<Inspection, Failure> {
        let filter = self.filter.into_filter()?;
        if !filter.paths.is_empty() {
            return Err(Failure::usage(
                "--path chooses among files, and the collectors record none; leave it out",
            ));
        }
        let input = inputs::open(&self.input)?;
        inputs::warn_if_lacking(&input, View::Spans);
        Ok(Inspection {
            input,
            path: self.input,
            filter,
            json: self.json,
            style: output::text_style(self.top),
            strictness: self.strictness,
        })
    }
}

impl Inspection {
    /// Ends the command. If the output had no place for gaps, all of them are warnings.
    fn finish(&self, written: io::Result<()>, of: &Completeness, shows_gaps: bool) -> Outcome {
        let gaps = of.gaps.iter();
        let unseen = gaps.filter(|row| !shows_gaps || inputs::is_damage(row));
        inputs::warn_of(unseen, &[&self.path]);
        self.strictness.outcome(written, &of.gaps)
    }
}
