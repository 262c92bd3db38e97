//! Finding out whether a recorded process is still there, in whichever pid namespace it lives.
//!
//! A file lock would tell too, but on overlayfs a mapping does not keep one, and the kernel's list
//! of a file's locks makes thousands of them slow.

use std::cell::OnceCell;
use std::fs;
use std::os::unix::fs::MetadataExt;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use wakeline_spool_format::{ProcStat, ProcessKey};

/// The kernel's `PROC_PID_INIT_INO`.
const OUTERMOST_NAMESPACE: u32 = 0xefff_fffc;

/// A process that is not simply found by its pid. What cannot be read of it is `None`.
struct Listed {
    /// Its number in `/proc`.
    number: u32,
    namespace: Option<u32>,
    own_pid: Option<u32>,
}

/// The machine's processes, as this one sees them. Namespace 0 stands for any.
pub struct Processes {
    pub namespace: u32,
    /// Whether `/proc` numbers processes as this namespace does.
    is_own_proc: bool,
    has_proc: bool,
    listed: OnceCell<Vec<Listed>>,
}

fn stat_of(process: impl std::fmt::Display) -> Option<ProcStat> {
    ProcStat::parse(&fs::read(format!("/proc/{process}/stat")).ok()?)
}

fn namespace_of(process: impl std::fmt::Display) -> Option<u32> {
    let link = fs::metadata(format!("/proc/{process}/ns/pid"));
    ProcessKey::namespace_at(link.ok()?.ino())
}

/// A process's pids, from the namespace of `/proc` inwards. Linux gives them from 4.1.
fn pids_of(number: u32) -> Option<Vec<u32>> {
    let status = fs::read(format!("/proc/{number}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let pids = (status.lines()).find_map(|line| line.strip_prefix("NSpid:"))?;
    pids.split_whitespace().map(|it| it.parse().ok()).collect()
}

fn exists(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

impl Processes {
    pub fn new() -> Self {
        let own = stat_of("self");
        Self {
            has_proc: own.is_some(),
            namespace: namespace_of("self").unwrap_or(0),
            is_own_proc: own.is_some_and(|own| own.pid == std::process::id()),
            listed: OnceCell::new(),
        }
    }

    /// To be called before asking about a process that may have started since the last question.
    pub fn refresh(&mut self) {
        self.listed.take();
    }

    fn list(&self) -> Vec<Listed> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let describe = |number| {
            let namespace = namespace_of(number);
            if self.is_own_proc && namespace == Some(self.namespace) {
                return None;
            }
            let pids = pids_of(number).unwrap_or_default();
            (pids.len() > 1 || pids.is_empty() && namespace.is_some()).then(|| Listed {
                number,
                namespace,
                own_pid: pids.last().copied(),
            })
        };
        numbers.filter_map(describe).collect()
    }

    /// The entries of `/proc` that may be this process.
    fn candidates(&self, key: ProcessKey) -> impl Iterator<Item = u32> {
        let is_near = self.is_own_proc && [0, self.namespace].contains(&key.namespace);
        let listed = match is_near && key.namespace == self.namespace {
            true => &[],
            false => self.listed.get_or_init(|| self.list()).as_slice(),
        };
        let matches = move |listed: &&Listed| {
            let is_same = |stat: ProcStat| key.birth == 0 || stat.birth == key.birth;
            listed.own_pid.is_none_or(|pid| pid == key.pid)
                && match listed.namespace {
                    Some(namespace) => [0, namespace].contains(&key.namespace),
                    None => stat_of(listed.number).is_some_and(is_same),
                }
        };
        let listed = listed.iter().filter(matches).map(|it| it.number);
        (is_near && exists(key.pid))
            .then_some(key.pid)
            .into_iter()
            .chain(listed)
    }

    /// Whether it is safe to say that the process will never write again. Its start time is not
    /// trusted for that, as a time namespace shifts it. Zombies are found only when `is_thorough`.
    pub fn is_gone(&self, key: ProcessKey, is_thorough: bool) -> bool {
        if !self.has_proc {
            return key.namespace == 0 && !exists(key.pid);
        }
        let has_ended = |number| is_thorough && stat_of(number).is_some_and(|it| it.has_ended);
        self.candidates(key).all(has_ended) && self.sees_namespace(key)
    }

    /// Whether the process would be listed. One in an outer or a sibling namespace never is.
    fn sees_namespace(&self, key: ProcessKey) -> bool {
        let listed = || self.listed.get_or_init(|| self.list()).iter();
        [0, self.namespace].contains(&key.namespace)
            || self.namespace == OUTERMOST_NAMESPACE
            || key.generation > 0
            || listed().any(|it| it.namespace == Some(key.namespace))
    }

    /// The process's number in `/proc`, if it has not ended. A birth of 0 matches any.
    pub fn find(&self, key: ProcessKey) -> Option<u32> {
        if !self.has_proc {
            return exists(key.pid).then_some(key.pid);
        }
        let is_it = |stat: ProcStat| !stat.has_ended && [0, stat.birth].contains(&key.birth);
        (self.candidates(key)).find(|number| stat_of(number).is_some_and(is_it))
    }
}
