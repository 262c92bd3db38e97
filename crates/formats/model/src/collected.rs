//! What the collectors of counters, tasks and scopes record.

use crate::{NameId, ProcessId, SpanId};

/// What one thread's counters counted during one span.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CounterReading {
    /// The process.
    pub process: ProcessId,
    /// The thread.
    pub tid: u32,
    /// The span's name.
    pub name: NameId,
    /// When counting began, from the start of the run.
    pub start_ns: u64,
    /// How long it went on.
    pub duration_ns: u64,
    /// Each event, such as `cycles`, with its count, scaled up where it was multiplexed.
    pub counts: Vec<(NameId, u64)>,
    /// The events among them that were multiplexed, whose counts are therefore estimates.
    pub scaled: Vec<NameId>,
    /// The events that never had their turn on the hardware, and so have no count.
    pub unscheduled: Vec<NameId>,
}

/// An event that a thread was asked to count and could not, or not in the usual way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CounterNotice {
    /// The process.
    pub process: ProcessId,
    /// The thread.
    pub tid: u32,
    /// When that was found, from the start of the run.
    pub time_ns: u64,
    /// The event.
    pub event: NameId,
    /// Whether it is not counted at all.
    pub absent: bool,
    /// Why, and what to do about it.
    pub reason: String,
}

/// The submission of a task, with what it declared. A long declaration is several of these.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    /// The process, whose addresses its accesses are.
    pub process: ProcessId,
    /// The submitting thread.
    pub tid: u32,
    /// Stands for the submitting program, whose numbers and addresses are unrelated to any other's.
    /// Records of other processes name it by this alone.
    pub series: u64,
    /// Its identity within the series. A task submitted later has a higher number.
    pub number: u64,
    /// What the program called it.
    pub name: NameId,
    /// When it was submitted, from the start of the run.
    pub submit_ns: u64,
    /// The memory that it reads and writes.
    pub accesses: Vec<Access>,
    /// The numbers of tasks that it explicitly waits for.
    pub after: Vec<u64>,
    /// The series and numbers of those that other programs submitted.
    pub after_others: Vec<(u64, u64)>,
}

/// `count` runs of `length` bytes, `stride` bytes apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// Whether the task reads them.
    pub reads: bool,
    /// Whether the task writes them.
    pub writes: bool,
    /// The first byte of the first run.
    pub address: u64,
    /// The bytes in each run.
    pub length: u64,
    /// From the start of one run to the start of the next.
    pub stride: u64,
    /// How many runs there are.
    pub count: u64,
}

/// The execution of a [`Task`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskRun {
    /// The process that ran it.
    pub process: ProcessId,
    /// The thread that ran it.
    pub tid: u32,
    /// The task's series.
    pub series: u64,
    /// The task's number.
    pub number: u64,
    /// The span that covers it, if there is one.
    pub span: Option<SpanId>,
    /// When it began, from the start of the run.
    pub start_ns: u64,
    /// How long it ran; `None` if it never ended.
    pub duration_ns: Option<u64>,
}

/// One visit to a scope.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScopeVisit {
    /// The process.
    pub process: ProcessId,
    /// The thread.
    pub tid: u32,
    /// The names of the scopes around it, outermost first, and then its own.
    pub path: Vec<NameId>,
    /// When it was entered, from the start of the run.
    pub start_ns: u64,
    /// How long it lasted; `None` if it was never left.
    pub duration_ns: Option<u64>,
    /// The gauges that had a value meanwhile.
    pub gauges: Vec<GaugePeak>,
}

/// The high-water mark of a gauge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GaugePeak {
    /// The gauge's name.
    pub name: NameId,
    /// Its highest value.
    pub peak: u64,
    /// The most that it can hold, if the program said.
    pub capacity: Option<u64>,
}
