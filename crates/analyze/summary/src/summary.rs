//! What a fold over events yields.

use std::sync::Arc;

use wakeline_model::{Accounting, Call, Exit, Layer, Op, Process, Run};

use crate::file_setup::{HintRow, StripeRow, ViewRow};
use crate::groups::{MountRow, ProgramRow};
use crate::layers::{LayerRow, ObjectRow};
use crate::scan::{CostlyLine, ErrorRow, SlowCall};
use crate::time::{Cause, Split, TimeBySpan};
use crate::verdict::RunVerdict;
use crate::{
    FileTable, Finding, GapRow, Job, LeftOutRow, RankRow, RankSpread, Sharing, Site, SpanIoRow,
    Totals, ranks,
};

/// The I/O of one or more inputs. Rows with totals are costliest first, except for processes
/// and ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// One entry an input. Other rows name an input by its position here.
    pub runs: Vec<RunRow>,
    /// Whether a filter was set.
    pub filtered: bool,
    /// All the events that passed the filter.
    pub totals: Totals,
    /// What to change, the greatest saving first.
    pub findings: Vec<Finding>,
    /// The same events, by layer and by what they did.
    pub operations: Vec<OperationRow>,
    /// The same events, by the function called.
    pub calls: Vec<CallRow>,
    /// The same by layer, from the highest down.
    pub layers: Vec<LayerRow>,
    /// Datasets and variables, by time.
    pub objects: Vec<ObjectRow>,
    /// MPI-IO's hints, by path and key.
    pub hints: Vec<HintRow>,
    /// The shapes of MPI-IO's views, by path, and then the commonest first.
    pub views: Vec<ViewRow>,
    /// The stripes of the files on Lustre, by path, of which only `--path` leaves any out.
    pub stripes: Vec<StripeRow>,
    /// The events that have a stack, by site.
    pub sites: Vec<SiteRow>,
    /// The events that have none.
    pub without_site: Totals,
    /// The events by file.
    pub files: FileTable,
    /// The same by mount; `None` if no input records mounts.
    pub mounts: Option<Vec<MountRow>>,
    /// The events by the program that made them.
    pub programs: Vec<ProgramRow>,
    /// The failed calls, earliest first in each input; `None` if no input lists all its calls.
    pub errors: Option<Vec<ErrorRow>>,
    /// The longest [`SlowCall::MAX`] calls; `None` if no input can list any.
    pub slowest: Option<Vec<SlowCall>>,
    /// The spans by name, with the events inside them; empty if no input has spans.
    pub spans: Vec<SpanIoRow>,
    /// The events outside all spans.
    pub without_span: Totals,
    /// Processes in tree order: each is followed by its descendants.
    pub processes: Vec<ProcessRow>,
    /// The recorded ranks of each input in order, also those without a call.
    pub ranks: Vec<RankRow>,
    /// The events of processes that have no rank, and calls counted over all ranks together.
    pub without_rank: Totals,
    /// One entry for each input with a listed rank.
    pub rank_spreads: Vec<RankSpread>,
    /// Shared against per-rank files; `None` if no input is of a parallel job.
    pub sharing: Option<Sharing>,
    /// The earliest [`Self::MAX_UNFINISHED`] unfinished calls; `totals` counts them all.
    pub unfinished: Vec<UnfinishedCall>,
    /// The calls that are no events, whatever the filter; `None` if no input counts them.
    pub left_out: Option<Vec<LeftOutRow>>,
    /// Recorded and dropped records by kind, whatever the filter.
    pub accounting: Vec<Accounting>,
    /// What is missing, ordered by reason.
    pub gaps: Vec<GapRow>,
}

impl Summary {
    /// The limit on [`Self::unfinished`].
    pub const MAX_UNFINISHED: usize = crate::fold::MAX_UNFINISHED;

    /// All ranks, slowest first.
    pub fn ranks_by_time(&self) -> Vec<&RankRow> {
        ranks::by_time(&self.ranks)
    }

    /// The ranks that took longer than their job's median, slowest first.
    pub fn slowest_ranks(&self) -> Vec<&RankRow> {
        let mut rows = self.ranks_by_time();
        rows.retain(|row| row.median_ns.is_some() && row.totals.measured_ns() > row.median_ns);
        rows
    }
}

/// One input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunRow {
    /// The name that the caller gave it.
    pub name: Vec<u8>,
    /// What ran.
    pub run: Run,
    /// How its first process ended.
    pub exit: Exit,
    /// Its events before filtering, by the index of its blocks.
    pub events: u64,
    /// When the last of those began.
    pub last_start_ns: u64,
    /// Its ranks and hosts, whatever the filter; `None` if it is not a parallel job.
    pub job: Option<Job>,
    /// Whether its totals are from counters, and so can cover more calls than its events.
    pub is_counted: bool,
    /// Its elapsed time by cause, whatever the filter. Without time slices there is only the time
    /// in the calls that pass the filter, and `None` if its end was not seen.
    pub time: Option<Split>,
    /// The same by span and by round, for the filter's processes.
    pub time_by_span: TimeBySpan,
    /// What to tell its owner first.
    pub verdict: RunVerdict,
    /// The lines that it waited for longest.
    pub lines: Vec<CostlyLine>,
    /// Its part of the summary's totals.
    pub totals: Totals,
    /// Why it cannot have sites, if its format says so.
    pub lacks_sites: Option<String>,
    /// Why it cannot have events, if its format says so.
    pub lacks_events: Option<String>,
}

impl RunRow {
    /// Whether its split has only the time in file calls.
    pub fn is_coarse(&self) -> bool {
        self.time
            .is_none_or(|split| split.ns(Cause::Compute).is_none())
    }

    /// The share of its time that is I/O, from 0 to 1.
    pub fn io_share(&self) -> Option<f64> {
        let (split, run_ns) = self.time.zip(self.verdict.elapsed_ns)?;
        (run_ns > 0).then(|| split.io_ns() as f64 / run_ns as f64)
    }

    /// Its bytes over the time for which it waited for files. That time ignores any filter.
    pub fn bytes_per_second(&self) -> Option<f64> {
        let split = self.time?;
        let network_ns = split.ns(Cause::Network).unwrap_or(0);
        let ns = Some(split.io_ns() - network_ns).filter(|&ns| ns > network_ns)?;
        let faulted = self.totals.sampled.map_or(0, |it| it.bytes_faulted);
        let bytes = self.totals.bytes().saturating_add(faulted);
        (bytes > 0).then(|| bytes as f64 * 1e9 / ns as f64)
    }
}

/// The calls that did one kind of thing at one layer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperationRow {
    /// The layer.
    pub layer: Layer,
    /// What they did.
    pub op: Op,
    /// Their own time and bytes, which a row of another layer may count too.
    pub totals: Totals,
}

/// The calls of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallRow {
    /// The function.
    pub call: Call,
    /// Their own time and bytes, which a row of another layer may count too.
    pub totals: Totals,
}

/// The calls made from one site, by whatever stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SiteRow {
    /// The place.
    pub site: Site,
    /// Their sums.
    pub totals: Totals,
    /// The function that took most of the time; one that MPI-IO caused only if all were.
    /// For a site that has only sampled time, a name in brackets for the kind of that time.
    pub main_call: Call,
    /// How many of the calls were to that function.
    pub main_call_count: u64,
    /// The file that took most of the time; `None` if the site used more than 64.
    pub main_path: Option<Arc<[u8]>>,
    /// How many distinct files the site used; `None` if there was no room to count so many.
    pub files: Option<u64>,
    /// When the earliest run that has this site began. Newer source may have other lines.
    pub run_start_unix_ns: u64,
}

/// One process and its own calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessRow {
    /// The input it belongs to.
    pub input: usize,
    /// Its identity, command line and exit state.
    pub process: Process,
    /// The pid of its parent, if that is part of the run.
    pub parent_pid: Option<u32>,
    /// How many of its ancestors are listed.
    pub depth: usize,
    /// Its sums, without its descendants'.
    pub totals: Totals,
    /// The time of its calls and its descendants'.
    pub tree_duration_ns: u64,
}

/// A call that never returned, or has not yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnfinishedCall {
    /// The input it belongs to.
    pub input: usize,
    /// The function called.
    pub call: Call,
    /// The file.
    pub path: Arc<[u8]>,
    /// The calling process.
    pub pid: u32,
    /// The calling thread.
    pub tid: u32,
    /// The process's rank in a parallel job.
    pub rank: Option<u32>,
    /// When it began, counted from the start of its run.
    pub start_ns: u64,
    /// Where it was made.
    pub site: Option<Arc<Site>>,
}
