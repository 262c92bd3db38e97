//! A stretch of a program's time that the program itself named.

use crate::{NameId, ProcessId};

/// Identifies a span within its process. Never 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpanId(pub u64);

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
    /// The span around it, in the same process but perhaps of another thread.
    pub parent: Option<SpanId>,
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
    /// How many spans are around it.
    pub depth: u32,
    /// The round that it, or a span around it, was given.
    pub round: Option<u64>,
    /// Another clock, such as a device's, whose times are not comparable with the run's.
    pub clock: Option<NameId>,
    /// In the order that they were given.
    pub attributes: Vec<Attribute>,
}
