//! The table of paths, which can have millions of entries.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Index;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::PathId;

/// Paths as raw bytes, end to end in one buffer. Clones share it until one of them changes.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Paths(Arc<Buffer>);

#[derive(Clone, Default, PartialEq, Eq)]
struct Buffer {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Paths {
    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.ends.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// In order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| &self[index])
    }

    /// Adds one at the end.
    pub fn push(&mut self, path: impl AsRef<[u8]>) {
        self.extend([path]);
    }

    /// Replaces one, in time that follows the size of all.
    pub fn set(&mut self, index: usize, path: impl AsRef<[u8]>) {
        let mut all = self.to_vec();
        all[index] = path.as_ref().into();
        *self = all.into();
    }

    /// Each in a buffer of its own.
    pub fn to_vec(&self) -> Vec<Vec<u8>> {
        self.iter().map(Vec::from).collect()
    }
}

impl Index<usize> for Paths {
    type Output = [u8];

    #[inline]
    fn index(&self, index: usize) -> &[u8] {
        let Buffer { bytes, ends } = &*self.0;
        &bytes[index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]]
    }
}

impl<P: AsRef<[u8]>> Extend<P> for Paths {
    fn extend<I: IntoIterator<Item = P>>(&mut self, paths: I) {
        let Buffer { bytes, ends } = Arc::make_mut(&mut self.0);
        for path in paths {
            bytes.extend_from_slice(path.as_ref());
            ends.push(bytes.len());
        }
    }
}

impl FromIterator<Vec<u8>> for Paths {
    fn from_iter<I: IntoIterator<Item = Vec<u8>>>(paths: I) -> Self {
        let mut all = Self::default();
        all.extend(paths);
        all
    }
}

impl From<Vec<Vec<u8>>> for Paths {
    fn from(paths: Vec<Vec<u8>>) -> Self {
        Self::from_iter(paths)
    }
}

impl fmt::Debug for Paths {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts = self.iter().map(String::from_utf8_lossy);
        out.debug_list().entries(texts).finish()
    }
}

/// Finds paths by their text, and merges tables.
#[derive(Default)]
pub struct PathIndex {
    paths: Paths,
    ids: HashTable<PathId>,
}

impl PathIndex {
    /// Indexes `paths` without copying them. Gives the id of each, which is that of the first alike.
    pub fn of(paths: Paths) -> (Self, Vec<PathId>) {
        let mut ids = HashTable::with_capacity(paths.len());
        let first_alike = |(id, path)| Self::id(&mut ids, &paths, path, PathId(id));
        let found = (0..).zip(paths.iter()).map(first_alike).collect();
        (Self { paths, ids }, found)
    }

    /// The id that `path` has among `paths`, or else is given.
    #[inline]
    fn id(ids: &mut HashTable<PathId>, paths: &Paths, path: &[u8], new: PathId) -> PathId {
        let hash = |path: &[u8]| FxBuildHasher.hash_one(path);
        let text = |id: &PathId| &paths[id.index()];
        let entry = ids.entry(hash(path), |id| text(id) == path, |id| hash(text(id)));
        *entry.or_insert(new).get()
    }

    /// Adds those of `more` that are new, and gives the id of each.
    pub fn add(&mut self, more: &Paths) -> Vec<PathId> {
        if self.paths.is_empty() {
            let (index, ids) = Self::of(more.clone());
            *self = index;
            return ids;
        }
        more.iter().map(|path| self.insert(path)).collect()
    }

    /// The id of a path, which is added if it is new.
    pub fn insert(&mut self, path: &[u8]) -> PathId {
        let new = PathId(self.paths.len() as u32);
        let id = Self::id(&mut self.ids, &self.paths, path, new);
        if id == new {
            self.paths.push(path);
        }
        id
    }

    /// The id of a path.
    pub fn find(&self, path: &[u8]) -> Option<PathId> {
        let is_it = |id: &PathId| self.paths[id.index()] == *path;
        self.ids.find(FxBuildHasher.hash_one(path), is_it).copied()
    }

    /// All that were added.
    pub fn paths(&self) -> &Paths {
        &self.paths
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn merged_tables_give_equal_paths_one_id_and_leave_their_sources_alone(
            tables in vec(vec(vec(0..3u8, 0..3), 0..20), 0..4)
        ) {
            let sources = Vec::from_iter(tables.iter().cloned().map(Paths::from));
            let mut index = PathIndex::default();
            let ids = Vec::from_iter(sources.iter().flat_map(|paths| index.add(paths)));
            for (path, id) in tables.iter().flatten().zip(ids) {
                prop_assert_eq!(&index.paths()[id.index()], &path[..]);
                prop_assert_eq!(index.find(path), Some(id));
            }
            prop_assert_eq!(index.find(b"absent"), None);
            prop_assert_eq!(Vec::from_iter(sources.iter().map(Paths::to_vec)), tables);
        }
    }
}
