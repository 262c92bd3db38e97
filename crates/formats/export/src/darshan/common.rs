//! The times and sizes that the modules keep by the same rules.

use wakeline_darshan::Direction;
use wakeline_model::{Call, Event, Op, Transfers};

use super::top_four::TopFour;
use super::{seconds, signed};

pub fn direction(call: &Call) -> Option<Direction> {
    match call.op {
        Op::Read => Some(Direction::Read),
        Op::Write => Some(Direction::Write),
        _ => None,
    }
}

/// When one call ran. Darshan takes a time of 0 for "never", so none starts then.
#[derive(Clone, Copy)]
pub struct Interval {
    pub start_ns: u64,
    pub end_ns: u64,
}

impl Interval {
    /// `None` for a call that failed or never returned, which Darshan does not count.
    pub fn of(event: &Event) -> Option<Self> {
        let duration_ns = event.duration_ns.filter(|_| event.errno == 0)?;
        let start_ns = event.start_ns.max(1);
        let end_ns = start_ns.saturating_add(duration_ns);
        Some(Self { start_ns, end_ns })
    }

    pub fn duration_ns(self) -> u64 {
        self.end_ns - self.start_ns
    }
}

/// From the first start to the last end of some calls, and how much of that they filled.
#[derive(Clone, Copy, Default)]
pub struct Period {
    start_ns: u64,
    end_ns: u64,
    busy_ns: u64,
}

impl Period {
    /// Time in which calls overlap counts once.
    #[inline]
    pub fn add(&mut self, call: Interval) {
        if self.start_ns == 0 || call.start_ns < self.start_ns {
            self.start_ns = call.start_ns;
        }
        self.busy_ns += call.end_ns.saturating_sub(call.start_ns.max(self.end_ns));
        self.end_ns = self.end_ns.max(call.end_ns);
    }

    pub fn start(&self) -> f64 {
        seconds(self.start_ns)
    }

    pub fn end(&self) -> f64 {
        seconds(self.end_ns)
    }

    pub fn busy(&self) -> f64 {
        seconds(self.busy_ns)
    }
}

/// A record's timestamps and times.
#[derive(Default)]
pub struct Times {
    pub open: Period,
    pub close: Period,
    pub meta: Period,
    /// By direction.
    pub transfer: [Period; 2],
    /// The time of writes and syncs together. A sync moves no timestamp.
    pub write_or_sync: Period,
}

impl Times {
    pub fn add_open(&mut self, call: Interval) {
        self.open.add(call);
        self.meta.add(call);
    }

    pub fn add_close(&mut self, call: Interval) {
        self.close.add(call);
        self.meta.add(call);
    }

    #[inline]
    pub fn add_transfer(&mut self, direction: Direction, call: Interval) {
        self.transfer[direction as usize].add(call);
        if direction == Direction::Write {
            self.write_or_sync.add(call);
        }
    }
}

/// Stores the times of all but transfers in a record of `$module`. The modules order these counters
/// differently.
macro_rules! store_meta_times {
    ($module:ident, $times:expr, $record:expr) => {{
        let (times, floats) = (&$times, &mut $record.floats);
        floats[$module::F_OPEN_START_TIMESTAMP] = times.open.start();
        floats[$module::F_OPEN_END_TIMESTAMP] = times.open.end();
        floats[$module::F_CLOSE_START_TIMESTAMP] = times.close.start();
        floats[$module::F_CLOSE_END_TIMESTAMP] = times.close.end();
        floats[$module::F_META_TIME] = times.meta.busy();
    }};
}
pub(super) use store_meta_times;

/// Stores all of `$times`.
macro_rules! store_times {
    ($module:ident, $times:expr, $record:expr) => {{
        super::common::store_meta_times!($module, $times, $record);
        let (times, floats) = (&$times, &mut $record.floats);
        let [write, read] = &times.transfer;
        floats[$module::F_READ_START_TIMESTAMP] = read.start();
        floats[$module::F_READ_END_TIMESTAMP] = read.end();
        floats[$module::F_WRITE_START_TIMESTAMP] = write.start();
        floats[$module::F_WRITE_END_TIMESTAMP] = write.end();
        floats[$module::F_READ_TIME] = read.busy();
        floats[$module::F_WRITE_TIME] = times.write_or_sync.busy();
    }};
}
pub(super) use store_times;

/// The sizes of the reads, or of the writes.
#[derive(Default)]
pub struct Flow {
    pub bytes: i64,
    pub classes: [i64; Transfers::SIZE_LIMITS.len()],
    pub longest_ns: u64,
    pub longest_bytes: i64,
}

/// The sizes of a record's reads and writes.
#[derive(Default)]
pub struct Sizes<const N: usize = 1> {
    /// By direction.
    pub flows: [Flow; 2],
    pub commonest: TopFour<N>,
    pub switches: i64,
    last: Option<Direction>,
}

impl<const N: usize> Sizes<N> {
    #[inline]
    pub fn add(&mut self, direction: Direction, bytes: u64, call: Interval) {
        self.add_shaped(direction, (bytes, &[]), call);
    }

    /// `shape` has the rest of the value by which the commonest accesses are told apart.
    #[inline]
    pub fn add_shaped(
        &mut self,
        direction: Direction,
        (bytes, shape): (u64, &[i64]),
        call: Interval,
    ) {
        let flow = &mut self.flows[direction as usize];
        flow.bytes = flow.bytes.saturating_add(signed(bytes));
        flow.classes[Transfers::SIZE_LIMITS.partition_point(|limit| *limit < bytes)] += 1;
        if call.duration_ns() > flow.longest_ns {
            (flow.longest_ns, flow.longest_bytes) = (call.duration_ns(), signed(bytes));
        }
        let mut access = [0; N];
        access[0] = signed(bytes);
        access[1..][..shape.len()].copy_from_slice(shape);
        self.commonest.add(access, 1);
        let last = self.last.replace(direction);
        self.switches += i64::from(last.is_some_and(|last| last != direction));
    }
}

/// Stores `$sizes` in a record of `$module`, whose first size classes are named next.
macro_rules! store_sizes {
    ($module:ident, $sizes:expr, $record:expr, $reads:ident, $writes:ident) => {{
        let (sizes, integers) = (&$sizes, &mut $record.integers);
        let [write, read] = &sizes.flows;
        integers[$module::BYTES_READ] = read.bytes;
        integers[$module::BYTES_WRITTEN] = write.bytes;
        integers[$module::RW_SWITCHES] = sizes.switches;
        integers[$module::MAX_READ_TIME_SIZE] = read.longest_bytes;
        integers[$module::MAX_WRITE_TIME_SIZE] = write.longest_bytes;
        integers[$module::$reads..][..read.classes.len()].copy_from_slice(&read.classes);
        integers[$module::$writes..][..write.classes.len()].copy_from_slice(&write.classes);
        sizes
            .commonest
            .store(&mut integers[$module::ACCESS1_ACCESS..]);
        $record.floats[$module::F_MAX_READ_TIME] = super::seconds(read.longest_ns);
        $record.floats[$module::F_MAX_WRITE_TIME] = super::seconds(write.longest_ns);
    }};
}
pub(super) use store_sizes;

/// How many of an object's dimensions Darshan keeps.
pub const DIMENSIONS: usize = 5;

/// How many numbers an access to an object is: its size, its lengths and its strides.
pub const SHAPED: usize = 1 + 2 * DIMENSIONS;

/// The value of a counter that was not measured.
pub const UNMEASURED: i64 = -1;
