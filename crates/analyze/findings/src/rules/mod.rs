//! One file a rule. A rule looks at a group's unclaimed calls, and changes nothing.

mod frequent_syncs;
mod independent_mpiio;
mod lookup_storm;
mod misaligned;
mod overlapping_writes;
mod random_access;
mod repeated_opens;
mod repeated_reads;
mod small_transfers;
mod straggler;
mod tiny_files;

use wakeline_model::PathId;
use wakeline_summary::Amount;

use crate::caller::Problem;
use crate::group::{CallGroup, Class, Load};

pub(super) struct Rule {
    /// The word that programs match. It never changes.
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) judge: fn(&CallGroup) -> Option<Diagnosis>,
}

/// Work that need not be done at all comes before work that could be done faster, a particular
/// cause before a general one, and last the sharing out of what is left.
pub(super) const IN_ORDER_OF_CLAIM: &[Rule] = &[
    repeated_reads::RULE,
    overlapping_writes::RULE,
    lookup_storm::RULE,
    tiny_files::RULE,
    repeated_opens::RULE,
    frequent_syncs::RULE,
    independent_mpiio::RULE,
    random_access::RULE,
    small_transfers::RULE,
    misaligned::RULE,
    straggler::RULE,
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
    /// The saving is elapsed time already.
    pub(super) is_of_one_rank: bool,
    /// The share of the run below which the fault is normal.
    pub(super) least_share_of_run: f64,
    /// The one file to name, in place of the group's.
    pub(super) path: Option<PathId>,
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
            is_of_one_rank: false,
            least_share_of_run: 0.0,
            path: None,
            reason,
            evidence: Vec::new(),
            is_sampled: false,
        }
    }
}

fn shares(classes: &[Class], share: f64) -> Vec<(Class, f64)> {
    classes.iter().map(|class| (*class, share)).collect()
}
