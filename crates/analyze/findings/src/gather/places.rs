//! What calls are charged to: their site, or without a stack, their family of files.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use wakeline_model::{Catalog, Origin, PathId, StackId};

use crate::position::Position;

/// Further families count as one.
const MAX_FAMILIES: usize = 1024;
/// Sets the numbers of families apart from the rows of sites.
const FAMILY: u32 = 1 << 31;

pub(super) struct Places<'a> {
    catalog: &'a Catalog,
    site_rows: &'a [u32],
    /// By path; empty if calls have stacks as a rule.
    families: Vec<u16>,
}

impl<'a> Places<'a> {
    pub(super) fn new(catalog: &'a Catalog, site_rows: &'a [u32], needs_families: bool) -> Self {
        let mut known = FxHashMap::<Vec<u8>, u16>::default();
        let family = |path: &[u8]| {
            // `out/step-17.h5` belongs with `out/step-180.h5`.
            let name = path.iter().copied().filter(|byte| !byte.is_ascii_digit());
            let name: Vec<_> = name.collect();
            match known.len() {
                MAX_FAMILIES => known.get(&name).copied().unwrap_or(0),
                count => *known.entry(name).or_insert(count as u16 + 1),
            }
        };
        let families = match needs_families {
            true => catalog.paths.iter().map(family).collect(),
            false => Vec::new(),
        };
        Self {
            catalog,
            site_rows,
            families,
        }
    }

    pub(super) fn position(&self, stack: Option<StackId>, waiting_at: Option<StackId>) -> Position {
        let site = || stack.and_then(|id| self.catalog.site(id));
        let waiting_at =
            waiting_at.filter(|_| site().is_none_or(|it| it.frame.origin != Origin::User));
        Position { stack, waiting_at }
    }

    /// A number for the folder that a listing is of. The path of `glob` is a pattern within it.
    pub(super) fn listed(&self, path: PathId) -> PathId {
        let name = &self.catalog.paths[path.index()];
        let Some(wildcard) = name.iter().position(|it| b"*?[".contains(it)) else {
            return path;
        };
        let end = name[..wildcard]
            .iter()
            .rposition(|it| *it == b'/')
            .unwrap_or(0);
        PathId(FxBuildHasher.hash_one(&name[..end]) as u32)
    }

    pub(super) fn site(&self, stack: StackId) -> u32 {
        self.site_rows[stack.index()]
    }

    pub(super) fn place(&self, position: Position, path: PathId) -> u32 {
        (position.site_stack()).map_or_else(|| self.family(path), |stack| self.site(stack))
    }

    #[inline]
    pub(super) fn family(&self, path: PathId) -> u32 {
        FAMILY | u32::from(self.families.get(path.index()).copied().unwrap_or(0))
    }
}
