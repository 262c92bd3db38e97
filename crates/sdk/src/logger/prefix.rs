//! What starts every record: `[2026-03-02 09:15:01.000123][T4021][INFO] `.
//!
//! The time is UTC, because libc finds the local time under a lock that a fork can leave held.

use std::cell::Cell;

use wakeline_markers::Line;

use super::Level;

const TEMPLATE: [u8; 21] = *b"[0000-00-00 00:00:00.";

thread_local! {
    /// The text for the second of this thread's last record.
    static LAST: Cell<(i64, [u8; 21])> = const { Cell::new((i64::MIN, TEMPLATE)) };
}

#[inline]
pub(super) fn now(clock: libc::clockid_t) -> libc::timespec {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time
}

#[inline]
pub(super) fn push(line: &mut Line, tid: u32, level: Level) {
    let time = now(libc::CLOCK_REALTIME);
    let (second, mut text) = LAST.get();
    if second != time.tv_sec {
        text = text_of(time.tv_sec);
        LAST.set((time.tv_sec, text));
    }
    line.push(&text);
    line.push_digits(time.tv_nsec as u64 / 1000, 6);
    line.push(b"][T");
    line.push_number(tid.into());
    line.push(b"][");
    line.push(level.name().as_bytes());
    line.push(b"] ");
}

#[cold]
fn text_of(unix_seconds: i64) -> [u8; 21] {
    use std::io::Write;

    // The formatter takes the years 1970 to 9999.
    let since_epoch = std::time::Duration::from_secs(unix_seconds.clamp(0, 253_402_300_799) as u64);
    let time = humantime::format_rfc3339_seconds(std::time::UNIX_EPOCH + since_epoch);
    let mut text = TEMPLATE;
    // There is room for all but the closing `Z`.
    let _ = write!(&mut text[1..20], "{time}");
    text[11] = b' ';
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_time_fills_the_template() {
        assert_eq!(&text_of(1_709_251_199), b"[2024-02-29 23:59:59.");
        assert_eq!(&text_of(-1), b"[1970-01-01 00:00:00.");
        assert_eq!(&text_of(i64::MAX), b"[9999-12-31 23:59:59.");
    }
}
