//! Reading a log through the `wakeline` command.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::de::DeserializeOwned;

use super::records::{Event, Info, Report};
use super::{Outcome, Running, WAKELINE};

/// A finished `wakeline run`. It has all the methods of its log.
pub struct Trace {
    pub outcome: Outcome,
    pub log: Log,
}

impl Deref for Trace {
    type Target = Log;

    fn deref(&self) -> &Log {
        &self.log
    }
}

pub struct Log {
    pub path: PathBuf,
}

impl Log {
    pub fn at(path: &Path) -> Self {
        Self { path: path.into() }
    }

    /// The standard output of `wakeline ARGUMENTS… LOG`.
    #[track_caller]
    pub fn read(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(WAKELINE);
        Running::start(command.args(arguments).arg(&self.path))
            .wait()
            .success()
    }

    /// Every event, in time order, with its stack.
    pub fn events(&self) -> Vec<Event> {
        self.events_with(&["--stacks"])
    }

    /// The events as `wakeline events FLAGS…` gives them.
    pub fn events_with(&self, flags: &[&str]) -> Vec<Event> {
        let text = self.read(&[&["events", "--format", "jsonl"], flags].concat());
        text.lines().map(parse).collect()
    }

    /// The events of one operation on one path.
    pub fn events_on(&self, path: &str, op: &str) -> Vec<Event> {
        let mut events = self.events();
        events.retain(|event| event.path == path && event.op == op);
        events
    }

    pub fn report(&self) -> Report {
        parse(&self.read(&["report", "--json"]))
    }

    pub fn info(&self) -> Info {
        parse(&self.read(&["info", "--json"]))
    }

    /// Requires a whole log from which nothing was dropped.
    #[track_caller]
    pub fn assert_complete(&self) {
        let info = self.info();
        assert!(info.whole && !info.accounting.is_empty(), "{info:#?}");
        for account in &info.accounting {
            assert_eq!((account.recorded, account.dropped), (account.attempted, 0));
        }
    }
}

fn parse<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error} in {json}"))
}
