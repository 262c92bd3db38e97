//! Turning `--include` and `--exclude` into patterns for absolute paths.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use crate::messages::Failure;

const WILDCARDS: &[u8] = b"*?[";

/// The patterns as the recorder takes them: relative ones start at the current folder, unless they
/// start with a wildcard.
pub fn absolute(patterns: &[PathBuf]) -> Result<Vec<OsString>, Failure> {
    let anchored = patterns.iter().map(|pattern| {
        anchor(pattern, std::env::current_dir).map_err(|error| {
            Failure::new(format_args!(
                "cannot find the current folder for the pattern {pattern:?}: {error}; give an absolute path"
            ))
        })
    });
    anchored.collect()
}

/// Also takes out `.`, `..` and extra slashes, which no recorded path holds.
fn anchor(
    pattern: &Path,
    current_folder: impl FnOnce() -> io::Result<PathBuf>,
) -> io::Result<OsString> {
    let mut anchored = match pattern.as_os_str().as_bytes().first() {
        Some(first) if *first == b'/' || WILDCARDS.contains(first) => PathBuf::new(),
        _ => literal(&current_folder()?),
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

/// A pattern that matches `path` even if that holds wildcard characters.
fn literal(path: &Path) -> PathBuf {
    let mut pattern = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        if WILDCARDS.contains(&byte) {
            pattern.extend([b'[', byte, b']']);
        } else {
            pattern.push(byte);
        }
    }
    OsString::from_vec(pattern).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_patterns_start_at_the_current_folder() {
        for (pattern, expected) in [
            ("/data//a/", "/data/a"),
            ("*.h5", "*.h5"),
            ("**/cache/", "**/cache"),
            ("out/*.h5", "/home/r[[]1][*]/out/*.h5"),
            (".", "/home/r[[]1][*]"),
            ("../other", "/home/other"),
            ("../../..", "/"),
        ] {
            let anchored = anchor(pattern.as_ref(), || Ok("/home/r[1]*".into()));
            assert_eq!(anchored.unwrap(), expected);
        }
    }
}
