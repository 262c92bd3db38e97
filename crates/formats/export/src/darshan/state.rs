//! Handing each call to the records that count it.

use std::io;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_darshan::{Module, record_id};
use wakeline_model::{Catalog, Detail, Event, Layer, ObjectId, Op, PathId, Paths, StreamUse};

use super::calls::{Form, Kind, MpiIo, Posix, Stdio};
use super::common::Interval;
use super::hdf5::{Dataset, Hdf5, Hdf5File};
use super::heatmap::Heatmaps;
use super::job;
use super::mounts::Mounts;
use super::mpiio::{self, MpiFile};
use super::objects::latest_namesakes;
use super::pnetcdf::{PnetCdf, PnetCdfFile, Variable};
use super::posix::PosixFile;
use super::ranks::Ranks;
use super::segments::{Segments, TraceKey};
use super::stacks::Stacks;
use super::stdio::StreamFile;
use crate::Request;

/// By file or object, and rank. The states are boxed because a table is often half empty.
pub type Files<T, Id = PathId> = FxHashMap<(Id, u32), Box<T>>;

pub struct State<'a> {
    pub catalog: &'a Catalog,
    pub ranks: &'a Ranks<'a>,
    pub duration_ns: u64,
    pub posix: Files<PosixFile>,
    pub mpiio: Files<MpiFile>,
    pub stdio: Files<StreamFile>,
    pub hdf5: Files<Hdf5File>,
    pub datasets: Files<Dataset, ObjectId>,
    pub pnetcdf: Files<PnetCdfFile>,
    pub variables: Files<Variable, ObjectId>,
    /// By object, the one that stands for it in those tables.
    namesakes: Vec<ObjectId>,
    pub segments: Segments<'a>,
    pub heatmaps: Heatmaps,
    pub mounts: Mounts<'a>,
    pub stacks: Option<Stacks<'a>>,
    /// The paths known to be folders, whose `stat` Darshan does not count.
    folders: FxHashSet<&'a [u8]>,
}

/// Every folder above one of the paths.
fn folders_above(paths: &Paths) -> FxHashSet<&[u8]> {
    let mut folders = FxHashSet::from_iter([b"/".as_slice()]);
    for path in paths.iter() {
        for end in (1..path.len()).rev().filter(|at| path[*at] == b'/') {
            if !folders.insert(&path[..end]) {
                break;
            }
        }
    }
    folders
}

impl<'a> State<'a> {
    pub fn new(request: &Request<'a>, ranks: &'a Ranks<'a>) -> Self {
        let catalog = request.source.catalog();
        let duration_ns = job::duration_ns(request.source);
        Self {
            catalog,
            ranks,
            duration_ns,
            posix: Files::default(),
            mpiio: Files::default(),
            stdio: Files::default(),
            hdf5: Files::default(),
            datasets: Files::default(),
            pnetcdf: Files::default(),
            variables: Files::default(),
            namesakes: latest_namesakes(catalog),
            segments: Segments::new(request.scratch),
            heatmaps: Heatmaps::new(duration_ns),
            mounts: Mounts::new(catalog),
            stacks: (request.stacks && catalog.run.stacks).then(|| Stacks::new(catalog)),
            folders: folders_above(&catalog.paths),
        }
    }

    #[inline]
    pub fn add(&mut self, rank: u32, kind: Kind, event: &Event) -> io::Result<()> {
        let key = (event.path, rank);
        if let Some(stacks) = &mut self.stacks {
            stacks.add_call(rank, event);
        }
        // Those calls succeeded, even if this one does not.
        if let Some(Detail::Stream(used)) = &event.detail {
            self.add_stream_use(key, used);
        }
        let Some(call) = Interval::of(event) else {
            if matches!(kind, Kind::PnetCdf(PnetCdf::OfFile(Op::Wait, _))) && event.errno != 0 {
                self.pnetcdf.entry(key).or_default().add_failed_wait();
            }
            return Ok(());
        };
        self.duration_ns = self.duration_ns.max(call.end_ns);
        match kind {
            Kind::Posix(kind) => self.add_posix(key, kind, event, call),
            Kind::MpiIo(kind) => self.add_mpiio(key, kind, event, call),
            Kind::Hdf5(Hdf5::OfFile(op)) => self.hdf5.entry(key).or_default().add(op, call),
            Kind::Hdf5(kind) => {
                if let Some(key) = self.object(event, Layer::Hdf5, rank) {
                    (self.datasets.entry(key).or_default()).add(kind, self.catalog, event, call);
                }
            }
            Kind::PnetCdf(PnetCdf::OfFile(op, counter)) => {
                self.pnetcdf.entry(key).or_default().add(op, counter, call);
            }
            Kind::PnetCdf(PnetCdf::Transfer(kind)) => {
                if let Some(key) = self.object(event, Layer::PnetCdf, rank) {
                    (self.variables.entry(key).or_default()).add(kind, self.catalog, event, call);
                }
            }
            Kind::Stdio(kind) => self.stdio.entry(key).or_default().add(kind, event, call),
            Kind::OnFolder => _ = self.folders.insert(self.name(event.path)),
            Kind::Uncounted => {}
        }

        let moved = event.bytes.unwrap_or(0);
        let (layer, direction, bytes) = match kind {
            Kind::Posix(Posix::Transfer(way)) => (Layer::Posix, way, moved),
            Kind::Stdio(Stdio::Transfer(way, _)) => (Layer::Stdio, way, moved),
            Kind::MpiIo(MpiIo::Transfer(way, _)) => (Layer::MpiIo, way, mpiio::length(event)),
            _ => return Ok(()),
        };
        self.heatmaps.add((rank, layer), direction, bytes, call);
        let module = match layer {
            Layer::Posix => Module::DxtPosix,
            Layer::MpiIo => Module::DxtMpiIo,
            _ => return Ok(()),
        };
        let path = event.path;
        let track = (TraceKey { module, rank, path }, direction);
        (self.segments).add(track, (event.offset, bytes), call, event.stack)
    }

    pub fn name(&self, path: PathId) -> &'a [u8] {
        &self.catalog.paths[path.index()]
    }

    /// The key of an event's object, if that is of this layer and not of one above.
    fn object(&self, event: &Event, layer: Layer, rank: u32) -> Option<(ObjectId, u32)> {
        let id = event.object?.index();
        (self.catalog.objects[id].layer == layer).then(|| (self.namesakes[id], rank))
    }

    /// Also tells the library above how it used MPI-IO, which its own events do not say.
    fn add_mpiio(&mut self, key: (PathId, u32), kind: MpiIo, event: &Event, call: Interval) {
        self.mpiio.entry(key).or_default().add(kind, event, call);
        let Some(parent) = event.parents.above(Layer::MpiIo) else {
            return;
        };
        let parent = &self.catalog.calls[parent.call.index()];
        match (parent.layer, kind) {
            (Layer::Hdf5, MpiIo::Open) => self.hdf5.entry(key).or_default().uses_mpiio = true,
            (Layer::Hdf5, MpiIo::Transfer(_, Form::Collective))
                if matches!(parent.op, Op::Read | Op::Write) =>
            {
                if let Some(key) = self.object(event, Layer::Hdf5, key.1) {
                    self.datasets.entry(key).or_default().is_collective = true;
                }
            }
            (Layer::PnetCdf, MpiIo::Transfer(direction, _)) => {
                (self.pnetcdf.entry(key).or_default())
                    .add_moved(direction, event.bytes.unwrap_or(0));
            }
            _ => {}
        }
    }

    fn add_stream_use(&mut self, key: (PathId, u32), used: &StreamUse) {
        if used.filenos > 0 {
            self.posix_file(key).add_filenos(used.filenos);
        }
        if used.reads | used.writes | used.flushes | used.seeks != 0 {
            self.stdio.entry(key).or_default().add_use(used);
        }
    }

    #[inline]
    fn add_posix(&mut self, key: (PathId, u32), kind: Posix, event: &Event, call: Interval) {
        let is_counted = match kind {
            Posix::Close | Posix::Rename => self.posix.contains_key(&key),
            Posix::Stat => !self.folders.contains(self.name(event.path)),
            _ => true,
        };
        if !is_counted {
            return;
        }
        self.posix_file(key).add(kind, event, call);
        if let (Posix::Rename, Some(target)) = (kind, event.other_path) {
            let source = record_id(self.name(event.path));
            self.posix_file((target, key.1)).add_renaming(source);
        }
    }

    #[inline]
    fn posix_file(&mut self, key: (PathId, u32)) -> &mut PosixFile {
        let name = self.name(key.0);
        let new = || Box::new(PosixFile::new(self.mounts.block_bytes(name)));
        self.posix.entry(key).or_insert_with(new)
    }
}
