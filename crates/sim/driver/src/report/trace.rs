//! What a memory trace is.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;
use wakeline_model::Gap;
use wakeline_sim_trace::{Census, Counts, Trace};

use super::{JsonGap, damage_gap, json_gaps};
use wakeline_report::toolkit::Name;
use wakeline_report::toolkit::units;
use wakeline_report::toolkit::{ALERT, PLAIN, Page, STRONG, keep_ends, label};
use wakeline_report::toolkit::{SCHEMA, write_document};
use wakeline_report::{TextStyle, escape};

/// Totals of a trace, or of one of its threads.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "each is a count of what it names")]
pub struct TraceCounts {
    /// Fetched ones, so without the repeats.
    pub instructions: u64,
    /// Further iterations of string instructions.
    pub repeats: u64,
    pub branches: u64,
    pub loads: u64,
    pub stores: u64,
    pub prefetches: u64,
}

/// One thread, or one core of a core-sharded trace.
#[derive(Debug)]
pub struct StreamFacts {
    /// Its file's name.
    pub file: Vec<u8>,
    /// Its process, where the trace says.
    pub pid: Option<u64>,
    /// Its thread, where the trace says.
    pub tid: Option<u64>,
    /// What it holds.
    pub counts: TraceCounts,
}

/// A memory trace that has been read through.
#[derive(Debug, Serialize)]
pub struct TraceFacts {
    /// The file or folder, as it was given.
    #[serde(skip)]
    pub path: Vec<u8>,
    /// The record format.
    pub format: &'static str,
    /// That format's version, if it has any.
    pub format_version: Option<u32>,
    /// The compression.
    pub container: &'static str,
    /// The size of its files.
    pub size_bytes: u64,
    /// The processor, where the trace says.
    pub architecture: Option<&'static str>,
    /// The kind of instruction bytes, if it has any.
    pub encodings: Option<&'static str>,
    /// Whether the tracer left accesses out.
    pub filtered: bool,
    /// Whether each file is a core.
    pub core_sharded: bool,
    /// Why it cannot drive the core model, as the end of a sentence about it.
    pub cache_only_reason: Option<&'static str>,
    /// Distinct threads.
    pub threads: u64,
    /// Of all streams together.
    #[serde(flatten)]
    pub counts: TraceCounts,
    /// Its threads or cores.
    #[serde(skip)]
    pub streams: Vec<StreamFacts>,
    /// Its damage.
    #[serde(skip)]
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    path: Name<'a>,
    whole: bool,
    #[serde(flatten)]
    facts: &'a TraceFacts,
    streams: Vec<Stream<'a>>,
    gaps: Vec<JsonGap<'a>>,
}

#[derive(Serialize)]
struct Stream<'a> {
    file: Name<'a>,
    pid: Option<u64>,
    tid: Option<u64>,
    #[serde(flatten)]
    counts: TraceCounts,
}

/// Writes what a memory trace is as one JSON object.
pub fn write_trace_info_json(out: &mut dyn Write, facts: &TraceFacts) -> io::Result<()> {
    let streams = facts.streams.iter().map(|stream| Stream {
        file: Name(&stream.file),
        pid: stream.pid,
        tid: stream.tid,
        counts: stream.counts,
    });
    let document = Document {
        schema: SCHEMA,
        path: Name(&facts.path),
        whole: facts.gaps.is_empty(),
        facts,
        streams: streams.collect(),
        gaps: json_gaps(&facts.gaps),
    };
    write_document(out, &document)
}

/// Writes what a memory trace is, what it holds and whether it is whole.
pub fn write_trace_info(
    out: &mut dyn Write,
    facts: &TraceFacts,
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    page.line(&label("Trace"), STRONG, &escape::name(&facts.path))?;
    let version = facts
        .format_version
        .map_or(String::new(), |it| format!(" {it}"));
    let (container, size) = (facts.container, units::bytes(facts.size_bytes));
    page.field(
        "Format",
        &format!("{}{version}, {container}, {size}", facts.format),
    )?;
    match facts.gaps.is_empty() {
        true => page.field("Whole", "yes")?,
        false => page.line(
            &label("Whole"),
            ALERT,
            "no; the counts are of the intact part",
        )?,
    }
    let encodings = facts
        .encodings
        .map_or(String::new(), |it| format!(", with {it} encodings"));
    page.field(
        "Code",
        &format!(
            "{}{encodings}",
            facts.architecture.unwrap_or("processor not stated")
        ),
    )?;
    let simulation = match facts.cache_only_reason {
        _ if facts.filtered => "none, because it is filtered".to_owned(),
        Some(reason) => format!("caches only, because it {reason}"),
        None => "cores and caches".to_owned(),
    };
    page.field("Sim", &simulation)?;
    page.field("Threads", &units::count(facts.threads))?;
    let (counts, count) = (&facts.counts, units::count);
    let (instructions, repeats) = (
        units::counted(counts.instructions, "instruction"),
        count(counts.repeats),
    );
    page.field(
        "Ran",
        &format!("{instructions}, and {repeats} string repeats"),
    )?;
    let (loads, stores) = (
        units::counted(counts.loads, "load"),
        units::counted(counts.stores, "store"),
    );
    page.field(
        "Data",
        &format!(
            "{loads}, {stores} and {} prefetched",
            count(counts.prefetches)
        ),
    )?;
    if facts.streams.len() < 2 {
        return Ok(());
    }
    page.heading(
        STRONG,
        if facts.core_sharded {
            "Cores"
        } else {
            "Threads"
        },
    )?;
    let cells = facts.streams.iter().map(|StreamFacts { tid, counts, .. }| {
        let tid = tid.map_or_else(|| "-".to_owned(), |it| it.to_string());
        [
            tid,
            count(counts.instructions),
            count(counts.loads),
            count(counts.stores),
        ]
    });
    let titles = [
        if facts.core_sharded { "" } else { "Thread" },
        "Instructions",
        "Loads",
        "Stores",
    ];
    for (lead, stream) in page
        .columns(titles, "File", cells)?
        .iter()
        .zip(&facts.streams)
    {
        page.line(
            lead,
            PLAIN,
            &keep_ends(&escape::name(&stream.file), page.room(lead.width())),
        )?;
    }
    Ok(())
}

/// What `census` found in `trace`.
pub fn trace_facts(trace: &Trace, census: &Census) -> TraceFacts {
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
        cache_only_reason: crate::feed::why_cache_only(header),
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
