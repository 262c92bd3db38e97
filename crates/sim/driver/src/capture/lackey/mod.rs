//! Valgrind's lackey prints each instruction's address and length, and each access. That text is
//! converted as it comes, with the instructions' bytes taken from the files that Valgrind names.

mod code;
mod line;
mod recording;
mod thread;
mod threaded;
mod values;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

use rustix::fs::{CWD, Mode};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use crate::capture::{Captured, Error, Request, TracerKind};
use recording::Recording;

const OPTIONS: [&str; 12] = [
    "--tool=lackey",
    "--trace-mem=yes",
    "--basic-counts=no",
    // Says which thread runs.
    "--trace-sched=yes",
    // Threads take turns, so that they wait for each other where they would on many cores.
    "--fair-sched=try",
    // Says where each file is loaded.
    "-v",
    "-v",
    // Otherwise both sides of some branches are run, and printed.
    "--vex-guest-chase=no",
    // Otherwise a load is dropped if its register is soon overwritten, as after a prefetch.
    "--px-default=allregs-at-each-insn",
    // A child's lines could not be told from its parent's.
    "--child-silent-after-fork=yes",
    "--trace-children=no",
    "--vgdb=no",
];

/// Written by this process once Valgrind has ended. The end of the pipe would not do, because a
/// child that the command leaves behind holds it open.
const LAST_LINE: &[u8] = b"\0end\n";

pub(crate) fn capture(valgrind: &Path, request: &Request) -> Result<Captured, Error> {
    let storing = |error| Error::storing(request.folder, error);
    // The trace's folder may be on a file system that has no named pipes.
    let pipe_folder =
        tempfile::tempdir().map_err(|error| Error::storing(&std::env::temp_dir(), error))?;
    let pipe_path = pipe_folder.path().join("lackey");
    let pipe = make_pipe(&pipe_path).map_err(|error| Error::storing(pipe_folder.path(), error))?;

    let mut tracer = Command::new(valgrind);
    tracer.args(OPTIONS).arg(log_option(&pipe_path));
    if threaded::may_make_threads(&request.command[0]) {
        tracer.arg("--trace-syscalls=yes");
    }
    let mut child = request.start(tracer)?;
    let pid = Pid::from_child(&child);
    let mut recording = Recording::new(request.folder, child.id().into());
    let converted = std::thread::scope(|scope| {
        scope.spawn(|| {
            // It is left unreaped, so that its id stays its own while a signal may be sent to it.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ =
                rustix::io::retry_on_intr(|| rustix::process::waitid(WaitId::Pid(pid), options));
            (&pipe).write_all(LAST_LINE)
        });
        convert(&pipe, &mut recording, request.end_after, pid)
    });
    let status = child.wait().map_err(storing)?;
    let was_ended = converted.map_err(storing)?;
    if recording.instructions() == 0 {
        let tracer = TracerKind::Lackey.name();
        return Err(Error::Nothing { tracer, status });
    }
    let has_exited = status.code().is_some() && !was_ended;
    Ok(Captured {
        traces: vec![request.folder.to_owned()],
        status: Some(status).filter(|_| !was_ended),
        omissions: recording.finish(has_exited).map_err(storing)?,
    })
}

/// Opened for both reading and writing, which waits for no other end.
fn make_pipe(path: &Path) -> io::Result<File> {
    rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    File::options().read(true).write(true).open(path)
}

/// Valgrind expands `%` in this name.
fn log_option(path: &Path) -> OsString {
    let parts: Vec<_> = path
        .as_os_str()
        .as_bytes()
        .split(|&byte| byte == b'%')
        .collect();
    OsString::from_vec([&b"--log-file="[..], &parts.join(&b"%%"[..])].concat())
}

/// Reads every line, even after a failure, so that the command never waits. Says whether it was ended.
fn convert(
    pipe: &File,
    recording: &mut Recording,
    end_after: Option<u64>,
    pid: Pid,
) -> io::Result<bool> {
    let mut lines = BufReader::with_capacity(64 << 10, pipe);
    let mut text = Vec::new();
    let mut outcome = Ok(false);
    while lines.read_until(b'\n', &mut text)? > 0 && !text.ends_with(LAST_LINE) {
        if let (Ok(false), Some(line)) = (&outcome, line::parse(&text)) {
            let is_full = end_after.is_some_and(|limit| recording.instructions() >= limit);
            if is_full && matches!(line, line::Line::Instruction { .. }) {
                // A gentler signal could be caught or ignored, at a thousandth of the usual speed.
                let _ = rustix::process::kill_process(pid, Signal::KILL);
                outcome = Ok(true);
            } else {
                outcome = recording.add(line).map(|()| false);
            }
        }
        text.clear();
    }
    outcome
}
