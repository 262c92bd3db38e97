//! `wakeline inspect counters`.

use wakeline_instrumentation::CounterTable;
use wakeline_report::{
    describe_counter_notice, write_counters, write_counters_csv, write_counters_json,
};

use super::Common;
use crate::messages::{self, Outcome};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  WAKELINE_COUNTER_SPANS='solve*' wakeline run -o job.wake -- ./app
  wakeline inspect counters job.wake
  wakeline inspect counters job.wake --by-thread --csv > counters.csv";

/// Performance counters for each span, with IPC and miss rates
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print CSV, with every row
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Give each thread its own rows
    #[arg(long)]
    by_thread: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Outcome {
    let inspection = args.common.open()?;
    let source = inspection.input.source();
    let table = match args.by_thread {
        true => CounterTable::by_thread(source, &inspection.filter),
        false => CounterTable::of(source, &inspection.filter),
    };
    let written = output::print(|out| match (args.csv, inspection.json) {
        (true, _) => write_counters_csv(out, source.catalog(), &table),
        (_, true) => write_counters_json(out, source.catalog(), &table),
        _ => write_counters(out, source.catalog(), &table, inspection.style),
    });
    if args.csv {
        if table.rows.is_empty() {
            messages::warn("there are no counter readings to show; leave out --csv to see why");
        }
        for notice in &table.notices {
            let lead = if notice.absent { "absent: " } else { "" };
            messages::warn(format_args!("{lead}{}", describe_counter_notice(notice)));
        }
    }
    inspection.finish(written, &table.completeness, !args.csv)
}
