//! What is known about one descriptor.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use wakeline_recorder::{FileName, LeftOut, PathText, SharedPath, Text, sys};
use wakeline_spool_format::StreamUse;

use super::position::Position;
use super::stream_tally::StreamTally;
use super::{Attributes, Kind, is_recorded, kernel_name};

const UNKNOWN: u8 = 0;
const LEFT_OUT: u8 = 1;
const RECORDED: u8 = 2;

/// All-zero bytes are a descriptor that has not been seen yet.
#[repr(C, align(64))]
pub struct Descriptor {
    status: AtomicU8,
    /// Whether no interposer saw it opened, or libc is about to replace it.
    may_close_unseen: AtomicBool,
    /// A [`LeftOut`].
    counts_as: AtomicU8,
    /// Whether it is an epoll instance, or is watched by one.
    pub has_watch: AtomicBool,
    /// Calls that the buffer of a stream or directory served since its last event, but for those
    /// that `stream` holds packed.
    pub buffered_calls: AtomicU64,
    pub position: Position,
    pub path: SharedPath,
    pub stream: StreamTally,
    identity: AtomicU64,
}

const _: () = assert!(size_of::<Descriptor>() == 384);

impl Descriptor {
    #[inline(always)]
    pub fn is_known(&self) -> bool {
        self.status.load(Acquire) != UNKNOWN
    }

    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.status.load(Acquire) == RECORDED
    }

    /// The name under which its calls are recorded.
    #[inline(always)]
    pub fn logged_name(&self) -> FileName<'_> {
        match self.status.load(Acquire) {
            LEFT_OUT => FileName::LeftOut(self.counts_as()),
            _ => FileName::Shared(&self.path),
        }
    }

    /// What it counts as if it is left out.
    #[inline(always)]
    pub fn counts_as(&self) -> LeftOut {
        LeftOut::from_number(self.counts_as.load(Relaxed))
    }

    /// Says where the other end of a socket is.
    pub fn locate_socket(&self, socket: impl FnOnce() -> LeftOut) {
        if matches!(self.counts_as(), LeftOut::Socket | LeftOut::RemoteSocket) {
            self.counts_as.store(socket() as u8, Relaxed);
        }
    }

    /// See [`Attributes::identity`].
    pub fn identity(&self) -> u64 {
        self.identity.load(Relaxed)
    }

    pub fn may_close_unseen(&self) -> bool {
        self.may_close_unseen.load(Relaxed)
    }

    pub fn expect_unseen_close(&self) {
        self.may_close_unseen.store(true, Relaxed);
    }

    /// Says which file it is open on, before it is named.
    pub fn identify(&self, file: &Attributes, may_close_unseen: bool) {
        self.identity.store(file.identity, Relaxed);
        self.counts_as.store(file.counts_as as u8, Relaxed);
        self.may_close_unseen.store(may_close_unseen, Relaxed);
    }

    /// Empties the stream's packed counts into the wide ones.
    #[inline(never)]
    pub fn unpack_stream(&self) {
        match self.stream.unpack() {
            0 => {}
            calls => _ = self.buffered_calls.fetch_add(calls, Relaxed),
        }
    }

    /// The buffered calls and the use of the stream, which both start again from 0.
    #[inline(always)]
    pub fn take_counts(&self) -> (u64, Option<StreamUse>) {
        self.unpack_stream();
        let buffered_calls = match self.buffered_calls.load(Relaxed) {
            0 => 0,
            _ => self.buffered_calls.swap(0, Relaxed),
        };
        (buffered_calls, self.stream.take())
    }

    /// Names a descriptor whose position has been set up.
    #[inline(always)]
    pub fn describe(&self, path: &[u8], kind: Kind) {
        self.path.set(path);
        let recorded = is_recorded(path, Some(kind));
        if !recorded {
            self.position.ignore();
        }
        (self.status).store(if recorded { RECORDED } else { LEFT_OUT }, Release);
    }

    /// Leaves a recorded file out, if what has been learnt of it since calls for that.
    pub fn reconsider(&self) {
        if !is_recorded(&self.path.read(), Some(Kind::Positioned)) {
            self.status.store(LEFT_OUT, Release);
        }
    }

    /// Takes the name of `original`, of which this is a duplicate.
    pub fn copy_name(&self, original: &Self) {
        self.path.copy_from(&original.path);
        self.identity.store(original.identity(), Relaxed);
        (self.counts_as).store(original.counts_as.load(Relaxed), Relaxed);
        self.may_close_unseen.store(false, Relaxed);
        self.status.store(original.status.load(Acquire), Release);
    }

    /// Asks the kernel about a descriptor that was inherited, or opened where no interposer saw it.
    /// Returns `false` if it is not open.
    #[cold]
    pub fn adopt(&self, fd: c_int) -> bool {
        let Some(attributes) = Attributes::of(fd) else {
            return false;
        };
        let (kind, unlinked) = (attributes.kind, attributes.is_unlinked);
        self.identify(&attributes, true);
        self.locate_socket(|| super::sockets::socket_on(fd));
        self.position.adopt(fd, &attributes);
        let mut short = Text::<160>::new();
        kernel_name(fd, false, &mut short);
        let long = (short.room() == 0).then(|| sys::map_zeroed(size_of::<PathText>()));
        if let Some(memory) = long.flatten() {
            // SAFETY: zero bytes are a valid text, and the mapping is private to this block.
            unsafe {
                let long = memory.cast::<PathText>().as_mut();
                kernel_name(fd, unlinked, long);
                self.describe(long.as_bytes(), kind);
                sys::unmap(memory.as_ptr(), size_of::<PathText>());
            }
        } else {
            if unlinked {
                kernel_name(fd, true, &mut short);
            }
            self.describe(short.as_bytes(), kind);
        }
        true
    }

    /// Makes it unknown. That is always safe: the next use adopts it.
    #[inline(never)]
    pub fn forget(&self) {
        self.status.store(UNKNOWN, Release);
        self.take_counts();
        self.stream.rewind();
        self.position.stretch.reset();
    }
}
