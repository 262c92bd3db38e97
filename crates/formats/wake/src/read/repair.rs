//! Makes a catalog keep the model's promises, whatever the log held.

use std::fmt;

use wakeline_model::{
    Arguments, Call, Catalog, Layer, Location, Module, Object, Op, PathId, Paths, Process, Stack,
};

use super::Problems;
use crate::error::{Fault, ensure};

// Ids come from the file, so the room made for them must follow from something that cannot be
// merely claimed: the number of bytes that could not be read.
const FREE_PLACEHOLDERS: u64 = 1 << 16;
const PLACEHOLDERS_PER_LOST_BYTE: u64 = 4;
const MAX_PLACEHOLDERS: u64 = 1 << 22;

/// Which entry a placeholder stands for. Lost entries of different parts must not look alike.
#[derive(Clone, Copy)]
pub(super) struct LostId {
    id: usize,
    part: Option<u32>,
}

impl fmt::Display for LostId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part {
            Some(part) => write!(out, "{} of part {part}", self.id),
            None => write!(out, "{}", self.id),
        }
    }
}

/// An entry of a table.
pub(super) trait Entry {
    /// What stands in for the entry with this id when it is lost.
    fn placeholder(id: LostId) -> Self;
}

/// A table that can be padded.
pub(super) trait Table: Extend<Self::Entry> {
    type Entry: Entry;

    fn len(&self) -> usize;
}

impl<T: Entry> Table for Vec<T> {
    type Entry = T;

    fn len(&self) -> usize {
        self.len()
    }
}

impl Table for Paths {
    type Entry = Vec<u8>;

    fn len(&self) -> usize {
        self.len()
    }
}

impl Entry for Call {
    fn placeholder(id: LostId) -> Self {
        Self::new(format!("(lost call {id})"), Layer::Posix, Op::Other)
    }
}

impl Entry for Vec<u8> {
    fn placeholder(id: LostId) -> Self {
        format!("(lost path {id})").into_bytes()
    }
}

impl Entry for String {
    fn placeholder(id: LostId) -> Self {
        format!("(lost name {id})")
    }
}

impl Entry for Object {
    fn placeholder(id: LostId) -> Self {
        Self {
            layer: Layer::Posix,
            path: PathId(0),
            name: format!("(lost object {id})"),
            element_bytes: 0,
            shape: Vec::new(),
            chunk: Vec::new(),
            filters: Vec::new(),
            cache_bytes: 0,
            is_unlimited: false,
        }
    }
}

impl Entry for Arguments {
    fn placeholder(_: LostId) -> Self {
        Self::Unknown
    }
}

impl Entry for Module {
    fn placeholder(id: LostId) -> Self {
        Self {
            path: format!("(lost module {id})").into_bytes(),
            ..Self::default()
        }
    }
}

impl Entry for Location {
    fn placeholder(_: LostId) -> Self {
        Self::default()
    }
}

impl Entry for Stack {
    fn placeholder(_: LostId) -> Self {
        Self {
            locations: Vec::new(),
            cut: true,
        }
    }
}

impl Entry for Process {
    fn placeholder(id: LostId) -> Self {
        Self {
            command: vec![format!("(lost process {id})").into_bytes()],
            ..Self::default()
        }
    }
}

/// Hands out placeholders, up to a limit for all tables of all parts together.
#[derive(Default)]
pub(super) struct Placeholders {
    used: usize,
    limit: usize,
    /// The part being read, if the log has several.
    pub part: Option<u32>,
}

impl Placeholders {
    /// Sets the limit. `lost_bytes` never falls from one call to the next.
    pub fn allow_for(&mut self, lost_bytes: u64) {
        let earned = lost_bytes.min(MAX_PLACEHOLDERS) * PLACEHOLDERS_PER_LOST_BYTE;
        self.limit = (FREE_PLACEHOLDERS + earned).min(MAX_PLACEHOLDERS) as usize;
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Replaces the entry with this id, or else adds it.
    pub fn put<T: Entry>(&mut self, table: &mut Vec<T>, id: usize, entry: T) -> Result<(), Fault> {
        self.pad(table, id)?;
        match table.get_mut(id) {
            Some(known) => *known = entry,
            None => table.push(entry),
        }
        Ok(())
    }

    /// Makes `table` at least `length` long.
    pub fn pad<T: Table>(&mut self, table: &mut T, length: usize) -> Result<(), Fault> {
        let missing = length.saturating_sub(table.len());
        let allowed = missing <= self.limit - self.used;
        ensure(allowed, "its ids are far beyond the log's tables")?;
        self.used += missing;
        let part = self.part;
        table.extend((table.len()..length).map(|id| T::Entry::placeholder(LostId { id, part })));
        Ok(())
    }
}

/// Gives each reference between tables a target, or else removes it.
pub(super) fn repair_references(
    catalog: &mut Catalog,
    placeholders: &mut Placeholders,
    problems: &mut Problems,
) {
    let mut removed = 0;
    // A placeholder for an object names the first path.
    if !catalog.objects.is_empty() && catalog.paths.is_empty() {
        catalog.paths.push(<Vec<u8>>::placeholder(LostId {
            id: 0,
            part: placeholders.part,
        }));
    }
    for stack in &mut catalog.stacks {
        let mut ids = stack.locations.iter().map(|id| id.index());
        let locations = &mut catalog.locations;
        if let Some(depth) = ids.position(|id| placeholders.pad(locations, id + 1).is_err()) {
            stack.locations.truncate(depth);
            stack.cut = true;
            removed += 1;
        }
    }
    for location in &mut catalog.locations {
        if let Some(id) = location.module
            && placeholders
                .pad(&mut catalog.modules, id.index() + 1)
                .is_err()
        {
            location.module = None;
            removed += 1;
        }
    }
    let processes = &mut catalog.processes;
    for child in 0..processes.len() {
        if let Some(id) = processes[child].parent
            && placeholders.pad(processes, id.index() + 1).is_err()
        {
            processes[child].parent = None;
            removed += 1;
        }
    }
    removed += break_parent_cycles(processes);
    if removed > 0 {
        problems.damage(format!(
            "The log names callers, modules or parent processes that cannot be right; \
             references left out: {removed}."
        ));
    }
}

/// Removes one link from each cycle, visiting each process once. Returns how many.
fn break_parent_cycles(processes: &mut [Process]) -> usize {
    let mut reached_from = vec![None; processes.len()];
    let mut broken = 0;
    for start in 0..processes.len() {
        let mut at = start;
        while reached_from[at].is_none() {
            reached_from[at] = Some(start);
            let Some(parent) = processes[at].parent else {
                break;
            };
            if reached_from[parent.index()] == Some(start) {
                processes[at].parent = None;
                broken += 1;
            }
            at = parent.index();
        }
    }
    broken
}
