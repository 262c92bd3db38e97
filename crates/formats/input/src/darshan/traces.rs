//! DXT segments as blocks of events.

use std::collections::{HashMap, HashSet};
use std::io;
use std::ops::Range;

use wakeline_darshan::{Damage, Direction, Dxt, Segment};
use wakeline_model::{Block, CallSums, Event, FileCounters, Layer, ParentCall, PathId, ProcessId};

use super::packing::{TracedCall, pack, unpack};
use super::store::Store;
use super::tables::{Tables, call, nanoseconds};
use crate::error::ErrorKind;

/// The segments of one block: consecutive ones of one rank, file, layer and direction.
pub(super) struct Piece {
    pub process: ProcessId,
    pub path: PathId,
    pub layer: Layer,
    pub direction: Direction,
    pub tally: CallSums,
    /// How many segments its process has at its layer before it.
    earlier: u64,
    last_end_ns: u64,
    packed: Range<u64>,
}

/// Pieces are in stored order, POSIX's and then MPI-IO's, and each has the block of its index.
#[derive(Default)]
pub(super) struct Traces {
    pieces: Vec<Piece>,
    blocks: Vec<Block>,
    store: Store,
    /// A thread's number in its process, from 1, in place of the address that Darshan keeps.
    tids: HashMap<ProcessId, HashMap<u64, u32>>,
    /// The MPI-IO pieces of each rank and file.
    mpiio: HashMap<(ProcessId, PathId), Vec<usize>>,
    /// Files with MPI-IO calls that are not events, which may have caused any POSIX call.
    has_unlisted_causes: HashSet<PathId>,
}

impl Traces {
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// Adds one layer's segments, up to any damage.
    pub fn add(
        &mut self,
        mut dxt: Dxt<'_>,
        layer: Layer,
        tables: &mut Tables<'_>,
    ) -> Result<Option<Damage>, ErrorKind> {
        let (mut segments, mut transfers, mut room) = (Vec::new(), Vec::new(), Vec::new());
        let mut counts = HashMap::<ProcessId, u64>::new();
        loop {
            let head = match dxt.next_head() {
                Ok(Some(head)) => head,
                end => return Ok(end.err()),
            };
            // Traces are never summed over ranks, so -1 can only be the job's one process.
            let rank = head.rank.max(0);
            tables.set_host(rank, &head.host);
            let (path, process) = (
                tables.path(head.id),
                tables.process(rank).unwrap_or_default(),
            );
            let earlier = counts.entry(process).or_default();
            loop {
                let direction = match dxt.next_segments(&mut segments) {
                    Ok(Some(direction)) => direction,
                    Ok(None) => break,
                    Err(damage) => return Ok(Some(damage)),
                };
                convert(
                    &segments,
                    self.tids.entry(process).or_default(),
                    &mut transfers,
                );
                let (block, tally, last_end_ns) = survey(process, &transfers);
                self.blocks.push(block);
                self.pieces.push(Piece {
                    process,
                    path,
                    layer,
                    direction,
                    tally,
                    earlier: *earlier,
                    last_end_ns,
                    packed: self.store.append(pack(&transfers, &mut room))?,
                });
                *earlier += tally.calls;
            }
        }
    }

    /// Prepares to tell which MPI-IO call caused a POSIX one.
    pub fn link_layers(&mut self, counters: &[FileCounters]) {
        let pieces = self.pieces.iter().enumerate();
        for (index, piece) in pieces.filter(|(_, piece)| piece.layer == Layer::MpiIo) {
            self.mpiio
                .entry((piece.process, piece.path))
                .or_default()
                .push(index);
        }
        let is_partly_listed = |file: &&FileCounters| {
            let ways = [&file.reads, &file.writes];
            file.layer == Layer::MpiIo && ways.iter().any(|it| it.untraced().calls > 0)
        };
        let partly_listed = counters.iter().filter(is_partly_listed);
        let partly_listed: HashSet<_> = partly_listed.map(|file| file.path).collect();
        let beneath = counters
            .iter()
            .filter(|it| it.beneath_mpiio)
            .map(|it| it.path);
        self.has_unlisted_causes = beneath.filter(|it| partly_listed.contains(it)).collect();
    }

    pub fn read(&self, index: usize, events: &mut Vec<Event>) -> io::Result<()> {
        let piece = &self.pieces[index];
        let (process, path) = (piece.process, piece.path);
        let own_call = call(piece.layer, piece.direction);
        let packed = self.store.read(&piece.packed)?;
        events.clear();
        events.extend(unpack(&packed, piece.tally.calls).map(|transfer| Event {
            start_ns: transfer.start_ns,
            duration_ns: Some(transfer.duration_ns),
            process,
            tid: transfer.tid,
            call: own_call,
            path,
            offset: transfer.offset.try_into().ok(),
            bytes: Some(transfer.bytes),
            ..Event::default()
        }));
        if piece.layer == Layer::MpiIo {
            for (event, mpi_call) in events.iter_mut().zip(piece.mpi_calls()) {
                event.parents = event.parents.with(Layer::MpiIo, Some(mpi_call));
            }
            return Ok(());
        }
        self.add_causes(index, events)
    }

    /// A POSIX call was caused by the MPI-IO call on its file that its rank was in at the time.
    fn add_causes(&self, index: usize, events: &mut [Event]) -> io::Result<()> {
        let (piece, block) = (&self.pieces[index], &self.blocks[index]);
        let mut causes = Vec::new();
        for &above in self
            .mpiio
            .get(&(piece.process, piece.path))
            .into_iter()
            .flatten()
        {
            let (first_start_ns, above) = (self.blocks[above].first_start_ns, &self.pieces[above]);
            if first_start_ns <= block.last_start_ns && above.last_end_ns >= block.first_start_ns {
                let packed = self.store.read(&above.packed)?;
                causes.extend(unpack(&packed, above.tally.calls).zip(above.mpi_calls()));
            }
        }
        let unlisted = self
            .has_unlisted_causes
            .contains(&piece.path)
            .then(|| ParentCall {
                call: call(Layer::MpiIo, piece.direction),
                number: 0,
            });
        if causes.is_empty() && unlisted.is_none() {
            return Ok(());
        }
        causes.sort_by_key(|(cause, _)| (cause.tid, cause.start_ns));
        for event in events {
            let now = (event.tid, event.start_ns);
            let begun = causes.partition_point(|(it, _)| (it.tid, it.start_ns) <= now);
            let around = causes[..begun].last().filter(|(it, _)| {
                it.tid == event.tid && event.start_ns < it.start_ns + it.duration_ns
            });
            event.parents = event.parents.with(
                Layer::MpiIo,
                around.map(|&(_, mpi_call)| mpi_call).or(unlisted),
            );
        }
        Ok(())
    }
}

impl Piece {
    fn mpi_calls(&self) -> impl Iterator<Item = ParentCall> {
        let call = call(self.layer, self.direction);
        (self.earlier + 1..).map(move |number| ParentCall {
            call,
            number: number as u32,
        })
    }
}

fn convert(segments: &[Segment], tids: &mut HashMap<u64, u32>, transfers: &mut Vec<TracedCall>) {
    transfers.clear();
    for run in segments.chunk_by(|a, b| a.thread == b.thread) {
        let next = tids.len() as u32 + 1;
        let tid = run[0]
            .thread
            .map_or(0, |it| *tids.entry(it).or_insert(next));
        transfers.extend(run.iter().map(|segment| {
            let start_ns = nanoseconds(segment.start);
            TracedCall {
                offset: segment.offset,
                bytes: segment.length.max(0).cast_unsigned(),
                start_ns,
                duration_ns: nanoseconds(segment.end).saturating_sub(start_ns),
                tid,
            }
        }));
    }
}

/// The block of `transfers`, their sums, and the latest of their ends.
fn survey(process: ProcessId, transfers: &[TracedCall]) -> (Block, CallSums, u64) {
    let mut block = Block {
        process,
        events: transfers.len() as u64,
        first_start_ns: u64::MAX,
        last_start_ns: 0,
    };
    let (mut tally, mut last_end_ns) = (CallSums::default(), 0);
    for transfer in transfers {
        block.first_start_ns = block.first_start_ns.min(transfer.start_ns);
        block.last_start_ns = block.last_start_ns.max(transfer.start_ns);
        last_end_ns = last_end_ns.max(transfer.start_ns + transfer.duration_ns);
        tally.bytes = tally.bytes.saturating_add(transfer.bytes);
        tally.duration_ns = tally.duration_ns.saturating_add(transfer.duration_ns);
    }
    tally.calls = block.events;
    (block, tally, last_end_ns)
}
