//! The files, groups and objects that libraries have open, and recording a call on one.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use wakeline_recorder::{CallArgs, FileName, LibraryCall, SharedPath, clock, count_lost_call};
use wakeline_spool_format::{Exit, ObjectDescription, PackedSelection};

use super::hooks::{Invocation, Library};
use crate::files::{LeasedText, Path, is_recorded};
use crate::keyed::{Entry, Keyed};
use crate::mpi::message_files::with_mpi_file;

/// A handle of a library's, and the number of a variable in it or 0.
pub type Id = (usize, u32);

/// Threads may use one at once, so each field stands alone. All-zero bytes are a valid one.
#[repr(C)]
pub struct Handle {
    id: AtomicUsize,
    /// The library's serial, and the rest of the id.
    owner: AtomicU64,
    pub is_recorded: AtomicBool,
    /// As in the description.
    pub rank: AtomicUsize,
    element_bytes: AtomicU64,
    length: AtomicU64,
    /// How many elements it has, or `u64::MAX` if that is not known.
    pub elements: AtomicU64,
    /// By this its family tells whether the description is out of date.
    pub stamp: AtomicU64,
    /// The rank of the latest selection if that was one box within the object, or else 0.
    pub box_rank: AtomicUsize,
    /// The file's path, and then an [`ObjectDescription`].
    pub subject: SharedPath,
    /// What a family keeps of the file, and hands down to whatever is opened in it.
    pub of_file: [AtomicU64; 2],
}

// SAFETY: zero bytes are a valid `Handle`.
static HANDLES: Keyed<Handle> = unsafe { Keyed::zeroed() };

#[inline(always)]
fn key_and_owner(library: &Library, (id, variable): Id) -> (usize, u64) {
    let owner = u64::from(library.serial.load(Relaxed)) << 32 | u64::from(variable);
    ((id ^ owner.rotate_left(8) as usize).max(1), owner)
}

#[inline(always)]
fn entry(library: &Library, id: Id) -> Option<&'static Entry<Handle>> {
    let (key, owner) = key_and_owner(library, id);
    HANDLES
        .find(key)
        .find(|it| it.id.load(Relaxed) == id.0 && it.owner.load(Relaxed) == owner)
}

impl Handle {
    #[inline(always)]
    pub fn find(library: &Library, id: Id) -> Option<&'static Self> {
        entry(library, id).map(|entry| &**entry)
    }

    /// The one with this id, or else a new one. Either is for the caller to describe.
    pub fn enter(library: &Library, id: Id) -> Option<&'static Self> {
        let (key, owner) = key_and_owner(library, id);
        let Some(handle) = entry(library, id).or_else(|| HANDLES.insert(key)) else {
            count_lost_call();
            return None;
        };
        handle.id.store(id.0, Relaxed);
        handle.owner.store(owner, Relaxed);
        handle.box_rank.store(0, Relaxed);
        Some(handle)
    }

    pub fn remove(library: &Library, id: Id) {
        if let Some(entry) = entry(library, id) {
            entry.owner.store(0, Relaxed);
            entry.remove(key_and_owner(library, id).0);
        }
    }

    /// Says which object of which file it is.
    pub fn describe(&self, path: &[u8], object: &ObjectDescription) {
        let subject = LeasedText::new().map(|mut subject| {
            subject.push(path);
            object.encode(|byte| _ = subject.push(&[byte]));
            subject
        });
        self.subject
            .set(subject.as_ref().map_or(path, |it| it.as_bytes()));
        self.rank.store(object.shape.len(), Relaxed);
        self.element_bytes.store(object.element_bytes, Relaxed);
        self.length
            .store(object.shape.first().map_or(u64::MAX, |it| *it), Relaxed);
        let elements = object
            .shape
            .iter()
            .fold(1, |all: u64, it| all.saturating_mul(*it));
        self.elements.store(elements, Relaxed);
    }

    /// Takes over what `other` has of their file.
    pub fn inherit(&self, other: &Self) {
        self.is_recorded
            .store(other.is_recorded.load(Relaxed), Relaxed);
        for (own, its) in self.of_file.iter().zip(&other.of_file) {
            own.store(its.load(Relaxed), Relaxed);
        }
    }

    /// Gives `work` its file's path and its description.
    pub fn with_description<T>(
        &self,
        work: impl FnOnce(&[u8], ObjectDescription) -> T,
    ) -> Option<T> {
        let subject = self.subject.read();
        let (path, object) = ObjectDescription::split(&subject);
        Some(work(path, ObjectDescription::decode(object)?))
    }

    /// Follows a first dimension that now has at least this length.
    #[inline]
    pub fn grow(&self, length: u64) {
        if length > self.length.load(Relaxed) {
            self.with_description(|path, mut object| {
                object.shape.values[0] = length;
                self.describe(path, &object);
            });
        }
    }
}

/// How a family's result tells of failure: an `errno`, or 0.
pub type Judge = fn(usize) -> u32;

impl Invocation {
    #[inline(always)]
    fn args<'a>(&self, file: FileName<'a>) -> CallArgs<'a> {
        CallArgs::new(self.call, self.call.op(), file)
    }

    /// Records a call that opens the file at `name`. If it succeeds, `opened` is given the absolute
    /// path and enters the handle.
    pub(super) fn open_file(
        &self,
        name: usize,
        flags: i32,
        judge: Judge,
        opened: impl FnOnce(usize, &[u8]) -> Option<&'static Handle>,
    ) -> usize {
        let Some(path) = Path::new(crate::mpi::without_prefix(name as _)).resolved() else {
            count_lost_call();
            return self.proceed();
        };
        let path = path.as_bytes();
        let mut args = self.args(FileName::Path(path));
        args.flags = Some(flags as u32);
        let entered = is_wanted(path).then(|| LibraryCall::enter(&args));
        let (result, mut exit) = (self.proceed(), Exit::default());
        exit.outcome.errno = judge(result);
        let is_recorded = entered.map(|it| it.exit(clock::ticks(), &exit)).is_some();
        if let Some(handle) = (exit.outcome.errno == 0)
            .then(|| opened(result, path))
            .flatten()
        {
            handle.is_recorded.store(is_recorded, Relaxed);
        }
        result
    }

    /// Records a call on `handle`. If it succeeds, `then` may name another handle for it to be on.
    pub(super) fn on_handle(
        &self,
        handle: &'static Handle,
        judge: Judge,
        then: impl FnOnce(usize) -> Option<&'static Handle>,
    ) -> usize {
        let entered = self.enter(handle);
        let (result, ended, mut exit) = (self.proceed(), clock::ticks(), Exit::default());
        exit.outcome.errno = judge(result);
        let handle = (exit.outcome.errno == 0).then(|| then(result)).flatten();
        if let Some(entered) = entered {
            entered.exit_on(handle.map(|it| &it.subject), ended, &exit);
        }
        result
    }

    #[inline(always)]
    fn enter(&self, handle: &'static Handle) -> Option<LibraryCall> {
        match handle.is_recorded.load(Relaxed) {
            true => Some(LibraryCall::enter_on(self.call, &handle.subject)),
            false => None,
        }
    }

    /// Records a read or write of `count` objects. Each is an event, and the first has all the time.
    /// If the call succeeds, `select` says what it moved of each.
    #[inline(always)]
    pub(super) fn transfer(
        &self,
        count: usize,
        judge: Judge,
        handle: impl Fn(usize) -> Option<&'static Handle>,
        select: impl Fn(usize, &Handle, &mut PackedSelection) -> Option<Moved>,
    ) -> usize {
        let (mut result, mut at) = (None, 0);
        while at < count && result.is_none_or(|result| judge(result) == 0) {
            let entered = handle(at).and_then(|it| Some((it, self.enter(it)?)));
            let result = *result.get_or_insert_with(|| self.proceed());
            if let Some((handle, entered)) = entered {
                let (ended, mut exit) = (clock::ticks(), Exit::default());
                let mut selection = PackedSelection::default();
                exit.outcome.errno = judge(result);
                let moved = match exit.outcome.errno {
                    0 => select(at, handle, &mut selection),
                    _ => Some(Moved::Bytes(0)),
                };
                exit.outcome.bytes = moved.and_then(|moved| moved.bytes(handle));
                exit.arguments = selection.as_bytes();
                entered.exit_on(Some(&handle.subject), ended, &exit);
            }
            at += 1;
        }
        result.unwrap_or_else(|| self.proceed())
    }
}

/// Whether calls on the file at `path` are to be recorded.
pub fn is_wanted(path: &[u8]) -> bool {
    with_mpi_file(path, || is_recorded(path, None))
}

/// How much a transfer moved.
#[derive(Clone, Copy)]
pub enum Moved {
    Elements(u64),
    Bytes(u64),
}

impl Moved {
    #[inline(always)]
    fn bytes(self, handle: &Handle) -> Option<u64> {
        match (self, handle.element_bytes.load(Relaxed)) {
            (Self::Bytes(bytes), _) => Some(bytes),
            (Self::Elements(0), _) => Some(0),
            (Self::Elements(u64::MAX), _) | (_, 0) => None,
            (Self::Elements(count), size) => count.checked_mul(size),
        }
    }
}
