//! Which records are written.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::{Place, identity, write_message};

/// How much a record matters. Enabling a level enables those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Something failed.
    Error = 1,
    /// Something may be wrong.
    Warn = 2,
    /// Progress. This is the default.
    Info = 3,
    /// Span markers.
    Timing = 4,
    /// Detail for the program's developers.
    Debug = 5,
    /// Yet more of it.
    Trace = 6,
}

impl Level {
    const ALL: [Self; 6] = [
        Self::Error,
        Self::Warn,
        Self::Info,
        Self::Timing,
        Self::Debug,
        Self::Trace,
    ];

    /// The level with this number, from 1 for `Error` to 6 for `Trace`.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|level| *level as u32 == number)
    }

    /// As records show it: `ERROR`, `WARN` and so on.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "ERROR",
            Self::Warn => "WARN",
            Self::Info => "INFO",
            Self::Timing => "TIMING",
            Self::Debug => "DEBUG",
            Self::Trace => "TRACE",
        }
    }
}

const VARIABLE: &str = "WAKELINE_LOG";
const OFF: u8 = 0;
/// Above every level, so that a disabled level is known by one comparison.
const UNREAD: u8 = u8::MAX;

/// The last enabled level. Not a `Once`: a fork in the middle of one leaves the child waiting.
static THRESHOLD: AtomicU8 = AtomicU8::new(UNREAD);

/// Whether records of this level are written. The first call reads `WAKELINE_LOG`.
#[inline]
pub fn enabled(level: Level) -> bool {
    let threshold = THRESHOLD.load(Relaxed);
    level as u8 <= threshold && (threshold != UNREAD || level as u8 <= read_variable())
}

pub(super) fn set_threshold(level: Option<Level>) {
    THRESHOLD.store(level.map_or(OFF, |level| level as u8), Relaxed);
}

#[cold]
fn read_variable() -> u8 {
    let value = identity::variable(VARIABLE).unwrap_or_default();
    let parsed = parse(&value);
    let threshold = parsed.unwrap_or(Level::Info as u8);
    if let Err(set_meanwhile) = THRESHOLD.compare_exchange(UNREAD, threshold, Relaxed, Relaxed) {
        return set_meanwhile;
    }
    if parsed.is_none() {
        let value = String::from_utf8_lossy(&value);
        let message = format_args!(
            "{VARIABLE}={value} is not a level, so info is used; \
             set it to off, error, warn, info, timing, debug or trace"
        );
        let _ = write_message(Level::Warn, &Place::default(), message);
    }
    threshold
}

fn parse(value: &[u8]) -> Option<u8> {
    let is = |name: &str| value.trim_ascii().eq_ignore_ascii_case(name.as_bytes());
    let levels = Level::ALL.map(|level| (level.name(), level as u8));
    let others = [
        ("", Level::Info as u8),
        ("off", OFF),
        ("warning", Level::Warn as u8),
    ];
    let mut names = levels.into_iter().chain(others);
    names.find_map(|(name, threshold)| is(name).then_some(threshold))
}
