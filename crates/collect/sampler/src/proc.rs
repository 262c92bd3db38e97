//! The files of `/proc/PID/task/TID`.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{Mode, OFlags, RawDir, open, openat};

/// One thread's folder.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    tasks: BorrowedFd<'a>,
    /// As `/proc` numbers it.
    pub number: u32,
}

/// What is needed of the file `stat`.
pub struct Stat {
    /// Whether it sleeps or is stopped of its own accord, and so waits for no core and no device.
    pub is_idle: bool,
    pub major_faults: u64,
    /// Clock ticks from the boot to its start.
    pub birth: u64,
}

pub fn for_each_task(process: u32, mut each: impl FnMut(Task)) {
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    let Ok(folder) = open(format!("/proc/{process}/task"), flags, Mode::empty()) else {
        return;
    };
    let (tasks, mut buffer) = (folder.as_fd(), [MaybeUninit::uninit(); 8192]);
    let mut entries = RawDir::new(tasks, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Ok(Ok(number)) = entry.file_name().to_str().map(str::parse) {
            each(Task { tasks, number });
        }
    }
}

impl Task<'_> {
    fn parse<T>(self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let path = format!("{}/{name}", self.number);
        let file = openat(self.tasks, path, OFlags::CLOEXEC, Mode::empty()).ok()?;
        let mut bytes = [0; 4096];
        let length = rustix::io::read(file, &mut bytes).ok()?;
        parse(&String::from_utf8_lossy(&bytes[..length]))
    }

    /// Nanoseconds on a core and waiting for one. A kernel that keeps no such sums has no such
    /// file, or gives zeroes.
    pub fn times(self) -> Option<[u64; 2]> {
        let times = self.parse("schedstat", |text| {
            let mut numbers = text.split(' ').map(|it| it.parse().ok());
            Some([numbers.next()??, numbers.next()??])
        });
        times.filter(|times| *times != [0, 0])
    }

    pub fn stat(self) -> Option<Stat> {
        self.parse("stat", |text| {
            // The name before the last bracket may hold anything, spaces and brackets too.
            let mut fields = text.rsplit_once(") ")?.1.split(' ');
            Some(Stat {
                is_idle: !matches!(fields.next()?, "R" | "D"),
                major_faults: fields.nth(8)?.parse().ok()?,
                birth: fields.nth(9)?.parse().ok()?,
            })
        })
    }

    /// Its number in its own pid namespace.
    pub fn own_tid(self) -> Option<u32> {
        self.parse("status", |text| {
            let tids = text.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
            tids.split_whitespace().next_back()?.parse().ok()
        })
    }
}
