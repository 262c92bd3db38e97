//! One thread's own time by cause, from three views that are each partial.
//!
//! Recorded calls are exact. The scheduler's sums are exact too, but are read less often than the
//! intervals pass, and samples are few. So those two only say, for a window of intervals, how the
//! time outside recorded calls is to be divided.

use wakeline_model::{Doing, StackId};

use super::split::{Cause, Shares};
use super::table::{
    BLOCKED, LIBRARY_CALLS, OBJECT_CALLS, READY, SAMPLES_OUTSIDE, Seen, WAITS, share,
};

/// A thread's time in one interval.
#[derive(Clone, Copy, Default)]
pub(super) struct Stretch {
    pub start_ns: u64,
    /// All but the four kinds below, whose cause depends on what others did meanwhile.
    pub own: Shares,
    /// Waiting for threads or children.
    pub waiting: f64,
    /// The same, but for the network if there are none.
    pub waiting_locally: f64,
    /// Communicating with other ranks.
    pub in_mpi: f64,
    /// In a collective file call, outside the calls that it makes.
    pub in_collective: f64,
    /// The stack that waited longest.
    pub waiting_at: Option<StackId>,
    /// The share of its file calls' time in which it did not wait for a core; `None` without calls.
    pub call_share: Option<f64>,
    /// The same of its recorded waits.
    pub wait_share: f64,
    /// Outside recorded calls.
    pub outside: f64,
}

/// How a window's time is divided. Each is a share of the time named.
pub(super) struct Division {
    /// Of the time outside recorded calls.
    pub on_core: f64,
    runnable: f64,
    pub faulting: f64,
    blocked: f64,
    /// Of calls, and of waits: the time spent waiting for a core.
    pub runnable_in_calls: f64,
    pub runnable_in_waits: f64,
}

impl Division {
    /// `debt` is blocked time that earlier windows claimed through the noise of their samples.
    pub fn of(window: &[Seen], debt: &mut f64) -> Self {
        let total = |part: &dyn Fn(&Seen) -> f64| window.iter().map(part).sum::<f64>();
        let sum = |kinds: &[Doing]| total(&|seen| seen.sums.of(kinds));
        let (outside, recorded, waits) =
            (total(&Seen::outside), total(&Seen::recorded), sum(WAITS));
        let (ready, blocked, runnable) = (sum(READY), sum(BLOCKED), sum(&[Doing::Runnable]));

        let (least, most) = ((blocked - recorded).max(0.0), blocked.min(outside));
        let samples = sum(SAMPLES_OUTSIDE) + sum(&[Doing::RunningInCall]);
        let estimate = match samples > 0.0 {
            true => {
                let observed = share(ready + blocked, outside + recorded);
                outside * observed - ready * share(sum(SAMPLES_OUTSIDE), samples) - *debt
            }
            false => least,
        };
        let blocked_outside = estimate.max(least).min(most);
        *debt = (blocked_outside - estimate).clamp(0.0, blocked);

        // A thread waits for a core in proportion to its use of one, and also when a wait ends.
        let (crowding, ready_outside) = (share(runnable, ready), outside - blocked_outside);
        let unsampled = (ready_outside - sum(SAMPLES_OUTSIDE)).max(0.0);
        let runnable_outside = (ready_outside * crowding).min(runnable).min(unsampled);
        let (calls, runnable_inside) = (recorded - waits, runnable - runnable_outside);
        let in_calls = (calls * crowding)
            .max(runnable_inside - waits)
            .min(runnable_inside);
        let faulting = blocked_outside.min(sum(&[Doing::BlockedFaulting]));
        Self {
            on_core: share(ready_outside - runnable_outside, outside),
            runnable: share(runnable_outside, outside),
            faulting: share(faulting, outside),
            blocked: share(blocked_outside - faulting, outside),
            runnable_in_calls: share(in_calls, calls),
            runnable_in_waits: share(runnable_inside - in_calls, waits),
        }
    }

    /// `mix` gives the shares of the time on a core that were in faults, libraries and MPI.
    pub fn apply(&self, seen: &Seen, [faults, libraries, mpi]: [f64; 3]) -> Stretch {
        let (sums, outside, library) = (&seen.sums, seen.outside(), seen.library());
        let (in_call, in_wait) = (1.0 - self.runnable_in_calls, 1.0 - self.runnable_in_waits);
        let above = seen.above_mpiio();
        let collective = above
            * share(sums.one(Doing::CollectiveObjectCall), sums.of(OBJECT_CALLS))
            + (library - above) * share(sums.one(Doing::CollectiveCall), sums.of(LIBRARY_CALLS));
        let on_core = outside * self.on_core;
        let mut own = Shares::default();
        own[Cause::FileCalls] = sums.calls() * in_call;
        own[Cause::PageFaults] = outside * self.faulting + on_core * faults;
        own[Cause::IoLibraries] = (library - collective) * in_call + on_core * libraries;
        own[Cause::Network] = sums.one(Doing::WaitingRemotely) * in_wait;
        own[Cause::Runnable] = outside * self.runnable
            + (sums.calls() + library) * self.runnable_in_calls
            + sums.of(WAITS) * self.runnable_in_waits;
        own[Cause::Compute] = on_core * (1.0 - faults - libraries - mpi).max(0.0);
        own[Cause::OtherWaits] = sums.one(Doing::Sleeping) * in_wait;
        let waits = [Doing::Waiting, Doing::WaitingLocally];
        let waits = seen
            .details
            .iter()
            .filter(|(it, _)| waits.contains(&it.doing));
        Stretch {
            start_ns: seen.start_ns,
            own,
            waiting: sums.one(Doing::Waiting) * in_wait + outside * self.blocked,
            waiting_locally: sums.one(Doing::WaitingLocally) * in_wait,
            in_mpi: on_core * mpi,
            in_collective: collective * in_call,
            waiting_at: waits
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .and_then(|(it, _)| it.stack),
            call_share: (sums.calls() + sums.in_libraries() > 0.0).then_some(in_call),
            wait_share: in_wait,
            outside,
        }
    }
}
