//! The payloads of the sections that make up the catalog.

pub(crate) mod entries;
pub(crate) mod files;
pub(crate) mod left_out;
pub(crate) mod loss;
pub(crate) mod retractions;
pub(crate) mod run;
pub(crate) mod symbols;

use wakeline_model::{CallId, Catalog, NameId, PathId, StackId};

use crate::error::Fault;
use crate::wire::{Cursor, Put};

/// The job's id for each id that one part's blocks can hold.
pub(crate) struct IdMaps {
    pub calls: Box<[CallId]>,
    pub paths: Box<[PathId]>,
    pub stacks: Box<[StackId]>,
    pub names: Box<[NameId]>,
}

/// How many entries each table has, or must have for some section's ids to be in range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lengths {
    pub calls: usize,
    pub paths: usize,
    pub modules: usize,
    pub locations: usize,
    pub stacks: usize,
    pub processes: usize,
    pub names: usize,
}

impl Lengths {
    pub fn of(catalog: &Catalog) -> Self {
        Self {
            calls: catalog.calls.len(),
            paths: catalog.paths.len(),
            modules: catalog.modules.len(),
            locations: catalog.locations.len(),
            stacks: catalog.stacks.len(),
            processes: catalog.processes.len(),
            names: catalog.names.len(),
        }
    }

    fn all(&self) -> [usize; 6] {
        [
            self.calls,
            self.paths,
            self.modules,
            self.locations,
            self.stacks,
            self.processes,
        ]
    }

    pub fn covers(&self, needed: &Self) -> bool {
        std::iter::zip(self.all(), needed.all()).all(|(has, needs)| has >= needs)
            && self.names >= needed.names
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.all().into_iter().for_each(|length| out.count(length));
        out.trailing_count(self.names);
        out
    }

    pub fn decode(summary: &[u8]) -> Result<Self, Fault> {
        let mut from = Cursor::new(summary);
        Ok(Self {
            calls: from.number()?,
            paths: from.number()?,
            modules: from.number()?,
            locations: from.number()?,
            stacks: from.number()?,
            processes: from.number()?,
            names: from.trailing_count()?,
        })
    }
}
