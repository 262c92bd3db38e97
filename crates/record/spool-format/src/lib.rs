//! What the recorder and the sealer agree on: the spool's layout and the record encoding.
//!
//! A spool is one file that every traced process maps. It starts with a [`Control`] area and
//! continues with slots. A thread's shard is a series of **segments**, each filling one slot.
//! A segment is self-contained: it defines every path, module and stack that its records use. So
//! segments can be sealed in any order, and losing one never spoils another.
//!
//! This crate makes no system call, does not allocate, and knows nothing of the log.

#![no_std]

mod control;
mod decode;
mod description;
mod encode;
mod geometry;
mod kind;
mod known_rings;
mod namespaces;
mod patterns;
mod proc_stat;
mod record;
mod requests;
mod secrets;
mod segment;
mod session;
mod sharing;
mod site_cache;

use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, fence};

pub use control::{Clock, Control, DropCause, Header, Settings};
pub use decode::{Corrupt, Decoder};
pub use description::{
    ANONYMOUS, MAX_RANK, Numbers, ObjectDescription, PackedSelection, argument_kind, is_anonymous,
};
pub use encode::{Encoder, Full, MAX_CALL_BYTES};
pub use geometry::{Geometry, MAX_SLOTS_IN_CLASS, SIZE_CLASSES, Slot, min_spool_bytes};
pub use kind::RecordKind;
pub use known_rings::KnownRings;
pub use namespaces::Namespaces;
pub use proc_stat::ProcStat;
pub use record::{
    Begin, CodeAddress, CodePoints, Context, End, Exit, FileStatus, Launch, Module, Outcome,
    ParentCall, ProcessEvent, ProcessKey, Record, RuntimeCode, SimpleTransfer, Stamp,
    UNKNOWN_SHELL, Unseen,
};
pub use record::{ByteCounts, KernelCounts};
pub use record::{Frames, Names};
pub use record::{NameRef, Nesting, SPAN_ID_BITS, Scalar, SpanRecord, first_span_id, span_space};
pub use record::{Sample, SampleKind, Wait};
pub use record::{address_key, digest};
pub use requests::{EventCount, Requests};
pub use secrets::{mask_secrets, mask_url_in_path, url_sign};
pub use segment::{SegmentHeader, SegmentInfo, SlotState, StateCell};
pub use session::{SESSION_VARIABLE, Session};
pub use sharing::{ChangeCounter, STRETCH_CALLS, SharedPosition};
pub use site_cache::SiteCache;
pub use wakeline_calls::{Call, Detail, Layer, Op, Properties, StreamUse, ViewShape};
