//! Per-thread recording inside a traced program.
