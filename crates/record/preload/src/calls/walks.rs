//! Walks of a tree, whose lookups libc makes where no interposer sees them.
//!
//! Each entry is one event, which lasts from when libc got control until it hands that entry over.

use core::cell::Cell;
use core::ffi::{c_char, c_int, c_void};

use wakeline_recorder::clock;
use wakeline_spool_format::Call;

use crate::files::Path;
use crate::memory::{self, errno_of};
use crate::trace::{looked_up, on_path};

const FTW_CHDIR: c_int = 4;
/// A folder, reported after its contents.
const FTW_DP: c_int = 5;
/// A folder, reported before its contents.
const FTS_D: u16 = 1;
const GLOB_ALTDIRFUNC: c_int = 1 << 9;

/// The last argument points to where the path's last name starts. Only `nftw` passes it.
type Visitor = unsafe extern "C" fn(*const c_char, *const c_void, c_int, *const c_int) -> c_int;

#[derive(Clone, Copy)]
struct Walk {
    /// `None` outside a walk.
    visitor: Option<Visitor>,
    call: Call,
    flags: c_int,
    since: u64,
}

wakeline_recorder::zeroed_thread_local! {
    fn current() -> Cell<Walk> = unsafe "wakeline_walk"
}

unsafe extern "C" fn visit(
    path: *const c_char,
    status: *const c_void,
    kind: c_int,
    base: *const c_int,
) -> c_int {
    let walk = current().get();
    // SAFETY: these are libc's arguments for the program's visitor, and only `nftw` has flags.
    let result = unsafe {
        let from_here = match (walk.flags & FTW_CHDIR, kind) {
            (0, _) => path,
            (_, FTW_DP) => c".".as_ptr(),
            _ => path.add(*base as usize),
        };
        looked_up(walk.call, Path::new(from_here), walk.since, 0);
        (walk.visitor).map_or(0, |visitor| visitor(path, status, kind, base))
    };
    // The visitor may have started another walk, and even jumped out of it.
    let since = clock::ticks();
    current().set(Walk { since, ..walk });
    result
}

fn walking(
    call: Call,
    root: *const c_char,
    visitor: Option<Visitor>,
    flags: c_int,
    real: impl FnOnce(Option<Visitor>) -> c_int,
) -> c_int {
    if !wakeline_recorder::active() {
        return real(visitor);
    }
    let since = clock::ticks();
    let outer = current().replace(Walk {
        visitor,
        call,
        flags,
        since,
    });
    let result = real(visitor.map(|_| visit as Visitor));
    if current().replace(outer).since == since {
        looked_up(call, Path::new(root), since, errno_of(result.into()));
    }
    result
}

/// The start of glibc's `FTSENT`.
#[repr(C)]
struct Entry {
    links_and_user_data: [usize; 5],
    from_here: *const c_char,
    path: *const c_char,
    errno: u32,
    identity: [u32; 9],
    level: i16,
    kind: u16,
}

record! {
    fts_read | fts64_read (tree: *mut c_void) -> *const Entry = |call, real| {
        let since = wakeline_recorder::active().then(clock::ticks);
        let found = real();
        if let (Some(since), Some(entry)) = (since, found.as_ref()) {
            looked_up(call, Path::new(entry.from_here), since, entry.errno);
        }
        found
    };
    // A tree starts with a pointer to its current entry.
    fts_children | fts64_children (tree: *const *const Entry, flags: c_int) -> *mut c_void = |call, real| {
        match memory::read(tree).and_then(|entry| memory::read(entry)) {
            Some(folder) if folder.kind == FTS_D => on_path(call.into(), Path::new(folder.from_here), real),
            _ => real(),
        }
    };
}

macro_rules! walks {
    ($($ftw:ident $nftw:ident $glob:ident;)*) => {$(
        interpose! {
            $ftw (root: *const c_char, visitor: Option<Visitor>, limit: c_int) -> c_int
                = |next| walking(Call::$ftw, root, visitor, 0, |visitor| next(root, visitor, limit));
        }
        versioned!($nftw like nftw,
            (root: *const c_char, visitor: Option<Visitor>, limit: c_int, flags: c_int) -> c_int
            = |next| walking(Call::$nftw, root, visitor, flags, |visitor| next(root, visitor, limit, flags)));
        versioned!($glob like glob,
            (pattern: *const c_char, flags: c_int, on_error: usize, found: *mut c_void) -> c_int = |next| {
                let real = || (next(pattern, flags, on_error, found), 0);
                match flags & GLOB_ALTDIRFUNC {
                    0 => on_path(Call::$glob.into(), Path::new(pattern), real).0,
                    // The program lists the folders itself, and is recorded doing so.
                    _ => real().0,
                }
            });
    )*};
}

walks! {
    ftw nftw glob;
    ftw64 nftw64 glob64;
}
