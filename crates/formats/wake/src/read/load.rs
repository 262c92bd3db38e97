//! Builds the catalog and the list of blocks of each part from its sections.

use std::collections::BTreeSet;
use std::fs::File;

use indexmap::IndexSet;
use wakeline_model::{Catalog, File as OpenedFile, Mount, MountId, RecordKind};

use super::Problems;
use super::repair::{Entry, Placeholders, Table, repair_references};
use crate::Retractions;
use crate::container::section::{Fetcher, Kind, Section};
use crate::error::{Fault, ensure};
use crate::events::Summary;
use crate::records::{self, RecordSummary};
use crate::tables::{Lengths, entries, files, left_out, loss, objects, run, symbols};
use crate::wire::Cursor;

/// One part, in its own ids and times.
#[derive(Default)]
pub(crate) struct Part {
    /// Every id in it is in range. Its gaps are those that the part states.
    pub catalog: Catalog,
    /// Whether the catalog's run was read, and is not just the default.
    pub has_run: bool,
    /// Each block's position among the sections. The catalog covers all that they need.
    pub blocks: Vec<(usize, Summary)>,
    /// The same for the blocks of records.
    pub record_blocks: Vec<(usize, RecordSummary)>,
    pub retractions: Retractions,
}

impl Part {
    /// Whether it holds anything that counts from its start. Every block has a process.
    pub fn has_times(&self) -> bool {
        !self.catalog.processes.is_empty()
    }
}

/// Reads the parts of one log.
pub(crate) struct Loader<'a> {
    file: &'a File,
    sections: &'a [Section],
    fetcher: Fetcher,
    placeholders: Placeholders,
    pub problems: &'a mut Problems,
}

impl<'a> Loader<'a> {
    pub fn new(file: &'a File, sections: &'a [Section], problems: &'a mut Problems) -> Self {
        for Section { label, .. } in sections {
            if let Some(what) = label.novelty() {
                problems.novelty(what);
                problems.lost_bytes += label.total_bytes();
            } else if label.kind == Kind::LOSS {
                problems.lost_bytes += label.total_bytes();
            }
        }
        Self {
            file,
            sections,
            fetcher: Fetcher::default(),
            placeholders: Placeholders::default(),
            problems,
        }
    }

    /// For each part in order of number, the positions of its sections that this release knows.
    pub fn parts(&self) -> Vec<Vec<usize>> {
        let label = |position: &usize| &self.sections[*position].label;
        let mut known: Vec<_> = (0..self.sections.len()).collect();
        known.retain(|position| label(position).novelty().is_none());
        // Tables go first, so that no placeholder takes the place of an entry that is still to come.
        known.sort_by_key(|position| {
            let label = label(position);
            let refers = matches!(
                label.kind,
                Kind::EVENTS
                    | Kind::SYMBOLS
                    | Kind::FILES
                    | Kind::OBJECTS
                    | Kind::STRIPES
                    | Kind::CHECKPOINT
            );
            (label.part, refers || records::kind_in(label.kind).is_some())
        });
        let parts = known.chunk_by(|one, next| label(one).part == label(next).part);
        parts.map(Vec::from).collect()
    }

    /// Reads and checks the sections of one of [`Self::parts`], except the blocks of events and of
    /// records, whose summaries are enough.
    pub fn load(&mut self, positions: &[usize], is_one_of_several: bool) -> Part {
        let (file, fetcher) = (self.file, &mut self.fetcher);
        let number = positions.first().map(|at| self.sections[*at].label.part);
        self.placeholders.part = number.filter(|_| is_one_of_several);
        let mut builder = Builder {
            part: Part::default(),
            mounts: IndexSet::new(),
            placeholders: &mut self.placeholders,
            problems: self.problems,
        };
        for &position in positions {
            let section = &self.sections[position];
            builder.placeholders.allow_for(builder.problems.lost_bytes);
            let result = match (section.label.kind, records::kind_in(section.label.kind)) {
                (Kind::EVENTS, _) => builder.list_block(position, section),
                (_, Some(kind)) => builder.list_records(kind, position, section),
                (Kind::CHECKPOINT, _) => fetcher
                    .check(file, section)
                    .and_then(|_| builder.cover(&Lengths::decode(&section.label.summary)?)),
                (Kind::INDEX | Kind::FOOTER, _) => fetcher.check(file, section).map(drop),
                _ => fetcher
                    .payload(file, section)
                    .and_then(|payload| builder.apply(section, &mut Cursor::new(payload))),
            };
            if let Err(fault) = result {
                builder.problems.lost_section(section, &fault);
            }
        }
        let mut part = builder.part;
        part.catalog.mounts = builder.mounts.into_iter().collect();
        self.placeholders.allow_for(self.problems.lost_bytes);
        repair_references(&mut part.catalog, &mut self.placeholders, self.problems);
        part
    }

    /// Reports the placeholders of all parts.
    pub fn finish(self) {
        // Tables that only a later release can read explain placeholders without any damage.
        let used = self.placeholders.used();
        if used > 0 && (self.problems.has_damage() || self.problems.lost_bytes == 0) {
            self.problems.damage(format!(
                "Placeholders stand in for lost paths, calls, stacks, code addresses or \
                 processes: {used} in all."
            ));
        }
    }
}

/// A part that is being read.
struct Builder<'a> {
    part: Part,
    mounts: IndexSet<Mount>,
    placeholders: &'a mut Placeholders,
    problems: &'a mut Problems,
}

impl Builder<'_> {
    fn list_block(&mut self, position: usize, section: &Section) -> Result<(), Fault> {
        let summary = Summary::decode(&section.label.summary)?;
        self.cover(&summary.needs())?;
        self.part.blocks.push((position, summary));
        Ok(())
    }

    fn list_records(
        &mut self,
        kind: RecordKind,
        position: usize,
        section: &Section,
    ) -> Result<(), Fault> {
        let summary = RecordSummary::decode(kind, &section.label.summary)?;
        self.cover(&summary.needs())?;
        self.part.record_blocks.push((position, summary));
        Ok(())
    }

    fn cover(&mut self, needed: &Lengths) -> Result<(), Fault> {
        let (catalog, placeholders) = (&mut self.part.catalog, &mut self.placeholders);
        placeholders.pad(&mut catalog.calls, needed.calls)?;
        placeholders.pad(&mut catalog.paths, needed.paths)?;
        placeholders.pad(&mut catalog.modules, needed.modules)?;
        placeholders.pad(&mut catalog.locations, needed.locations)?;
        placeholders.pad(&mut catalog.stacks, needed.stacks)?;
        placeholders.pad(&mut catalog.names, needed.names)?;
        placeholders.pad(&mut catalog.objects, needed.objects)?;
        placeholders.pad(&mut catalog.arguments, needed.arguments)?;
        placeholders.pad(&mut catalog.processes, needed.processes)
    }

    fn apply(&mut self, section: &Section, payload: &mut Cursor<'_>) -> Result<(), Fault> {
        let catalog = &mut self.part.catalog;
        let mut increment = Increment {
            summary: Cursor::new(&section.label.summary),
            placeholders: self.placeholders,
        };
        match section.label.kind {
            Kind::RUN => (catalog.run, self.part.has_run) = (run::decode_run(payload)?, true),
            Kind::LOSS => self.problems.damage(loss::decode(payload)?),
            Kind::STATUS => {
                (catalog.accounting, catalog.gaps) = run::decode_status(payload)?;
                catalog.left_out = left_out::decode(payload, catalog.stacks.len())?;
            }
            Kind::RETRACTIONS => self.part.retractions.decode(payload)?,
            Kind::CALLS => {
                let mut layers = BTreeSet::new();
                let calls = increment.extend(&mut catalog.calls, payload, |from| {
                    entries::decode_call(from, &mut layers)
                })?;
                entries::decode_properties(payload, calls)?;
                for layer in layers {
                    let what = format!("calls of the layer {layer:?}, which count as `other`");
                    self.problems.novelty(what);
                }
            }
            Kind::PATHS => {
                let paths = increment.entries(&mut catalog.paths, payload, Cursor::bytes)?;
                catalog.paths.extend(paths);
            }
            Kind::NAMES => {
                _ = increment.extend(&mut catalog.names, payload, entries::decode_name)?
            }
            Kind::MODULES => {
                increment.extend(&mut catalog.modules, payload, entries::decode_module)?;
            }
            Kind::LOCATIONS => {
                increment.extend(&mut catalog.locations, payload, entries::decode_location)?;
            }
            Kind::STACKS => {
                increment.extend(&mut catalog.stacks, payload, entries::decode_stack)?;
            }
            Kind::SYMBOLS => {
                let (symbols, has_languages) = symbols::decode(payload)?;
                for (id, frames) in symbols {
                    self.placeholders
                        .pad(&mut catalog.locations, id.index() + 1)?;
                    let location = &mut catalog.locations[id.index()];
                    location.frames = frames;
                    if !has_languages {
                        location.infer_language();
                    }
                }
            }
            Kind::FILES => {
                let (mounts, files) = files::decode(payload)?;
                let paths = files.iter().map(|file| file.path.index() + 1).max();
                self.placeholders
                    .pad(&mut catalog.paths, paths.unwrap_or(0))?;
                let id = |mount| MountId(self.mounts.insert_full(mount).0 as u32);
                let ids = Vec::from_iter(mounts.into_iter().map(id));
                catalog
                    .files
                    .extend(files.into_iter().map(|file| OpenedFile {
                        mount: file.mount.map(|id| ids[id.index()]),
                        ..file
                    }));
            }
            Kind::ARGUMENTS => {
                _ = increment.extend(&mut catalog.arguments, payload, objects::decode_arguments)?
            }
            Kind::OBJECTS => {
                for (id, object) in objects::decode_objects(payload, increment.summary.number()?)? {
                    self.placeholders
                        .pad(&mut catalog.paths, object.path.index() + 1)?;
                    self.placeholders
                        .put(&mut catalog.objects, id.index(), object)?;
                }
            }
            Kind::STRIPES => {
                for striping in
                    payload.repeat(increment.summary.number()?, objects::decode_striping)?
                {
                    self.placeholders
                        .pad(&mut catalog.paths, striping.path.index() + 1)?;
                    catalog.stripes.push(striping);
                }
            }
            Kind::PROCESSES => {
                let count = increment.summary.number()?;
                for (id, process) in payload.repeat(count, entries::decode_process)? {
                    self.placeholders
                        .put(&mut catalog.processes, id.index(), process)?;
                }
            }
            kind => unreachable!("`load` handles {kind} sections itself"),
        }
        Ok(())
    }
}

/// A section that continues a table.
struct Increment<'a> {
    summary: Cursor<'a>,
    placeholders: &'a mut Placeholders,
}

impl Increment<'_> {
    /// Gives the entries that it has added.
    fn extend<'p, 't, T: Entry>(
        &mut self,
        table: &'t mut Vec<T>,
        payload: &mut Cursor<'p>,
        decode: impl FnMut(&mut Cursor<'p>) -> Result<T, Fault>,
    ) -> Result<&'t mut [T], Fault> {
        let entries = self.entries(table, payload, decode)?;
        let first_id = table.len();
        table.extend(entries);
        Ok(&mut table[first_id..])
    }

    /// Gives its entries, with `table` made ready for them.
    fn entries<'p, E>(
        &mut self,
        table: &mut impl Table,
        payload: &mut Cursor<'p>,
        decode: impl FnMut(&mut Cursor<'p>) -> Result<E, Fault>,
    ) -> Result<Vec<E>, Fault> {
        let (first_id, count) = (self.summary.number()?, self.summary.number()?);
        ensure(first_id >= table.len(), "it repeats earlier ids")?;
        let entries = payload.repeat(count, decode)?;
        self.placeholders.pad(table, first_id)?;
        Ok(entries)
    }
}
