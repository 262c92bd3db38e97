//! `wakeline diff`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use wakeline_model::Exit;
use wakeline_report::{describe_change, write_diff, write_diff_html, write_diff_json};
use wakeline_summary::{Breakdown, BreakdownBuilder, Diff, Filter, Measure, Summary};

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::{self, Failure, Outcome};
use crate::ownership_args::OwnershipArgs;
use crate::{output, page_file};

const EXAMPLES: &str = "\
Examples:
  wakeline diff before.wake after.wake
  wakeline diff before.wake after.wake --html change.html
  wakeline diff main.wake branch.wake --fail-over 5 --on calls,bytes
  wakeline diff a.wake b.wake --json | jq '.sites[] | select(.verdict == \"worse\")'";

/// Show what got better and worse between two runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The earlier log
    #[arg(value_name = "A")]
    before: PathBuf,
    /// The later log
    #[arg(value_name = "B")]
    after: PathBuf,
    /// Print one JSON object, with every row
    #[arg(long)]
    json: bool,
    /// Write a page with both runs side by side, in place of the text
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with 1 if B's total calls, bytes or time exceed A's by this much
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, allow_negative_numbers = true)]
    fail_over: Option<f64>,
    /// What --fail-over looks at [default: all three]
    #[arg(
        long,
        value_name = "MEASURE",
        requires = "fail_over",
        value_delimiter = ','
    )]
    on: Vec<On>,
    /// Show at most N rows of each table in the text
    #[arg(long, value_name = "N", default_value = "10", value_parser = super::report::parse_top)]
    top: usize,
    #[command(flatten)]
    strictness: Strictness,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    ownership: OwnershipArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum On {
    Calls,
    Bytes,
    Time,
}

impl On {
    fn measure(self) -> Measure {
        match self {
            Self::Calls => Measure::Calls,
            Self::Bytes => Measure::Bytes,
            Self::Time => Measure::Time,
        }
    }
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    let percent = number.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    percent.ok_or("expected a percentage of 0 or more, such as 10 or 2.5")
}

pub fn run(args: Args) -> Outcome {
    let paths = [&args.before, &args.after];
    let invocation = page_file::invocation(&paths, &args.filter, &args.ownership);
    let filter = args.filter.into_filter()?;
    let claim = |path| page_file::claim(path, &paths).map(|output| (output, path));
    let page = args.html.as_deref().map(claim).transpose()?;
    let read = |path| summarize(path, &filter, &args.ownership, page.is_some());
    let ((before, earlier), (after, later)) = (read(&args.before)?, read(&args.after)?);
    let diff = Diff::between(&before, &after);
    if let Some((output, path)) = page {
        page_file::publish(output, path, |out| {
            write_diff_html(out, &diff, [&earlier, &later], &invocation)
        })?;
    }
    let is_watched =
        |measure: &Measure| args.on.is_empty() || args.on.iter().any(|on| on.measure() == *measure);
    let exceeded = args.fail_over.map(|percent| {
        let watched = Measure::ALL.into_iter().filter(is_watched);
        watched
            .filter(|&measure| diff.totals().grew_by(measure, percent))
            .collect::<Vec<_>>()
    });

    let written = output::print(|out| {
        if args.json {
            write_diff_json(out, &diff, exceeded.as_deref())
        } else if args.html.is_some() {
            Ok(())
        } else {
            write_diff(out, &diff, output::text_style(args.top))
        }
    });
    let gaps = diff.gaps();
    inputs::warn_of(gaps.iter().filter(|row| inputs::is_damage(row)), &paths);
    if let Some((percent, exceeded)) = args.fail_over.zip(exceeded) {
        let describe = |&measure: &Measure| {
            format!(
                "{} {}",
                measure.name(),
                describe_change(&diff.totals(), measure)
            )
        };
        if !exceeded.is_empty() {
            let changes: Vec<_> = exceeded.iter().map(describe).collect();
            return Err(Failure::new(format_args!(
                "over the limit of {percent}%: {}",
                changes.join("; ")
            )));
        }
        let has_failed = |exit: Exit| matches!(exit, Exit::Code(1..) | Exit::Signal(_));
        if after.runs.iter().any(|row| has_failed(row.exit)) {
            messages::warn(
                "the later run's command failed, and an early end could hide growth; check its exit code",
            );
        }
        if !after.gaps.is_empty() {
            messages::warn(
                "the later log has gaps, which could hide growth; --strict fails on those",
            );
        } else if after.totals.calls == 0 {
            messages::warn(
                "the later log has no call to compare; check the command and the filters",
            );
        }
    }
    args.strictness.outcome(written, &gaps)
}

/// The breakdown is empty unless it is for a page.
fn summarize(
    path: &Path,
    filter: &Filter,
    ownership: &OwnershipArgs,
    is_for_page: bool,
) -> Result<(Summary, Breakdown), Failure> {
    let input = ownership.apply(inputs::open(path)?)?;
    let progress = inputs::reading(&input);
    let mut summarizer = wakeline_findings::summarizer(filter);
    summarizer.add(path.as_os_str().as_bytes(), input.source(), &|events| {
        progress.advance(events)
    });
    let summary = summarizer.finish();
    let breakdown = is_for_page.then(|| {
        drop(progress);
        let (mut builder, progress) = (
            BreakdownBuilder::new(&summary, filter),
            inputs::reading(&input),
        );
        builder.add(0, input.source(), &|events| progress.advance(events));
        builder.finish()
    });
    Ok((summary, breakdown.unwrap_or_default()))
}
