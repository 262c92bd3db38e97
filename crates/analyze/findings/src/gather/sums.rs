//! The sums of one function's calls from one place. They merge in any order to the same result.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use wakeline_model::{CallId, ProcessId};

use super::file_sample::FileSample;
use super::timeline::Timeline;
use crate::group::Class;
use crate::load::Load;
use crate::position::Position;

/// A call is slow if it takes this long, and so much more for each byte: 20 MB a second.
const SLOW_NS: u64 = 100_000_000;
pub(super) const SLOW_NS_A_BYTE: u64 = 50;
/// Slow calls have stalled if they take this many times as long as the rest, and are rare.
const STALL_FACTOR: f64 = 20.0;
const MAX_STALLED_SHARE: f64 = 0.25;
/// With nothing to compare them with, they must take this long.
const LONE_STALL_NS: f64 = 1e9;

/// How much of a call the run waited for. It is a whole number, so that sums commute.
#[derive(Clone, Copy, Default)]
pub(super) struct WaitedShare(u32);

impl WaitedShare {
    const BITS: u32 = 24;

    pub(super) fn new(share: f64) -> Self {
        Self((share * f64::from(1 << Self::BITS)).round() as u32)
    }

    #[inline]
    pub(super) fn of(self, ns: u64) -> u64 {
        ((u128::from(ns) * u128::from(self.0)) >> Self::BITS) as u64
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub(super) place: u32,
    /// The outermost call.
    pub(super) call: CallId,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    calls: u64,
    bytes: u64,
    duration_ns: u64,
    waited_ns: u64,
    longest_ns: u64,
}

impl Sums {
    #[inline]
    fn merge(&mut self, other: &Self) {
        self.calls += other.calls;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
        self.waited_ns = self.waited_ns.saturating_add(other.waited_ns);
        self.longest_ns = self.longest_ns.max(other.longest_ns);
    }

    fn load(&self) -> Load {
        Load {
            calls: self.calls as f64,
            bytes: self.bytes as f64,
            ns: self.duration_ns as f64,
            waited_ns: self.waited_ns as f64,
        }
    }

    /// The longest of many calls counts as an ordinary one: one pause is not a habit.
    fn habitual_load(&self) -> Load {
        let load = self.load();
        if !load.are_many() {
            return load;
        }
        let ns = (self.duration_ns - self.longest_ns) as f64 * load.calls / (load.calls - 1.0);
        Load {
            ns,
            waited_ns: ns * load.waited_share(),
            ..load
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct ClassSums {
    quick: Sums,
    slow: Sums,
}

impl ClassSums {
    /// Adds one call that stands for `calls`.
    #[inline]
    pub(super) fn add(&mut self, calls: u64, bytes: u64, ns: u64, waited: WaitedShare) {
        let is_slow = ns >= SLOW_NS && (ns - SLOW_NS) / SLOW_NS_A_BYTE >= bytes;
        let sums = if is_slow {
            &mut self.slow
        } else {
            &mut self.quick
        };
        let duration_ns = ns.saturating_mul(calls);
        sums.merge(&Sums {
            calls,
            bytes: bytes.saturating_mul(calls),
            duration_ns,
            waited_ns: waited.of(duration_ns),
            longest_ns: duration_ns,
        });
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.quick.merge(&other.quick);
        self.slow.merge(&other.slow);
    }

    fn all(&self) -> Sums {
        let mut all = self.quick;
        all.merge(&self.slow);
        all
    }

    pub(super) fn load(&self) -> Load {
        self.all().habitual_load()
    }
}

/// The slow calls, if they are stalls: rare, far slower than the rest, and of at least `least_ns`.
fn stalls(classes: &[ClassSums], least_ns: f64) -> Option<Load> {
    let slow: Load = classes.iter().map(|it| it.slow.load()).sum();
    let quick: Load = classes.iter().map(|it| it.quick.load()).sum();
    let usual_ns = match slow.calls <= (slow + quick).calls * MAX_STALLED_SHARE {
        true => quick.ns / quick.calls * STALL_FACTOR,
        false if slow.are_many() => return None,
        false => LONE_STALL_NS,
    };
    (slow.calls > 0.0 && slow.ns / slow.calls >= usual_ns.max(least_ns)).then_some(slow)
}

#[derive(Default)]
pub(super) struct GroupSums {
    pub(super) classes: [ClassSums; Class::COUNT],
    /// The kernel-level transfers that MPI-IO calls caused.
    pub(super) beneath: ClassSums,
    pub(super) files: FileSample,
    /// Some of its calls stand for others, whose files were not seen.
    pub(super) is_sampled: bool,
    /// The pairs of a process and a file that it opened or looked up with success.
    pub(super) distinct: FileSample,
    pub(super) timeline: Timeline,
    pub(super) stacks_ns: FxHashMap<Position, u64>,
    /// What the program took of what a stream read.
    pub(super) used_bytes: u64,
    /// The lowest and the highest of the processes that called.
    pub(super) processes: Option<(ProcessId, ProcessId)>,
}

impl GroupSums {
    pub(super) fn merge(&mut self, other: &Self) {
        for (class, more) in self.classes.iter_mut().zip(&other.classes) {
            class.merge(more);
        }
        self.beneath.merge(&other.beneath);
        self.used_bytes = self.used_bytes.saturating_add(other.used_bytes);
        self.is_sampled |= other.is_sampled;
        self.files.merge(&other.files);
        self.distinct.merge(&other.distinct);
        self.timeline.merge(&other.timeline);
        for (&stack, &ns) in &other.stacks_ns {
            self.add_stack(stack, ns);
        }
        if let Some((lowest, highest)) = other.processes {
            self.add_process(lowest);
            self.add_process(highest);
        }
    }

    /// By class. `stall_ns` is the least that a stall of this function takes, if it can have any.
    pub(super) fn loads(&self, stall_ns: Option<f64>) -> [Load; Class::COUNT] {
        let mut loads = self.classes.map(|it| it.load());
        // One long wait is real. Large requests are the baseline, also where a filter leaves them out.
        for class in [Class::Blocked, Class::Large, Class::Library].map(|it| it as usize) {
            loads[class] = self.classes[class].all().load();
        }
        let own = match self.beneath.all().calls {
            0 => &self.classes[..],
            _ => std::slice::from_ref(&self.beneath),
        };
        if let Some(stalled) = stall_ns.and_then(|ns| stalls(own, ns)) {
            loads = self.classes.map(|it| it.quick.habitual_load());
            loads[Class::Stalled as usize] = stalled;
        }
        loads
    }

    pub(super) fn add_stack(&mut self, stack: Position, ns: u64) {
        let sum = self.stacks_ns.entry(stack).or_default();
        *sum = sum.saturating_add(ns);
    }

    pub(super) fn add_process(&mut self, process: ProcessId) {
        let (lowest, highest) = self.processes.unwrap_or((process, process));
        self.processes = Some((lowest.min(process), highest.max(process)));
    }

    pub(super) fn costliest_stack(&self) -> Position {
        let stacks = self.stacks_ns.iter();
        let costliest = stacks.max_by_key(|&(stack, ns)| (ns, Reverse(stack)));
        costliest.map(|(stack, _)| *stack).unwrap_or_default()
    }
}
