//! The sources in `programs/`, and known lines in them.

use std::path::PathBuf;

use wakeline_testing::in_repository;

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub file: PathBuf,
    pub number: u64,
}

/// The absolute path of a file in `programs/`.
pub fn source(name: &str) -> PathBuf {
    let programs = in_repository("tests/tracing/programs");
    programs.join(name)
}

/// The one line of a program that ends in the comment `@marker`.
#[track_caller]
pub fn line(name: &str, marker: &str) -> Line {
    let file = source(name);
    let text = std::fs::read_to_string(&file).unwrap();
    let ending = format!(" @{marker}");
    let marked = (1..).zip(text.lines());
    let marked: Vec<_> = marked.filter(|(_, text)| text.ends_with(&ending)).collect();
    let [(number, _)] = marked[..] else {
        panic!("{name} must mark one line @{marker}, but marks {marked:?}");
    };
    Line { file, number }
}
