//! Span statistics: by name, as a tree, and by round and rank.
//!
//! Memory follows the number of names, threads and tree nodes, and with rounds the size of that
//! table. It does not follow the number of spans.

mod by_parent;
mod by_thread;
mod durations;
mod keys;
mod ranks;
mod rounds;
mod summarizer;
mod summary;
#[cfg(test)]
mod tests;
mod totals;

pub use rounds::{RoundCell, RoundRow, Rounds};
pub use summarizer::{SpanOptions, SpanSummarizer, span_table};
pub use summary::{SpanNode, SpanRow, SpanSummary, SpanTimes};
