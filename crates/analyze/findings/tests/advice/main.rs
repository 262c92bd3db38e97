//! Each piece of advice about code is applied to a real caller, which must then run faster.
//!
//! A caller is a function in `callers/` under a comment `@advice OPENING WORDS`. Its program is
//! run as `PROGRAM FUNCTION WAY`: way 0 has the problem, and way 1 follows the advice. For advice
//! that offers N ways, the comment is `@advice(N)`. The program prints its seconds and a result,
//! which every way must share.

mod program;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use program::Program;
use wakeline_testing::in_repository;

/// The examples whose twin is just what some advice says.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &str)] = &[
    ("fine_view", "Give each rank long contiguous runs"),
    ("header_growth", "Define everything before writing"),
    ("late_rank", "Share out the work"),
    ("frequent_syncs", "Sync once a batch"),
    ("independent_mpiio", "Describe each rank's pieces with MPI_File_set_view, and write"),
    ("misaligned", "Pad the header"),
    ("overlapping_writes", "Give each byte one owner: write only"),
    ("read_modify_write", "Write all that lies together"),
    ("repeated_opens", "Open the file once, before the loop"),
    ("straggler", "Let each rank write its own part"),
];
/// Advice that asks for no change of code, or whose gain needs a parallel file system.
const ABOUT_THE_MACHINE: &[&str] = &[
    "Its share is no larger",
    "The cause is the file system",
    "Tell the file system's administrator",
    "Stripe the file over",
    "Raise the hint cb_nodes",
    "Turn collective buffering on",
    "Drop the token or lock",
    "Make HDF5's metadata collective",
];

/// Followed, advice must leave at most this share of the time.
const MOST_LEFT: f64 = 0.85;
/// The ways take turns, and each counts with its best time.
const ROUNDS: usize = 5;

struct Caller {
    source: PathBuf,
    opening: String,
    /// The program's arguments for each way.
    ways: Vec<String>,
}

fn callers() -> Vec<Caller> {
    let mut all = Vec::from_iter(EXAMPLES.iter().map(|(name, opening)| Caller {
        source: in_repository(format!("examples/findings/{name}.c")),
        opening: opening.to_string(),
        ways: vec!["fault".into(), "twin".into()],
    }));
    let folder = in_repository("crates/analyze/findings/tests/advice/callers");
    for entry in fs::read_dir(folder).unwrap() {
        let source = entry.unwrap().path();
        let text = fs::read_to_string(&source).unwrap();
        for (at, marker) in text.match_indices("@advice") {
            let mut lines = text[at + marker.len()..].lines();
            let (count, opening) = lines.next().unwrap().split_once(' ').unwrap();
            let count = match count.trim_matches(['(', ')']) {
                "" => 1,
                count => count.parse().unwrap(),
            };
            let definition = lines.find(|line| !line.contains(marker)).unwrap();
            let head = definition.split(['(', '<', '{']).next().unwrap();
            let function = head.split_whitespace().last().unwrap();
            all.push(Caller {
                source: source.clone(),
                opening: opening.into(),
                ways: (0..=count).map(|way| format!("{function} {way}")).collect(),
            });
        }
    }
    all
}

#[test]
fn every_piece_of_advice_has_a_caller() {
    let callers = callers();
    let openings = callers.iter().map(|it| &*it.opening);
    let mut unapplied = Vec::from_iter(wakeline_findings::code_advice());
    let mut unclear = Vec::new();
    for opening in openings.chain(ABOUT_THE_MACHINE.iter().copied()) {
        let fitting = wakeline_findings::code_advice().filter(|it| it.starts_with(opening));
        if BTreeSet::from_iter(fitting).len() != 1 {
            unclear.push(opening);
        }
        unapplied.retain(|it| !it.starts_with(opening));
    }
    assert!(
        unapplied.is_empty() && unclear.is_empty(),
        "write a caller for {unapplied:#?}\nthese open no advice, or several: {unclear:#?}"
    );
}

/// `CALLER` picks callers by a part of `FILE FUNCTION`.
#[test]
#[ignore = "slow: times every caller, in a dozen languages"]
fn advice_makes_its_caller_faster() {
    let wanted = std::env::var("CALLER").unwrap_or_default();
    let mut programs = BTreeMap::<_, BTreeMap<_, _>>::new();
    for caller in callers() {
        let file = caller.source.file_name().unwrap().display();
        let name = format!("{file} {}", caller.ways[0]);
        if name.contains(&wanted) {
            let own = programs.entry(caller.source).or_default();
            // A function that serves several pieces of advice is run once, in all its ways.
            let ways: &mut Vec<_> = own.entry(name).or_default();
            if caller.ways.len() > ways.len() {
                *ways = caller.ways;
            }
        }
    }
    assert!(!programs.is_empty(), "no caller is named {wanted}");

    let mut no_faster = Vec::new();
    for (source, callers) in programs {
        let program = Program::build(&source);
        for (name, ways) in callers {
            let shares = shares_left(&program, &ways);
            println!("{name}: {shares:.2?}");
            if !shares.iter().all(|share| *share <= MOST_LEFT) {
                no_faster.push((name, shares));
            }
        }
    }
    assert!(no_faster.is_empty(), "time left: {no_faster:.2?}");
}

/// For each way of following the advice, its time over that of the first way, which does not.
fn shares_left(program: &Program, ways: &[String]) -> Vec<f64> {
    let mut best = vec![f64::INFINITY; ways.len()];
    for _ in 0..ROUNDS {
        let outcomes = Vec::from_iter(ways.iter().map(|way| program.run(way)));
        for ((way, outcome), best) in ways.iter().zip(&outcomes).zip(&mut best) {
            assert_eq!(outcome["result"], outcomes[0]["result"], "{way}");
            *best = best.min(outcome["seconds"].as_f64().unwrap());
        }
    }
    best[1..].iter().map(|seconds| seconds / best[0]).collect()
}
