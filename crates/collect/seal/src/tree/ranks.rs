//! Numbering the ranks of a run, which may have seen several launches.
//!
//! Launches that follow or accompany each other are numbered on, in the order in which they began.
//! Of nested ones only one counts: the outer, if each of its ranks merely runs a whole launch of its
//! own, and otherwise the inner. All nodes of a job come to the same numbers without conferring.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// What a launcher or MPI says of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rank {
    /// The same for all ranks of one launch, and perhaps for others too.
    pub launch: u64,
    /// The rank within that launch.
    pub rank: u32,
    /// The fewest ranks that it can have.
    pub size: u32,
}

/// One rank, which a process takes and its descendants inherit.
struct RankSlot {
    word: Rank,
    group: usize,
    /// The rank within which its launch was made.
    outer: Option<usize>,
}

/// The ranks of one launch that one process started, or all those of the launch.
#[derive(Default)]
struct World {
    launch: u64,
    size: u32,
    ranks: BTreeSet<u32>,
    outer: BTreeSet<Option<usize>>,
}

/// Each process's rank, and how many ranks there are. `processes` gives each one's index, its
/// parent's and what was said of it in order. Parents come before their children.
pub(super) fn number<'a>(
    count: usize,
    processes: impl Iterator<Item = (usize, Option<usize>, &'a [Rank])>,
) -> (Vec<Option<u32>>, Option<u32>) {
    let (mut slots, mut groups) = (Vec::<RankSlot>::new(), Vec::<World>::new());
    let mut group_of = FxHashMap::default();
    let mut slot_of: Vec<Option<usize>> = vec![None; count];
    for (process, parent, words) in processes {
        let mut held = parent.and_then(|parent| slot_of[parent]);
        for &word in words {
            // A child repeats the launcher's variables, which MPI may have corrected since.
            let mut around = std::iter::successors(held, |slot| slots[*slot].outer).skip(1);
            if around.any(|slot| slots[slot].word == word) {
                continue;
            }
            let same_launch = held.filter(|slot| slots[*slot].word.launch == word.launch);
            let (group, outer) = match same_launch.map(|slot| &slots[slot]) {
                Some(slot) => (slot.group, slot.outer),
                None => {
                    let next = groups.len();
                    (*group_of.entry((word.launch, parent)).or_insert(next), held)
                }
            };
            groups.resize_with(groups.len().max(group + 1), World::default);
            let world = &mut groups[group];
            (world.launch, world.size) = (word.launch, world.size.max(word.size));
            world.ranks.insert(word.rank);
            world.outer.insert(outer);
            if same_launch.is_none_or(|slot| slots[slot].word.rank != word.rank) {
                held = Some(slots.len());
                slots.push(RankSlot { word, group, outer });
            }
        }
        slot_of[process] = held;
    }

    let (worlds, world_of) = merge(groups);
    let world_at = |slot: usize| world_of[slots[slot].group];
    let is_private = Vec::from_iter(worlds.iter().map(|world| {
        let outer = world.outer.first().filter(|_| world.outer.len() == 1);
        let outer = outer.copied().flatten();
        world.ranks.len() >= world.size as usize
            && outer.is_some_and(|slot| worlds[world_at(slot)].size > 1)
    }));
    let mut counts = Vec::from_iter(is_private.iter().map(|private| !private));
    for (world, _) in worlds.iter().zip(&is_private).filter(|it| !it.1) {
        for slot in world.outer.iter().flatten() {
            counts[world_at(*slot)] = false;
        }
    }

    let mut total = None;
    let firsts = worlds.iter().zip(counts).map(|(world, counts)| {
        let first = counts.then(|| total.unwrap_or(0u32))?;
        total = Some(first.saturating_add(world.size));
        Some(first)
    });
    let firsts = Vec::from_iter(firsts);
    let rank_at = |mut slot: usize| {
        while is_private[world_at(slot)] {
            slot = slots[slot].outer?;
        }
        firsts[world_at(slot)]?.checked_add(slots[slot].word.rank)
    };
    let ranks = slot_of.iter().map(|slot| rank_at((*slot)?)).collect();
    (ranks, total)
}

/// Joins the groups that several helpers of one launcher started. A rank that is there already
/// shows another launch.
fn merge(groups: Vec<World>) -> (Vec<World>, Vec<usize>) {
    let (mut worlds, mut latest) = (Vec::<World>::new(), FxHashMap::default());
    let world_of = groups.into_iter().map(|group| {
        let latest: &mut usize = latest.entry(group.launch).or_insert(worlds.len());
        match worlds.get_mut(*latest) {
            Some(world) if world.ranks.is_disjoint(&group.ranks) => {
                world.size = world.size.max(group.size);
                world.ranks.extend(group.ranks);
                world.outer.extend(group.outer);
            }
            _ => {
                *latest = worlds.len();
                worlds.push(group);
            }
        }
        *latest
    });
    let world_of = world_of.collect();
    (worlds, world_of)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each process is `PARENT:WORD,…`, and a word is a launch's letter, a rank and a size. The
    /// result has each one's rank, and then their number.
    fn numbered(tree: &str) -> String {
        let word = |word: &str| Rank {
            launch: word.as_bytes()[0].into(),
            rank: word[1..2].parse().unwrap(),
            size: word[2..].parse().unwrap(),
        };
        let processes = Vec::from_iter(tree.split(' ').map(|process| {
            let (parent, words) = process.split_once(':').unwrap();
            let words = Vec::from_iter(words.split_terminator(',').map(word));
            (parent.parse().ok(), words)
        }));
        let listed = processes.iter().enumerate();
        let listed = listed.map(|(index, (parent, words))| (index, *parent, &words[..]));
        let (ranks, total) = number(processes.len(), listed);
        let shown = |rank: Option<u32>| rank.map_or("-".into(), |it| it.to_string());
        format!(
            "{}/{}",
            String::from_iter(ranks.into_iter().map(shown)),
            shown(total)
        )
    }

    #[test]
    fn launches_side_by_side_are_numbered_on() {
        for (tree, expected) in [
            (": 0:", "--/-"),
            (": 0:a12 0:a02 1: 1:a12", "-1011/2"),
            // Their variables tell them apart, or only their starters do.
            (": 0:a02 0:a12 0:b03 0:b23", "-0124/5"),
            (": : 0:a02 1:a12 1:a02 0:a12", "--0321/4"),
            // One launch with two proxies.
            (": : 0:a02 1:a12", "--01/2"),
            // MPI knows the size that the launcher left out.
            (":a12,a14 :a01", "10/4"),
        ] {
            assert_eq!(numbered(tree), expected, "{tree}");
        }
    }

    #[test]
    fn of_nested_launches_one_counts() {
        for (tree, expected) in [
            // An agent on each node starts some ranks of one launch.
            (":a12 0:b24 0:b34", "-23/4"),
            (":a02 :a12 0:b02 1:b12", "--01/2"),
            // Each task runs a launch of its own, or is alone in its MPI world.
            (":a02 :a12 0:b02 1:b12 1:b02 0:b12", "010110/2"),
            (":a02,b01 :a12,c01 1:a12", "011/2"),
            (":a01 0:b02 0:b12", "-01/2"),
        ] {
            assert_eq!(numbered(tree), expected, "{tree}");
        }
    }
}
