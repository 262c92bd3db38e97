//! The call paths of the events, as a tree of bounded size.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Origin, StackFrame};

use super::listing::Listing;
use super::sums::PathKey;
use super::{Cost, UNLISTED, listed};
use crate::{Site, Totals};

const MAX_NODES: usize = 10_000;
/// More than the tree can take, since a path may matter only in the sum of several inputs.
const MAX_NODES_OF_AN_INPUT: usize = 3 * MAX_NODES;
const MAX_LEAVES: usize = 8_000;
/// Deeper paths lose their middle.
const MAX_DEPTH: usize = 120;

/// The call paths that matter most to the whole, to a listed site or to a listed file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallTree {
    /// Each comes after its parent.
    pub nodes: Vec<CallNode>,
    /// The costs. Those of the paths left out are what the summary's totals have more.
    pub leaves: Vec<CallLeaf>,
}

/// A function on a path. The last of a path is the I/O call itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct CallNode {
    /// The caller's position; `None` for an outermost frame.
    pub parent: Option<u32>,
    /// Only a path's site has a line, and only a frame with no function has a module and address.
    pub frame: Arc<Site>,
    /// The site's position in [`Breakdown::sites`](super::Breakdown::sites), if this is a listed one.
    pub site: Option<u16>,
}

/// The events of one path on one listed file, or on all other files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallLeaf {
    /// The path's last node.
    pub node: u32,
    /// A position in [`Breakdown::files`](super::Breakdown::files).
    pub file: Option<u16>,
    /// Their sums.
    pub cost: Cost,
}

/// Holds the weightiest paths of each input until the pass is over.
#[derive(Default)]
pub(super) struct TreeBuilder {
    nodes: Vec<CallNode>,
    positions: FxHashMap<CallNode, u32>,
    /// By last node: its site, and its cost on each file.
    paths: BTreeMap<u32, (u16, CostByFile)>,
}

type CostByFile = BTreeMap<u16, Cost>;

impl TreeBuilder {
    fn child(&mut self, parent: Option<u32>, frame: Site, site: Option<u16>) -> u32 {
        let node = CallNode {
            parent,
            frame: frame.into(),
            site,
        };
        *self.positions.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() as u32 - 1
        })
    }

    /// Adds one input's costs. `sites` has the position of each stack's site.
    ///
    /// Recursion can give every call a path of its own. So paths are first told apart by a hash and
    /// weighed, and only those that have a chance of a place in the tree get nodes.
    pub(super) fn add(
        &mut self,
        catalog: &Catalog,
        sites: &[u16],
        costs: &[(PathKey, Cost)],
        listing: &Listing<'_>,
    ) {
        let site_of = |row: usize| sites[costs[row].0.stack.index()];
        let path_of = |row: usize| path(catalog, &costs[row].0, site_of(row));
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut rows = Vec::with_capacity(costs.len());
        for alike in costs.chunk_by(|(a, _), (b, _)| (a.stack, a.call) == (b.stack, b.call)) {
            let (first, hash) = (rows.len(), hasher.hash_one(path_of(rows.len())));
            rows.extend((first..first + alike.len()).map(|row| (hash, row)));
        }
        rows.sort_unstable();
        let add_up = |rows: &[(u64, usize)], by_file: &mut CostByFile| {
            for (key, cost) in rows.iter().map(|&(_, row)| &costs[row]) {
                by_file.entry(key.file).or_default().add(cost);
            }
        };
        let weighed = rows.chunk_by(|a, b| a.0 == b.0).map(|rows| {
            let mut by_file = CostByFile::new();
            add_up(rows, &mut by_file);
            let weights = weights(site_of(rows[0].1), &by_file, listing);
            (weights.map(|(weight, _)| weight).fold(0.0, f64::max), rows)
        });
        let mut weighed: Vec<_> = weighed.collect();
        weighed.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1[0].1.cmp(&b.1[0].1)));

        let most_nodes = self.nodes.len() + MAX_NODES_OF_AN_INPUT;
        for (_, rows) in weighed {
            if self.nodes.len() >= most_nodes {
                break;
            }
            let steps = path_of(rows[0].1).into_iter();
            let last = steps.fold(None, |node, (frame, site)| {
                Some(self.child(node, frame, site))
            });
            let entry = self.paths.entry(last.expect("a path ends in its call"));
            add_up(
                rows,
                &mut entry.or_insert((site_of(rows[0].1), CostByFile::new())).1,
            );
        }
    }

    pub(super) fn finish(self, listing: &Listing<'_>) -> CallTree {
        let mut candidates = Vec::new();
        for (&node, (site, by_file)) in &self.paths {
            let weights = weights(*site, by_file, listing);
            candidates.extend(weights.map(|(weight, file)| (weight, node, file)));
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut tree = CallTree::default();
        let mut new_positions = FxHashMap::default();
        let mut kept = BTreeMap::<(u32, u16), Cost>::new();
        for (_, node, file) in candidates {
            if kept.len() + 2 <= MAX_LEAVES && self.copy_path(node, &mut tree, &mut new_positions) {
                kept.extend([file, UNLISTED].map(|file| ((node, file), Cost::default())));
            }
        }
        for (node, (_, by_file)) in &self.paths {
            for (&file, cost) in by_file {
                let file = if kept.contains_key(&(*node, file)) {
                    file
                } else {
                    UNLISTED
                };
                kept.entry((*node, file)).and_modify(|sum| sum.add(cost));
            }
        }
        let leaves = kept.into_iter().filter(|(_, cost)| cost.calls > 0);
        let leaf = |((node, file), cost)| CallLeaf {
            node: new_positions[&node],
            file: listed(file),
            cost,
        };
        tree.leaves = leaves.map(leaf).collect();
        tree
    }

    /// Whether the path to `last` is now in `tree`, which it is unless there is no room.
    fn copy_path(
        &self,
        last: u32,
        tree: &mut CallTree,
        positions: &mut FxHashMap<u32, u32>,
    ) -> bool {
        let ancestors = std::iter::successors(Some(last), |&node| self.nodes[node as usize].parent);
        let missing: Vec<_> = ancestors
            .take_while(|node| !positions.contains_key(node))
            .collect();
        if tree.nodes.len() + missing.len() > MAX_NODES {
            return false;
        }
        for node in missing.into_iter().rev() {
            let mut copy = self.nodes[node as usize].clone();
            copy.parent = copy.parent.map(|parent| positions[&parent]);
            positions.insert(node, tree.nodes.len() as u32);
            tree.nodes.push(copy);
        }
        true
    }
}

/// From the outermost frame to the call, each with its position if it is a listed site.
fn path(catalog: &Catalog, key: &PathKey, site: u16) -> Vec<(Site, Option<u16>)> {
    let mut frames: Vec<_> = catalog.frames_with_cut(key.stack).collect();
    let site_frame = catalog.site(key.stack);
    let site_depth = frames.iter().position(|found| Some(*found) == site_frame);
    // Start-up code is the same on every path.
    let outermost = (frames.iter()).rposition(|found| found.frame.origin != Origin::Libc);
    frames.truncate(outermost.map_or(frames.len(), |depth| depth + 1));
    let hidden = MAX_DEPTH / 2..frames.len().saturating_sub(MAX_DEPTH / 2);
    let mut path = Vec::new();
    for (depth, found) in frames.into_iter().enumerate().rev() {
        if Some(depth) == site_depth {
            path.push((Site::from(found).identity(), listed(site)));
        } else if !hidden.contains(&depth) {
            path.push((function_of(found), None));
        } else if depth == hidden.start {
            path.push((named("…", Origin::Library), None));
        }
    }
    path.push((
        named(&catalog.calls[key.call.index()].name, Origin::Libc),
        None,
    ));
    path
}

/// How much a path matters to each listed file, and then, with `UNLISTED`, to its site or the whole.
fn weights(
    site: u16,
    by_file: &CostByFile,
    listing: &Listing<'_>,
) -> impl Iterator<Item = (f64, u16)> {
    let share = |cost: &Cost, rows: &[(usize, Totals)], position: u16| {
        let row = rows.get(usize::from(position));
        // All of a minor site or file weighs less than a twentieth of the whole.
        row.map_or(0.0, |(_, totals)| {
            cost.share_of(totals) / (20.0 + f64::from(position))
        })
    };
    let mut sum = Cost::default();
    by_file.values().for_each(|cost| sum.add(cost));
    let own = (sum.share_of(listing.whole)).max(share(&sum, &listing.sites, site));
    let files = by_file.iter().filter(|(file, _)| **file != UNLISTED);
    (files.map(move |(&file, cost)| (share(cost, &listing.files, file), file)))
        .chain([(own, UNLISTED)])
}

/// What all frames of one function have in common.
fn function_of(found: StackFrame<'_>) -> Site {
    match found.frame.function {
        Some(_) => Site {
            file: found.frame.file.clone(),
            function: found.frame.function.clone(),
            origin: found.frame.origin,
            ..Site::default()
        },
        None => found.into(),
    }
}

fn named(function: &str, origin: Origin) -> Site {
    Site {
        function: Some(function.into()),
        origin,
        ..Site::default()
    }
}
