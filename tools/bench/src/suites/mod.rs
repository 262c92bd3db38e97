//! One file a suite. To add one, name its module here and submit a [`Suite`] in it.

mod calls;
mod crowd;
mod darshan;
mod finalize;
mod findings;
mod hdf5;
mod page;
mod python;
mod python_spans;
mod race;
mod ranks;
mod reading;
mod scale;
mod sim;
mod span_costs;
mod start;
mod stdio;
mod text;

use crate::figure::Figures;
use crate::harness::Harness;

pub struct Suite {
    /// What selects it on the command line.
    pub name: &'static str,
    pub about: &'static str,
    /// Adds a sample to each of its figures in every round. A wrong count is an error.
    pub run: fn(&Harness, &mut Figures) -> anyhow::Result<()>,
}

inventory::collect!(Suite);

/// Every suite, by name.
pub fn all() -> Vec<&'static Suite> {
    let mut suites: Vec<_> = inventory::iter::<Suite>().collect();
    suites.sort_by_key(|suite| suite.name);
    suites
}
