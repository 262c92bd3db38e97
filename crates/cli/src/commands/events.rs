//! `wakeline events`.

use std::path::PathBuf;

use wakeline_model::View;
use wakeline_report::{EventFormat, EventWriter};
use wakeline_summary::{SpanOrder, TimeOrder};

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::{self, Outcome};
use crate::output;
use crate::ownership_args::OwnershipArgs;

const EXAMPLES: &str = "\
Examples:
  wakeline events job.wake --path results/ --stacks
  wakeline events job.wake --format jsonl | jq 'select(.errno > 0)'
  wakeline events job.wake --format csv --until 200ms > start.csv";

/// List every recorded call and span, in time order
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The log to read; - is standard input
    input: PathBuf,
    /// How to print each call
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Print each call's whole stack, innermost frame first
    #[arg(long)]
    stacks: bool,
    #[command(flatten)]
    strictness: Strictness,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    ownership: OwnershipArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Jsonl,
    Csv,
}

pub fn run(args: Args) -> Outcome {
    let filter = args.filter.into_filter()?;
    let format = match args.format {
        Format::Text => EventFormat::Text,
        Format::Jsonl => EventFormat::JsonLines,
        Format::Csv => EventFormat::Csv,
    };
    let input = args.ownership.apply(inputs::open(&args.input)?)?;
    let source = input.source();

    let progress = inputs::reading(&input).only_if(output::is_file());
    let advance = |events| progress.advance(events);
    let mut events = TimeOrder::new(source, &filter, &advance);
    let mut spans = SpanOrder::new(source, &filter);
    let mut is_empty = true;
    let written = output::print(|out| {
        let mut writer = EventWriter::new(out, source.catalog(), format, args.stacks)?;
        let mut spans = spans.by_ref().peekable();
        is_empty = spans.peek().is_none();
        while let Some(event) = events.peek() {
            is_empty = false;
            while let Some(span) = spans
                .peek()
                .filter(|it| it.clock.is_none() && it.start_ns <= event.start_ns)
            {
                writer.write_span(span)?;
                spans.next();
            }
            writer.write(event)?;
            events.advance();
        }
        spans.try_for_each(|span| writer.write_span(&span))?;
        writer.finish()
    });
    let gaps = events.gaps_with(&spans);
    drop(progress);

    let has_records = !source.blocks().is_empty()
        || (source.record_blocks().iter()).any(|it| it.kind != wakeline_model::RecordKind::Time);
    if let Some(why) = source.lacks(View::Events) {
        messages::warn(why);
    } else if is_empty && filter.is_set() && has_records {
        messages::warn("no event matches the filter; loosen it to see what was recorded");
    } else if is_empty {
        messages::warn("the log holds no events that can be read");
    } else if args.stacks && !source.catalog().run.stacks {
        let why = "stacks were not recorded; trace again without --no-stacks";
        messages::warn(source.lacks(View::Sites).unwrap_or(why));
    }
    // A list of events has no place for gaps, so all of them are warnings.
    inputs::warn_of(&gaps, &[args.input]);
    args.strictness.outcome(written, &gaps)
}
