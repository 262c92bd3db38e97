//! What an input adds to the views besides its events: counters, tallies and samples.

use std::sync::Mutex;

use rustc_hash::FxHashSet;
use wakeline_model::{Activity, FileCounters, Layer, Source, interval};

use super::cost::Cost;
use super::entry::{Entry, IO_LIBRARIES, Members, PAGE_FAULTS, Scope};
use super::heat::During;
use super::kind::{Kind, UNLISTED};
use super::positions::Positions;
use super::sizes;
use super::sums::ThreadSums;
use crate::filter::Selection;
use crate::fold::{kept_tallies, lock, reach_the_kernel, unlisted};
use crate::layers::library_sums;
use crate::sampled::sampled;
use crate::sums::{Role, Sums};
use crate::time::{Cause, RunTime};
use crate::totals::Totals;

/// One input, and where its entries go.
pub(super) struct Adder<'a> {
    pub(super) source: &'a dyn Source,
    pub(super) selection: &'a Selection<'a>,
    pub(super) positions: &'a Positions<'a>,
    pub(super) sums: &'a mut ThreadSums,
}

fn entry(members: Members, roles: &[Role], sums: &Sums) -> Entry {
    let mut totals = Totals::default();
    (roles.iter()).for_each(|&role| totals.add(&Totals::counted_once(role, sums)));
    Entry {
        members,
        cost: Cost::from(&totals),
        own: Cost::from(&Totals::within_layer(Role::Direct, sums)),
    }
}

impl Adder<'_> {
    /// Adds the calls that no event stands for. Returns whether any is drawn evenly over its file's
    /// period, for want of better.
    pub(super) fn counters(&mut self, scope: Scope, has_activity: bool) -> bool {
        let (all, positions) = (self.source.counters(), self.positions);
        let reached_kernel = FxHashSet::from_iter(reach_the_kernel(all));
        let mut is_spread = false;
        for file in all
            .iter()
            .filter(|it| self.selection.keeps_counters(it) == Some(true))
        {
            let is_counted_below = reached_kernel.contains(&file.path);
            let roles = Role::of_sums(file.layer, file.beneath_mpiio, is_counted_below);
            let mut members = positions.counted_members(file);
            let is_repeated = file.layer.is_library() && is_counted_below;
            if !self.selection.looks_at_times() && !is_repeated {
                self.sizes(members, file);
            }

            let parts = unlisted(file);

            let periods = [file.reads.period_ns, self.write_period(file), None];
            for ((sums, &call), period) in parts
                .iter()
                .zip(positions.counted_calls(file.layer))
                .zip(periods)
            {
                members[Kind::Call] = call;
                let mut entry = entry(members, roles, sums);
                self.sums.add_to_tables(&entry, scope);
                if let Some((first_ns, last_ns)) =
                    period.filter(|_| self.source.blocks().is_empty())
                {
                    if has_activity {
                        (entry.members[Kind::All], entry.members[Kind::Lane]) =
                            (UNLISTED, UNLISTED);
                    }
                    let during = During::Period(first_ns, last_ns.saturating_sub(first_ns));
                    self.sums.add_heat(&entry.members, during, &entry.cost);
                    is_spread = true;
                }
            }
        }
        is_spread
    }

    /// The writes' time includes that of syncs, which may go on long after the last write.
    fn write_period(&self, file: &FileCounters) -> Option<(u64, u64)> {
        let (first_ns, last_ns) = file.writes.period_ns?;
        let Some((_, end_ns)) = file.period_ns.filter(|_| file.syncs > Some(0)) else {
            return Some((first_ns, last_ns));
        };
        let ranks = (self.source.catalog().run.ranks).filter(|_| file.process.is_none());
        let busy_ns = file.writes.all.duration_ns / u64::from(ranks.unwrap_or(1).max(1));
        let synced_ns = first_ns.saturating_add(busy_ns).min(end_ns);
        Some((first_ns, last_ns.max(synced_ns)))
    }

    /// Adds the calls of libraries with objects, which count only within their own layer.
    pub(super) fn library_counters(&mut self) {
        let (all, positions) = (self.source.library_counters(), self.positions);
        for record in all
            .iter()
            .filter(|it| self.selection.keeps_library_counters(it))
        {
            let file = &record.calls;
            let mut members = positions.counted_members(file);
            members[Kind::Object] = positions.object(record.object);
            members[Kind::ObjectCalls] = members[Kind::Object];
            let mut parts = unlisted(file);
            parts[2].calls = library_sums(record)
                .calls
                .saturating_sub(parts[0].calls.saturating_add(parts[1].calls));
            for (sums, &call) in parts.iter().zip(positions.counted_calls(file.layer)) {
                members[Kind::Call] = call;
                (self.sums).add_to_tables(&entry(members, &[], sums), Scope::Everything);
            }
        }
    }

    fn sizes(&mut self, mut members: Members, file: &FileCounters) {
        for (is_write, transfers) in [(false, &file.reads), (true, &file.writes)] {
            for (bucket, &calls) in transfers.sizes.iter().flatten().enumerate() {
                members[Kind::Size] = sizes::member(bucket, is_write);
                let sums = Sums {
                    calls,
                    ..Sums::default()
                };
                (self.sums).add_to_tables(&entry(members, &[Role::Direct], &sums), Scope::Sizes);
            }
        }
    }

    pub(super) fn tallies(&mut self) {
        for (tally, roles, sums) in kept_tallies(self.source, self.selection) {
            let mut members = self
                .positions
                .members(Some(tally.process), Some(tally.path));
            self.positions
                .set_stack(&mut members, tally.stack, tally.call.0);
            members[Kind::Call] = self.positions.calls[tally.call.index()];
            (self.sums).add_to_tables(&entry(members, roles, &sums), Scope::Everything);
        }
    }

    /// Adds bytes over time, for an input with no events. They belong to no file.
    pub(super) fn activity(&mut self) {
        let all = self.source.activity();
        let is_mpiio = |it: &Activity| it.layer == Layer::MpiIo;
        let only_mpiio = all.iter().all(is_mpiio);
        let run_ns = self.source.catalog().run.duration_ns.unwrap_or(u64::MAX);
        for series in all
            .iter()
            .filter(|it| self.selection.keeps_process(it.process))
        {
            let members = self.positions.members(Some(series.process), None);
            let roles = Role::of_sums(series.layer, false, !only_mpiio);
            let amounts = series.bytes_read.iter().zip(&series.bytes_written);
            for (step, (&bytes_read, &bytes_written)) in (0..).zip(amounts) {
                let sums = Sums {
                    bytes_read,
                    bytes_written,
                    ..Sums::default()
                };
                // The last interval outlasts the run, but its bytes moved before the end.
                let start_ns =
                    (series.interval_ns.saturating_mul(step)).min(run_ns.saturating_sub(1));
                let during = During::Period(start_ns, series.interval_ns.min(run_ns - start_ns));
                self.sums
                    .add_heat(&members, during, &entry(members, roles, &sums).cost);
            }
        }
    }

    /// Adds the time in page faults and I/O libraries.
    pub(super) fn samples(&mut self) {
        let (positions, selection) = (self.positions, self.selection);
        let sums = Mutex::new(&mut *self.sums);
        RunTime::with_spending(
            self.source,
            selection,
            &|process, [at_ns, last_ns], place, spent| {
                let Some(found) =
                    sampled(place.cause, spent).filter(|_| selection.keeps_path(place.path))
                else {
                    return;
                };
                let mut members = positions.members(Some(process), place.path);
                let call = if place.cause == Cause::PageFaults {
                    PAGE_FAULTS
                } else {
                    IO_LIBRARIES
                };
                positions.set_stack(&mut members, place.stack, call);
                positions.set_period(&mut members, at_ns, at_ns);
                let own = Cost::default();
                let cost = Cost {
                    sampled_ns: found.ns(),
                    ..own
                };
                let during = During::Period(at_ns, interval(last_ns).end.saturating_sub(at_ns));
                let mut sums = lock(&sums);
                sums.add_to_tables(&Entry { members, cost, own }, Scope::Everything);
                sums.add_heat(&members, during, &cost);
            },
        );
    }
}
