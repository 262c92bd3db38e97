//! The names of the folders that relative paths start from.
//!
//! Any process can rename a folder, or one above it, so only the kernel can tell its name. Asking
//! can cost as much as the program's own call. So in a burst of such calls, an answer is **leased**:
//! it serves for a moment, unless a traced process renames or removes a folder or changes its own,
//! or this process hears from another. The kernel is asked again afterwards, and if it then
//! disagrees for no known cause, the log gets a gap and the process takes no more leases.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use wakeline_recorder::{PathText, SharedPath, active, clock, control, in_vfork_child, note, sys};
use wakeline_spool_format::{ChangeCounter, ProcessEvent};

use super::Attributes;

/// Some 50 µs in cycles, and 130 in nanoseconds.
const LEASE_TICKS: u64 = 1 << 17;

/// How often a process asks before it takes leases, which short programs never do.
const ASKS_BEFORE_LEASES: u32 = 64;
static ASKS: AtomicU32 = AtomicU32::new(0);

static MAY_CHANGE_UNSEEN: AtomicBool = AtomicBool::new(false);

/// Leases last while this is unchanged. It is odd if one has been taken since it last changed.
static TERM: AtomicU32 = AtomicU32::new(0);

/// To be called when the process has heard from another, which may have renamed a folder.
#[inline(always)]
pub fn end_leases() {
    let term = TERM.load(Relaxed);
    if term % 2 == 1 {
        TERM.store(term.wrapping_add(1), Relaxed);
    }
}

/// To be called before folders can change where no interposer sees it, or differ between threads.
pub fn refuse_leases() {
    if !MAY_CHANGE_UNSEEN.load(Relaxed) {
        changing_folders(|| MAY_CHANGE_UNSEEN.store(true, SeqCst));
    }
}

fn changes() -> Option<&'static ChangeCounter> {
    Some(&control()?.header().folder_changes)
}

/// Runs a call that may rename or remove a folder, or change the working one.
#[inline(always)]
pub fn changing_folders<T>(call: impl FnOnce() -> T) -> T {
    let changes = active().then(changes).flatten();
    changes.inspect(|it| it.begin());
    let result = call();
    changes.inspect(|it| it.end());
    result
}

/// What a lease depends on, read before the kernel is asked.
#[derive(Clone, Copy)]
struct Conditions {
    changes: u32,
    term: u32,
}

impl Conditions {
    /// `None` if no lease may be taken.
    #[inline(always)]
    fn now() -> Option<Self> {
        let asks = ASKS.load(Relaxed);
        if asks < ASKS_BEFORE_LEASES {
            ASKS.store(asks + 1, Relaxed);
            return None;
        }
        let changes = changes()?.so_far()?;
        // Such a child has its own working folder, and its parent's memory.
        (!MAY_CHANGE_UNSEEN.load(SeqCst) && !in_vfork_child()).then_some(())?;
        let term = match TERM.load(Relaxed) {
            term if term % 2 == 1 => term,
            _ => TERM.fetch_or(1, Relaxed) | 1,
        };
        Some(Self { changes, term })
    }

    /// One word, so that threads that lease at once cannot mix their names and conditions.
    fn of_name(self, key: u64) -> u64 {
        key ^ u64::from(self.changes) << 32
    }
}

/// All-zero bytes are none.
pub struct Lease {
    subject: AtomicU64,
    since: AtomicU64,
    term: AtomicU32,
    /// Whether a call has relied on it.
    has_served: AtomicBool,
}

impl Lease {
    #[inline(always)]
    fn serves(&self, key: u64, now: Option<Conditions>) -> bool {
        let serves = now.is_some_and(|now| {
            self.subject.load(SeqCst) == now.of_name(key)
                && self.term.load(Relaxed) == now.term
                && clock::ticks().wrapping_sub(self.since.load(Relaxed)) < LEASE_TICKS
        });
        if serves {
            self.has_served.store(true, Relaxed);
        }
        serves
    }

    fn take(&self, key: u64, now: Conditions) {
        self.since.store(clock::ticks(), Relaxed);
        self.term.store(now.term, Relaxed);
        self.has_served.store(false, Relaxed);
        self.subject.store(now.of_name(key), SeqCst);
    }

    /// To be called when the kernel has given another name than `name`.
    #[inline(never)]
    fn refute(&self, name: &SharedPath) {
        let subject = self.subject.swap(0, SeqCst);
        let changes = changes().and_then(ChangeCounter::so_far);
        let now = changes.map(|changes| Conditions { changes, term: 0 }.of_name(name.key()));
        if self.has_served.swap(false, Relaxed) && now == Some(subject) {
            MAY_CHANGE_UNSEEN.store(true, SeqCst);
            sys::without_signals(|| note(&ProcessEvent::FolderChanged { path: &name.read() }));
        }
    }

    pub fn has_served(&self) -> bool {
        self.has_served.load(Relaxed)
    }

    pub fn clear(&self) {
        self.subject.store(0, Relaxed);
        self.has_served.store(false, Relaxed);
    }

    /// Whether `name`, of which `text` is a copy, leads to the folder with this identity.
    #[inline(always)]
    pub fn is_named(&self, name: &SharedPath, text: &PathText, identity: u64) -> bool {
        let now = Conditions::now();
        self.serves(name.key(), now) || self.ask(name, text, identity, now)
    }

    #[inline(always)]
    fn ask(
        &self,
        name: &SharedPath,
        text: &PathText,
        identity: u64,
        now: Option<Conditions>,
    ) -> bool {
        let is_named = Attributes::at(text.as_c_str()).is_some_and(|it| it.identity == identity);
        match (is_named, now) {
            (true, Some(now)) => self.take(name.key(), now),
            (true, None) => self.clear(),
            (false, _) => self.refute(name),
        }
        is_named
    }

    /// Asks the kernel a last time.
    pub fn audit(&self, name: &SharedPath, text: &PathText, identity: u64) {
        self.ask(name, text, identity, None);
    }
}

// SAFETY: zero bytes are a path that has not been set, and no lease.
static WORKING: (SharedPath, Lease) = unsafe { core::mem::zeroed() };

/// Writes the working folder's name, if it has one.
#[inline(never)]
pub fn write_working_folder(out: &mut PathText) {
    let ((name, lease), now) = (&WORKING, Conditions::now());
    if lease.serves(name.key(), now) {
        let key = name.write_to(out);
        if key.zip(now).map(|(key, now)| now.of_name(key)) == Some(lease.subject.load(SeqCst)) {
            return;
        }
    }
    ask_working_folder(out, now);
}

#[inline(always)]
fn ask_working_folder(out: &mut PathText, now: Option<Conditions>) {
    out.truncate(0).fill(|room| {
        let arguments = [room.as_mut_ptr() as usize, room.len()];
        // SAFETY: the buffer's length is given.
        (unsafe { sys::call(libc::SYS_getcwd, arguments) }.ok()?).checked_sub(1)
    });
    if now.is_some() || WORKING.1.has_served() && !in_vfork_child() {
        lease_working_folder(out.as_bytes(), now);
    }
}

#[inline(never)]
fn lease_working_folder(found: &[u8], now: Option<Conditions>) {
    let (name, lease) = &WORKING;
    let key = name.key_if(found).or_else(|| {
        lease.refute(name);
        name.set(found);
        name.key_if(found)
    });
    match key.zip(now) {
        Some((key, now)) => lease.take(key, now),
        None => lease.clear(),
    }
}

/// Whether calls have relied on the working folder's name since the kernel last gave it.
pub fn has_unchecked_working_folder() -> bool {
    WORKING.1.has_served()
}

/// Asks the kernel a last time. `room` is for its answer.
pub fn audit_working_folder(room: &mut PathText) {
    ask_working_folder(room, None);
}

/// To be called with the flags of an `unshare`.
pub fn before_unsharing_folders(flags: c_int) {
    if flags & (libc::CLONE_FS | libc::CLONE_NEWNS | libc::CLONE_NEWUSER) != 0 {
        refuse_leases();
    }
}
