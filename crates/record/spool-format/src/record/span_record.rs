//! The records that a program makes on purpose: spans, and the collectors' packets.
//!
//! A segment has a **position**: the span that its thread is in, which its I/O calls belong to and
//! its next span nests in. There is none after a [`Context`](crate::Context). Names are numbered
//! from 0 in the order in which the segment spells them.

use super::wire::Input;
use crate::RecordKind;

/// A span takes at least three bytes, so the largest segment begins fewer than this many.
const SPAN_INDEX_BITS: u32 = 18;

const _: () = assert!(crate::SIZE_CLASSES[2] / 3 < 1 << SPAN_INDEX_BITS);

/// How many bits a span's id has.
pub const SPAN_ID_BITS: u32 = 48;

/// The id of the first span that the segment with this number begins. The others follow in order,
/// so ids are unique in a spool with no counter of their own.
pub const fn first_span_id(segment: u64) -> u64 {
    (segment << SPAN_INDEX_BITS) & ((1 << SPAN_ID_BITS) - 1)
}

/// Tells the ids of the spool with this nonce from those of any other. It has 31 bits, and is not 0.
pub const fn span_space(nonce: u64) -> u32 {
    (nonce % ((1 << 31) - 1)) as u32 + 1
}

/// A use of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameRef<'a> {
    /// One that the segment has spelled.
    Known(u32),
    /// Spells the next one.
    New(&'a [u8]),
}

/// Where in the tree of spans a span lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nesting {
    /// The id of the span around it; 0 if there is none, or that was dropped.
    pub parent: u64,
    /// How many spans are around it.
    pub depth: u32,
    /// Its round.
    pub round: Option<u64>,
}

/// The value of an attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Scalar<'a> {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(&'a [u8]),
}

/// One decoded record of this family.
#[derive(Clone, Debug)]
pub enum SpanRecord<'a> {
    /// Sets the position.
    Within {
        /// What a span begun there gets.
        nesting: Nesting,
        /// The name of the span that the thread is in.
        name: Option<NameRef<'a>>,
    },
    /// Begins the next span at the position, and moves the position into it.
    Enter {
        /// Its name.
        name: NameRef<'a>,
        /// When.
        ticks: u64,
    },
    /// Ends a span that this segment entered, and restores the position from before that. All the
    /// span's attributes precede this record in the segment.
    Leave {
        /// How many spans the segment has begun since.
        later_spans: u32,
        /// When.
        ticks: u64,
    },
    /// Begins the next span anywhere in the tree.
    Open {
        /// Where.
        nesting: Nesting,
        /// The parent's [`span_space`], if it is of another spool; otherwise 0.
        parent_space: u32,
        /// Whether the position moves into it.
        entered: bool,
        /// Its name.
        name: NameRef<'a>,
        /// The clock that its times are nanoseconds of, if they are not ticks.
        clock: Option<NameRef<'a>>,
        /// When.
        time: u64,
    },
    /// Ends a span of any segment, and leaves the position alone.
    Close {
        /// Its id.
        span: u64,
        /// How many attributes were recorded for it, in any segments.
        attributes: u32,
        /// Whether it has been off its thread.
        has_moved: bool,
        /// When, in the unit of its start.
        time: u64,
    },
    /// Gives a span of any segment an attribute.
    Attribute {
        /// Its id.
        span: u64,
        /// How many it had before.
        index: u32,
        /// The attribute's name.
        key: NameRef<'a>,
        /// Its value.
        value: Scalar<'a>,
    },
    /// A collector's record, which the sealer passes on.
    Packet {
        /// Whose it is.
        kind: RecordKind,
        /// When it starts and ends.
        ticks: [u64; 2],
        /// The names that it uses.
        names: Names<'a>,
        /// The rest.
        payload: &'a [u8],
    },
}

/// The names of a packet.
#[derive(Clone, Debug)]
pub struct Names<'a>(pub(crate) Input<'a>);
