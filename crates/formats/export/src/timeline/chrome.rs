//! Chrome's JSON trace, one event a line, with a table of stack frames at its end.

use std::io::{self, Write};
use std::rc::Rc;

use rustc_hash::FxHashSet;
use wakeline_model::columns::Rendered;
use wakeline_model::{Catalog, StackId};
use wakeline_summary::units::digits;

use super::sink::{Argument, BUFFER_BYTES, Sink, Slice, Track, TrackKind};
use crate::frames::Frames;
use crate::labels;

pub(super) struct Chrome<'a, W> {
    out: W,
    json: Json,
    catalog: &'a Catalog,
    is_first: bool,
    /// By stack. A stack's innermost frame is numbered as the stack's id plus 1.
    is_used: Vec<bool>,
    /// By stack, as JSON. Stacks share the texts in `distinct_sites`.
    sites: Rendered<Rc<[u8]>>,
    distinct_sites: FxHashSet<Rc<[u8]>>,
}

#[derive(Default)]
struct Json(Vec<u8>);

impl Json {
    #[inline(always)]
    fn raw(&mut self, json: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(json.as_ref());
        self
    }

    #[inline(always)]
    fn integer(&mut self, number: u64) -> &mut Self {
        digits(number, |word, used| {
            let end = self.0.len() + used;
            self.raw(word).0.truncate(end);
        });
        self
    }

    /// Exact, with the decimals that it needs and at least one.
    #[inline]
    fn microseconds(&mut self, ns: u64) -> &mut Self {
        let digit = |unit: u64| b'0' + (ns % 1000 / unit % 10) as u8;
        self.integer(ns / 1000)
            .raw([b'.', digit(100), digit(10), digit(1)]);
        let zeros = usize::from(ns.is_multiple_of(10)) + usize::from(ns.is_multiple_of(100));
        self.0.truncate(self.0.len() - zeros);
        self
    }

    #[inline(always)]
    fn string(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        let text = text.as_ref();
        let is_plain = |byte: u8| (b' '..0x80).contains(&byte) & (byte != b'"') & (byte != b'\\');
        // With no early exit, the loop takes many bytes at a time.
        match text.iter().fold(true, |all, &byte| all & is_plain(byte)) {
            true => self.raw("\"").raw(text).raw("\""),
            false => self.escaped(text),
        }
    }

    #[inline(never)]
    fn escaped(&mut self, text: &[u8]) -> &mut Self {
        self.raw(serde_json::Value::from(labels::text(text)).to_string())
    }
}

impl<'a, W: Write> Chrome<'a, W> {
    pub(super) fn new(out: W, catalog: &'a Catalog) -> Self {
        Self {
            out,
            json: Json(br#"{"displayTimeUnit":"ns","traceEvents":["#.into()),
            catalog,
            is_first: true,
            is_used: vec![false; catalog.stacks.len()],
            sites: Rendered::default(),
            distinct_sites: FxHashSet::default(),
        }
    }

    /// Begins the next entry of a list.
    #[inline(always)]
    fn next(&mut self) -> io::Result<&mut Json> {
        if self.json.0.len() >= BUFFER_BYTES {
            self.out.write_all(&self.json.0)?;
            self.json.0.clear();
        }
        if !std::mem::take(&mut self.is_first) {
            self.json.raw(",");
        }
        Ok(self.json.raw("\n"))
    }

    /// Begins an event, which is left open.
    #[inline(always)]
    fn event(&mut self, track: Track, phase: u8, name: &str) -> io::Result<&mut Json> {
        let json = self.next()?.raw(r#"{"ph":""#).raw([phase]);
        json.raw(r#"","name":"#).string(name);
        json.raw(r#","pid":"#).integer(track.pid.into());
        Ok(json.raw(r#","tid":"#).integer(track.tid.into()))
    }

    #[inline(always)]
    fn argument(&mut self, value: Argument<'_>) {
        let json = &mut self.json;
        match value {
            Argument::Bool(value) => json.raw(value.to_string()),
            Argument::Unsigned(value) => json.integer(value),
            Argument::Signed(value) => json
                .raw(if value < 0 { "-" } else { "" })
                .integer(value.unsigned_abs()),
            Argument::Float(value) => match serde_json::Number::from_f64(value) {
                Some(number) => json.raw(number.to_string()),
                None => json.string(value.to_string()),
            },
            Argument::Text(text) => json.string(text),
            Argument::Path(path) => json.string(&self.catalog.paths[path.index()]),
            Argument::Site(stack) => json.raw(self.sites.get(stack.0, || {
                let site =
                    Rc::from(&Json::default().string(labels::site(self.catalog, stack)).0[..]);
                let known = self.distinct_sites.get(&site).cloned();
                known.unwrap_or_else(|| {
                    self.distinct_sites.insert(Rc::clone(&site));
                    site
                })
            })),
        };
    }

    /// Stacks that begin alike share those frames. In order of their outermost frames, each needs
    /// only the one before it for that, so the tree is never in memory.
    fn write_frames(&mut self) -> io::Result<()> {
        let stacks = &self.catalog.stacks;
        let mut used = Vec::from_iter((0..stacks.len()).filter(|&it| self.is_used[it]));
        used.sort_by(|&a, &b| {
            let [a, b] = [&stacks[a], &stacks[b]];
            (a.cut.cmp(&b.cut)).then_with(|| a.locations.iter().rev().cmp(b.locations.iter().rev()))
        });
        let mut frames = Frames::new(self.catalog, |found| {
            std::mem::take(&mut Json::default().string(labels::frame(&found)).0)
        });
        // The text and the number of each frame of the stack before, outermost first.
        let (mut path, mut texts) = (Vec::<(u32, u64)>::new(), Vec::new());
        let mut last_number = stacks.len() as u64;
        for stack in used {
            texts.clear();
            frames.of_stack(StackId(stack as u32), &mut texts);
            texts.reverse();
            let callers = path.iter().zip(&texts[..texts.len() - 1]);
            path.truncate(
                callers
                    .take_while(|(known, text)| known.0 == **text)
                    .count(),
            );
            for (depth, &text) in texts.iter().enumerate().skip(path.len()) {
                last_number += 1;
                let number = if depth + 1 == texts.len() {
                    stack as u64 + 1
                } else {
                    last_number
                };
                let json = self.next()?.raw("\"").integer(number);
                json.raw(r#"":{"category":"code","name":"#)
                    .raw(&frames.values[text as usize]);
                if let Some(&(_, parent)) = path.last() {
                    json.raw(r#","parent":""#).integer(parent).raw("\"");
                }
                json.raw("}");
                path.push((text, number));
            }
        }
        Ok(())
    }
}

impl<W: Write> Sink for Chrome<'_, W> {
    fn describe(&mut self, track: Track, kind: TrackKind, name: &str) -> io::Result<()> {
        let key = match kind {
            TrackKind::Process => "process_name",
            TrackKind::Thread | TrackKind::Extra => "thread_name",
            TrackKind::Counter => return Ok(()),
        };
        let json = self.event(track, b'M', key)?;
        json.raw(r#","args":{"name":"#).string(name).raw("}}");
        Ok(())
    }

    fn begin(&mut self, track: Track, slice: &Slice<'_>) -> io::Result<()> {
        let phase = if slice.end_ns.is_some() { b'X' } else { b'B' };
        let json = self.event(track, phase, slice.name)?;
        json.raw(r#","cat":""#).raw(slice.category);
        json.raw(r#"","ts":"#).microseconds(slice.start_ns);
        if let Some(end_ns) = slice.end_ns {
            json.raw(r#","dur":"#).microseconds(end_ns - slice.start_ns);
        }
        let has_frames = |id: &StackId| {
            let stack = &self.catalog.stacks[id.index()];
            self.is_used[id.index()] || stack.cut || !stack.locations.is_empty()
        };
        if let Some(stack) = slice.stack.filter(has_frames) {
            self.is_used[stack.index()] = true;
            self.json.raw(r#","sf":"#).integer(u64::from(stack.0) + 1);
        }
        self.json.raw(r#","args":{"#);
        for (at, &(key, value)) in slice.arguments.iter().enumerate() {
            // A program's attribute can have a column's name, and then takes its place.
            if slice.arguments[at + 1..].iter().all(|later| later.0 != key) {
                self.json.string(key).raw(":");
                self.argument(value);
                self.json.raw(",");
            }
        }
        self.json.0.pop_if(|last| *last == b',');
        self.json.raw("}}");
        for (phase, flows) in [(b's', &slice.flows_out), (b'f', &slice.flows_in)] {
            for &id in flows {
                let json = self.event(track, phase, "dependence")?;
                json.raw(r#","cat":"task","bp":"e","id":"#).integer(id);
                json.raw(r#","ts":"#).microseconds(slice.start_ns).raw("}");
            }
        }
        Ok(())
    }

    /// A slice's length went with its beginning.
    fn end(&mut self, _: Track, _: u64) -> io::Result<()> {
        Ok(())
    }

    fn value(&mut self, track: Track, name: &str, time_ns: u64, value: u64) -> io::Result<()> {
        let json = self.event(track, b'C', name)?;
        json.raw(r#","ts":"#).microseconds(time_ns);
        json.raw(r#","args":{"value":"#).integer(value).raw("}}");
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.json.raw("\n],\"stackFrames\":{");
        self.is_first = true;
        self.write_frames()?;
        self.out.write_all(&self.json.raw("\n}}\n").0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn texts_and_times_are_spelled_as_serde_json_has_them(
            text in proptest::collection::vec(prop_oneof![9 => 0x20..0x80u8, 1 => any::<u8>()], 0..40),
            digits in 0..1u64 << 42,
            zeros in 0..3u32,
            shift in 0..42,
        ) {
            let ns = (digits >> shift) * 10u64.pow(zeros);
            let mut json = Json::default();
            json.raw("[").string(&text).raw(",").microseconds(ns).raw("]");
            let expected = serde_json::json!([labels::text(&text), ns as f64 / 1000.0]);
            prop_assert_eq!(String::from_utf8(json.0).unwrap(), expected.to_string());
        }
    }
}
