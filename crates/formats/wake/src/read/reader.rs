//! A log as a source of records.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;

use wakeline_model::{Block, Catalog, Event, Gap, Record, RecordBlock, Source};

use super::job::Job;
use super::problems::section_gap;
use super::{Loader, Problems, find_sections};
use crate::container::file_header;
use crate::container::section::{Fetcher, Section};
use crate::events;
use crate::{Error, FORMAT_VERSION};

thread_local! {
    /// Setting up a decompressor costs more than reading a small block.
    static FETCHER: RefCell<Fetcher> = RefCell::default();
}

/// How much of a log the sections of one kind take.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SectionTotal {
    /// The kind, such as `events`; `kind_N` if this release does not know it.
    pub kind: String,
    /// How many there are.
    pub count: u64,
    /// Their size in the file, headers included.
    pub stored_bytes: u64,
}

impl SectionTotal {
    /// A total for the parts of another format.
    pub fn new(kind: String, count: u64, stored_bytes: u64) -> Self {
        Self {
            kind,
            count,
            stored_bytes,
        }
    }
}

/// An open log. Its tables are in memory; blocks are read and checked on demand.
///
/// A joined log reads as one run, with one set of ids and one clock.
pub struct Reader {
    file: File,
    format_version: u32,
    is_whole: bool,
    sections: Vec<Section>,
    job: Job,
}

impl Reader {
    /// Opens a log, as far as it is written now. Damage becomes gaps in the catalog.
    ///
    /// # Errors
    ///
    /// The file is not a log, is of a newer format, ends inside its header or cannot be read.
    pub fn open(file: File) -> Result<Self, Error> {
        let file_bytes = file.metadata()?.len();
        let mut problems = Problems::default();
        let format_version = file_header::read(&file, file_bytes)?.unwrap_or_else(|| {
            problems.damaged_header();
            FORMAT_VERSION
        });
        let sections = find_sections(&file, file_bytes, &mut problems)?;
        let mut job = Job::load(Loader::new(&file, &sections, &mut problems), &sections);
        let is_whole = !problems.has_damage();
        job.catalog.gaps.extend(problems.into_gaps());
        Ok(Self {
            file,
            format_version,
            is_whole,
            sections,
            job,
        })
    }

    /// The catalog, for a caller that refines it. Every id must stay in range.
    pub fn catalog_mut(&mut self) -> &mut Catalog {
        &mut self.job.catalog
    }

    /// The format that the log is written in.
    pub fn format_version(&self) -> u32 {
        self.format_version
    }

    /// Whether the log is sealed and opening it met no damage. Opening checks everything except
    /// the blocks of events and of records, and sections
    /// that are not understood; see [`Self::verify`].
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The count and size of the sections, for each kind that the log has.
    pub fn sections(&self) -> Vec<SectionTotal> {
        let mut totals = BTreeMap::new();
        for Section { label, .. } in &self.sections {
            let total = totals.entry(label.kind).or_insert_with(|| SectionTotal {
                kind: label.kind.to_string(),
                count: 0,
                stored_bytes: 0,
            });
            total.count += 1;
            total.stored_bytes += label.total_bytes();
        }
        totals.into_values().collect()
    }

    /// Reads the whole log and checks every checksum. Returns the damage that opening could not
    /// see, so none of these gaps is in the catalog. A block's gap equals the one from reading it.
    pub fn verify(&self) -> Vec<Gap> {
        let mut problems = Problems::default();
        let mut fetcher = Fetcher::default();
        let blocks = self
            .job
            .stored_blocks
            .iter()
            .map(|it| &self.sections[it.position]);
        let records = self.job.stored_records.iter();
        let blocks = blocks.chain(records.map(|it| &self.sections[it.position]));
        let skipped = self
            .sections
            .iter()
            .filter(|it| it.label.novelty().is_some());
        for section in blocks.chain(skipped) {
            if let Err(fault) = fetcher.check(&self.file, section) {
                problems.lost_section(section, &fault);
            }
        }
        problems.into_gaps()
    }
}

impl Source for Reader {
    fn catalog(&self) -> &Catalog {
        &self.job.catalog
    }

    fn blocks(&self) -> &[Block] {
        &self.job.blocks
    }

    fn read_block(&self, index: usize, events: &mut Vec<Event>) -> Result<(), Gap> {
        let block = &self.job.stored_blocks[index];
        let section = &self.sections[block.position];
        let translation = self.job.translations.get(block.part);
        events.clear();
        FETCHER
            .with_borrow_mut(|fetcher| {
                let payload = fetcher.payload(&self.file, section)?;
                events::decode(&block.summary, payload, events)?;
                self.job.retractions[block.part].apply(block.summary.block.process, events);
                translation.map_or(Ok(()), |it| it.events(events))
            })
            .map_err(|fault| {
                events.clear();
                section_gap(section, &fault)
            })
    }

    fn record_blocks(&self) -> &[RecordBlock] {
        &self.job.record_blocks
    }

    fn read_records(&self, index: usize, records: &mut Vec<Record>) -> Result<(), Gap> {
        let section = &self.sections[self.job.stored_records[index].position];
        records.clear();
        FETCHER
            .with_borrow_mut(|fetcher| {
                let payload = fetcher.payload(&self.file, section)?;
                self.job.placement(index).decode(payload, records)
            })
            .map_err(|fault| {
                records.clear();
                section_gap(section, &fault)
            })
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Reader")
            .field("is_whole", &self.is_whole)
            .field("blocks", &self.job.blocks.len())
            .finish_non_exhaustive()
    }
}
