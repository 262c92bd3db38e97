//! The catalog of a Darshan log. Files and ranks get their ids as records name them.

use std::collections::{HashMap, HashSet};

use wakeline_darshan::{Direction, Log};
use wakeline_model::{
    Call, CallId, Catalog, Gap, Layer, Mount, Object, ObjectId, Op, PathId, Process, ProcessId, Run,
};

/// DXT does not say which function made a segment, so each is named for its kind.
const CALLS: [(&str, Layer, Op); 4] = [
    ("write", Layer::Posix, Op::Write),
    ("read", Layer::Posix, Op::Read),
    ("MPI_File_write", Layer::MpiIo, Op::Write),
    ("MPI_File_read", Layer::MpiIo, Op::Read),
];

pub(super) fn call(layer: Layer, direction: Direction) -> CallId {
    CallId(2 * u32::from(layer == Layer::MpiIo) + u32::from(direction == Direction::Read))
}

/// What is negative or no number becomes 0.
#[inline]
pub(super) fn nanoseconds(seconds: f64) -> u64 {
    ((seconds * 1e9 + 0.5) as i64).max(0).cast_unsigned()
}

pub(super) struct Tables<'a> {
    log: &'a Log,
    catalog: Catalog,
    path_of_id: HashMap<u64, PathId>,
    /// Anonymising can give two records one name.
    path_of_name: HashMap<&'a [u8], PathId>,
    process_of_rank: HashMap<u32, ProcessId>,
    object_of_id: HashMap<u64, ObjectId>,
    striped: HashSet<u64>,
}

impl<'a> Tables<'a> {
    pub fn new(log: &'a Log) -> Self {
        let call = |(name, layer, op): (&str, _, _)| Call::new(name, layer, op);
        let mount = |it: &wakeline_darshan::Mount| Mount {
            path: it.path.clone(),
            file_system: String::from_utf8_lossy(&it.file_system).into_owned(),
        };
        Self {
            log,
            catalog: Catalog {
                run: run(log),
                calls: CALLS.map(call).into(),
                // Darshan lists first the mount that counts, of several on one path.
                mounts: log.job().mounts.iter().rev().map(mount).collect(),
                ..Catalog::default()
            },
            path_of_id: HashMap::new(),
            path_of_name: HashMap::new(),
            process_of_rank: HashMap::new(),
            object_of_id: HashMap::new(),
            striped: HashSet::new(),
        }
    }

    pub fn path(&mut self, id: u64) -> PathId {
        *self.path_of_id.entry(id).or_insert_with(|| {
            let paths = &mut self.catalog.paths;
            let mut add = |name: &[u8]| {
                paths.push(name);
                PathId(paths.len() as u32 - 1)
            };
            match self.log.names().get(id).filter(|name| !name.is_empty()) {
                Some(name) => *(self.path_of_name.entry(name)).or_insert_with(|| add(name)),
                None => add(format!("<record {id}>").as_bytes()),
            }
        })
    }

    /// An object's file and its own name, from the ids of their records. Its record is named
    /// `FILE:OBJECT`, and the file's id is 0 where Darshan did not keep it.
    pub fn file_and_object(&mut self, file: u64, object: u64) -> (PathId, String) {
        let names = self.log.names();
        let name = names.get(object).unwrap_or_default();
        let file_name = names.get(file).filter(|it| !it.is_empty());
        let split = match file_name {
            Some(file) => name.strip_prefix(file).and_then(|it| it.strip_prefix(b":")),
            None => (name.windows(2).position(|it| it == b":/")).map(|at| &name[at + 1..]),
        };
        let path = match split.filter(|_| file_name.is_none()) {
            Some(own) => {
                let (file, paths) = (&name[..name.len() - own.len() - 1], &mut self.catalog.paths);
                *self.path_of_name.entry(file).or_insert_with(|| {
                    paths.push(file);
                    PathId(paths.len() as u32 - 1)
                })
            }
            None => self.path(if file == 0 { object } else { file }),
        };
        (path, String::from_utf8_lossy(split.unwrap_or(name)).into())
    }

    /// Each rank's record describes the object again. The first counts.
    pub fn object(&mut self, id: u64, object: Object) -> ObjectId {
        *self.object_of_id.entry(id).or_insert_with(|| {
            self.catalog.objects.push(object);
            ObjectId(self.catalog.objects.len() as u32 - 1)
        })
    }

    /// The file of a layout, unless one of its layouts has been met.
    pub fn newly_striped(&mut self, id: u64) -> Option<PathId> {
        self.striped.insert(id).then(|| self.path(id))
    }

    /// Enters a file that the log's own names lack.
    pub fn add_path(&mut self, id: u64, name: &[u8]) {
        self.path_of_id.entry(id).or_insert_with(|| {
            self.catalog.paths.push(name);
            PathId(self.catalog.paths.len() as u32 - 1)
        });
    }

    /// `None` for a record of all ranks. Darshan keeps no pid, so the rank stands in for it.
    pub fn process(&mut self, rank: i64) -> Option<ProcessId> {
        let rank = u32::try_from(rank).ok()?;
        Some(*self.process_of_rank.entry(rank).or_insert_with(|| {
            let Catalog { run, processes, .. } = &mut self.catalog;
            processes.push(Process {
                pid: rank,
                rank: Some(rank),
                // The run has the arguments, which would be the same for every rank.
                command: run.command.iter().take(1).cloned().collect(),
                end_ns: run.duration_ns,
                ..Process::default()
            });
            ProcessId(processes.len() as u32 - 1)
        }))
    }

    pub fn set_host(&mut self, rank: i64, host: &[u8]) {
        if let Some(process) = self.process(rank) {
            self.catalog.processes[process.index()].host = String::from_utf8_lossy(host).into();
        }
    }

    pub fn catalog(&mut self) -> &mut Catalog {
        &mut self.catalog
    }

    pub fn into_catalog(self, gaps: Vec<Gap>) -> Catalog {
        Catalog {
            gaps,
            ..self.catalog
        }
    }
}

fn run(log: &Log) -> Run {
    let job = log.job();
    let words = job.command.split(|&byte| byte == b' ');
    let start = i128::from(job.start.seconds) * 1_000_000_000 + i128::from(job.start.nanoseconds);
    Run {
        command: words.filter(|it| !it.is_empty()).map(Vec::from).collect(),
        start_unix_ns: start.try_into().unwrap_or(0),
        duration_ns: log.run_seconds().map(nanoseconds),
        recorder: match ["exporter", "lib_ver"].map(|key| job.metadata_value(key)) {
            [Some(exporter), _] => String::from_utf8_lossy(exporter).into(),
            [_, Some(release)] => format!("Darshan {}", String::from_utf8_lossy(release)),
            _ => "Darshan".to_owned(),
        },
        job_id: Some(job.jobid.to_string()),
        ranks: job.nprocs.try_into().ok().filter(|&ranks| ranks > 0),
        ..Run::default()
    }
}
