//! The sums that every table's rows share.

use serde::Serialize;
use wakeline_summary as analysis;

use super::parts::seconds;

#[derive(Serialize)]
pub(super) struct Totals {
    calls: u64,
    failed: u64,
    unfinished: u64,
    reads: u64,
    writes: u64,
    bytes: u64,
    bytes_read: u64,
    bytes_written: u64,
    buffered_calls: u64,
    seconds: Option<f64>,
    mpiio_calls: u64,
    mpiio_reads: u64,
    mpiio_writes: u64,
    mpiio_bytes_read: u64,
    mpiio_bytes_written: u64,
    mpiio_seconds: Option<f64>,
    mpiio_caused_seconds: f64,
}

impl From<analysis::Totals> for Totals {
    fn from(totals: analysis::Totals) -> Self {
        Self {
            calls: totals.calls,
            failed: totals.failed,
            unfinished: totals.unfinished,
            reads: totals.reads,
            writes: totals.writes,
            bytes: totals.bytes(),
            bytes_read: totals.bytes_read,
            bytes_written: totals.bytes_written,
            buffered_calls: totals.buffered_calls,
            seconds: totals.measured_ns().map(seconds),
            mpiio_calls: totals.mpiio.calls,
            mpiio_reads: totals.mpiio.reads,
            mpiio_writes: totals.mpiio.writes,
            mpiio_bytes_read: totals.mpiio.bytes_read,
            mpiio_bytes_written: totals.mpiio.bytes_written,
            mpiio_seconds: totals.mpiio.measured_ns().map(seconds),
            mpiio_caused_seconds: seconds(totals.caused_ns),
        }
    }
}
