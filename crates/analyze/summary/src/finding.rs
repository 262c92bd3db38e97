//! What a rule reports.

use std::sync::Arc;

use wakeline_model::Call;

use crate::Site;

/// Something to change, and about how much time that would save.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The kind of fault.
    pub rule: Rule,
    /// The input it belongs to.
    pub input: usize,
    /// The elapsed time that the change would save. No other finding counts the same time.
    pub saving_ns: u64,
    /// The time in the calls concerned, summed over threads.
    pub duration_ns: u64,
    /// How many calls are concerned.
    pub calls: u64,
    /// The function called.
    pub call: Call,
    /// The line to change; `None` if the calls have no stacks.
    pub site: Option<Site>,
    /// The site's costliest call path, innermost first. It includes the site.
    pub stack: Vec<Site>,
    /// Whether that path lacks its outer callers.
    pub stack_cut: bool,
    /// Whether its figures are estimates from a sample of the calls.
    pub is_sampled: bool,
    /// Up to [`Self::MAX_PATHS`] of the files, costliest first.
    pub paths: Vec<Arc<[u8]>>,
    /// How many files there are: a [`Amount::Count`] or an [`Amount::Estimate`].
    pub files: Amount,
    /// What is wrong, as a sentence in which `{name}` stands for an entry of `evidence`.
    pub reason: &'static str,
    /// The figures behind it. Their names are JSON keys.
    pub evidence: Vec<(&'static str, Amount)>,
    /// What to do, for this language and this call. It holds no text from the input.
    pub advice: &'static str,
}

impl Finding {
    /// No finding saves less.
    pub const MIN_SAVING_NS: u64 = 10_000_000;
    /// The limit on [`Self::paths`].
    pub const MAX_PATHS: usize = 10;

    /// [`Self::reason`] with its figures, each written by `show`.
    pub fn explain(&self, show: impl Fn(Amount) -> String) -> String {
        let fill = |text: String, (name, amount): &(&str, Amount)| {
            text.replace(&format!("{{{name}}}"), &show(*amount))
        };
        let text = self.evidence.iter().fold(self.reason.to_owned(), fill);
        match self.is_sampled {
            true => text + " These figures are estimated from a sample.",
            false => text,
        }
    }
}

/// A figure with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// A number of things.
    Count(u64),
    /// A number of things, judged from a sample.
    Estimate(u64),
    /// A size.
    Bytes(u64),
    /// A time.
    Nanoseconds(u64),
    /// The number of a rank.
    Rank(u32),
}

impl Amount {
    /// The number, without its unit.
    pub fn value(self) -> u64 {
        match self {
            Self::Count(n) | Self::Estimate(n) | Self::Bytes(n) | Self::Nanoseconds(n) => n,
            Self::Rank(rank) => rank.into(),
        }
    }
}

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// Consecutive reads or writes that a buffer would join.
    SmallTransfers,
    /// Reads or writes that jump about a file, at random or by a stride.
    RandomAccess,
    /// A process reads bytes that it has read before.
    RepeatedReads,
    /// A process opens one file again and again.
    RepeatedOpens,
    /// Lookups that repeat or fail.
    LookupStorm,
    /// Many files with little in each.
    TinyFiles,
    /// Syncs or flushes with little to write.
    FrequentSyncs,
    /// Large requests that start inside a block.
    Misaligned,
    /// Ranks write the same bytes of a file.
    OverlappingWrites,
    /// One rank does most of the I/O, or is much slower at its share.
    Straggler,
    /// Independent MPI-IO calls that a collective call would join.
    IndependentMpiIo,
}

impl Rule {
    /// The word that programs can match. It never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::SmallTransfers => "small_transfers",
            Self::RandomAccess => "random_access",
            Self::RepeatedReads => "repeated_reads",
            Self::RepeatedOpens => "repeated_opens",
            Self::LookupStorm => "lookup_storm",
            Self::TinyFiles => "tiny_files",
            Self::FrequentSyncs => "frequent_syncs",
            Self::Misaligned => "misaligned",
            Self::OverlappingWrites => "overlapping_writes",
            Self::Straggler => "straggler",
            Self::IndependentMpiIo => "independent_mpiio",
        }
    }

    /// A few words for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::SmallTransfers => "Small reads or writes",
            Self::RandomAccess => "Random or strided access",
            Self::RepeatedReads => "The same bytes read again",
            Self::RepeatedOpens => "A file opened again and again",
            Self::LookupStorm => "A storm of lookups",
            Self::TinyFiles => "Many tiny files",
            Self::FrequentSyncs => "Frequent syncs or flushes",
            Self::Misaligned => "Misaligned large requests",
            Self::OverlappingWrites => "Ranks write the same bytes",
            Self::Straggler => "One rank holds up the rest",
            Self::IndependentMpiIo => "Independent MPI-IO",
        }
    }
}
