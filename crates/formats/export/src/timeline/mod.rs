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
use wakeline_model::{ProcessId, Span};
use wakeline_summary::{Selection, SpanOrder};

use crate::{Exported, Request};
use sink::{Sink, Slice};
use slices::Slices;
use tracks::{Group, Tracks};

/// Writes a Perfetto protobuf trace.
pub fn export_perfetto(request: &Request<'_>, out: impl Write) -> io::Result<Exported> {
    export(
        request,
        perfetto::Perfetto::new(out, request.source.catalog()),
    )
}

/// Writes a trace in Chrome's JSON format.
pub fn export_chrome(request: &Request<'_>, out: impl Write) -> io::Result<Exported> {
    export(request, chrome::Chrome::new(out, request.source.catalog()))
}

enum Item<'a> {
    /// With its process and thread.
    Call((ProcessId, u32), Slice<'a>),
    Span(Span),
}

impl Item<'_> {
    /// Of those that start together, the longer holds the shorter, and a span holds a call.
    fn order(&self) -> (u64, Reverse<u64>, u32) {
        let (start_ns, duration_ns, depth) = match self {
            Self::Span(span) => (span.start_ns, span.duration_ns, span.depth),
            Self::Call(_, it) => (it.start_ns, it.end_ns.map(|ns| ns - it.start_ns), u32::MAX),
        };
        (start_ns, Reverse(duration_ns.unwrap_or(u64::MAX)), depth)
    }
}

fn export(request: &Request<'_>, sink: impl Sink) -> io::Result<Exported> {
    let (source, filter) = (request.source, request.filter);
    let mut tracks = Tracks::new(source.catalog(), sink);
    let slices = Slices::new(source.catalog(), request.stacks);
    let mut exported = Exported::default();

    let (mut events, mut spans) = (request.events(), SpanOrder::new(source, filter));
    let mut other_clocks = Vec::new();
    let selection = Selection::new(filter, source.catalog());
    let mut hand_overs = HandOvers::of(source, |span| selection.keeps_span(span));
    {
        let on_run_clock = spans.by_ref().filter_map(|span| match span.clock {
            None => Some(Item::Span(span)),
            Some(_) => {
                other_clocks.push(span);
                None
            }
        });
        let mut spans = on_run_clock.peekable();
        let (mut together, mut call) = (Vec::new(), Slice::default());
        let start = |item: &Item| item.order().0;
        loop {
            let starts = [events.peek().map(|it| it.start_ns), spans.peek().map(start)];
            let Some(now_ns) = starts.into_iter().flatten().min() else {
                break;
            };
            if starts[1] == Some(now_ns) {
                together.extend(std::iter::from_fn(|| {
                    spans.next_if(|it| start(it) == now_ns)
                }));
            }
            while let Some(event) = events.peek().filter(|it| it.start_ns == now_ns) {
                let (process, tid) = (event.process, event.tid);
                slices.call(event, &mut call);
                events.advance();
                // Most calls start alone.
                if together.is_empty() && events.peek().is_none_or(|it| it.start_ns > now_ns) {
                    exported.records += 1;
                    tracks.place(process, tid, Group::Thread, &call)?;
                } else {
                    together.push(Item::Call((process, tid), std::mem::take(&mut call)));
                }
            }
            together.sort_by_key(Item::order);
            for item in together.drain(..) {
                exported.records += 1;
                match item {
                    Item::Call((process, tid), it) => {
                        tracks.place(process, tid, Group::Thread, &it)?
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
