//! A partitioned Parquet data set of events, stacks, files and spans.

mod chunk;
mod columns;
mod table;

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
            columns::events(catalog, request.stacks),
        )
    };
    let mut partitions = Vec::from_iter(Op::ALL.iter().map(|_| None));
    let mut events = request.events();
    while let Some(event) = events.peek() {
        let (op, cost) = (
            catalog.calls[event.call.index()].op,
            attribution.cost(event),
        );
        partitions[op as usize]
            .get_or_insert_with(|| partition(op))
            .add((*event, cost))?;
        file_costs[event.path.index()]
            .get_or_insert_default()
            .add(&cost);
        if let Some(other) = event.other_path {
            file_costs[other.index()].get_or_insert_default();
        }
        if let Some(stack) = event.stack.filter(|_| request.stacks) {
            is_used_stack[stack.index()] = true;
        }
        exported.records += 1;
        events.advance();
    }
    if exported.records == 0 {
        partitions.push(Some(partition(Op::Other)));
    }
    partitions
        .into_iter()
        .flatten()
        .try_for_each(Table::finish)?;

    let mut files = Table::new(folder.join("files"), columns::files(catalog));
    for (id, cost) in (0..).zip(file_costs) {
        cost.map_or(Ok(()), |cost| files.add((PathId(id), cost)))?;
    }
    files.finish()?;

    let mut stacks = Table::new(folder.join("stacks"), columns::stacks(catalog));
    for stack in (0..)
        .map(StackId)
        .zip(is_used_stack)
        .filter_map(|(id, is_used)| is_used.then_some(id))
    {
        let mut site = catalog.site(stack);
        let frames = catalog.stacks[stack.index()]
            .locations
            .iter()
            .flat_map(|&id| {
                (catalog.frames_at(id).enumerate()).map(move |(at, found)| ((id, at), found))
            });
        for (depth, (place, found)) in frames.enumerate() {
            stacks.add(FrameRow {
                stack,
                depth,
                found,
                place,
                is_site: site.take_if(|site| *site == found).is_some(),
            })?;
        }
    }
    stacks.finish()?;

    let mut table = Table::new(folder.join("spans"), columns::spans(catalog));
    let mut spans = SpanOrder::new(request.source, request.filter);
    for span in &mut spans {
        table.add(span)?;
        exported.records += 1;
    }
    exported.add_gaps(events.gaps_with(&spans));
    table.finish()?;
    Ok(exported)
}
