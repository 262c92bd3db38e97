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

use super::group::{CallGroup, Class, Load};
use super::{Amount, Rule};

type Judge = fn(&CallGroup) -> Option<Diagnosis>;

/// Work that need not be done at all comes before work that could be done faster, a particular
/// cause before a general one, and last the sharing out of what is left.
pub(super) const IN_ORDER_OF_CLAIM: [(Rule, Judge); 11] = [
    (Rule::RepeatedReads, repeated_reads::judge),
    (Rule::OverlappingWrites, overlapping_writes::judge),
    (Rule::LookupStorm, lookup_storm::judge),
    (Rule::TinyFiles, tiny_files::judge),
    (Rule::RepeatedOpens, repeated_opens::judge),
    (Rule::FrequentSyncs, frequent_syncs::judge),
    (Rule::IndependentMpiIo, independent_mpiio::judge),
    (Rule::RandomAccess, random_access::judge),
    (Rule::SmallTransfers, small_transfers::judge),
    (Rule::Misaligned, misaligned::judge),
    (Rule::Straggler, straggler::judge),
];

/// What a rule has to say of a group.
#[derive(Default)]
pub(super) struct Diagnosis {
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
    pub(super) reason: &'static str,
    /// Beyond that of `load`.
    pub(super) evidence: Vec<(&'static str, Amount)>,
    pub(super) advice: &'static str,
}

fn shares(classes: &[Class], share: f64) -> Vec<(Class, f64)> {
    classes.iter().map(|class| (*class, share)).collect()
}

/// What can be done about an installed program from outside. `None` where the pattern is the very
/// job that such programs are run for: an archiver must open every file, and a linker must seek.
pub(super) fn advice_for_installed(rule: Rule, group: &CallGroup) -> Option<&'static str> {
    match rule {
        Rule::SmallTransfers => Some(small_transfers::advice_for_installed(group)),
        Rule::FrequentSyncs => Some(frequent_syncs::advice_for_installed(group)),
        Rule::IndependentMpiIo => Some(independent_mpiio::ADVICE_FOR_INSTALLED),
        Rule::LookupStorm => lookup_storm::advice_for_installed(group),
        Rule::RepeatedOpens if group.caller.is_shell => Some(repeated_opens::ADVICE_FOR_SHELLS),
        Rule::Straggler => Some(straggler::ADVICE_FOR_INSTALLED),
        _ => None,
    }
}
