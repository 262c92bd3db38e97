//! The race's table: a row for each tool under each workload's name.

use super::contest::{Entry, Sample};
use super::job::Kind;
use super::tools::Tool;
use crate::figure::{median, rounded};

pub fn heading() -> String {
    let figures = ["rounds", "elapsed ms", "slower, %", "added CPU", "recorded"];
    line("", "size", &columns(figures))
}

pub fn row(entry: &Entry, kind: Kind) -> String {
    if let Some(fault) = &entry.fault {
        return line(entry.tool.name(), &entry.size, fault);
    }
    let spread = |figure: fn(&Sample) -> f64| spread(entry.samples.iter().map(figure).collect());
    let (slower, added) = match entry.tool {
        Tool::Untraced => Default::default(),
        // A loop's elapsed time includes its bare calls, so a percentage would mislead.
        _ if kind.is_loop() => (String::new(), spread(|it| it.added_ns) + " ns a call"),
        _ => (
            spread(|it| it.slower_percent),
            spread(|it| it.added_ms) + " ms",
        ),
    };
    let recorded = match entry.tool {
        Tool::Untraced => String::new(),
        Tool::DarshanCounters => format!("all {} bytes", entry.expected.bytes()),
        _ => format!("all {} events", entry.expected.calls()),
    };
    let (rounds, elapsed) = (entry.samples.len().to_string(), spread(|it| it.elapsed_ms));
    let figures = columns([&rounds, &elapsed, &slower, &added, &recorded]);
    line(entry.tool.name(), &entry.size, &figures)
}

/// The median, then the least and the most.
fn spread(mut samples: Vec<f64>) -> String {
    samples.sort_by(f64::total_cmp);
    let middle = rounded(median(&samples));
    match samples[..] {
        [least, .., most] => format!("{middle} ({} to {})", rounded(least), rounded(most)),
        _ => middle,
    }
}

fn columns([rounds, elapsed, slower, added, recorded]: [&str; 5]) -> String {
    format!("{rounds:<6} {elapsed:<20} {slower:<22} {added:<35} {recorded}")
}

fn line(tool: &str, size: &str, rest: &str) -> String {
    format!("    {tool:<17} {size:<17} {}", rest.trim_end())
}
