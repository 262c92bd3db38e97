//! The sums of a group while events are being added to it.

use wakeline_model::{Event, PathId};

use super::ranges::Range;
use super::sums::{GroupSums, Key, WaitedShare};
use super::timeline::BusyInterval;
use crate::group::Class;

/// Its sums, and what the current thread of the current block has yet to add to it.
#[derive(Default)]
pub(super) struct Row {
    pub(super) key: Key,
    pub(super) is_active: bool,
    pub(super) interval: BusyInterval,
    pub(super) range: Range,
    pub(super) path: PathId,
    path_ns: u64,
    pub(super) sums: GroupSums,
}

impl Row {
    pub(super) fn new(key: Key) -> Self {
        Self {
            key,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub(super) fn charge(
        &mut self,
        event: &Event,
        class: Class,
        (weight, waited): (u64, WaitedShare),
        bytes: u64,
        duration_ns: u64,
    ) {
        self.sums.classes[class as usize].add(weight, bytes, duration_ns, waited);
        self.note(event, duration_ns);
        // A call too short to measure still names its file.
        self.path_ns = self.path_ns.max(1);
    }

    #[inline(always)]
    pub(super) fn note(&mut self, event: &Event, charged_ns: u64) {
        let end_ns = event
            .start_ns
            .saturating_add(event.duration_ns.unwrap_or(0));
        self.interval.add(end_ns, charged_ns);
        if self.path != event.path {
            self.end_path();
            self.path = event.path;
        }
        self.path_ns = self.path_ns.saturating_add(charged_ns);
    }

    #[inline(always)]
    pub(super) fn end_path(&mut self) {
        if self.path_ns > 0 {
            (self.sums.files).add(self.path, std::mem::take(&mut self.path_ns));
        }
    }
}
