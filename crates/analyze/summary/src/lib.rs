//! Summaries over records, and their merge into time order.
//!
//! The caller opens a [`Source`](wakeline_model::Source) and presents the results. This crate knows
//! no file format and no terminal. A summary's memory follows the number of files, sites and
//! processes, never the number of events. Damage is not an error here: it becomes a gap.

#![forbid(unsafe_code)]

mod attribution;
mod collected;
mod counters;
mod detail;
mod diff;
mod filter;
mod findings;
mod fold;
mod gaps;
mod instrumented;
mod inventory;
mod left_out;
mod levels;
mod process_tree;
mod ranks;
mod scopes;
mod site;
mod span_io;
mod spans;
mod summarizer;
mod summary;
mod sums;
mod tasks;
mod tensors;
mod time_order;
mod totals;

pub use attribution::Attribution;
pub use collected::{Balance, Completeness};
pub use counters::{COUNTER_RATIOS, CounterRatio, CounterRow, CounterTable, EventCount, NoticeRow};
pub use detail::{
    CallLeaf, CallNode, CallTree, Cost, Detail, Detailer, Facet, HeatCell, HeatMap, Lane, LaneKind,
    Pair, Sizes, Transfer, TransferSample,
};
pub use diff::{Change, Compared, Diff, Measure, Verdict};
pub use filter::{Filter, TimeError, parse_time_ns};
pub use findings::{Amount, Finding, Rule};
pub use gaps::GapRow;
pub use instrumented::Instrumented;
pub use inventory::Inventory;
pub use left_out::LeftOutRow;
pub use levels::{Level, each_level};
pub use ranks::{FileGroup, Job, RankRow, RankSpread, Sharing, Spread};
pub use scopes::{GaugeRow, ScopeRow, ScopeTable};
pub use site::Site;
pub use span_io::SpanIoRow;
pub use spans::{
    RoundCell, RoundRow, Rounds, SpanNode, SpanOptions, SpanRow, SpanSummarizer, SpanSummary,
    SpanTimes, span_table,
};
pub use summarizer::{Summarizer, summarize};
pub use summary::{
    CallRow, FileRow, OperationRow, ProcessRow, RunRow, SiteRow, Summary, UnfinishedCall,
};
pub use tasks::{Dependence, Execution, OrderViolation, TaskEdge, TaskGraph, TaskGraphs, TaskNode};
pub use tensors::{
    ElementDifference, Mismatch, TensorComparison, TensorData, TensorDifference, TensorList,
    TensorRow, Tolerance,
};
pub use time_order::{SpanOrder, TimeOrder};
pub use totals::{MpiIoTotals, Totals};
pub use wakeline_glob::{PathPattern, PatternError};
