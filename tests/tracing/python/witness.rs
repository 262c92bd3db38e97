//! Holding logged stacks against what `witness.py` says that they were.

use std::collections::HashMap;

use super::{events, python_frames};
use crate::support::{Log, Scratch, files_in};

/// Function, file and line.
type Told = (Option<String>, Option<String>, Option<u64>);

/// Requires every stack that was written down to be in the log, and returns how many there were.
#[track_caller]
pub fn check(log: &Log, scratch: &Scratch) -> usize {
    let mut told = HashMap::new();
    for (path, content) in files_in(&scratch.work()) {
        if path
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .starts_with("witness-")
        {
            let stacks = serde_json::Deserializer::from_slice(&content).into_iter::<Vec<Told>>();
            let stacks = Vec::from_iter(stacks.map(Result::unwrap));
            told.insert(path.display().to_string(), stacks.into_iter());
        }
    }
    let writes = events(log, scratch, "witness-*", "write");
    for event in &writes {
        let logged = python_frames(event).into_iter().cloned();
        let logged = Vec::from_iter(logged.map(|frame| (frame.function, frame.file, frame.line)));
        assert_eq!(Some(logged), told.get_mut(&event.path).unwrap().next());
    }
    assert!(told.values().all(|rest| rest.len() == 0), "{told:?}");
    writes.len()
}
