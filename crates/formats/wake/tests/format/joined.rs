//! The parts of a job, joined and read as one run.

use proptest::collection::vec;
use proptest::prelude::*;
use wakeline_model::*;
use wakeline_wake::{Error, Reader, Writer};

use crate::support::job::{self, Node, as_one_part, join, join_nodes, spelled_out};
use crate::support::{Reading, file_of, raw, read, sample, seeded};

fn read_nodes(nodes: &[Node]) -> Reading {
    read(&join_nodes(nodes)).unwrap()
}

fn assert_same_records(joined: &Reading, nodes: &[Node]) {
    let single = read(&as_one_part(nodes).log()).unwrap();
    assert_eq!(spelled_out(joined), spelled_out(&single));
    assert_eq!(joined.catalog.processes, single.catalog.processes);
    assert_eq!(joined.reader.blocks(), single.reader.blocks());
}

fn details<'a>(reading: &'a Reading, reason: &str) -> Vec<&'a str> {
    let gaps = reading.gaps.iter().filter(|gap| gap.reason == reason);
    gaps.map(|gap| gap.detail.as_str()).collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_joined_log_equals_the_same_events_in_one_part_however_it_was_grouped(
        clocks in vec((0..50_u32, -1_000_000..1_000_000_i64), 1..7),
        group in 1..4_usize,
    ) {
        let node = |&(n, offset_ns)| {
            let mut node = Node::new(n, 100);
            node.clock().offset_ns = offset_ns;
            node
        };
        let nodes: Vec<_> = clocks.iter().map(node).collect();
        let log = join_nodes(&nodes);
        let reading = read(&log).unwrap();
        prop_assert!(reading.reader.is_whole() && reading.reader.verify().is_empty());
        assert_same_records(&reading, &nodes);
        prop_assert!(join(&nodes.chunks(group).map(join_nodes).collect::<Vec<_>>()) == log);
    }
}

#[test]
fn joining_changes_only_part_numbers_and_leaves_out_checkpoints() {
    let mut expected = Vec::new();
    for (part, node) in (0..).zip(job::nodes()) {
        let sections = raw::body(&node.log()).into_iter();
        let kept = sections.filter(|it| it.kind != raw::CHECKPOINT);
        expected.extend(kept.map(|it| raw::Section { part, ..it }));
    }
    assert_eq!(raw::join(&raw::body(&job::log())), raw::join(&expected));
}

#[test]
fn the_run_and_the_tables_are_the_whole_jobs() {
    let catalog = read(&job::log()).unwrap().catalog;
    let expected = Run {
        host: "node0".to_owned(),
        start_unix_ns: sample::catalog().run.start_unix_ns - 500,
        duration_ns: Some(10_001_500),
        ranks: Some(6),
        clock: Some(ClockAlignment {
            measured: true,
            offset_ns: 0,
            uncertainty_ns: Some(20),
        }),
        ..sample::catalog().run
    };
    assert_eq!(catalog.run, expected);
    assert_eq!((catalog.calls.len(), catalog.paths.len()), (4, 5));
    assert_eq!((catalog.modules.len(), catalog.locations.len()), (2, 3));
    assert_eq!((catalog.stacks.len(), catalog.processes.len()), (2, 12));
    let [io] = &catalog.accounting[..] else {
        panic!("{:?}", catalog.accounting)
    };
    assert_eq!((io.recorded, io.dropped["spool_full"]), (270, 15));
    assert_eq!(catalog.gaps, sample::catalog().gaps);
}

#[test]
fn the_stored_joined_log_reads_as_it_always_has() {
    let reading = read(include_bytes!("../fixtures/format-1-joined.wake")).unwrap();
    assert_same_records(&reading, &job::nodes());
    let fresh = read(&job::log_with_a_lost_part()).unwrap();
    assert_eq!(reading.catalog.run, fresh.catalog.run);
    assert_eq!(reading.catalog.accounting, fresh.catalog.accounting);
    assert!(reading.has_gap("damaged", "\"1.wake\""));
}

#[test]
fn the_clock_is_as_good_as_its_worst_part() {
    let clock = |change: &dyn Fn(&mut [Node])| {
        let mut nodes = job::nodes();
        change(&mut nodes);
        let clock = read_nodes(&nodes).catalog.run.clock;
        clock.map(|it| (it.measured, it.uncertainty_ns))
    };
    let guessed = clock(&|it| it[0].clock().measured = false);
    assert_eq!(guessed, Some((false, Some(20))));
    let unbounded = clock(&|it| it[0].clock().uncertainty_ns = None);
    assert_eq!(unbounded, Some((true, None)));
    let absent = clock(&|it| it[0].catalog.run.clock = None);
    assert_eq!(absent, Some((false, None)));
    let serial = clock(&|it| it.iter_mut().for_each(|it| it.catalog.run.clock = None));
    assert_eq!(serial, None);
    let one_host = clock(&|nodes| {
        for node in nodes {
            node.catalog.run.host = "node".to_owned();
            node.clock().uncertainty_ns = None;
        }
    });
    assert_eq!(one_host, Some((true, Some(0))));
}

#[test]
fn one_part_is_on_the_jobs_clock_and_resume_keeps_what_was_written() {
    let node = job::nodes().pop().unwrap();
    let run = read(&node.log()).unwrap().catalog.run;
    assert_eq!(run.start_unix_ns, node.catalog.run.start_unix_ns - 2500);
    let clock = run.clock.unwrap();
    assert_eq!((clock.offset_ns, clock.uncertainty_ns), (0, Some(0)));
    let resumed = wakeline_wake::resume(&file_of(&node.log()), Vec::new()).unwrap();
    assert_eq!(resumed.catalog.run, node.catalog.run);
}

#[test]
fn the_job_has_the_most_ranks_and_no_end_until_every_part_has() {
    let mut nodes = job::nodes();
    nodes[0].catalog.run.ranks = Some(7);
    nodes[0].catalog.run.duration_ns = None;
    nodes[2].catalog.run.ranks = None;
    let run = read_nodes(&nodes).catalog.run;
    assert_eq!((run.ranks, run.duration_ns), (Some(7), None));
}

#[test]
fn frames_come_from_whichever_part_resolved_them_best() {
    let expected = spelled_out(&read(&job::log()).unwrap());
    for resolver in 0..3 {
        let mut nodes = job::nodes();
        for (other, kept) in [((resolver + 1) % 3, 0), ((resolver + 2) % 3, 1)] {
            let locations = nodes[other].catalog.locations.iter_mut();
            for location in locations.filter(|it| it.module.is_some()) {
                location.frames = vec![Frame::default(); kept];
            }
        }
        assert_eq!(spelled_out(&read_nodes(&nodes)), expected);
    }
}

#[test]
fn code_is_the_same_only_if_its_build_file_or_frames_are() {
    // Two parts with the same ids, of which the second is changed.
    let counts = |change: fn(&mut Catalog)| {
        let mut nodes = [Node::new(0, 2), Node::new(0, 2)];
        change(&mut nodes[1].catalog);
        let catalog = read_nodes(&nodes).catalog;
        (catalog.modules.len(), catalog.stacks.len())
    };
    assert_eq!(counts(|it| it.modules[0].path = b"/copy".into()), (2, 2));
    assert_eq!(counts(|it| it.modules[0].build_id[0] = 1), (3, 3));
    assert_eq!(counts(|it| it.modules[1].stamp = None), (3, 3));
    assert_eq!(counts(|it| it.modules[1].path = b"/other".into()), (3, 3));
    assert_eq!(counts(|it| it.locations[0].address += 1), (2, 3));
    assert_eq!(counts(|it| it.locations[2].address += 1), (2, 2));
    assert_eq!(counts(|it| it.locations[2].frames[0].line = None), (2, 3));
    let generated = read(&join(&[sample::log(), sample::log()])).unwrap();
    assert_eq!(generated.catalog.locations.len(), 4);
}

#[test]
fn gaps_name_their_hosts_where_parts_differ_and_stay_few() {
    let node = |n| {
        let mut node = Node::new(n, 300);
        let gaps = &mut node.catalog.gaps;
        gaps.push(Gap::new("mmap", format!("{n} mappings")));
        gaps.extend((n < 10).then(|| Gap::new("stdio", "unseen")));
        node
    };
    let reading = read_nodes(&(0..150).map(node).collect::<Vec<_>>());
    assert_eq!(details(&reading, "dropped"), ["5 records were dropped."]);
    assert_eq!(
        details(&reading, "stdio"),
        ["on node0, node1, node2, node3, node4, node5, node6, node7 and 2 more: unseen"]
    );
    let mappings = details(&reading, "mmap");
    assert_eq!((mappings.len(), mappings[3]), (101, "on node3: 3 mappings"));
    assert!(mappings[100].ends_with("node107 and 42 more: 50 more of this kind"));
}

#[test]
fn missing_ranks_are_named_as_ranges() {
    let missing = |ranks, present: &[u32]| {
        let mut catalog = Catalog::default();
        catalog.run.ranks = Some(ranks);
        catalog
            .processes
            .extend(present.iter().map(|&rank| Process {
                rank: Some(rank),
                ..Process::default()
            }));
        let mut writer = Writer::create(Vec::new()).unwrap();
        writer.write_catalog(&catalog).unwrap();
        let reading = read(&writer.finish().unwrap()).unwrap();
        assert!(reading.reader.is_whole());
        details(&reading, "missing_rank").concat()
    };
    assert_eq!(missing(0, &[3]) + &missing(2, &[1, 0, 1, 9]), "");
    assert!(missing(2, &[0, 2]).contains("lacks rank 1 (1 of 2). Trace every rank"));
    assert!(missing(10, &[6, 1, 2]).contains("ranks 0, 3-5, 7-9 (7 of 10)"));
    assert!(missing(u32::MAX, &[0, u32::MAX]).contains("ranks 1-4294967294 "));
    let even: Vec<_> = (0..5000).map(|n| 2 * n).collect();
    assert!(missing(10_000, &even).contains(" 511 and 4744 more (5000 of 10000)"));
    let without_a_node = read_nodes(&job::nodes()[1..]);
    assert!(without_a_node.has_gap("missing_rank", "ranks 2-3 "));
}

#[test]
fn a_stack_that_every_part_has_costs_each_only_its_id() {
    const STACKS: u32 = 1000;
    let mut node = Node::new(0, 2);
    node.catalog.stacks.extend((0..STACKS).map(|n| Stack {
        locations: (0..30).map(|bit| LocationId(n >> bit & 1)).collect(),
        cut: false,
    }));
    let peak_bytes = |parts| {
        let file = file_of(&join(&vec![node.log(); parts]));
        let open = || assert_eq!(Reader::open(file).unwrap().catalog().stacks.len(), 1002);
        allocation_counter::measure(open).bytes_max
    };
    let each = (peak_bytes(102) - peak_bytes(2)) / 100;
    assert!(each < 12 * u64::from(STACKS), "{each} bytes for a part");
}

#[test]
fn a_part_that_cannot_be_read_is_an_error_that_names_it() {
    let newer = job::try_join(&[sample::log(), raw::file_header(2)]).unwrap_err();
    let message = newer.to_string();
    assert!(message.contains("1.wake") && message.contains("upgrade"));
    let folder = tempfile::tempdir().unwrap();
    let absent = [folder.path().join("absent.wake")];
    let error = wakeline_wake::join(&absent, Vec::new()).unwrap_err();
    assert!(matches!(error, Error::Part { path, .. } if path == absent[0]));
    let full = job::nodes()[0].log();
    std::fs::write(&absent[0], full).unwrap();
    let error = wakeline_wake::join(&absent, &mut [0; 100][..]).unwrap_err();
    assert!(matches!(error, Error::Io(_)));
}
