//! The table of descriptors.

mod per_thread;

use core::ffi::c_int;
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use wakeline_recorder::{active, in_vfork_child, sys};

use super::{Descriptor, is_unshared};
use per_thread::thread_table;

/// The first chunk holds this many descriptors, and each later one twice as many as the one before.
const FIRST_CHUNK: usize = 64;
const CHUNKS: usize = 26;

/// Covers every possible descriptor without ever moving one. All-zero bytes are an empty table.
struct Table {
    chunks: [AtomicPtr<Descriptor>; CHUNKS],
    /// One more than the highest descriptor ever entered.
    extent: AtomicU32,
}

/// At a fixed address, so that most calls find their descriptor with no load.
// SAFETY: zero bytes are descriptors that have not been seen.
static FIRST: [Descriptor; FIRST_CHUNK] = unsafe { core::mem::zeroed() };

static PROCESS_TABLE: Table = {
    let mut chunks = [const { AtomicPtr::new(core::ptr::null_mut()) }; CHUNKS];
    chunks[0] = AtomicPtr::new(FIRST.as_ptr().cast_mut());
    Table {
        chunks,
        // The standard streams count their calls before their descriptors are entered.
        extent: AtomicU32::new(3),
    }
};

wakeline_recorder::zeroed_thread_local! {
    /// A `vfork` child shares its parent's memory but not its descriptors.
    fn vfork_table() -> Table = unsafe "wakeline_vfork_table"
}

#[inline(always)]
fn table() -> &'static Table {
    if in_vfork_child() {
        // SAFETY: the child has one thread, and ends before the one whose memory it borrows.
        unsafe { &*core::ptr::from_ref(&*vfork_table()) }
    } else if let Some(table) = is_unshared().then(thread_table).flatten() {
        table
    } else {
        &PROCESS_TABLE
    }
}

/// The chunk of a descriptor, and its index there.
#[inline(always)]
fn locate(fd: c_int) -> Option<(usize, usize)> {
    let shifted = usize::try_from(fd).ok()? + FIRST_CHUNK;
    let chunk = (shifted.ilog2() - FIRST_CHUNK.ilog2()) as usize;
    Some((chunk, shifted - (FIRST_CHUNK << chunk)))
}

fn chunk_bytes(chunk: usize) -> usize {
    (FIRST_CHUNK << chunk) * size_of::<Descriptor>()
}

impl Table {
    #[inline(always)]
    fn get(&self, fd: c_int) -> Option<&'static Descriptor> {
        let (chunk, index) = locate(fd)?;
        let first = self.chunks.get(chunk)?.load(Ordering::Acquire);
        // SAFETY: a chunk is mapped with room for that index, and outlives its users.
        (!first.is_null()).then(|| unsafe { &*first.add(index) })
    }

    fn insert(&self, fd: c_int) -> Option<&'static Descriptor> {
        let (chunk, _) = locate(fd)?;
        sys::map_once(self.chunks.get(chunk)?, chunk_bytes(chunk));
        self.extent.fetch_max(fd as u32 + 1, Ordering::Relaxed);
        self.get(fd)
    }

    fn entered(&self, first: u32, last: u32) -> impl Iterator<Item = (c_int, &'static Descriptor)> {
        let end = self
            .extent
            .load(Ordering::Relaxed)
            .min(last.saturating_add(1));
        (first..end).filter_map(|fd| Some((fd as c_int, self.get(fd as c_int)?)))
    }
}

/// The entry for `fd`, whatever its state, if its chunk exists.
#[inline(always)]
pub fn existing(fd: c_int) -> Option<&'static Descriptor> {
    #[inline(never)]
    fn elsewhere(fd: c_int) -> Option<&'static Descriptor> {
        table().get(fd)
    }
    match FIRST.get(fd as usize) {
        Some(descriptor) if !in_vfork_child() && !is_unshared() => Some(descriptor),
        _ => elsewhere(fd),
    }
}

/// The entry for `fd`, whatever its state.
pub fn entry(fd: c_int) -> Option<&'static Descriptor> {
    table().insert(fd)
}

/// The entry for `fd`, if that is open.
#[inline(always)]
pub fn known(fd: c_int) -> Option<&'static Descriptor> {
    match existing(fd) {
        Some(descriptor) if descriptor.is_known() && !is_unshared() => Some(descriptor),
        _ => adopt(fd),
    }
}

#[cold]
fn adopt(fd: c_int) -> Option<&'static Descriptor> {
    // Checked first, so that a wild number does not get a chunk.
    // SAFETY: the command takes no argument and changes nothing.
    unsafe { sys::call(libc::SYS_fcntl, [fd as usize, libc::F_GETFD as usize]) }.ok()?;
    sys::without_signals(|| entry(fd).filter(|descriptor| descriptor.adopt(fd)))
}

/// The entry for `fd`, if calls on it are being recorded.
#[inline(always)]
pub fn recorded(fd: c_int) -> Option<&'static Descriptor> {
    active()
        .then(|| known(fd))?
        .filter(|descriptor| descriptor.is_recorded())
}

#[cold]
#[inline(never)]
fn forget_watch(descriptor: &Descriptor, fd: c_int) {
    descriptor.has_watch.store(false, Ordering::Relaxed);
    sys::without_signals(move || super::watches::forget(fd));
}

/// To be called when `fd` is closed or replaced.
pub fn forget(fd: c_int) {
    if let Some(descriptor) = existing(fd) {
        if descriptor.has_watch.load(Ordering::Relaxed) {
            forget_watch(descriptor, fd);
        }
        if let Some(alias) = descriptor.position.take_alias().and_then(existing) {
            alias.position.lose_alias(fd);
        }
        descriptor.forget();
    }
}

/// The numbers from `first` to `last` that may be known.
pub(super) fn entered(first: u32, last: u32) -> impl Iterator<Item = c_int> {
    table().entered(first, last).map(|(fd, _)| fd)
}

/// Forgets the descriptors from `first` to `last`.
pub fn forget_range(first: u32, last: u32) {
    let entered = table().entered(first, last);
    (entered.filter(|(_, descriptor)| descriptor.is_known())).for_each(|(fd, _)| forget(fd));
}

/// To be called once `copy` has been made a duplicate of `original`.
pub fn duplicate(original: c_int, copy: c_int) {
    if original == copy {
        return;
    }
    forget(copy);
    if let (Some(from), Some(to)) = (known(original), entry(copy)) {
        let earlier = from.position.alias().and_then(existing);
        (from.position).share(
            original,
            &to.position,
            copy,
            earlier.map(|alias| &alias.position),
        );
        to.copy_name(from);
    }
}

/// To be called once `O_APPEND` has been set or cleared on `fd`.
pub fn set_append(fd: c_int, append: bool) {
    let file = existing(fd);
    let alias = file.and_then(|file| existing(file.position.alias()?));
    for file in [file, alias].into_iter().flatten() {
        file.position.set_append(append);
    }
}

/// In a forked child: the calls counted so far were the parent's.
pub fn reset_buffered_calls() {
    for (_, descriptor) in table().entered(0, u32::MAX) {
        descriptor.take_counts();
    }
}

/// The descriptors whose streams have calls that no later event is sure to report.
pub fn with_unreported_calls() -> impl Iterator<Item = c_int> {
    let entered = table().entered(0, u32::MAX);
    entered.filter_map(|(fd, descriptor)| descriptor.stream.has_unreported_calls().then_some(fd))
}

/// In the parent of a `vfork`: frees the table that the child used.
pub fn end_vfork() {
    let table = vfork_table();
    for (_, descriptor) in table.entered(0, u32::MAX) {
        // SAFETY: only the child used it, and the child has left this memory.
        unsafe { descriptor.path.release() };
    }
    table.extent.store(0, Ordering::Relaxed);
    for (chunk, slot) in table.chunks.iter().enumerate() {
        let first = slot.swap(core::ptr::null_mut(), Ordering::Relaxed);
        if !first.is_null() {
            // SAFETY: only the child used it, and the child has left this memory.
            unsafe { sys::unmap(first.cast(), chunk_bytes(chunk)) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_has_the_place_after_that_of_the_one_before() {
        assert_eq!((locate(-1), locate(0)), (None, Some((0, 0))));
        for fd in (0..500).chain([(1 << 20) - 65, c_int::MAX - 64, c_int::MAX - 1]) {
            let (chunk, index) = locate(fd).unwrap();
            let is_last = index + 1 == FIRST_CHUNK << chunk;
            let next = if is_last {
                (chunk + 1, 0)
            } else {
                (chunk, index + 1)
            };
            assert_eq!(locate(fd + 1), Some(next));
            assert!(next.0 < CHUNKS);
        }
    }
}
