//! The patterns that `--path` takes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use globset::{GlobBuilder, GlobMatcher};

/// Why a pattern was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// It has no characters.
    #[error("the pattern is empty; give a file, a folder or a glob such as '*.dat'")]
    Empty,
    /// It is not a glob.
    #[error("{0}; put a backslash before a character to match it as it is")]
    Syntax(String),
    /// Its wildcard part is not UTF-8.
    #[error("a name with wildcards must be UTF-8; write ? in place of each other byte")]
    NotUnicode,
}

/// A file, a folder with all that is below it, or a glob in which `*` also crosses `/`.
#[derive(Clone, Debug)]
pub struct PathPattern {
    /// The whole pattern taken as a name, so that a file called `a[1]` can be asked for.
    name: Vec<u8>,
    /// The leading folders, compared as bytes, and the glob for what follows them.
    glob: Option<(Vec<u8>, GlobMatcher)>,
}

impl PathPattern {
    /// Reads a pattern. Unless it starts with `/` or `*`, it is taken from `current_folder`.
    ///
    /// # Errors
    ///
    /// The pattern is empty or is not a glob.
    pub fn new(pattern: &[u8], current_folder: &[u8]) -> Result<Self, PatternError> {
        let base = match pattern.first() {
            None => return Err(PatternError::Empty),
            Some(b'/' | b'*') => &[],
            Some(_) => current_folder,
        };
        let name = join(base, pattern);
        let Some(wildcard) = pattern.iter().position(|byte| b"*?[{\\".contains(byte)) else {
            return Ok(Self { name, glob: None });
        };
        let slash = pattern[..wildcard].iter().rposition(|&byte| byte == b'/');
        let (folders, rest) = pattern.split_at(slash.map_or(0, |slash| slash + 1));
        let mut folders = join(base, folders);
        if pattern[0] != b'*' {
            folders.push(b'/');
        }
        let glob = GlobBuilder::new(str::from_utf8(rest).map_err(|_| PatternError::NotUnicode)?)
            .literal_separator(false)
            .backslash_escape(true)
            .allow_unclosed_class(true)
            .build()
            .map_err(|error| PatternError::Syntax(error.kind().to_string()))?;
        Ok(Self {
            name,
            glob: Some((folders, glob.compile_matcher())),
        })
    }

    /// Whether an absolute path matches.
    pub fn matches(&self, path: &[u8]) -> bool {
        let is_named = matches!(path.strip_prefix(&self.name[..]), Some([] | [b'/', ..]));
        is_named
            || self.glob.as_ref().is_some_and(|(folders, glob)| {
                path.strip_prefix(&folders[..])
                    .is_some_and(|rest| glob.is_match(OsStr::from_bytes(rest)))
            })
    }
}

/// `base/relative` without `.`, `..` or a final slash, so that the root is empty.
fn join(base: &[u8], relative: &[u8]) -> Vec<u8> {
    let is_slash = |byte: &u8| *byte == b'/';
    let mut path = Vec::new();
    for part in base.split(is_slash).chain(relative.split(is_slash)) {
        match part {
            b"" | b"." => {}
            b".." => path.truncate(path.iter().rposition(is_slash).unwrap_or(0)),
            name => {
                path.push(b'/');
                path.extend_from_slice(name);
            }
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_documented() {
        let cases: &[(&[u8], &[u8], bool)] = &[
            (b"/data", b"/data", true),
            (b"/data/", b"/data/a/b", true),
            (b"/data", b"/database", false),
            (b"/", b"/anything", true),
            (b"out", b"/w[1]/\xff/out/x", true),
            (b"out", b"/other/out", false),
            (b".", b"/w[1]/\xff/x", true),
            (b"../up", b"/w[1]/up", true),
            (b"*.dat", b"/far/away/a.dat", true),
            (b"*.dat", b"/far/a\n\xfe.dat", true),
            (b"*.dat", b"/far/a.data", false),
            (b"*/far/*", b"/far/a", true),
            (b"./*.dat", b"/far/a.dat", false),
            (b"./*.dat", b"/w[1]/\xff/deep/a.dat", true),
            (b"/d/r[0-3].?", b"/d/r2.x", true),
            (b"/d/r[0-3].?", b"/d/r4.x", false),
            (b"/d/*.{c,h}", b"/d/e/f.h", true),
            (b"/d/a[1]", b"/d/a[1]", true),
            (b"/d/a\\*", b"/d/a*", true),
            (b"/d/a\\*", b"/d/ab", false),
            (b"/d/\xfe", b"/d/\xfe", true),
            (b"/d/\xfe", b"/d/\xfd", false),
        ];
        for (text, path, expected) in cases {
            let pattern = PathPattern::new(text, b"/w[1]/\xff").unwrap();
            let (text, shown) = (text.escape_ascii(), path.escape_ascii());
            assert_eq!(pattern.matches(path), *expected, "{text} on {shown}");
        }
    }

    #[test]
    fn bad_patterns_are_refused() {
        let error = |text| PathPattern::new(text, b"/").unwrap_err();
        assert!(matches!(error(b""), PatternError::Empty));
        assert!(matches!(error(b"a{b"), PatternError::Syntax(_)));
        assert!(matches!(error(b"*\xff"), PatternError::NotUnicode));
    }
}
