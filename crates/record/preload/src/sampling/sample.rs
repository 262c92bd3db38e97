//! What a sample says: how long the thread has run since the last one, where it is, and whether that
//! is in a page fault on a mapped file.

use core::cell::Cell;
use core::mem::MaybeUninit;

use wakeline_recorder::samples::{self, Site};
use wakeline_recorder::{FileName, clock, has_parent_call, mappings, note, sys};
use wakeline_spool_format::{ProcessEvent, Sample, SampleKind};
use wakeline_unwind::page_size;

use super::timers::{self, Timer};
use crate::arch::{Fault, Interrupted};
use crate::files;

/// The kernel looks at the timer once a tick, so where that is 4 ms or more this is one tick.
const SHORTEST_PERIOD_NS: u64 = 3_000_000;
const LONGEST_PERIOD_NS: u64 = 1_000_000_000;
/// A thread gets about this many samples for each factor of e in its time on a core.
const SAMPLES_PER_AGE: u64 = 512;
/// A thread whose stacks are deep gets fewer samples, so that they take this part of its time at most.
const COST_DIVISOR: u64 = 200;

/// Major faults wait for this many samples that one of them may say where they are.
const MOST_MISSES: u32 = 8;

/// A thread that ends sooner after its last sample is not worth a record.
const LEAST_TAIL_NS: u64 = 200_000;

/// What the kernel has counted for a thread.
#[derive(Clone, Copy, Default)]
struct Usage {
    ticks: u64,
    cpu_ns: u64,
    /// These two are whole ticks, charged to whatever each interrupted.
    ticked_ns: u64,
    ticked_user_ns: u64,
    minor_faults: u64,
    major_faults: u64,
}

/// The major faults that no sample has stood for yet.
#[derive(Clone, Copy, Default)]
struct Unplaced {
    faults: u64,
    since_ticks: u64,
    until_ticks: u64,
    misses: u32,
}

/// Zero bytes are a thread that has not run.
struct Sampled {
    last: Cell<Usage>,
    last_cost_ns: Cell<u64>,
    period_ns: Cell<u64>,
    unplaced: Cell<Unplaced>,
    /// Where the latest sample in a fault on a file was, and when.
    last_fault: Cell<(Site, u64)>,
    has_faulted: Cell<bool>,
    is_in_handler: Cell<bool>,
}

wakeline_recorder::zeroed_thread_local! {
    fn thread() -> Sampled = unsafe "wakeline_sampled"
}

pub fn is_in_handler() -> bool {
    thread().is_in_handler.get()
}

/// Whether the thread has been seen to wait for the pages of a mapped file.
#[inline(always)]
pub fn has_faulted() -> bool {
    thread().has_faulted.get()
}

/// One of the calling thread's CPU clocks: 0 counts ticks, 1 those in user mode, and 2 is exact.
fn cpu_clock(which: isize) -> u64 {
    const OF_THIS_THREAD: isize = !0 << 3 | 4;
    let mut time = [0u64; 2];
    let arguments = [(OF_THIS_THREAD | which) as usize, &raw mut time as usize];
    // SAFETY: a `timespec` is two such numbers.
    let _ = unsafe { sys::call(libc::SYS_clock_gettime, arguments) };
    time[0] * 1_000_000_000 + time[1]
}

impl Usage {
    fn now() -> Self {
        let mut usage = MaybeUninit::<libc::rusage>::zeroed();
        let arguments = [libc::RUSAGE_THREAD as usize, usage.as_mut_ptr() as usize];
        // SAFETY: the pointer is valid, and so are zero bytes if the call fails.
        let usage = unsafe {
            let _ = sys::call(libc::SYS_getrusage, arguments);
            usage.assume_init_ref()
        };
        Self {
            ticks: clock::ticks(),
            cpu_ns: cpu_clock(2),
            ticked_user_ns: cpu_clock(1),
            ticked_ns: cpu_clock(0),
            minor_faults: usage.ru_minflt as u64,
            major_faults: usage.ru_majflt as u64,
        }
    }

    /// What has been added since `earlier`, with the time of that.
    fn since(self, earlier: Self) -> Self {
        Self {
            ticks: earlier.ticks,
            cpu_ns: self.cpu_ns.saturating_sub(earlier.cpu_ns),
            ticked_ns: self.ticked_ns.saturating_sub(earlier.ticked_ns),
            ticked_user_ns: self.ticked_user_ns.saturating_sub(earlier.ticked_user_ns),
            minor_faults: self.minor_faults.saturating_sub(earlier.minor_faults),
            major_faults: self.major_faults.saturating_sub(earlier.major_faults),
        }
    }

    /// The file that a sample after this stretch is faulting on, and the time that stands for that.
    fn faulting(&self, fault: Fault) -> Option<(FileName<'static>, u64)> {
        let system_ns = self.ticked_ns.saturating_sub(self.ticked_user_ns);
        if system_ns == 0 || self.minor_faults + self.major_faults == 0 {
            return None;
        }
        // The heap gives no major faults, so with those it can be either side of a copy.
        let other = || fault.other_address.filter(|_| self.major_faults > 0);
        let file = files::mapped_at(fault.address).or_else(|| files::mapped_at(other()?))?;
        let in_kernel = (self.cpu_ns as f64 * system_ns as f64 / self.ticked_ns as f64) as u64;
        Some((
            FileName::Shared(file),
            if fault.is_certain {
                self.cpu_ns
            } else {
                in_kernel
            },
        ))
    }
}

/// Starts counting for the calling thread, which `is_new` unless it has run another program.
pub fn begin(is_new: bool) {
    let thread = thread();
    thread.last.set(match is_new {
        true => Usage {
            ticks: clock::ticks(),
            ..Usage::default()
        },
        false => Usage::now(),
    });
    thread.unplaced.take();
    thread.period_ns.set(SHORTEST_PERIOD_NS);
}

/// How long the calling thread is to run before its next sample.
pub fn period_ns() -> u64 {
    thread().period_ns.get()
}

/// Takes a sample and sets the timer for the next. Signals must be blocked.
pub fn take(timer: &Timer, interrupted: Interrupted) {
    if !timers::is_on() || !wakeline_recorder::active() {
        return;
    }
    let (thread, now) = (thread(), Usage::now());
    thread.is_in_handler.set(true);
    // If the spool has no room, the next sample stands for this one's time too.
    if thread.record(now, &interrupted).is_some() {
        thread.last.set(now);
    }
    thread.is_in_handler.set(false);

    // One costly sample has only met new code.
    let cost_ns = cpu_clock(2).saturating_sub(now.cpu_ns);
    let cost_ns = cost_ns.min(thread.last_cost_ns.replace(cost_ns));
    let period_ns = (now.cpu_ns / SAMPLES_PER_AGE).max(cost_ns * COST_DIVISOR);
    (thread.period_ns).set(period_ns.clamp(SHORTEST_PERIOD_NS, LONGEST_PERIOD_NS));
    timer.set(thread.period_ns.get());
}

/// Accounts for the calling thread's time since its last sample, before it ends.
#[inline(never)]
pub(super) fn finish_thread() {
    let thread = thread();
    if thread.period_ns.get() == 0 || !timers::are_ours() {
        return;
    }
    sys::without_signals(|| {
        if cpu_clock(2).saturating_sub(thread.last.get().cpu_ns) < LEAST_TAIL_NS
            && thread.unplaced.get().faults == 0
        {
            return;
        }
        let now = Usage::now();
        let stretch = now.since(thread.last.replace(now));
        thread.record_unplaced(thread.unplaced.take().with(&stretch, now.ticks));
        // The timer was unset, or its signal went to another handler. A tick is 10 ms at most.
        if stretch.cpu_ns > 2 * thread.period_ns.get() + 100_000_000 {
            return timers::note_lack();
        }
        let tail = Sample::new(SampleKind::Running, stretch.ticks, stretch.cpu_ns);
        note(&ProcessEvent::Sampled(tail));
    });
}

/// The same, before the process ends or runs another program.
#[inline(never)]
pub fn finish() {
    finish_thread();
    if timers::are_ours() && timers::is_another_unset() {
        timers::note_lack();
    }
}

impl Unplaced {
    fn with(mut self, stretch: &Usage, until_ticks: u64) -> Self {
        if self.faults == 0 {
            (self.since_ticks, self.misses) = (stretch.ticks, 0);
        }
        if stretch.major_faults > 0 {
            self.until_ticks = until_ticks;
        }
        self.faults += stretch.major_faults;
        self.misses += 1;
        self
    }

    fn sample(&self, cpu_ns: u64, minor_faults: u64) -> Sample {
        Sample {
            faulted_bytes: (self.faults + minor_faults) * page_size() as u64,
            ..Sample::new(SampleKind::Faulting, self.since_ticks, cpu_ns)
        }
    }
}

impl Sampled {
    fn record(&self, now: Usage, interrupted: &Interrupted) -> Option<()> {
        let stretch = now.since(self.last.get());
        let mut unplaced = self.unplaced.get().with(&stretch, now.ticks);
        let running = |kind, cpu_ns| Sample::new(kind, stretch.ticks, cpu_ns);
        if mappings::own_image().contains(&interrupted.ip())
            || has_parent_call()
            || samples::is_in_call()
        {
            samples::record_at(
                Site::NONE,
                now.ticks,
                running(SampleKind::InCall, stretch.cpu_ns),
            )?;
        } else if let Some((file, cpu_ns)) = interrupted.fault().and_then(|it| stretch.faulting(it))
        {
            let faulting = unplaced.sample(cpu_ns, stretch.minor_faults);
            let site = samples::record_here(interrupted.ip(), Some(file), now.ticks, faulting)?;
            if cpu_ns < stretch.cpu_ns {
                let rest = running(SampleKind::Running, stretch.cpu_ns - cpu_ns);
                samples::record_at(site, now.ticks, rest);
            }
            self.last_fault.set((site, now.ticks));
            self.has_faulted.update(|had| had || unplaced.faults > 0);
            unplaced = Unplaced::default();
        } else {
            samples::record_here(
                interrupted.ip(),
                None,
                now.ticks,
                running(SampleKind::Running, stretch.cpu_ns),
            )?;
        }
        if unplaced.misses >= MOST_MISSES {
            self.record_unplaced(core::mem::take(&mut unplaced));
        }
        self.unplaced.set(unplaced);
        Some(())
    }

    /// Faults that went on from a sample's are taken to be more of the same.
    fn record_unplaced(&self, unplaced: Unplaced) {
        if unplaced.faults > 0 {
            let site = match self.last_fault.get() {
                (site, ticks) if ticks == unplaced.since_ticks => site,
                _ => Site::NONE,
            };
            samples::record_at(site, unplaced.until_ticks, unplaced.sample(0, 0));
        }
    }
}
