//! Memory traces, which `info` and `sim` read and no other command does.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use wakeline_model::Gap;
use wakeline_report::simulation::{
    StreamFacts, TraceCounts, TraceFacts, write_trace_info, write_trace_info_json,
};
use wakeline_sim_trace::{Census, Counts, Error, Trace};
use wakeline_summary::GapRow;

use crate::inputs::Strictness;
use crate::messages::{self, Failure, Outcome};
use crate::output;
use crate::progress::Progress;

/// What to say if an input that could not be opened as a log is a memory trace.
pub fn misplaced(path: &Path) -> Option<Failure> {
    wakeline_sim_trace::is_trace(path).then(|| {
        Failure::new(format_args!(
            "{path:?} is a memory trace, not a log of I/O; name it to `wakeline sim` or `wakeline info`"
        ))
    })
}

pub fn damage_gap(error: &Error) -> Gap {
    Gap::new("damaged", error.to_string())
}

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

    let facts = facts(&trace, &census);
    let written = output::print(|out| match json {
        true => write_trace_info_json(out, &facts),
        false => write_trace_info(out, &facts, output::text_style(usize::MAX)),
    });
    conclude(written, facts.gaps, strictness)
}

fn facts(trace: &Trace, census: &Census) -> TraceFacts {
    let header = trace.header();
    let files: BTreeSet<_> = trace.streams().iter().map(|stream| stream.path()).collect();
    let streams = trace
        .streams()
        .iter()
        .zip(&census.streams)
        .map(|(stream, total)| StreamFacts {
            file: stream
                .path()
                .file_name()
                .unwrap_or_default()
                .as_bytes()
                .to_vec(),
            pid: stream.process(),
            tid: stream.thread(),
            counts: counts(total),
        });
    TraceFacts {
        path: trace.path().as_os_str().as_bytes().to_vec(),
        format: header.format.name(),
        format_version: header.version,
        container: header.container.name(),
        size_bytes: files
            .iter()
            .filter_map(|file| Some(file.metadata().ok()?.len()))
            .sum(),
        architecture: header.architecture.map(|it| it.name()),
        encodings: header.encodings.map(|it| it.name()),
        filtered: header.filtered,
        core_sharded: header.core_sharded,
        cache_only_reason: wakeline_sim_driver::why_cache_only(header),
        threads: census.threads,
        counts: counts(&census.total),
        streams: streams.collect(),
        gaps: trace
            .unreadable()
            .iter()
            .chain(&census.damage)
            .map(damage_gap)
            .collect(),
    }
}

fn counts(counts: &Counts) -> TraceCounts {
    TraceCounts {
        instructions: counts.instructions,
        repeats: counts.repeats,
        branches: counts.branches,
        loads: counts.loads,
        stores: counts.stores,
        prefetches: counts.prefetches,
    }
}
