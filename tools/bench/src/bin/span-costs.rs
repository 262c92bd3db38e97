//! The workload of the `spans` suite: `span-costs TRACER THREADS SPANS [LOG]`.
//!
//! Each thread makes SPANS spans, in roots of a thousand. It prints the threads' own CPU time for
//! each span, which leaves out the sealer and fastrace's collector alike, and the CPU time of
//! all other threads. The tracer `clock` only reads the clock twice.

#![forbid(unsafe_code)]

use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, bail};
use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use fastrace::local::LocalSpan;
use rustix::time::{ClockId, clock_gettime};
use wakeline_sdk::{Session, span};

/// A root and the spans in it.
const SPANS_PER_ROOT: u64 = 1000;

static REPORTED: AtomicU64 = AtomicU64::new(0);

struct Counter;

impl Reporter for Counter {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        REPORTED.fetch_add(spans.len() as u64, Relaxed);
    }
}

fn wakeline_root() {
    let _root = span!("root");
    for step in 1..SPANS_PER_ROOT {
        let _span = span!("step");
        black_box(step);
    }
}

fn attributed_root() {
    let _root = span!("root");
    for step in 1..SPANS_PER_ROOT {
        let _span = span!("step", number = step);
        black_box(step);
    }
}

fn clock_root() {
    for step in 0..SPANS_PER_ROOT {
        black_box(wakeline_arch::cycles());
        black_box(step);
        black_box(wakeline_arch::cycles());
    }
}

/// Local spans are the cheapest that fastrace has.
fn fastrace_root() {
    let root = fastrace::Span::root("root", SpanContext::random());
    let _inside = root.set_local_parent();
    for step in 1..SPANS_PER_ROOT {
        let _span = LocalSpan::enter_with_local_parent("step");
        black_box(step);
    }
}

fn read_ns(clock: ClockId) -> u64 {
    let now = clock_gettime(clock);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [tracer, threads, spans, log @ ..] = arguments.as_slice() else {
        bail!("usage: span-costs wakeline|attributed|clock|fastrace THREADS SPANS [LOG]");
    };
    let (threads, spans): (usize, u64) = (threads.parse()?, spans.parse()?);
    // fastrace's clock calibrates itself before `main`, whichever tracer is measured.
    let earlier_ns = read_ns(ClockId::ProcessCPUTime);
    let session = log.first().map(Session::open).transpose()?;
    let root = match tracer.as_str() {
        "wakeline" => wakeline_root,
        "attributed" => attributed_root,
        "clock" => clock_root,
        "fastrace" => {
            fastrace::set_reporter(Counter, Config::default());
            fastrace_root
        }
        other => bail!("{other} is no tracer"),
    };

    let (start, cpu_ns) = (Barrier::new(threads), AtomicU64::new(0));
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                start.wait();
                let before = read_ns(ClockId::ThreadCPUTime);
                (0..spans / SPANS_PER_ROOT).for_each(|_| root());
                cpu_ns.fetch_add(read_ns(ClockId::ThreadCPUTime) - before, Relaxed);
            });
        }
    });
    fastrace::flush();
    session.map(Session::close).transpose()?;
    let (own_ns, all_ns) = (cpu_ns.into_inner(), read_ns(ClockId::ProcessCPUTime));
    let [span_ns, other_ns] = [own_ns, all_ns - earlier_ns - own_ns]
        .map(|ns| ns as f64 / (threads as u64 * spans) as f64);
    let reported = REPORTED.load(Relaxed);
    println!(r#"{{"span_ns": {span_ns}, "other_ns": {other_ns}, "reported": {reported}}}"#);
    Ok(())
}
