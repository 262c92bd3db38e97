//! `wakeline sim -- COMMAND`: the trace, and the folder that holds it for the length of the run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::SIGINT;
use tempfile::TempDir;
use wakeline_model::Gap;

use super::{Console, Error, Options};
use crate::capture::{Request, Tracer};

pub struct Capture {
    pub traces: Vec<PathBuf>,
    pub gaps: Vec<Gap>,
    /// Unless the user keeps the trace.
    temporary: Option<TempDir>,
    interrupted: Arc<AtomicBool>,
}

impl Capture {
    /// Runs the command. Ctrl-C ends only the command, and what it did so far is kept.
    pub fn take(options: &Options, console: &impl Console) -> Result<Self, Error> {
        let tracer = Tracer::find(options.tracer).map_err(Error::new)?;
        let (folder, temporary) = match &options.save_trace {
            Some(folder) => (empty_folder(folder)?, None),
            None => {
                let temporary = TempDir::with_prefix("wakeline-sim-").map_err(|error| {
                    Error::new(format_args!(
                        "cannot make a folder for the trace: {error}; set TMPDIR to a writable one"
                    ))
                })?;
                (temporary.path().to_owned(), Some(temporary))
            }
        };
        console.inform(format_args!(
            "tracing with {}, which is slow; Ctrl-C ends the command and simulates what it did",
            tracer.kind().name()
        ));
        let interrupted = Arc::new(AtomicBool::new(false));
        let request = Request {
            command: &options.command,
            folder: &folder,
            end_after: options.end_after,
            output_to_stderr: options.json || options.csv,
            // If this fails, Ctrl-C just ends both processes.
            started: &|| {
                drop(signal_hook::flag::register(
                    SIGINT,
                    Arc::clone(&interrupted),
                ))
            },
        };
        let captured = tracer.capture(&request).map_err(Error::new)?;
        interrupted.store(false, Ordering::Relaxed);
        if let Some(status) = captured.status.filter(|status| !status.success()) {
            console.warn(format_args!(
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
    pub fn keep(self, console: &impl Console) {
        if let Some(folder) = self.temporary.map(TempDir::keep) {
            console.inform(format_args!(
                "the trace is kept; `wakeline sim {}` replays it",
                wakeline_model::escape::shell_path(&folder)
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

fn empty_folder(path: &Path) -> Result<PathBuf, Error> {
    match fs::create_dir_all(path).and_then(|()| Ok(path.read_dir()?.next().is_none())) {
        Ok(true) => Ok(path.to_owned()),
        Ok(false) => Err(Error::new(format_args!(
            "{path:?} is not empty; give --save-trace a new folder"
        ))),
        Err(error) => Err(Error::new(format_args!(
            "cannot make {path:?}: {error}; give --save-trace another folder"
        ))),
    }
}
