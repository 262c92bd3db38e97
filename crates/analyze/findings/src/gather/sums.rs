//! The sums of one function's calls from one place. They merge in any order to the same result.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use wakeline_model::{CallId, ProcessId, StackId};

use super::file_sample::FileSample;
use super::timeline::Timeline;
use crate::group::{Class, Load};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub(super) place: u32,
    /// The outermost call.
    pub(super) call: CallId,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ClassSums {
    calls: u64,
    bytes: u64,
    duration_ns: u64,
    longest_ns: u64,
}

impl ClassSums {
    #[inline]
    pub(super) fn add(&mut self, bytes: u64, duration_ns: u64) {
        self.add_alike(1, bytes, duration_ns);
    }

    /// Adds one call that stands for `calls`.
    #[inline]
    pub(super) fn add_alike(&mut self, calls: u64, bytes: u64, duration_ns: u64) {
        let duration_ns = duration_ns.saturating_mul(calls);
        self.merge(&Self {
            calls,
            bytes: bytes.saturating_mul(calls),
            duration_ns,
            longest_ns: duration_ns,
        });
    }

    #[inline]
    fn merge(&mut self, other: &Self) {
        self.calls += other.calls;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
        self.longest_ns = self.longest_ns.max(other.longest_ns);
    }

    /// The longest of many calls counts as an ordinary one: one stall is not a habit.
    pub(super) fn load(&self) -> Load {
        let calls = self.calls as f64;
        let ns = match calls >= Load::MANY_CALLS {
            true => (self.duration_ns - self.longest_ns) as f64 * calls / (calls - 1.0),
            false => self.duration_ns as f64,
        };
        let bytes = self.bytes as f64;
        Load { calls, bytes, ns }
    }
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
    pub(super) stacks_ns: FxHashMap<StackId, u64>,
    /// The lowest and the highest of the processes that called.
    pub(super) processes: Option<(ProcessId, ProcessId)>,
}

impl GroupSums {
    pub(super) fn merge(&mut self, other: &Self) {
        for (class, more) in self.classes.iter_mut().zip(&other.classes) {
            class.merge(more);
        }
        self.beneath.merge(&other.beneath);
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

    pub(super) fn add_stack(&mut self, stack: StackId, ns: u64) {
        let sum = self.stacks_ns.entry(stack).or_default();
        *sum = sum.saturating_add(ns);
    }

    pub(super) fn add_process(&mut self, process: ProcessId) {
        let (lowest, highest) = self.processes.unwrap_or((process, process));
        self.processes = Some((lowest.min(process), highest.max(process)));
    }

    pub(super) fn costliest_stack(&self) -> Option<StackId> {
        let stacks = self.stacks_ns.iter();
        let costliest = stacks.max_by_key(|&(stack, ns)| (ns, Reverse(stack)));
        costliest.map(|(stack, _)| *stack)
    }
}
