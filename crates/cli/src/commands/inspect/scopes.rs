//! `wakeline inspect scopes`.

use wakeline_instrumentation::ScopeTable;
use wakeline_report::{write_scopes, write_scopes_json};

use super::Common;
use crate::messages::Outcome;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  wakeline inspect scopes job.wake --rank 0
  wakeline inspect scopes job.wake --json | jq '.scopes[].gauges[] | select(.utilization > 0.9)'";

/// Entries, time and the gauges' high-water marks for each nested scope
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Outcome {
    let inspection = args.common.open()?;
    let source = inspection.input.source();
    let table = ScopeTable::of(source, &inspection.filter);
    let written = output::print(|out| match inspection.json {
        true => write_scopes_json(out, source.catalog(), &table),
        false => write_scopes(out, &table, inspection.style),
    });
    inspection.finish(written, &table.completeness, true)
}
