//! The trailer: the stacks that exported calls have, and what was called from each.

use rustc_hash::FxHashMap;
use wakeline_darshan::trailer::{self, Binary, CallTally, Trailer};
use wakeline_darshan::{Module, record_id};
use wakeline_model::{CallId, Catalog, Event, Layer, Origin, PathId, StackFrame, StackId};
use wakeline_summary::GapRow;

use super::names::legible;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct TallyKey {
    rank: u32,
    path: PathId,
    call: CallId,
    stack: Option<StackId>,
    beneath_mpiio: bool,
}

/// Builds a trailer that holds only what is used, so that a filter leaves nothing else behind.
pub struct Stacks<'a> {
    catalog: &'a Catalog,
    trailer: Trailer,
    tallies: FxHashMap<TallyKey, CallTally>,
    texts: FxHashMap<&'a str, u32>,
    binaries: FxHashMap<&'a wakeline_model::Module, u32>,
    frames: FxHashMap<trailer::Frame, u32>,
    /// By the input's id.
    stacks: Vec<Option<u32>>,
}

/// Appends an entry, and gives its position.
fn append<T>(list: &mut Vec<T>, entry: T) -> u32 {
    list.push(entry);
    (list.len() - 1) as u32
}

impl<'a> Stacks<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            trailer: Trailer::default(),
            tallies: FxHashMap::default(),
            texts: FxHashMap::default(),
            binaries: FxHashMap::default(),
            frames: FxHashMap::default(),
            stacks: vec![None; catalog.stacks.len()],
        }
    }

    #[inline]
    pub fn add_call(&mut self, rank: u32, event: &Event) {
        let layer = self.catalog.calls[event.call.index()].layer;
        // Those have modules of their own, and the calls beneath them have their lines.
        if layer.has_objects() {
            return;
        }
        let key = TallyKey {
            rank,
            path: event.path,
            call: event.call,
            stack: event.stack,
            beneath_mpiio: event.parents.get(Layer::MpiIo).is_some() && layer != Layer::MpiIo,
        };
        let tally = self.tallies.entry(key).or_default();
        tally.calls += 1;
        tally.failed += u64::from(event.errno != 0 && event.duration_ns.is_some());
        tally.unfinished += u64::from(event.duration_ns.is_none());
        tally.buffered_calls = tally.buffered_calls.saturating_add(event.buffered_calls);
        tally.bytes = tally.bytes.saturating_add(event.bytes.unwrap_or(0));
        tally.duration_ns = (tally.duration_ns).saturating_add(event.duration_ns.unwrap_or(0));
    }

    /// To be called for each segment, as it is written.
    #[inline]
    pub fn add_segment(&mut self, module: Module, stack: Option<StackId>) {
        let stack = stack.map(|id| self.stack(id));
        match module {
            Module::DxtMpiIo => self.trailer.mpiio.push(stack),
            _ => self.trailer.posix.push(stack),
        }
    }

    /// `is_named` says which paths the log itself has names for.
    pub fn finish(mut self, mut is_named: Vec<bool>, gaps: &[GapRow]) -> Trailer {
        let mut tallies = Vec::from_iter(std::mem::take(&mut self.tallies));
        tallies.sort_unstable_by_key(|(key, _)| *key);
        let catalog = self.catalog;
        for (key, sums) in tallies {
            let call = &catalog.calls[key.call.index()];
            let path = &catalog.paths[key.path.index()];
            let id = record_id(path);
            if !std::mem::replace(&mut is_named[key.path.index()], true) {
                self.trailer.names.push((id, legible(path).into()));
            }
            let tally = CallTally {
                id,
                rank: key.rank,
                call: self.text(&call.name),
                layer: self.text(call.layer.name()),
                op: self.text(call.op.name()),
                stack: key.stack.map(|id| self.stack(id)),
                beneath_mpiio: key.beneath_mpiio,
                ..sums
            };
            self.trailer.tallies.push(tally);
        }
        let gap = |row: &GapRow| (row.gap.reason.clone(), row.gap.detail.clone());
        self.trailer.gaps = gaps.iter().map(gap).collect();
        self.trailer
    }

    fn text(&mut self, text: &'a str) -> u32 {
        let add = || append(&mut self.trailer.texts, text.into());
        *self.texts.entry(text).or_insert_with(add)
    }

    fn binary(&mut self, module: &'a wakeline_model::Module) -> u32 {
        *self.binaries.entry(module).or_insert_with(|| {
            let (path, build_id) = (module.path.clone(), module.build_id.clone());
            append(&mut self.trailer.binaries, Binary { path, build_id })
        })
    }

    fn frame(&mut self, found: StackFrame<'a>) -> u32 {
        let frame = trailer::Frame {
            function: found.frame.function.as_deref().map(|it| self.text(it)),
            file: found.frame.file.as_deref().map(|it| self.text(it)),
            line: found.frame.line,
            binary: found.module.map(|module| self.binary(module)),
            address: found.address,
            origin: match found.frame.origin {
                Origin::User => trailer::Origin::User,
                Origin::Installed => trailer::Origin::Installed,
                Origin::Library => trailer::Origin::Library,
                Origin::Libc => trailer::Origin::Libc,
            },
        };
        let add = || append(&mut self.trailer.frames, frame);
        *self.frames.entry(frame).or_insert_with(add)
    }

    fn stack(&mut self, id: StackId) -> u32 {
        if let Some(known) = self.stacks[id.index()] {
            return known;
        }
        let catalog = self.catalog;
        let stack = trailer::Stack {
            frames: catalog.frames(id).map(|found| self.frame(found)).collect(),
            cut: catalog.stacks[id.index()].cut,
        };
        *self.stacks[id.index()].insert(append(&mut self.trailer.stacks, stack))
    }
}
