//! A progress bar on standard error: on a terminal only, and only once the work has proved long.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(500);

/// Progress through a known amount of work. It starts no thread, and dropping it clears the line.
pub struct Progress {
    label: &'static str,
    total: u64,
    done: AtomicU64,
    /// `None` if the bar is never to be shown.
    started: Option<Instant>,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    /// Work of `total` units, described by a word or two such as `Reading`. With a total of 0
    /// the units done are shown in place of a bar.
    pub fn new(label: &'static str, total: u64) -> Self {
        Self {
            label,
            total,
            done: AtomicU64::new(0),
            started: io::stderr().is_terminal().then(Instant::now),
            bar: OnceLock::new(),
        }
    }

    /// The same, but never shown unless `visible`.
    pub fn only_if(mut self, visible: bool) -> Self {
        self.started = self.started.filter(|_| visible);
        self
    }

    /// Notes that `units` more are done.
    pub fn advance(&self, units: u64) {
        let Some(started) = self.started else { return };
        let before = self.done.fetch_add(units, Ordering::Relaxed);
        if started.elapsed() >= PATIENCE {
            let bar = self.bar.get_or_init(|| self.new_bar());
            bar.set_position(before.saturating_add(units));
        }
    }

    fn new_bar(&self) -> ProgressBar {
        let template = match self.total {
            0 => "{msg}: {human_pos} so far",
            _ => "{msg} {bar:30} {percent}%, {eta} left",
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressBar::new(self.total)
            .with_style(style)
            .with_message(self.label)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
    }
}
