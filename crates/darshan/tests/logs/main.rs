//! Whole logs, read and written.

mod written;
