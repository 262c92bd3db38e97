//! The call paths of the events, as a tree of bounded size.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Origin, StackFrame, StackId};

use super::cost::Cost;
use super::entry::{IO_LIBRARIES, PAGE_FAULTS, PathKey};
use super::kind::Kind;
use super::listing::Listing;
use crate::Site;

const MAX_NODES: usize = 10_000;
/// More than the tree can take, since a path may matter only in the sum of several inputs.
const MAX_NODES_OF_AN_INPUT: usize = 3 * MAX_NODES;
const MAX_LEAVES: usize = 8_000;
/// Deeper paths lose their middle.
const MAX_DEPTH: usize = 120;

/// The call paths that matter most to the whole or to a listed site.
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
    /// The site's position, if this is a listed one.
    pub site: Option<u32>,
}

/// The events of one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallLeaf {
    /// The path's last node.
    pub node: u32,
    /// Their sums.
    pub cost: Cost,
}

/// Holds the weightiest paths of each input until the pass is over.
#[derive(Default)]
pub(super) struct TreeBuilder {
    nodes: Vec<CallNode>,
    positions: FxHashMap<CallNode, u32>,
    /// By last node: its site, and its cost.
    paths: BTreeMap<u32, (u32, Cost)>,
}

impl TreeBuilder {
    fn child(&mut self, parent: Option<u32>, frame: Site, site: Option<u32>) -> u32 {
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

    /// Adds one input's paths, each with the position of its site. Returns the last nodes of those
    /// that got any.
    ///
    /// Recursion can give every call a path of its own. So paths are first told apart by a hash and
    /// weighed, and only those that have a chance of a place in the tree get nodes.
    pub(super) fn add<'a>(
        &mut self,
        catalog: &Catalog,
        costs: impl Iterator<Item = (PathKey, u32, &'a Cost)>,
        listing: &Listing<'_>,
    ) -> FxHashMap<PathKey, u32> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let path_of = |key, site| path(catalog, key, listing.get(Kind::Site, site).map(|_| site));
        let hashed = |(key, site, cost)| (hasher.hash_one(path_of(key, site)), key, site, cost);
        let mut rows = Vec::from_iter(costs.map(hashed));
        rows.sort_unstable_by_key(|&(hash, key, ..)| (hash, key));
        let add_up = |alike: &[(u64, PathKey, u32, &Cost)], mut sum: Cost| {
            alike.iter().for_each(|(.., cost)| sum.add(cost));
            sum
        };
        let weighed = (rows.chunk_by(|a, b| a.0 == b.0)).map(|alike| {
            (
                weight(alike[0].2, &add_up(alike, Cost::default()), listing),
                alike,
            )
        });
        let mut weighed = Vec::from_iter(weighed);
        weighed.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1[0].1.cmp(&b.1[0].1)));

        let most_nodes = self.nodes.len() + MAX_NODES_OF_AN_INPUT;
        let mut last_nodes = FxHashMap::default();
        for (_, alike) in weighed {
            if self.nodes.len() >= most_nodes {
                break;
            }
            let (_, key, site, _) = alike[0];
            let steps = path_of(key, site).into_iter();
            let last = steps.fold(None, |node, (frame, site)| {
                Some(self.child(node, frame, site))
            });
            let last = last.expect("a path ends in its call");
            let (_, sum) = self.paths.entry(last).or_insert((site, Cost::default()));
            *sum = add_up(alike, *sum);
            last_nodes.extend(alike.iter().map(|&(_, key, ..)| (key, last)));
        }
        last_nodes
    }

    /// The tree, and the leaf of each last node that is in it.
    pub(super) fn finish(self, listing: &Listing<'_>) -> (CallTree, FxHashMap<u32, u32>) {
        let weighed = (self.paths.iter())
            .map(|(&node, (site, cost))| (weight(*site, cost, listing), node, *cost));
        let mut weighed = Vec::from_iter(weighed);
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut tree = CallTree::default();
        let (mut new_positions, mut leaves) = (FxHashMap::default(), FxHashMap::default());
        for (_, last, cost) in weighed {
            if leaves.len() < MAX_LEAVES && self.copy_path(last, &mut tree, &mut new_positions) {
                leaves.insert(last, tree.leaves.len() as u32);
                let node = new_positions[&last];
                tree.leaves.push(CallLeaf { node, cost });
            }
        }
        (tree, leaves)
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
fn path(catalog: &Catalog, [stack, call]: PathKey, site: Option<u32>) -> Vec<(Site, Option<u32>)> {
    let mut frames: Vec<_> = catalog.frames_with_cut(StackId(stack)).collect();
    let site_frame = catalog.site(StackId(stack));
    let site_depth = frames.iter().position(|found| Some(*found) == site_frame);
    // Start-up code is the same on every path.
    let outermost = (frames.iter()).rposition(|found| found.frame.origin != Origin::Libc);
    frames.truncate(outermost.map_or(frames.len(), |depth| depth + 1));
    let hidden = MAX_DEPTH / 2..frames.len().saturating_sub(MAX_DEPTH / 2);
    let mut path = Vec::new();
    for (depth, found) in frames.into_iter().enumerate().rev() {
        if Some(depth) == site_depth {
            path.push((Site::from(found).identity(), site));
        } else if !hidden.contains(&depth) {
            path.push((function_of(found), None));
        } else if depth == hidden.start {
            path.push((named("…", Origin::Library), None));
        }
    }
    let name = match call {
        PAGE_FAULTS => "(page faults)",
        IO_LIBRARIES => "(I/O libraries)",
        call => &catalog.calls[call as usize].name,
    };
    path.push((named(name, Origin::Libc), None));
    path
}

/// How much a path matters to the whole, or to its site.
fn weight(site: u32, cost: &Cost, listing: &Listing<'_>) -> f64 {
    // All of a minor site weighs less than a twentieth of the whole.
    let to_site = (listing.get(Kind::Site, site))
        .map(|it| cost.share_of(&Cost::from(&it.totals)) / (20.0 + f64::from(site)));
    cost.share_of(&listing.whole).max(to_site.unwrap_or(0.0))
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
