//! Folded stacks, as flame graph tools read them: `main;save;write 1234`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use wakeline_summary::Measure;

use super::{Step, sum_paths};
use crate::{Exported, Request};

/// Writes a line for each call path that has any of the request's weight. Time is in nanoseconds.
pub fn export_folded(request: &Request<'_>, mut out: impl Write) -> io::Result<Exported> {
    let (paths, exported) = sum_paths(request);
    let mut lines = BTreeMap::<String, u64>::new();
    for (path, cost) in paths {
        let weight = match request.weight {
            Measure::Time => cost.duration_ns,
            Measure::Calls => cost.calls,
            Measure::Bytes => cost.bytes(),
        };
        let frames: Vec<_> = path
            .steps(request.source.catalog())
            .iter()
            .rev()
            .map(frame)
            .collect();
        let sum = lines.entry(frames.join(";")).or_default();
        *sum = sum.saturating_add(weight);
    }
    for (frames, weight) in lines.into_iter().filter(|&(_, weight)| weight > 0) {
        writeln!(out, "{frames} {weight}")?;
    }
    Ok(exported)
}

/// The format has no escapes, so what would end a frame or a line is replaced.
fn frame(step: &Step<'_>) -> String {
    let text = match step
        .file
        .and_then(|file| file.rsplit('/').next())
        .zip(step.line)
    {
        Some((file, line)) => format!("{} ({file}:{line})", step.function),
        None => step.function.to_string(),
    };
    text.replace(';', ":").replace(char::is_control, "?")
}
