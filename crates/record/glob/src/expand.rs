//! From what a user typed to globs without braces.

use std::{fmt, io, iter};

use crate::matching::token;

pub(crate) const SPECIAL: &[u8] = b"*?[{\\";
const MAX_GLOBS: usize = 100_000;

/// Why a pattern was refused.
#[derive(Debug)]
#[non_exhaustive]
pub enum PatternError {
    /// It has no characters.
    Empty,
    /// A `{` has no `}`.
    Unclosed,
    /// Its braces stand for too many globs.
    TooMany,
    /// It is relative, and the current folder is unknown.
    NoFolder(io::Error),
}

impl fmt::Display for PatternError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => out
                .write_str("the pattern is empty; give a file, a folder or a glob such as '*.dat'"),
            Self::Unclosed => out.write_str(
                "a { is not closed; put a backslash before a character to match it as it is",
            ),
            Self::TooMany => write!(
                out,
                "its braces give more than {MAX_GLOBS} choices; use * or [...] for some of them"
            ),
            Self::NoFolder(error) => write!(
                out,
                "cannot find the current folder: {error}; give an absolute path"
            ),
        }
    }
}

impl std::error::Error for PatternError {}

/// A glob for each choice in the pattern's braces, and one for the text that spells the pattern,
/// so that a name such as `a[1]` can be asked for as it is.
///
/// # Errors
///
/// The pattern is empty, or its braces are not closed or give too many choices.
pub fn expand(pattern: &[u8]) -> Result<Vec<Vec<u8>>, PatternError> {
    if pattern.is_empty() {
        return Err(PatternError::Empty);
    }
    let (mut globs, mut pending) = (vec![escape(pattern)], vec![pattern.to_vec()]);
    while let Some(glob) = pending.pop() {
        let Some(open) = find_outside_braces(&glob, b'{') else {
            globs.push(glob);
            continue;
        };
        let (before, rest) = (&glob[..open], &glob[open + 1..]);
        let close = find_outside_braces(rest, b'}').ok_or(PatternError::Unclosed)?;
        let choices = split_list(&rest[..close]);
        pending.extend(choices.map(|choice| [before, choice, &rest[close + 1..]].concat()));
        if globs.len() + pending.len() > MAX_GLOBS + 1 {
            return Err(PatternError::TooMany);
        }
    }
    globs.dedup();
    Ok(globs)
}

/// The patterns of a list. A comma in braces, in a class or after a backslash separates nothing.
pub fn split_list(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut left = Some(list);
    iter::from_fn(move || {
        let list = left?;
        let comma = find_outside_braces(list, b',');
        left = comma.map(|comma| &list[comma + 1..]);
        Some(&list[..comma.unwrap_or(list.len())])
    })
}

fn find_outside_braces(glob: &[u8], wanted: u8) -> Option<usize> {
    let (mut rest, mut depth) = (glob, 0usize);
    loop {
        let (first, after) = token(rest)?;
        match first {
            [byte] if *byte == wanted && depth == 0 => return Some(glob.len() - rest.len()),
            b"{" => depth += 1,
            b"}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        rest = after;
    }
}

/// The glob that matches only `text`.
pub(crate) fn escape(text: &[u8]) -> Vec<u8> {
    let escaped = |byte: &u8| {
        SPECIAL
            .contains(byte)
            .then_some(b'\\')
            .into_iter()
            .chain([*byte])
    };
    text.iter().flat_map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_are_expanded_unless_escaped() {
        for (pattern, expected) in [
            ("/{a,b}/*.{c,h}", "/a/*.c /a/*.h /b/*.c /b/*.h"),
            ("a{,b{c,d}}", "a abc abd"),
            (r"{a\,b,[,}]}", r"[,}] a\,b"),
            (r"\{a,b\}[{]", r"\{a,b\}[{]"),
            (r"\\{a,b}}", r"\\a} \\b}"),
        ] {
            let mut globs = expand(pattern.as_bytes()).unwrap().split_off(1);
            globs.sort();
            assert_eq!(globs.join(&b' '), expected.as_bytes(), "{pattern}");
        }
    }

    #[test]
    fn bad_patterns_are_refused() {
        assert!(matches!(expand(b""), Err(PatternError::Empty)));
        assert!(matches!(expand(b"*.{a,{b}"), Err(PatternError::Unclosed)));
        let endless = b"{a,b}".repeat(17);
        assert!(matches!(expand(&endless), Err(PatternError::TooMany)));
    }
}
