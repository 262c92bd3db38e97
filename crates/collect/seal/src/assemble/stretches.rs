//! The stretches in which a thread followed a shared position in memory, and which of them the kernel
//! did not confirm.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wakeline_model::{Gap, PathId, ProcessId};
use wakeline_spool_format::STRETCH_CALLS;
use wakeline_wake::{RetractedStretch, Retractions};

use super::status::counted;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Beginning {
    pub process: u32,
    pub tid: u32,
    pub path: u32,
    pub ns: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct End {
    pub ns: u64,
    pub is_confirmed: bool,
}

/// By their numbers. The two ends come in either order, and a confirmed stretch is forgotten once
/// both have.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stretches(FxHashMap<u64, (Option<Beginning>, Option<End>)>);

impl Stretches {
    pub fn learn(&mut self, stretch: u64, beginning: Option<Beginning>, end: Option<End>) {
        let known = self.0.entry(stretch).or_default();
        *known = (known.0.or(beginning), known.1.or(end));
        if known.0.is_some() && known.1.is_some_and(|end| end.is_confirmed) {
            self.0.remove(&stretch);
        }
    }

    pub fn add(&mut self, other: Self) {
        for (stretch, (beginning, end)) in other.0 {
            self.learn(stretch, beginning, end);
        }
    }

    /// Takes back the offsets of those that are left. Gives the gap for those that never ended; the
    /// calls of the others are counted with all unknown offsets.
    pub fn settle(&self, retractions: &mut Retractions) -> Option<Gap> {
        let mut unended = 0;
        for (beginning, end) in self.0.values() {
            let Some(beginning) = beginning else { continue };
            unended += u64::from(end.is_none());
            retractions.stretches.insert(RetractedStretch {
                process: ProcessId(beginning.process),
                tid: beginning.tid,
                path: PathId(beginning.path),
                start_ns: beginning.ns,
                end_ns: end.map_or(u64::MAX, |end| end.ns),
            });
        }
        let most = counted(unended * STRETCH_CALLS, "transfer");
        let detail = format!(
            "the offset of up to {most} is unknown, because recording ended before an inherited or \
             duplicated descriptor's position could be checked"
        );
        (unended > 0).then(|| Gap::new("offset", detail))
    }
}
