//! The records that every Wakeline input is read as.
//!
//! An input is a [`Source`]: a [`Catalog`] of everything that events refer to, held in memory, and
//! blocks of [`Event`]s and of [`Record`]s that are read on demand. This crate knows no file format.

#![forbid(unsafe_code)]

mod catalog;
mod collected;
pub mod columns;
mod counters;
mod element;
pub mod escape;
mod event;
mod file;
mod gap;
mod ids;
mod left_out;
mod object;
mod paths;
mod process;
mod record;
mod runtime;
mod site;
mod size;
mod source;
mod span;
mod stack;
mod tensor;
mod time;

pub use catalog::{Catalog, ClockAlignment, OwnerRule, Run};
pub use collected::{Access, CounterNotice, CounterReading, GaugePeak, ScopeVisit, Task, TaskRun};
pub use counters::{
    Activity, CallSums, CallTally, FileCounters, LibraryCounters, RankBalance, RankShare,
    Transfers, View,
};
pub use element::{ElementType, Number};
pub use event::{Call, Event, ParentCall, Parents};
pub use file::{File, FileIdentity, Files, Mount, MountPoints, StripeComponent, Striping};
pub use gap::{Accounting, Gap};
pub use ids::{
    ArgumentsId, CallId, LocationId, ModuleId, MountId, NameId, ObjectId, PathId, ProcessId,
    StackId,
};
pub use left_out::{LeftOut, LeftOutKind, LeftOutSums};
pub use object::{ArgumentTexts, Arguments, Hints, Object, Selection, Slab, dimensions};
pub use paths::{PathIndex, Paths};
pub use process::{Exit, Process};
pub use record::{Record, RecordBlock, RecordKind};
pub use runtime::Runtime;
pub use size::parse_size;
pub use source::{Block, Source};
pub use span::{Attribute, Span, SpanId, SpanKey, Value};
pub use stack::{Frame, Language, Location, Module, Origin, Stack, StackFrame, Stamp};
pub use tensor::{Content, Stage, Tensor, TensorPiece, TensorStatistics};
pub use time::{Doing, TimeSlice, interval};
pub use wakeline_calls::{Detail, Layer, Op, Properties, StreamUse, ViewShape};
