//! Turns one input's calls into entries.

use wakeline_model::{
    Catalog, Event, FileCounters, Layer, ObjectId, Op, PathId, ProcessId, StackId,
};

use super::entry::{Entry, Members};
use super::heat::Axes;
use super::kind::{Kind, UNLISTED};
use super::lanes::Lane;
use super::listing::Listing;
use super::sample::SampledTransfer;
use super::sizes;
use crate::Attribution;

/// The members that one input's ids stand for.
pub(super) struct Positions<'a> {
    catalog: &'a Catalog,
    axes: Axes,
    /// By process: its row in heat maps, and its position.
    lanes: Vec<Option<(u32, u32)>>,
    sites: Vec<u32>,
    /// What ranks the paths of unlisted sites: after all others.
    listed_sites: u32,
    files: Vec<u32>,
    objects: Vec<u32>,
    spans: Vec<u32>,
    without_span: u32,
    /// The input's calls, and after them those that counters stand for.
    pub(super) calls: Vec<u32>,
}

impl<'a> Positions<'a> {
    pub(super) fn new(
        input: usize,
        catalog: &'a Catalog,
        listing: &Listing<'_>,
        axes: Axes,
        calls: Vec<u32>,
    ) -> Self {
        let lane = |process| listing.lanes.get(&Lane::of(input, process)).copied();
        let stacks = (0..catalog.stacks.len() as u32).map(StackId);
        Self {
            catalog,
            axes,
            lanes: catalog.processes.iter().map(lane).collect(),
            sites: stacks.map(|id| listing.site(catalog, id)).collect(),
            listed_sites: listing.members[Kind::Site as usize].len() as u32,
            files: catalog.paths.iter().map(|it| listing.file(it)).collect(),
            objects: Vec::from_iter(catalog.objects.iter().map(|it| listing.object(catalog, it))),
            spans: Vec::from_iter(catalog.names.iter().map(|it| listing.span(Some(it)))),
            without_span: listing.span(None),
            calls,
        }
    }

    /// Those of a process and a file, of which either may not be known.
    #[inline]
    pub(super) fn members(&self, process: Option<ProcessId>, path: Option<PathId>) -> Members {
        let mut members = Members::none();
        if let Some((row, position)) = process.and_then(|id| self.lanes[id.index()]) {
            (members.lane, members[Kind::Lane]) = (Some(row), position);
        }
        members[Kind::File] = path.map_or(UNLISTED, |id| self.files[id.index()]);
        members
    }

    pub(super) fn counted_members(&self, file: &FileCounters) -> Members {
        let mut members = self.members(file.process, Some(file.path));
        if let Some((first_ns, last_ns)) = file.period_ns {
            self.set_period(&mut members, first_ns, last_ns);
        }
        members
    }

    /// Those that stand for a layer's counted reads, writes and other calls.
    pub(super) fn counted_calls(&self, layer: Layer) -> &[u32] {
        let counted = &self.calls[self.catalog.calls.len()..];
        let length = counted.len() / Layer::ALL.len();
        &counted[length * layer as usize..][..length]
    }

    #[inline]
    pub(super) fn object(&self, id: Option<ObjectId>) -> u32 {
        id.map_or(UNLISTED, |id| self.objects[id.index()])
    }

    /// `call` is the last step of the path.
    #[inline]
    pub(super) fn set_stack(&self, members: &mut Members, stack: Option<StackId>, call: u32) {
        if let Some(stack) = stack {
            let site = self.sites[stack.index()];
            (members[Kind::Site], members[Kind::Path]) = (site, site.min(self.listed_sites));
            members.path = [stack.0, call];
        }
    }

    #[inline]
    pub(super) fn set_period(&self, members: &mut Members, first_ns: u64, last_ns: u64) {
        let first = self.axes.column(first_ns);
        let last = if last_ns == first_ns {
            first
        } else {
            self.axes.column(last_ns)
        };
        members[Kind::Time] = first | last << 16;
    }

    /// `size_limits` is `None` if the sizes come from counters.
    #[inline]
    pub(super) fn entry(
        &self,
        event: &Event,
        attribution: &Attribution<'_>,
        size_limits: Option<&[u64]>,
    ) -> (Entry, Option<SampledTransfer>) {
        let call = &self.catalog.calls[event.call.index()];
        let (cost, own) = (attribution.cost(event), attribution.own_cost(event));
        let mut members = self.members(Some(event.process), Some(event.path));
        self.set_stack(&mut members, event.stack, event.call.0);
        self.set_period(&mut members, event.start_ns, event.start_ns);
        members[Kind::Call] = self.calls[event.call.index()];
        members[Kind::Span] = event
            .span
            .map_or(self.without_span, |id| self.spans[id.index()]);
        if let Some(id) = event.object {
            members[Kind::Object] = self.object(Some(id));
            if self.catalog.objects[id.index()].layer == call.layer {
                members[Kind::ObjectCalls] = members[Kind::Object];
            }
        }
        let mut transfer = None;
        if event.bytes.is_some() && attribution.is_counted_transfer(event) {
            let (bytes, is_write) = (cost.bytes(), call.op == Op::Write);
            if let Some(limits) = size_limits {
                let bucket = limits.partition_point(|&limit| limit < bytes);
                members[Kind::Size] = sizes::member(bucket, is_write);
            }
            let place = event.offset.filter(|_| bytes > 0).zip(members.lane);
            transfer = place.map(|(offset, lane)| SampledTransfer {
                start_ns: event.start_ns,
                offset,
                bytes,
                is_write,
                lane,
                members: [Kind::Site, Kind::Object, Kind::Span]
                    .map(|it| members[it].try_into().ok()),
            });
        }
        (Entry { members, cost, own }, transfer)
    }
}
