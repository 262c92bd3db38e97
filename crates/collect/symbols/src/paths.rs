//! Paths as modules and debug information spell them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub(crate) fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Removes `.`, `..` and doubled slashes without asking the file system, where the path may no
/// longer exist.
pub(crate) fn normalise(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }
    let root = if is_absolute { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::normalise;

    #[test]
    fn dots_and_doubled_slashes_go() {
        for (path, expected) in [
            ("/a/build/../src/./x.c", "/a/src/x.c"),
            ("//a//x.c", "/a/x.c"),
            ("/../x.c", "/x.c"),
            ("./io/../../../x.c", "../../x.c"),
        ] {
            assert_eq!(normalise(path), expected);
        }
    }
}
