//! The step that sealing has reached: on a terminal only, and only once the work is long.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use wakeline_report::escape;

const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

/// A spinner with the name of the current step. Dropping it clears the line.
///
/// It has a thread of its own, because a step is announced once, before it proves to be long.
/// That starts with the first step, and so never before a traced command does.
pub struct StatusLine {
    quiet: bool,
    drawing: OnceLock<Option<Drawing>>,
}

type Drawing = (Sender<String>, JoinHandle<()>);

impl StatusLine {
    pub fn new(quiet: bool) -> Self {
        Self {
            quiet,
            drawing: OnceLock::new(),
        }
    }

    pub fn show(&self, step: &str) {
        let start = || (!self.quiet && io::stderr().is_terminal()).then(start_drawing)?;
        if let Some((sender, _)) = self.drawing.get_or_init(start) {
            let _ = sender.send(escape::prose(step).into_owned());
        }
    }
}

fn start_drawing() -> Option<Drawing> {
    let (sender, steps) = mpsc::channel();
    let drawing = thread::Builder::new().spawn(move || {
        let started = Instant::now();
        let spinner = ProgressBar::new_spinner();
        let mut step = String::new();
        loop {
            match steps.recv_timeout(TICK) {
                Ok(next) => step = next,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if started.elapsed() >= PATIENCE {
                spinner.set_message(step.clone());
                spinner.tick();
            }
        }
    });
    Some((sender, drawing.ok()?))
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        if let Some((sender, drawing)) = self.drawing.take().flatten() {
            drop(sender);
            let _ = drawing.join();
        }
    }
}
