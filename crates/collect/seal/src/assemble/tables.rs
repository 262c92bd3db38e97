//! The log's tables: each distinct call, path, module, address and stack once.

use std::collections::BTreeSet;
use std::io::{self, Write};

use indexmap::{Equivalent, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use wakeline_model::{
    Arguments, ArgumentsId, Call, CallId, Catalog, Frame, Location, LocationId, Module, ModuleId,
    NameId, Object, ObjectId, Op, PathId, PathIndex, Properties, Stack, StackId, Striping,
};
use wakeline_spool_format::is_anonymous;
use wakeline_wake::Writer;

use super::cells::CellLines;
use super::files::Files;
use crate::binaries::UnresolvedAddresses;

const RECENT_LOCATIONS: usize = 1024;

type Address = (Option<ModuleId>, u64);

/// A table that knows how much of it is in the log already.
struct Table<T> {
    entries: IndexSet<T, FxBuildHasher>,
    /// Entries lost to damage read back as equal placeholders, which a set holds only once.
    shift: usize,
    written: usize,
}

impl<T: std::hash::Hash + Eq> Table<T> {
    fn resumed(entries: Vec<T>) -> Self {
        let logged = entries.len();
        let mut entries: IndexSet<T, _> = entries.into_iter().collect();
        if entries.len() != logged {
            entries.clear();
        }
        Self {
            shift: logged - entries.len(),
            written: entries.len(),
            entries,
        }
    }

    fn id<Q: std::hash::Hash + Equivalent<T> + ?Sized>(
        &mut self,
        key: &Q,
        own: impl FnOnce(&Q) -> T,
    ) -> u32 {
        let found = self.entries.get_index_of(key);
        (self.shift + found.unwrap_or_else(|| self.entries.insert_full(own(key)).0)) as u32
    }

    fn get(&self, id: u32) -> Option<&T> {
        self.entries
            .get_index((id as usize).checked_sub(self.shift)?)
    }

    fn unwritten(&mut self) -> impl Iterator<Item = &T> {
        let first = std::mem::replace(&mut self.written, self.entries.len());
        self.entries[first..].iter()
    }
}

/// What makes a location distinct.
#[derive(Clone, PartialEq, Eq, Hash)]
enum LocationKey {
    Native(Option<ModuleId>, u64),
    /// In the log it has no module and the address 0, and its frame is written with it.
    Runtime(Frame),
    /// An entry with this id that damage took from the partial log.
    Lost(usize),
}

impl LocationKey {
    fn of((id, mut location): (usize, Location)) -> Self {
        match (location.module, location.address) {
            (None, 0) => location.frames.pop().map_or(Self::Lost(id), Self::Runtime),
            (module, address) => Self::Native(module, address),
        }
    }
}

pub struct Tables {
    calls: Table<Call>,
    paths: PathIndex,
    /// How many of those are in the log.
    paths_written: usize,
    pub files: Files,
    stripes: Table<Striping>,
    /// Without the lengths of their first dimensions, which grow.
    objects: Table<Object>,
    /// By file and stand-in: the name that an anonymous object was given, and its ids. Either can come first.
    anonymous: FxHashMap<(PathId, String), (Option<String>, Vec<u32>)>,
    lengths: Vec<u64>,
    /// The objects that the log lacks, or has with a shorter length.
    grown: BTreeSet<u32>,
    arguments: Table<Arguments>,
    modules: Table<Module>,
    locations: Table<LocationKey>,
    /// By the low bits of the address. New stacks are mostly made of old locations.
    recent_locations: Vec<Option<(Address, LocationId)>>,
    stacks: Table<Stack>,
    names: Table<String>,
    pub cell_lines: CellLines,
}

impl Tables {
    /// Continues the tables of a partial log, which may be empty.
    pub fn resumed(catalog: Catalog, is_on_node: bool) -> Self {
        let locations = catalog
            .locations
            .into_iter()
            .enumerate()
            .map(LocationKey::of);
        let (objects, lengths) = catalog.objects.into_iter().map(Object::into_key).unzip();
        Self {
            calls: Table::resumed(catalog.calls),
            paths_written: catalog.paths.len(),
            paths: PathIndex::of(catalog.paths).0,
            files: Files::new(is_on_node),
            stripes: Table::resumed(catalog.stripes),
            objects: Table::resumed(objects),
            anonymous: FxHashMap::default(),
            lengths,
            grown: BTreeSet::new(),
            arguments: Table::resumed(catalog.arguments),
            modules: Table::resumed(catalog.modules),
            locations: Table::resumed(locations.collect()),
            recent_locations: vec![None; RECENT_LOCATIONS],
            stacks: Table::resumed(catalog.stacks),
            names: Table::resumed(catalog.names),
            cell_lines: CellLines::default(),
        }
    }

    /// Every call so far.
    pub fn calls(&self) -> impl Iterator<Item = (CallId, &Call)> {
        (self.calls.shift as u32..)
            .map(CallId)
            .zip(&self.calls.entries)
    }

    pub fn has(&self, call: CallId, properties: Properties) -> bool {
        let at = call.index().checked_sub(self.calls.shift);
        (at.and_then(|at| self.calls.entries.get_index(at)))
            .is_some_and(|call| call.has(properties))
    }

    pub fn call(&mut self, call: wakeline_spool_format::Call, op: Op) -> CallId {
        let call = Call::new(call.name(), call.layer(), op);
        CallId(self.calls.id(&call, Call::clone))
    }

    pub fn path(&mut self, path: &[u8]) -> PathId {
        self.paths.insert(path)
    }

    pub fn striping(&mut self, striping: Striping) {
        self.stripes.entries.insert(striping);
    }

    pub fn object(&mut self, object: Object) -> ObjectId {
        let (key, length) = object.into_key();
        let id = self.objects.id(&key, Object::clone);
        match self.lengths.get_mut(id as usize) {
            Some(known) if *known >= length => return ObjectId(id),
            Some(known) => *known = length,
            None => self.lengths.push(length),
        }
        if is_anonymous(key.name.as_bytes()) {
            self.anonymous
                .entry((key.path, key.name))
                .or_default()
                .1
                .push(id);
        }
        self.grown.insert(id);
        ObjectId(id)
    }

    pub fn link(&mut self, path: PathId, before: String, name: String) {
        let (given, ids) = self.anonymous.entry((path, before)).or_default();
        *given = Some(name);
        self.grown.extend(ids.iter());
    }

    pub fn arguments(&mut self, arguments: &Arguments) -> ArgumentsId {
        ArgumentsId(self.arguments.id(arguments, Arguments::clone))
    }

    pub fn name(&mut self, name: &str) -> NameId {
        NameId(self.names.id(name, str::to_owned))
    }

    pub fn module(&mut self, module: &Module) -> ModuleId {
        ModuleId(self.modules.id(module, Module::clone))
    }

    pub fn location(&mut self, module: Option<ModuleId>, address: u64) -> LocationId {
        let recent = &mut self.recent_locations[address as usize % RECENT_LOCATIONS];
        match *recent {
            Some((known, id)) if known == (module, address) => id,
            _ => {
                let id =
                    (self.locations).id(&LocationKey::Native(module, address), LocationKey::clone);
                recent.insert(((module, address), LocationId(id))).1
            }
        }
    }

    pub fn runtime_location(&mut self, frame: Frame) -> LocationId {
        LocationId(
            self.locations
                .id(&LocationKey::Runtime(frame), LocationKey::clone),
        )
    }

    /// The stack's id, and whether it is new.
    pub fn stack(&mut self, stack: Stack) -> (StackId, bool) {
        let (index, is_new) = self.stacks.entries.insert_full(stack);
        (StackId((self.stacks.shift + index) as u32), is_new)
    }

    /// Every address, by module.
    pub fn wanted(&self) -> Vec<UnresolvedAddresses<'_>> {
        let mut by_module = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (id, key) in (self.locations.shift as u32..).zip(&self.locations.entries) {
            if let LocationKey::Native(Some(module), address) = key {
                let addresses = by_module.entry(*module).or_default();
                addresses.push((LocationId(id), *address));
            }
        }
        let wanted = by_module.into_iter().filter_map(|(module, addresses)| {
            let module = self.modules.get(module.0)?;
            Some(UnresolvedAddresses { module, addresses })
        });
        wanted.collect()
    }

    /// Every frame in a notebook's cell, since one thread's may be written before another thread's
    /// segment brings its text.
    pub fn in_cells(&self) -> Vec<(LocationId, Vec<Frame>)> {
        let quoted = |(id, key): (u32, &LocationKey)| match key {
            LocationKey::Runtime(frame) => {
                Some((LocationId(id), vec![self.cell_lines.quoted(frame)?]))
            }
            _ => None,
        };
        let keys = (self.locations.shift as u32..).zip(&self.locations.entries);
        keys.filter_map(quoted).collect()
    }

    /// Writes the entries that the log lacks.
    pub fn flush(&mut self, log: &mut Writer<impl Write>) -> io::Result<()> {
        log.add_calls(&self.calls.unwritten().cloned().collect::<Vec<_>>())?;
        let all = self.paths.paths();
        let first = std::mem::replace(&mut self.paths_written, all.len());
        let paths = Vec::from_iter((first..all.len()).map(|index| &all[index]));
        log.add_paths(&paths)?;
        paths.iter().for_each(|path| self.files.add_path(path));
        self.files.flush(log)?;
        log.add_stripes(&Vec::from_iter(self.stripes.unwritten().cloned()))?;
        let grown = std::mem::take(&mut self.grown)
            .into_iter()
            .filter_map(|id| {
                let mut object = self.objects.get(id)?.clone();
                if is_anonymous(object.name.as_bytes())
                    && let Some((Some(name), _)) =
                        self.anonymous.get(&(object.path, object.name.clone()))
                {
                    object.name.clone_from(name);
                }
                Some((ObjectId(id), object.with_length(self.lengths[id as usize])))
            });
        log.put_objects(&Vec::from_iter(grown))?;
        log.add_arguments(&Vec::from_iter(self.arguments.unwritten().cloned()))?;
        log.add_names(&self.names.unwritten().collect::<Vec<_>>())?;
        log.add_modules(&self.modules.unwritten().cloned().collect::<Vec<_>>())?;
        let (mut locations, mut symbols) = (Vec::new(), Vec::new());
        let first = (self.locations.shift + self.locations.written) as u32;
        for (id, key) in (first..).zip(self.locations.unwritten()) {
            let mut location = Location::default();
            match key {
                LocationKey::Native(module, at) => {
                    (location.module, location.address) = (*module, *at)
                }
                LocationKey::Runtime(frame) => {
                    let frame = self
                        .cell_lines
                        .quoted(frame)
                        .unwrap_or_else(|| frame.clone());
                    symbols.push((LocationId(id), vec![frame]));
                }
                LocationKey::Lost(_) => {}
            }
            locations.push(location);
        }
        log.add_locations(&locations)?;
        log.add_symbols(&symbols)?;
        log.add_stacks(&self.stacks.unwritten().collect::<Vec<_>>())
    }
}
