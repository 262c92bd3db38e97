//! Whose code each frame is, as far as only whole stacks, the whole run or the user can tell.
//!
//! A log stores what a frame's own names say. The rest is decided when it is opened, so that
//! `--mine` can be given afterwards, and older logs gain from it.

mod interpreters;
mod launched;
mod rules;

pub use rules::{assign_owners, owner_rules};
use wakeline_model::{Block, Catalog};

pub(crate) fn settle(catalog: &mut Catalog, blocks: &[Block]) {
    interpreters::settle(catalog, blocks);
    launched::settle(catalog);
    let rules = catalog.run.owner_rules.clone();
    assign_owners(catalog, &rules);
}

/// Splits the path of an installed Python file after the folder that it is imported from.
fn split_at_packages(file: &str) -> Option<(&str, &str)> {
    let folders = ["/site-packages/", "/dist-packages/"];
    let end = |folder: &&str| Some(file.rfind(folder)? + folder.len());
    Some(file.split_at(folders.iter().filter_map(end).max()?))
}
