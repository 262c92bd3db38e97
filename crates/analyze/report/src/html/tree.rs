//! The call tree, for flame graphs.

use serde::Serialize;
use wakeline_model::Origin;
use wakeline_summary::CallTree;

use super::packing::Packed;
use super::texts::{Texts, short_place};
use crate::escape;

#[derive(Serialize)]
pub(super) struct Tree {
    /// Each with its parent, name, file, kind and site.
    nodes: Packed,
    /// Each with its node and cost.
    leaves: Packed,
}

impl Tree {
    /// `site_of` gives the page's position for one of the breakdown's sites.
    pub(super) fn new(
        tree: &CallTree,
        site_of: impl Fn(u32) -> Option<u32>,
        texts: &mut Texts,
    ) -> Self {
        let (mut nodes, mut leaves) = (Packed::default(), Packed::default());
        let mut is_call = vec![false; tree.nodes.len()];
        for leaf in &tree.leaves {
            is_call[leaf.node as usize] = true;
            leaves.push(leaf.node.into());
            leaves.push_cost(&leaf.cost);
        }
        for (node, is_call) in tree.nodes.iter().zip(is_call) {
            let frame = &*node.frame;
            let has_place = frame.line.is_some() || frame.module.is_some();
            let name = match frame.function.as_deref().map(escape::prose) {
                Some(function) if has_place => format!("{function} ({})", short_place(frame)),
                Some(function) => function.into_owned(),
                None => short_place(frame),
            };
            let site = node.site.and_then(&site_of);
            let file = frame.file.as_deref().unwrap_or_default().as_bytes();
            nodes.push_position(node.parent);
            nodes.push(texts.add(name).0.into());
            nodes.push(texts.name(file).0.into());
            nodes.push(match frame.origin {
                _ if is_call => 3,
                _ if site.is_some() => 2,
                Origin::User => 0,
                Origin::Installed | Origin::Library | Origin::Libc => 1,
            });
            nodes.push_position(site);
        }
        Self { nodes, leaves }
    }
}
