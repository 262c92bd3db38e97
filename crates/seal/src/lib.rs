//! Turns a spool into a log.
