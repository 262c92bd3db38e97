//! Turning `--include` and `--exclude` into patterns for absolute paths.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use crate::globs::{literal, spellings};
use crate::messages::Failure;

const WILDCARDS: &[u8] = b"*?[";

/// The patterns as the recorder takes them: relative ones start at the current folder, unless they
/// start with a wildcard.
pub fn absolute(patterns: &[PathBuf]) -> Result<Vec<OsString>, Failure> {
    let patterns = patterns
        .iter()
        .flat_map(|pattern| alternatives(pattern.as_os_str().as_bytes()));
    let patterns = patterns.flat_map(|pattern| spellings(&pattern));
    let anchored = patterns.map(|pattern| {
        let pattern = PathBuf::from(OsString::from_vec(pattern));
        anchor(&pattern, std::env::current_dir).map_err(|error| {
            Failure::new(format_args!(
                "cannot find the current folder for the pattern {pattern:?}: {error}; give an absolute path"
            ))
        })
    });
    anchored.collect()
}

/// Expands `{a,b}`, which the recorder does not know.
fn alternatives(pattern: &[u8]) -> Vec<Vec<u8>> {
    let is = |at: usize, byte: u8| pattern[at] == byte && !pattern[..at].ends_with(b"\\");
    let close = (0..pattern.len()).find(|at| is(*at, b'}'));
    let open = close.and_then(|close| (0..close).rfind(|at| is(*at, b'{')));
    let Some((open, close)) = open.zip(close) else {
        return vec![pattern.to_vec()];
    };
    let choices = pattern[open + 1..close].split(|byte| *byte == b',');
    let expand = |choice| alternatives(&[&pattern[..open], choice, &pattern[close + 1..]].concat());
    choices.flat_map(expand).collect()
}

/// Also takes out `.`, `..` and extra slashes, which no recorded path holds.
fn anchor(
    pattern: &Path,
    current_folder: impl FnOnce() -> io::Result<PathBuf>,
) -> io::Result<OsString> {
    let mut anchored = match pattern.as_os_str().as_bytes().first() {
        Some(first) if *first == b'/' || WILDCARDS.contains(first) => PathBuf::new(),
        _ => PathBuf::from(OsString::from_vec(literal(&current_folder()?))),
    };
    for component in pattern.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(anchored.pop()),
            other => anchored.push(other),
        }
    }
    Ok(anchored.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_are_expanded_unless_escaped() {
        let expanded = |pattern: &str| alternatives(pattern.as_bytes()).join(&b' ');
        assert_eq!(expanded("/{a,b}/*.{c,h}"), b"/a/*.c /a/*.h /b/*.c /b/*.h");
        assert_eq!(expanded(r"/\{a,b\}"), br"/\{a,b\}");
    }

    #[test]
    fn relative_patterns_start_at_the_current_folder() {
        for (pattern, expected) in [
            ("/data//a/", "/data/a"),
            ("*.h5", "*.h5"),
            ("**/cache/", "**/cache"),
            ("out/*.h5", r"/home/r\[1]\*/out/*.h5"),
            (".", r"/home/r\[1]\*"),
            ("../other", "/home/other"),
            ("../../..", "/"),
        ] {
            let anchored = anchor(pattern.as_ref(), || Ok("/home/r[1]*".into()));
            assert_eq!(anchored.unwrap(), expected);
        }
    }
}
