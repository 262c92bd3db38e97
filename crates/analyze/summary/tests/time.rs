//! The split of a run's time, on timelines whose truth is known.

use std::ops::Range;

use wakeline_model::{
    Block, Catalog, Doing, Event, Exit, Frame, Gap, Location, LocationId, Origin, Process,
    ProcessId, Record, RecordBlock, RecordKind, Source, Stack, StackId, TimeSlice, interval,
};
use wakeline_summary::{Cause, Filter, RunTime, Selection};

const MS: u64 = 1_000_000;
const RUN_MS: u64 = 4000;
const USER: StackId = StackId(0);
const ZLIB: StackId = StackId(1);
const BARRIER: StackId = StackId(2);

/// What a thread really does in one millisecond.
#[derive(Clone, Copy)]
enum Truth {
    Compute(StackId),
    Read,
    CachedRead,
    Preempted,
    Fault,
    Blocked(Doing),
    Unrecorded,
}
use Truth::*;

const WAIT: Truth = Blocked(Doing::Waiting);

#[derive(Default)]
struct Run {
    catalog: Catalog,
    blocks: Vec<RecordBlock>,
    slices: Vec<Vec<TimeSlice>>,
}

impl Run {
    fn new() -> Self {
        let mut run = Self::default();
        run.catalog.run.duration_ns = Some(RUN_MS * MS);
        for (id, function) in (0..).zip(["main", "inflate", "MPI_Barrier"]) {
            let frame = Frame {
                function: Some(function.into()),
                origin: [Origin::User, Origin::Library][usize::from(id > 0)],
                ..Frame::default()
            };
            (run.catalog.locations).push(Location {
                frames: vec![frame],
                ..Location::default()
            });
            (run.catalog.stacks).push(Stack {
                locations: vec![LocationId(id)],
                cut: false,
            });
        }
        run
    }

    /// A process whose main thread follows `truth`, which is given the millisecond.
    fn process(mut self, parent: Option<u32>, rank: Option<u32>, truth: fn(u64) -> Truth) -> Self {
        let pid = 100 * self.catalog.processes.len() as u32;
        let (parent, end_ns) = (parent.map(ProcessId), Some(RUN_MS * MS));
        (self.catalog.processes).push(Process {
            pid,
            parent,
            rank,
            end_ns,
            ..Process::default()
        });
        self.thread(pid, truth)
    }

    /// A thread of the last process, seen as the recorder and the scheduler would see it.
    fn thread(mut self, tid: u32, truth: fn(u64) -> Truth) -> Self {
        let (process, mut slices) = (
            ProcessId(self.catalog.processes.len() as u32 - 1),
            Vec::new(),
        );
        let mut put = |doing, stack, during: Range<u64>, ns: u64| {
            let (mut at, end) = (during.start * MS, during.end * MS);
            while at < end {
                let whole = interval(at);
                let part = ns * (whole.end.min(end) - at) / (end - during.start * MS);
                let (start_ns, length_ns, ns) = (whole.start, whole.end - whole.start, Some(part));
                slices.push(TimeSlice {
                    process,
                    tid,
                    start_ns,
                    length_ns,
                    doing,
                    stack,
                    path: None,
                    span: None,
                    round: None,
                    ns,
                    bytes: 0,
                });
                at = whole.end;
            }
        };
        let mut ticks = 0;
        for ms in 0..RUN_MS {
            let (recorded, scheduled, sampled) = match truth(ms) {
                Compute(stack) => (None, Doing::OnCore, Some((Doing::Running, Some(stack)))),
                Read => (Some(Doing::FileCall), Doing::Blocked, None),
                CachedRead => (
                    Some(Doing::FileCall),
                    Doing::OnCore,
                    Some((Doing::RunningInCall, None)),
                ),
                Preempted => (
                    matches!(truth(ms - 1), CachedRead).then_some(Doing::FileCall),
                    Doing::Runnable,
                    None,
                ),
                Fault => (None, Doing::Blocked, None),
                Blocked(doing) => (Some(doing), Doing::Blocked, None),
                Unrecorded => (None, Doing::Blocked, None),
            };
            recorded.inspect(|doing| put(*doing, Some(USER), ms..ms + 1, MS));
            let has_faulted =
                (ms / 25 * 25..ms / 25 * 25 + 25).any(|ms| matches!(truth(ms), Fault));
            let scheduled = match scheduled {
                Doing::Blocked if has_faulted => Doing::BlockedFaulting,
                other => other,
            };
            put(scheduled, None, ms / 25 * 25..ms / 25 * 25 + 25, MS);
            ticks += u64::from(sampled.is_some());
            if let Some((doing, stack)) = sampled.filter(|_| ticks % 7 == 0) {
                put(doing, stack, ms..ms + 1, 7 * MS);
            }
        }
        let (kind, records) = (RecordKind::Time, slices.len() as u64);
        (self.blocks).push(RecordBlock {
            kind,
            process,
            records,
            first_start_ns: 0,
            last_start_ns: 0,
        });
        self.slices.push(slices);
        self
    }

    /// Every cause must be within 3% of the run of its percentage here, or of none.
    #[track_caller]
    fn splits_as(&self, expected: &[(Cause, f64)]) -> RunTime {
        let time = RunTime::of(self, &Selection::new(&Filter::default(), &self.catalog)).unwrap();
        assert_eq!(time.split.total_ns(), RUN_MS * MS);
        for cause in Cause::ALL {
            let found = 100.0 * time.split.ns(cause).unwrap_or(0) as f64 / (RUN_MS * MS) as f64;
            let expected = expected
                .iter()
                .find(|it| it.0 == cause)
                .map_or(0.0, |it| it.1);
            assert!(
                (found - expected).abs() < 3.0,
                "{cause:?} {found}: {:?}",
                time.split
            );
        }
        time
    }
}

impl Source for Run {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        &[]
    }

    fn read_block(&self, _: usize, _: &mut Vec<Event>) -> Result<(), Gap> {
        unreachable!("the split reads no event")
    }

    fn record_blocks(&self) -> &[RecordBlock] {
        &self.blocks
    }

    fn read_records(&self, index: usize, records: &mut Vec<Record>) -> Result<(), Gap> {
        *records = self.slices[index]
            .iter()
            .copied()
            .map(Record::Time)
            .collect();
        Ok(())
    }
}

fn weight(time: &RunTime, process: u32, tid: u32) -> f64 {
    let weights = time.weights(ProcessId(process), tid);
    weights.waited(0, RUN_MS * MS).ns / (RUN_MS * MS) as f64
}

const PHASES: [Truth; 8] = [
    Compute(USER),
    Read,
    Compute(ZLIB),
    Blocked(Doing::Sleeping),
    CachedRead,
    Fault,
    Blocked(Doing::WaitingRemotely),
    Compute(USER),
];

#[test]
fn phases_of_any_length_get_their_causes() {
    let truths: [fn(u64) -> Truth; 3] = [
        |ms| PHASES[(ms / 500) as usize],
        |ms| PHASES[(ms / 50 % 8) as usize],
        |ms| PHASES[(ms % 8) as usize],
    ];
    for truth in truths {
        Run::new().process(None, None, truth).splits_as(&[
            (Cause::Compute, 25.0),
            (Cause::FileCalls, 25.0),
            (Cause::IoLibraries, 12.5),
            (Cause::OtherWaits, 12.5),
            (Cause::PageFaults, 12.5),
            (Cause::Network, 12.5),
        ]);
    }
}

#[test]
fn waiting_for_a_core_is_taken_out_of_calls() {
    let run = Run::new().process(None, None, |ms| {
        [CachedRead, Preempted, Compute(USER), Preempted][ms as usize % 4]
    });
    let time = run.splits_as(&[
        (Cause::Runnable, 50.0),
        (Cause::FileCalls, 25.0),
        (Cause::Compute, 25.0),
    ]);
    // The calls take half of the run, so this is the same 3% of it.
    let weight = weight(&time, 0, 0);
    assert!((weight - 0.5).abs() < 0.06, "{weight}");
}

#[test]
fn io_behind_the_leaders_work_costs_nothing_under_a_shell_too() {
    let shell = Run::new().process(None, None, |_| WAIT);
    let run = shell
        .process(Some(0), None, |_| Compute(USER))
        .thread(101, |_| Read);
    let time = run.splits_as(&[(Cause::Compute, 100.0)]);
    assert!(weight(&time, 1, 101) < 0.01);
}

#[test]
fn a_pool_shares_the_wait_and_is_charged_to_the_waiting_line() {
    let leader = Run::new().process(
        None,
        None,
        |ms| if ms < 1000 { Compute(USER) } else { WAIT },
    );
    let idle = leader.thread(1, |_| Blocked(Doing::WaitingRemotely));
    let run = idle.thread(2, |_| Read).process(Some(0), None, |_| Read);
    let time = run.splits_as(&[(Cause::Compute, 25.0), (Cause::FileCalls, 75.0)]);
    assert!((weight(&time, 0, 2) - 0.375).abs() < 0.01);
    assert_eq!(
        time.weights(ProcessId(1), 100)
            .waited(2000 * MS, MS)
            .waiting_at,
        Some(USER)
    );
}

#[test]
fn a_sleep_is_not_followed_and_an_unrecorded_wait_is() {
    let truth = |ms| {
        if ms < 1000 {
            Blocked(Doing::Sleeping)
        } else {
            Unrecorded
        }
    };
    let run = Run::new().process(None, None, truth).thread(1, |_| Read);
    run.splits_as(&[(Cause::OtherWaits, 25.0), (Cause::FileCalls, 75.0)]);
}

#[test]
fn a_local_socket_is_the_network_unless_a_thread_of_the_run_serves_it() {
    let client = Run::new().process(None, None, |_| Blocked(Doing::WaitingLocally));
    let run = client.thread(1, |ms| if ms < 1000 { Compute(USER) } else { WAIT });
    run.splits_as(&[(Cause::Compute, 25.0), (Cause::Network, 75.0)]);
}

#[test]
fn ranks_wait_for_a_peers_io_and_its_work_is_no_io() {
    let writer = Run::new().process(
        None,
        Some(0),
        |ms| if ms < 2000 { Read } else { Compute(USER) },
    );
    let run = writer.process(None, Some(1), |_| Compute(BARRIER));
    let time = run.splits_as(&[
        (Cause::FileCalls, 25.0),
        (Cause::Peers, 25.0),
        (Cause::Compute, 50.0),
    ]);
    assert!(time.weights(ProcessId(0), 0).waited(0, 2000 * MS).ns > 0.97 * 2000e6);
}

#[test]
fn a_collective_call_waits_for_the_rank_that_comes_late() {
    fn phase(ms: u64, before: Truth) -> Truth {
        if ms % 1000 < 800 {
            before
        } else {
            Blocked(Doing::CollectiveCall)
        }
    }
    let early = Run::new().process(None, Some(0), |ms| {
        phase(ms, Blocked(Doing::CollectiveCall))
    });
    let run = early.process(None, Some(1), |ms| phase(ms, Compute(USER)));
    run.splits_as(&[
        (Cause::Peers, 40.0),
        (Cause::Compute, 40.0),
        (Cause::IoLibraries, 20.0),
    ]);
}

#[test]
fn a_library_that_serves_no_file_is_computing() {
    let run = Run::new().process(None, None, |ms| if ms < 5 { Read } else { Compute(ZLIB) });
    run.splits_as(&[(Cause::Compute, 100.0)]);
}

#[test]
fn a_child_that_ends_while_its_parent_goes_on_waiting_was_not_waited_for() {
    let shell = Run::new().process(None, None, |_| WAIT);
    let writer = shell.process(
        Some(0),
        None,
        |ms| if ms < 2000 { Read } else { Unrecorded },
    );
    let mut run = writer.process(Some(0), None, |_| Blocked(Doing::Sleeping));
    run.catalog.processes[1].end_ns = Some(2000 * MS);
    // One that had to be killed was only keeping watch.
    run.splits_as(&[(Cause::FileCalls, 50.0), (Cause::OtherWaits, 50.0)]);
    run.catalog.processes[2].exit = Exit::Code(0);
    run.splits_as(&[(Cause::OtherWaits, 100.0)]);
}
