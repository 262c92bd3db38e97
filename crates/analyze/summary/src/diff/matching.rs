//! Finds each site again after a rebuild, when lines, addresses and folders may all have changed.
//!
//! Sites are grouped by a key, from the strictest to the loosest, and what one key leaves
//! unmatched goes on to the next. An equal line number alone proves little: after an edit above,
//! one call often has the line that its neighbour had.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::SiteRow;

/// A larger group is matched in order of position alone.
const MAX_ALIGNED_PAIRS: usize = 4_000_000;

type Key<'a> = [&'a [u8]; 3];

/// For each of `before`, its position in `after`.
pub(super) fn match_sites(before: &[SiteRow], after: &[SiteRow]) -> Vec<Option<usize>> {
    let keys: [fn(&SiteRow) -> Option<Key<'_>>; 5] = [
        |row| Some([container(row), function(row), b""]),
        // Built in another folder.
        |row| Some([last_part(container(row)), function(row), b""]),
        // Calls changed places within the function.
        |row| {
            Some([
                last_part(container(row)),
                function(row),
                row.main_call.name.as_bytes(),
            ])
        },
        // The function moved to another file or binary, or gained debug information.
        |row| {
            row.site
                .function
                .is_some()
                .then(|| [b"", function(row), row.main_call.name.as_bytes()])
        },
        // The function was renamed, or the call moved to another.
        |row| {
            Some([
                last_part(container(row)),
                last_part(row.main_path.as_deref()?),
                row.main_call.name.as_bytes(),
            ])
        },
    ];
    let mut matches = vec![None; before.len()];
    let mut is_taken = vec![false; after.len()];
    for key in keys {
        let mut groups = BTreeMap::<Key<'_>, [Vec<usize>; 2]>::new();
        for (side, rows) in [before, after].into_iter().enumerate() {
            let is_free = |&index: &usize| {
                if side == 0 {
                    matches[index].is_none()
                } else {
                    !is_taken[index]
                }
            };
            let mut free: Vec<_> = (0..rows.len()).filter(is_free).collect();
            free.sort_by_key(|&index| {
                (
                    rows[index].site.line,
                    rows[index]
                        .site
                        .line
                        .is_none()
                        .then_some(rows[index].site.address),
                )
            });
            for index in free {
                if let Some(key) = key(&rows[index]) {
                    groups.entry(key).or_default()[side].push(index);
                }
            }
        }
        for [old, new] in groups.into_values() {
            let score = |a: usize, b: usize| likeness(&before[old[a]], &after[new[b]]);
            for (a, b) in align(old.len(), new.len(), score) {
                matches[old[a]] = Some(new[b]);
                is_taken[new[b]] = true;
            }
        }
    }
    // What is left at one place is one site, whatever it now does, and not one gone and one new.
    let free = (0..after.len()).filter(|&index| !is_taken[index]);
    let mut by_place =
        FxHashMap::from_iter(free.map(|index| (after[index].site.identity(), index)));
    for (row, found) in before.iter().zip(&mut matches) {
        *found = found.or_else(|| by_place.remove(&row.site.identity()));
    }
    matches
}

/// The source file, or else the binary.
fn container(row: &SiteRow) -> &[u8] {
    let file = row.site.source_line().map(|(file, _)| file.as_bytes());
    file.or(row.site.module.as_deref()).unwrap_or_default()
}

fn last_part(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// The name without what optimisers add to their copies of a function.
fn function(row: &SiteRow) -> &[u8] {
    let name = row.site.function.as_deref().unwrap_or_default();
    let marks = [
        " [clone ",
        ".constprop.",
        ".isra.",
        ".part.",
        ".cold",
        ".lto_priv.",
        ".llvm.",
    ];
    let end = marks.into_iter().filter_map(|mark| name.find(mark)).min();
    &name.as_bytes()[..end.unwrap_or(name.len())]
}

/// 0 if the two cannot be one site.
fn likeness(old: &SiteRow, new: &SiteRow) -> u32 {
    if old.main_call.op != new.main_call.op {
        // Of two calls on one line, either can be the costlier.
        let has_several = |row: &SiteRow| row.main_call_count < row.totals.calls;
        let is_same_work = old.totals.calls == new.totals.calls || old.site.line == new.site.line;
        return 60 * u32::from(has_several(old) && has_several(new) && is_same_work);
    }
    let closeness =
        |a: u64, b: u64| ((a.min(b) as f64 + 1.0) / (a.max(b) as f64 + 1.0) * 20.0) as u32;
    let [old_file, new_file] = [old, new].map(|row| row.main_path.as_deref().map(last_part));
    20 + 30 * u32::from(old.main_call == new.main_call)
        + 40 * u32::from(old_file == new_file)
        + 10 * u32::from(old.site.line == new.site.line)
        + closeness(old.totals.calls, new.totals.calls)
        + closeness(old.totals.bytes(), new.totals.bytes())
}

/// The pairs, in order on both sides, whose scores have the highest sum. None has the score 0.
fn align(old: usize, new: usize, score: impl Fn(usize, usize) -> u32) -> Vec<(usize, usize)> {
    if old * new > MAX_ALIGNED_PAIRS {
        return (0..old.min(new))
            .map(|at| (at, at))
            .filter(|&(a, b)| score(a, b) > 0)
            .collect();
    }
    // The best sum for what follows each pair of positions.
    let mut best = vec![vec![0; new + 1]; old + 1];
    for a in (0..old).rev() {
        for b in (0..new).rev() {
            best[a][b] = (best[a + 1][b + 1] + score(a, b))
                .max(best[a + 1][b])
                .max(best[a][b + 1]);
        }
    }
    let (mut a, mut b, mut pairs) = (0, 0, Vec::new());
    while best[a][b] > 0 {
        if score(a, b) > 0 && best[a][b] == best[a + 1][b + 1] + score(a, b) {
            pairs.push((a, b));
            (a, b) = (a + 1, b + 1);
        } else if best[a][b] == best[a + 1][b] {
            a += 1;
        } else {
            b += 1;
        }
    }
    pairs
}
