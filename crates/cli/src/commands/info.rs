//! `wakeline info`.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use wakeline_input::SectionTotal;
use wakeline_report::{FileFacts, SectionFacts, write_info, write_info_json};
use wakeline_summary::Inventory;

use crate::inputs::{self, Strictness};
use crate::memory_traces;
use crate::messages::Outcome;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  wakeline info job.wake
  wakeline info job.wake --json | jq .whole
  wakeline info drmemtrace.app.1234.0001.dir";

/// Say what a log or a memory trace is, what it holds, and whether it is whole
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The log or memory trace to check; - is standard input
    input: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    strictness: Strictness,
}

pub fn run(args: Args) -> Outcome {
    if wakeline_sim_trace::is_trace(&args.input) {
        return memory_traces::info(&args.input, args.json, &args.strictness);
    }
    let input = inputs::open(&args.input)?;
    let progress = inputs::reading(&input);
    let mut inventory = Inventory::take(input.source(), &|events| progress.advance(events));
    inventory.add_gaps(input.verify());
    drop(progress);

    let damage = || inventory.gaps.iter().filter(|row| inputs::is_damage(row));
    let file = FileFacts {
        path: args.input.as_os_str().as_bytes().to_vec(),
        format: input.format().to_owned(),
        format_version: input.format_version(),
        version_name: input.version_name(),
        size_bytes: input.size_bytes(),
        whole: input.is_whole() && damage().next().is_none(),
        sections: input.sections().into_iter().map(section_facts).collect(),
    };
    let written = output::print(|out| {
        if args.json {
            write_info_json(out, &file, &inventory)
        } else {
            write_info(out, &file, &inventory, output::text_style(usize::MAX))
        }
    });
    inputs::warn_of(damage(), &[args.input]);
    args.strictness.outcome(written, &inventory.gaps)
}

fn section_facts(total: SectionTotal) -> SectionFacts {
    SectionFacts {
        kind: total.kind,
        count: total.count,
        size_bytes: total.stored_bytes,
    }
}
