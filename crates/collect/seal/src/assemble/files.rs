//! The files that paths led to, and the node's mounts that they are on.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use wakeline_model::{File, FileIdentity, Mount, MountId, MountPoints, PathId};
use wakeline_spool_format::FileStatus;
use wakeline_wake::Writer;

/// A line of `/proc/PID/mountinfo`.
struct Listed {
    id: u64,
    device: u64,
    mount: Mount,
}

/// The kernel writes a space, tab, newline or backslash as a backslash and three octal digits.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut text = Vec::from(parts.next().unwrap_or_default());
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        text.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        text.extend(rest);
    }
    text
}

fn parse(listing: &[u8]) -> Vec<Listed> {
    let line = |line: &[u8]| {
        let mut fields = line.split(|byte| *byte == b' ');
        let id = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
        let (major, minor) = str::from_utf8(fields.nth(1)?).ok()?.split_once(':')?;
        let device = libc::makedev(major.parse().ok()?, minor.parse().ok()?);
        let path = unescape(fields.nth(1)?);
        let file_system = fields.skip_while(|field| *field != b"-").nth(1)?;
        let file_system = String::from_utf8_lossy(&unescape(file_system)).into_owned();
        Some(Listed {
            id,
            device,
            mount: Mount { path, file_system },
        })
    };
    listing
        .split(|byte| *byte == b'\n')
        .filter_map(line)
        .collect()
}

/// The mount of a file whose path lies under the mount `above`.
fn choose<'a>(
    listed: &'a [Listed],
    status: &FileStatus,
    above: Option<&'a Listed>,
) -> Option<&'a Mount> {
    // Numbers are reused, and Btrfs and overlayfs give files other devices than their mounts'.
    let fits = |it: &&Listed| {
        it.device == status.device || matches!(&*it.mount.file_system, "btrfs" | "overlay")
    };
    let found = match status.mount {
        0 => above
            .filter(fits)
            .or_else(|| listed.iter().find(|it| it.device == status.device)),
        id => listed.iter().filter(fits).find(|it| it.id == id),
    };
    found.map(|it| &it.mount)
}

pub struct Files {
    /// Whether this is the boot of the machine that the run was on.
    is_on_node: bool,
    /// This process's mounts, once they are needed.
    node: Option<(Vec<Listed>, MountPoints)>,
    /// By the kernel's number for the mount, and the device.
    known: FxHashMap<(u64, u64), Option<MountId>>,
    mounts: Vec<Mount>,
    mounts_written: usize,
    last_folder: Vec<u8>,
    /// By path, the file that it led to last. A set of them all would grow with every file.
    latest: Vec<FileIdentity>,
    unwritten: Vec<File>,
}

fn list(process: &str) -> (Vec<Listed>, MountPoints) {
    let listed = parse(&std::fs::read(format!("/proc/{process}/mountinfo")).unwrap_or_default());
    let points = MountPoints::new(listed.iter().map(|it| &it.mount));
    (listed, points)
}

impl Files {
    pub fn new(is_on_node: bool) -> Self {
        Self {
            is_on_node,
            node: None,
            known: FxHashMap::default(),
            mounts: Vec::new(),
            mounts_written: 0,
            last_folder: Vec::new(),
            latest: Vec::new(),
            unwritten: Vec::new(),
        }
    }

    fn id(&mut self, mount: Mount) -> MountId {
        let known = self.mounts.iter().position(|it| *it == mount);
        MountId(known.unwrap_or_else(|| {
            self.mounts.push(mount);
            self.mounts.len() - 1
        }) as u32)
    }

    /// Enters the mount above a path, which may never be opened.
    pub fn add_path(&mut self, path: &[u8]) {
        let folder = &path[..path
            .iter()
            .rposition(|byte| *byte == b'/')
            .map_or(0, |at| at + 1)];
        if self.is_on_node && folder != self.last_folder {
            folder.clone_into(&mut self.last_folder);
            let (listed, points) = self.node.get_or_insert_with(|| list("self"));
            let above = points.find(folder).map(|at| listed[at].mount.clone());
            above.map(|mount| self.id(mount));
        }
    }

    /// Enters a file that the process `pid` opened.
    pub fn add(&mut self, (id, path): (PathId, &[u8]), status: &FileStatus, pid: u32) {
        let FileStatus {
            device,
            inode,
            birth_ns,
            ..
        } = *status;
        let identity = FileIdentity {
            device,
            inode,
            birth_ns,
        };
        self.latest.resize(
            self.latest.len().max(id.index() + 1),
            FileIdentity::default(),
        );
        if std::mem::replace(&mut self.latest[id.index()], identity) == identity {
            return;
        }
        let mount = match self.known.get(&(status.mount, device)) {
            Some(mount) => *mount,
            None => self.look_up(path, status, pid),
        };
        self.known.insert((status.mount, device), mount);
        self.unwritten.push(File {
            path: id,
            identity,
            mount,
        });
    }

    /// Lists the mounts afresh, since an automounter may have added this one. A process in a container
    /// has mounts of its own; once it is gone, one of the node's on the same device has to do.
    fn look_up(&mut self, path: &[u8], status: &FileStatus, pid: u32) -> Option<MountId> {
        let find = |(listed, points): &(Vec<Listed>, MountPoints), status: &FileStatus| {
            choose(listed, status, points.find(path).map(|at| &listed[at])).cloned()
        };
        let node = self.is_on_node.then(|| &*self.node.insert(list("self")))?;
        let mount = find(node, status)
            .or_else(|| find(&list(&pid.to_string()), status))
            .or_else(|| {
                Some(
                    node.0
                        .iter()
                        .find(|it| it.device == status.device)?
                        .mount
                        .clone(),
                )
            })?;
        Some(self.id(mount))
    }

    /// Writes what the log lacks, after the paths.
    pub fn flush(&mut self, log: &mut Writer<impl Write>) -> io::Result<()> {
        let written = std::mem::replace(&mut self.mounts_written, self.mounts.len());
        if written < self.mounts.len() || !self.unwritten.is_empty() {
            log.add_files(&self.mounts, &std::mem::take(&mut self.unwritten))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &[u8] = b"\
        21 1 254:0 / / rw shared:1 - ext4 /dev/vda rw\n\
        30 21 0:50 / /scratch\\040space rw shared:7 master:2 - lustre mds@tcp:/fs rw\n\
        31 21 0:50 /me /data rw - lustre mds@tcp:/fs rw\n\
        32 21 0:60 / /home rw - btrfs /dev/vdb rw\n";

    #[test]
    fn a_file_is_on_the_mount_that_the_kernel_names_or_else_on_one_of_its_device() {
        let listed = parse(LISTING);
        let points = MountPoints::new(listed.iter().map(|it| &it.mount));
        let found = |path: &str, mount, minor| {
            let status = FileStatus {
                device: libc::makedev(0, minor),
                mount,
                ..FileStatus::default()
            };
            let above = points.find(path.as_bytes()).map(|at| &listed[at]);
            let it = choose(&listed, &status, above)?;
            Some(format!("{} {}", it.path.escape_ascii(), it.file_system))
        };
        assert_eq!(found("/link/a", 31, 50).unwrap(), "/data lustre");
        assert_eq!(found("/data/a", 0, 50).unwrap(), "/data lustre");
        assert_eq!(
            found("/database/a", 0, 50).unwrap(),
            "/scratch space lustre"
        );
        assert_eq!(found("/home/subvolume/a", 0, 61).unwrap(), "/home btrfs");
        assert_eq!(found("/image/a", 31, 70), None);
        assert_eq!(found("/image/a", 0, 70), None);
    }
}
