//! The verdict, errors, slowest calls and comparisons, on runs whose times are exact.

#[allow(dead_code)]
mod memory;

use std::collections::BTreeMap;

use memory::{Memory, OPS, at, summarize};
use proptest::prelude::*;
use wakeline_model::{CallId, Event, Gap, Mount, Op, PathId, ProcessId, StackId};
use wakeline_summary::{Cause, Diff, Doubt, ErrorRow, Filter, SlowCall, State, Summary, Verdict};

const MS: u64 = 1_000_000;

/// A run without ranks.
fn run(run_ms: u64, blocks: Vec<Vec<Event>>) -> Memory {
    let mut source = Memory::new(300, blocks);
    source.catalog.run.duration_ns = Some(run_ms * MS);
    (source.catalog.processes.iter_mut()).for_each(|process| process.rank = None);
    source
}

fn judge(source: &Memory) -> Summary {
    summarize(source, &Filter::default(), &|_| {})
}

fn call(op: Op, process: u32, start_ms: u64, ms: u64) -> Event {
    Event {
        call: CallId(OPS.iter().position(|&it| it == op).unwrap() as u32),
        process: ProcessId(process),
        duration_ns: Some(ms * MS),
        stack: Some(StackId(0)),
        ..at(start_ms * MS)
    }
}

fn state(source: &Memory) -> State {
    judge(source).runs[0].verdict.state
}

#[test]
fn a_run_is_bound_from_a_tenth_of_its_time_and_50_ms() {
    for (run_ms, io_ms, expected) in [
        (1000, 101, State::IoBound),
        (60, 51, State::IoBound),
        // The rest of these was not measured, and could be I/O.
        (1000, 99, State::Unknown),
        (60, 49, State::Unknown),
        // All of this one is too little to matter.
        (49, 40, State::Healthy),
    ] {
        let source = run(run_ms, vec![vec![call(Op::Read, 0, 0, io_ms)]]);
        assert_eq!(state(&source), expected, "{io_ms} of {run_ms} ms");
    }
}

#[test]
fn only_what_could_hide_io_withholds_healthy() {
    let short = || run(10, vec![vec![call(Op::Read, 0, 0, 1)]]);
    for (reason, expected) in [
        ("symbols", State::Healthy),
        ("static", State::Unknown),
        ("of_a_later_release", State::Unknown),
    ] {
        let mut source = short();
        source.catalog.gaps.push(Gap::new(reason, ""));
        assert_eq!(state(&source), expected, "{reason}");
    }
    let (mut damaged, mut hung, mut endless) = (short(), short(), short());
    damaged.damaged.push(0);
    hung.events[0][0].duration_ns = None;
    endless.catalog.run.duration_ns = None;
    let doubts = [damaged, hung, endless].map(|it| judge(&it).runs[0].verdict.doubts.clone());
    assert_eq!(
        doubts,
        [
            [Doubt::Gap("damaged".into())],
            [Doubt::Unfinished],
            [Doubt::NoEnd]
        ]
    );
}

#[test]
fn failures_of_the_storage_lead_and_other_errors_do_not() {
    for (op, errno, leads) in [
        (Op::Write, libc::ENOSPC, true),
        (Op::Write, libc::EFBIG, true),
        (Op::Rename, libc::EDQUOT, true),
        (Op::Open, libc::EDQUOT, true),
        (Op::Read, libc::EIO, true),
        (Op::Read, libc::ESTALE, true),
        (Op::Open, libc::ENOENT, false),
        (Op::Open, libc::EROFS, false),
        (Op::Rename, libc::EXDEV, false),
        (Op::Write, libc::EINTR, false),
        (Op::Read, libc::EISDIR, false),
    ] {
        let failed = Event {
            errno: errno as u32,
            ..call(op, 0, 0, 900)
        };
        let expected = if leads { State::Errors } else { State::IoBound };
        assert_eq!(
            state(&run(1000, vec![vec![failed]])),
            expected,
            "{op:?} {errno}"
        );
    }
}

#[test]
fn processes_count_once_where_they_overlap_and_a_job_goes_by_its_slowest_rank() {
    let blocks = |calls: [(u64, u64); 3]| {
        Vec::from_iter(
            (0..)
                .zip(calls)
                .map(|(id, (start, ms))| vec![call(Op::Write, id, start, ms)]),
        )
    };
    let io_ms = |source: &Memory| {
        let summary = judge(source);
        let (split, lines) = (summary.runs[0].time.unwrap(), &summary.runs[0].lines);
        assert_eq!(split.ns(Cause::Compute), None);
        assert!(lines[0].waited_ns <= split.io_ns(), "{lines:?}");
        split.io_ns() / MS
    };
    assert_eq!(io_ms(&run(1000, blocks([(0, 600); 3]))), 600);
    assert_eq!(
        io_ms(&run(1000, blocks([(0, 200), (300, 200), (600, 200)]))),
        600
    );
    let mut job = Memory::new(1, blocks([(0, 1), (100, 700), (900, 1)]));
    job.catalog.run.duration_ns = Some(1000 * MS);
    assert_eq!(io_ms(&job), 700);
}

#[test]
fn programs_are_told_apart_by_name_and_not_by_folder() {
    let mut source = run(
        10,
        (0..3).map(|id| vec![call(Op::Read, id, 0, 2)]).collect(),
    );
    for (process, name) in source
        .catalog
        .processes
        .iter_mut()
        .zip(["cc", "/bin/ld", "ld"])
    {
        process.command = vec![name.into(), "x".into()];
    }
    let programs = judge(&source).programs;
    let rows = programs
        .iter()
        .map(|it| (&it.name[..], it.processes, it.totals.calls));
    assert_eq!(Vec::from_iter(rows), [(&b"ld"[..], 2, 2), (b"cc", 1, 1)]);
}

#[test]
fn each_mount_has_its_own_totals_and_quantiles() {
    let on = |path, ms| Event {
        path: PathId(path),
        ..call(Op::Read, 0, 0, ms)
    };
    let quick = Event {
        duration_ns: Some(200),
        ..on(1, 0)
    };
    let slow = (1..=100).map(|ms| on(0, ms));
    let mut source = run(10_000, vec![slow.collect(), vec![quick; 3]]);
    assert_eq!(judge(&source).mounts, None);
    source.catalog.paths.set(0, "/nfs/a");
    let mount = |path: &str| Mount {
        path: path.into(),
        file_system: "any".into(),
    };
    source.catalog.mounts = ["/", "/unused", "/nfs"].map(mount).into();
    let mounts = judge(&source).mounts.unwrap();
    assert_eq!(
        (mounts[1].median_ns, mounts[1].p99_ns),
        (Some(200), Some(200))
    );
    let ms = |ns: Option<u64>| (ns.unwrap() + MS / 2) / MS;
    let rows = mounts.iter().map(|it| {
        (
            &it.path[..],
            it.totals.calls,
            ms(it.median_ns),
            ms(it.p99_ns),
        )
    });
    assert_eq!(
        Vec::from_iter(rows),
        [(&b"/nfs"[..], 100, 50, 99), (b"/", 3, 0, 0)]
    );
}

#[test]
fn noise_is_not_worse_and_a_site_is_listed_once() {
    let calls = |op, count, ms| {
        let call = Event {
            duration_ns: Some(ms * MS / count),
            ..call(op, 0, 0, 0)
        };
        judge(&run(10_000, vec![vec![call; count as usize]]))
    };
    for (before, after, expected) in [
        ((100, 2), (100, 9), Verdict::Same),
        ((100, 1000), (100, 1300), Verdict::Same),
        ((100, 1000), (101, 1000), Verdict::Same),
        ((100, 1000), (100, 1600), Verdict::Worse),
        ((100, 1000), (50, 1300), Verdict::Worse),
        ((100, 2), (200, 2), Verdict::Worse),
        ((100, 2), (50, 9), Verdict::Better),
    ] {
        let [a, b] = [before, after].map(|(count, ms)| calls(Op::Write, count, ms));
        assert_eq!(
            Diff::between(&a, &b).sites[0].change.verdict(),
            expected,
            "{before:?} {after:?}"
        );
    }
    let (read, mapped) = (calls(Op::Read, 100, 100), calls(Op::Map, 1, 1));
    assert_eq!(Diff::between(&read, &mapped).sites.len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]
    #[test]
    fn errors_and_slowest_calls_are_exact_in_any_order(
        calls in prop::collection::vec((0..300u32, 0..2u32, 0..1000u64), 0..900),
    ) {
        let event = |(start_ns, &(path, errno, ns)): (u64, &(u32, u32, u64))| {
            Event { path: PathId(path), errno, duration_ns: Some(ns), ..at(start_ns) }
        };
        let events = Vec::from_iter((0..).zip(&calls).map(event));
        let summary = judge(&run(1, events.chunks(50).map(Vec::from).collect()));
        let reversed = judge(&run(1, events.rchunks(70).map(Vec::from).collect()));
        prop_assert_eq!((&summary.errors, &summary.slowest), (&reversed.errors, &reversed.slowest));

        let mut failed = BTreeMap::<Vec<u8>, u64>::new();
        for event in events.iter().filter(|it| it.errno > 0) {
            *failed.entry(format!("/d/{}", event.path.0).into()).or_default() += 1;
        }
        let errors = summary.errors.unwrap();
        prop_assert_eq!(errors.len(), failed.len().min(ErrorRow::MAX_PATHS + 1));
        prop_assert_eq!(errors.iter().map(|it| it.calls).sum::<u64>(), summary.totals.failed);
        for row in &errors {
            prop_assert!(row.path.as_deref().is_none_or(|path| failed[path] == row.calls));
        }
        let mut longest = Vec::from_iter(calls.iter().map(|call| call.2));
        longest.sort_by(|a, b| b.cmp(a));
        longest.truncate(SlowCall::MAX);
        let listed = summary.slowest.unwrap().into_iter().map(|it| it.duration_ns);
        prop_assert_eq!(Vec::from_iter(listed), longest);
    }
}
