//! `wakeline sim -- COMMAND`: the trace, and the folder that holds it for the length of the run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::SIGINT;
use tempfile::TempDir;
use wakeline_model::Gap;
use wakeline_sim_capture::{Request, Tracer};

use super::args::Args;
use crate::messages::{self, Failure};

pub struct Capture {
    pub traces: Vec<PathBuf>,
    pub gaps: Vec<Gap>,
    /// Unless the user keeps the trace.
    temporary: Option<TempDir>,
    interrupted: Arc<AtomicBool>,
}

impl Capture {
    /// Runs the command. Ctrl-C ends only the command, and what it did so far is kept.
    pub fn take(args: &Args) -> Result<Self, Failure> {
        wakeline_launch::Command::find(args.command.clone()).map_err(Failure::new)?;
        let tracer = Tracer::find(args.tracer.map(Into::into)).map_err(Failure::new)?;
        let (folder, temporary) = match &args.save_trace {
            Some(folder) => (empty_folder(folder)?, None),
            None => {
                let temporary = TempDir::with_prefix("wakeline-sim-").map_err(|error| {
                    Failure::new(format_args!(
                        "cannot make a folder for the trace: {error}; set TMPDIR to a writable one"
                    ))
                })?;
                (temporary.path().to_owned(), Some(temporary))
            }
        };
        messages::inform(format_args!(
            "tracing with {}, which is slow; Ctrl-C ends the command and simulates what it did",
            tracer.kind().name()
        ));
        let interrupted = Arc::new(AtomicBool::new(false));
        let request = Request {
            command: &args.command,
            folder: &folder,
            end_after: args.end_after,
            output_to_stderr: args.json || args.csv,
            // If this fails, Ctrl-C just ends both processes.
            started: &|| {
                drop(signal_hook::flag::register(
                    SIGINT,
                    Arc::clone(&interrupted),
                ))
            },
        };
        let captured = tracer.capture(&request).map_err(Failure::new)?;
        interrupted.store(false, Ordering::Relaxed);
        if let Some(status) = captured.status.filter(|status| !status.success()) {
            messages::warn(format_args!(
                "the command ended with {status}; simulating what it did"
            ));
        }
        Ok(Self {
            traces: captured.traces,
            gaps: captured
                .omissions
                .into_iter()
                .map(|detail| Gap::new("untraced", detail))
                .collect(),
            temporary,
            interrupted,
        })
    }

    /// Leaves the trace in its folder, and says where that is. The program may have run for long.
    pub fn keep(self) {
        if let Some(folder) = self.temporary.map(TempDir::keep) {
            messages::inform(format_args!(
                "the trace is kept; `wakeline sim {}` replays it",
                crate::spools::shell_word(&folder)
            ));
        }
    }

    /// Ends this process if Ctrl-C has been pressed since the command ended, leaving no trace behind.
    pub fn obey_interrupt(&self) {
        if self.interrupted.load(Ordering::Relaxed) {
            let _ = self.temporary.as_ref().map(fs::remove_dir_all);
            let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
        }
    }
}

fn empty_folder(path: &Path) -> Result<PathBuf, Failure> {
    match fs::create_dir_all(path).and_then(|()| Ok(path.read_dir()?.next().is_none())) {
        Ok(true) => Ok(path.to_owned()),
        Ok(false) => Err(Failure::new(format_args!(
            "{path:?} is not empty; give --save-trace a new folder"
        ))),
        Err(error) => Err(Failure::new(format_args!(
            "cannot make {path:?}: {error}; give --save-trace another folder"
        ))),
    }
}
