//! Handing each call to the records that count it.

use std::io;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_darshan::{Module, record_id};
use wakeline_model::{Catalog, Detail, Event, Layer, PathId, StreamUse};

use super::calls::{Kind, MpiIo, Posix, Stdio};
use super::common::Interval;
use super::heatmap::Heatmaps;
use super::job;
use super::mounts::Mounts;
use super::mpiio::{self, MpiFile};
use super::posix::PosixFile;
use super::ranks::Ranks;
use super::segments::{Segments, TraceKey};
use super::stacks::Stacks;
use super::stdio::StreamFile;
use crate::Request;

/// By file and rank. The states are boxed because a table is often half empty.
pub type Files<T> = FxHashMap<(PathId, u32), Box<T>>;

pub struct State<'a> {
    pub catalog: &'a Catalog,
    pub ranks: &'a Ranks<'a>,
    pub duration_ns: u64,
    pub posix: Files<PosixFile>,
    pub mpiio: Files<MpiFile>,
    pub stdio: Files<StreamFile>,
    pub segments: Segments<'a>,
    pub heatmaps: Heatmaps,
    pub mounts: Mounts<'a>,
    pub stacks: Option<Stacks<'a>>,
    /// The paths known to be folders, whose `stat` Darshan does not count.
    folders: FxHashSet<&'a [u8]>,
}

/// Every folder above one of the paths.
fn folders_above(paths: &[Vec<u8>]) -> FxHashSet<&[u8]> {
    let mut folders = FxHashSet::from_iter([b"/".as_slice()]);
    for path in paths {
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
            return Ok(());
        };
        self.duration_ns = self.duration_ns.max(call.end_ns);
        match kind {
            Kind::Posix(kind) => self.add_posix(key, kind, event, call),
            Kind::MpiIo(kind) => self.mpiio.entry(key).or_default().add(kind, event, call),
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
