//! Chrome's JSON trace, one event a line, with a table of stack frames at its end.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};
use wakeline_model::{Catalog, StackId};

use super::sink::{Argument, Sink, Slice, Track, TrackKind};
use crate::labels;

pub(super) struct Chrome<'a, W> {
    out: W,
    catalog: &'a Catalog,
    separator: &'static str,
    /// The number of each frame, by its caller's number and its text.
    frames: FxHashMap<(Option<usize>, String), usize>,
    innermost: FxHashMap<StackId, Option<usize>>,
}

fn microseconds(ns: u64) -> f64 {
    ns as f64 / 1000.0
}

impl<'a, W: Write> Chrome<'a, W> {
    pub(super) fn new(mut out: W, catalog: &'a Catalog) -> io::Result<Self> {
        out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
        Ok(Self {
            out,
            catalog,
            separator: "\n",
            frames: FxHashMap::default(),
            innermost: FxHashMap::default(),
        })
    }

    fn write(&mut self, track: Track, mut event: Value) -> io::Result<()> {
        (event["pid"], event["tid"]) = (track.pid.into(), track.tid.into());
        self.out
            .write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, &event)?)
    }

    fn innermost_frame(&mut self, stack: StackId) -> Option<usize> {
        *self.innermost.entry(stack).or_insert_with(|| {
            let frames: Vec<_> = self.catalog.frames_with_cut(stack).collect();
            frames.iter().rev().fold(None, |caller, frame| {
                let next = self.frames.len() + 1;
                Some(
                    *self
                        .frames
                        .entry((caller, labels::frame(frame)))
                        .or_insert(next),
                )
            })
        })
    }
}

impl<W: Write> Sink for Chrome<'_, W> {
    fn describe(&mut self, track: Track, kind: TrackKind, name: &str) -> io::Result<()> {
        let key = match kind {
            TrackKind::Process => "process_name",
            TrackKind::Thread | TrackKind::Extra => "thread_name",
            TrackKind::Counter => return Ok(()),
        };
        self.write(
            track,
            json!({"ph": "M", "name": key, "args": {"name": name}}),
        )
    }

    fn begin(&mut self, track: Track, slice: &Slice<'_>) -> io::Result<()> {
        let argument = |&(key, value): &(&str, Argument<'_>)| {
            let value = match value {
                Argument::Bool(value) => value.into(),
                Argument::Unsigned(value) => value.into(),
                Argument::Signed(value) => value.into(),
                Argument::Float(value) if value.is_finite() => value.into(),
                Argument::Float(value) => value.to_string().into(),
                Argument::Text(text) | Argument::Shared(_, text) => text.into(),
            };
            (key.to_owned(), value)
        };
        let arguments: Map<_, _> = slice.arguments.iter().map(argument).collect();
        let start = microseconds(slice.start_ns);
        let mut event = json!({"ph": "B", "name": slice.name, "cat": slice.category, "ts": start, "args": arguments});
        if let Some(end_ns) = slice.end_ns {
            (event["ph"], event["dur"]) =
                ("X".into(), microseconds(end_ns - slice.start_ns).into());
        }
        if let Some(frame) = slice
            .stack
            .and_then(|(stack, _)| self.innermost_frame(stack))
        {
            event["sf"] = frame.into();
        }
        self.write(track, event)?;
        for (phase, flows) in [("s", &slice.flows_out), ("f", &slice.flows_in)] {
            for id in flows {
                self.write(track, json!({"ph": phase, "name": "dependence", "cat": "task", "id": id, "ts": start, "bp": "e"}))?;
            }
        }
        Ok(())
    }

    /// A slice's length went with its beginning.
    fn end(&mut self, _: Track, _: u64) -> io::Result<()> {
        Ok(())
    }

    fn value(&mut self, track: Track, name: &str, time_ns: u64, value: u64) -> io::Result<()> {
        self.write(
            track,
            json!({"ph": "C", "name": name, "ts": microseconds(time_ns), "args": {"value": value}}),
        )
    }

    fn finish(mut self) -> io::Result<()> {
        let mut frames: Vec<_> = self.frames.into_iter().collect();
        frames.sort_unstable_by_key(|&(_, number)| number);
        self.out.write_all(b"\n],\"stackFrames\":{")?;
        for ((caller, name), number) in frames {
            let mut frame = json!({"name": name, "category": "code"});
            if let Some(caller) = caller {
                frame["parent"] = caller.to_string().into();
            }
            write!(
                self.out,
                "{}\n\"{number}\":{frame}",
                if number > 1 { "," } else { "" }
            )?;
        }
        self.out.write_all(b"\n}}\n")
    }
}
