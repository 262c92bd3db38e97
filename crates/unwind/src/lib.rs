//! Call stack capture without allocation.
