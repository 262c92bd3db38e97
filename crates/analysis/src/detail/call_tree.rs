//! The call paths of the events, as a tree of bounded size.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{Call, Catalog, Origin, StackId};

use super::listing::Listing;
use super::{Cost, UNLISTED, listed};
use crate::{Site, Totals};

const MAX_NODES: usize = 10_000;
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
    /// The site's position in [`Detail::sites`](super::Detail::sites), if this is a listed one.
    pub site: Option<u16>,
}

/// The events of one path on one listed file, or on all other files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallLeaf {
    /// The path's last node.
    pub node: u32,
    /// A position in [`Detail::files`](super::Detail::files).
    pub file: Option<u16>,
    /// Their sums.
    pub cost: Cost,
}

/// Holds every distinct path until the pass is over.
#[derive(Default)]
pub(super) struct TreeBuilder {
    nodes: Vec<CallNode>,
    positions: FxHashMap<CallNode, u32>,
    /// By last node: its site, and its cost on each file.
    paths: BTreeMap<u32, (u16, BTreeMap<u16, Cost>)>,
}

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

    /// The last node of a stack's path to a call.
    pub(super) fn path(
        &mut self,
        catalog: &Catalog,
        stack: StackId,
        site: u16,
        call: &Call,
    ) -> u32 {
        let mut frames: Vec<_> = catalog.frames(stack).map(Site::from).collect();
        let site_depth = (0..frames.len()).min_by_key(|&depth| frames[depth].origin);
        // Start-up code is the same on every path.
        let outermost = frames
            .iter()
            .rposition(|frame| frame.origin != Origin::Libc);
        frames.truncate(outermost.map_or(frames.len(), |depth| depth + 1));
        let hidden = MAX_DEPTH / 2..frames.len().saturating_sub(MAX_DEPTH / 2);
        let mut node = None;
        for (depth, frame) in frames.into_iter().enumerate().rev() {
            if Some(depth) == site_depth {
                node = Some(self.child(node, frame.identity(), listed(site)));
            } else if !hidden.contains(&depth) {
                node = Some(self.child(node, function_of(frame), None));
            } else if depth == hidden.start {
                node = Some(self.child(node, named("…", Origin::Library), None));
            }
        }
        self.child(node, named(&call.name, Origin::Libc), None)
    }

    pub(super) fn add(&mut self, node: u32, site: u16, file: u16, cost: &Cost) {
        let (_, by_file) = self.paths.entry(node).or_insert((site, BTreeMap::new()));
        by_file.entry(file).or_default().add(cost);
    }

    pub(super) fn finish(self, listing: &Listing<'_>, whole: &Totals) -> CallTree {
        let share = |cost: &Cost, rows: &[(usize, &Totals)], position: u16| {
            let row = rows.get(usize::from(position));
            // All of a minor site or file weighs less than a twentieth of the whole.
            row.map_or(0.0, |(_, totals)| {
                cost.share_of(totals) / (20.0 + f64::from(position))
            })
        };
        // A path's entry for `UNLISTED` stands for the path itself.
        let mut candidates = Vec::new();
        for (&node, (site, by_file)) in &self.paths {
            let mut sum = Cost::default();
            for (&file, cost) in by_file {
                sum.add(cost);
                candidates
                    .extend(listed(file).map(|_| (share(cost, &listing.files, file), node, file)));
            }
            let weight = sum.share_of(whole).max(share(&sum, &listing.sites, *site));
            candidates.push((weight, node, UNLISTED));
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

/// What all frames of one function have in common.
fn function_of(frame: Site) -> Site {
    match frame.function {
        Some(_) => Site {
            line: None,
            module: None,
            address: 0,
            ..frame
        },
        None => frame,
    }
}

fn named(function: &str, origin: Origin) -> Site {
    Site {
        function: Some(function.into()),
        origin,
        ..Site::default()
    }
}
