//! The io_uring rings that recorders saw being set up, so that any other shows a gap.

use core::sync::atomic::{AtomicU32, Ordering::SeqCst};

const BITS: u64 = 1024;

/// Numbers by their low bits, so one that was never added can seem to be there.
#[repr(transparent)]
struct Set([AtomicU32; BITS as usize / 32]);

impl Set {
    fn word(&self, number: u64) -> (&AtomicU32, u32) {
        (&self.0[(number % BITS / 32) as usize], 1 << (number % 32))
    }

    fn add(&self, number: u64) {
        let (word, bit) = self.word(number);
        word.fetch_or(bit, SeqCst);
    }

    fn has(&self, number: u64) -> bool {
        let (word, bit) = self.word(number);
        word.load(SeqCst) & bit != 0
    }
}

/// It errs only by taking an unknown ring for a known one.
#[repr(C)]
pub struct KnownRings {
    /// How many may exist already, and are not added yet.
    pending: AtomicU32,
    inodes: Set,
    processes: Set,
}

impl KnownRings {
    /// Runs `work`, which sets a ring up and adds it.
    #[inline(always)]
    pub fn while_adding<T>(&self, work: impl FnOnce() -> T) -> T {
        self.pending.fetch_add(1, SeqCst);
        let result = work();
        self.pending.fetch_sub(1, SeqCst);
        result
    }

    /// Adds a ring. Children that inherit it see the same inode.
    pub fn add_inode(&self, inode: u64) {
        self.inodes.add(inode);
    }

    /// Whether a ring that has been found to exist may be a known one.
    pub fn has_inode(&self, inode: u64) -> bool {
        self.pending.load(SeqCst) != 0 || self.inodes.has(inode)
    }

    /// Adds a process that has used a known ring.
    pub fn add_process(&self, pid: u32) {
        self.processes.add(pid.into());
    }

    /// Whether the process may have used one, even before an `exec`.
    pub fn has_process(&self, pid: u32) -> bool {
        self.processes.has(pid.into())
    }
}
