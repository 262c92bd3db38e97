//! The peaks that a thread has seen, for the visits that it began.
//!
//! Visits of different flows overlap in any way, and may end on other threads. Each is numbered,
//! and a peak counts for all that were open when it was taken from the marks.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::shared::{Definition, GAUGES, Gauges, Level};
use super::watch::{self, Watch};
use super::{gauge, mark};
use crate::Name;
use crate::transport::{self, DropCause};

/// Only a visit that has moved to another thread contends for the lock. A forked child uses none of
/// its parent's ledgers.
pub(super) struct Ledger {
    pid: u32,
    generation: u32,
    gauges: &'static Gauges,
    /// The position of its marks for the shared gauges.
    marks: usize,
    /// With its tenure.
    watch: (&'static Watch, u64),
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    last_visit: u64,
    open: BTreeSet<u64>,
    /// By gauge: the latest visit that each peak counts for, ascending, with the peaks descending.
    peaks: Vec<VecDeque<(u64, u64)>>,
}

impl Books {
    fn add(&mut self, position: usize, mut peak: u64) {
        let Some((&oldest, &latest)) = self.open.first().zip(self.open.last()) else {
            return;
        };
        if self.peaks.len() <= position {
            self.peaks.resize_with(position + 1, VecDeque::new);
        }
        let peaks = &mut self.peaks[position];
        while peaks.pop_front_if(|it| it.0 < oldest).is_some() {}
        while let Some((_, earlier)) = peaks.pop_back_if(|it| it.0 >= latest || it.1 <= peak) {
            peak = peak.max(earlier);
        }
        peaks.push_back((latest, peak));
    }

    fn peak(&self, position: usize, visit: u64) -> Option<u64> {
        let peaks = self.peaks.get(position)?;
        Some(peaks.get(peaks.partition_point(|it| it.0 < visit))?.1)
    }
}

thread_local! {
    static OWN: RefCell<Option<Arc<Ledger>>> = const { RefCell::new(None) };
}

impl Ledger {
    /// The calling thread's.
    pub fn own() -> Result<Arc<Self>, DropCause> {
        let get = |own: &RefCell<Option<Arc<Self>>>| {
            let generation = transport::generation();
            let kept = own.take().filter(|it| it.generation == generation);
            let ledger = kept.map_or_else(|| Self::new(generation).map(Arc::new), Ok)?;
            own.replace(Some(ledger.clone()));
            Ok(ledger)
        };
        OWN.try_with(get).unwrap_or(Err(DropCause::Teardown))
    }

    fn new(generation: u32) -> Result<Self, DropCause> {
        let watch = watch::own().ok_or(DropCause::Teardown)?;
        let gauges = GAUGES.get().ok_or(DropCause::NoMemory)?;
        Ok(Self {
            pid: std::process::id(),
            generation,
            gauges,
            marks: gauges.claim().ok_or(DropCause::NoMemory)?,
            watch: (watch, watch.tenure.load(Relaxed)),
            books: Mutex::default(),
        })
    }

    /// `None` for the own gauge of a thread that has ended.
    fn level(&self, position: usize, gauge: &'static Definition) -> Option<&'static Level> {
        let (watch, tenure) = self.watch;
        match gauge.is_shared() {
            true => Some(&gauge.level),
            false => (watch.tenure.load(Relaxed) == tenure).then(|| &watch.levels[position]),
        }
    }

    /// Gives the peaks since the last entry or exit to the visits that were open meanwhile.
    fn settle(&self) -> MutexGuard<'_, Books> {
        let mut books = self.books.lock().unwrap_or_else(PoisonError::into_inner);
        for (position, gauge) in gauge::all() {
            let Some(level) = self.level(position, gauge) else {
                continue;
            };
            let marks = match gauge.is_shared() {
                true => &self.gauges.marks[self.marks],
                false => &self.watch.0.marks,
            };
            let peak = mark::restart(&marks[position], || {
                let spaces = [&level.space, &gauge::OWN_SPACES[position]];
                let is_shown = spaces
                    .iter()
                    .any(|it| it.load(Relaxed) == transport::space());
                is_shown.then(|| level.value.load(Relaxed))
            });
            if let Some(peak) = peak {
                books.add(position, peak);
            }
        }
        books
    }

    /// Begins a visit, and gives its number.
    pub fn begin(&self) -> u64 {
        let books = &mut *self.settle();
        books.last_visit += 1;
        books.open.insert(books.last_visit);
        books.last_visit
    }

    /// Ends a visit, and gives the name, peak and capacity of each gauge that had a value in it.
    pub fn end(&self, visit: u64) -> Vec<(Name<'static>, (u64, Option<u64>))> {
        let mut books = self.settle();
        books.open.remove(&visit);
        let mark = |(position, gauge): (usize, &'static Definition)| {
            let peak = books.peak(position, visit)?;
            let mut levels = self
                .level(position, gauge)
                .into_iter()
                .chain([&gauge.level]);
            let capacity = levels.find_map(|level| level.capacity.load(Relaxed).checked_sub(1));
            Some((gauge.name(position)?, (peak, capacity)))
        };
        gauge::all().filter_map(mark).collect()
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if self.pid == std::process::id() {
            self.gauges.release(self.marks);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn visits_that_overlap_in_any_way_each_get_the_highest_value_of_their_time() {
        let (mut books, mut truth, mut seed) = (Books::default(), Vec::<(u64, u64)>::new(), 1);
        for step in 0..20_000 {
            seed = wakeline_hash::mix(seed, step);
            let value = seed >> 8 & 0xff;
            books.add(0, value);
            truth.iter_mut().for_each(|it| it.1 = it.1.max(value));
            if seed & 1 == 0 || truth.is_empty() {
                books.open.insert(step);
                truth.push((step, 0));
            } else {
                let (visit, peak) = truth.swap_remove((seed >> 16) as usize % truth.len());
                books.open.remove(&visit);
                assert_eq!(books.peak(0, visit), Some(peak));
            }
        }
    }
}
