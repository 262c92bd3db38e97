//! The payloads of the sections that make up the catalog.

pub(crate) mod entries;
pub(crate) mod files;
pub(crate) mod left_out;
pub(crate) mod loss;
pub(crate) mod objects;
pub(crate) mod retractions;
pub(crate) mod run;
pub(crate) mod symbols;

use wakeline_model::{ArgumentsId, CallId, Catalog, NameId, ObjectId, PathId, StackId};

use crate::error::Fault;
use crate::wire::{Cursor, Put};

/// The job's id for each id that one part's blocks can hold.
pub(crate) struct IdMaps {
    pub calls: Box<[CallId]>,
    pub paths: Box<[PathId]>,
    pub stacks: Box<[StackId]>,
    pub names: Box<[NameId]>,
    pub objects: Box<[ObjectId]>,
    pub arguments: Box<[ArgumentsId]>,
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
    pub objects: usize,
    pub arguments: usize,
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
            objects: catalog.objects.len(),
            arguments: catalog.arguments.len(),
        }
    }

    fn all(&self) -> [usize; 9] {
        [
            self.calls,
            self.paths,
            self.modules,
            self.locations,
            self.stacks,
            self.processes,
            self.names,
            self.objects,
            self.arguments,
        ]
    }

    pub fn covers(&self, needed: &Self) -> bool {
        std::iter::zip(self.all(), needed.all()).all(|(has, needs)| has >= needs)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let all = self.all();
        all[..6].iter().for_each(|length| out.count(*length));
        out.trailing_counts(&all[6..]);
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
            objects: from.trailing_count()?,
            arguments: from.trailing_count()?,
        })
    }
}
