//! The file systems under the files. Their block sizes are this machine's, and so are they themselves
//! for a log that records none.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustc_hash::FxHashMap;
use wakeline_darshan::Mount;
use wakeline_model::Catalog;

/// Darshan takes Lustre's usual stripe for its block.
const LUSTRE_BLOCK_BYTES: u64 = 1 << 20;

struct Mounted {
    mount: Mount,
    /// Whether this machine has it too.
    is_here: bool,
    /// Looked up once a file is found on it.
    block_bytes: Option<Option<u64>>,
}

pub struct Mounts<'a> {
    /// Longest mount point first, and among equals the one on top.
    table: Vec<Mounted>,
    is_recorded: bool,
    ran_here: bool,
    by_folder: FxHashMap<&'a Path, Option<u64>>,
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl<'a> Mounts<'a> {
    pub fn new(catalog: &Catalog) -> Self {
        let listing = fs::read("/proc/self/mounts").unwrap_or_default();
        let entry = |line: &[u8]| {
            let mut fields = line.split(|byte| *byte == b' ').skip(1).map(Vec::from);
            let (path, file_system) = fields.next().zip(fields.next())?;
            Some(Mount { path, file_system })
        };
        let here = Vec::from_iter(listing.split(|byte| *byte == b'\n').filter_map(entry));
        let recorded = Vec::from_iter(catalog.mounts.iter().map(|it| Mount {
            path: it.path.clone(),
            file_system: it.file_system.clone().into(),
        }));
        let is_recorded = !recorded.is_empty();
        let mounts = if is_recorded { &recorded } else { &here };
        let mut table = Vec::from_iter(mounts.iter().rev().map(|mount| Mounted {
            mount: mount.clone(),
            is_here: here.contains(mount),
            block_bytes: None,
        }));
        table.sort_by_key(|it| std::cmp::Reverse(it.mount.path.len()));
        let host = fs::read_to_string("/proc/sys/kernel/hostname");
        Self {
            table,
            is_recorded,
            ran_here: host.is_ok_and(|host| host.trim_end() == catalog.run.host),
            by_folder: FxHashMap::default(),
        }
    }

    /// The block size of a file's file system. It is known if the job ran on this machine, or if
    /// this machine has the file's folder too, as a cluster's login node does.
    pub fn block_bytes(&mut self, file: &'a [u8]) -> Option<u64> {
        let folder = as_path(file).parent()?;
        *self.by_folder.entry(folder).or_insert_with(|| {
            let is_above = |it: &&mut Mounted| folder.starts_with(as_path(&it.mount.path));
            let found = self.table.iter_mut().find(is_above)?;
            let is_here = found.is_here && (self.ran_here || folder.is_dir());
            let Mounted {
                mount, block_bytes, ..
            } = (is_here || self.is_recorded).then_some(found)?;
            *block_bytes.get_or_insert_with(|| match &mount.file_system[..] {
                b"lustre" => Some(LUSTRE_BLOCK_BYTES),
                _ if !is_here => None,
                _ => (rustix::fs::statfs(as_path(&mount.path)).ok()?.f_bsize)
                    .try_into()
                    .ok(),
            })
        })
    }

    /// The mounts that files were found on, and one for all other files.
    pub fn into_used(self) -> Vec<Mount> {
        let used = self.table.into_iter().filter(|it| it.block_bytes.is_some());
        let mut used = Vec::from_iter(used.map(|it| it.mount));
        if !used.iter().any(|mount| mount.path == b"/") {
            used.push(Mount {
                path: b"/".into(),
                file_system: b"unknown".into(),
            });
        }
        used
    }
}
