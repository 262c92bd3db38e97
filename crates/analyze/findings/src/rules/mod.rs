//! One file a rule. A rule looks at a group's unclaimed calls, and changes nothing.

mod by_file;
mod chunks;
mod collective_buffering;
mod fine_view;
mod frequent_syncs;
mod header_growth;
mod independent_metadata;
mod independent_mpiio;
mod late_rank;
mod lock_waits;
mod lookup_storm;
mod misaligned;
mod overlapping_writes;
mod page_faults;
mod random_access;
mod repeated_listings;
mod repeated_opens;
mod repeated_reads;
mod rewrites;
mod scratch_files;
mod selections;
mod small_transfers;
mod storage_stall;
mod straggler;
mod synchronous_io;
mod text_conversion;
mod tiny_files;
mod too_few_aggregators;
mod too_few_stripes;
mod turns;
mod unused_reads;

use wakeline_model::{Op, PathId};
use wakeline_summary::Amount;

use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_time::Work;
use crate::load::Load;
use crate::position::Position;

pub(super) struct Rule {
    /// The word that programs match. It never changes.
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) judge: fn(&CallGroup) -> Option<Diagnosis>,
}

/// Work that need not be done at all comes before work that could be done faster, a particular
/// cause before a general one, and last the sharing out of what is left.
pub(super) const IN_ORDER_OF_CLAIM: &[Rule] = &[
    storage_stall::RULE,
    lock_waits::RULE,
    header_growth::RULE,
    chunks::CACHE,
    chunks::SHAPE,
    chunks::SIZE,
    selections::STRIDED,
    scratch_files::RULE,
    overlapping_writes::RULE,
    rewrites::RULE,
    unused_reads::RULE,
    repeated_reads::RULE,
    repeated_listings::RULE,
    lookup_storm::RULE,
    tiny_files::RULE,
    repeated_opens::RULE,
    frequent_syncs::RULE,
    synchronous_io::RULE,
    independent_metadata::RULE,
    independent_mpiio::RULE,
    fine_view::RULE,
    selections::SMALL,
    random_access::RULE,
    text_conversion::RULE,
    small_transfers::RULE,
    page_faults::RULE,
    collective_buffering::UNUSED,
    collective_buffering::HOLES,
    turns::RULE,
    too_few_stripes::RULE,
    too_few_aggregators::RULE,
    misaligned::RULE,
    straggler::RULE,
    late_rank::RULE,
];

/// What a rule has to say of a group.
pub(super) struct Diagnosis {
    /// What the advice must answer.
    pub(super) problem: Problem,
    /// The share of each class that it accounts for.
    pub(super) claims: Vec<(Class, f64)>,
    /// The calls that the reason speaks of.
    pub(super) load: Load,
    /// Summed over threads, and no more than the time claimed.
    pub(super) saving_ns: f64,
    /// A further saving that is the run's own time already.
    pub(super) elapsed_ns: f64,
    /// The share that it saves of each kind of work around the calls.
    pub(super) work: Vec<(Work, f64)>,
    /// Other lines' calls of these kinds on the same files go too, by this share.
    pub(super) also_spares: Option<(&'static [Op], f64)>,
    /// The line to name, in place of the group's.
    pub(super) position: Option<Position>,
    /// The share of the run below which the fault is normal.
    pub(super) least_share_of_run: f64,
    /// The files to name, in place of the group's.
    pub(super) paths: Vec<PathId>,
    pub(super) reason: String,
    /// Beyond that of `load`.
    pub(super) evidence: Vec<(&'static str, Amount)>,
    /// Its figures come from a sample.
    pub(super) is_sampled: bool,
}

impl Diagnosis {
    /// A diagnosis that claims nothing yet.
    fn new(problem: Problem, load: Load, reason: String) -> Self {
        Self {
            problem,
            claims: Vec::new(),
            load,
            saving_ns: 0.0,
            elapsed_ns: 0.0,
            work: Vec::new(),
            also_spares: None,
            position: None,
            least_share_of_run: 0.0,
            paths: Vec::new(),
            reason,
            evidence: Vec::new(),
            is_sampled: false,
        }
    }

    /// One that takes all of a library's calls, if it saves half of their time or more.
    fn of_library(
        problem: Problem,
        load: Load,
        saved_share: f64,
        reason: String,
        evidence: Vec<(&'static str, Amount)>,
    ) -> Option<Self> {
        (saved_share >= 0.5 && load.calls > 0.0).then(|| Self {
            claims: vec![(Class::Library, 1.0)],
            saving_ns: load.ns * saved_share.min(1.0),
            evidence,
            ..Self::new(problem, load, reason)
        })
    }
}

fn shares<T: Copy>(kinds: &[T], share: f64) -> Vec<(T, f64)> {
    kinds.iter().map(|kind| (*kind, share)).collect()
}

/// What joining these calls of a group would save around them.
fn per_call_work(group: &CallGroup, load: Load) -> Vec<(Work, f64)> {
    let joined = group.overhead_ns(load) / load.ns.max(1.0);
    vec![(
        Work::PerCall,
        joined * load.calls / group.total.calls.max(1.0),
    )]
}
