//! Holding the bytes that the kernel counted against those of the recorded calls.
//!
//! Every doubt is settled in the program's favour: a call that was in flight counts in full, and so
//! does one that began after the kernel's counts were read.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wakeline_model::{Exit, Gap, Op, ProcessId, Properties};
use wakeline_spool_format::{Begin, Call, End, ProcessEvent};
use wakeline_wake::Retractions;

use super::status::{counted, some_of};
use super::stretches::Stretches;
use super::tables::Tables;
use crate::tree::Family;

/// libc reads a few bytes of `/proc` and `/sys` for itself, as in `malloc`. That alone is no gap
/// where its code cannot be rewritten.
const UNANNOUNCED_READS: u64 = 256;

/// Bytes read and written.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bytes {
    pub read: u64,
    pub written: u64,
    /// Written when libc flushed its streams at exit, which is after the counts were read.
    flushed: u64,
}

impl Bytes {
    fn new(read: u64, written: u64) -> Self {
        Self {
            read,
            written,
            flushed: 0,
        }
    }

    fn add(&mut self, other: Self) {
        self.read = self.read.saturating_add(other.read);
        self.written = self.written.saturating_add(other.written);
        self.flushed = self.flushed.saturating_add(other.flushed);
    }

    /// Adds the bytes of a plain read or write.
    #[inline(always)]
    pub fn count_transfer(&mut self, op: Op, bytes: u64) {
        let sum = match op {
            Op::Write => &mut self.written,
            _ => &mut self.read,
        };
        *sum = sum.saturating_add(bytes);
    }

    /// Adds a call's bytes, as the kernel counts them in `rchar` and `wchar`.
    #[inline(always)]
    pub fn count(&mut self, begin: &Begin, end: Option<&End>) {
        if !matches!(begin.op, Op::Read | Op::Write) {
            return;
        }
        let bytes = match end {
            Some(End::Returned { outcome, .. }) => outcome.bytes.unwrap_or(0),
            _ => begin.requested.unwrap_or(u64::MAX),
        };
        match begin.call {
            call if call.has(Properties::COUNTED_BOTH_WAYS) => self.add(Self::new(bytes, bytes)),
            call if call.has(Properties::UNCOUNTED_BY_KERNEL) || call.layer().is_library() => {}
            Call::exit if begin.op == Op::Write => {
                self.flushed = self.flushed.saturating_add(bytes)
            }
            _ => self.count_transfer(begin.op, bytes),
        }
    }
}

/// What a thread learnt from the kernel.
#[derive(Clone, Serialize, Deserialize)]
enum Entry {
    /// As [`ProcessEvent::Loaded`].
    Loaded { ns: u64, thread: Bytes },
    /// As [`ProcessEvent::Counted`].
    Counted {
        ns: u64,
        thread: Bytes,
        process: Bytes,
        includes_children: bool,
        discounted_reads: u64,
    },
    /// As [`ProcessEvent::Bypassed`].
    Bypassed { path: Vec<u8>, moved: u64 },
}

/// The entries of a run, or of a stretch of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ByteAudit {
    /// By process and thread: what its calls moved, and what libc may have on its own account.
    explained: FxHashMap<(u32, u32), Bytes>,
    entries: Vec<(u32, u32, Entry)>,
    /// The kernel's count for the command and those that it reaped, as the launcher read it.
    pub written_by_command: u64,
    pub stretches: Stretches,
}

/// How one process's calls compare with the kernel's counts.
#[derive(Default)]
struct Balance {
    missed: Bytes,
    /// Whether all of its threads were judged, up to its end.
    is_whole: bool,
    /// What the kernel counted for it and the descendants that were reaped.
    written_below: u64,
    /// What the loader wrote, such as its warnings.
    written_by_loader: u64,
}

impl ByteAudit {
    pub fn explain(&mut self, (process, tid): (ProcessId, u32), bytes: Bytes) {
        self.explained
            .entry((process.0, tid))
            .or_default()
            .add(bytes);
    }

    /// Takes in a process event, if it concerns the kernel's counts.
    pub fn process_event(&mut self, author: (ProcessId, u32), ns: u64, event: &ProcessEvent) {
        let entry = match *event {
            ProcessEvent::DiscountedWrites(bytes) => {
                return self.explain(author, Bytes::new(0, bytes));
            }
            ProcessEvent::Loaded(counts) => Entry::Loaded {
                ns,
                thread: Bytes::new(counts.read, counts.written),
            },
            ProcessEvent::Counted(counts) => Entry::Counted {
                ns,
                thread: Bytes::new(counts.thread.read, counts.thread.written),
                process: Bytes::new(counts.process.read, counts.process.written),
                includes_children: counts.includes_children,
                discounted_reads: counts.discounted_reads,
            },
            ProcessEvent::Bypassed { path, moved } => Entry::Bypassed {
                path: path.to_vec(),
                moved,
            },
            _ => return,
        };
        self.entries.push((author.0.0, author.1, entry));
    }

    pub fn add(&mut self, other: Self) {
        for (author, bytes) in other.explained {
            self.explained.entry(author).or_default().add(bytes);
        }
        self.entries.extend(other.entries);
        self.stretches.add(other.stretches);
        self.written_by_command = self.written_by_command.max(other.written_by_command);
    }

    /// The `unseen` gaps, and the offsets that they put in doubt. The records are complete up to
    /// `complete_ns`, and only counts that were read by then are judged; with 0, none are.
    pub fn settle(
        &self,
        family: &Family,
        complete_ns: u64,
        tables: &mut Tables,
    ) -> (Vec<Gap>, Retractions) {
        let (mut gaps, mut retractions) = (Vec::new(), Retractions::default());
        let (balances, all) = self.balances(family, complete_ns);

        let (mut missed, mut culprits) = (Bytes::default(), BTreeSet::new());
        for (process, balance) in balances.iter().filter(|it| it.1.missed != Bytes::default()) {
            missed.add(balance.missed);
            culprits.insert(*process);
        }
        // An ancestor's count also covers processes that were killed, and threads that went
        // unjudged.
        let written = balances.values().map(|it| it.written_below);
        let written = written.fold(self.written_by_command, u64::max);
        let explained = (all.written.saturating_add(all.flushed)).saturating_add(missed.written);
        let rest = written.saturating_sub(explained);
        if rest > 0 && complete_ns > 0 && is_all_in_view(family) {
            missed.written = missed.written.saturating_add(rest);
            let unjudged = family
                .ids()
                .filter(|id| !balances.get(id).is_some_and(|it| it.is_whole));
            culprits.extend(unjudged);
        }
        if missed != Bytes::default() {
            let (read, written) = (
                counted(missed.read, "byte"),
                counted(missed.written, "byte"),
            );
            let size = match (missed.read, missed.written) {
                (0, _) => format!("{written} written"),
                (_, 0) => format!("at least {read} read"),
                _ => format!("{written} written and at least {read} read"),
            };
            let subject = family.describe(&culprits);
            let detail = format!(
                "{subject}: the kernel counted {size} by calls that were not seen, as from \
                 generated code or code that could not be rewritten; they are missing, and \
                 offsets that they may have moved are unknown; strace can see them"
            );
            gaps.push(Gap::new("unseen", detail));
            retractions
                .files
                .extend(culprits.iter().map(|process| (*process, None)));
        }

        gaps.extend(self.bypassed(family, tables, &mut retractions));
        gaps.extend(self.stretches.settle(&mut retractions));
        if !retractions.is_empty() {
            for (id, call) in tables.calls() {
                if matches!(call.op, Op::Read | Op::Write)
                    && !call.layer.is_library()
                    && call.has(Properties::USES_POSITION | Properties::MAY_USE_POSITION)
                {
                    retractions.calls.insert(id);
                }
            }
        }
        (gaps, retractions)
    }

    /// The balance of each process that has counts, and the explained bytes of the whole run.
    fn balances(&self, family: &Family, complete_ns: u64) -> (BTreeMap<ProcessId, Balance>, Bytes) {
        let (mut by_process, mut all) = (FxHashMap::<u32, Bytes>::default(), Bytes::default());
        for (&(process, _), bytes) in &self.explained {
            by_process.entry(process).or_default().add(*bytes);
            all.add(*bytes);
        }
        let mut readings = Vec::from_iter(self.entries.iter().filter_map(
            |(process, tid, entry)| match *entry {
                Entry::Loaded { ns, .. } | Entry::Counted { ns, .. } if ns <= complete_ns => {
                    Some((*process, ns, *tid, entry))
                }
                _ => None,
            },
        ));
        readings.sort_by_key(|&(process, ns, ..)| (process, ns));
        let balances = readings.chunk_by(|a, b| a.0 == b.0).filter_map(|readings| {
            let id = ProcessId(readings[0].0);
            let process = family.followed(id)?;
            let of_thread = |tid| {
                self.explained
                    .get(&(id.0, tid))
                    .copied()
                    .unwrap_or_default()
            };
            let of_process = by_process.get(&id.0).copied().unwrap_or_default();
            let readings = readings.iter().map(|&(_, _, tid, entry)| (tid, entry));
            Some((id, balance(process.pid, readings, of_process, of_thread)))
        });
        let balances: BTreeMap<_, _> = balances.collect();
        for balance in balances.values() {
            all.add(Bytes::new(0, balance.written_by_loader));
        }
        (balances, all)
    }

    /// The gap for descriptors that were not as the recorder remembered them.
    fn bypassed(
        &self,
        family: &Family,
        tables: &mut Tables,
        retractions: &mut Retractions,
    ) -> Option<Gap> {
        let (mut culprits, mut files) = (BTreeSet::new(), BTreeSet::new());
        for (process, _, entry) in &self.entries {
            let process = ProcessId(*process);
            let Entry::Bypassed { path, moved } = entry else {
                continue;
            };
            retractions.files.insert((process, Some(tables.path(path))));
            culprits.extend(family.followed(process).map(|_| process));
            let path = String::from_utf8_lossy(path);
            files.insert(match moved {
                0 => format!("{path} (closed or replaced)"),
                _ => format!("{path} (moved by {})", counted(*moved, "byte")),
            });
        }
        (!culprits.is_empty()).then(|| {
            let detail = format!(
                "{}: calls that were not seen changed the descriptors of {}; offsets there \
                 are unknown, and calls after a replacement are on the wrong file",
                family.describe(&culprits),
                some_of(&Vec::from_iter(files))
            );
            Gap::new("unseen", detail)
        })
    }
}

/// Judges a process by its last counts. `readings` are in time order, each with its thread.
fn balance<'a>(
    pid: u32,
    readings: impl Iterator<Item = (u32, &'a Entry)>,
    of_process: Bytes,
    of_thread: impl Fn(u32) -> Bytes,
) -> Balance {
    let mut balance = Balance::default();
    let (mut discounted, mut at_exec) = (UNANNOUNCED_READS, Bytes::default());
    let (mut last_tid, mut has_changed_tid) = (pid, false);
    for (tid, entry) in readings {
        match *entry {
            Entry::Loaded { thread, .. } => {
                discounted = discounted.saturating_add(thread.read.saturating_sub(at_exec.read));
                let written = thread.written.saturating_sub(at_exec.written);
                balance.written_by_loader = balance.written_by_loader.saturating_add(written);
                // A thread that calls `exec` takes the process's number, and keeps its own counts.
                has_changed_tid |= last_tid != pid;
                balance.is_whole = false;
            }
            Entry::Counted {
                thread,
                process,
                includes_children,
                discounted_reads,
                ..
            } => {
                (at_exec, last_tid) = (thread, tid);
                discounted = discounted.saturating_add(discounted_reads);
                let (kernel, explained) = match (includes_children, has_changed_tid) {
                    (false, _) => (process, of_process),
                    (true, false) => (thread, of_thread(tid)),
                    (true, true) => (thread, of_process),
                };
                let read = kernel
                    .read
                    .saturating_sub(explained.read.saturating_add(discounted));
                let written = explained.written.saturating_add(balance.written_by_loader);
                balance = Balance {
                    missed: Bytes::new(read, kernel.written.saturating_sub(written)),
                    is_whole: !includes_children,
                    written_below: process.written,
                    ..balance
                };
            }
            _ => {}
        }
    }
    balance
}

/// Whether nothing but a call can explain the writes of the run. A crash writes a message and a
/// core.
fn is_all_in_view(family: &Family) -> bool {
    use libc::{
        SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGQUIT, SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ,
    };
    let dumps_core = [
        SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGQUIT, SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ,
    ];
    family.ids().all(|id| {
        family
            .followed(id)
            .is_some_and(|process| match process.exit {
                Exit::Signal(signal) => !dumps_core.contains(&signal.into()),
                Exit::Unknown => false,
                Exit::Running | Exit::Code(_) => true,
            })
    })
}
