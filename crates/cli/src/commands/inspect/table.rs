//! `wakeline inspect layers`, `objects`, `hints`, `views` and `stripes`.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use wakeline_report::{TableRow, TextStyle, write_table_csv, write_table_json};
use wakeline_summary::{Summarizer, Summary};

use super::Common;
use crate::messages::Outcome;
use crate::{inputs, output};

pub fn examples(table: &str) -> String {
    format!(
        "Examples:
  wakeline inspect {table} job.wake
  wakeline inspect {table} job.wake --path '*.h5' --csv > {table}.csv
  wakeline inspect {table} job.wake --json | jq '.{table}[0]'"
    )
}

#[derive(clap::Args)]
pub struct Args {
    /// Print CSV, with every row
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run<R: TableRow>(
    Args { csv, common }: Args,
    write_text: fn(&mut dyn Write, &Summary, TextStyle) -> io::Result<()>,
) -> Outcome {
    let filter = common.filter.into_filter()?;
    let input = inputs::open(&common.input)?;
    let summary = {
        let (mut summarizer, progress) = (Summarizer::new(&filter), inputs::reading(&input));
        let name = common.input.as_os_str().as_bytes();
        summarizer.add(name, input.source(), &|events| progress.advance(events));
        summarizer.finish()
    };
    let written = output::print(|out| match (csv, common.json) {
        (true, _) => write_table_csv::<R>(out, &summary),
        (_, true) => write_table_json::<R>(out, &summary),
        _ => write_text(out, &summary, output::text_style(common.top)),
    });
    let unseen = summary
        .gaps
        .iter()
        .filter(|row| csv || inputs::is_damage(row));
    inputs::warn_of(unseen, &[&common.input]);
    common.strictness.outcome(written, &summary.gaps)
}
