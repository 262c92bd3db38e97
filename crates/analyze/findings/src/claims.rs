//! Turns what the rules see into findings, so that no two count the same time.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Catalog, Op, PathId};
use wakeline_summary::{Amount, Finding, Site};

use crate::caller::{Caller, Problem};
use crate::group::{CallGroup, Class};
use crate::library_time::Work;
use crate::load::Load;
use crate::rules::{Diagnosis, IN_ORDER_OF_CLAIM, Rule};

/// A saving below this share of the run is not worth a change, even if it passes the minimum.
const MIN_SHARE_OF_RUN: f64 = 0.01;
/// The same for a tool whose very job is to visit, probe and seek.
const MIN_SHARE_FOR_TOOLS: f64 = 0.25;
/// Less time in libraries than this is too few samples to go by.
const MIN_SAMPLED_NS: f64 = 50e6;
/// Fewer calls than this are not made once for each pass of a loop.
const MIN_RELATED_CALLS: f64 = 8.0;

/// By file: the groups that used it, each with the file's share of its time.
type Users = FxHashMap<PathId, Vec<(usize, f64)>>;

/// `run_ns` is how much of the run is looked at.
pub(crate) fn findings(catalog: &Catalog, mut groups: Vec<CallGroup>, run_ns: f64) -> Vec<Finding> {
    // Of several lines with one fault, the costliest is named.
    groups.sort_by(|a, b| b.waited_ns().total_cmp(&a.waited_ns()));
    let (mut users, mut at_places) = (Users::default(), FxHashMap::<u32, Vec<usize>>::default());
    for (index, group) in groups.iter().enumerate() {
        let is_whole = group.load(&[Class::Library]).calls > 0.0;
        if let Some(place) = group.place
            && (is_whole || matches!(group.call.op, Op::Read | Op::Write))
        {
            at_places.entry(place).or_default().push(index);
        }
        for &(path, share) in group
            .files
            .shares
            .iter()
            .filter(|_| group.total.calls >= MIN_RELATED_CALLS && !is_whole)
        {
            users.entry(path).or_default().push((index, share));
        }
    }
    let mut findings = Vec::new();
    for rule in IN_ORDER_OF_CLAIM {
        for index in 0..groups.len() {
            let group = &groups[index];
            let Some(diagnosis) = (rule.judge)(group) else {
                continue;
            };
            if !group.caller.can_have(diagnosis.problem) {
                continue;
            }
            let related = related(catalog, &groups, index, &diagnosis, &users);
            let saving_ns = saving_ns(&groups, index, &diagnosis, &related);
            let least_share = if group.caller.is_tool() {
                MIN_SHARE_FOR_TOOLS
            } else {
                MIN_SHARE_OF_RUN
            };
            let least_ns = run_ns * least_share.max(diagnosis.least_share_of_run);
            if saving_ns < least_ns.max(Finding::MIN_SAVING_NS as f64) {
                continue;
            }
            findings.push(describe(catalog, rule, group, &diagnosis, saving_ns));
            for &(class, share) in &diagnosis.claims {
                groups[index].claim(class, share);
            }
            for &(work, share) in &diagnosis.work {
                groups[index].around.claim(work, share);
            }
            for (other, share) in related {
                groups[other].claim_all(share);
            }
            let neighbours = groups[index].place.and_then(|it| at_places.get(&it));
            claim_other_layer(&mut groups, index, neighbours, saving_ns);
        }
    }
    findings
}

/// A library's calls on objects hold the calls beneath them, so a saving in one is in the other too.
fn claim_other_layer(
    groups: &mut [CallGroup],
    index: usize,
    neighbours: Option<&Vec<usize>>,
    saving_ns: f64,
) {
    let is_above = |it: &CallGroup| it.call.layer.has_objects();
    let mut others = neighbours.cloned().unwrap_or_default();
    others.retain(|it| is_above(&groups[*it]) != is_above(&groups[index]));
    let left = |it: &usize| groups[*it].load(Class::SPARABLE).waited_ns;
    let left_ns: f64 = others.iter().map(left).sum();
    // What is left beneath a call that has been mended has no fault of its own.
    let share = match is_above(&groups[index]) {
        true => saving_ns * 2.0 / left_ns.max(1.0),
        false => saving_ns / left_ns.max(1.0),
    };
    others
        .into_iter()
        .for_each(|it| groups[it].claim_all(share));
}

/// The other groups that the fix would spare too, each with the share of it that would go.
fn related(
    catalog: &Catalog,
    groups: &[CallGroup],
    index: usize,
    diagnosis: &Diagnosis,
    users: &Users,
) -> Vec<(usize, f64)> {
    let Some((ops, needless)) = diagnosis.also_spares else {
        return Vec::new();
    };
    let group = &groups[index];
    let mut overlaps = BTreeMap::<usize, f64>::new();
    for (path, _) in &group.files.shares {
        for &(other, share) in users.get(path).into_iter().flatten() {
            *overlaps.entry(other).or_default() += share;
        }
    }
    // Whoever lists a folder again also looks its entries up again.
    if group.call.op == Op::Readdir {
        let name = |path: PathId| Path::new(OsStr::from_bytes(&catalog.paths[path.index()]));
        let folders = FxHashSet::from_iter(group.files.shares.iter().map(|it| name(it.0)));
        for (other, it) in groups
            .iter()
            .enumerate()
            .filter(|it| it.1.call.op == Op::Stat)
        {
            let entries = it
                .files
                .shares
                .iter()
                .filter(|it| name(it.0).parent().is_some_and(|it| folders.contains(it)));
            let repeated = it.repeated_names();
            *overlaps.entry(other).or_default() += entries.map(|it| it.1).sum::<f64>() * repeated;
        }
    }
    let share = |(other, overlap): (usize, f64)| {
        let it = &groups[other];
        // The first pass over a file is needed, whichever line makes it.
        let own = match it.call.op {
            Op::Read | Op::Write if it.call.op == group.call.op => it.repeated_share(),
            Op::Open | Op::Stat if group.call.op == Op::Read => it.repeated_names(),
            _ => 1.0,
        };
        (other != index && ops.contains(&it.call.op))
            .then_some((other, overlap.min(1.0) * needless.min(own)))
    };
    overlaps.into_iter().filter_map(share).collect()
}

/// The part of the run's own time that the fix would save.
fn saving_ns(
    groups: &[CallGroup],
    index: usize,
    diagnosis: &Diagnosis,
    related: &[(usize, f64)],
) -> f64 {
    let group = &groups[index];
    let claim = |&(class, share): &(Class, f64)| group.load(&[class]).times(share);
    let claimed: Load = diagnosis.claims.iter().map(claim).sum();
    let mut in_calls = diagnosis.saving_ns * claimed.waited_share() + diagnosis.elapsed_ns;
    let work = |&(work, share): &(Work, f64)| group.around.ns(work) * share;
    let mut sampled: f64 = diagnosis.work.iter().map(work).sum();
    for &(other, share) in related {
        in_calls += groups[other].load(Class::SPARABLE).waited_ns * share;
        sampled += groups[other].around.total_ns() * share;
    }
    let is_believed = sampled >= MIN_SAMPLED_NS || in_calls >= Finding::MIN_SAVING_NS as f64;
    in_calls + if is_believed { sampled } else { 0.0 }
}

fn describe(
    catalog: &Catalog,
    rule: &Rule,
    group: &CallGroup,
    diagnosis: &Diagnosis,
    saving_ns: f64,
) -> Finding {
    let position = diagnosis.position.unwrap_or(group.position);
    let first_path = group
        .files
        .paths
        .first()
        .map(|path| &catalog.paths[path.index()][..]);
    let problem = match (diagnosis.problem, first_path) {
        (
            Problem::FailedLookups | Problem::RepeatedLookups | Problem::Reopens,
            Some(b"/etc/localtime"),
        ) => Problem::TimeZoneLookups,
        (problem, _) => problem,
    };
    let advice = match diagnosis.position {
        Some(other) => Caller::of(catalog, other, group.process, group.call.layer).advice(problem),
        None => group.caller.advice(problem),
    };
    let stacks = position.stack.into_iter().chain(position.waiting_at);
    let calls = (group.total.calls + group.load(&[Class::Held]).calls) as u64;
    let (paths, files) = match (&diagnosis.paths[..], group.files.count) {
        ([], Amount::Estimate(files)) => {
            (&group.files.paths[..], Amount::Estimate(files.min(calls)))
        }
        ([], exact) => (&group.files.paths[..], exact),
        // They are among a sample of the group's.
        (named @ [_, _, ..], Amount::Estimate(files)) => {
            let share = named.len() as f64 / group.files.shares.len().max(1) as f64;
            (named, Amount::Estimate((files as f64 * share) as u64))
        }
        (named, _) => (named, Amount::Count(named.len() as u64)),
    };
    let is_sampled = group.is_sampled || diagnosis.is_sampled;
    let caveat = if is_sampled {
        " These figures are estimated from a sample."
    } else {
        ""
    };
    let figures = diagnosis.load.figures();
    let mut evidence = vec![("calls", figures.calls), ("mean_ns", figures.mean_ns)];
    if diagnosis.load.bytes > 0.0 {
        evidence.extend([("bytes", figures.bytes), ("mean_bytes", figures.mean_bytes)]);
    }
    evidence.extend(&diagnosis.evidence);
    let name = |path: &PathId| Arc::from(&catalog.paths[path.index()][..]);
    Finding {
        rule: rule.name,
        title: rule.title,
        input: 0,
        saving_ns: saving_ns as u64,
        duration_ns: diagnosis.load.ns as u64,
        calls: diagnosis.load.calls.round() as u64,
        call: group.call.clone(),
        site: (position.site_stack().and_then(|id| catalog.site(id))).map(Site::from),
        stack: stacks
            .flat_map(|id| catalog.frames(id))
            .map(Site::from)
            .collect(),
        stack_cut: (position.site_stack()).is_some_and(|id| catalog.stacks[id.index()].cut),
        paths: paths.iter().take(Finding::MAX_PATHS).map(name).collect(),
        files,
        object: group.objects().map(|it| it.0.object.name.clone()),
        is_sampled,
        reason: format!("{}{caveat}", diagnosis.reason),
        evidence,
        advice,
    }
}
