//! Patterns for recorded paths, which are absolute and hold no `.` or `..`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::expand::{SPECIAL, escape};
use crate::{PatternError, expand, matches_path};

/// A file, a folder with all that is below it, or a glob for either.
#[derive(Clone, Debug)]
pub struct PathPattern {
    globs: Vec<Vec<u8>>,
    /// Other tools' logs have names that are no plain paths, such as `<STDOUT>` and `//123`.
    spelling: Vec<u8>,
}

impl PathPattern {
    /// Reads a pattern. Unless it starts with `/` or `*`, it is taken from the current folder.
    ///
    /// # Errors
    ///
    /// As for [`expand`], or the current folder is needed and unknown.
    pub fn new(pattern: &[u8]) -> Result<Self, PatternError> {
        Self::from_folder(pattern, env::current_dir)
    }

    fn from_folder(
        pattern: &[u8],
        folder: impl Fn() -> io::Result<PathBuf>,
    ) -> Result<Self, PatternError> {
        let mut globs = Vec::new();
        for glob in expand(pattern)? {
            globs.extend(through_links(&glob));
            globs.push(match (&glob[..], folder()) {
                ([b'/' | b'*', ..], _) => normalise(&glob),
                (_, Ok(folder)) => below(&folder, &glob),
                // Only the spelling of the pattern is relative, and names nothing without a folder.
                (_, Err(_)) if pattern.starts_with(b"*") => continue,
                (_, Err(error)) => return Err(PatternError::NoFolder(error)),
            });
        }
        globs.sort_unstable();
        globs.dedup();
        Ok(Self {
            globs,
            spelling: pattern.to_vec(),
        })
    }

    /// Whether an absolute path matches, or a name is the pattern as it was written.
    pub fn matches(&self, path: &[u8]) -> bool {
        path == self.spelling || self.globs.iter().any(|glob| matches_path(glob, path))
    }

    /// The globs of which [`matches_path`] must accept one.
    pub fn into_globs(self) -> Vec<Vec<u8>> {
        self.globs
    }
}

/// The glob with the symbolic links before its first wildcard followed. A name that is opened
/// relative to the working directory is recorded under the links' targets.
fn through_links(glob: &[u8]) -> Option<Vec<u8>> {
    let starts = Path::new(OsStr::from_bytes(glob)).ancestors();
    let is_plain = |start: &&Path| !bytes(start).iter().any(|byte| SPECIAL.contains(byte));
    starts.filter(is_plain).find_map(|start| {
        let target = start.canonicalize().ok()?;
        Some(below(&target, &glob[bytes(start).len()..]))
    })
}

fn below(folder: &Path, glob: &[u8]) -> Vec<u8> {
    normalise(&[&escape(bytes(folder)), &b"/"[..], glob].concat())
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Takes out `.`, `..` and extra slashes, but not the root or a first `*`.
fn normalise(glob: &[u8]) -> Vec<u8> {
    let mut parts = Vec::new();
    for part in glob.split(|byte| *byte == b'/') {
        match part {
            _ if parts.is_empty() => parts.push(part),
            b"" | b"." => {}
            b".." => parts.truncate((parts.len() - 1).max(1)),
            _ => parts.push(part),
        }
    }
    match parts[..] {
        [b""] => b"/".to_vec(),
        _ => parts.join(&b'/'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_documented() {
        let cases: &[(&[u8], &[u8], bool)] = &[
            (b"/data//", b"/data/a/b", true),
            (b"/data", b"/database", false),
            (b"/", b"/anything", true),
            (b"<STDOUT>", b"<STDOUT>", true),
            (b"//123", b"//123", true),
            (b"../../..", b"/anything", true),
            (b"out", b"/w[1]/\xff/out/x", true),
            (b"out", b"/w1/\xff/out/x", false),
            (b".", b"/w[1]/\xff/x", true),
            (b"../up", b"/w[1]/up", true),
            (b"*.dat", b"/far/a\n\xfe.dat", true),
            (b"*.dat", b"/far/a.data", false),
            (b"**/cache/", b"/far/cache/a", true),
            (b"./*.dat", b"/far/a.dat", false),
            (b"./*.dat", b"/w[1]/\xff/deep/a.dat", true),
            (b"[ab].dat", b"/w[1]/\xff/a.dat", true),
            (b"{/d,e}/f", b"/d/f", true),
            (b"{/d,e}/f", b"/w[1]/\xff/e/f", true),
            (b"/d/*.{c,h}", b"/d/e/f.h", true),
            (b"/d/a[1]", b"/d/a[1]", true),
            (b"/d/a[1]", b"/d/a1", true),
            (b"/d/a\\*", b"/d/ab", false),
            (b"*\xfe", b"/d/\xfe", true),
            (b"/d/\xfe", b"/d/\xfd", false),
        ];
        let folder = || Ok(OsStr::from_bytes(b"/w[1]/\xff").into());
        for (text, path, expected) in cases {
            let pattern = PathPattern::from_folder(text, folder).unwrap();
            let (text, shown) = (text.escape_ascii(), path.escape_ascii());
            assert_eq!(pattern.matches(path), *expected, "{text} on {shown}");
        }
    }

    #[test]
    fn only_a_relative_pattern_needs_the_current_folder() {
        let read = |text| PathPattern::from_folder(text, || Err(io::ErrorKind::NotFound.into()));
        assert!(read(b"*.dat").is_ok() && read(b"/a[1]").is_ok());
        assert!(matches!(read(b"a"), Err(PatternError::NoFolder(_))));
    }

    #[test]
    fn a_link_before_the_wildcards_is_also_followed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        std::os::unix::fs::symlink("real", root.join("link")).unwrap();
        let under = |rest: &str| format!("{}/{rest}", root.display()).into_bytes();
        for text in ["link", "link/new/a.h5", "link/*.h5", "{link,other}/new"] {
            let pattern = PathPattern::new(&under(text)).unwrap();
            assert!(pattern.matches(&under("link/new/a.h5")), "{text}");
            assert!(pattern.matches(&under("real/new/a.h5")), "{text}");
        }
    }
}
