//! Summing each thread's time by interval.

use std::cmp::Reverse;
use std::io;
use std::ops::Range;

use rustc_hash::FxHashMap;
use wakeline_model::{Doing, Event, NameId, PathId, ProcessId, StackId, TimeSlice, interval};
use wakeline_sampler::Reading;
use wakeline_wake::Packer;

/// What a transfer on a pipe or socket takes without waiting: this, and a nanosecond a byte.
const TRANSFER_NS: u64 = 10_000;

/// What a stretch of time is charged to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Charge {
    pub process: ProcessId,
    pub tid: u32,
    pub doing: Doing,
    pub stack: Option<StackId>,
    pub path: Option<PathId>,
}

/// The name of a span, and its round.
type Within = (Option<NameId>, Option<u64>);

impl Charge {
    fn slice(self, within: Within, interval: Range<u64>, ns: Option<u64>, bytes: u64) -> TimeSlice {
        TimeSlice {
            process: self.process,
            tid: self.tid,
            start_ns: interval.start,
            length_ns: interval.end - interval.start,
            doing: self.doing,
            stack: self.stack,
            path: self.path,
            span: within.0,
            round: within.1,
            ns,
            bytes,
        }
    }
}

/// The slices that wait for the log.
#[derive(Default)]
pub struct TimeSlices {
    /// Nanoseconds and bytes, by the start of their interval.
    sums: FxHashMap<(Charge, Within, u64), [u64; 2]>,
    /// Where the thread is whose time is being added.
    within: Within,
    /// The runs of file calls from before it came there.
    earlier_calls: Vec<TimeSlice>,
    /// File calls come in runs, which are summed in the last of these without a lookup.
    calls: Vec<TimeSlice>,
    /// The largest transfer of the last run, whose stack and file stand for all its calls.
    largest: u64,
    unfinished: Vec<TimeSlice>,
}

impl TimeSlices {
    /// Charges what is added from now on to this span and round.
    pub fn enter(&mut self, span: Option<NameId>, round: Option<u64>) {
        if std::mem::replace(&mut self.within, (span, round)) != self.within {
            self.earlier_calls.append(&mut self.calls);
        }
    }

    /// Spreads `ns` evenly over the time `during`, and notes `bytes` at its end.
    pub fn spread(&mut self, charge: Charge, during: Range<u64>, mut ns: u64, bytes: u64) {
        let mut at = during.start;
        loop {
            let Range { start, end } = interval(at);
            let is_last = during.end <= end;
            let part = match is_last {
                true => ns,
                false => (ns as f64 * (end - at) as f64 / (during.end - at) as f64) as u64,
            };
            let sums = self.sums.entry((charge, self.within, start)).or_default();
            sums[0] = sums[0].saturating_add(part);
            if is_last {
                sums[1] = sums[1].saturating_add(bytes);
                return;
            }
            (at, ns) = (end, ns.saturating_sub(part));
        }
    }

    /// Adds a call or a wait. One that never returned has no duration.
    pub fn add(&mut self, charge: Charge, start_ns: u64, duration_ns: Option<u64>) {
        match duration_ns {
            Some(ns) => self.spread(charge, start_ns..start_ns.saturating_add(ns), ns, 0),
            None => (self.unfinished).push(charge.slice(self.within, interval(start_ns), None, 0)),
        }
    }

    /// Adds a call on a pipe, socket or terminal, whose charge says what it is if it blocks.
    pub fn add_transfer(&mut self, charge: Charge, start_ns: u64, ns: Option<u64>, bytes: u64) {
        let Some(ns) = ns else {
            return self.add(charge, start_ns, None);
        };
        let own_ns = ns.min(TRANSFER_NS.saturating_add(bytes));
        let (doing, worked_ns) = (Doing::OtherCall, start_ns.saturating_add(ns - own_ns));
        if own_ns < ns {
            self.add(charge, start_ns, Some(ns - own_ns));
        }
        let during = worked_ns..worked_ns.saturating_add(own_ns);
        self.spread(Charge { doing, ..charge }, during, own_ns, bytes);
    }

    /// Adds a call that is an event, and that its thread waited for.
    #[inline(always)]
    pub fn add_event(&mut self, event: &Event, doing: Doing) {
        let bytes = event.bytes.unwrap_or(0);
        if let (Some(last), Some(ns)) = (self.calls.last_mut(), event.duration_ns)
            && (last.process, last.tid, last.doing) == (event.process, event.tid, doing)
            && (event.start_ns.wrapping_sub(last.start_ns)).saturating_add(ns) <= last.length_ns
        {
            last.ns = last.ns.map(|sum| sum + ns);
            last.bytes = last.bytes.saturating_add(bytes);
            if bytes > self.largest {
                (last.stack, last.path, self.largest) = (event.stack, Some(event.path), bytes);
            }
            return;
        }
        let charge = Charge {
            process: event.process,
            tid: event.tid,
            doing,
            stack: event.stack,
            path: Some(event.path),
        };
        self.begin_run(charge, event.start_ns, event.duration_ns, bytes);
    }

    #[cold]
    fn begin_run(&mut self, charge: Charge, start_ns: u64, duration_ns: Option<u64>, bytes: u64) {
        let Some(end_ns) = duration_ns.map(|ns| start_ns.saturating_add(ns)) else {
            return self.add(charge, start_ns, None);
        };
        let last = interval(end_ns);
        let within_ns = end_ns - start_ns.max(last.start);
        if start_ns < last.start {
            self.add(charge, start_ns, Some(last.start - start_ns));
        }
        self.largest = bytes;
        self.calls
            .push(charge.slice(self.within, last, Some(within_ns), bytes));
    }

    /// Adds what the scheduler says of a thread.
    pub fn add_reading(&mut self, process: ProcessId, reading: &Reading) {
        let blocked = match reading.has_faulted {
            true => Doing::BlockedFaulting,
            false => Doing::Blocked,
        };
        let sums = [
            (Doing::OnCore, reading.on_core_ns),
            (Doing::Runnable, reading.runnable_ns),
            (blocked, reading.blocked_ns),
        ];
        for (doing, ns) in sums.into_iter().filter(|(_, ns)| *ns > 0) {
            let charge = Charge {
                process,
                tid: reading.tid,
                doing,
                stack: None,
                path: None,
            };
            self.spread(charge, reading.during.clone(), ns, 0);
        }
    }

    /// Adds a slice of no time.
    pub fn add_nothing(&mut self, process: ProcessId) {
        let charge = Charge {
            process,
            tid: 0,
            doing: Doing::Blocked,
            stack: None,
            path: None,
        };
        self.add(charge, 0, Some(0));
    }

    /// Packs them all.
    pub fn pack(&mut self, packer: &mut Packer) -> io::Result<()> {
        let slices = &mut self.calls;
        slices.append(&mut self.earlier_calls);
        let key = |it: &TimeSlice| (it.process, it.tid, it.doing, it.start_ns, it.span, it.round);
        slices.sort_unstable_by_key(|it| (key(it), Reverse(it.bytes)));
        slices.dedup_by(|next, kept| {
            let is_same = key(next) == key(kept);
            if is_same {
                kept.ns = kept.ns.zip(next.ns).map(|(one, other)| one + other);
                kept.bytes = kept.bytes.saturating_add(next.bytes);
            }
            is_same
        });
        slices.append(&mut self.unfinished);
        slices.extend(
            (self.sums.drain()).map(|((charge, within, start_ns), [ns, bytes])| {
                charge.slice(within, interval(start_ns), Some(ns), bytes)
            }),
        );
        slices.sort_unstable_by_key(|it| (key(it), it.stack));
        let mut blocks = slices.chunk_by(|a, b| a.process == b.process);
        let packed = blocks.try_for_each(|block| packer.add_time(block));
        slices.clear();
        packed
    }
}
