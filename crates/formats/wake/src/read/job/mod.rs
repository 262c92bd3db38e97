//! Makes one catalog of a log's parts, taking one part at a time.

mod ranks;
mod status;
mod tables;
mod timeline;

use wakeline_model::{Block, Catalog, Event, LeftOut, Process, ProcessId, RecordBlock};

use super::Problems;
use super::load::{Loader, Part};
use crate::Retractions;
use crate::container::section::Section;
use crate::error::{Fault, TIME_OVERFLOWS};
use crate::events::Summary;
use crate::records::{Placement, RecordSummary};
use crate::tables::IdMaps;
use status::Status;
use tables::Tables;
use timeline::Timeline;

/// All the parts of a log.
pub(super) struct Job {
    pub catalog: Catalog,
    /// In the job's ids and times.
    pub blocks: Vec<Block>,
    /// Where each of `blocks` comes from.
    pub stored_blocks: Vec<StoredBlock>,
    /// The same two for the blocks of records.
    pub record_blocks: Vec<RecordBlock>,
    pub stored_records: Vec<StoredBlock<RecordSummary>>,
    /// One for each part; none if there is a single part, whose ids and times are the job's.
    pub translations: Vec<Translation>,
    /// One for each part, in its own ids.
    pub retractions: Vec<Retractions>,
}

/// A block in its part's own ids and times.
pub(super) struct StoredBlock<S = Summary> {
    /// Its position among the log's sections.
    pub position: usize,
    /// Its part's position in [`Job::translations`].
    pub part: usize,
    pub summary: S,
}

/// From one part's ids and times to the job's.
pub(super) struct Translation {
    ids: IdMaps,
    first_process: u32,
    shift_ns: u64,
}

impl Job {
    pub fn load(mut loader: Loader<'_>, sections: &[Section]) -> Self {
        let parts = loader.parts();
        let mut job = match parts.as_slice() {
            [] => Self::of_one(loader.load(&[], false)),
            [only] => Self::of_one(loader.load(only, false)),
            several => Self::of_several(&mut loader, several, sections),
        };
        loader.finish();
        let missing_ranks = ranks::gap(&job.catalog);
        job.catalog.gaps.extend(missing_ranks);
        job
    }

    /// How to read one of the blocks of records in the job's ids and times.
    pub fn placement(&self, index: usize) -> Placement<'_> {
        let stored = &self.stored_records[index];
        let translation = self.translations.get(stored.part);
        Placement {
            summary: &stored.summary,
            process: self.record_blocks[index].process,
            ids: translation.map(|it| &it.ids),
            shift_ns: translation.map_or(0, |it| it.shift_ns),
        }
    }

    fn of_one(mut part: Part) -> Self {
        let mut timeline = Timeline::default();
        timeline.add(&part);
        part.catalog.run = timeline.run();
        Self {
            catalog: part.catalog,
            blocks: part.blocks.iter().map(|(_, it)| it.block).collect(),
            stored_blocks: stored(part.blocks, 0).collect(),
            record_blocks: part.record_blocks.iter().map(|(_, it)| it.block).collect(),
            stored_records: stored(part.record_blocks, 0).collect(),
            translations: Vec::new(),
            retractions: vec![part.retractions],
        }
    }

    fn of_several(loader: &mut Loader<'_>, parts: &[Vec<usize>], sections: &[Section]) -> Self {
        let (mut tables, mut status) = (Tables::default(), Status::default());
        let mut timeline = Timeline::default();
        let (mut processes, mut stored_blocks) = (Vec::new(), Vec::new());
        let (mut stored_records, mut retractions) = (Vec::new(), Vec::new());
        let mut left_out: Option<Vec<_>> = None;
        let mut translations = Vec::with_capacity(parts.len());
        for positions in parts {
            let mut part = loader.load(positions, true);
            if part.has_times() && !part.has_run {
                loader.problems.damage(format!(
                    "When part {} of the log started is lost, so its times count from the start \
                     of the job and may be too early.",
                    sections[positions[0]].label.part
                ));
            }
            timeline.add(&part);
            status.add(&mut part);
            stored_blocks.extend(stored(part.blocks, translations.len()));
            stored_records.extend(stored(part.record_blocks, translations.len()));
            retractions.push(part.retractions);
            let ids = tables.add(&mut part.catalog);
            if let Some(rows) = part.catalog.left_out.take() {
                left_out
                    .get_or_insert_default()
                    .extend(rows.into_iter().map(|row| LeftOut {
                        stack: row.stack.map(|id| ids.stacks[id.index()]),
                        ..row
                    }));
            }
            translations.push(Translation {
                ids,
                first_process: processes.len() as u32,
                shift_ns: 0,
            });
            processes.append(&mut part.catalog.processes);
        }

        // The job's start is known only now.
        let mut rest = processes.as_mut_slice();
        for (part, translation) in translations.iter_mut().enumerate().rev() {
            translation.shift_ns = timeline.shift_ns(part);
            let (earlier, own) = rest.split_at_mut(translation.first_process as usize);
            own.iter_mut().for_each(|it| translation.process(it));
            rest = earlier;
        }
        let blocks = translate_blocks(&mut stored_blocks, sections, loader.problems, |it| {
            translations[it.part].block(it.summary.block)
        });
        let record_blocks =
            translate_blocks(&mut stored_records, sections, loader.problems, |it| {
                translations[it.part].record_block(it.summary.block)
            });
        let (accounting, gaps) = status.finish();
        Self {
            catalog: Catalog {
                run: timeline.run(),
                processes,
                accounting,
                left_out,
                gaps,
                ..tables.finish()
            },
            blocks,
            stored_blocks,
            record_blocks,
            stored_records,
            translations,
            retractions,
        }
    }
}

fn stored<S>(blocks: Vec<(usize, S)>, part: usize) -> impl Iterator<Item = StoredBlock<S>> {
    blocks
        .into_iter()
        .map(move |(position, summary)| StoredBlock {
            position,
            part,
            summary,
        })
}

/// Also removes from `stored` the blocks that have no place on the job's clock.
fn translate_blocks<S, B>(
    stored: &mut Vec<StoredBlock<S>>,
    sections: &[Section],
    problems: &mut Problems,
    translate: impl Fn(&StoredBlock<S>) -> Result<B, Fault>,
) -> Vec<B> {
    let mut blocks = Vec::with_capacity(stored.len());
    stored.retain(|it| {
        translate(it)
            .map(|block| blocks.push(block))
            .inspect_err(|fault| problems.lost_section(&sections[it.position], fault))
            .is_ok()
    });
    blocks
}

impl Translation {
    fn process_id(&self, id: ProcessId) -> ProcessId {
        ProcessId(self.first_process + id.0)
    }

    fn process(&self, process: &mut Process) {
        let shifted = |time_ns: u64| time_ns.saturating_add(self.shift_ns);
        process.parent = process.parent.map(|id| self.process_id(id));
        process.start_ns = shifted(process.start_ns);
        process.end_ns = process.end_ns.map(shifted);
    }

    fn block(&self, block: Block) -> Result<Block, Fault> {
        let shifted = |time_ns: u64| time_ns.checked_add(self.shift_ns).ok_or(TIME_OVERFLOWS);
        Ok(Block {
            process: self.process_id(block.process),
            events: block.events,
            first_start_ns: shifted(block.first_start_ns)?,
            last_start_ns: shifted(block.last_start_ns)?,
        })
    }

    fn record_block(&self, block: RecordBlock) -> Result<RecordBlock, Fault> {
        let shifted = |time_ns: u64| time_ns.checked_add(self.shift_ns).ok_or(TIME_OVERFLOWS);
        Ok(RecordBlock {
            process: self.process_id(block.process),
            first_start_ns: shifted(block.first_start_ns)?,
            last_start_ns: shifted(block.last_start_ns)?,
            ..block
        })
    }

    /// Translates the events of one of the job's blocks, which its summary has admitted.
    pub fn events(&self, events: &mut [Event]) -> Result<(), Fault> {
        let IdMaps {
            calls,
            paths,
            stacks,
            names,
            objects,
            arguments,
        } = &self.ids;
        for event in events {
            event.start_ns += self.shift_ns;
            if event.duration_ns.unwrap_or(0) > u64::MAX - event.start_ns {
                return Err(TIME_OVERFLOWS);
            }
            event.process = self.process_id(event.process);
            event.call = calls[event.call.index()];
            event.path = paths[event.path.index()];
            event.other_path = event.other_path.map(|id| paths[id.index()]);
            event.stack = event.stack.map(|id| stacks[id.index()]);
            event.span = event.span.map(|id| names[id.index()]);
            event.object = event.object.map(|id| objects[id.index()]);
            event.arguments = event.arguments.map(|id| arguments[id.index()]);
            event.parents = event.parents.translated(|id| calls[id.index()]);
        }
        Ok(())
    }
}
