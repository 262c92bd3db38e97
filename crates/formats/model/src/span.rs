//! A stretch of a program's time that the program itself named.

use crate::{NameId, ProcessId};

/// Identifies a span within its [space](Span::space). Never 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpanId(pub u64);

/// Identifies a span within its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpanKey(u64, SpanId);

/// The value of an [`Attribute`].
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A floating-point number.
    Float(f64),
    /// Text.
    Text(String),
}

/// A named value that a program attached to a span.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// Its name.
    pub key: NameId,
    /// Its value.
    pub value: Value,
}

/// One span, from its beginning to its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    /// Its identity.
    pub id: SpanId,
    /// Stands for the processes among which ids are unique: those of one node. With 0, they are
    /// unique only within the process.
    pub space: u32,
    /// The span around it, perhaps of another thread or process.
    pub parent: Option<SpanId>,
    /// The parent's space, if that is another; otherwise 0.
    pub parent_space: u32,
    /// The process that began it.
    pub process: ProcessId,
    /// The thread that began it.
    pub tid: u32,
    /// What the program called it.
    pub name: NameId,
    /// When it began: from the start of the run, or else on `clock`.
    pub start_ns: u64,
    /// How long it lasted; `None` if it never ended, or has not yet.
    pub duration_ns: Option<u64>,
    /// Whether its thread was in it only at times, as in that of a coroutine, or not at all.
    pub is_portable: bool,
    /// How many spans are around it.
    pub depth: u32,
    /// The round that it, or a span around it, was given.
    pub round: Option<u64>,
    /// Another clock, such as a device's, whose times are not comparable with the run's.
    pub clock: Option<NameId>,
    /// In the order that they were given.
    pub attributes: Vec<Attribute>,
}

impl Span {
    /// What its children's [`Self::parent_key`] is.
    #[inline]
    pub fn key(&self) -> SpanKey {
        match self.space {
            0 => SpanKey(1 << 32 | u64::from(self.process.0), self.id),
            space => SpanKey(space.into(), self.id),
        }
    }

    /// The key of its parent.
    #[inline]
    pub fn parent_key(&self) -> Option<SpanKey> {
        let space = match self.parent_space {
            0 => self.key().0,
            space => space.into(),
        };
        Some(SpanKey(space, self.parent?))
    }
}
