//! What a rule reports.

use std::fmt;
use std::sync::Arc;

use wakeline_model::Call;

use crate::{Site, units};

/// Something to change, and about how much time that would save.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The kind of fault, as a word that programs can match. It never changes.
    pub rule: &'static str,
    /// The same, in a few words for people.
    pub title: &'static str,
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
    /// The dataset or variable concerned, or the costliest of several that are laid out alike.
    pub object: Option<String>,
    /// What is wrong, in sentences that hold no text from the input.
    pub reason: String,
    /// The figures behind it. Their names are JSON keys.
    pub evidence: Vec<(&'static str, Amount)>,
    /// What to do, for this language and this call, if that is known.
    pub advice: Option<&'static str>,
}

impl Finding {
    /// No finding saves less.
    pub const MIN_SAVING_NS: u64 = 10_000_000;
    /// The limit on [`Self::paths`].
    pub const MAX_PATHS: usize = 128;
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

impl fmt::Display for Amount {
    /// An estimate keeps two significant digits.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match *self {
            Self::Count(number) => units::count(number),
            Self::Estimate(number) => {
                let step = 10u64.pow(number.max(10).ilog10() - 1);
                let rounded = number.saturating_add(step / 2) / step * step;
                format!("about {}", units::count(rounded))
            }
            Self::Bytes(size) => units::bytes(size),
            Self::Nanoseconds(ns) => units::duration(ns),
            Self::Rank(rank) => rank.to_string(),
        })
    }
}
