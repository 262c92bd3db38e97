//! What the path patterns of `run` and of the reading commands have in common.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const SPECIAL: &[u8] = b"*?[{}\\";

/// A pattern that matches `path` even if that holds wildcard characters.
pub fn literal(path: &Path) -> Vec<u8> {
    let escaped = |byte: &u8| {
        SPECIAL
            .contains(byte)
            .then_some(b'\\')
            .into_iter()
            .chain([*byte])
    };
    path.as_os_str()
        .as_bytes()
        .iter()
        .flat_map(escaped)
        .collect()
}

/// The pattern, and also what it becomes when symbolic links before its first wildcard are followed.
/// A name that is relative to the working directory is recorded under the links' targets.
pub fn spellings(pattern: &[u8]) -> Vec<Vec<u8>> {
    let whole = Path::new(OsStr::from_bytes(pattern));
    let is_plain = |path: &&Path| {
        !path
            .as_os_str()
            .as_bytes()
            .iter()
            .any(|byte| SPECIAL.contains(byte))
    };
    let followed = whole.ancestors().filter(is_plain).find_map(|start| {
        let target = start.canonicalize().ok()?;
        let rest = &pattern[start.as_os_str().len()..];
        Some((target != start).then(|| [&literal(&target), rest].concat()))
    });
    [pattern.to_vec()]
        .into_iter()
        .chain(followed.flatten())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_before_the_wildcards_is_also_followed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        std::os::unix::fs::symlink("real", root.join("link")).unwrap();
        let under = |rest: &str| format!("{}/{rest}", root.display()).into_bytes();
        for rest in ["", "/new/file", "/*.h5"] {
            let [link, real] = ["link", "real"].map(|name| under(&format!("{name}{rest}")));
            assert_eq!(spellings(&link), [link.clone(), real.clone()]);
            assert_eq!(spellings(&real), [real]);
        }
        assert_eq!(spellings(b"*.h5"), [b"*.h5"]);
    }
}
