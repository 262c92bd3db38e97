//! What a rank that waits in MPI is waiting for.
//!
//! Only differences among ranks make them wait. So a rank's time in MPI is put down to I/O as far
//! as another rank spent longer in I/O, and its time in a collective file call to a latecomer as far
//! as another spent less in it.

use rustc_hash::FxHashMap;

use super::division::Stretch;
use super::split::Cause;
use super::thread::Thread;

/// Sums over the ranks' main threads, in one interval.
#[derive(Clone, Copy)]
struct Interval {
    ranks: f64,
    io: f64,
    most_io: f64,
    in_mpi: f64,
    least_in_collective: f64,
    /// The I/O of the ranks that were mostly outside collective calls, and the most of any.
    apart: f64,
    most_apart: f64,
    in_collective: f64,
}

/// By the start of the interval.
#[derive(Default)]
pub(super) struct Peers(FxHashMap<u64, Interval>);

fn io_of(stretch: &Stretch) -> f64 {
    stretch.own.io() + stretch.in_collective
}

/// Its I/O, unless most of that was in collective calls.
fn apart(stretch: &Stretch) -> f64 {
    let io = stretch.own.io();
    if stretch.in_collective * 10.0 < io {
        io
    } else {
        0.0
    }
}

impl Peers {
    fn put(&mut self, start_ns: u64, more: Interval) {
        let merge = |known: &mut Interval| {
            known.ranks += more.ranks;
            known.io += more.io;
            known.most_io = known.most_io.max(more.most_io);
            known.apart += more.apart;
            known.most_apart = known.most_apart.max(more.most_apart);
            known.in_collective += more.in_collective;
            known.in_mpi += more.in_mpi;
            known.least_in_collective = known.least_in_collective.min(more.least_in_collective);
        };
        self.0.entry(start_ns).and_modify(merge).or_insert(more);
    }

    /// Takes in a rank's main thread.
    pub fn add(&mut self, thread: &Thread) {
        let takes_part = thread.stretches.iter().any(|it| it.in_collective > 0.0);
        for stretch in &thread.stretches {
            let more = Interval {
                ranks: 1.0,
                io: io_of(stretch),
                most_io: io_of(stretch),
                apart: apart(stretch),
                most_apart: apart(stretch),
                in_collective: stretch.in_collective,
                in_mpi: stretch.in_mpi,
                least_in_collective: match takes_part {
                    true => stretch.in_collective + stretch.own[Cause::FileCalls],
                    false => f64::INFINITY,
                },
            };
            self.put(stretch.start_ns, more);
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        (other.0.into_iter()).for_each(|(start_ns, more)| self.put(start_ns, more));
        self
    }

    /// Gives a stretch's time in MPI its causes. Returns how many times over the job waited for a
    /// nanosecond of I/O in that interval, since the ranks that did none waited too.
    pub fn settle(&self, stretch: &mut Stretch) -> f64 {
        let (mut for_io, mut for_latecomer, mut factor) = (0.0, 0.0, 1.0);
        if let Some(all) = self.0.get(&stretch.start_ns) {
            for_io = (all.most_io - io_of(stretch)).clamp(0.0, stretch.in_mpi);
            let in_call = stretch.in_collective + stretch.own[Cause::FileCalls];
            for_latecomer = (in_call - all.least_in_collective).clamp(0.0, stretch.in_collective);
            let (io, most, waiting) = match apart(stretch) > 0.0 {
                true => (all.apart, all.most_apart, all.in_mpi + all.in_collective),
                false => (all.io, all.most_io, all.in_mpi),
            };
            factor = ((io + waiting).min(all.ranks * most) / io).max(1.0);
        }
        stretch.own[Cause::Peers] += for_io + for_latecomer;
        stretch.own[Cause::Compute] += stretch.in_mpi - for_io;
        stretch.own[Cause::IoLibraries] += stretch.in_collective - for_latecomer;
        factor
    }
}
