//! A partitioned Parquet data set of events, stacks, files and spans.

mod columns;
mod table;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use wakeline_model::{Op, PathId, StackId};
use wakeline_summary::{Attribution, Cost, SpanOrder};

use crate::{Exported, Request};
use columns::FrameRow;
use table::Table;

/// Writes the tables into `folder`, one subfolder each. Events are partitioned by their `op`.
pub fn export(request: &Request<'_>, folder: &Path) -> io::Result<Exported> {
    let catalog = request.source.catalog();
    let attribution = Attribution::of(request.source);
    let mut exported = Exported::default();
    let mut file_costs = vec![None::<Cost>; catalog.paths.len()];
    let mut is_used_stack = vec![false; catalog.stacks.len()];

    let partition = |op: Op| {
        Table::new(
            folder.join(format!("events/op={}", op.name())),
            columns::events(catalog),
        )
    };
    let mut partitions = BTreeMap::new();
    let mut events = request.events();
    for mut event in &mut events {
        event.stack = event.stack.filter(|_| request.stacks);
        let (op, cost) = (
            catalog.calls[event.call.index()].op,
            attribution.cost(&event),
        );
        partitions
            .entry(op)
            .or_insert_with(|| partition(op))
            .add(&(event, cost))?;
        file_costs[event.path.index()]
            .get_or_insert_default()
            .add(&cost);
        if let Some(other) = event.other_path {
            file_costs[other.index()].get_or_insert_default();
        }
        if let Some(stack) = event.stack {
            is_used_stack[stack.index()] = true;
        }
        exported.records += 1;
    }
    if partitions.is_empty() {
        partitions.insert(Op::Other, partition(Op::Other));
    }
    partitions.into_values().try_for_each(Table::finish)?;

    let mut files = Table::new(folder.join("files"), columns::files(catalog));
    for (id, cost) in (0..).zip(file_costs) {
        cost.map_or(Ok(()), |cost| files.add(&(PathId(id), cost)))?;
    }
    files.finish()?;

    let mut stacks = Table::new(folder.join("stacks"), columns::stacks(catalog));
    for stack in (0..)
        .map(StackId)
        .zip(is_used_stack)
        .filter_map(|(id, is_used)| is_used.then_some(id))
    {
        let site = catalog.site(stack);
        let site_depth = catalog.frames(stack).position(|found| Some(found) == site);
        for (depth, found) in catalog.frames(stack).enumerate() {
            let is_site = Some(depth) == site_depth;
            stacks.add(&FrameRow {
                stack,
                depth,
                found,
                is_site,
            })?;
        }
    }
    stacks.finish()?;

    let mut table = Table::new(folder.join("spans"), columns::spans(catalog));
    let mut spans = SpanOrder::new(request.source, request.filter);
    for span in &mut spans {
        table.add(&span)?;
        exported.records += 1;
    }
    exported.add_gaps(events.gaps_with(&spans));
    table.finish()?;
    Ok(exported)
}
