//! Spans, in the form that needs no guard. The other forms are built on this one.

mod builder;
mod guard;
mod macros;
mod portable;

use wakeline_recorder::table::{self, ON_THIS_THREAD};

use crate::observers::{self, OBSERVED};
use crate::{Name, Value, mode, transport};
pub use builder::Builder;
pub use guard::{Guard, enter};
pub use portable::{Entered, Span};

/// A misuse of spans. Nothing was recorded for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The token is not that of a span that is open on the calling thread.
    #[error("the span is not open on this thread; end each span once, on the thread that began it")]
    Unbalanced,
    /// A span was given an end before its start.
    #[error("the span ends before it starts; give both times in nanoseconds of the same clock")]
    Backwards,
}

/// Stands for a span that a thread is in, until [`end`]. The default stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use = "the span stays open until its token is given to `end`"]
pub struct Token(u64);

impl Token {
    /// As a number, for another language to hold. It is 0 if nothing takes spans.
    #[inline]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`Self::to_bits`]. Any other number is harmless.
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The link to its span, if the calling thread is in that.
    pub fn link(self) -> Option<Link> {
        Some(self.bare()).filter(|token| *token != 0).and_then(link)
    }

    /// As the recorder knows it.
    #[inline(always)]
    fn bare(self) -> u64 {
        self.0 & !OBSERVED
    }

    #[inline(always)]
    fn is_observed(self) -> bool {
        self.0 & OBSERVED != 0
    }
}

/// Names a span as the parent of others, in any thread or process of the run, even after its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Link {
    pub(crate) raw: table::Link,
    /// The [space](transport::space) of its id; 0 if no recorder knows of it.
    space: u32,
}

impl Link {
    /// The link to a span of this process.
    pub(crate) fn own(raw: table::Link) -> Self {
        let is_recorded = table::token::is_of(raw.token, transport::generation());
        let space = if is_recorded { transport::space() } else { 0 };
        Self { raw, space }
    }

    /// As this process's recorder takes it, with its space if that is another node's. A link from
    /// another session stands for the outside of every span.
    pub(crate) fn adopted(self) -> (table::Link, u32) {
        let token = table::token::adopted(self.raw.token, transport::generation());
        let here = table::Link { token, ..self.raw };
        match self.space {
            0 => (self.raw, 0),
            space if space == transport::space() => (here, 0),
            space if transport::has_other_nodes() => (here, space),
            _ => Default::default(),
        }
    }

    /// The span's id in the log; 0 if it was not recorded.
    pub fn id(self) -> u64 {
        table::token::id(self.raw.token)
    }

    /// The round that it, or a span around it, was given.
    pub fn round(self) -> Option<u64> {
        self.raw.round()
    }

    /// As numbers, for another language to hold. All are 0 for the default.
    pub fn to_bits(self) -> [u64; 3] {
        let Self { raw, space } = self;
        let rest = u64::from(space << 1 | raw.has_round) << 32 | u64::from(raw.inner_depth);
        [raw.token, raw.round, rest]
    }

    /// The inverse of [`Self::to_bits`].
    pub fn from_bits([token, round, rest]: [u64; 3]) -> Self {
        let raw = table::Link {
            token,
            round,
            inner_depth: rest as u32,
            has_round: (rest >> 32) as u32 & 1,
        };
        let space = (rest >> 33) as u32;
        Self { raw, space }
    }

    /// As bytes for a pipe, a queue or a message. They are those of C's `wakeline_link`.
    pub fn to_bytes(self) -> [u8; 24] {
        let words = self.to_bits().map(u64::to_le_bytes);
        std::array::from_fn(|at| words[at / 8][at % 8])
    }

    /// The inverse of [`Self::to_bytes`]. Any other bytes are harmless.
    pub fn from_bytes(bytes: [u8; 24]) -> Self {
        let (words, _) = bytes.as_chunks();
        Self::from_bits(std::array::from_fn(|at| u64::from_le_bytes(words[at])))
    }
}

/// Whether spans go anywhere: to a recorder, to the logger, or to the counters.
#[inline]
pub fn is_enabled() -> bool {
    mode::get() != 0
}

/// Begins a span inside the calling thread's innermost one. [`Builder`] has more choices.
#[inline(always)]
pub fn begin(name: Name<'_>) -> Token {
    match mode::peek() {
        0 => Token(0),
        mode::RECORDING => Token((mode::recorder().begin)(&name.raw())),
        _ => begin_slowly(name),
    }
}

#[cold]
fn begin_slowly(name: Name<'_>) -> Token {
    Builder::new(name).begin()
}

/// Ends a span of the calling thread, which need not be its innermost.
///
/// A span that was begun before a fork, or in an earlier session, is not ended again here.
///
/// # Errors
///
/// [`Error::Unbalanced`] if it has ended already, or belongs to another thread.
#[inline(always)]
pub fn end(token: Token) -> Result<(), Error> {
    let was_open = match token.0 {
        0 => true,
        1..OBSERVED => (mode::recorder().end)(token.0),
        _ => end_observed(token.bare()),
    };
    was_open.then_some(()).ok_or(Error::Unbalanced)
}

#[cold]
fn end_observed(token: u64) -> bool {
    // The recorder goes first, so that writing the marker is not part of the span.
    let recorder_agrees = (mode::recorder().end)(token);
    token != 0 && observers::leave(token, recorder_agrees)
}

/// Gives an attribute to a span that the calling thread began.
///
/// # Errors
///
/// [`Error::Unbalanced`] if it has ended already, or belongs to another thread.
#[inline]
pub fn set_attribute(token: Token, key: Name<'_>, value: Value<'_>) -> Result<(), Error> {
    if token.bare() == 0 {
        return Ok(());
    }
    let answer =
        (mode::recorder().attribute)(token.bare(), ON_THIS_THREAD, &key.raw(), &value.raw());
    let is_open = match token.is_observed() {
        true => observers::set(token.bare(), key, value),
        false => answer >= 0,
    };
    is_open.then_some(()).ok_or(Error::Unbalanced)
}

/// The link to the innermost span that the calling thread is in.
pub fn current() -> Option<Link> {
    link(0)
}

fn link(token: u64) -> Option<Link> {
    let mode = mode::get();
    let recorded = (mode & mode::RECORDING != 0).then(|| (mode::recorder().link)(token));
    let observed = || (mode & mode::OBSERVERS != 0).then(|| observers::link(token))?;
    (recorded.filter(|link| link.token != 0).or_else(observed)).map(Link::own)
}
