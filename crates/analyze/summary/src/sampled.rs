//! Adds the time that has a stack and no event, which samples found, to the rows of a summary.

use rustc_hash::FxHashMap;
use wakeline_model::{Call, Layer, Op};

use crate::filter::Selection;
use crate::fold::{NO_SITE, Rows};
use crate::time::{Cause, RunTime, Spent};
use crate::totals::{Sampled, Totals};

pub(crate) fn sampled(cause: Cause, spent: &Spent) -> Option<Sampled> {
    let (ns, none) = (spent.ns as u64, Sampled::default());
    match cause {
        Cause::PageFaults => Some(Sampled {
            page_fault_ns: ns,
            bytes_faulted: spent.bytes,
            ..none
        }),
        Cause::IoLibraries => Some(Sampled {
            library_ns: ns,
            ..none
        }),
        _ => None,
    }
}

/// The sums of all inputs so far, by row.
#[derive(Default)]
pub(crate) struct SampledRows {
    /// What a row has if no sample fell on it; `None` if no input has samples.
    nothing: Option<Sampled>,
    /// Each with the file that has its greatest single part.
    by_site: FxHashMap<u32, (Sampled, Option<(u64, u32)>)>,
    by_file: FxHashMap<u32, Sampled>,
}

impl SampledRows {
    /// Adds an input's samples, also to its processes unless a filter divides those by file.
    /// Returns their sum.
    pub(crate) fn add(
        &mut self,
        time: &RunTime,
        kept: &Selection<'_>,
        rows: &Rows,
        by_process: &mut [Totals],
    ) -> Option<Sampled> {
        time.split.ns(Cause::IoLibraries)?;
        self.nothing = Some(Sampled::default());
        let mut all = Sampled::default();
        for (place, spent) in time
            .places
            .iter()
            .filter(|(it, _)| kept.keeps_path(it.path))
        {
            let Some(more) = sampled(place.cause, spent) else {
                continue;
            };
            let site = place.stack.map_or(NO_SITE, |id| rows.of_stack[id.index()]);
            let (sum, main_file) = self.by_site.entry(site).or_default();
            sum.add(&more);
            all.add(&more);
            if let Some(file) = place.path.map(|id| rows.file(id)) {
                self.by_file.entry(file).or_default().add(&more);
                *main_file = Some((more.ns(), file)).max(*main_file);
            }
        }
        if kept.keeps_path(None) {
            (by_process.iter_mut()).for_each(|totals| totals.sampled = self.nothing);
            for (process, cause, spent) in &time.by_process {
                let sampled = sampled(*cause, spent);
                by_process[process.index()].add(&Totals {
                    sampled,
                    ..Totals::default()
                });
            }
        }
        Some(all)
    }

    /// The files that samples fell on; `None` if no input has samples.
    pub(crate) fn into_files(self) -> Option<FxHashMap<u32, Sampled>> {
        self.nothing.map(|_| self.by_file)
    }

    pub(crate) fn of_site(&self, site: u32) -> Option<Sampled> {
        self.by_site.get(&site).map(|it| it.0).or(self.nothing)
    }

    /// For a site that made no call: what stands for its main one, and its main file.
    pub(crate) fn main_work(&self, site: u32) -> Option<(Call, Option<u32>)> {
        let (sum, file) = self.by_site.get(&site).filter(|it| it.0.ns() > 0)?;
        let call = match sum.page_fault_ns > sum.library_ns {
            true => Call::new("(page faults)", Layer::Posix, Op::Map),
            false => Call::new("(I/O libraries)", Layer::Posix, Op::Other),
        };
        Some((call, file.map(|(_, file)| file)))
    }
}
