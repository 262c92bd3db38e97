//! Following the segments while they are in their slots: which are finished, and what they name.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_spool_format::{Decoder, ProcessEvent, ProcessKey, Record, Slot, Unseen};

use crate::assemble::Shared;
use crate::binaries::module_of;
use crate::processes::Processes;
use crate::programs::locate;
use crate::spool::{Records, SegmentInfo};

/// What has been done with the segment in a slot.
#[derive(Default)]
pub struct Progress {
    number: u64,
    /// How far it has been searched for binaries.
    peeked: usize,
    /// How long it was when its records were last sealed while it stayed open.
    pub flushed: usize,
    /// Whether it is sealed, and only waits for its checkpoint to reach the log.
    pub is_sealed: bool,
}

pub struct Watch {
    pub processes: Processes,
    slots: FxHashMap<Slot, Progress>,
    /// The images whose memory, and so whose slots, can outlive their process.
    shared_images: FxHashSet<u32>,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            processes: Processes::new(),
            slots: FxHashMap::default(),
            shared_images: FxHashSet::default(),
        }
    }

    pub fn progress(&mut self, info: &SegmentInfo) -> &mut Progress {
        let progress = self.slots.entry(info.slot).or_default();
        if progress.number != info.number {
            *progress = Progress {
                number: info.number,
                ..Progress::default()
            };
        }
        progress
    }

    /// Gets hold of the binaries that a segment has named since it was last looked at.
    pub fn peek(&mut self, records: &Records, info: &SegmentInfo, shared: &mut Shared) {
        let peeked = &mut self.progress(info).peeked;
        let range = std::mem::replace(peeked, info.binaries_end)..info.binaries_end;
        let copy = (!range.is_empty()).then(|| records.copy(info, range, Vec::new()));
        let Some(copy) = copy.flatten() else { return };
        let mut decoder = Decoder::new(&copy.records);
        while let Ok(Some(record)) = decoder.record() {
            match record {
                Record::Module(module) => {
                    (shared.binaries).pin(&module_of(&module), Some(info.writer.pid));
                }
                Record::ProcessEvent(_, ProcessEvent::Launched(launch)) => {
                    let program = locate(launch.program, launch.search_path);
                    shared.binaries.expect(&program);
                    shared.programs.obstacle(&program);
                }
                Record::ProcessEvent(_, ProcessEvent::Unseen(Unseen::SharedMemory)) => {
                    self.shared_images.insert(info.image);
                }
                _ => {}
            }
        }
    }

    /// Keeps the open segments that nobody will append to again, of those that have just been
    /// listed. See [`Processes::is_gone`].
    pub fn abandoned(&mut self, segments: &[SegmentInfo], is_thorough: bool) -> Vec<SegmentInfo> {
        self.processes.refresh();
        // A process's latest image, and whether it is gone.
        let mut writers = FxHashMap::<ProcessKey, (u32, Option<bool>)>::default();
        for info in segments {
            match writers.entry(info.writer) {
                Entry::Occupied(mut known) => known.get_mut().0 = known.get().0.max(info.image),
                Entry::Vacant(new) => _ = new.insert((info.image, None)),
            }
        }
        let is_abandoned = |info: &&SegmentInfo| {
            let (latest, is_gone) = writers.entry(info.writer).or_default();
            // Without `/proc`, processes of different namespaces can have the same key.
            let has_run_another = info.image < *latest && info.writer.birth != 0;
            has_run_another
                || *is_gone.get_or_insert_with(|| self.processes.is_gone(info.writer, is_thorough))
        };
        let open = segments.iter().filter(|info| !info.closed);
        open.filter(is_abandoned).copied().collect()
    }

    /// Whether a child may go on writing to the segment after its process is gone.
    pub fn is_shared(&self, info: &SegmentInfo) -> bool {
        self.shared_images.contains(&info.image)
    }
}
