//! `wakeline inspect`.

mod counters;
mod scopes;
mod tasks;
mod tensors;

use std::io;
use std::path::PathBuf;

use wakeline_input::Input;
use wakeline_instrumentation::Completeness;
use wakeline_model::View;
use wakeline_report::TextStyle;
use wakeline_summary::Filter;

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::{Failure, Outcome};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  wakeline inspect counters job.wake
  wakeline inspect tasks job.wake --dot --reduce | dot -Tsvg > tasks.svg
  wakeline inspect tensors job.wake --first-nan
  wakeline inspect scopes job.wake --json";

/// Show the counters, tasks, tensors or scopes that a program recorded
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    collector: Collector,
}

#[derive(clap::Subcommand)]
enum Collector {
    Counters(counters::Args),
    Tasks(tasks::Args),
    Tensors(tensors::Args),
    Scopes(scopes::Args),
}

pub fn run(args: Args) -> Outcome {
    match args.collector {
        Collector::Counters(args) => counters::run(args),
        Collector::Tasks(args) => tasks::run(args),
        Collector::Tensors(args) => tensors::run(args),
        Collector::Scopes(args) => scopes::run(args),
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
