//! What some ranks of a job have recorded and others have not.

use std::collections::{BTreeMap, BTreeSet};

use wakeline_model::Catalog;
use wakeline_summary::Filter;

/// A job that states more ranks has only those that were recorded.
const MOST_RANKS: u32 = 1 << 24;

/// A name that some ranks lack, although they recorded others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Absence {
    /// The name.
    pub name: String,
    /// Those ranks, as the first and last of each run of them, ascending.
    pub ranks: Vec<[u32; 2]>,
}

/// The ranks of an input's job that the filter keeps, recorded or not.
pub(crate) fn ranks_of(catalog: &Catalog, filter: &Filter) -> impl Iterator<Item = u32> {
    let stated = catalog.run.ranks.filter(|ranks| *ranks <= MOST_RANKS);
    let stated = (0..stated.unwrap_or(0)).filter(|_| filter.pids.is_empty());
    let processes = catalog.processes.iter();
    let recorded = processes.filter(|it| filter.pids.is_empty() || filter.pids.contains(&it.pid));
    (stated.chain(recorded.filter_map(|it| it.rank)))
        .filter(|rank| filter.ranks.is_empty() || filter.ranks.contains(rank))
}

/// Ascending numbers as the first and last of each run of them.
pub fn runs_of(numbers: &[u32]) -> Vec<[u32; 2]> {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b);
    runs.map(|run| [run[0], run[run.len() - 1]]).collect()
}

/// `seen` has each name with each rank that recorded it. The result is in order of name.
pub(crate) fn absences<'a>(seen: impl Iterator<Item = (&'a str, u32)>) -> Vec<Absence> {
    let (mut by_name, mut all) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeSet::new());
    for (name, rank) in seen {
        by_name.entry(name).or_default().insert(rank);
        all.insert(rank);
    }
    by_name.retain(|_, present| present.len() < all.len());
    let runs = runs_of(&Vec::from_iter(all));
    let absence = |(name, present): (&str, BTreeSet<u32>)| {
        let mut ranks = Vec::new();
        for &[first, last] in &runs {
            let mut next = Some(first);
            for &rank in present.range(first..=last) {
                ranks.extend(next.filter(|it| *it < rank).map(|it| [it, rank - 1]));
                next = (rank < last).then(|| rank + 1);
            }
            ranks.extend(next.map(|it| [it, last]));
        }
        let name = name.to_owned();
        Absence { name, ranks }
    };
    by_name.into_iter().map(absence).collect()
}

/// `rank 2`, or `ranks 2, 5-9`, where the noun is `rank`.
pub fn describe_runs<T: Copy + Into<u64>>(noun: &str, runs: &[[T; 2]]) -> String {
    /// More runs than this are not listed in a sentence.
    const MAX_LISTED: usize = 8;
    let runs = || runs.iter().map(|run| run.map(Into::<u64>::into));
    let listed = runs()
        .take(MAX_LISTED)
        .map(|[first, last]| match first == last {
            true => first.to_string(),
            false => format!("{first}-{last}"),
        });
    let listed = Vec::from_iter(listed).join(", ");
    match runs().map(|[first, last]| last - first + 1).sum::<u64>() {
        1 => format!("{noun} {listed}"),
        _ if runs().len() <= MAX_LISTED => format!("{noun}s {listed}"),
        count => format!("{noun}s {listed}, … ({count} in all)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_absent_from_just_the_ranks_that_have_others() {
        let all = [0, 1, 2, 3, 4, 7, 8].map(|rank| ("all", rank));
        let found = absences(all.into_iter().chain([("some", 2), ("some", 8)]));
        assert_eq!((found.len(), &*found[0].name), (1, "some"));
        assert_eq!(describe_runs("rank", &found[0].ranks), "ranks 0-1, 3-4, 7");
    }
}
