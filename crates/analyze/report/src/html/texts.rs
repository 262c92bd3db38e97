//! The page's table of names, which has a fixed allowance of bytes.

use std::collections::HashMap;

use serde::{Serialize, Serializer};
use wakeline_summary::Site;

use crate::escape;
use crate::source_text::{self, SourceText};

const MAX_BYTES: usize = 900_000;
const MAX_CHARACTERS: usize = 1024;

/// A position in the table.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Text(pub(super) u32);

#[derive(Default)]
pub(super) struct Texts {
    positions: HashMap<String, u32>,
}

impl Texts {
    /// Adds text that is already escaped.
    pub(super) fn add(&mut self, text: impl Into<String>) -> Text {
        let next = self.positions.len() as u32;
        Text(*self.positions.entry(text.into()).or_insert(next))
    }

    pub(super) fn name(&mut self, bytes: &[u8]) -> Text {
        self.add(escape::name(bytes))
    }

    pub(super) fn prose(&mut self, text: &str) -> Text {
        self.add(escape::prose(text))
    }
}

impl Serialize for Texts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut texts: Vec<_> = self.positions.iter().collect();
        texts.sort_unstable_by_key(|&(_, position)| position);
        let mut room = MAX_CHARACTERS;
        loop {
            let clipped: Vec<_> = texts.iter().map(|(text, _)| clip(text, room)).collect();
            if room == 1 || embeddable(&clipped).len() <= MAX_BYTES {
                return clipped.serialize(serializer);
            }
            room = room * 3 / 4;
        }
    }
}

/// At most `room` characters. The end of a path says more than its start.
pub(super) fn clip(text: &str, room: usize) -> String {
    let length = text.chars().count();
    if length <= room {
        return text.to_owned();
    }
    let (start, end) = (
        text.chars().take(room / 3),
        text.chars().skip(length + 1 + room / 3 - room),
    );
    start.chain(['…']).chain(end).collect()
}

/// Empty if the line is not at hand.
pub(super) fn source_line(site: &Site, run_start_unix_ns: u64, texts: &mut Texts) -> Text {
    match source_text::of(site, run_start_unix_ns) {
        Some(SourceText::Line(line)) => texts.add(escape::prose(&line)),
        Some(SourceText::Modified) => texts.add("(the source file has changed since the run)"),
        None => texts.add(""),
    }
}

/// `solver.c:12`, or `libsolver.so+0x1a2b`.
pub(super) fn short_place(site: &Site) -> String {
    place(site, |path| {
        path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
    })
}

/// The same with the folder, as `--site` takes it.
pub(super) fn full_place(site: &Site) -> String {
    place(site, |path| path)
}

fn place(site: &Site, part: fn(&[u8]) -> &[u8]) -> String {
    match (site.source_line(), &site.module) {
        (Some((file, line)), _) => format!("{}:{line}", escape::name(part(file.as_bytes()))),
        (None, Some(module)) => format!("{}+{:#x}", escape::name(part(module)), site.address),
        (None, None) => format!("{:#x}", site.address),
    }
}

/// JSON with no `<`, so that nothing in it can end its element or start a comment.
pub(super) fn embeddable(value: &impl Serialize) -> String {
    crate::json::encode(value).replace('<', "\\u003c")
}
