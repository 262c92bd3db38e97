//! Working out where a transfer's bytes went.
//!
//! A position that only one descriptor of one process can move is followed in memory. Any other is
//! asked of the kernel before and after the call, and believed only if it moved by exactly the
//! bytes transferred, with no seek meanwhile. The program's calls are never serialised, so an
//! offset can be unknown. A burst of such calls is checked as a whole; see [`Stretch`].

use core::ffi::c_int;
use core::num::NonZeroU64;
use core::sync::atomic::Ordering::{AcqRel, Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64};

use wakeline_recorder::{SharedPath, clock, sys};
use wakeline_spool_format::SimpleTransfer;

use super::seeks::Sharers;
use super::sharing::{ask_position, ask_size, has_unseen_moves, sharing_epoch};
use super::stretch::Stretch;
use super::{Attributes, Kind};

/// libc's own messages, such as `perror`'s, move the position of standard error unseen.
fn can_be_private(fd: c_int) -> bool {
    fd != libc::STDERR_FILENO && !has_unseen_moves()
}

/// `Position::users` holds the calls in progress, whether `offset` is right, and a count of calls
/// begun. If the word is unchanged when a call ends, no other call overlapped it.
const IN_PROGRESS: u64 = (1 << 24) - 1;
const VALID: u64 = 1 << 24;
const BEGUN: u64 = 1 << 25;

/// Stands for that word in a call that is part of a stretch. No call that joined leaves it so.
const IN_STRETCH: u64 = BEGUN;

/// Where a call is told to transfer.
#[derive(Clone, Copy)]
pub struct At {
    /// `None` for the file position.
    pub offset: Option<u64>,
    /// Overrides the descriptor's `O_APPEND`; a read never appends.
    pub append: Option<bool>,
}

impl At {
    pub const READ: Self = Self {
        offset: None,
        append: Some(false),
    };
    pub const WRITE: Self = Self {
        offset: None,
        append: None,
    };

    /// For a call that has nothing to do with the position.
    pub const NOWHERE: Self = Self {
        offset: Some(u64::MAX),
        append: Some(false),
    };

    /// At `offset`. The kernel refuses a negative one, and none is recorded.
    #[inline(always)]
    pub fn offset(self, offset: i64) -> Self {
        let offset = Some(offset as u64);
        Self { offset, ..self }
    }

    /// At `offset`, or at the position if that is -1, as for `preadv2` and `pwritev2`.
    #[inline(always)]
    pub fn offset_or_position(self, offset: i64) -> Self {
        match offset {
            -1 => self,
            _ => self.offset(offset),
        }
    }
}

/// The state of one descriptor's file position.
pub struct Position {
    exists: AtomicBool,
    append: AtomicBool,
    /// The fields of [`Sharers`], with 0 for no open.
    open_id: AtomicU16,
    file_id: AtomicU16,
    /// The sharing epoch in which it is private; 0 if it never is.
    private_in: AtomicU32,
    /// One more than the number of its only duplicate; 0 without one. When either of the two is
    /// closed, as after a redirection, the other is private again.
    alias: AtomicU32,
    users: AtomicU64,
    offset: AtomicU64,
    pub stretch: Stretch,
}

/// What was learned before a transfer.
#[derive(Clone, Copy)]
pub struct Before {
    method: Method,
    /// Where the transfer starts, unless something interferes.
    start: Option<u64>,
    /// `Position::users` as this call left it, if it joined them.
    joined: Option<NonZeroU64>,
    /// For [`Method::PositionChecked`]: see [`Sharers::seeks_so_far`].
    seeks: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    /// `start` is the answer.
    Given,
    /// The position is followed in memory.
    Followed,
    /// A private position tells where an append ended.
    Appended,
    /// The position afterwards must be `start` plus the bytes moved.
    PositionChecked,
    /// The size afterwards must be.
    SizeChecked,
}

impl Before {
    /// The offset to show for a call that never returns.
    #[inline(always)]
    pub fn offset(&self) -> Option<u64> {
        self.start
            .filter(|_| matches!(self.method, Method::Given | Method::Followed))
    }
}

/// Where a transfer started.
#[derive(Clone, Copy)]
pub struct After {
    pub offset: Option<u64>,
    /// Whether `offset` is missing only because something interfered.
    pub uncertain: bool,
}

impl Position {
    /// Sets up a descriptor that this process has just opened.
    #[inline(always)]
    pub fn open(&self, fd: c_int, file: &Attributes, flags: c_int, epoch: u32) {
        let append = flags & libc::O_APPEND != 0;
        let private_in = if can_be_private(fd) { epoch } else { 0 };
        self.reset(file.kind == Kind::Positioned, append, private_in);
        // Workers that each open the same file have positions of their own.
        self.open_id.store((clock::ticks() as u16).max(1), Relaxed);
        self.file_id.store(file.identity as u16, Relaxed);
        self.offset.store(0, Relaxed);
        // `fopen` moves an appending stream to the end.
        self.users.store(if append { 0 } else { VALID }, Relaxed);
    }

    /// Sets up a descriptor of unknown origin.
    pub fn adopt(&self, fd: c_int, file: &Attributes) {
        let has = |command: c_int, flag: c_int| {
            // SAFETY: both commands take no argument and change nothing.
            let flags = unsafe { sys::call(libc::SYS_fcntl, [fd as usize, command as usize]) };
            flags.is_ok_and(|flags| flags as c_int & flag != 0)
        };
        let exists = file.kind == Kind::Positioned;
        self.reset(exists, has(libc::F_GETFL, libc::O_APPEND), 0);
        // What closes on `exec` was opened in this program, as libc opens `/etc/hosts` in every
        // rank.
        let is_own = exists && has(libc::F_GETFD, libc::FD_CLOEXEC);
        let open_id = if is_own { file.identity as u16 | 1 } else { 0 };
        self.open_id.store(open_id, Relaxed);
        self.file_id.store(file.identity as u16, Relaxed);
    }

    fn sharers(&self) -> Sharers {
        Sharers {
            open: Some(self.open_id.load(Relaxed)).filter(|id| *id != 0),
            file: self.file_id.load(Relaxed),
        }
    }

    fn reset(&self, exists: bool, append: bool, private_in: u32) {
        self.exists.store(exists, Relaxed);
        self.append.store(append, Relaxed);
        self.private_in.store(private_in, Relaxed);
        self.alias.store(0, Relaxed);
        self.stretch.reset();
    }

    /// Spares the calls on a file that is left out the work of finding their offsets.
    pub fn ignore(&self) {
        self.exists.store(false, Relaxed);
    }

    /// How far the kernel's position is from the one followed in memory, if that is not 0.
    pub fn unexplained_move(&self, fd: c_int) -> Option<u64> {
        let users = self.users.load(SeqCst);
        let is_followed = || users & (VALID | IN_PROGRESS) == VALID && self.is_private();
        (self.exists.load(Relaxed) && is_followed()).then_some(())?;
        let moved = self.offset.load(SeqCst).abs_diff(ask_position(fd)?);
        (moved != 0 && self.users.load(SeqCst) == users && is_followed()).then_some(moved)
    }

    pub fn appends(&self) -> bool {
        self.append.load(Relaxed)
    }

    pub fn set_append(&self, append: bool) {
        self.append.store(append, Relaxed);
    }

    /// Makes `copy` share this position. `earlier` is this one's alias, if it has one already.
    pub fn share(&self, fd: c_int, copy: &Self, copy_fd: c_int, earlier: Option<&Self>) {
        if let Some(earlier) = earlier {
            earlier.private_in.store(0, SeqCst);
            self.private_in.store(0, SeqCst);
        }
        self.alias.store(copy_fd as u32 + 1, SeqCst);
        copy.reset(
            self.exists.load(Relaxed),
            self.appends(),
            match can_be_private(copy_fd) {
                true => self.private_in.load(SeqCst),
                false => 0,
            },
        );
        copy.open_id.store(self.open_id.load(Relaxed), Relaxed);
        copy.file_id.store(self.file_id.load(Relaxed), Relaxed);
        copy.users.store(0, Relaxed);
        copy.alias.store(fd as u32 + 1, SeqCst);
    }

    pub fn alias(&self) -> Option<c_int> {
        self.alias
            .load(Relaxed)
            .checked_sub(1)
            .map(|fd| fd as c_int)
    }

    pub fn take_alias(&self) -> Option<c_int> {
        self.private_in.store(0, Relaxed);
        self.alias
            .swap(0, Relaxed)
            .checked_sub(1)
            .map(|fd| fd as c_int)
    }

    /// Learns that the duplicate `fd` is being closed.
    pub fn lose_alias(&self, fd: c_int) {
        self.users.fetch_and(!VALID, AcqRel);
        let _ = self
            .alias
            .compare_exchange(fd as u32 + 1, 0, SeqCst, Relaxed);
    }

    #[inline(always)]
    fn is_private(&self) -> bool {
        self.private_in.load(Relaxed) == sharing_epoch() && self.alias.load(Relaxed) == 0
    }

    /// Registers a call that moves the position, if that is private.
    #[inline(always)]
    pub fn join(&self) -> Option<u64> {
        let step = BEGUN + 1;
        (self.is_private()).then(|| self.users.fetch_add(step, AcqRel).wrapping_add(step))
    }

    /// Ends such a call, which left the position at `offset` unless another overlapped it. Says
    /// whether it was alone throughout.
    #[inline(always)]
    pub fn leave(&self, joined: u64, offset: Option<u64>) -> bool {
        if joined == IN_STRETCH {
            return offset.is_some_and(|offset| self.stretch.leave(offset));
        }
        if let (1, Some(offset), true) = (joined & IN_PROGRESS, offset, self.is_private()) {
            self.offset.store(offset, Relaxed);
            let left = (joined - 1) | VALID;
            if (self.users.compare_exchange(joined, left, AcqRel, Relaxed)).is_ok() {
                return true;
            }
        }
        _ = (self.users).fetch_update(AcqRel, Relaxed, |users| {
            Some(users.wrapping_sub(1) & !VALID)
        });
        false
    }

    /// Runs a call that sets the position without having joined.
    #[inline(always)]
    pub fn seek_shared<T>(&self, fd: c_int, seek: impl FnOnce() -> T) -> T {
        // A failed seek on a pipe would disturb the files that share its counter.
        match self.exists.load(Relaxed) {
            true => self.sharers().counting(|| {
                self.stretch.interrupt(fd, self.sharers(), true);
                seek()
            }),
            false => seek(),
        }
    }

    /// Whether no seeks can have hidden where a transfer went. Those on a private position are not
    /// told from other calls, but it takes two calls to move the position away and back.
    #[inline(never)]
    fn was_undisturbed(&self, joined: Option<u64>, seeks: Option<u32>) -> bool {
        let met_at_most_one = |joined: u64| {
            joined & IN_PROGRESS <= 2 && self.users.load(SeqCst) / BEGUN == joined / BEGUN
        };
        joined.is_none_or(met_at_most_one)
            && seeks.is_some()
            && seeks == self.sharers().seeks_so_far()
    }

    /// Where a transfer will start, if that is certain without asking the kernel. For one at the
    /// position, the second value is as from [`Self::join`], and must be passed to [`Self::leave`].
    #[inline(always)]
    pub fn plain_start(&self, at: At) -> Option<(u64, Option<u64>)> {
        if !self.exists.load(Relaxed) {
            return Some((SimpleTransfer::NO_OFFSET, None));
        }
        let append = at.append.unwrap_or_else(|| self.appends());
        if let Some(offset) = at.offset {
            return (offset.cast_signed() >= 0 && !append).then_some((offset, None));
        }
        if !self.is_private() {
            return Some((self.stretch.enter()?, Some(IN_STRETCH)));
        }
        let users = self.users.load(Relaxed);
        let joined = users.wrapping_add(BEGUN + 1);
        (users & (VALID | IN_PROGRESS) == VALID
            && !append
            && self
                .users
                .compare_exchange(users, joined, AcqRel, Relaxed)
                .is_ok())
        .then(|| (self.offset.load(Relaxed), Some(joined)))
    }

    /// Where a transfer on a shared position will start, if it can be part of a stretch.
    #[inline(always)]
    fn enter_stretch(&self, fd: c_int, append: bool, path: &SharedPath) -> Option<u64> {
        self.stretch.enter().or_else(|| {
            self.stretch.interrupt(fd, self.sharers(), false);
            (!append && !has_unseen_moves()).then_some(())?;
            self.stretch.consider(fd, self.sharers(), path);
            self.stretch.enter()
        })
    }

    /// To be called just before a transfer on the file at `path`.
    #[inline(never)]
    pub fn before(&self, fd: c_int, at: At, path: &SharedPath) -> Before {
        self.start(fd, at, Some(path))
    }

    /// Ends any stretch on the position, for a transfer that will take part in none.
    #[inline(always)]
    pub fn interrupt_stretch(&self, fd: c_int) {
        if self.exists.load(Relaxed) && !self.is_private() {
            self.stretch.interrupt(fd, self.sharers(), false);
        }
    }

    /// As [`Self::before`], after [`Self::interrupt_stretch`].
    #[inline(always)]
    pub fn before_alone(&self, fd: c_int, at: At) -> Before {
        self.start(fd, at, None)
    }

    /// Only with a path can the transfer be part of a stretch.
    #[inline(always)]
    fn start(&self, fd: c_int, at: At, path: Option<&SharedPath>) -> Before {
        let append = at.append.unwrap_or_else(|| self.appends());
        let mut seeks = None;
        let (method, start, joined) = if !self.exists.load(Relaxed) {
            (Method::Given, None, None)
        } else if let Some(offset) = at.offset {
            match append {
                _ if (offset as i64) < 0 => (Method::Given, None, None),
                false => (Method::Given, at.offset, None),
                // Linux appends even when it is given an offset.
                true => (Method::SizeChecked, ask_size(fd), None),
            }
        } else if !self.is_private()
            && let Some(path) = path
            && let Some(start) = self.enter_stretch(fd, append, path)
        {
            (Method::Followed, Some(start), Some(IN_STRETCH))
        } else {
            let joined = self.join();
            let alone = joined.filter(|users| users & IN_PROGRESS == 1);
            let (method, start) = match (alone, append) {
                (Some(users), false) if users & VALID != 0 => {
                    (Method::Followed, Some(self.offset.load(Relaxed)))
                }
                (Some(_), false) => (Method::Followed, ask_position(fd)),
                (Some(_), true) => (Method::Appended, None),
                (None, _) => {
                    seeks = self.sharers().seeks_so_far();
                    let ask = if append { ask_size } else { ask_position };
                    (Method::PositionChecked, ask(fd))
                }
            };
            (method, start, joined)
        };
        Before {
            method,
            start,
            joined: joined.and_then(NonZeroU64::new),
            seeks,
        }
    }

    /// To be called just after it.
    #[inline(never)]
    pub fn after(&self, fd: c_int, before: Before, bytes: u64) -> After {
        let joined = before.joined.map(NonZeroU64::get);
        let expected = before.start.map(|start| start.wrapping_add(bytes));
        let end = match before.method {
            Method::Given | Method::Followed => expected,
            Method::Appended => (bytes > 0).then(|| ask_position(fd)).flatten(),
            Method::PositionChecked => ask_position(fd)
                .filter(|end| Some(*end) == expected && self.was_undisturbed(joined, before.seeks)),
            Method::SizeChecked => ask_size(fd).filter(|end| Some(*end) == expected),
        };
        if before.method == Method::PositionChecked && joined.is_none() {
            self.stretch.observe(before.start, end);
        }
        let alone = joined.is_some_and(|joined| self.leave(joined, end));
        let trusted = alone || !matches!(before.method, Method::Followed | Method::Appended);
        let offset = end
            .filter(|_| trusted)
            .and_then(|end| end.checked_sub(bytes));
        After {
            offset,
            uncertain: offset.is_none() && bytes > 0 && self.exists.load(Relaxed),
        }
    }
}
