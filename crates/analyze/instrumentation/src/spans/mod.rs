//! Span statistics: by name, as a tree, and by round and rank.
//!
//! Memory follows the number of names, threads and tree nodes, and with rounds the size of that
//! table. It does not follow the number of spans, except that a tree holds a part for each span
//! whose children are in another process or begin after its end.

mod by_parent;
mod by_thread;
mod durations;
mod hand_overs;
mod keys;
mod ranks;
mod rounds;
mod summarizer;
mod summary;
#[cfg(test)]
mod tests;
mod totals;

pub use hand_overs::HandOvers;
pub(crate) use hand_overs::each_block;
pub use rounds::{RoundCell, RoundRow, Rounds};
pub use summarizer::{SpanOptions, SpanSummarizer, span_table};
pub use summary::{SpanNode, SpanRow, SpanSummary, SpanTimes};
