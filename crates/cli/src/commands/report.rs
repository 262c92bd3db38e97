//! `wakeline report`.

mod page;

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use wakeline_report::{write_report, write_report_json};

use crate::filter_args::FilterArgs;
use crate::inputs::{self, Strictness};
use crate::messages::Outcome;
use crate::ownership_args::OwnershipArgs;
use crate::{output, page_file};

const EXAMPLES: &str = "\
Examples:
  wakeline report job.wake
  wakeline report job.wake --path '*.h5' --since 1.5s --top 30
  wakeline report job.wake --html job.html
  wakeline report darshan-logs/
  wakeline report a.wake b.wake --json | jq '.sites[0]'";

/// Show the source lines, files and processes that took the I/O time
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Wakeline or Darshan logs, or folders of them, merged into one report; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print one JSON object, with every row
    #[arg(long)]
    json: bool,
    /// Write a page to explore, in one file that works offline, in place of the text
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Show at most N rows of each table in the text
    #[arg(long, value_name = "N", default_value = "10", value_parser = parse_top)]
    top: usize,
    #[command(flatten)]
    strictness: Strictness,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    ownership: OwnershipArgs,
}

pub fn parse_top(text: &str) -> Result<usize, &'static str> {
    let top = text.parse().ok().filter(|&top| top > 0);
    top.ok_or("expected a number of rows, 1 or more")
}

pub fn run(args: Args) -> Outcome {
    let invocation = page_file::invocation(&args.inputs, &args.filter, &args.ownership);
    let filter = args.filter.into_filter()?;
    let mut summarizer = wakeline_findings::summarizer(&filter);
    let members = wakeline_job::members(&args.inputs, &crate::messages::warn)?;
    let page = args
        .html
        .as_deref()
        .map(|path| page_file::claim(path, &members).map(|output| (output, path)))
        .transpose()?;
    let mut kept = Vec::new();
    for member in &members {
        let (path, input) = (
            &member.path,
            args.ownership.apply(inputs::open_member(member)?)?,
        );
        let progress = inputs::reading(&input);
        let name = path.as_os_str().as_bytes();
        summarizer.add(name, input.source(), &|events| progress.advance(events));
        kept.push(
            Some(input).filter(|input| page.is_some() && page::must_stay_open(member, input)),
        );
    }
    let summary = summarizer.finish();
    if let Some((output, path)) = page {
        let members = members.iter().zip(kept);
        page::write(
            output,
            path,
            &summary,
            (&filter, &invocation),
            &args.ownership.rules()?,
            members,
        )?;
    }

    let written = output::print(|out| {
        if args.json {
            write_report_json(out, &summary)
        } else if args.html.is_some() {
            Ok(())
        } else {
            write_report(out, &summary, output::text_style(args.top))
        }
    });
    let damage = summary.gaps.iter().filter(|row| inputs::is_damage(row));
    inputs::warn_of(damage, &members);
    args.strictness.outcome(written, &summary.gaps)
}
