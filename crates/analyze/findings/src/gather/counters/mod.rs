//! Makes groups of inputs that count calls, as Darshan's logs do.
//!
//! A file's reads and writes are judged by its events if those are complete, and otherwise by its
//! counters; never by both.
//!
//! Counters are coarser than events:
//!
//! - Time by size, order or alignment is shared out by the cost of a call and its bytes.
//! - Opens, lookups and seeks share the metadata time as 2 : 1 : 0.1.
//! - With a whole trace, syncs have the writes' time that no segment accounts for. Otherwise a sync
//!   is taken to cost as much as a write.
//! - stdio's requests are small only with a flush or a seek each.
//! - The smallest MPI-IO calls are taken as the independent ones.
//! - The late rank is the one that spent least time in collective calls.
//! - All selections are taken to be the commonest.
//! - Alignment is judged by the block size that Darshan recorded.

mod classes;
mod clock;
mod flows;
mod libraries;
mod mixed;
mod records;
mod stacks;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wakeline_model::{Call, Event, FileCounters, Layer, Op, PathId, Source, Transfers};
use wakeline_summary::Selection;

use super::file_sample::FileSample;
use super::history::History;
use super::places::Places;
use super::throughput::RankThroughput;
use super::traffic::Flows;
use super::{files, plain_group};
use crate::caller::Caller;
use crate::group::{CallGroup, Class, Imbalance, Repeats, TINY_FILE_BYTES};
use crate::load::{BLOCK_BYTES, Load};
use classes::{Kind, Part, load};
use clock::Clock;
use mixed::Calls;
use records::{Records, transfers};
use stacks::Stacks;

pub(super) struct Counted<'a> {
    records: Records<'a>,
    /// By path: whether counters stand for its transfers. Empty if there are none.
    is_counted: Vec<bool>,
    stacks: Stacks,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    family: u32,
    layer: Layer,
    op: Op,
    kind: Kind,
}

#[derive(Default)]
struct Sum {
    loads: [Load; Class::COUNT],
    beneath: Load,
    files: FileSample,
    distinct: f64,
    repeated_bytes: f64,
    block_bytes: Option<u64>,
    is_shared: bool,
    clock: Clock,
    imbalance: Option<Imbalance>,
}

impl<'a> Counted<'a> {
    pub(super) fn new(source: &'a dyn Source, selection: &Selection<'_>) -> Self {
        let records = Records::new(source, selection);
        let mut is_counted = Vec::new();
        if !records.files.is_empty() {
            is_counted.resize(records.catalog.paths.len(), false);
        }
        for record in &records.files {
            let untraced = record.reads.untraced().calls > 0 || record.writes.untraced().calls > 0;
            // Only counters tell whether MPI-IO calls were collective.
            is_counted[record.path.index()] |= untraced || record.layer.is_library();
        }
        Self {
            records,
            is_counted,
            stacks: Stacks::default(),
        }
    }

    #[inline]
    pub(super) fn leaves_to_events(&self, path: PathId) -> bool {
        self.is_counted.get(path.index()) != Some(&true)
    }

    /// Takes the lines of the events that counters stand for.
    pub(super) fn observe<'e>(&self, places: &Places<'_>, events: impl Iterator<Item = &'e Event>) {
        if self.records.catalog.run.stacks && !self.is_counted.is_empty() {
            let own = events.filter(|it| !self.leaves_to_events(it.path));
            self.stacks.observe(self.records.catalog, places, own);
        }
    }

    /// Adds the records' groups, the ranks' throughputs and the files' flows.
    pub(super) fn add_to(
        &self,
        groups: &mut Vec<CallGroup>,
        throughputs: &mut BTreeMap<u32, RankThroughput<usize>>,
        flows: &mut Flows,
        (places, history): (&Places<'_>, &History<'_>),
    ) {
        let (records, catalog) = (&self.records, self.records.catalog);
        let job_ranks = f64::from(catalog.run.ranks.unwrap_or(1).max(1));
        let (beneath, overwritten) = (records.beneath(), self.overwritten(job_ranks));
        let mut sums = BTreeMap::<Key, (usize, Sum)>::new();

        for &record in records.files.iter().filter(|it| !it.beneath_mpiio) {
            let ranks = records.ranks_of(record);
            let beneath = record
                .layer
                .is_library()
                .then(|| beneath.get(&(record.path, record.process)));
            let beneath = beneath.flatten().map(|it| &**it);
            let kernel = beneath.unwrap_or(record);
            let mut kinds = Vec::new();
            for op in [Op::Read, Op::Write]
                .into_iter()
                .filter(|op| transfers(record, *op).all.calls > 0)
            {
                let separate =
                    mixed::separate(transfers(record, op), beneath.map(|it| transfers(it, op)));
                kinds.extend(separate.into_iter().map(|calls| (op, calls)));
            }
            if job_ranks > 1.0 && record.layer != Layer::Stdio {
                (kinds.iter()).for_each(|(op, calls)| records.add_asked(flows, record, *op, calls));
            }
            for (Part { op, kind, loads }, calls) in self.parts(record, kernel, &kinds) {
                let load: Load = loads.into_iter().sum();
                if load.calls == 0.0 {
                    continue;
                }
                let key = Key {
                    family: places.family(record.path),
                    layer: record.layer,
                    op,
                    kind,
                };
                let next = groups.len() + sums.len();
                let (position, sum) = sums.entry(key).or_insert_with(|| (next, Sum::default()));
                sum.loads = std::array::from_fn(|class| sum.loads[class] + loads[class]);
                sum.files.add(record.path, load.ns as u64);
                sum.distinct += ranks;
                sum.is_shared |= ranks > 1.0;
                sum.block_bytes = sum.block_bytes.max(kernel.alignment_bytes);
                sum.clock.add(
                    record,
                    ranks,
                    load.ns,
                    calls.map(|it| (&it.own, it.is_collective)),
                );
                let Some(calls) = calls else { continue };
                // A file's extent says nothing of the few calls beside its collective ones.
                let is_aside = kind != Kind::Collective
                    && kinds.iter().any(|it| it.0 == op && it.1.is_collective);
                let repeated = match op {
                    _ if is_aside => 0.0,
                    Op::Read => reread_share(calls.kernel.as_ref().unwrap_or(&calls.own), ranks),
                    _ => *overwritten.get(&record.path).unwrap_or(&0.0),
                };
                sum.repeated_bytes += load.bytes * repeated;
                if let Some(kernel) = &calls.kernel {
                    sum.beneath = sum.beneath + self::load(kernel.all);
                }
                if kind == Kind::Collective {
                    continue;
                }
                let process = record.process.map(|id| &catalog.processes[id.index()]);
                if let Some(rank) = process.and_then(|it| it.rank) {
                    let throughput = throughputs.entry(rank).or_default();
                    throughput.add_calls(load.calls as u64, load.bytes as u64, load.ns as u64);
                    throughput.add_place(load.ns as u64, *position, record.path);
                } else if load.ns * 2.0 > record.duration_ns() as f64 {
                    let both = sum.imbalance.into_iter().chain(imbalance(record, ranks));
                    sum.imbalance = both.max_by(|a, b| a.slowest.ns.total_cmp(&b.slowest.ns));
                }
            }
        }
        records.add_kernel(flows);

        let mut sums: Vec<_> = sums.into_iter().collect();
        sums.sort_by_key(|(_, (position, _))| *position);
        groups
            .extend((sums.into_iter()).map(|(key, (_, sum))| self.group(key, sum, flows, history)));
        groups.extend(records.object_groups(&self.stacks, places, history));
        groups.extend(records.lateness(flows, history));
    }

    /// A record's parts, and for those of transfers, the calls that they stand for.
    fn parts<'c>(
        &self,
        record: &FileCounters,
        kernel: &FileCounters,
        kinds: &'c [(Op, Calls)],
    ) -> Vec<(Part, Option<&'c Calls>)> {
        let mut others = classes::metadata_parts(record);
        let mut parts = Vec::new();
        if !self.leaves_to_events(record.path) {
            let ranks = self.records.ranks_of(record);
            parts.extend(kinds.iter().map(|(op, calls)| {
                (
                    classes::transfer_part(record, kernel, (*op, calls), ranks),
                    Some(calls),
                )
            }));
            others.extend(classes::syncs_among_writes(record));
        } else if record.layer == Layer::Posix {
            others.push(classes::syncs_beside_events(record));
        }
        parts.extend(others.into_iter().map(|part| (part, None)));
        parts
    }

    fn group(&self, key: Key, sum: Sum, flows: &Flows, history: &History<'_>) -> CallGroup {
        let op = key.op.name();
        let name = match (key.layer, key.kind) {
            (_, Kind::Flush) => "fflush".to_owned(),
            (Layer::MpiIo, Kind::Collective) => format!("MPI_File_{op}_all"),
            (Layer::MpiIo, _) => format!("MPI_File_{op}"),
            (Layer::Stdio, _) => format!("f{op}"),
            _ => op.to_owned(),
        };
        let mut files = files(&sum.files, history, key.op);
        files.are_shared |= sum.is_shared;
        let share = sum.clock.elapsed_ns() / sum.loads.into_iter().sum::<Load>().ns.max(1.0);
        let loads = sum.loads.map(|it| Load {
            waited_ns: it.ns * share,
            ..it
        });
        let plain = plain_group(Call::new(name, key.layer, key.op), loads, files);
        let (total, path) = (plain.total, plain.files.paths.first().copied());
        let repeated = sum.repeated_bytes / total.bytes.max(1.0);
        let position = (self.stacks).costliest((key.family, key.layer, key.op), total.mean_bytes());
        let library = path.and_then(|it| self.records.library_of(it));
        // Small calls that no call on a dataset explains, in a file whose data went another way.
        let is_beside_data = |path: PathId| {
            let data = flows.collective(path);
            data.bytes >= total.bytes * 2.0
                && self.records.library_calls(path) < data.calls + total.calls / 2.0
        };
        CallGroup {
            place: Some(key.family),
            position,
            is_collective: key.kind == Kind::Collective,
            is_hdf5_metadata: library == Some(Layer::Hdf5)
                && plain.is_mpiio()
                && key.kind == Kind::Plain
                && (1.0..TINY_FILE_BYTES as f64).contains(&total.mean_bytes())
                && path.is_some_and(is_beside_data),
            caller: Caller::of(
                self.records.catalog,
                position,
                None,
                library.unwrap_or(key.layer),
            ),
            has_several_processes: sum.is_shared || sum.clock.has_several_processes(),
            beneath: sum.beneath,
            distinct: sum.distinct,
            repeats: Repeats {
                of_bytes: repeated,
                of_time: repeated,
                ..Repeats::default()
            },
            block_bytes: sum.block_bytes.unwrap_or(0).max(BLOCK_BYTES) as f64,
            imbalance: sum.imbalance,
            ..plain
        }
    }

    /// By file: the share of its writes that it has no room for, beyond what ranks rewrote of
    /// their own.
    fn overwritten(&self, job_ranks: f64) -> FxHashMap<PathId, f64> {
        let mut files = FxHashMap::<PathId, (f64, f64, f64)>::default();
        for record in self
            .records
            .files
            .iter()
            .filter(|it| it.layer == Layer::Posix)
        {
            let Some(extent) = record.writes.extent.map(|it| it as f64) else {
                continue;
            };
            let bytes = record.writes.all.bytes as f64;
            let (written, distinct, size) = files.entry(record.path).or_default();
            *written += bytes;
            *size = size.max(extent);
            // A sum over ranks shows overlap only if they all opened the file once, and no more
            // than one pass of each explains it.
            let is_one_pass = record.opens as f64 <= job_ranks && bytes <= extent * job_ranks;
            *distinct += match record.process {
                None if is_one_pass => bytes,
                _ => bytes.min(extent),
            };
        }
        let share = |(written, distinct, size): (f64, f64, f64)| {
            (distinct - size).max(0.0) / written.max(1.0)
        };
        (files.into_iter().map(|(path, sums)| (path, share(sums)))).collect()
    }
}

/// The share of reads beyond each process reading all of the file once.
fn reread_share(reads: &Transfers, ranks: f64) -> f64 {
    let needed = reads.extent.map_or(f64::INFINITY, |it| it as f64 * ranks);
    (1.0 - needed / (reads.all.bytes as f64).max(1.0)).max(0.0)
}

fn imbalance(record: &FileCounters, ranks: f64) -> Option<Imbalance> {
    let slowest = record.balance.filter(|_| ranks > 1.0)?.slowest;
    let all = load(record.reads.all) + load(record.writes.all);
    let (bytes, ns) = (slowest.bytes as f64, slowest.duration_ns as f64);
    let calls = all.calls * bytes / all.bytes.max(1.0);
    let rest = Load {
        calls: (all.calls - calls).max(0.0),
        bytes: (all.bytes - bytes).max(0.0),
        ns: (record.duration_ns() as f64 - ns).max(0.0),
        ..Load::default()
    };
    let other = rest.times(1.0 / (ranks - 1.0));
    Some(Imbalance {
        rank: slowest.rank,
        ranks: ranks as u64,
        path: record.path,
        slowest: Load {
            calls,
            bytes,
            ns,
            ..Load::default()
        },
        other,
        slowdown: ns / other.ns.max(1.0),
        target: None,
    })
}
