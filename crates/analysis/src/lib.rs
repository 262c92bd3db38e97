//! Summaries over records.
