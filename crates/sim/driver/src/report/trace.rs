//! What a memory trace is.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use wakeline_model::Gap;
use wakeline_report::toolkit::{ALERT, Name, Page, SCHEMA, STRONG, label, units, write_document};
use wakeline_report::{TextStyle, escape, object};
use wakeline_sim_trace::{Census, Stream, Trace};

use super::{damage_gap, json_gaps};
use crate::feed::why_cache_only;

/// The damage that opening and reading a trace met.
pub fn trace_gaps(trace: &Trace, census: &Census) -> Vec<Gap> {
    let damage = trace.unreadable().iter().chain(&census.damage);
    damage.map(damage_gap).collect()
}

fn size_bytes(trace: &Trace) -> u64 {
    let files: BTreeSet<_> = trace.streams().iter().map(Stream::path).collect();
    let sizes = files
        .iter()
        .filter_map(|it| Some(it.metadata().ok()?.len()));
    sizes.sum()
}

fn file_name(stream: &Stream) -> &[u8] {
    stream.path().file_name().unwrap_or_default().as_bytes()
}

/// Writes what a memory trace is as one JSON object.
pub fn write_trace_info_json(
    out: &mut dyn Write,
    trace: &Trace,
    census: &Census,
) -> io::Result<()> {
    let (header, gaps) = (trace.header(), trace_gaps(trace, census));
    let streams = trace.streams().iter().zip(&census.streams);
    let streams = streams.map(|(stream, counts)| {
        object!(Thread {
            file: Name(file_name(stream)),
            pid: stream.process(),
            tid: stream.thread(),
            #[serde(flatten)]
            counts,
        })
    });
    let document = object!(Document {
        schema: SCHEMA,
        path: Name(trace.path().as_os_str().as_bytes()),
        whole: gaps.is_empty(),
        format: header.format.name(),
        format_version: header.version,
        container: header.container.name(),
        size_bytes: size_bytes(trace),
        architecture: header.architecture.map(|it| it.name()),
        encodings: header.encodings.map(|it| it.name()),
        filtered: header.filtered,
        core_sharded: header.core_sharded,
        cache_only_reason: why_cache_only(header),
        threads: census.threads,
        #[serde(flatten)]
        counts: census.total,
        streams: Vec::from_iter(streams),
        gaps: json_gaps(&gaps),
    });
    write_document(out, &document)
}

/// Writes what a memory trace is, what it holds and whether it is whole.
pub fn write_trace_info(
    out: &mut dyn Write,
    trace: &Trace,
    census: &Census,
    style: TextStyle,
) -> io::Result<()> {
    let (page, header) = (&mut Page::new(out, style), trace.header());
    let path = escape::name(trace.path().as_os_str().as_bytes());
    page.line(&label("Trace"), STRONG, &path)?;
    let (format, container) = (header.format.name(), header.container.name());
    let version = header.version.map_or(String::new(), |it| format!(" {it}"));
    let size = units::bytes(size_bytes(trace));
    page.field("Format", &format!("{format}{version}, {container}, {size}"))?;
    match trace_gaps(trace, census).is_empty() {
        true => page.field("Whole", "yes")?,
        false => page.line(
            &label("Whole"),
            ALERT,
            "no; the counts are of the intact part",
        )?,
    }
    let architecture = header.architecture.map(|it| it.name());
    let mut code = architecture.unwrap_or("processor not stated").to_owned();
    if let Some(encodings) = header.encodings {
        code += &format!(", with {} encodings", encodings.name());
    }
    page.field("Code", &code)?;
    let simulation = match why_cache_only(header) {
        _ if header.filtered => "none, because it is filtered".to_owned(),
        Some(reason) => format!("caches only, because it {reason}"),
        None => "cores and caches".to_owned(),
    };
    page.field("Sim", &simulation)?;
    page.field("Threads", &units::count(census.threads))?;

    let counts = &census.total;
    let instructions = units::counted(counts.instructions, "instruction");
    let [repeats, prefetches] = [counts.repeats, counts.prefetches].map(units::count);
    page.field(
        "Ran",
        &format!("{instructions}, and {repeats} string repeats"),
    )?;
    let loads = units::counted(counts.loads, "load");
    let stores = units::counted(counts.stores, "store");
    page.field(
        "Data",
        &format!("{loads}, {stores} and {prefetches} prefetched"),
    )?;
    if trace.streams().len() < 2 {
        return Ok(());
    }

    let (heading, thread) = match header.core_sharded {
        true => ("Cores", ""),
        false => ("Threads", "Thread"),
    };
    page.heading(STRONG, heading)?;
    let cells = (trace.streams().iter().zip(&census.streams)).map(|(stream, it)| {
        let tid = stream.thread().map_or("-".to_owned(), |it| it.to_string());
        let [instructions, loads, stores] =
            [it.instructions, it.loads, it.stores].map(units::count);
        [tid, instructions, loads, stores]
    });
    let leads = page.columns([thread, "Instructions", "Loads", "Stores"], "File", cells)?;
    for (lead, stream) in leads.iter().zip(trace.streams()) {
        page.named_line(lead, &escape::name(file_name(stream)))?;
    }
    Ok(())
}
