//! The ranks that a job had and its log lacks.

use std::ops::Range;

use wakeline_model::{Catalog, Gap};

/// The ranks in further ranges are only counted.
const MAX_LISTED_RANGES: usize = 256;

/// Takes time and memory by the processes, whatever number of ranks the log claims.
pub(super) fn gap(catalog: &Catalog) -> Option<Gap> {
    let ranks = catalog.run.ranks?;
    let present = catalog.processes.iter().filter_map(|it| it.rank);
    let mut present: Vec<_> = present.filter(|&rank| rank < ranks).collect();
    present.sort_unstable();
    present.dedup();
    let missing = ranks as usize - present.len();
    if missing == 0 {
        return None;
    }

    let starts = [0].into_iter().chain(present.iter().map(|rank| rank + 1));
    let ends = present.iter().copied().chain([ranks]);
    let holes = starts.zip(ends).map(|(start, end)| start..end);
    let listed: Vec<_> = holes
        .filter(|hole| !hole.is_empty())
        .take(MAX_LISTED_RANGES)
        .collect();
    let mut names = listed.iter().map(name).collect::<Vec<_>>().join(", ");
    let unlisted = missing - listed.iter().map(Range::len).sum::<usize>();
    if unlisted > 0 {
        names += &format!(" and {unlisted} more");
    }
    let noun = if missing == 1 { "rank" } else { "ranks" };
    let detail = format!(
        "The log lacks {noun} {names} ({missing} of {ranks}). Trace every rank, or use \
         `wakeline recover` on the spools of the missing nodes."
    );
    Some(Gap::new("missing_rank", detail))
}

fn name(ranks: &Range<u32>) -> String {
    match ranks.len() {
        1 => ranks.start.to_string(),
        _ => format!("{}-{}", ranks.start, ranks.end - 1),
    }
}
