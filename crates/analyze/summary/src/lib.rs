//! Summaries over records, and their merge into time order.
//!
//! The caller opens a [`Source`](wakeline_model::Source) and presents the results. This crate knows
//! no file format and no terminal. A summary's memory follows the number of files, sites and
//! processes, never the number of events. Damage is not an error here: it becomes a gap.

#![forbid(unsafe_code)]

mod attribution;
mod backlog;
mod breakdown;
mod by_site;
mod counted_time;
mod diff;
mod file_setup;
mod file_table;
mod filter;
mod finding;
mod fold;
mod gaps;
mod groups;
mod inventory;
mod job_row;
mod layers;
mod left_out;
mod name_filter;
mod observer;
mod process_tree;
mod ranks;
mod sampled;
mod scan;
mod site;
mod span_io;
mod summarizer;
mod summary;
mod sums;
mod time;
mod time_order;
mod totals;
pub mod units;
mod verdict;

pub use attribution::Attribution;
pub use breakdown::{
    Axes, Breakdown, BreakdownBuilder, CallLeaf, CallNode, CallTree, Cost, CrossTable, HeatCell,
    HeatMap, Kind, Lane, LaneKind, Listed, SampledTransfer, TransferSample,
};
pub use counted_time::{CountedTime, Turns};
pub use diff::{Change, Compared, ComparedFiles, Diff, Measure, Verdict};
pub use file_setup::{HintRow, Pieces, StripeRow, ViewRow};
pub use file_table::{FileRow, FileTable};
pub use filter::{Filter, Selection, TimeError, parse_time_ns};
pub use finding::{Amount, Finding};
pub use fold::{into_inner, lock};
pub use gaps::{GapRow, LostBlocks};
pub use groups::{MountRow, ProgramRow};
pub use inventory::Inventory;
pub use job_row::JobRow;
pub use layers::{LayerRow, ObjectRow};
pub use left_out::LeftOutRow;
pub use name_filter::NamePattern;
pub use observer::{FileFacts, NewObserver, Observed, Observer};
pub use ranks::{FileGroup, Job, RankRow, RankSpread, Sharing, Spread};
pub use scan::{Cell, CostlyLine, ErrorRow, SlowCall, Work};
pub use site::Site;
pub use span_io::SpanIoRow;
pub use summarizer::Summarizer;
pub use summary::{CallRow, OperationRow, ProcessRow, RunRow, SiteRow, Summary, UnfinishedCall};
pub use time::{
    Cause, LibraryWork, PartTime, Place, RunTime, Spent, Split, TimeBySpan, Waited, Weights,
    is_in_mpi, library_work,
};
pub use time_order::{SpanOrder, TimeOrder, each_event};
pub use totals::{MpiIoTotals, Sampled, Totals};
pub use verdict::{Doubt, RunVerdict, State};
pub use wakeline_glob::{PathPattern, PatternError};
