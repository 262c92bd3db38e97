//! Recording in this process, and reading the result.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use wakeline_model::{Catalog, Record, Source, Span, Value};
use wakeline_sdk::Session;

/// A process has one session at a time, so its tests take turns.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Log {
    pub catalog: Catalog,
    /// In order of start.
    pub spans: Vec<Span>,
}

/// The log of a session around `work`.
pub fn record(work: impl FnOnce()) -> Log {
    let _turn = turn();
    record_in_turn(work)
}

pub fn record_in_turn(work: impl FnOnce()) -> Log {
    let folder = tempfile::tempdir().unwrap();
    let session = Session::open(folder.path().join("log.wake")).unwrap();
    work();
    Log::read(&session.close().unwrap().unwrap())
}

/// Runs `work` in a forked child, and gives its wait status.
pub fn in_child(work: impl FnOnce()) -> i32 {
    wait(fork(work))
}

pub fn fork(work: impl FnOnce()) -> i32 {
    // SAFETY: the child uses only the allocator, which glibc keeps usable, and the SDK.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
        }
        child
    }
}

pub fn wait(child: i32) -> i32 {
    let mut status = 0;
    // SAFETY: the pointer is valid.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    status
}

impl Log {
    /// Also checks that the log is whole, and that its accounting agrees with what it holds.
    pub fn read(path: &Path) -> Self {
        let log = wakeline_wake::Reader::open(File::open(path).unwrap()).unwrap();
        assert!(log.is_whole());
        let (mut spans, mut block) = (Vec::new(), Vec::new());
        for index in 0..log.record_blocks().len() {
            log.read_records(index, &mut block).unwrap();
            spans.extend(block.drain(..).map(|record| match record {
                Record::Span(span) => span,
                other => panic!("{other:?}"),
            }));
        }
        spans.sort_by_key(|span| (span.start_ns, span.id));
        let catalog = log.catalog().clone();
        let account = catalog.accounting.iter().find(|it| it.kind == "span");
        assert_eq!(account.map_or(0, |it| it.recorded), spans.len() as u64);
        Self { catalog, spans }
    }

    pub fn name(&self, span: &Span) -> &str {
        &self.catalog.names[span.name.index()]
    }

    pub fn names(&self) -> Vec<&str> {
        self.spans.iter().map(|span| self.name(span)).collect()
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Span> {
        (self.spans.iter()).filter(move |span| self.name(span) == name)
    }

    pub fn only<'a>(&'a self, name: &'a str) -> &'a Span {
        let found = Vec::from_iter(self.all(name));
        assert_eq!(found.len(), 1, "spans called {name}");
        found[0]
    }

    pub fn attributes(&self, span: &Span) -> Vec<(&str, Value)> {
        let attributes = span.attributes.iter();
        (attributes.map(|it| (&*self.catalog.names[it.key.index()], it.value.clone()))).collect()
    }

    pub fn dropped(&self, kind: &str, cause: &str) -> u64 {
        let account = self.catalog.accounting.iter().find(|it| it.kind == kind);
        *account.and_then(|it| it.dropped.get(cause)).unwrap_or(&0)
    }
}
