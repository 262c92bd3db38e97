//! The calls that are counted but are no events, by site.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wakeline_model::{Catalog, LeftOutKind, LeftOutSums, Op};

use crate::Site;

/// The calls of one operation, from one site, on one kind of file that is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOutRow {
    /// The kind of file.
    pub kind: LeftOutKind,
    /// What they did.
    pub op: Op,
    /// `None` without stacks.
    pub site: Option<Site>,
    /// Their sums.
    pub sums: LeftOutSums,
}

/// Adds an input's calls to `rows`, which are costliest first.
pub(crate) fn add(rows: &mut Option<Vec<LeftOutRow>>, catalog: &Catalog) {
    let Some(more) = &catalog.left_out else {
        return;
    };
    let more = more.iter().map(|it| LeftOutRow {
        kind: it.kind,
        op: it.op,
        site: it.stack.and_then(|id| catalog.site(id)).map(Site::from),
        sums: it.sums,
    });
    let mut merged = BTreeMap::new();
    for row in rows.take().into_iter().flatten().chain(more) {
        let key = (row.kind, row.op, row.site.as_ref().map(Site::identity));
        let add = |known: &mut LeftOutRow| known.sums.add(row.sums);
        merged.entry(key).and_modify(add).or_insert(row);
    }
    let rows = rows.insert(merged.into_values().collect());
    rows.sort_by_key(|row| Reverse(row.sums.duration_ns));
}
