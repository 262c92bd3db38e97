//! `inspect counters --csv`.

use std::fmt::Display;
use std::io::{self, Write};

use wakeline_instrumentation::{COUNTER_RATIOS, CounterTable};
use wakeline_model::Catalog;

use crate::escape;

/// Writes a table of counters as CSV, with a column for each event last. What was not measured is
/// an empty field.
pub fn write_counters_csv(
    out: &mut dyn Write,
    catalog: &Catalog,
    table: &CounterTable,
) -> io::Result<()> {
    let mut titles = vec!["name", "pid", "rank", "tid", "readings", "total_ns"];
    titles.extend(COUNTER_RATIOS.iter().map(|ratio| ratio.name));
    titles.extend(["scaled", "partial"]);
    titles.extend(table.events.iter().map(String::as_str));
    writeln!(
        out,
        "{}",
        Vec::from_iter(titles.into_iter().map(text)).join(",")
    )?;
    for row in &table.rows {
        let process = row.thread.map(|(id, _)| &catalog.processes[id.index()]);
        let mut fields = vec![
            text(&row.name),
            number(process.map(|process| process.pid)),
            number(process.and_then(|process| process.rank)),
            number(row.thread.map(|(_, tid)| tid)),
            row.readings.to_string(),
            row.total_ns.to_string(),
        ];
        fields.extend(row.ratios.iter().copied().map(number));
        fields.push(text(&Vec::from_iter(row.scaled_events()).join(" ")));
        fields.push(text(&Vec::from_iter(row.partial_events()).join(" ")));
        let sums = table.events.iter().map(|event| row.counts.get(event));
        fields.extend(sums.map(|sum| number(sum.map(|sum| sum.count))));
        writeln!(out, "{}", fields.join(","))?;
    }
    Ok(())
}

fn text(name: &str) -> String {
    escape::csv(&escape::name(name.as_bytes()))
}

fn number(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
