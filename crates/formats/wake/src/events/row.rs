//! An event as a row of numbers, which are small or constant when the event is predictable.
//!
//! Arithmetic wraps, so that every value survives the trip and no row can cause an overflow.

use wakeline_model::{CallId, Event, PathId, ProcessId, StackId};
use wakeline_varint::{apply, difference};

pub(super) const COLUMNS: usize = 14;

/// A value's position in the row is its column's tag.
pub(super) type Row = [u64; COLUMNS];

pub(super) const START_TAG: usize = 2;

/// The columns of starts and durations, which jitter.
pub(super) const TIME_TAGS: [usize; 2] = [START_TAG, 3];

// The bits of the column that says which optional fields an event has.
const DURATION: u64 = 1 << 0;
const OTHER_PATH: u64 = 1 << 1;
const STACK: u64 = 1 << 2;
const OFFSET: u64 = 1 << 3;
const BYTES: u64 = 1 << 4;
const REQUESTED: u64 = 1 << 5;
const FLAGS: u64 = 1 << 6;

pub(super) const THREAD_SLOTS: usize = 256;
const FILE_SLOTS: usize = 256;

/// Where one thread's latest transfer on one file ended.
#[derive(Clone, Copy, Default)]
struct Position {
    /// The thread in the high half, and the path in the low half.
    owner: u64,
    offset: u64,
}

/// What the earlier events of a block lead one to expect. The slot functions are part of the
/// format; a collision costs bytes and nothing else.
pub(super) struct Predictor {
    ends_ns: [u64; THREAD_SLOTS],
    positions: [Position; FILE_SLOTS],
}

impl Predictor {
    pub fn new(first_start_ns: u64) -> Self {
        Self {
            ends_ns: [first_start_ns; THREAD_SLOTS],
            positions: [Position::default(); FILE_SLOTS],
        }
    }

    #[inline]
    fn end_ns(&mut self, tid: u32) -> &mut u64 {
        &mut self.ends_ns[tid as usize % THREAD_SLOTS]
    }

    #[inline]
    fn position(&mut self, tid: u32, path: u32) -> &mut u64 {
        let slot = path.wrapping_add(tid.wrapping_mul(37)) as usize % FILE_SLOTS;
        let position = &mut self.positions[slot];
        let owner = u64::from(tid) << 32 | u64::from(path);
        if position.owner != owner {
            *position = Position { owner, offset: 0 };
        }
        &mut position.offset
    }

    #[inline(always)]
    pub fn row_of(&mut self, event: &Event) -> Row {
        let duration_ns = event.duration_ns.unwrap_or(0);
        let duration_ns = duration_ns.min(u64::MAX - event.start_ns);
        let bytes = event.bytes.unwrap_or(0);
        let last_end_ns = std::mem::replace(self.end_ns(event.tid), event.start_ns + duration_ns);
        let offset = event.offset.map_or(0, |offset| {
            let position = self.position(event.tid, event.path.0);
            let expected = std::mem::replace(position, offset.wrapping_add(bytes));
            difference(offset, expected)
        });
        let bit = |bit: u64, is_set: bool| bit * u64::from(is_set);
        let present = bit(DURATION, event.duration_ns.is_some())
            | bit(OTHER_PATH, event.other_path.is_some())
            | bit(STACK, event.stack.is_some())
            | bit(OFFSET, event.offset.is_some())
            | bit(BYTES, event.bytes.is_some())
            | bit(REQUESTED, event.requested.is_some())
            | bit(FLAGS, event.flags.is_some());
        [
            present,
            event.tid.into(),
            difference(event.start_ns, last_end_ns),
            duration_ns,
            event.call.0.into(),
            event.path.0.into(),
            event.other_path.map_or(0, |id| id.0.into()),
            event.stack.map_or(0, |id| id.0.into()),
            offset,
            bytes,
            event.requested.map_or(0, |asked| difference(asked, bytes)),
            event.errno.into(),
            event.flags.unwrap_or(0).into(),
            event.buffered_calls,
        ]
    }

    #[inline]
    pub fn event_of(&mut self, row: Row, process: ProcessId) -> Event {
        let [
            present,
            tid,
            start,
            duration_ns,
            call,
            path,
            other_path,
            stack,
            offset,
            bytes,
            requested,
            errno,
            flags,
            buffered_calls,
        ] = row;
        let has = |bit: u64| present & bit != 0;
        let (tid, path) = (tid as u32, path as u32);
        let end_ns = self.end_ns(tid);
        let start_ns = apply(start, *end_ns);
        *end_ns = start_ns.wrapping_add(duration_ns);
        let offset = has(OFFSET).then(|| {
            let position = self.position(tid, path);
            let offset = apply(offset, *position);
            *position = offset.wrapping_add(bytes);
            offset
        });
        Event {
            start_ns,
            duration_ns: has(DURATION).then_some(duration_ns),
            process,
            tid,
            call: CallId(call as u32),
            path: PathId(path),
            other_path: has(OTHER_PATH).then_some(PathId(other_path as u32)),
            stack: has(STACK).then_some(StackId(stack as u32)),
            offset,
            bytes: has(BYTES).then_some(bytes),
            requested: has(REQUESTED).then_some(apply(requested, bytes)),
            errno: errno as u32,
            flags: has(FLAGS).then_some(flags as u32),
            buffered_calls,
            detail: None,
            parents: Default::default(),
            span: None,
            object: None,
            arguments: None,
        }
    }
}
