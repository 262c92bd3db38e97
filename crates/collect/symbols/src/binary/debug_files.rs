//! Where separate debug files are kept, and how each is known to belong to its binary.

use std::env;
use std::path::{Path, PathBuf};

use wakeline_model::Module;

use crate::elf::{Contents, Elf, string_at};
use crate::paths;

const SYSTEM_FOLDER: &str = "/usr/lib/debug";
const FOLDERS_VARIABLE: &str = "WAKELINE_DEBUG_DIRS";

/// The caller's last resort: gives the debug file that has a build id.
pub type Fetch<'a> = &'a dyn Fn(&[u8]) -> Option<PathBuf>;

/// A debug file as another file names it.
pub(crate) struct DebugLink {
    paths: Vec<PathBuf>,
    build_id: Vec<u8>,
    crc: Option<u32>,
}

impl DebugLink {
    /// The debug file of `binary`, by the module's build id or by `.gnu_debuglink`.
    pub fn of_binary(module: &Module, binary: &Elf) -> Self {
        let mut link = Self::by_build_id(&module.build_id);
        if let Some((name, rest)) = name_and_rest(binary, ".gnu_debuglink") {
            link.paths.extend(paths_by_name(module, &name));
            link.crc = rest.last_chunk().copied().map(u32::from_le_bytes);
        }
        link
    }

    /// The file that `dwz` moved the shared part of `debug`, which is at `path`, into.
    pub fn of_supplement(path: &Path, debug: &Elf) -> Option<Self> {
        let (name, build_id) = name_and_rest(debug, ".gnu_debugaltlink")?;
        let mut link = Self::by_build_id(&build_id);
        if let Ok(inside) = name.strip_prefix(SYSTEM_FOLDER) {
            link.paths.extend(folders().map(|root| root.join(inside)));
        }
        link.paths
            .extend(folders_of(path).map(|folder| folder.join(&name)));
        Some(link)
    }

    fn by_build_id(build_id: &[u8]) -> Self {
        Self {
            paths: paths_by_build_id(build_id),
            build_id: build_id.to_vec(),
            crc: None,
        }
    }

    /// The first answer of `read` from a file that is the right one and did not change meanwhile.
    pub fn read<T>(
        &self,
        fetch: Fetch,
        mut read: impl FnMut(&Path, &Elf) -> Option<T>,
    ) -> Option<T> {
        let mut attempt = |path: &Path| {
            let contents = Contents::open(path).ok()?;
            let elf = Elf::parse(&contents).ok().filter(|elf| self.accepts(elf))?;
            read(path, &elf).filter(|_| elf.is_unchanged())
        };
        (self.paths.iter().find_map(|path| attempt(path)))
            .or_else(|| attempt(&fetched(&self.build_id, fetch)?))
    }

    fn accepts(&self, elf: &Elf) -> bool {
        match elf.build_id() {
            Some(build_id) if !self.build_id.is_empty() => build_id == self.build_id,
            _ => self.crc.is_some_and(|crc| elf.crc() == Some(crc)),
        }
    }
}

pub(crate) fn fetched(build_id: &[u8], fetch: Fetch) -> Option<PathBuf> {
    (!build_id.is_empty()).then(|| fetch(build_id))?
}

/// Where to look when the binary, and so its debuglink, is gone. Only a build id can vouch for
/// what is found there.
pub(super) fn substitutes(module: &Module) -> Vec<PathBuf> {
    let mut found = paths_by_build_id(&module.build_id);
    if !found.is_empty()
        && let Some(name) = paths::from_bytes(&module.path).file_name()
    {
        let name = Path::new(name).with_added_extension("debug");
        found.extend(paths_by_name(module, &name));
    }
    found
}

/// The folder of `path`, and the folder that symbolic links lead to if that is another.
pub(crate) fn folders_of(path: &Path) -> impl Iterator<Item = PathBuf> {
    let real = path.canonicalize().ok().filter(|real| real != path);
    (std::iter::once(path.to_owned()).chain(real)).filter_map(|path| Some(path.parent()?.into()))
}

fn folders() -> impl Iterator<Item = PathBuf> {
    let listed = env::var_os(FOLDERS_VARIABLE).unwrap_or_default();
    let listed: Vec<_> = env::split_paths(&listed).collect();
    (listed.into_iter())
        .filter(|folder| !folder.as_os_str().is_empty())
        .chain([SYSTEM_FOLDER.into()])
}

fn paths_by_build_id(build_id: &[u8]) -> Vec<PathBuf> {
    let Some((first, rest)) = build_id.split_first() else {
        return Vec::new();
    };
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let inside = format!(".build-id/{first:02x}/{rest}.debug");
    folders().map(|root| root.join(&inside)).collect()
}

fn paths_by_name(module: &Module, name: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in folders_of(paths::from_bytes(&module.path)) {
        found.extend([folder.join(name), folder.join(".debug").join(name)]);
        let mirrored = folder.strip_prefix("/").unwrap_or(&folder);
        found.extend(folders().map(|root| root.join(mirrored).join(name)));
    }
    found.extend(folders().map(|root| root.join(name)));
    found
}

/// Splits a link section into its file name and the identity that follows.
fn name_and_rest(elf: &Elf, section: &str) -> Option<(PathBuf, Vec<u8>)> {
    let bytes = elf.section_data(elf.section(section)?)?;
    let name = string_at(&bytes, 0)?;
    let rest = bytes[name.len() + 1..].to_vec();
    Some((paths::from_bytes(name).into(), rest))
}
