//! One thread's slices, as a row for each interval.

use std::collections::BTreeMap;
use std::ops::Range;

use wakeline_model::{Doing, TimeSlice, interval};

/// When a process existed.
pub(super) struct Life {
    pub during: Range<u64>,
    /// For a leader, the end of the run. It is taken to wait for the others while it is not there.
    pub leads_until_ns: Option<u64>,
}

/// What the slices say of one interval.
#[derive(Clone, Default)]
pub(super) struct Seen {
    pub start_ns: u64,
    pub sums: Sums,
    /// How much of it the thread is known to have existed.
    pub alive: f64,
    /// The slices that have a stack or a file, each with its part in this interval.
    pub details: Vec<(TimeSlice, f64)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sums([f64; Doing::ALL.len()]);

pub(super) const FILE_CALLS: &[Doing] = &[Doing::FileCall, Doing::NestedFileCall];
pub(super) const LIBRARY_CALLS: &[Doing] = &[Doing::LibraryCall, Doing::CollectiveCall];
pub(super) const OBJECT_CALLS: &[Doing] = &[Doing::ObjectCall, Doing::CollectiveObjectCall];
pub(super) const WAITS: &[Doing] = &[
    Doing::Waiting,
    Doing::WaitingLocally,
    Doing::WaitingRemotely,
    Doing::Sleeping,
];
pub(super) const SAMPLES_OUTSIDE: &[Doing] = &[Doing::Running, Doing::Faulting];
pub(super) const BLOCKED: &[Doing] = &[Doing::Blocked, Doing::BlockedFaulting];
pub(super) const READY: &[Doing] = &[Doing::OnCore, Doing::Runnable];

/// `part` of `whole`, which may be nothing.
pub(super) fn share(part: f64, whole: f64) -> f64 {
    match whole > 0.0 {
        true => (part / whole).clamp(0.0, 1.0),
        false => 0.0,
    }
}

impl Sums {
    pub fn add(&mut self, doing: Doing, ns: f64) {
        self.0[doing as usize] += ns;
    }

    pub fn one(&self, doing: Doing) -> f64 {
        self.0[doing as usize]
    }

    pub fn of(&self, kinds: &[Doing]) -> f64 {
        kinds.iter().map(|doing| self.one(*doing)).sum()
    }

    /// In any library's calls. Where there are both kinds, MPI-IO's are taken to lie inside the others.
    pub fn in_libraries(&self) -> f64 {
        self.of(LIBRARY_CALLS).max(self.of(OBJECT_CALLS))
    }

    /// In calls that reach the kernel.
    pub fn calls(&self) -> f64 {
        self.of(FILE_CALLS) + self.one(Doing::OtherCall)
    }
}

impl Seen {
    /// In library calls, and not in the calls or waits that those make.
    pub fn library(&self) -> f64 {
        let sums = &self.sums;
        let room = self.alive - sums.calls() - sums.of(WAITS);
        (sums.in_libraries() - sums.one(Doing::NestedFileCall))
            .min(room)
            .max(0.0)
    }

    /// The part of that above MPI-IO.
    pub fn above_mpiio(&self) -> f64 {
        let beneath = (self.sums.of(LIBRARY_CALLS)).max(self.sums.one(Doing::NestedFileCall));
        (self.sums.of(OBJECT_CALLS) - beneath).clamp(0.0, self.library())
    }

    pub fn recorded(&self) -> f64 {
        self.sums.calls() + self.sums.of(WAITS) + self.library()
    }

    pub fn outside(&self) -> f64 {
        (self.alive - self.recorded()).max(0.0)
    }
}

/// Each interval that `during` touches, with the length of the overlap.
pub(super) fn overlaps(during: Range<u64>) -> impl Iterator<Item = (u64, f64)> {
    let next = |last: &Range<u64>| Some(interval(last.end)).filter(|next| next.start == last.end);
    std::iter::successors(Some(interval(during.start)), next)
        .take_while(move |it| it.start < during.end)
        .map(move |it| {
            (
                it.start,
                it.end
                    .min(during.end)
                    .saturating_sub(it.start.max(during.start)) as f64,
            )
        })
}

/// Puts slices on the job's intervals, which another node's only overlap.
pub(super) fn tabulate(slices: &[TimeSlice], life: &Life, is_main: bool) -> Vec<Seen> {
    let mut table = BTreeMap::<u64, Seen>::new();
    for slice in slices {
        let mut during = slice.start_ns..slice.start_ns + slice.length_ns;
        let density = match slice.ns {
            Some(ns) => ns as f64 / slice.length_ns as f64,
            // A thread that is left waiting for ever is idle, and may be gone.
            None if !is_main && WAITS.contains(&slice.doing) => continue,
            // A call that never returned lasted until its thread was next seen to do anything.
            None => {
                let is_sign =
                    |it: &&TimeSlice| it.start_ns >= during.end && it.doing < Doing::OnCore;
                let next_ns = slices.iter().filter(is_sign).map(|it| it.start_ns).min();
                during = during.end..next_ns.unwrap_or(life.during.end);
                1.0
            }
        };
        for (start_ns, overlap) in overlaps(during) {
            let (seen, ns) = (table.entry(start_ns).or_default(), overlap * density);
            seen.sums.0[slice.doing as usize] += ns;
            if slice.stack.is_some() || slice.path.is_some() {
                let bytes = if start_ns <= slice.start_ns {
                    slice.bytes
                } else {
                    0
                };
                seen.details.push((TimeSlice { bytes, ..*slice }, ns));
            }
        }
    }
    if is_main {
        overlaps(life.during.clone()).for_each(|(at, ns)| table.entry(at).or_default().alive = ns);
        let absences = life
            .leads_until_ns
            .map(|end| [0..life.during.start, life.during.end..end]);
        for (at, ns) in absences.into_iter().flatten().flat_map(overlaps) {
            let seen = table.entry(at).or_default();
            seen.alive += ns;
            seen.sums.0[Doing::Waiting as usize] += ns;
        }
    }
    let complete = |(start_ns, mut seen): (u64, Seen)| {
        let (sums, length) = (seen.sums, (interval(start_ns).end - start_ns) as f64);
        let recorded = (sums.calls() + sums.of(WAITS)).max(sums.in_libraries());
        if !is_main {
            seen.alive =
                (sums.of(READY) + sums.of(BLOCKED)).max(recorded + sums.of(SAMPLES_OUTSIDE));
        }
        seen.alive = seen.alive.max(recorded).min(length);
        // A signal handler's calls can lie inside another.
        let fit = length / length.max(sums.calls() + sums.of(WAITS));
        (seen.sums.0[..Doing::Running as usize].iter_mut()).for_each(|ns| *ns *= fit);
        Seen { start_ns, ..seen }
    };
    table.into_iter().map(complete).collect()
}
