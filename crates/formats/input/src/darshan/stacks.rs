//! The stacks of a log that Wakeline exported, or that the stack-trace patch wrote.

use std::collections::HashMap;
use std::sync::Arc;

use wakeline_darshan::Log;
use wakeline_darshan::trailer::{self, SegmentStacks, Trailer, TrailerError};
use wakeline_model::{
    Call, CallId, CallTally, Catalog, Event, Frame, Gap, Layer, Location, LocationId, Module,
    ModuleId, Op, Origin, Stack, StackId,
};

use super::tables::Tables;
use super::traces::Piece;

/// A log's trailer, or the gap that stands for one that cannot be used.
pub fn darshan_trailer(log: &Log) -> Result<Option<Trailer>, Gap> {
    log.trailer().map_err(|error| {
        let (reason, step) = match error {
            TrailerError::Newer(_) => ("unknown_section", "upgrade Wakeline"),
            _ => ("damaged", "export the log again"),
        };
        Gap::new(
            reason,
            format!("Source lines are missing, as {error}; {step}."),
        )
    })
}

/// A gap of the run that was exported. Damage there is only a loss here: this file is whole.
pub(super) fn inherited_gap(reason: &str, detail: &str) -> Gap {
    let reason = if reason == "damaged" {
        "dropped"
    } else {
        reason
    };
    Gap::new(reason, format!("In the original log: {detail}"))
}

/// Without a trailer it is empty, and changes no event.
#[derive(Default)]
pub(super) struct Stacks {
    pub tallies: Vec<CallTally>,
    /// POSIX's, and MPI-IO's.
    segments: [SegmentStacks; 2],
    /// By piece: which of those it is in, and the number there of its first segment.
    starts: Vec<(usize, u64)>,
}

impl Stacks {
    /// Enters the trailer's stacks and calls in `tables`, which must have no stack yet.
    pub fn new(trailer: Trailer, pieces: &[Piece], tables: &mut Tables<'_>) -> Self {
        add_stacks(&trailer, tables.catalog());
        for (id, name) in &trailer.names {
            tables.add_path(*id, name);
        }
        let mut calls = HashMap::new();
        let tally = |stored: trailer::CallTally| {
            let names = [stored.call, stored.layer, stored.op];
            let add = || {
                add_call(
                    names.map(|id| &*trailer.texts[id as usize]),
                    tables.catalog(),
                )
            };
            Some(CallTally {
                call: *calls.entry(names).or_insert_with(add),
                process: tables.process(stored.rank.into())?,
                path: tables.path(stored.id),
                stack: stored.stack.map(StackId),
                beneath_mpiio: stored.beneath_mpiio,
                calls: stored.calls,
                failed: stored.failed,
                unfinished: stored.unfinished,
                buffered_calls: stored.buffered_calls,
                bytes: stored.bytes,
                duration_ns: stored.duration_ns,
            })
        };
        let mut counts = [0; 2];
        let start = |piece: &Piece| {
            let module = usize::from(piece.layer == Layer::MpiIo);
            counts[module] += piece.tally.calls;
            (module, counts[module] - piece.tally.calls)
        };
        Self {
            tallies: trailer.tallies.iter().filter_map(tally).collect(),
            segments: [trailer.posix, trailer.mpiio],
            starts: pieces.iter().map(start).collect(),
        }
    }

    /// Gives the events of a piece, in stored order, their stacks.
    pub fn attach(&self, piece: usize, events: &mut [Event]) {
        if let Some(&(module, first)) = self.starts.get(piece) {
            for (event, stack) in events
                .iter_mut()
                .zip(self.segments[module].starting_at(first))
            {
                event.stack = stack.map(StackId);
            }
        }
    }
}

/// A call of an unknown layer counts as no transfer, so that no byte counts twice.
fn add_call([name, layer, op]: [&str; 3], catalog: &mut Catalog) -> CallId {
    let layer = Layer::from_name(layer);
    catalog.calls.push(Call::new(
        name,
        layer.unwrap_or(Layer::Posix),
        layer.and(Op::from_name(op)).unwrap_or(Op::Other),
    ));
    CallId(catalog.calls.len() as u32 - 1)
}

/// Each binary, frame and stack keeps its number as its id.
fn add_stacks(trailer: &Trailer, catalog: &mut Catalog) {
    let texts = Vec::from_iter(trailer.texts.iter().map(|text| Arc::<str>::from(&**text)));
    let text = |id: Option<u32>| id.map(|id| texts[id as usize].clone());
    let module = |binary: &trailer::Binary| Module {
        path: binary.path.clone(),
        build_id: binary.build_id.clone(),
        stamp: None,
    };
    let location = |frame: &trailer::Frame| {
        let mut location = Location {
            module: frame.binary.map(ModuleId),
            address: frame.address,
            frames: vec![Frame {
                function: text(frame.function),
                file: text(frame.file),
                line: frame.line,
                origin: match frame.origin {
                    trailer::Origin::User => Origin::User,
                    trailer::Origin::Installed => Origin::Installed,
                    trailer::Origin::Library => Origin::Library,
                    trailer::Origin::Libc => Origin::Libc,
                },
                ..Frame::default()
            }],
        };
        location.infer_language();
        location
    };
    let stack = |stack: trailer::Stack| Stack {
        locations: stack.frames.iter().copied().map(LocationId).collect(),
        cut: stack.cut,
    };
    catalog.run.stacks = true;
    catalog.modules = trailer.binaries.iter().map(module).collect();
    catalog.locations = trailer.frames.iter().map(location).collect();
    catalog.stacks = trailer.stacks.iter().map(stack).collect();
}
