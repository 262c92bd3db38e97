//! Memory traces, which `info` and `sim` read and no other command does.

use std::io;
use std::path::Path;

use wakeline_model::Gap;
use wakeline_sim_driver::report::{trace_gaps, write_trace_info, write_trace_info_json};
use wakeline_sim_trace::{Census, Trace};
use wakeline_summary::GapRow;

use crate::inputs::Strictness;
use crate::messages::{self, Failure, Outcome};
use crate::output;
use crate::progress::Progress;

/// Warns of each gap, and ends as `--strict` says.
pub fn conclude(written: io::Result<()>, gaps: Vec<Gap>, strictness: &Strictness) -> Outcome {
    gaps.iter().for_each(|gap| messages::warn(&gap.detail));
    let row = |gap| GapRow {
        gap,
        count: 1,
        input: 0,
    };
    strictness.outcome(written, &gaps.into_iter().map(row).collect::<Vec<_>>())
}

/// `wakeline info`, of a memory trace.
pub fn info(path: &Path, json: bool, strictness: &Strictness) -> Outcome {
    let trace = Trace::open(path).map_err(Failure::new)?;
    let progress = Progress::new("Reading instructions", 0);
    let census = Census::take(&trace, &|instructions| progress.advance(instructions));
    drop(progress);

    let written = output::print(|out| match json {
        true => write_trace_info_json(out, &trace, &census),
        false => write_trace_info(out, &trace, &census, output::text_style(usize::MAX)),
    });
    conclude(written, trace_gaps(&trace, &census), strictness)
}
