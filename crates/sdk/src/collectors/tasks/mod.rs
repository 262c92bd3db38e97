//! Tasks that declare what they read and write, from which `wakeline inspect tasks` derives their
//! dependences. Nothing here schedules or waits.
//!
//! ```
//! use wakeline_sdk::tasks::{Builder, Range};
//!
//! let (input, mut output) = ([1.0; 64], [0.0; 64]);
//! let copy = Builder::new("copy").reads(Range::of(&input)).writes(Range::of(&output)).submit()?;
//! // Later, in any thread or process:
//! let _running = copy.run();
//! output.copy_from_slice(&input);
//! # Ok::<(), wakeline_sdk::CollectorError>(())
//! ```

mod range;

use std::cell::RefCell;
use std::sync::atomic::AtomicU64;

pub use range::Range;

use super::open::{self, Open};
use super::tensors::View;
use super::{CollectorError, emit, handle, now, refuse, series, shared_count, token_and_guard};
use crate::Name;
use crate::transport::{self, DropCause, Kind};

const SUBMITTED: u8 = 0;
const STARTED: u8 = 1;
const RAN: u8 = 2;

const READS: u8 = 1;
const WRITES: u8 = 2;

/// Keeps a record within the smallest slot of the spool.
const ITEMS_IN_RECORD: usize = 96;

/// The order of its changes is the order of submission.
static SUBMISSIONS: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Running {
    task: Task,
    span: u64,
    start: u64,
}

thread_local! {
    static RUNNING: RefCell<Open<Running>> = const { Open::new() };
}

handle! {
    /// A submitted task. It can be sent to any thread or process of the run, but means nothing in
    /// another session.
    Task
}

token_and_guard!("run of a task");

/// A task's declaration.
#[derive(Debug)]
#[must_use = "nothing is recorded until it is submitted"]
pub struct Builder<'a> {
    name: Name<'a>,
    accesses: Vec<(u8, [u64; 4])>,
    after: Vec<Task>,
    error: Option<CollectorError>,
}

impl<'a> Builder<'a> {
    /// A task that touches nothing yet.
    pub fn new(name: impl Into<Name<'a>>) -> Self {
        Self {
            name: name.into(),
            accesses: Vec::new(),
            after: Vec::new(),
            error: None,
        }
    }

    /// It reads these bytes.
    pub fn reads(self, range: Range) -> Self {
        self.access(READS, range)
    }

    /// It writes these bytes.
    pub fn writes(self, range: Range) -> Self {
        self.access(WRITES, range)
    }

    /// It reads these bytes and then writes them.
    pub fn updates(self, range: Range) -> Self {
        self.access(READS | WRITES, range)
    }

    /// It reads this array's elements.
    pub fn reads_tensor(self, view: &View<'_>) -> Self {
        self.access_tensor(READS, view)
    }

    /// It writes this array's elements.
    pub fn writes_tensor(self, view: &View<'_>) -> Self {
        self.access_tensor(WRITES, view)
    }

    /// It waits for another task, whatever they touch.
    pub fn after(mut self, task: Task) -> Self {
        if task.is_of_this_log() {
            self.after.push(task);
        }
        self
    }

    fn access(mut self, mode: u8, range: Range) -> Self {
        match range.ascending() {
            Some(runs) if transport::is_recording() => self.accesses.push((mode, runs)),
            Some(_) => {}
            None => self.error = Some(CollectorError::ImpossibleRange),
        }
        self
    }

    fn access_tensor(mut self, mode: u8, view: &View<'_>) -> Self {
        match view.ranges() {
            Ok(ranges) => ranges
                .into_iter()
                .fold(self, |it, range| it.access(mode, range)),
            Err(error) => {
                self.error = Some(error);
                self
            }
        }
    }

    /// Records the task as the latest of the process.
    ///
    /// # Errors
    ///
    /// One of its ranges or arrays is impossible.
    pub fn submit(self) -> Result<Task, CollectorError> {
        if let Some(error) = self.error {
            return Err(refuse(Kind::Task, error));
        }
        if !transport::is_recording() {
            return Ok(Task::default());
        }
        let generation = transport::generation;
        let Some(count) = shared_count::add(&SUBMISSIONS, generation, 1, u32::MAX.into()) else {
            transport::count_drop(Kind::Task, DropCause::Budget);
            return Ok(Task::default());
        };
        let task = Task(u64::from(series::own()) << 32 | shared_count::count_of(count));
        let mut accesses = self.accesses.chunks(ITEMS_IN_RECORD);
        let mut after = self.after.chunks(ITEMS_IN_RECORD);
        let ticks = now();
        for _ in 0..accesses.len().max(after.len()).max(1) {
            let after = after.next().unwrap_or(&[]).iter().map(|it| it.identity());
            let (own, others): (Vec<_>, Vec<_>) = after.partition(|it| it.0 == task.series());
            let own = Vec::from_iter(own.into_iter().map(|(_, number)| number));
            let lists = (accesses.next().unwrap_or(&[]), own, others);
            emit(
                Kind::Task,
                ticks,
                &[self.name],
                &(SUBMITTED, task.identity(), lists),
            );
        }
        Ok(task)
    }
}

impl Task {
    /// Its number in `wakeline inspect tasks`, from 1; 0 if nothing was recording.
    pub fn number(self) -> u64 {
        self.0 & u64::from(u32::MAX)
    }

    /// As bytes for a pipe, a queue or a message. They are those of C's `wakeline_task`.
    pub fn to_bytes(self) -> [u8; 8] {
        self.0.to_le_bytes()
    }

    /// The inverse of [`Self::to_bytes`]. Any other bytes are harmless.
    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(u64::from_le_bytes(bytes))
    }

    /// Times the task until the guard is dropped.
    pub fn run(self) -> Guard {
        Guard::new(self.begin())
    }

    /// Times the task until [`end`].
    pub fn begin(self) -> Token {
        if !self.is_of_this_log() {
            transport::count_drop(Kind::Task, DropCause::Invalid);
            return Token::default();
        }
        Token(open::begin(&RUNNING, Kind::Task, |running| {
            let span = crate::current().map_or(0, |link| link.id());
            emit(Kind::Task, now(), &[], &(STARTED, self.identity(), span));
            running.push(Running {
                task: self,
                span,
                start: transport::ticks(),
            })
        }))
    }

    /// Whether it may have been submitted in this run or session.
    pub(super) fn is_of_this_log(self) -> bool {
        self.number() > 0 && series::is_of_this_log(self.series())
    }

    pub(super) fn series(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn identity(self) -> (u32, u64) {
        (self.series(), self.number())
    }
}

/// See [`Flow`](crate::Flow).
pub(crate) fn lift(height: usize, lifted: &mut Vec<(u64, Running)>) {
    open::lift(&RUNNING, height, lifted);
}

/// Puts back what was lifted, and gives the height beneath it.
pub(crate) fn restore(lifted: &mut Vec<(u64, Running)>) -> usize {
    open::restore(&RUNNING, lifted)
}

/// Ends a run of a task. Runs can end in any order.
///
/// # Errors
///
/// The token is not open on this thread.
pub fn end(token: Token) -> Result<(), CollectorError> {
    open::end(&RUNNING, Kind::Task, token.0, |running, position| {
        let (_, Running { task, span, start }) = running.items.remove(position);
        emit(
            Kind::Task,
            [start, transport::ticks()],
            &[],
            &(RAN, task.identity(), span),
        );
    })
}
