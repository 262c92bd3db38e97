//! What a capture adds to a call, in nanoseconds: `cargo bench -p wakeline-unwind`.
//!
//! Batches with and without the capture alternate, and the median of their differences is shown.

#[path = "../tests/support/library.rs"]
mod library;

use std::ffi::c_void;
use std::hint::black_box;
use std::time::Instant;

use library::{Entry, Probe};
use wakeline_unwind::{Registers, StackCache};

const DEPTH: usize = 16;
const BATCH: usize = 1000;
const ROUNDS: usize = 501;

#[derive(Default)]
struct State {
    cache: StackCache,
    depth: usize,
}

extern "C" fn nothing(data: *mut c_void) {
    black_box(data);
}

extern "C" fn capture(data: *mut c_void) {
    let registers = Registers::here();
    // SAFETY: `data` is a `State`, and this frame outlives the capture.
    unsafe {
        let state = &mut *data.cast::<State>();
        state.depth = state
            .cache
            .capture(&registers)
            .map_or(0, |stack| stack.frames().len());
    }
}

extern "C" fn backtrace(_: *mut c_void) {
    let mut frames = [std::ptr::null_mut(); 2 * DEPTH];
    // SAFETY: the buffer has that length.
    black_box(unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) });
}

struct Bench {
    entry: Entry,
    state: State,
}

impl Bench {
    #[inline(never)]
    fn nanoseconds_each(&mut self, probe: Probe, paths: &[i64]) -> f64 {
        let start = Instant::now();
        for &path in paths {
            (self.entry)(probe, (&raw mut self.state).cast(), path);
        }
        start.elapsed().as_nanos() as f64 / paths.len() as f64
    }

    fn report(&mut self, name: &str, probe: Probe, paths: &[i64], forget: bool) {
        self.state.cache.reset();
        let walks = self.state.cache.walks();
        let mut added = Vec::new();
        for _ in 0..black_box(ROUNDS) {
            if forget {
                self.state.cache.reset();
            }
            added.push(self.nanoseconds_each(probe, paths) - self.nanoseconds_each(nothing, paths));
        }
        added.sort_by(f64::total_cmp);
        let walks = self.state.cache.walks() - walks;
        println!(
            "{name:<40} {:>8.1} ns  {} frames, {walks} walks",
            added[ROUNDS / 2],
            self.state.depth
        );
    }
}

/// A batch of paths of `levels` frames, of which the innermost vary as the digits of a counter.
fn paths(levels: usize, radix: usize, distinct: usize) -> Vec<i64> {
    let path = |mut number: usize| {
        (0..levels).fold(0, |path, _| {
            let digit = number % radix;
            number /= radix;
            path << 4 | (1 + digit) as i64
        })
    };
    (0..BATCH).map(|call| path(call % distinct)).collect()
}

/// On a thread of its own, which has fewer frames of the runtime than the main one.
extern "C" fn measure(_: *mut c_void) -> *mut c_void {
    let entry = library::build("benches/paths.c", &[])
        .load()
        .entry(c"enter");
    let mut bench = Bench {
        entry,
        state: State::default(),
    };
    bench.nanoseconds_each(capture, &[0]);
    // `report` adds a frame.
    let levels = DEPTH - bench.state.depth - 1;
    bench.report("hit", capture, &paths(levels, 10, 1), false);
    bench.report(
        "1,000 in rotation, 10 ways at 3 levels",
        capture,
        &paths(levels, 10, BATCH),
        false,
    );
    bench.report(
        "1,000 in rotation, 2 ways at 10 levels",
        capture,
        &paths(10, 2, BATCH),
        false,
    );
    bench.report(
        "miss, rules known",
        capture,
        &paths(levels, 10, BATCH),
        true,
    );
    bench.report(
        "first walk, no rules known",
        capture,
        &paths(levels, 10, 1)[..1],
        true,
    );
    bench.report("glibc backtrace", backtrace, &paths(levels, 10, 1), false);
    std::ptr::null_mut()
}

fn main() {
    wakeline_unwind::init();
    let mut thread = 0;
    // SAFETY: the thread takes no data and is joined.
    unsafe {
        let none = std::ptr::null_mut();
        assert_eq!(
            libc::pthread_create(&mut thread, std::ptr::null(), measure, none),
            0
        );
        libc::pthread_join(thread, std::ptr::null_mut());
    }
}
