//! The trailer: the stacks that exported calls have, and what was called from each.

use rustc_hash::FxHashMap;
use wakeline_darshan::trailer::{self, Binary, CallTally, Trailer};
use wakeline_darshan::{Module, record_id};
use wakeline_model::{Catalog, Event, Layer, Origin, StackFrame, StackId};
use wakeline_summary::GapRow;

use super::names::legible;
use super::tallies::Tallies;

/// Builds a trailer that holds only what is used, so that a filter leaves nothing else behind.
pub struct Stacks<'a> {
    catalog: &'a Catalog,
    trailer: Trailer,
    tallies: Tallies,
    texts: FxHashMap<&'a str, u32>,
    binaries: FxHashMap<&'a wakeline_model::Module, u32>,
    frames: FxHashMap<trailer::Frame, u32>,
    /// By the input's id.
    locations: Vec<Option<Vec<u32>>>,
    /// Likewise.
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
            tallies: Tallies::default(),
            texts: FxHashMap::default(),
            binaries: FxHashMap::default(),
            frames: FxHashMap::default(),
            locations: vec![None; catalog.locations.len()],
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
        let beneath_mpiio = event.parents.get(Layer::MpiIo).is_some() && layer != Layer::MpiIo;
        let stack = event.stack.map_or(0, |id| id.0 + 1);
        let key = [
            rank,
            event.path.0,
            event.call.0,
            stack,
            beneath_mpiio.into(),
        ];
        let sums = [
            1,
            u64::from(event.errno != 0 && event.duration_ns.is_some()),
            u64::from(event.duration_ns.is_none()),
            event.buffered_calls,
            event.bytes.unwrap_or(0),
            event.duration_ns.unwrap_or(0),
        ];
        self.tallies.add(key, sums);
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
        let catalog = self.catalog;
        // Most tallies follow one of the same file.
        let (mut latest, mut texts) = (None, vec![None; catalog.calls.len()]);
        for (key, sums) in std::mem::take(&mut self.tallies).sorted() {
            let [rank, file, function, stack, beneath_mpiio] = key;
            let [
                calls,
                failed,
                unfinished,
                buffered_calls,
                bytes,
                duration_ns,
            ] = sums;
            let path = &catalog.paths[file as usize];
            latest.take_if(|(known, _)| *known != file);
            let id = latest.get_or_insert_with(|| (file, record_id(path))).1;
            if !std::mem::replace(&mut is_named[file as usize], true) {
                self.trailer.names.push((id, legible(path).into()));
            }
            let [call, layer, op] = *texts[function as usize].get_or_insert_with(|| {
                let call = &catalog.calls[function as usize];
                [&call.name, call.layer.name(), call.op.name()].map(|it| self.text(it))
            });
            let stack = stack.checked_sub(1).map(|id| self.stack(StackId(id)));
            self.trailer.tallies.push(&CallTally {
                id,
                rank,
                call,
                layer,
                op,
                stack,
                beneath_mpiio: beneath_mpiio == 1,
                calls,
                failed,
                unfinished,
                buffered_calls,
                bytes,
                duration_ns,
            });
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
        let (stack, mut frames) = (&catalog.stacks[id.index()], Vec::new());
        for &location in &stack.locations {
            if self.locations[location.index()].is_none() {
                let found = catalog
                    .frames_at(location)
                    .map(|found| self.frame(found))
                    .collect();
                self.locations[location.index()] = Some(found);
            }
            frames.extend(self.locations[location.index()].iter().flatten());
        }
        let (number, cut) = (self.trailer.stacks.len() as u32, stack.cut);
        self.trailer.stacks.push(&trailer::Stack { frames, cut });
        *self.stacks[id.index()].insert(number)
    }
}
