//! Finding a trace's files in a folder.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::ErrorKind;

/// The starts of the names of what the tracer keeps beside a trace.
const COMPANIONS: [&str; 7] = [
    "serial_schedule.bin",
    "cpu_schedule.bin",
    "modules.log",
    "funclist.log",
    "encodings.bin",
    "v2p.textproto",
    ".",
];

fn name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_bytes()
}

fn sorted_children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = folder.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The files that may be traces, by name. The folder may be the tracer's own, with `trace` inside,
/// or one that holds a single such folder or a single window.
pub(crate) fn candidates(folder: &Path) -> Result<Vec<PathBuf>, ErrorKind> {
    let mut folder = folder.to_owned();
    // The deepest layout is OUTPUT/drmemtrace.*.dir/trace/window.*, and a link may make a loop.
    for _ in 0..4 {
        let (folders, mut files): (Vec<_>, Vec<_>) =
            (sorted_children(&folder)?.into_iter()).partition(|path| path.is_dir());
        let is_run = |name: &[u8]| name.starts_with(b"drmemtrace.") && name.ends_with(b".dir");
        let leads_on =
            |name: &[u8]| name == b"trace" || name.starts_with(b"window.") || is_run(name);
        let mut inner = folders.iter().filter(|path| leads_on(name(path)));
        match (inner.next(), inner.next()) {
            (Some(first), Some(_)) => return Err(ErrorKind::SeveralTraces(first.clone())),
            (Some(only), None) => folder = only.clone(),
            _ if folders.iter().any(|path| name(path) == b"raw") => return Err(ErrorKind::Raw),
            _ => {
                files.retain(|path| {
                    !COMPANIONS
                        .iter()
                        .any(|it| name(path).starts_with(it.as_bytes()))
                });
                return Ok(files);
            }
        }
    }
    Err(ErrorKind::NoTraces)
}

/// Whether a file's name says that it is one of a trace's, so that it must not be passed over.
pub(crate) fn is_named_as_trace(path: &Path) -> bool {
    let name = name(path);
    let has = |part: &[u8]| name.windows(part.len()).any(|window| window == part);
    name.starts_with(b"drmemtrace.") && has(b".trace") || has(b".memtrace")
}
