//! Builds the catalog and the list of blocks from a log's sections.

use std::collections::BTreeSet;
use std::fs::File;

use wakeline_model::Catalog;

use super::Problems;
use super::repair::{Entry, Placeholders, repair_references};
use crate::container::file_header;
use crate::container::section::{Fetcher, Kind, Section};
use crate::error::{Fault, ensure};
use crate::events::Summary;
use crate::tables::{Lengths, entries, run, symbols};
use crate::wire::Cursor;

pub(crate) struct Loaded {
    /// Every id in it is in range. Its gaps are those that the log states.
    pub catalog: Catalog,
    /// Each block's position among the sections. The catalog covers all that they need.
    pub blocks: Vec<(usize, Summary)>,
}

/// Reads and checks every section except the blocks of events, whose summaries are enough.
pub(crate) fn load(file: &File, sections: &[Section], problems: &mut Problems) -> Loaded {
    let mut end = file_header::LENGTH as u64;
    let (mut defining, mut referring) = (Vec::new(), Vec::new());
    for (position, section) in sections.iter().enumerate() {
        problems.lost_range(end, section.offset);
        end = section.end();
        if let Some(what) = section.label.novelty() {
            problems.novelty(what);
            problems.lost_bytes += section.label.total_bytes();
        } else if let Kind::EVENTS | Kind::SYMBOLS | Kind::CHECKPOINT = section.label.kind {
            referring.push(position);
        } else {
            defining.push(position);
        }
    }

    let mut loader = Loader {
        catalog: Catalog::default(),
        blocks: Vec::new(),
        placeholders: Placeholders::default(),
        problems,
    };
    let mut fetcher = Fetcher::default();
    // Tables go first, so that no placeholder takes the place of an entry that is still to come.
    for position in defining.into_iter().chain(referring) {
        let section = &sections[position];
        loader.placeholders.allow_for(loader.problems.lost_bytes);
        let result = match section.label.kind {
            Kind::EVENTS => loader.list_block(position, section),
            Kind::CHECKPOINT => fetcher
                .check(file, section)
                .and_then(|_| loader.cover(&Lengths::decode(&section.label.summary)?)),
            Kind::INDEX | Kind::FOOTER => fetcher.check(file, section).map(drop),
            _ => fetcher
                .payload(file, section)
                .and_then(|payload| loader.apply(section, &mut Cursor::new(payload))),
        };
        if let Err(fault) = result {
            loader.problems.lost_section(section, &fault);
        }
    }
    loader.finish()
}

struct Loader<'a> {
    catalog: Catalog,
    blocks: Vec<(usize, Summary)>,
    placeholders: Placeholders,
    problems: &'a mut Problems,
}

impl Loader<'_> {
    fn list_block(&mut self, position: usize, section: &Section) -> Result<(), Fault> {
        let summary = Summary::decode(&section.label.summary)?;
        self.cover(&summary.needs())?;
        self.blocks.push((position, summary));
        Ok(())
    }

    fn cover(&mut self, needed: &Lengths) -> Result<(), Fault> {
        let (catalog, placeholders) = (&mut self.catalog, &mut self.placeholders);
        placeholders.pad(&mut catalog.calls, needed.calls)?;
        placeholders.pad(&mut catalog.paths, needed.paths)?;
        placeholders.pad(&mut catalog.modules, needed.modules)?;
        placeholders.pad(&mut catalog.locations, needed.locations)?;
        placeholders.pad(&mut catalog.stacks, needed.stacks)?;
        placeholders.pad(&mut catalog.processes, needed.processes)
    }

    fn apply(&mut self, section: &Section, payload: &mut Cursor<'_>) -> Result<(), Fault> {
        let catalog = &mut self.catalog;
        let mut increment = Increment {
            summary: Cursor::new(&section.label.summary),
            placeholders: &mut self.placeholders,
        };
        match section.label.kind {
            Kind::RUN => catalog.run = run::decode_run(payload)?,
            Kind::STATUS => (catalog.accounting, catalog.gaps) = run::decode_status(payload)?,
            Kind::CALLS => {
                let mut layers = BTreeSet::new();
                increment.extend(&mut catalog.calls, payload, |from| {
                    entries::decode_call(from, &mut layers)
                })?;
                for layer in layers {
                    let what = format!("calls of the layer {layer:?}, which count as `other`");
                    self.problems.novelty(what);
                }
            }
            Kind::PATHS => increment.extend(&mut catalog.paths, payload, entries::decode_path)?,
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
                for (id, frames) in symbols::decode(payload)? {
                    self.placeholders
                        .pad(&mut catalog.locations, id.index() + 1)?;
                    catalog.locations[id.index()].frames = frames;
                }
            }
            Kind::PROCESSES => {
                let count = increment.summary.number()?;
                for (id, process) in payload.repeat(count, entries::decode_process)? {
                    self.placeholders.pad(&mut catalog.processes, id.index())?;
                    match catalog.processes.get_mut(id.index()) {
                        Some(known) => *known = process,
                        None => catalog.processes.push(process),
                    }
                }
            }
            kind => unreachable!("`load` handles {kind} sections itself"),
        }
        Ok(())
    }

    fn finish(mut self) -> Loaded {
        self.placeholders.allow_for(self.problems.lost_bytes);
        repair_references(&mut self.catalog, &mut self.placeholders, self.problems);
        // Tables that only a later release can read explain placeholders without any damage.
        let used = self.placeholders.used();
        if used > 0 && (self.problems.has_damage() || self.problems.lost_bytes == 0) {
            self.problems.damage(format!(
                "Placeholders stand in for lost paths, calls, stacks, code addresses or \
                 processes: {used} in all."
            ));
        }
        Loaded {
            catalog: self.catalog,
            blocks: self.blocks,
        }
    }
}

/// A section that continues a table.
struct Increment<'a> {
    summary: Cursor<'a>,
    placeholders: &'a mut Placeholders,
}

impl Increment<'_> {
    fn extend<'p, T: Entry>(
        &mut self,
        table: &mut Vec<T>,
        payload: &mut Cursor<'p>,
        decode: impl FnMut(&mut Cursor<'p>) -> Result<T, Fault>,
    ) -> Result<(), Fault> {
        let (first_id, count) = (self.summary.number()?, self.summary.number()?);
        ensure(first_id >= table.len(), "it repeats earlier ids")?;
        let entries = payload.repeat(count, decode)?;
        self.placeholders.pad(table, first_id)?;
        table.extend(entries);
        Ok(())
    }
}
