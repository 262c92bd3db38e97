//! Sharing a thread's time by cause among its spans and rounds.
//!
//! Calls and waits were recorded with their span, so each goes where it belongs, however long its
//! interval is. The rest of an interval is shared by how long each span was the innermost, and the
//! samples of a span's name say what its time on a core was for.

use rustc_hash::FxHashMap;
use wakeline_model::{Doing, NameId, StackId};

use super::cells::{Cell, Cells, Within};
use super::{Part, Parts};
use crate::time::division::Stretch;
use crate::time::split::{Cause, Shares};
use crate::time::table::{SAMPLES_OUTSIDE, Sums, WAITS, share};
use crate::time::thread::{Charge, Thread};

const ON_CORE: [Cause; 3] = [Cause::PageFaults, Cause::IoLibraries, Cause::Compute];

/// What the samples in the spans of one name found.
#[derive(Default)]
struct Sampled {
    shares: Shares,
    /// Of the time in faults and libraries.
    by_stack: FxHashMap<Option<StackId>, f64>,
}

fn sampled(thread: &Thread) -> FxHashMap<Option<NameId>, Sampled> {
    let mut all = FxHashMap::<_, Sampled>::default();
    let is_sample = |it: &&Charge| match it.cause {
        Cause::Compute => true,
        cause => ON_CORE.contains(&cause) && !it.is_in_call && it.stack.is_some(),
    };
    for charge in thread.charges.iter().filter(is_sample) {
        let sampled = all.entry(charge.span).or_default();
        sampled.shares[charge.cause] += charge.ns;
        if charge.cause.is_io() {
            *sampled.by_stack.entry(charge.stack).or_default() += charge.ns;
        }
    }
    all
}

fn in_library(sums: &Sums) -> f64 {
    (sums.in_libraries() - sums.one(Doing::NestedFileCall)).max(0.0)
}

/// The causes of recorded calls and waits, and how much of them was waiting for others.
/// `awaited` is what all the stretch's waiting came to, and `library` all its time in libraries.
fn recorded(sums: &Sums, stretch: &Stretch, awaited: &Shares, library: f64) -> (Shares, f64) {
    let (in_call, in_wait) = (stretch.call_share.unwrap_or(1.0), stretch.wait_share);
    let (mut shares, own) = (Shares::default(), in_library(sums));
    let waiting = sums.of(&[Doing::Waiting, Doing::WaitingLocally]) * in_wait;
    shares.add(awaited, share(waiting, awaited.total()));
    let for_peers = share(
        stretch.own[Cause::Peers].min(stretch.in_collective),
        library * in_call,
    );
    shares[Cause::FileCalls] += sums.calls() * in_call;
    shares[Cause::Peers] += own * in_call * for_peers;
    shares[Cause::IoLibraries] += own * in_call * (1.0 - for_peers);
    shares[Cause::Network] += sums.one(Doing::WaitingRemotely) * in_wait;
    shares[Cause::OtherWaits] += sums.one(Doing::Sleeping) * in_wait;
    shares[Cause::Runnable] +=
        (sums.calls() + own) * (1.0 - in_call) + sums.of(WAITS) * (1.0 - in_wait);
    (shares, waiting)
}

fn less(mut shares: Shares, taken: &Shares) -> Shares {
    (Cause::ALL.into_iter()).for_each(|it| shares[it] = (shares[it] - taken[it]).max(0.0));
    shares
}

/// A thread's time in each span and round, with that on a core kept apart.
#[derive(Default)]
struct Shared {
    parts: FxHashMap<Within, (Part, Shares)>,
    /// What samples have given to portable spans, and their intervals had no room for.
    debt: f64,
}

impl Shared {
    fn add_stretch(
        &mut self,
        stretch: &Stretch,
        all: Shares,
        cells: &[((u64, Within), Cell)],
        is_portable: impl Fn(NameId) -> bool,
    ) {
        let awaited = less(all, &stretch.own);
        let library = cells.iter().map(|(_, cell)| in_library(&cell.sums)).sum();
        let (mut left, mut rests) = (all, Vec::new());
        let mut unrecorded_waiting = awaited.total();
        for ((_, within), cell) in cells {
            let (shares, waiting) = recorded(&cell.sums, stretch, &awaited, library);
            let (part, on_core) = self.parts.entry(*within).or_default();
            part.shares.add(&shares, 1.0);
            part.waiting += waiting;
            (left, unrecorded_waiting) = (less(left, &shares), unrecorded_waiting - waiting);
            if within.0.is_some_and(&is_portable) {
                on_core[Cause::Compute] += cell.sums.of(SAMPLES_OUTSIDE);
                self.debt += cell.sums.of(SAMPLES_OUTSIDE);
            } else if within.0.is_some() {
                rests.push((*within, (cell.elapsed - shares.total()).max(0.0)));
            }
        }
        let on_core: f64 = ON_CORE.iter().map(|it| left[*it]).sum();
        let paid = self.debt.min(on_core);
        self.debt -= paid;
        (ON_CORE.into_iter()).for_each(|it| left[it] *= 1.0 - share(paid, on_core));

        let in_spans: f64 = rests.iter().map(|(_, ns)| ns).sum();
        let whole = left.total().max(in_spans);
        for (within, ns) in rests.into_iter().chain([((None, None), whole - in_spans)]) {
            let ((part, on_core), factor) =
                (self.parts.entry(within).or_default(), share(ns, whole));
            part.waiting += unrecorded_waiting.max(0.0) * factor;
            // What others did while the thread waited is not for its own samples to divide.
            let own = 1.0 - share(unrecorded_waiting, left.total());
            for cause in Cause::ALL {
                let own = if ON_CORE.contains(&cause) { own } else { 0.0 };
                on_core[cause] += left[cause] * factor * own;
                part.shares[cause] += left[cause] * factor * (1.0 - own);
            }
        }
    }
}

/// `resolved` has what each of the thread's stretches came to.
pub(super) fn of_thread(thread: &Thread, resolved: &[Shares], found: Cells) -> Parts {
    let (mut cells, mut shared) = (Vec::from_iter(found.cells), Shared::default());
    cells.sort_unstable_by_key(|(key, _)| *key);
    for (stretch, all) in thread.stretches.iter().zip(resolved) {
        let from = |ns| cells.partition_point(|((start_ns, _), _)| *start_ns < ns);
        let own = &cells[from(stretch.start_ns)..from(stretch.start_ns + 1)];
        shared.add_stretch(stretch, *all, own, |name| found.portable.contains(&name));
    }

    let (sampled, mut lines) = (sampled(thread), found.lines);
    let costliest = FxHashMap::from_iter(sampled.iter().filter_map(|(span, it)| {
        let (stack, ns) = it
            .by_stack
            .iter()
            .max_by_key(|(stack, ns)| (**ns as u64, **stack))?;
        Some((*span, ((*stack)?, share(*ns, it.shares.total()))))
    }));
    let mut parts = Parts {
        lacks_late_rounds: found.lacks_late_rounds,
        ..Parts::default()
    };
    for (within @ (span, round), (mut part, on_core)) in shared.parts {
        match sampled.get(&span).filter(|it| it.shares.total() > 0.0) {
            Some(it) => part
                .shares
                .add(&it.shares, on_core.total() / it.shares.total()),
            None => part.shares.add(&on_core, 1.0),
        }
        if let Some((stack, share)) = costliest.get(&span) {
            *lines.entry((within, *stack)).or_default() += on_core.total() * share;
        }
        let of_round = round.map(|round| parts.rounds.entry(round).or_default());
        for sum in of_round
            .into_iter()
            .chain([parts.spans.entry(span).or_default()])
        {
            sum.add(&part);
            sum.threads = 1;
        }
    }
    let mut by_span = FxHashMap::<_, f64>::default();
    for (((span, round), stack), ns) in lines {
        *by_span.entry((span, stack)).or_default() += ns;
        if let Some(part) = round.and_then(|round| parts.rounds.get_mut(&round)) {
            part.line = part.line.max((ns as u64, span, Some(stack)));
        }
    }
    for ((span, stack), ns) in by_span {
        (parts.spans.entry(span))
            .and_modify(|it| it.line = it.line.max((ns as u64, span, Some(stack))));
    }
    parts
}
