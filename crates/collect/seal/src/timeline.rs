//! Turning the recorder's ticks into nanoseconds since the start of the run.

use std::sync::Arc;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use wakeline_spool_format::Clock;

/// The cycle counter is only trusted where the kernel trusts it too.
pub fn best_clock() -> Clock {
    let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    match std::fs::read_to_string(source).as_deref().map(str::trim) {
        Ok(wakeline_arch::CYCLES_SOURCE) => Clock::Cycles,
        _ => Clock::Monotonic,
    }
}

fn nanoseconds(clock: ClockId) -> u64 {
    let now = clock_gettime(clock);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// The wall-clock time since the Unix epoch.
pub fn unix_ns() -> u64 {
    nanoseconds(ClockId::Realtime)
}

/// How far the wall clock may be from true time, if a time service is keeping it.
pub fn wall_error_ns() -> Option<u64> {
    // SAFETY: zero bytes are a valid `timex`, and with no mode bits the call only fills it in.
    let (state, clock) = unsafe {
        let mut clock: libc::timex = std::mem::zeroed();
        (libc::adjtimex(&mut clock), clock)
    };
    (0..libc::TIME_ERROR)
        .contains(&state)
        .then(|| clock.maxerror as u64 * 1000)
}

/// One moment on both the recorder's clock and the monotonic one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Anchor {
    pub ticks: u64,
    monotonic_ns: u64,
}

impl Anchor {
    pub fn now(clock: Clock) -> Self {
        let ticks = || match clock {
            Clock::Cycles => wakeline_arch::cycles(),
            Clock::Monotonic => nanoseconds(ClockId::Monotonic),
        };
        // The tightest of a few tries, in case one was interrupted.
        let tries = [(); 4].map(|()| (ticks(), nanoseconds(ClockId::Monotonic), ticks()));
        let spread = |(before, _, after): &(u64, u64, u64)| after.wrapping_sub(*before);
        let best = tries.into_iter().min_by_key(spread).unwrap_or(tries[0]);
        Self {
            ticks: match clock {
                Clock::Cycles => best.0 + spread(&best) / 2,
                Clock::Monotonic => best.1,
            },
            monotonic_ns: best.1,
        }
    }

    /// The time between two anchors.
    pub fn ns_since(self, earlier: Self) -> u64 {
        self.monotonic_ns.saturating_sub(earlier.monotonic_ns)
    }

    /// Nanoseconds a tick between two anchors.
    pub fn rate_since(self, earlier: Self) -> f64 {
        let ticks = self.ticks.saturating_sub(earlier.ticks).max(1);
        self.ns_since(earlier) as f64 / ticks as f64
    }
}

/// The stretch between two anchors.
#[derive(Clone, Copy, Default)]
struct Piece {
    first_tick: u64,
    ticks: u64,
    first_ns: u64,
    /// Nanoseconds a tick, with [`RATE_BITS`] bits after the point.
    rate: u64,
}

/// Enough to be exact to a nanosecond over a day.
const RATE_BITS: u32 = 48;

/// Interpolates between anchors, so that a tick has the same time whenever it is sealed.
#[derive(Clone)]
pub struct Timeline {
    /// Never empty; increasing on both clocks.
    anchors: Arc<Vec<Anchor>>,
    /// The rate after the last anchor.
    tick_ns: f64,
    last_used: Piece,
}

impl Timeline {
    pub fn new(origin: Anchor, tick_ns: f64) -> Self {
        Self {
            anchors: Arc::new(vec![origin]),
            tick_ns,
            last_used: Piece::default(),
        }
    }

    /// Ignores an anchor that is not later than the last.
    pub fn add(&mut self, anchor: Anchor) {
        let last = self.anchors[self.anchors.len() - 1];
        if anchor.ticks > last.ticks && anchor.monotonic_ns > last.monotonic_ns {
            Arc::make_mut(&mut self.anchors).push(anchor);
            self.last_used = Piece::default();
        }
    }

    /// The time of the last anchor.
    pub fn latest_ns(&self) -> u64 {
        self.anchors[self.anchors.len() - 1].monotonic_ns - self.anchors[0].monotonic_ns
    }

    #[inline(always)]
    pub fn ns(&mut self, ticks: u64) -> u64 {
        if ticks.wrapping_sub(self.last_used.first_tick) >= self.last_used.ticks {
            self.last_used = self.piece_at(ticks);
        }
        let piece = &self.last_used;
        let since = u128::from(ticks.saturating_sub(piece.first_tick)) * u128::from(piece.rate);
        piece.first_ns.saturating_add((since >> RATE_BITS) as u64)
    }

    #[cold]
    fn piece_at(&self, ticks: u64) -> Piece {
        let next = self
            .anchors
            .partition_point(|anchor| anchor.ticks <= ticks)
            .max(1);
        let (first, next) = (self.anchors[next - 1], self.anchors.get(next));
        let tick_ns = next.map_or(self.tick_ns, |next| next.rate_since(first));
        Piece {
            first_tick: first.ticks,
            ticks: next.map_or(u64::MAX, |next| next.ticks) - first.ticks,
            first_ns: first.monotonic_ns - self.anchors[0].monotonic_ns,
            rate: (tick_ns * (1_u64 << RATE_BITS) as f64) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_follow_the_anchors_and_then_the_rate() {
        let at = |ticks, monotonic_ns| Anchor {
            ticks,
            monotonic_ns,
        };
        let mut timeline = Timeline::new(at(1000, 5000), 2.0);
        timeline.add(at(2000, 5500));
        timeline.add(at(1500, 9000));
        timeline.add(at(3000, 6500));
        let times = [2500, 0, 1000, 1500, 3000, 3100].map(|ticks| timeline.ns(ticks));
        assert_eq!(times, [1000, 0, 0, 250, 1500, 1700]);
    }
}
