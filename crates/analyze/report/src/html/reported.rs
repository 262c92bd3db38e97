//! The tables that the page takes from `report --json` as they are.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use wakeline_model::Exit;
use wakeline_summary::{Breakdown, Cause, Kind, LaneKind, Summary};

use super::sheet::{MAX_ROWS, Sheet};
use super::texts::Texts;
use super::values::{self, Row};
use crate::json::parts::Frame;
use crate::text::verdict;
use crate::{escape, units, write_report_json};

pub(super) const OUTSIDE_SPANS: &str = "(outside all spans)";

/// The lists that other views show.
const ELSEWHERE: &str = "runs findings sites files spans operations calls layers objects ranks \
    slowest_ranks rank_spread accounting gaps";

/// A list's key, its title, its columns as `key:Heading`, the keys to leave out, and its note. Any other
/// key gets a column after those. A column without a heading only ties rows to a selection.
#[rustfmt::skip]
const LAYOUTS: &[[&str; 5]] = &[
    ["errors", "Failed calls", "path:File errno:Error op:Operation site:Site calls:Calls start_ns:First",
        "run storage_failure", "Those for a missing file are left out."],
    ["unfinished", "Unfinished calls", "path:File call:Call site:Site lane:By began:At",
        "run layer op tid pid rank start_ns", "They hung, were killed or are still running."],
    ["time_by_span", "Time by span",
        "within:Span seconds:Time split:By_cause io_seconds:I/O waiting_seconds:For_others site:Costliest_line site_seconds:Its_time",
        "*", "The run's own time, by the innermost span."],
    ["time_by_round", "Longest rounds",
        "round:Round seconds:Time split:By_cause io_seconds:I/O waiting_seconds:For_others site:Costliest_line span:In site_seconds:Its_time",
        "*", ""],
    ["slowest", "Slowest calls",
        "path:File call:Call site:Site lane:By span:Span duration_ns:Time bytes:Moved began:At start_unix_ns:Date object:",
        "*", "These are the slowest of the whole run."],
    ["mounts", "Mounts", "path:Mount type:Type time:Time calls:Calls bytes_read:Read bytes_written:Written median_ns:Median p99_ns:p99", "", ""],
    ["sharing", "Shared files", "kind:Kind files:Files time:Time calls:Calls bytes_read:Read bytes_written:Written mpiio_bytes:MPI-IO", "", ""],
    ["hints", "MPI-IO hints", "path:File key:Hint given:Given in_effect:In_effect", "", ""],
    ["views", "MPI-IO views", "path:File calls:Set piece_bytes:Piece bytes:Shown extent_bytes:In_every", "",
        "A view without a piece has no holes."],
    ["stripes", "Stripes", "path:File stripes:Stripes stripe_bytes:Size start:From end:To", "targets", ""],
    ["programs", "Programs", "program:Program processes:Processes time:Time calls:Calls bytes_read:Read bytes_written:Written", "", ""],
    ["processes", "Processes", "command:Command lane:Is host:Host ending:State time:Time calls:Calls start_ns:Start end_ns:End",
        "run pid parent_pid depth rank state exit_code signal", ""],
    ["left_out", "Left out", "kind:Kind site:Site seconds:Time calls:Calls bytes:Moved", "run",
        "These are counted whatever the filter, and are in no total."],
];

/// `report --json`, with no more rows than the page has room for.
pub(super) struct Reported {
    pub(super) lists: Row,
    /// How many rows the lists had before, where they were cut.
    lengths: HashMap<&'static str, usize>,
    /// By the key of a column and the identity of its value.
    positions: HashMap<(&'static str, String), usize>,
}

impl Reported {
    pub(super) fn new(summary: &Summary, breakdown: &Breakdown) -> Self {
        let rows = |kind: Kind| breakdown.members[kind as usize].iter().map(|it| it.row);
        let mut cut = summary.clone();
        (cut.files, cut.sites, cut.ranks, cut.spans) = Default::default();
        cut.objects.clear();
        let files = rows(Kind::File)
            .map(|row| summary.files.row(row).path)
            .zip(0..)
            .collect();
        cut.hints.sort_by_key(|it| it.given.is_none());
        keep_of_costliest(&mut cut.hints, |it| &it.path, &files);
        keep_of_costliest(&mut cut.views, |it| &it.path, &files);
        keep_of_costliest(&mut cut.stripes, |it| &it.path, &files);
        cut.unfinished.truncate(MAX_ROWS);
        if cut.programs.len() < 2 {
            cut.programs.clear();
        }
        let errors = cut.errors.get_or_insert_default();
        errors.retain(|row| row.errno.cast_signed() != libc::ENOENT);
        errors.sort_by_key(|row| (!row.is_storage_failure()).then_some(Reverse(row.calls)));
        let lengths = [
            ("errors", errors.len()),
            ("unfinished", summary.totals.unfinished as usize),
            ("processes", summary.processes.len()),
            ("hints", summary.hints.len()),
            ("views", summary.views.len()),
            ("stripes", summary.stripes.len()),
        ];
        errors.truncate(MAX_ROWS);
        // A process that died early took little time, and must not be hidden for that.
        let mut kept = Vec::from_iter(summary.processes.iter().enumerate());
        // Counters know nothing of a process but its rank.
        kept.retain(|(_, it)| !summary.runs[it.input].is_counted);
        kept.sort_by_key(|(_, it)| {
            (
                it.process.exit == Exit::Code(0),
                Reverse(it.tree_duration_ns),
            )
        });
        kept.truncate(MAX_ROWS);
        kept.sort_by_key(|&(row, _)| row);
        cut.processes = kept.into_iter().map(|(_, it)| it.clone()).collect();

        let mut text = Vec::new();
        write_report_json(&mut text, &cut).expect("memory can be written");
        let mut lists: Row = serde_json::from_slice(&text).expect("the report is an object");
        let groups = [("shared_files", "shared"), ("per_rank_files", "per-rank")];
        let sharing = groups.into_iter().filter_map(|(key, kind)| {
            let mut group = lists.remove(key).filter(Value::is_object)?;
            group["kind"] = kind.into();
            Some(group)
        });
        let sharing = sharing.collect();
        lists.insert("sharing".into(), sharing);
        if let Some(Value::Array(rounds)) = lists.get_mut("time_by_round") {
            let seconds = |round: &Value| round["seconds"].as_f64().unwrap_or_default();
            rounds.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
        }
        Self {
            lists,
            lengths: lengths.into(),
            positions: positions(summary, breakdown),
        }
    }

    pub(super) fn rows(&self, key: &str) -> impl Iterator<Item = &Row> + Clone {
        let rows = self.lists.get(key).and_then(Value::as_array);
        rows.into_iter().flatten().filter_map(Value::as_object)
    }

    pub(super) fn sheets(&self, texts: &mut Texts) -> Vec<Sheet> {
        let is_known = |key: &str| {
            ELSEWHERE
                .split(' ')
                .chain(LAYOUTS.iter().map(|it| it[0]))
                .any(|it| it == key)
        };
        let others = Vec::from_iter(
            self.lists
                .keys()
                .filter(|key| !is_known(key))
                .map(|key| (key, values::heading(key))),
        );
        let others = others.iter().map(|(key, title)| {
            [
                key.as_str(),
                title.as_str(),
                "path:File site:Site",
                "run",
                "",
            ]
        });
        let layouts = LAYOUTS.iter().copied().chain(others);
        layouts.map(|layout| self.sheet(layout, texts)).collect()
    }

    fn sheet(&self, [list, title, layout, hidden, note]: [&str; 5], texts: &mut Texts) -> Sheet {
        let rows = || self.rows(list).take(MAX_ROWS);
        let laid_out = layout
            .split(' ')
            .filter_map(|column| column.split_once(':'));
        let mut columns =
            Vec::from_iter(laid_out.map(|(key, heading)| (key, heading.replace('_', " "))));
        let shown = String::from_iter(columns.iter().flat_map(|&(key, _)| [key, " "])) + hidden;
        let others = rows()
            .filter(|_| hidden != "*")
            .flat_map(|row| values::others(row, &shown));
        let others = BTreeSet::from_iter(others.map(|(key, _)| key.as_str()));
        columns.extend(others.into_iter().map(|key| (key, values::heading(key))));

        let (mut units, mut cells) = (Vec::new(), vec![Vec::new(); rows().count()]);
        for (key, heading) in &columns {
            // A mount is no file, though the run may have opened its folder.
            let key = if (list, *key) == ("mounts", "path") {
                "mount"
            } else {
                key
            };
            let column = Vec::from_iter(rows().map(|row| self.cell(row, key, texts)));
            if let Some(&(unit, _)) = column.iter().flatten().next() {
                units.push((heading.as_str(), unit));
                for (row, cell) in cells.iter_mut().zip(column) {
                    row.push(
                        cell.filter(|it| it.0 == unit)
                            .map_or(Value::Null, |it| it.1),
                    );
                }
            }
        }
        let all = self
            .lengths
            .get(list)
            .copied()
            .unwrap_or(self.rows(list).count());
        Sheet::new(title, note, &units, cells.into_iter().map(Value::from), all)
    }

    /// Its unit and its value.
    fn cell(&self, row: &Row, key: &str, texts: &mut Texts) -> Option<(&'static str, Value)> {
        let get = |key: &str| row.get(key).filter(|it| !it.is_null());
        let sum = |keys: &[&str]| {
            keys.iter()
                .filter_map(|key| get(key)?.as_f64())
                .sum::<f64>()
        };
        let words = |key| get(key).map(|it| values::describe(key, it));
        let (kind, text, identity) = match key {
            "time" => {
                let seconds = get("seconds")
                    .map(|_| sum(&["seconds", "page_fault_seconds", "library_seconds"]))?;
                return Some(("ns", json!((seconds * 1e9).round())));
            }
            "mpiio_bytes" => {
                let bytes = sum(&["mpiio_bytes_read", "mpiio_bytes_written"]);
                return (bytes > 0.0).then(|| ("bytes", json!(bytes)));
            }
            "split" => {
                let ns = |cause: Cause| Some((get("time")?[cause.name()].as_f64()? * 1e9).round());
                return Some(("split", json!(Cause::ALL.map(ns))));
            }
            "within" => {
                let name = words("span").unwrap_or(OUTSIDE_SPANS.into());
                ("span", name.clone(), Some(name))
            }
            "began" => return Some(("time", get("start_ns")?.clone())),
            "path" => ("file", words("path")?, words("path")),
            "span" => ("span", words("span")?, words("span")),
            "object" => (
                "object",
                words("object")?,
                Some(words("path")? + &words("object")?),
            ),
            "site" => {
                let site = get("site")?;
                ("site", frame_name(site), Some(frame_identity(site)))
            }
            "lane" => {
                let name = (words("rank").map(|rank| format!("rank {rank}")))
                    .or(words("pid").map(|pid| format!("pid {pid}")))?;
                ("lane", name.clone(), Some(words("run")? + &name))
            }
            "mount" => ("text", words("path")?, None),
            "errno" => ("text", verdict::error(get("errno")?.as_u64()? as u32), None),
            "start_unix_ns" => ("text", units::date(get(key)?.as_u64()?), None),
            "command" => {
                let indent = "· ".repeat(sum(&["depth"]).min(8.0) as usize);
                ("start", indent + &words("command")?, None)
            }
            "ending" => {
                let ending = (words("exit_code").map(|code| format!("exit {code}")))
                    .or(words("signal").map(|signal| format!("signal {signal}")));
                ("text", ending.or(words("state"))?, None)
            }
            _ if get(key)?.is_number() => {
                let (unit, factor) = values::unit(key);
                return Some((unit, json!(get(key)?.as_f64()? * factor)));
            }
            _ => ("start", words(key)?, None),
        };
        let text = texts.add(text);
        Some(match identity {
            Some(identity) => (kind, json!([text, self.positions.get(&(kind, identity))])),
            None => (kind, json!(text)),
        })
    }
}

/// Keeps the rows of the files with the lowest positions.
fn keep_of_costliest<T>(rows: &mut Vec<T>, path: fn(&T) -> &[u8], files: &HashMap<&[u8], usize>) {
    rows.sort_by_key(|row| files.get(path(row)).copied().unwrap_or(usize::MAX));
    rows.truncate(MAX_ROWS);
}

/// `save (solver.c:12)`.
fn frame_name(frame: &Value) -> String {
    let last_part = |key: &str| frame[key].as_str()?.rsplit('/').next().map(values::name);
    let place = match (last_part("file"), frame["line"].as_u64()) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        _ => {
            let address = frame["address"].as_u64().unwrap_or_default();
            format!("{}+{address:#x}", last_part("module").unwrap_or_default())
        }
    };
    let function = frame["function"].as_str().map(escape::prose);
    function.map_or(place.clone(), |function| format!("{function} ({place})"))
}

fn frame_identity(frame: &Value) -> String {
    let has_line = frame["file"].is_string() && frame["line"].is_number();
    let keys = if has_line {
        ["file", "line"]
    } else {
        ["module", "address"]
    };
    format!("{}{}{}", frame[keys[0]], frame[keys[1]], frame["function"])
}

fn positions(summary: &Summary, breakdown: &Breakdown) -> HashMap<(&'static str, String), usize> {
    let mut positions = HashMap::new();
    let mut add = |key, kind: Kind, identity: &dyn Fn(usize) -> Option<String>| {
        for (position, member) in breakdown.members[kind as usize].iter().enumerate() {
            positions.extend(identity(member.row).map(|it| ((key, it), position)));
        }
    };
    let name = |bytes: &[u8]| escape::name(bytes).into_owned();
    add("site", Kind::Site, &|row| {
        let frame = serde_json::to_value(Frame::from(&summary.sites[row].site)).ok()?;
        Some(frame_identity(&frame))
    });
    add("file", Kind::File, &|row| {
        Some(name(summary.files.row(row).path))
    });
    add("span", Kind::Span, &|row| {
        let span = summary.spans.get(row);
        Some(name(span.map_or(OUTSIDE_SPANS, |it| &it.name).as_bytes()))
    });
    add("object", Kind::Object, &|row| {
        let it = &summary.objects[row];
        Some(name(&it.path) + &name(it.object.name.as_bytes()))
    });
    add("lane", Kind::Lane, &|row| {
        let lane = breakdown.lanes[row];
        Some(match lane.kind {
            LaneKind::Rank(rank) => format!("{}rank {rank}", lane.input),
            LaneKind::Process { pid, .. } => format!("{}pid {pid}", lane.input),
        })
    });
    positions
}
