//! What calls are charged to: their site, or without a stack, their family of files.

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, PathId, StackId};

/// Further families count as one.
const MAX_FAMILIES: usize = 1024;
/// Sets the numbers of families apart from the rows of sites.
const FAMILY: u32 = 1 << 31;

pub(super) struct Places<'a> {
    site_rows: &'a [u32],
    /// By path; empty if calls have stacks as a rule.
    families: Vec<u16>,
}

impl<'a> Places<'a> {
    pub(super) fn new(catalog: &Catalog, site_rows: &'a [u32], needs_families: bool) -> Self {
        let mut known = FxHashMap::<Vec<u8>, u16>::default();
        let family = |path: &Vec<u8>| {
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
            site_rows,
            families,
        }
    }

    pub(super) fn site(&self, stack: StackId) -> u32 {
        self.site_rows[stack.index()]
    }

    #[inline]
    pub(super) fn family(&self, path: PathId) -> u32 {
        FAMILY | u32::from(self.families.get(path.index()).copied().unwrap_or(0))
    }
}
