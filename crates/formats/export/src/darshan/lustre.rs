//! The stripes of the files on Lustre.

use rustc_hash::FxHashMap;
use wakeline_darshan::{ALL_RANKS, Component, Striping, record_id};
use wakeline_model::{PathId, StripeComponent};

use super::common::UNMEASURED;
use super::signed;
use super::state::State;

fn component(it: &StripeComponent) -> Component {
    Component {
        stripe_size: signed(it.stripe_bytes),
        pattern: UNMEASURED,
        flags: UNMEASURED,
        start: signed(it.extent.start),
        end: it.extent.end.try_into().unwrap_or(-1),
        mirror: UNMEASURED,
        pool: Vec::new(),
        targets: it.targets.iter().copied().map(signed).collect(),
    }
}

/// A record for each rank that used a file, or one if all did, with the file's latest layout. As in
/// Darshan, a stretch that the file has not reached is left out.
pub fn records(state: &State) -> impl Iterator<Item = Striping> + use<> {
    let mut layouts = FxHashMap::<PathId, Vec<Component>>::default();
    for striping in &state.catalog.stripes {
        let parts = striping.components.iter();
        let reached = parts.filter(|it| !it.targets.is_empty() || it.stripes == 0);
        layouts.insert(striping.path, reached.map(component).collect());
    }
    layouts.retain(|_, components| !components.is_empty());
    let users = state.posix.keys().chain(state.stdio.keys());
    let mut users = Vec::from_iter(users.filter(|(path, _)| layouts.contains_key(path)));
    users.sort_unstable();
    users.dedup();

    let mut records = Vec::new();
    for users in users.chunk_by(|a, b| a.0 == b.0) {
        let path = users[0].0;
        let id = record_id(state.name(path));
        match state.ranks.are_all(users.len()) {
            true => records.push((ALL_RANKS, path, id)),
            false => records.extend(users.iter().map(|(_, rank)| (i64::from(*rank), path, id))),
        }
    }
    records.sort_unstable();
    records.into_iter().map(move |(rank, path, id)| Striping {
        id,
        rank,
        components: layouts[&path].clone(),
    })
}
