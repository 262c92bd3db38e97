//! The kernel's view of a command, from `strace`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::{Job, Trace, files_in};

const TRANSFERS: &str = "--trace=read,pread64,readv,preadv,preadv2,\
    write,pwrite64,writev,pwritev,pwritev2,copy_file_range,splice,sendfile";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes {
    pub read: u64,
    pub written: u64,
}

impl Job<'_> {
    /// Runs it under `strace -f -y` in an emptied working folder. Gives the bytes that it and its
    /// descendants moved, by the kernel's name for each descriptor that moved any.
    pub fn strace(&self) -> BTreeMap<PathBuf, Bytes> {
        self.scratch.empty_work();
        let folder = tempfile::tempdir_in(self.scratch.path("")).unwrap();
        let prefix = folder.path().join("thread");
        // One file a thread keeps each call on one line, and hex keeps names apart from syntax.
        let wrapper = ["strace", "-ff", "-y", "-xx", "-s0", TRANSFERS, "-o"].map(OsStr::new);
        self.start_under(&[&wrapper[..], &[prefix.as_os_str()]].concat())
            .wait();

        let mut moved = BTreeMap::new();
        for listing in files_in(folder.path()).into_values() {
            for line in String::from_utf8(listing).unwrap().lines() {
                add_call(line, &mut moved);
            }
        }
        assert!(!moved.is_empty(), "strace saw nothing; is ptrace allowed?");
        moved
    }
}

/// Adds a line such as `write(3<\x2f\x61>, ""..., 5) = 5`.
fn add_call(line: &str, moved: &mut BTreeMap<PathBuf, Bytes>) -> Option<()> {
    let (call, rest) = line.split_once('(')?;
    let (arguments, result) = rest.rsplit_once(" = ")?;
    let bytes = result.parse::<u64>().ok().filter(|bytes| *bytes > 0)?;
    let directions: &[bool] = match call {
        "copy_file_range" | "splice" => &[false, true],
        "sendfile" => &[true, false],
        _ => &[call.contains("write")],
    };
    for (after_bracket, writes) in arguments.split('<').skip(1).zip(directions) {
        let file = moved.entry(unescape(after_bracket.split('>').next()?));
        match writes {
            true => file.or_default().written += bytes,
            false => file.or_default().read += bytes,
        }
    }
    Some(())
}

fn unescape(hex: &str) -> PathBuf {
    let digits = hex.split("\\x").skip(1);
    let name = Vec::from_iter(digits.map(|pair| u8::from_str_radix(&pair[..2], 16).unwrap()));
    OsString::from_vec(name.strip_suffix(b" (deleted)").unwrap_or(&name).to_vec()).into()
}

impl Job<'_> {
    /// Requires that tracing changes nothing, and that the report's bytes for each file are those
    /// that `strace` sees. `rename` hides the parts of names that differ from run to run.
    #[track_caller]
    pub fn trace_against_strace(&self, rename: impl Fn(&str) -> &str) -> Trace {
        let listing = |files: Vec<(PathBuf, Bytes)>| {
            let mut rows = Vec::new();
            for (path, bytes) in files {
                // The kernel's names have no symbolic links.
                let path = path.canonicalize().unwrap_or(path).display().to_string();
                if bytes != Bytes::default() && is_traceable(&path) {
                    rows.push((rename(&path).to_owned(), bytes));
                }
            }
            rows.sort();
            rows
        };
        let expected = listing(self.strace().into_iter().collect());
        assert!(!expected.is_empty(), "the command moved no bytes");

        let trace = self.trace_unchanged();
        trace.assert_complete();
        let recorded = trace.report().files.into_iter().map(|file| {
            let (read, written) = (file.totals.bytes_read, file.totals.bytes_written);
            (file.path.into(), Bytes { read, written })
        });
        assert_eq!(listing(recorded.collect()), expected, "log, then strace");
        trace
    }
}

/// Leaves out what is not recorded by default, and the libraries that the loader reads.
fn is_traceable(path: &str) -> bool {
    let is_library = path.ends_with(".so") || path.contains(".so.");
    path.starts_with('/')
        && !path.starts_with("/proc/")
        && !path.starts_with("/sys/")
        && !is_library
}
