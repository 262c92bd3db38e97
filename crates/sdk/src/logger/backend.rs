//! The logger as a backend of the `log` crate.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Level, Place, enabled, write};

struct Backend;

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

/// Sends the records of the `log` crate's macros here, with their target as the function.
///
/// ```
/// wakeline_sdk::logger::install()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// The program already has a backend.
pub fn install() -> Result<(), log::SetLoggerError> {
    log::set_logger(&Backend)?;
    IS_INSTALLED.store(true, Relaxed);
    follow_level();
    Ok(())
}

/// Tells the `log` crate's macros which levels they can skip.
pub(super) fn follow_level() {
    if IS_INSTALLED.load(Relaxed) {
        let last = log::Level::iter().filter(|it| enabled(ours(*it))).last();
        log::set_max_level(last.map_or(log::LevelFilter::Off, |it| it.to_level_filter()));
    }
}

fn ours(level: log::Level) -> Level {
    match level {
        log::Level::Error => Level::Error,
        log::Level::Warn => Level::Warn,
        log::Level::Info => Level::Info,
        log::Level::Debug => Level::Debug,
        log::Level::Trace => Level::Trace,
    }
}

impl log::Log for Backend {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        enabled(ours(metadata.level()))
    }

    fn log(&self, record: &log::Record<'_>) {
        let at = Place {
            file: record.file().unwrap_or_default(),
            line: record.line().unwrap_or(0),
            function: record.target(),
        };
        // The trait has no way to report a failure; it is counted.
        let _ = write(ours(record.level()), &at, *record.args());
    }

    fn flush(&self) {}
}
