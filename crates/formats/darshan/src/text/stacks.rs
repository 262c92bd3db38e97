//! A segment's stack, as comments below its row.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;

use crate::Module;
use crate::trailer::{Frame, Stack, Trailer};

/// Gives the stacks of one DXT module's segments in turn.
pub(super) struct StackLines<'a> {
    trailer: &'a Trailer,
    stacks: Vec<Stack>,
    escape: fn(&[u8]) -> Cow<'_, str>,
    upcoming: Box<dyn Iterator<Item = Option<u32>> + 'a>,
    /// By frame.
    lines: HashMap<u32, String>,
}

impl<'a> StackLines<'a> {
    pub fn new(
        trailer: &'a Trailer,
        module: Module,
        escape: fn(&[u8]) -> Cow<'_, str>,
    ) -> Option<Self> {
        Some(Self {
            trailer,
            stacks: trailer.stacks.iter().collect(),
            escape,
            upcoming: Box::new(trailer.segments(module)?.starting_at(0)),
            lines: HashMap::new(),
        })
    }

    /// Appends the lines of the next segment.
    pub fn push_next(&mut self, text: &mut Vec<u8>) {
        let Some(id) = self.upcoming.next().flatten() else {
            return;
        };
        let (trailer, escape) = (self.trailer, self.escape);
        let stack = &self.stacks[id as usize];
        for &id in &stack.frames {
            let make = || line(trailer, &trailer.frames[id as usize], escape);
            text.extend_from_slice(self.lines.entry(id).or_insert_with(make).as_bytes());
        }
        if stack.cut {
            text.extend_from_slice(b"#\t(cut: the outer callers are unknown)\n");
        }
    }
}

fn line(trailer: &Trailer, frame: &Frame, escape: fn(&[u8]) -> Cow<'_, str>) -> String {
    let text = |id: Option<u32>| id.map(|id| escape(trailer.texts[id as usize].as_bytes()));
    let mut line = format!("#\t{}\t", text(frame.function).as_deref().unwrap_or("?"));
    let binary = frame
        .binary
        .map(|id| escape(&trailer.binaries[id as usize].path));
    let _ = match (text(frame.file).zip(frame.line), binary) {
        (Some((file, number)), _) => writeln!(line, "{file}:{number}"),
        (None, Some(binary)) => writeln!(line, "{binary}+{:#x}", frame.address),
        (None, None) => writeln!(line, "{}", text(frame.file).as_deref().unwrap_or("?")),
    };
    line
}
