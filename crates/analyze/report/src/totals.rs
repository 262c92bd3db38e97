//! The columns of *totals*, which every table of sums has, in JSON and in Python.

use wakeline_summary::Totals;

use TotalsField::{Count, Seconds};

/// A column's type, and how to read it. `None` was not measured.
#[derive(Clone, Copy)]
pub enum TotalsField {
    /// Calls or bytes.
    Count(fn(&Totals) -> Option<u64>),
    /// Read as nanoseconds, and shown as seconds.
    Seconds(fn(&Totals) -> Option<u64>),
}

/// Each column's name and field. A new one goes at the end.
#[rustfmt::skip]
pub static TOTALS_COLUMNS: &[(&str, TotalsField)] = &[
    ("calls", Count(|it| Some(it.calls))),
    ("failed", Count(|it| Some(it.failed))),
    ("unfinished", Count(|it| Some(it.unfinished))),
    ("reads", Count(|it| Some(it.reads))),
    ("writes", Count(|it| Some(it.writes))),
    ("bytes", Count(|it| Some(it.bytes()))),
    ("bytes_read", Count(|it| Some(it.bytes_read))),
    ("bytes_written", Count(|it| Some(it.bytes_written))),
    ("buffered_calls", Count(|it| Some(it.buffered_calls))),
    ("seconds", Seconds(Totals::measured_ns)),
    ("mpiio_calls", Count(|it| Some(it.mpiio.calls))),
    ("mpiio_reads", Count(|it| Some(it.mpiio.reads))),
    ("mpiio_writes", Count(|it| Some(it.mpiio.writes))),
    ("mpiio_bytes_read", Count(|it| Some(it.mpiio.bytes_read))),
    ("mpiio_bytes_written", Count(|it| Some(it.mpiio.bytes_written))),
    ("mpiio_seconds", Seconds(|it| it.mpiio.measured_ns())),
    ("mpiio_caused_seconds", Seconds(|it| Some(it.caused_ns))),
    ("page_fault_seconds", Seconds(|it| Some(it.sampled?.page_fault_ns))),
    ("bytes_faulted", Count(|it| Some(it.sampled?.bytes_faulted))),
    ("library_seconds", Seconds(|it| Some(it.sampled?.library_ns))),
];
