//! Counting a span once its children are known.
//!
//! Children may be met before their parent, so the tree is built from the leaves up: a counted
//! span carries its subtree, merged by name, to its parent.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rustc_hash::FxHashMap;
use wakeline_model::{Source, Span, SpanKey};

use super::SpanNode;
use super::durations::{Durations, mean};
use super::hand_overs::ancestry;
use super::keys::Key;

/// Spans below this depth are left out of the tree, which bounds every recursion over it.
const MAX_TREE_DEPTH: u32 = 1000;

/// What nesting needs of a span.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub key: Key,
    pub start_ns: u64,
    pub duration_ns: Option<u64>,
    pub depth: u32,
    /// A span that is not kept still takes its time out of its parent's own.
    pub is_kept: bool,
}

impl Interval {
    pub fn end_ns(&self) -> u64 {
        (self.duration_ns).map_or(u64::MAX, |ns| self.start_ns.saturating_add(ns))
    }
}

/// Counted spans that have the same parent.
#[derive(Default)]
pub(super) struct Children {
    /// What they take from the parent's own time.
    pub covered_ns: u64,
    /// Boxed, so that spans are cheap to move and drop when no tree is wanted.
    forest: Option<Box<Forest>>,
}

#[derive(Default)]
struct Forest {
    nodes: BTreeMap<Key, Node>,
    /// The levels in `nodes`.
    height: u32,
}

struct Node {
    count: u64,
    unfinished: u64,
    total_ns: u64,
    self_ns: u64,
    max_ns: u64,
    children: BTreeMap<Key, Node>,
}

impl Children {
    #[inline]
    pub fn absorb(&mut self, other: Self) {
        self.covered_ns = self.covered_ns.saturating_add(other.covered_ns);
        if let Some(forest) = other.forest {
            self.absorb_forest(forest);
        }
    }

    #[inline(never)]
    fn absorb_forest(&mut self, other: Box<Forest>) {
        match &mut self.forest {
            None => self.forest = Some(other),
            Some(forest) => {
                forest.height = forest.height.max(other.height);
                merge(&mut forest.nodes, other.nodes);
            }
        }
    }
}

fn merge(into: &mut BTreeMap<Key, Node>, mut from: BTreeMap<Key, Node>) {
    if into.len() < from.len() {
        std::mem::swap(into, &mut from);
    }
    for (key, node) in from {
        match into.entry(key) {
            Entry::Vacant(place) => drop(place.insert(node)),
            Entry::Occupied(known) => {
                let known = known.into_mut();
                known.count += node.count;
                known.unfinished += node.unfinished;
                known.total_ns = known.total_ns.saturating_add(node.total_ns);
                known.self_ns = known.self_ns.saturating_add(node.self_ns);
                known.max_ns = known.max_ns.max(node.max_ns);
                merge(&mut known.children, node.children);
            }
        }
    }
}

/// All that has been counted.
#[derive(Default)]
pub(super) struct SpanTotals {
    pub wants_tree: bool,
    pub durations: Durations,
    /// Outermost spans, and those whose parent is not in the input.
    pub roots: Children,
    /// The parts of the tree that wait for [`Self::graft`], by their parent.
    detached: FxHashMap<SpanKey, Children>,
}

impl SpanTotals {
    /// Keeps counted spans whose parent is in another process, or ended before they began.
    pub fn detach(&mut self, parent: SpanKey, spans: Children) {
        if spans.forest.is_some() {
            self.detached.entry(parent).or_default().absorb(spans);
        }
    }

    /// Puts those in their places, for which it reads their input again.
    pub fn graft(&mut self, source: &dyn Source, key_of: impl FnMut(&Span) -> Key) {
        let detached = std::mem::take(&mut self.detached);
        let known = ancestry(source, detached.keys().copied().collect(), key_of);
        for (parent, mut spans) in detached {
            let line = std::iter::successors(known.get(&parent), |it| known.get(&it.1?));
            for &(key, _) in line.take(MAX_TREE_DEPTH as usize) {
                // It has been counted already, and only shows the way.
                let interval = Interval {
                    key,
                    start_ns: 0,
                    duration_ns: None,
                    depth: 0,
                    is_kept: false,
                };
                spans = self.count(&interval, spans);
            }
            self.roots.absorb(spans);
        }
    }

    /// Counts a span, and gives what its parent is to absorb.
    #[inline(always)]
    pub fn count(&mut self, interval: &Interval, children: Children) -> Children {
        let duration_ns = interval.duration_ns.unwrap_or(0);
        let self_ns = duration_ns.saturating_sub(children.covered_ns);
        if interval.is_kept {
            self.durations
                .add(interval.key, interval.duration_ns, self_ns);
        }
        let is_shown = self.wants_tree && (interval.is_kept || children.forest.is_some());
        let is_in_tree = is_shown && interval.depth < MAX_TREE_DEPTH;
        Children {
            covered_ns: duration_ns,
            forest: is_in_tree.then(|| self.grow(interval, self_ns, children.forest)),
        }
    }

    /// The span's node, with its children's beneath it.
    #[inline(never)]
    fn grow(
        &mut self,
        interval: &Interval,
        self_ns: u64,
        below: Option<Box<Forest>>,
    ) -> Box<Forest> {
        let mut forest = below.unwrap_or_default();
        // An input's depths need not agree with its parents.
        if forest.height == MAX_TREE_DEPTH {
            self.roots.absorb_forest(std::mem::take(&mut forest));
        }
        let duration_ns = interval.duration_ns.unwrap_or(0);
        let kept = |amount: u64| if interval.is_kept { amount } else { 0 };
        let node = Node {
            count: kept(interval.duration_ns.is_some().into()),
            unfinished: kept(interval.duration_ns.is_none().into()),
            total_ns: kept(duration_ns),
            self_ns: kept(self_ns),
            max_ns: kept(duration_ns),
            children: std::mem::take(&mut forest.nodes),
        };
        forest.nodes.insert(interval.key, node);
        forest.height += 1;
        forest
    }

    fn top_level(&self) -> Option<&BTreeMap<Key, Node>> {
        self.roots.forest.as_ref().map(|forest| &forest.nodes)
    }

    /// The keys that the tree has, whether or not a span of theirs was kept.
    pub fn mark_tree_keys(&self, is_used: &mut [bool]) {
        let mut levels = Vec::from_iter(self.top_level());
        while let Some(level) = levels.pop() {
            level.keys().for_each(|key| is_used[key.index()] = true);
            levels.extend(level.values().map(|node| &node.children));
        }
    }

    /// `place` gives a key's row, and a number by which its clock is ordered.
    pub fn tree(&self, place: &dyn Fn(Key) -> (usize, usize)) -> Vec<SpanNode> {
        let mut nodes = Vec::new();
        if let Some(level) = self.top_level() {
            flatten(level, 0, place, &mut nodes);
        }
        nodes
    }
}

fn flatten(
    level: &BTreeMap<Key, Node>,
    depth: usize,
    place: &dyn Fn(Key) -> (usize, usize),
    out: &mut Vec<SpanNode>,
) {
    let mut level: Vec<_> = level
        .iter()
        .map(|(key, node)| (place(*key), node))
        .collect();
    level.sort_by_key(|&((row, clock), node)| (clock, u64::MAX - node.total_ns, row));
    for ((row, _), node) in level {
        let measured = |ns| (node.count > 0).then_some(ns);
        out.push(SpanNode {
            row,
            depth,
            count: node.count,
            unfinished: node.unfinished,
            total_ns: measured(node.total_ns),
            self_ns: measured(node.self_ns),
            mean_ns: mean(node.total_ns.into(), node.count),
            max_ns: measured(node.max_ns),
        });
        flatten(&node.children, depth + 1, place, out);
    }
}
