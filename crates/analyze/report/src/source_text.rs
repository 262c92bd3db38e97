//! Quotes a site's line from its source file. The name comes from a log, so it is not trusted.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use wakeline_summary::Site;

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_LINE_BYTES: u64 = 4096;

/// What can be said of a line.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum SourceText {
    /// Its text without the indentation, as raw bytes.
    Line(Vec<u8>),
    /// The file is newer than the run, so the line may not be the one that ran.
    Modified,
}

/// A site's line, from the log if that has it, or else from its file.
pub(crate) fn of(site: &Site, run_start_unix_ns: u64) -> Option<SourceText> {
    let (file, line) = site.source_line()?;
    let logged = (site.text.as_ref()).map(|text| SourceText::Line(text.as_bytes().to_vec()));
    logged.or_else(|| read(file, line, run_start_unix_ns))
}

/// `None` if the file is not at hand, or has no such line.
fn read(file: &str, line: u32, run_start_unix_ns: u64) -> Option<SourceText> {
    // A relative name belongs to the build's folder, and opening a device can have effects.
    if !Path::new(file).is_absolute() || !fs::metadata(file).ok()?.is_file() {
        return None;
    }
    // The name may have become a FIFO since it was looked up.
    let mut options = File::options();
    options.read(true).custom_flags(libc::O_NONBLOCK);
    let file = options.open(file).ok()?;
    let metadata = file.metadata().ok().filter(fs::Metadata::is_file)?;
    if metadata.modified().ok()? > UNIX_EPOCH + Duration::from_nanos(run_start_unix_ns) {
        return Some(SourceText::Modified);
    }
    let mut reader = BufReader::new(file.take(metadata.len().min(MAX_FILE_BYTES)));
    for _ in 0..line.checked_sub(1)? {
        reader.skip_until(b'\n').ok().filter(|&read| read > 0)?;
    }
    let mut text = Vec::new();
    let mut reader = reader.take(MAX_LINE_BYTES);
    reader.read_until(b'\n', &mut text).ok()?;
    let untabbed = |&byte| if byte == b'\t' { b' ' } else { byte };
    let text: Vec<u8> = text.trim_ascii().iter().map(untabbed).collect();
    (!text.is_empty()).then_some(SourceText::Line(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_existing_lines_of_unchanged_files_are_quoted() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.c");
        fs::write(&path, format!("one\n\t two\tx\r\n{}", "y".repeat(9000))).unwrap();
        let line = |line, start| read(path.to_str().unwrap(), line, start);
        assert_eq!(line(2, u64::MAX), Some(SourceText::Line(b"two x".to_vec())));
        assert_eq!(line(3, u64::MAX), Some(SourceText::Line(vec![b'y'; 4096])));
        assert_eq!(line(2, 0), Some(SourceText::Modified));
        assert_eq!(line(0, u64::MAX), None);
        assert_eq!(line(u32::MAX, u64::MAX), None);
    }

    #[test]
    fn fifos_folders_and_relative_names_are_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let fifo = folder.path().join("fifo");
        let made = std::process::Command::new("mkfifo").arg(&fifo).status();
        assert!(made.unwrap().success());
        for name in [&fifo, folder.path(), Path::new("Cargo.toml")] {
            assert_eq!(read(name.to_str().unwrap(), 1, u64::MAX), None, "{name:?}");
        }
    }
}
