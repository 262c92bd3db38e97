//! `wakeline spans`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use wakeline_input::{TextOptions, VisitSpan};
use wakeline_instrumentation::{SpanOptions, SpanSummarizer, SpanSummary};
use wakeline_model::{Catalog, Gap, RecordKind, Span, View};
use wakeline_report::{describe_gap, write_spans, write_spans_json};
use wakeline_summary::GapRow;

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::{self, Failure, Outcome};
use crate::output;
use crate::progress::Progress;

const EXAMPLES: &str = "\
Examples:
  wakeline spans job.wake --tree
  WAKELINE_LOG=timing ./solver 2>&1 | wakeline spans -
  wakeline spans rank-*.log.gz --rounds --skip 2 --expect-ranks 8
  wakeline spans ci.log --json | jq '.spans[0]'";

/// More ranks than any machine has, and few enough to list.
const MAX_RANKS: i64 = 1 << 24;

/// Show the time of a program's spans, from Wakeline logs or from text logs with markers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("path", |path| path.hide(true)))]
pub struct Args {
    /// Logs to read, merged into one table; text may be gzipped; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Also show how the spans nest
    #[arg(long)]
    tree: bool,
    /// Also show each name's time by round and rank
    #[arg(long)]
    rounds: bool,
    /// Leave out the N lowest-numbered rounds, as warm-up
    #[arg(long, value_name = "N", default_value = "0")]
    skip: usize,
    /// Report each of the ranks 0 to N-1 that has no spans
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_RANKS))]
    expect_ranks: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    strictness: Strictness,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(args: Args) -> Outcome {
    let filter = args.filter.into_filter()?;
    if !filter.paths.is_empty() {
        return Err(Failure::usage(
            "spans have no path; leave out --path, or use `wakeline report`",
        ));
    }
    let options = SpanOptions {
        tree: args.tree,
        rounds: args.rounds,
        skip: args.skip,
        expect_ranks: args.expect_ranks,
    };
    let mut summarizer = SpanSummarizer::new(&filter, options);
    let mut blanks = Vec::new();
    for path in &args.inputs {
        blanks.extend(add(&mut summarizer, path)?);
    }
    if blanks.len() == args.inputs.len() {
        let last = blanks.pop();
        for blank in blanks {
            blank.report();
        }
        return Err(last.expect("an input is required"));
    }
    let summary = summarizer.finish();

    let written = output::print(|out| {
        if args.json {
            write_spans_json(out, &summary)
        } else {
            write_spans(out, &summary, output::text_style(usize::MAX))
        }
    });
    warn_of_no_spans(&summary, options);
    warn_of_gaps(&summary, &args.inputs);
    args.strictness.outcome(written, &summary.gaps)
}

/// An input that is empty or has no markers is only a gap, and gives the failure that it would be
/// alone: one rank's log may well be blank.
fn add(summarizer: &mut SpanSummarizer<'_>, path: &Path) -> Result<Option<Failure>, Failure> {
    let name = path.as_os_str().as_bytes();
    let mut is_blank = false;
    let opened = inputs::open_by(path, |path| {
        let size_bytes = path.metadata().map_or(0, |file| file.len());
        let progress = Progress::new("Reading", size_bytes).only_if(size_bytes > 0);
        let can_stream = summarizer.can_stream();
        let mut visit = |catalog: &Catalog, span: &Span| summarizer.stream(catalog, span);
        let text = TextOptions {
            progress: Some(&|bytes| progress.advance(bytes)),
            visit: can_stream.then_some(&mut visit as VisitSpan<'_>),
        };
        wakeline_input::open_with(path, text).inspect_err(|error| is_blank = error.is_blank())
    });
    let input = match opened {
        Ok(input) => input,
        Err(failure) if is_blank => {
            let detail = "It has no [STRACE] span markers; check that it is the right log.";
            summarizer.add_unread(name, Gap::new("no_markers", detail));
            return Ok(Some(failure));
        }
        Err(failure) => return Err(failure),
    };
    inputs::warn_if_lacking(&input, View::Spans);
    let blocks = input.source().record_blocks().iter();
    let blocks = blocks.filter(|block| block.kind == RecordKind::Span);
    let spans = blocks.fold(0, |sum, block| block.records.saturating_add(sum));
    let progress = Progress::new("Summing", spans);
    summarizer.add(name, input.source(), &|spans| progress.advance(spans));
    Ok(None)
}

fn warn_of_no_spans(summary: &SpanSummary, options: SpanOptions) {
    if summary.spans.is_empty() && summary.left_out > 0 {
        messages::warn("no span is left; loosen the filter, or skip fewer rounds");
    } else if summary.spans.is_empty() && summary.accounting.total_dropped() == 0 {
        messages::warn("the log holds no spans; a program makes them with Wakeline's SDK");
    } else if options.skip > 0 && summary.skipped_rounds.is_empty() {
        messages::warn("no span belongs to a round, so --skip left nothing out");
    }
}

fn warn_of_gaps(summary: &SpanSummary, paths: &[PathBuf]) {
    let with = |reasons: &'static [&str]| {
        let has_reason = move |row: &&GapRow| reasons.contains(&row.gap.reason.as_str());
        summary.gaps.iter().filter(has_reason)
    };
    match with(&["torn"]).count() {
        0 | 1 => inputs::warn_of(with(&["torn"]), paths),
        count => messages::warn(format_args!(
            "{} torn records in {count} inputs are left out; the gaps say where",
            summary.dropped("torn")
        )),
    }
    let of_inputs = with(&["damaged", "dropped", "no_markers", "other_version"]);
    inputs::warn_of(of_inputs, paths);
    with(&["missing_rank", "unexpected_rank"]).for_each(|row| messages::warn(describe_gap(row)));
}
