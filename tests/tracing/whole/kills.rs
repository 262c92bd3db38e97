//! SIGKILL at random moments: every call that was acknowledged is in the log exactly once.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use wakeline_model::{Op, Source};
use wakeline_seal::{Output, Spool};

use super::{entries, own_spool, recover, signal};
use crate::support::{Scratch, WAKELINE};

const WRITERS: usize = 3;
const EACH: usize = 1800;
const CALLS: usize = WRITERS * EACH;
/// The sealer starts to free slots at a quarter of this. All the calls fit in it, so that none is
/// dropped when the sealer is slow or dead.
const SPOOL_LIMIT: &str = "384K";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Program,
    Run,
    Both,
}

/// After this many acknowledgements, and then this long.
#[derive(Clone, Copy, Debug)]
struct Moment(usize, Duration);

/// Kills the group if a test fails half-way.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        if std::thread::panicking() && matches!(self.0.try_wait(), Ok(None)) {
            signal(-(self.0.id() as i32), libc::SIGKILL);
        }
    }
}

/// Gives the acknowledged numbers, and how long everything took to end after the moment.
fn run_until(
    scratch: &Scratch,
    program: &Path,
    moment: Moment,
    victim: Option<Victim>,
) -> (Vec<u64>, Duration) {
    let (mut pipe, input) = std::io::pipe().unwrap();
    // SAFETY: the command takes a number. A small pipe keeps the program close to its reader.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 4096) };
    let mut run = Group(
        (Command::new(WAKELINE).args(["run", "-q", "-o", "run.wake"]))
            .args(["--spool-limit", SPOOL_LIMIT, "--linger", "forever"])
            .args(own_spool(scratch))
            .args([
                "--".as_ref(),
                program.as_os_str(),
                EACH.to_string().as_ref(),
            ])
            .current_dir(scratch.work())
            .process_group(0)
            .stdout(input)
            .spawn()
            .unwrap(),
    );
    let mut pid = [0; 4];
    pipe.read_exact(&mut pid).unwrap();
    // The program may end and lose its pid before the moment comes.
    let pid = rustix::process::Pid::from_raw(i32::from_ne_bytes(pid)).unwrap();
    let handle = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).unwrap();
    let mut numbers = vec![0; 4 * moment.0];
    pipe.read_exact(&mut numbers).unwrap();
    std::thread::sleep(moment.1);
    let now = Instant::now();
    match victim {
        Some(Victim::Program) => {
            _ = rustix::process::pidfd_send_signal(handle, rustix::process::Signal::KILL)
        }
        Some(Victim::Run) => run.0.kill().unwrap(),
        Some(Victim::Both) => signal(-(run.0.id() as i32), libc::SIGKILL),
        None => {}
    }
    pipe.read_to_end(&mut numbers).unwrap();
    run.0.wait().unwrap();
    let numbers = numbers.as_chunks().0.iter();
    let numbers = numbers.map(|number| u32::from_ne_bytes(*number).into());
    (numbers.collect(), now.elapsed())
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    number: u64,
    pid: u32,
    start_ns: u64,
    duration_ns: Option<u64>,
}

fn open(log: &Path) -> wakeline_wake::Reader {
    wakeline_wake::Reader::open(File::open(log).unwrap()).unwrap()
}

/// Read in this process, as hundreds of `wakeline events` would take most of the time.
fn writes_in(log: &Path) -> Vec<Write> {
    let (log, mut writes, mut events) = (open(log), Vec::new(), Vec::new());
    let catalog = log.catalog();
    for gap in &catalog.gaps {
        assert!(["recovered", "running"].contains(&&*gap.reason), "{gap:?}");
    }
    for block in 0..log.blocks().len() {
        log.read_block(block, &mut events).unwrap();
        events.retain(|event| catalog.calls[event.call.index()].op == Op::Write);
        writes.extend(events.iter().map(|event| Write {
            number: event.offset.unwrap(),
            pid: catalog.processes[event.process.index()].pid,
            start_ns: event.start_ns,
            duration_ns: event.duration_ns,
        }));
    }
    writes.sort();
    writes
}

fn check(writes: &[Write], acknowledged: &[u64]) {
    assert!(
        writes.is_sorted_by(|a, b| a.number < b.number),
        "a call is there twice"
    );
    for number in acknowledged {
        let found = writes.binary_search_by_key(number, |write| write.number);
        let write = &writes[found.unwrap_or_else(|_| panic!("call {number} is lost"))];
        assert!(write.duration_ns.is_some(), "{write:?} did return");
    }
    // Each writer may have died between a call and its acknowledgement.
    assert!(writes.len() <= acknowledged.len() + WRITERS);
}

fn kill_at_random(victim: Victim, trials: usize, mut seed: u64) {
    let mut random = move |below: usize| {
        seed = seed
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (seed >> 33) as usize % below
    };
    let scratch = Scratch::in_memory();
    let program = scratch.compile("whole/acknowledged.c", &[]);
    let (_, mut sealing) = run_until(&scratch, &program, Moment(CALLS, Duration::ZERO), None);
    let (mut cut_short, mut after_checkpoints) = (0, 0);
    for trial in 0..trials {
        scratch.empty_work();
        let moment = match trial % 2 {
            0 => Moment(random(CALLS), Duration::ZERO),
            _ => Moment(CALLS, sealing.mul_f64(random(1000) as f64 / 1000.0)),
        };
        eprintln!("trial {trial}: {victim:?} at {moment:?}");
        let (acknowledged, _) = run_until(&scratch, &program, moment, Some(victim));
        let finished = scratch.work().join("run.wake");
        if finished.exists() {
            check(&writes_in(&finished), &acknowledged);
            // Later moments aim a little earlier, in case the first run was slow.
            sealing = sealing.mul_f64(if moment.0 == CALLS { 0.9 } else { 1.0 });
        }
        let spools = entries(&scratch.path("spools"));
        let has = |name| spools.iter().any(|spool| spool.join(name).exists());
        if has("manifest") && has("records") {
            assert_ne!(victim, Victim::Program, "`run` left its spool");
            let writes = writes_in(&recover(&scratch, "work/first.wake").path);
            check(&writes, &acknowledged);
            assert!(writes == writes_in(&recover(&scratch, "work/second.wake").path));
            after_checkpoints += Output::partials_of(&finished)
                .iter()
                // The kill may have cut short the copy that was to become the log.
                .filter_map(|it| wakeline_wake::Reader::open(File::open(it).unwrap()).ok())
                .filter(|it| !it.blocks().is_empty())
                .count();
        } else {
            assert!(finished.exists(), "there is neither a log nor a spool");
        }
        cut_short += usize::from(acknowledged.len() < CALLS);
        spools.iter().for_each(|it| Spool::remove(it).unwrap());
        fs::remove_dir_all(scratch.path("spools")).unwrap();
    }
    eprintln!("{cut_short} cut short, {after_checkpoints} recovered after checkpoints");
    assert_eq!(cut_short > 0, victim != Victim::Run);
    assert_eq!(after_checkpoints > 0, victim != Victim::Program);
}

#[test]
fn of_the_program() {
    kill_at_random(Victim::Program, 50, 1);
}

#[test]
fn of_run() {
    kill_at_random(Victim::Run, 70, 2);
}

#[test]
fn of_both() {
    kill_at_random(Victim::Both, 80, 3);
}
