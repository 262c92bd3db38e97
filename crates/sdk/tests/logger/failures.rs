//! Writes that are interrupted, cut short or refused.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use wakeline_sdk::logger::{self, Level, Place};

use crate::{finish, logged, messages, start};

const PAUSE: Duration = Duration::from_millis(1);

/// Longer than a pipe, so that writes are cut short, and short, so that they find it full.
fn texts() -> Vec<String> {
    let long: String = (0..40_000).map(|n| format!("{n},")).collect();
    let short = (0..200).map(|n| format!("{n:>1000}"));
    short.chain([long.clone(), long]).collect()
}

fn say(text: &str) -> std::io::Result<()> {
    logger::write(Level::Info, &Place::default(), format_args!("{text}"))
}

#[test]
fn signals_and_short_writes_lose_and_repeat_nothing() {
    extern "C" fn ignore(_: libc::c_int) {}
    let child = start(&[], || {
        // SAFETY: all zeroes is a valid action, and the handler does nothing. Without
        // `SA_RESTART`, a signal ends a blocked write.
        let writer = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = ignore as extern "C" fn(libc::c_int) as usize;
            libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut());
            libc::pthread_self()
        };
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    // SAFETY: the writer outlives this scope.
                    unsafe { libc::pthread_kill(writer, libc::SIGUSR1) };
                    thread::sleep(PAUSE / 10);
                }
            });
            let outcome = texts().iter().try_for_each(|text| say(text));
            is_done.store(true, Ordering::Relaxed);
            outcome.unwrap();
        });
    });
    assert!(messages(&finish(child, PAUSE)) == texts());
}

#[test]
fn a_full_non_blocking_pipe_is_waited_for() {
    let child = start(&[], || {
        rustix::io::ioctl_fionbio(rustix::stdio::stderr(), true).unwrap();
        texts().iter().for_each(|text| say(text).unwrap());
    });
    assert!(messages(&finish(child, PAUSE)) == texts());
}

#[test]
fn a_refused_record_is_an_error_and_is_counted() {
    let text = logged(&[], || {
        let original = rustix::io::dup(rustix::stdio::stderr()).unwrap();
        let (_unread, stalled) = std::io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&stalled, true).unwrap();
        rustix::stdio::dup2_stderr(stalled).unwrap();
        // Were each of these waited for, the time limit would pass.
        let refused = (0..200).filter(|_| say(&"x".repeat(2000)).is_err()).count();

        let full = File::options().write(true).open("/dev/full").unwrap();
        rustix::stdio::dup2_stderr(full).unwrap();
        let errno = || std::io::Error::last_os_error().raw_os_error();
        let before = errno();
        let outcome = say("lost").map_err(|error| error.raw_os_error());
        let after = errno();
        rustix::stdio::dup2_stderr(original).unwrap();

        assert_eq!((outcome, after), (Err(Some(libc::ENOSPC)), before));
        assert!(refused > 0);
        assert_eq!(logger::lost_records(), refused as u64 + 1);
        say("working again").unwrap();
    });
    assert_eq!(messages(&text), ["working again"]);
}
