//! Many writers on one pipe.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use wakeline_markers::{Line, MAX_MARKER_BYTES};
use wakeline_sdk::logger::{self, EndedSpan, Level, Place};

use crate::{limit_time, logged, tid};

const TIMING: &[(&str, &str)] = &[("WAKELINE_LOG", "timing")];
const WRITERS: usize = 16;
const RECORDS: usize = 600;
const RECORDS_NEAR_THE_STACK: usize = 540;

/// Every length around the stack buffer's, and some near the pipe's limit.
fn padding(number: usize) -> String {
    let length = match number {
        RECORDS_NEAR_THE_STACK.. => 3800,
        _ => Line::STACK_BYTES - 250 + number / 2,
    };
    "x".repeat(length)
}

/// Messages and markers in turn. Each says who wrote it, apart from what the logger says.
fn write_records(count: usize) {
    let (pid, tid) = (std::process::id(), tid());
    for number in 0..count {
        let text = format!("<{pid},{tid},{number},{}>", padding(number));
        let span = EndedSpan {
            name: "s",
            attributes: &[("text", &text)],
            ..EndedSpan::default()
        };
        match number % 2 {
            0 => logger::write(Level::Info, &Place::default(), format_args!("{text}")),
            _ => logger::write_span(&span),
        }
        .unwrap();
    }
}

/// Requires that each line is one whole record with its true writer, and that none is repeated or
/// passed over. Gives the count of each process and thread.
fn check(text: &str) -> BTreeMap<(&str, &str), usize> {
    let mut counts = BTreeMap::new();
    for line in text.lines() {
        let (_, payload) = line.split_once('<').expect(line);
        let [pid, tid, ..] = payload.split(',').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let number = counts.entry((pid, tid)).or_insert(0);
        let lead = match *number % 2 {
            0 => "[INFO] ".to_owned(),
            _ => format!(
                "[TIMING] [STRACE] v=1 pid={pid} tid={tid} inv=0 hid=0 depth=0 name=s ts=0 dur=0 text="
            ),
        };
        let padding = padding(*number);
        let expected = format!("[T{tid}]{lead}<{pid},{tid},{number},{padding}>");
        assert_eq!(line[28..], expected);
        *number += 1;
    }
    counts
}

fn assert_covers_both_buffers(text: &str) {
    for level in ["[INFO]", "[TIMING]"] {
        let lines = text.lines().filter(|line| line.contains(level));
        let sizes: BTreeSet<_> = lines.map(|line| line.len() + 1).collect();
        assert!((Line::STACK_BYTES - 1..=Line::STACK_BYTES + 1).all(|it| sizes.contains(&it)));
        assert!((3800..=MAX_MARKER_BYTES).contains(sizes.last().unwrap()));
    }
}

fn fork(body: impl FnOnce()) -> libc::pid_t {
    // SAFETY: the child uses only the logger and glibc's allocator, which both work after a fork,
    // and ends without returning.
    unsafe { in_child(libc::fork(), body) }
}

/// # Safety
///
/// `pid` is what a fork has just returned.
unsafe fn in_child(pid: libc::pid_t, body: impl FnOnce()) -> libc::pid_t {
    assert!(pid >= 0);
    if pid == 0 {
        limit_time();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
        // SAFETY: nothing of the parent's is to be cleaned up here.
        unsafe { libc::_exit(outcome.is_err().into()) };
    }
    pid
}

fn wait(child: libc::pid_t) {
    let mut status = -1;
    // SAFETY: `status` is valid for writing.
    unsafe { libc::waitpid(child, &raw mut status, 0) };
    assert_eq!(status, 0);
}

#[test]
fn forked_children_released_together_write_whole_records() {
    let text = logged(TIMING, || {
        // The children inherit a logger that has learnt the parent's numbers.
        write_records(RECORDS);
        let (gate, release) = std::io::pipe().unwrap();
        let child = || {
            (&gate).read_exact(&mut [0]).unwrap();
            write_records(RECORDS);
        };
        let children = [(); WRITERS].map(|()| fork(child));
        rustix::io::write(release, &[0; WRITERS]).unwrap();
        children.into_iter().for_each(wait);
    });
    let counts = check(&text);
    let pids: BTreeSet<_> = counts.keys().map(|(pid, _)| pid).collect();
    assert_eq!(pids.len(), WRITERS + 1);
    assert_eq!(Vec::from_iter(counts.into_values()), [RECORDS; WRITERS + 1]);
    assert_covers_both_buffers(&text);
}

#[test]
fn threads_released_together_write_whole_records() {
    let text = logged(TIMING, || {
        let gate = Barrier::new(WRITERS);
        thread::scope(|scope| {
            for _ in 0..WRITERS {
                scope.spawn(|| {
                    gate.wait();
                    write_records(RECORDS);
                });
            }
        });
    });
    let counts = check(&text);
    assert_eq!(Vec::from_iter(counts.into_values()), [RECORDS; WRITERS]);
    assert_covers_both_buffers(&text);
}

#[test]
fn a_child_forked_while_another_thread_logs_can_log() {
    const FORKS: usize = 100;
    let text = logged(TIMING, || {
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                let padding = "x".repeat(Line::STACK_BYTES);
                while !is_done.load(Ordering::Relaxed) {
                    wakeline_sdk::warn!("busy");
                    wakeline_sdk::warn!("{padding} busy");
                }
            });
            (0..FORKS).for_each(|_| wait(fork(|| write_records(4))));
            is_done.store(true, Ordering::Relaxed);
        });
    });
    let is_busy = |line: &&str| line.ends_with(" busy") && line.matches("][T").count() == 1;
    let (busy, others): (Vec<_>, Vec<_>) = text.lines().partition(is_busy);
    assert!(!busy.is_empty());
    let others = others.join("\n");
    assert_eq!(Vec::from_iter(check(&others).into_values()), [4; FORKS]);
}

#[test]
fn a_fork_that_runs_no_handlers_is_noticed_too() {
    let text = logged(TIMING, || {
        write_records(2);
        wait(fork(|| {
            write_records(2);
            // SAFETY: this process has one thread, so its child finds no lock held.
            wait(unsafe {
                in_child(
                    libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) as _,
                    || write_records(2),
                )
            });
        }));
    });
    assert_eq!(Vec::from_iter(check(&text).into_values()), [2; 3]);
}
