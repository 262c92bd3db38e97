//! The frames at code addresses. A section spells each function and file name once.

use std::collections::HashMap;
use std::sync::Arc;

use wakeline_model::{Frame, Language, LocationId, Origin};

use crate::error::Fault;
use crate::wire::{Cursor, Put};

type Symbols = (LocationId, Vec<Frame>);

/// The names of one section, numbered from 1 in order of first use.
#[derive(Default)]
struct Names<'a> {
    numbers: HashMap<&'a str, usize>,
    spelled: Vec<u8>,
}

impl<'a> Names<'a> {
    fn number(&mut self, name: Option<&'a str>) -> usize {
        let Some(name) = name else { return 0 };
        let next = self.numbers.len() + 1;
        *self.numbers.entry(name).or_insert_with(|| {
            self.spelled.bytes(name);
            next
        })
    }
}

pub(crate) fn encode(symbols: &[Symbols]) -> Vec<u8> {
    let mut names = Names::default();
    let mut entries = Vec::new();
    entries.count(symbols.len());
    for (location, frames) in symbols {
        entries.number(location.0);
        entries.count(frames.len());
        for frame in frames {
            entries.count(names.number(frame.function.as_deref()));
            entries.count(names.number(frame.file.as_deref()));
            entries.option(frame.line, Put::number);
            entries.number(match frame.origin {
                Origin::User => 0_u8,
                Origin::Library => 1,
                Origin::Libc => 2,
                Origin::Installed => 3,
            });
        }
    }
    let mut out = Vec::new();
    out.count(names.numbers.len());
    out.extend(names.spelled);
    out.extend(entries);
    let frames = || symbols.iter().flat_map(|(_, frames)| frames);
    for frame in frames() {
        out.number(match frame.language {
            Language::Native => 0_u8,
            Language::Python => 1,
            Language::Java => 2,
        });
    }
    if frames().any(|frame| frame.text.is_some()) {
        frames().for_each(|frame| out.option(frame.text.as_deref(), Put::bytes));
    }
    out
}

/// The entries, and whether they say each frame's language, which those of older logs do not.
pub(crate) fn decode(from: &mut Cursor<'_>) -> Result<(Vec<Symbols>, bool), Fault> {
    let names = from.list(|from| from.text().map(Arc::<str>::from))?;
    let name = |from: &mut Cursor<'_>| match from.number::<usize>()? {
        0 => Ok(None),
        number if number <= names.len() => Ok(Some(Arc::clone(&names[number - 1]))),
        _ => Err(Fault::Invalid("it uses a name that it does not spell")),
    };
    let frame = |from: &mut Cursor<'_>| {
        Ok(Frame {
            function: name(from)?,
            file: name(from)?,
            line: from.option(Cursor::number)?,
            origin: match from.number::<u64>()? {
                0 => Origin::User,
                2 => Origin::Libc,
                3 => Origin::Installed,
                _ => Origin::Library,
            },
            ..Frame::default()
        })
    };
    let mut symbols = from.list(|from| Ok((LocationId(from.number()?), from.list(frame)?)))?;
    let has_languages = !from.is_empty();
    if has_languages {
        for frame in symbols.iter_mut().flat_map(|(_, frames)| frames) {
            frame.language = match from.number::<u64>()? {
                1 => Language::Python,
                2 => Language::Java,
                _ => Language::Native,
            };
        }
    }
    for frame in symbols.iter_mut().flat_map(|(_, frames)| frames) {
        frame.text = from.trailing_option(|from| from.text().map(Arc::from))?;
    }
    Ok((symbols, has_languages))
}
