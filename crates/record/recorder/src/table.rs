//! The C table through which an SDK reaches a recorder, which may be of another release.
//!
//! Everything here is frozen. A later release may add functions at the end of the table, and then
//! raises [`VERSION`]; an SDK uses a table whose version is at least the one that it was built
//! with.

use core::ffi::CStr;
use core::marker::PhantomData;

use wakeline_spool_format::{Nesting, Scalar};

/// The name under which the preloaded library exports its [`Table`].
pub const SYMBOL: &CStr = c"wakeline_recorder_table";

/// The symbol of a [`Discount`]. It is apart from the table, so that an SDK can do without it.
pub const DISCOUNT_SYMBOL: &core::ffi::CStr = c"wakeline_recorder_excuse";

/// Announces bytes that an SDK is about to read, and to write, by system calls of its own.
pub type Discount = extern "C" fn(u64, u64);

/// The version of [`TABLE`](crate::TABLE).
pub const VERSION: u32 = 2;

/// A longer name is cut.
pub const MAX_NAME_BYTES: usize = 1000;

/// Longer text in an attribute is cut.
pub const MAX_TEXT_BYTES: usize = 60_000;

/// A span's further attributes are dropped.
pub const MAX_ATTRIBUTES: u32 = 4096;

/// For [`Table::attribute`]: the span is one that the calling thread began and is in.
pub const ON_THIS_THREAD: u32 = u32::MAX;

/// A token stands for a span between its beginning and its end. 0 stands for none. The top bit is
/// never set, and is the SDK's to use.
pub mod token {
    use wakeline_spool_format::SPAN_ID_BITS;

    /// Set for a span that was dropped. The bits below then only tell it from others.
    const DROPPED: u64 = 1 << SPAN_ID_BITS;
    const EPOCH_SHIFT: u32 = SPAN_ID_BITS + 1;
    const EPOCH_MASK: u64 = (1 << (63 - EPOCH_SHIFT)) - 1;

    #[inline(always)]
    pub(crate) fn new(epoch: u32, id: u64) -> u64 {
        (u64::from(epoch) & EPOCH_MASK) << EPOCH_SHIFT | id
    }

    /// The token by which the process of this epoch knows a span that any process began.
    pub fn adopted(token: u64, epoch: u32) -> u64 {
        new(epoch, token % (1 << EPOCH_SHIFT))
    }

    /// With the number 0, the span is not even on its thread's stack.
    pub(crate) fn dropped(epoch: u32, number: u64) -> u64 {
        new(epoch, DROPPED | (number % DROPPED))
    }

    /// Whether the token was made in this epoch.
    #[inline(always)]
    pub fn is_of(token: u64, epoch: u32) -> bool {
        token >> EPOCH_SHIFT == u64::from(epoch) & EPOCH_MASK
    }

    /// The span's id in the log; 0 if it was dropped.
    #[inline(always)]
    pub fn id(token: u64) -> u64 {
        match token & DROPPED {
            0 => token % DROPPED,
            _ => 0,
        }
    }
}

/// Borrowed bytes with a key: equal keys are taken to mean equal bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Name<'a> {
    key: u64,
    text: *const u8,
    length: usize,
    borrowed: PhantomData<&'a [u8]>,
}

// SAFETY: it is a shared slice and a number.
unsafe impl Send for Name<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Name<'_> {}

impl<'a> Name<'a> {
    /// `key` must not be 0.
    #[inline(always)]
    pub const fn new(key: u64, text: &'a [u8]) -> Self {
        // SAFETY: the parts of a slice.
        unsafe { Self::from_parts(key, text.as_ptr(), text.len()) }
    }

    /// # Safety
    ///
    /// `text` and `length` are a slice that lives for `'a`.
    #[inline(always)]
    pub(crate) const unsafe fn from_parts(key: u64, text: *const u8, length: usize) -> Self {
        Self {
            key,
            text,
            length,
            borrowed: PhantomData,
        }
    }

    /// The key.
    #[inline(always)]
    pub const fn key(self) -> u64 {
        self.key
    }

    /// The bytes, up to [`MAX_NAME_BYTES`].
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: the start of the slice that it was made from.
        unsafe { core::slice::from_raw_parts(self.text, self.length.min(MAX_NAME_BYTES)) }
    }
}

/// What another thread needs to nest spans in one. By default, the outside of every span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Link {
    /// The span.
    pub token: u64,
    /// Its round, if it has one.
    pub round: u64,
    /// How many spans are around one that is nested in it.
    pub inner_depth: u32,
    /// 1 if it has a round, or else 0.
    pub has_round: u32,
}

impl Link {
    /// The round, if there is one.
    pub fn round(self) -> Option<u64> {
        (self.has_round != 0).then_some(self.round)
    }

    /// The link to a span with this token that is nested here.
    #[inline(always)]
    pub fn child(self, token: u64) -> Self {
        Self {
            token,
            inner_depth: self.inner_depth.saturating_add(1),
            ..self
        }
    }

    /// The same with this round instead, if one is given.
    pub fn in_round(self, round: Option<u64>) -> Self {
        round.map_or(self, |round| Self {
            round,
            has_round: 1,
            ..self
        })
    }

    pub(crate) fn inside(self) -> Nesting {
        Nesting {
            parent: token::id(self.token),
            depth: self.inner_depth,
            round: self.round(),
        }
    }
}

/// A span to begin. An absent field is a null pointer.
#[repr(C)]
pub struct Opening<'a> {
    /// Its name.
    pub name: Name<'a>,
    /// The span around it, if that is not the thread's innermost.
    pub parent: Option<&'a Link>,
    /// Its round, if that is not its parent's.
    pub round: Option<&'a u64>,
    /// Another clock that its times are on.
    pub clock: Option<&'a Name<'a>>,
    /// Its start on that clock.
    pub start_ns: u64,
    /// Whether the thread enters it, and so ends it with [`Table::end`] and not [`Table::close`].
    pub entered: bool,
}

/// A thread's place in a span, which can be taken from it and given back, or to another.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Held {
    /// The span.
    pub link: Link,
    /// How many attributes it has.
    pub attributes: u32,
    /// Whether [`Table::end`] ends the span, and does not only leave it.
    pub is_owned: bool,
}

/// The value of an attribute.
#[derive(Clone, Copy)]
#[repr(C, u32)]
#[allow(missing_docs)]
pub enum Value<'a> {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(Slice<'a, u8>),
}

impl<'a> Value<'a> {
    pub(crate) fn scalar(self) -> Scalar<'a> {
        match self {
            Self::Bool(value) => Scalar::Bool(value),
            Self::Integer(value) => Scalar::Integer(value),
            Self::Float(value) => Scalar::Float(value),
            Self::Text(text) => Scalar::Text(&text.get()[..text.length.min(MAX_TEXT_BYTES)]),
        }
    }
}

/// A slice with a fixed layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slice<'a, T> {
    first: *const T,
    length: usize,
    borrowed: PhantomData<&'a [T]>,
}

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    fn from(slice: &'a [T]) -> Self {
        Self {
            first: slice.as_ptr(),
            length: slice.len(),
            borrowed: PhantomData,
        }
    }
}

impl<'a, T> Slice<'a, T> {
    pub(crate) fn get(&self) -> &'a [T] {
        // SAFETY: it was made from such a slice.
        unsafe { core::slice::from_raw_parts(self.first, self.length) }
    }
}

/// A recorder's functions. Each does nothing, and gives 0 where it gives a number, while the
/// process is not being recorded. Tokens from before a fork or from an earlier spool are ignored.
#[repr(C)]
pub struct Table {
    /// See [`VERSION`].
    pub version: u32,
    /// A number that differs after each fork and for each spool.
    pub generation: extern "C" fn() -> u32,
    /// The time now, in the unit of [`Self::emit`].
    pub ticks: extern "C" fn() -> u64,
    /// Begins and enters a span inside the thread's innermost, and gives its token.
    pub begin: extern "C" fn(&Name) -> u64,
    /// Begins any span.
    pub open: extern "C" fn(&Opening) -> Link,
    /// Enters a span without owning it, and gives the token for [`Self::end`].
    pub visit: extern "C" fn(&Link, &Name) -> u64,
    /// Leaves a span, and ends it if the thread owns it. False if the thread is not in it.
    pub end: extern "C" fn(u64) -> bool,
    /// Ends a span that was not entered, given the count of its attributes and, if it is on another
    /// clock, the time.
    pub close: extern "C" fn(u64, u32, Option<&u64>),
    /// Gives an attribute to a span with this many so far, or [`ON_THIS_THREAD`]. Gives 1 if it was
    /// recorded, 0 if it was not, and -1 if the span should be the thread's and is not.
    pub attribute: extern "C" fn(u64, u32, &Name, &Value) -> i32,
    /// The link to a span that the thread is in; for the token 0, to the innermost.
    pub link: extern "C" fn(u64) -> Link,
    /// Records a packet of a [`RecordKind`](wakeline_spool_format::RecordKind), from its start and
    /// end, names and payload, and says whether it did.
    pub emit: extern "C" fn(u32, u64, u64, Slice<Name>, Slice<u8>) -> bool,
    /// Counts a record of a kind as dropped for a [`DropCause`](wakeline_spool_format::DropCause).
    pub count_drop: extern "C" fn(u32, u32),

    // From version 2:
    /// The spool's [`span_space`](wakeline_spool_format::span_space).
    pub space: extern "C" fn() -> u32,
    /// As [`Self::open`], for a parent of this other space.
    pub open_across: extern "C" fn(&Opening, u32) -> Link,
    /// Adds to a count that all the spool's processes share, and gives the sum.
    pub count_series: extern "C" fn(u32) -> u32,
    /// How many places the thread's stack of spans has.
    pub height: extern "C" fn() -> u32,
    /// Describes one of them, from 0, unless the thread has left it. The name's text is valid until
    /// the thread next enters a span.
    pub peek: extern "C" fn(u32, &mut Held, &mut Name<'static>) -> bool,
    /// Takes the thread out of the spans above this height, and ends none.
    pub lower: extern "C" fn(u32),
    /// Puts the thread in a span as [`Self::peek`] described it.
    pub hold: extern "C" fn(&Held, &Name),
}
