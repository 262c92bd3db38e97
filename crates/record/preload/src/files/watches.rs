//! What each epoll instance watches.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicU8, AtomicU32};

use wakeline_spool_format::Wait;

use crate::keyed::Keyed;

/// A descriptor that watches others, or is watched, or both.
struct Watch {
    /// How many it watches, by what a wait on each is for.
    counts: [AtomicU32; Wait::ALL.len()],
    /// The instance that began to watch it last, or -1.
    watcher: AtomicI32,
    counted_as: AtomicU8,
}

// SAFETY: zero bytes are valid atomics, which threads may share.
static WATCHES: Keyed<Watch> = unsafe { Keyed::zeroed() };

fn key(fd: c_int) -> usize {
    usize::try_from(fd).map_or(0, |fd| fd + 1)
}

fn find(fd: c_int) -> Option<&'static Watch> {
    WATCHES.find(key(fd)).next().map(|entry| &**entry)
}

fn enter(fd: c_int) -> Option<&'static Watch> {
    find(fd).or_else(|| {
        let watch = WATCHES.insert(key(fd))?;
        watch
            .counts
            .iter()
            .for_each(|count| count.store(0, Relaxed));
        watch.watcher.store(-1, Relaxed);
        Some(watch)
    })
}

/// To be called with a new instance.
pub fn note_watcher(epoll: c_int) {
    forget(epoll);
    enter(epoll);
}

/// To be called once `epoll` watches `fd`.
pub fn note_watched(epoll: c_int, fd: c_int, wait: Wait) -> Option<()> {
    note_unwatched(fd);
    let (watcher, watched) = (enter(epoll)?, enter(fd)?);
    watcher.counts[wait as usize].fetch_add(1, Relaxed);
    watched.counted_as.store(wait as u8, Relaxed);
    watched.watcher.store(epoll, Relaxed);
    Some(())
}

/// To be called once `fd` is no longer watched.
pub fn note_unwatched(fd: c_int) -> Option<()> {
    let watched = find(fd)?;
    let watcher = find(watched.watcher.swap(-1, Relaxed))?;
    let count = watcher
        .counts
        .get(usize::from(watched.counted_as.load(Relaxed)))?;
    _ = count.fetch_update(Relaxed, Relaxed, |count| Some(count.saturating_sub(1)));
    Some(())
}

/// Closing a descriptor ends its watches.
pub(super) fn forget(fd: c_int) {
    if let Some(entry) = WATCHES.find(key(fd)).next() {
        note_unwatched(fd);
        entry.remove(key(fd));
    }
}

/// What a wait on `epoll` is for, if the instance is known.
pub fn watched_by(epoll: c_int) -> Option<Wait> {
    let counts = &find(epoll)?.counts;
    let watched = (Wait::ALL.iter().zip(counts)).filter(|(_, count)| count.load(Relaxed) > 0);
    Some(watched.map(|(wait, _)| *wait).max().unwrap_or(Wait::Time))
}
