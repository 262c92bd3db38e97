//! Folded stacks, as flame graph tools read them: `main;save;write 1234`.

use std::io::{self, Write};

use wakeline_summary::Measure;

use super::{Step, Steps, sum_paths};
use crate::{Exported, Request};

/// Writes a line for each call path that has any of the request's weight. Time is in nanoseconds.
pub fn export_folded(request: &Request<'_>, mut out: impl Write) -> io::Result<Exported> {
    let (paths, exported) = sum_paths(request);
    let mut steps = Steps::new(request.source.catalog());
    // Lines are sorted as the numbers of their words, which take far less room than their text.
    let (mut numbers, mut lines) = (Vec::new(), Vec::with_capacity(paths.len()));
    for (path, cost) in paths {
        let weight = match request.weight {
            Measure::Time => cost.duration_ns,
            Measure::Calls => cost.calls,
            Measure::Bytes => cost.bytes(),
        };
        if weight > 0 {
            let start = numbers.len();
            // Each step has two words: one that ends a line, and one that more follow.
            let word = |(depth, &step): (usize, &u32)| 2 * step + u32::from(depth > 0);
            numbers.extend(steps.of(path).iter().enumerate().rev().map(word));
            lines.push((start..numbers.len(), weight));
        }
    }
    let words = steps.all().map(frame).flat_map(|it| [it.clone(), it + ";"]);
    let words = Vec::from_iter(words);
    let mut sorted = Vec::from_iter(&words);
    sorted.sort_unstable();
    let places = Vec::from_iter(
        words
            .iter()
            .map(|word| sorted.partition_point(|it| *it < word)),
    );
    (numbers.iter_mut()).for_each(|number| *number = places[*number as usize] as u32);

    lines.sort_unstable_by_key(|line| &numbers[line.0.clone()]);
    for alike in lines.chunk_by(|a, b| numbers[a.0.clone()] == numbers[b.0.clone()]) {
        for &place in &numbers[alike[0].0.clone()] {
            out.write_all(sorted[place as usize].as_bytes())?;
        }
        let weights = alike.iter().map(|line| line.1);
        writeln!(out, " {}", weights.fold(0, u64::saturating_add))?;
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
