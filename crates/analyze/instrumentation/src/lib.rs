//! Summaries of what a program records of itself: spans, counters, scopes, tasks and tensors.
//!
//! The caller opens a [`Source`](wakeline_model::Source) and presents the results. Each summary
//! reads only its own kind of record, and no I/O event. Damage is not an error: it becomes a gap.

#![forbid(unsafe_code)]

mod absence;
mod collected;
mod counters;
mod instrumented;
mod levels;
mod scopes;
mod spans;
mod tasks;
mod tensors;

pub use absence::{Absence, describe_runs, runs_of};
pub use collected::{Balance, Completeness};
pub use counters::{COUNTER_RATIOS, CounterRatio, CounterRow, CounterTable, EventCount, NoticeRow};
pub use instrumented::Instrumented;
pub use levels::{Level, each_level};
pub use scopes::{GaugeRow, ScopeRow, ScopeTable};
pub use spans::{
    HandOvers, RoundCell, RoundRow, Rounds, SpanNode, SpanOptions, SpanRow, SpanSummarizer,
    SpanSummary, SpanTimes, span_table,
};
pub use tasks::{Dependence, Execution, OrderViolation, TaskEdge, TaskGraph, TaskGraphs, TaskNode};
pub use tensors::{
    ElementDifference, Mismatch, TensorComparison, TensorData, TensorDifference, TensorList,
    TensorRow, Tolerance,
};
