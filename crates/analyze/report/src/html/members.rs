//! The sites, files, objects, ranks, spans, functions and layers that have rows of their own.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};
use wakeline_summary::{Breakdown, Kind, Lane, LaneKind, Listed, SiteRow, Summary, Totals};

use super::packing::{self, Packed};
use super::reported::{OUTSIDE_SPANS, Reported};
use super::texts::{Text, Texts, full_place, short_place, source_line};
use super::values;
use crate::text::phrases;
use crate::{escape, units};

/// A member's name, the words after that, a line below it, and the value of its filter.
pub(super) type Names = [Text; 4];

#[derive(Serialize)]
pub(super) struct Listing {
    /// How many there are, listed or not.
    total: usize,
    /// The headings and units of facts that hold only for the whole of a member.
    columns: &'static [(&'static str, &'static str)],
    /// Each with its names, its cost, its heat map and those facts.
    rows: Vec<(Names, Packed, Packed, Value)>,
}

#[derive(Serialize)]
pub(super) struct Members {
    site: Listing,
    file: Listing,
    object: Listing,
    lane: Listing,
    span: Listing,
}

pub(super) fn site_names(row: &SiteRow, texts: &mut Texts) -> Names {
    [
        texts.add(short_place(&row.site)),
        texts.prose(row.site.function.as_deref().unwrap_or_default()),
        source_line(&row.site, row.run_start_unix_ns, texts),
        texts.add(full_place(&row.site)),
    ]
}

pub(super) fn file_names(path: &[u8], totals: &Totals, texts: &mut Texts) -> Names {
    let unfinished =
        (totals.unfinished > 0).then(|| format!("{} unfinished", units::count(totals.unfinished)));
    [
        texts.name(path),
        texts.add(unfinished.unwrap_or_default()),
        texts.add(""),
        texts.name(path),
    ]
}

impl Members {
    pub(super) fn new(summary: &Summary, breakdown: &Breakdown, texts: &mut Texts) -> Self {
        let nothing = texts.add("");
        let mut list =
            |kind: Kind,
             total,
             columns,
             describe: &dyn Fn(usize, &Listed, &mut Texts) -> (Names, Value)| {
                let members = breakdown.members[kind as usize]
                    .iter()
                    .zip(&breakdown.heat_of[kind as usize]);
                let rows = members.enumerate().map(|(position, (member, heat))| {
                    let (names, facts) = describe(position, member, texts);
                    (
                        names,
                        packing::cost(&member.totals),
                        packing::heat(heat),
                        facts,
                    )
                });
                Listing {
                    total,
                    columns,
                    rows: rows.collect(),
                }
            };
        let lane_name = |lane: &Lane| {
            let (start, number) = packing::lane_name(lane, summary.runs.len());
            format!("{start} {number}")
        };
        // In reverse, so that a rank gets its first process.
        let processes = summary.processes.iter().rev();
        let processes: HashMap<_, _> = processes
            .map(|it| (Lane::of(it.input, &it.process), &it.process))
            .collect();

        Self {
            site: list(
                Kind::Site,
                summary.sites.len(),
                &[("Main call", "text")],
                &|_, member, texts| {
                    let row = &summary.sites[member.row];
                    (
                        site_names(row, texts),
                        json!([texts.prose(&row.main_call.name)]),
                    )
                },
            ),
            file: list(
                Kind::File,
                summary.files.len(),
                &[("Ranks", "count"), ("Slowest", "text"), ("Its time", "ns")],
                &|position, member, texts| {
                    let row = summary.files.row(member.row);
                    let slowest = breakdown.slowest_lanes[position].filter(|_| row.ranks.is_some());
                    let name = slowest.map(|(lane, _)| texts.add(lane_name(&lane)));
                    (
                        file_names(row.path, &row.totals, texts),
                        json!([row.ranks, name, slowest.map(|it| it.1)]),
                    )
                },
            ),
            object: list(
                Kind::Object,
                summary.objects.len(),
                &[("Rate", "rate"), ("Layer", "text"), ("Layout", "wide")],
                &|_, member, texts| {
                    let row = &summary.objects[member.row];
                    let name = texts.name(row.object.name.as_bytes());
                    let facts = phrases::object_facts(row);
                    let facts = json!([
                        row.bytes_per_second(),
                        texts.add(row.object.layer.name()),
                        texts.add(facts)
                    ]);
                    ([name, nothing, texts.name(&row.path), name], facts)
                },
            ),
            lane: list(
                Kind::Lane,
                breakdown.lanes.len(),
                &[("", "count")],
                &|_, member, texts| {
                    let lane = &breakdown.lanes[member.row];
                    let words = processes.get(lane).map(|process| match lane.kind {
                        LaneKind::Rank(_) => escape::prose(&process.host).into_owned(),
                        LaneKind::Process { .. } => escape::command(&process.command),
                    });
                    let (words, input) =
                        (words.unwrap_or_default(), &summary.runs[lane.input].name);
                    let names = [
                        texts.add(lane_name(lane)),
                        texts.add(words),
                        nothing,
                        texts.name(input),
                    ];
                    (names, json!([member.row]))
                },
            ),
            span: list(
                Kind::Span,
                summary
                    .spans
                    .iter()
                    .filter(|it| it.totals.calls > 0)
                    .count(),
                &[("Spans", "count"), ("Lasted", "ns")],
                &|_, member, texts| match summary.spans.get(member.row) {
                    Some(row) => {
                        let name = texts.name(row.name.as_bytes());
                        (
                            [name, nothing, nothing, name],
                            json!([row.count, row.measured_ns()]),
                        )
                    }
                    None => (
                        [texts.add(OUTSIDE_SPANS), nothing, nothing, nothing],
                        json!([null, null]),
                    ),
                },
            ),
        }
    }
}

/// Each function with its name, layer and operation.
pub(super) fn calls(breakdown: &Breakdown, texts: &mut Texts) -> Vec<[Text; 3]> {
    let calls = breakdown.calls.iter();
    calls
        .map(|it| [&it.name, it.layer.name(), it.op.name()].map(|name| texts.prose(name)))
        .collect()
}

/// From the highest down, each with its name, its cost, the bytes that it moved for each that was
/// asked, and whatever else `report --json` says of it.
pub(super) fn layers(
    summary: &Summary,
    reported: &Reported,
) -> Vec<(&'static str, Packed, Option<f64>, String)> {
    let shown = "layer bytes_per_second bytes_per_byte_asked";
    let rows = summary.layers.iter().zip(reported.rows("layers"));
    rows.map(|(row, json)| {
        let facts = values::facts(values::others(json, shown), "; ");
        (
            row.layer.name(),
            packing::cost(&row.totals),
            row.amplification(),
            facts,
        )
    })
    .collect()
}
