//! The job's tables, which hold once whatever several parts have in common.
//!
//! Equal calls, paths, stacks and names become one. Modules are the same if their build ids are, or
//! without one, their paths and stamps. Locations in a module are the same if their addresses are,
//! and keep the first frames with a line, or else with a function, or else any. Other locations are
//! the same if their frames are; without frames they stay apart.

use std::mem::take;

use indexmap::{IndexMap, IndexSet};
use wakeline_model::{
    Arguments, ArgumentsId, Call, CallId, Catalog, File, Frame, Location, LocationId, Module,
    ModuleId, Mount, MountId, NameId, Object, ObjectId, PathIndex, Stack, StackId, Striping,
};

use crate::tables::IdMaps;

#[derive(PartialEq, Eq, Hash)]
enum ModuleKey {
    /// Hosts may keep one build under different paths.
    Build(Vec<u8>),
    File(Module),
}

#[derive(PartialEq, Eq, Hash)]
enum LocationKey {
    InModule(ModuleId, u64),
    /// Outside a module, an address means nothing to another process.
    Frames(Vec<Frame>),
    /// Nothing shows it to be the same as any other, so its key is its own id.
    Unknown(usize),
}

#[derive(Default)]
pub(super) struct Tables {
    calls: IndexSet<Call>,
    paths: PathIndex,
    files: IndexSet<File>,
    mounts: IndexSet<Mount>,
    stripes: IndexSet<Striping>,
    /// With the length of its first dimension.
    objects: IndexMap<Object, u64>,
    arguments: IndexSet<Arguments>,
    modules: IndexMap<ModuleKey, Module>,
    locations: IndexMap<LocationKey, Location>,
    stacks: IndexSet<Stack>,
    names: IndexSet<String>,
}

impl Tables {
    /// Takes these tables out of `part`.
    pub fn add(&mut self, part: &mut Catalog) -> IdMaps {
        let modules = ids_of(&mut part.modules, ModuleId, |it| self.add_module(it));
        let locations = ids_of(&mut part.locations, LocationId, |mut location| {
            location.module = location.module.map(|id| modules[id.index()]);
            self.add_location(location)
        });
        let paths = self.paths.add(&take(&mut part.paths)).into_boxed_slice();
        let mounts = ids_of(&mut part.mounts, MountId, |it| {
            self.mounts.insert_full(it).0
        });
        self.files
            .extend(take(&mut part.files).iter().map(|file| File {
                path: paths[file.path.index()],
                mount: file.mount.map(|id| mounts[id.index()]),
                ..file
            }));
        for striping in take(&mut part.stripes) {
            self.stripes.insert(Striping {
                path: paths[striping.path.index()],
                ..striping
            });
        }
        let objects = ids_of(&mut part.objects, ObjectId, |object| {
            let (key, length) = Object {
                path: paths[object.path.index()],
                ..object
            }
            .into_key();
            let entry = self
                .objects
                .entry(key)
                .and_modify(|known| *known = length.max(*known));
            let id = entry.index();
            entry.or_insert(length);
            id
        });
        IdMaps {
            objects,
            arguments: ids_of(&mut part.arguments, ArgumentsId, |it| {
                self.arguments.insert_full(it).0
            }),
            calls: ids_of(&mut part.calls, CallId, |it| self.calls.insert_full(it).0),
            paths,
            names: ids_of(&mut part.names, NameId, |it| self.names.insert_full(it).0),
            stacks: ids_of(&mut part.stacks, StackId, |mut stack| {
                for id in &mut stack.locations {
                    *id = locations[id.index()];
                }
                self.stacks.insert_full(stack).0
            }),
        }
    }

    fn add_module(&mut self, module: Module) -> usize {
        let entry = self.modules.entry(match module.build_id.is_empty() {
            true => ModuleKey::File(module.clone()),
            false => ModuleKey::Build(module.build_id.clone()),
        });
        let id = entry.index();
        entry.or_insert(module);
        id
    }

    fn add_location(&mut self, location: Location) -> usize {
        let key = match location.module {
            Some(module) => LocationKey::InModule(module, location.address),
            None if location.frames.is_empty() => LocationKey::Unknown(self.locations.len()),
            None => LocationKey::Frames(location.frames.clone()),
        };
        let entry = self.locations.entry(key);
        let id = entry.index();
        let known = entry.or_insert(Location {
            frames: Vec::new(),
            ..location
        });
        // Only some hosts may have the debug information.
        if Frame::detail(&location.frames) > Frame::detail(&known.frames) {
            known.frames = location.frames;
        }
        id
    }

    /// A catalog that has these tables and nothing else.
    pub fn finish(self) -> Catalog {
        Catalog {
            calls: self.calls.into_iter().collect(),
            paths: self.paths.paths().clone(),
            files: self.files.into_iter().collect(),
            mounts: self.mounts.into_iter().collect(),
            argument_texts: Default::default(),
            stripes: self.stripes.into_iter().collect(),
            objects: self
                .objects
                .into_iter()
                .map(|(key, length)| key.with_length(length))
                .collect(),
            arguments: self.arguments.into_iter().collect(),
            modules: self.modules.into_values().collect(),
            locations: self.locations.into_values().collect(),
            stacks: self.stacks.into_iter().collect(),
            names: self.names.into_iter().collect(),
            ..Catalog::default()
        }
    }
}

/// Empties `table` into `add`, which returns each entry's position in the job's table.
fn ids_of<T, Id>(
    table: &mut Vec<T>,
    id: impl Fn(u32) -> Id,
    mut add: impl FnMut(T) -> usize,
) -> Box<[Id]> {
    let mut ids = Vec::with_capacity(table.len());
    ids.extend(take(table).into_iter().map(|it| id(add(it) as u32)));
    ids.into()
}
