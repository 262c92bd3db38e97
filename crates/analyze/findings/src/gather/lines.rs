//! The I/O time of lines that is in no event: libraries, page faults, pipes and sockets.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Call, Catalog, Layer, LeftOut, LeftOutKind, Op, PathId};
use wakeline_summary::{Amount, Cause, LibraryWork, RunTime, Selection, Spent, library_work};

use super::file_sample::FileSample;
use super::history::History;
use super::places::Places;
use super::{files, plain_group};
use crate::caller::{Caller, RuntimePart};
use crate::group::{CallGroup, Class};
use crate::library_time::Work;
use crate::load::{BLOCK_BYTES, Load};
use crate::position::Position;

/// A reader of a pipe gets no more than was written. It is at fault if it cuts each write into this
/// many pieces, or takes no more than [`TINY_READ_BYTES`] from a writer that was not seen.
const PIECES_OF_A_WRITE: u64 = 4;
const TINY_READ_BYTES: u64 = 8;

/// An interpreter without symbols shows nothing of what it does. No more than this is for a call.
const INTERPRETER_NS_A_CALL: f64 = 1000.0;

/// gfortran's buffer for formatted files, with room for a last record. Others get 128 KiB.
const FORMATTED_BUFFER_BYTES: f64 = 9000.0;

/// Faults on pages that are cached, or were read ahead, stay on the core.
const MIN_BLOCKED_IN_FAULTS: f64 = 0.1;

/// A site's row, and what its time went on.
type LineKey = (u32, Cause, Option<Work>);

/// The time of one kind at one line.
#[derive(Default)]
struct LineTime {
    spent: Spent,
    costliest: (f64, Position),
    files: FileSample,
}

pub(super) struct Lines<'a> {
    catalog: &'a Catalog,
    places: &'a Places<'a>,
    times: Vec<(LineKey, LineTime)>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        time: &RunTime,
        places: &'a Places<'a>,
        selection: &Selection<'_>,
        groups: &[CallGroup],
    ) -> Self {
        let left_out = catalog
            .left_out
            .iter()
            .flatten()
            .map(|it| (it.stack, it.sums.calls as f64));
        let calls = groups
            .iter()
            .map(|it| (it.position.site_stack(), it.total.calls))
            .chain(left_out);
        let busy = calls.filter(|it| it.1 >= Load::MANY_CALLS);
        let busy_lines = FxHashSet::from_iter(busy.filter_map(|it| Some(places.site(it.0?))));
        let mut times = FxHashMap::<_, LineTime>::default();
        for (place, spent) in time.places.iter().chain(&time.other_places) {
            let position = places.position(place.stack, place.waiting_at);
            let (cause, work) = match (place.cause, place.stack) {
                _ if place.is_in_call => (place.cause, Some(Work::InCall)),
                (Cause::IoLibraries, Some(stack)) => {
                    (place.cause, library_work(catalog, stack).map(work_of))
                }
                (Cause::Compute, None) => continue,
                (Cause::Compute, _) => {
                    let has_calls = position
                        .site_stack()
                        .is_some_and(|it| busy_lines.contains(&places.site(it)));
                    let caller =
                        has_calls.then(|| Caller::of(catalog, position, None, Layer::Posix));
                    match caller.and_then(|it| it.runtime_part()) {
                        Some(RuntimePart::Helper) => (Cause::IoLibraries, Some(Work::PerCall)),
                        Some(RuntimePart::Interpreter) => (Cause::Compute, Some(Work::PerCall)),
                        None => continue,
                    }
                }
                (cause, _) => (cause, None),
            };
            // A library's time goes with its line's calls, which the filter has judged.
            let is_kept = !matches!(cause, Cause::PageFaults | Cause::FileCalls)
                || selection.keeps_path(place.path);
            let Some(stack) = position.site_stack().filter(|_| is_kept) else {
                continue;
            };
            let line = times.entry((places.site(stack), cause, work)).or_default();
            line.spent.add(spent);
            if spent.ns >= line.costliest.0 {
                line.costliest = (spent.ns, position);
            }
            if let Some(path) = place.path {
                line.files.add(path, spent.ns as u64);
            }
        }
        let mut times = Vec::from_iter(times);
        times.sort_unstable_by_key(|it| it.0);
        Self {
            catalog,
            places,
            times,
        }
    }

    /// Gives the calls on objects the time of the wrappers around them, such as h5py.
    pub(super) fn add_to_callers(&self, groups: &mut [CallGroup]) {
        let mut calls = FxHashMap::<_, f64>::default();
        for group in &*groups {
            *calls.entry(group.place).or_default() += group.total.calls;
        }
        for group in groups {
            let share = group.total.calls / calls[&group.place].max(1.0);
            let first = self.times.partition_point(|it| Some(it.0.0) < group.place);
            let own = self.times[first..].iter();
            let own = own.take_while(|it| Some(it.0.0) == group.place);
            for (_, line) in
                own.filter(|it| it.0.1 == Cause::IoLibraries && it.0.2 != Some(Work::InCall))
            {
                let ns = line.spent.waited_ns * share;
                group.around.add(Work::PerCall, ns, line.costliest.1);
            }
        }
    }

    pub(super) fn add_to(&self, groups: &mut Vec<CallGroup>, history: &History<'_>) {
        let of = |cause| self.times.iter().filter(move |it| it.0.1 == cause);
        let waits = |it: &Spent| it.blocked_ns >= it.ns * MIN_BLOCKED_IN_FAULTS;
        for (_, line) in of(Cause::PageFaults).filter(|it| waits(&it.1.spent)) {
            // Their bytes are a page for each fault.
            let bytes = line.spent.bytes as f64;
            let call = Call::new("mmap", Layer::Posix, Op::Map);
            let load = (Class::Fault, bytes / BLOCK_BYTES as f64, bytes, 1.0);
            groups.push(self.group(call, line, line.costliest.1, load, history));
        }
        groups.extend(self.of_pipes(history));

        let function = |position: Position| {
            let site = self.catalog.site(position.site_stack()?)?.frame;
            Some((site.file.as_deref(), site.function.as_deref()?))
        };
        let mut by_line = FxHashMap::<u32, Vec<usize>>::default();
        let mut by_function = FxHashMap::<_, Vec<usize>>::default();
        let mut by_file = FxHashMap::<PathId, Vec<usize>>::default();
        for (index, group) in groups.iter().enumerate() {
            let Some(stack) = group.position.site_stack() else {
                continue;
            };
            by_line
                .entry(self.places.site(stack))
                .or_default()
                .push(index);
            by_function
                .entry(function(group.position))
                .or_default()
                .push(index);
            group
                .files
                .paths
                .iter()
                .for_each(|path| by_file.entry(*path).or_default().push(index));
        }
        for ((place, ..), line) in of(Cause::OtherWaits) {
            for &index in by_line.get(place).into_iter().flatten() {
                groups[index].asleep = line.spent;
            }
        }
        for &((place, cause, work), ref line) in of(Cause::IoLibraries).chain(of(Cause::Compute)) {
            // What no name shows is the work of a Fortran statement, which its buffer tells.
            let is_formatted = |index: &usize| {
                (1.0..=FORMATTED_BUFFER_BYTES).contains(&groups[*index].total.mean_bytes())
            };
            let work = work.unwrap_or_else(|| {
                match by_line
                    .get(&place)
                    .is_some_and(|it| it.iter().any(is_formatted))
                {
                    true => Work::Formatting,
                    false => Work::Conversion,
                }
            });
            let position = line.costliest.1;
            // One line often formats or parses what its neighbour writes or reads.
            let neighbours = function(position).and_then(|it| by_function.get(&Some(it)));
            let on_file = line
                .files
                .paths()
                .first()
                .and_then(|(path, _)| by_file.get(path));
            let on_both = (neighbours.zip(on_file)).map(|(near, on_file)| {
                Vec::from_iter(
                    near.iter()
                        .copied()
                        .filter(|it| on_file.binary_search(it).is_ok()),
                )
            });
            let others = [on_both.as_ref(), neighbours, on_file];
            let others = others.into_iter().filter(|_| work != Work::PerCall);
            let size = |index: usize, groups: &[CallGroup]| part_of(work, &groups[index]);
            let mut choices = [by_line.get(&place)].into_iter().chain(others).flatten();
            let Some((chosen, whole)) = choices.find_map(|chosen| {
                let whole: f64 = chosen.iter().map(|index| size(*index, groups)).sum();
                (whole > 0.0).then_some((chosen, whole))
            }) else {
                continue;
            };
            let believed = match cause {
                Cause::Compute => (whole * INTERPRETER_NS_A_CALL / line.spent.ns.max(1.0)).min(1.0),
                _ => 1.0,
            };
            for &index in chosen {
                let ns = line.spent.waited_ns * believed * size(index, groups) / whole;
                groups[index].around.add(work, ns, position);
            }
        }
    }

    /// Small reads and writes of pipes, and tiny reads of sockets.
    fn of_pipes(&self, history: &History<'_>) -> impl Iterator<Item = CallGroup> {
        let all = self.catalog.left_out.iter().flatten();
        let pipes = all.filter(|it| matches!(it.kind, LeftOutKind::Pipe | LeftOutKind::Socket));
        let (mut by_line, mut writes) = (BTreeMap::new(), 0u64);
        for left_out in pipes {
            if left_out.op == Op::Write {
                writes = writes.saturating_add(left_out.sums.calls);
            }
            if let Some(stack) = left_out.stack {
                let ops = by_line
                    .entry(self.places.site(stack))
                    .or_insert_with(Vec::new);
                match ops
                    .iter_mut()
                    .find(|it: &&mut LeftOut| (it.op, it.kind) == (left_out.op, left_out.kind))
                {
                    Some(known) => known.sums.add(left_out.sums),
                    None => ops.push(*left_out),
                }
            }
        }
        by_line.into_iter().filter_map(move |(place, ops)| {
            let key = (place, Cause::FileCalls, None);
            let line = &self.times[self.times.binary_search_by_key(&key, |it| it.0).ok()?].1;
            let main = ops.iter().max_by_key(|it| it.sums.calls)?;
            let (calls, bytes) = (main.sums.calls, main.sums.bytes);
            let is_at_fault = match main.op {
                Op::Read if writes == 0 => bytes / calls.max(1) <= TINY_READ_BYTES,
                Op::Read => calls / PIECES_OF_A_WRITE >= writes,
                // On a socket, each write is as a rule a message that cannot wait.
                op => op == Op::Write && main.kind == LeftOutKind::Pipe,
            };
            let class = match is_at_fault && bytes / calls.max(1) < BLOCK_BYTES {
                true => Class::Small,
                false => Class::Other,
            };
            let share = calls as f64
                / ops
                    .iter()
                    .map(|it| it.sums.calls as f64)
                    .sum::<f64>()
                    .max(1.0);
            let call = Call::new(main.op.name(), Layer::Posix, main.op);
            let position = Position {
                stack: main.stack,
                waiting_at: None,
            };
            let group = self.group(
                call,
                line,
                position,
                (class, calls as f64, bytes as f64, share),
                history,
            );
            Some(CallGroup {
                channel: Some(main.kind),
                ..group
            })
        })
    }

    /// A group that has a share of a line's time, in one class of so many calls and bytes.
    fn group(
        &self,
        call: Call,
        line: &LineTime,
        position: Position,
        (class, calls, bytes, share): (Class, f64, f64, f64),
        history: &History<'_>,
    ) -> CallGroup {
        let mut loads = [Load::default(); Class::COUNT];
        let (ns, waited_ns) = (line.spent.ns * share, line.spent.waited_ns * share);
        loads[class as usize] = Load {
            calls,
            bytes,
            ns,
            waited_ns,
        };
        let mut files = files(&line.files, history, call.op);
        files.count = Amount::Count(files.count.value());
        CallGroup {
            position,
            caller: Caller::of(self.catalog, position, None, Layer::Posix),
            ..plain_group(call, loads, files)
        }
    }
}

fn work_of(work: LibraryWork) -> Work {
    match work {
        LibraryWork::Compression => Work::Compression,
        LibraryWork::Formatting => Work::Formatting,
        LibraryWork::Decoding => Work::Decoding,
        LibraryWork::Serialising | LibraryWork::Format => Work::Conversion,
        LibraryWork::Listing => Work::Listing,
        LibraryWork::Buffering => Work::PerCall,
    }
}

/// How much of some library work is done for a group, beside the others that it may be done for.
fn part_of(work: Work, group: &CallGroup) -> f64 {
    match (work, group.call.op) {
        (Work::PerCall, _) => group.total.calls,
        (Work::Listing, Op::Readdir) => group.total.calls,
        (Work::Listing, _) => 0.0,
        (_, Op::Read | Op::Write) => group.total.bytes + group.load(&[Class::Held]).bytes,
        _ => 0.0,
    }
}
