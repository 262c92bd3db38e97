//! Timelines: calls, spans, tasks and counters on tracks, in Perfetto's format or Chrome's.

mod chrome;
mod perfetto;
mod protos;
mod sink;
mod slices;
mod tasks;
mod tracks;

use std::cmp::Reverse;
use std::io::{self, Write};

use wakeline_instrumentation::{HandOvers, TaskGraphs, each_level};
use wakeline_model::{Event, Span};
use wakeline_summary::{Selection, SpanOrder};

use crate::{Exported, Request};
use sink::Sink;
use slices::Slices;
use tracks::{Group, Tracks};

/// Writes a Perfetto protobuf trace.
pub fn export_perfetto(request: &Request<'_>, out: impl Write) -> io::Result<Exported> {
    export(request, perfetto::Perfetto::new(out))
}

/// Writes a trace in Chrome's JSON format.
pub fn export_chrome(request: &Request<'_>, out: impl Write) -> io::Result<Exported> {
    export(request, chrome::Chrome::new(out, request.source.catalog())?)
}

enum Item {
    Call(Event),
    Span(Span),
}

impl Item {
    /// Of those that start together, the longer holds the shorter, and a span holds a call.
    fn order(&self) -> (u64, Reverse<u64>, u32) {
        let (start_ns, duration_ns, depth) = match self {
            Self::Span(span) => (span.start_ns, span.duration_ns, span.depth),
            Self::Call(event) => (event.start_ns, event.duration_ns, u32::MAX),
        };
        (start_ns, Reverse(duration_ns.unwrap_or(u64::MAX)), depth)
    }
}

fn export(request: &Request<'_>, sink: impl Sink) -> io::Result<Exported> {
    let (source, filter) = (request.source, request.filter);
    let mut tracks = Tracks::new(source.catalog(), sink);
    let mut slices = Slices::new(source.catalog(), request.stacks);
    let mut exported = Exported::default();

    let (mut events, mut spans) = (request.events(), SpanOrder::new(source, filter));
    let mut other_clocks = Vec::new();
    let selection = Selection::new(filter, source.catalog());
    let mut hand_overs = HandOvers::of(source, |span| selection.keeps_span(span));
    {
        let mut calls = events.by_ref().map(Item::Call).peekable();
        let on_run_clock = spans.by_ref().filter_map(|span| match span.clock {
            None => Some(Item::Span(span)),
            Some(_) => {
                other_clocks.push(span);
                None
            }
        });
        let mut spans = on_run_clock.peekable();
        let mut together = Vec::new();
        let start = |item: &Item| item.order().0;
        while let Some(now_ns) = [calls.peek(), spans.peek()]
            .into_iter()
            .flatten()
            .map(start)
            .min()
        {
            let is_now = |item: &Item| start(item) == now_ns;
            together.extend(std::iter::from_fn(|| {
                spans.next_if(is_now).or_else(|| calls.next_if(is_now))
            }));
            together.sort_by_key(Item::order);
            for item in together.drain(..) {
                exported.records += 1;
                match item {
                    Item::Call(it) => {
                        tracks.place(it.process, it.tid, Group::Thread, &slices.call(&it))?
                    }
                    Item::Span(it) => {
                        let mut slice = slices.span(&it, 0);
                        (slice.flows_out, slice.flows_in) = hand_overs.at(&it);
                        tracks.place(it.process, it.tid, Group::Thread, &slice)?
                    }
                }
            }
        }
    }
    exported.add_gaps(events.gaps_with(&spans));

    other_clocks.sort_by_key(|span| {
        (
            span.process,
            span.clock,
            span.start_ns,
            Reverse(span.duration_ns),
            span.depth,
        )
    });
    for alike in other_clocks.chunk_by(|a, b| (a.process, a.clock) == (b.process, b.clock)) {
        for span in alike {
            let group = span.clock.map_or(Group::Thread, Group::Clock);
            tracks.place(
                span.process,
                span.tid,
                group,
                &slices.span(span, alike[0].start_ns),
            )?;
            exported.records += 1;
        }
    }

    if filter.paths.is_empty() {
        let tasks = TaskGraphs::of(source, filter);
        exported.records += tasks::place(
            &tasks.graphs,
            &selection,
            hand_overs.count(),
            &mut tracks,
            &slices,
        )?;
        exported.add_gaps(tasks.completeness.gaps);
        let mut written = Ok(());
        let gaps = each_level(source, filter, |level| {
            exported.records += 1;
            if written.is_ok() {
                written = tracks.level(&level);
            }
        });
        written?;
        exported.add_gaps(gaps);
    }
    tracks.finish()?;
    Ok(exported)
}
