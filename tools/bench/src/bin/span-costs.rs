//! The workload of the `spans` suite: `span-costs wakeline|fastrace THREADS SPANS [LOG]`.
//!
//! Each thread makes SPANS spans, in roots of a thousand. It prints the threads' own CPU time for
//! each span, which leaves out the sealer and fastrace's collector alike.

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

/// Local spans are the cheapest that fastrace has.
fn fastrace_root() {
    let root = fastrace::Span::root("root", SpanContext::random());
    let _inside = root.set_local_parent();
    for step in 1..SPANS_PER_ROOT {
        let _span = LocalSpan::enter_with_local_parent("step");
        black_box(step);
    }
}

fn thread_cpu_ns() -> u64 {
    let now = clock_gettime(ClockId::ThreadCPUTime);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [tracer, threads, spans, log @ ..] = arguments.as_slice() else {
        bail!("usage: span-costs wakeline|fastrace THREADS SPANS [LOG]");
    };
    let (threads, spans): (usize, u64) = (threads.parse()?, spans.parse()?);
    let session = log.first().map(Session::open).transpose()?;
    let root = match tracer.as_str() {
        "wakeline" => wakeline_root,
        "fastrace" => {
            fastrace::set_reporter(Counter, Config::default());
            fastrace_root
        }
        other => bail!("{other} is neither wakeline nor fastrace"),
    };

    let (start, cpu_ns) = (Barrier::new(threads), AtomicU64::new(0));
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                start.wait();
                let before = thread_cpu_ns();
                (0..spans / SPANS_PER_ROOT).for_each(|_| root());
                cpu_ns.fetch_add(thread_cpu_ns() - before, Relaxed);
            });
        }
    });
    fastrace::flush();
    session.map(Session::close).transpose()?;
    let span_ns = cpu_ns.into_inner() as f64 / (threads as u64 * spans) as f64;
    let reported = REPORTED.load(Relaxed);
    println!(r#"{{"span_ns": {span_ns}, "reported": {reported}}}"#);
    Ok(())
}
