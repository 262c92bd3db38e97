//! Spans as the logger and the counters see them, with or without a recorder.
//!
//! This is the slow path, taken only while one of them is on. It keeps a stack of its own for each
//! thread, and marks its tokens so that their ends come back here.

use std::cell::RefCell;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use wakeline_recorder::table::{self, MAX_ATTRIBUTES};

use crate::counters::readings;
use crate::logger::{self, EndedSpan};
use crate::{Name, Value, mode};

/// The bit of a token that says it is on this module's stack.
pub(crate) const OBSERVED: u64 = 1 << 63;

/// The tokens of spans that no recorder knows of count up from here. Its bits are those of a span that was dropped.
const FIRST_UNRECORDED: u64 = 1 << wakeline_spool_format::SPAN_ID_BITS;

/// Differs in the child of a fork, which must not report its parent's spans as its own.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// A span that has begun.
#[derive(Debug)]
pub(crate) struct Opened {
    pub name: String,
    pub depth: u32,
    pub round: Option<u64>,
    pub attributes: Vec<(String, String)>,
    /// `None` if markers were off when it began.
    start_ns: Option<u64>,
    forks: u32,
}

pub(crate) struct Frame {
    pub link: table::Link,
    /// `None` where the thread only visits the span.
    opened: Option<Opened>,
    /// Whether it was entered before a fork.
    is_inherited: bool,
}

#[derive(Default)]
struct Stack {
    frames: Vec<Frame>,
    forks: u32,
}

thread_local! {
    static STACK: RefCell<Stack> = RefCell::default();
}

/// Gives `None` while the thread is being torn down.
fn with_frames<T>(work: impl FnOnce(&mut Vec<Frame>) -> Option<T>) -> Option<T> {
    let worked = STACK.try_with(|stack| {
        let Stack { frames, forks } = &mut *stack.try_borrow_mut().ok()?;
        if std::mem::replace(forks, fork_count()) != *forks {
            // The child may still end them, which is no error.
            (frames.iter_mut()).for_each(|frame| frame.is_inherited = true);
        }
        work(frames)
    });
    worked.ok().flatten()
}

fn fork_count() -> u32 {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    if !WATCHING.load(Relaxed) && !WATCHING.swap(true, Relaxed) {
        // SAFETY: glibc removes the handler if its library is unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    FORKS.load(Relaxed)
}

/// A thread has begun a span and entered it.
fn span_began(span: &Opened, token: u64) {
    readings::span_began(&span.name, token | OBSERVED);
}

/// The thread is about to end that span.
fn span_ending(span: &Opened, token: u64) {
    readings::span_ending(&span.name, token | OBSERVED);
    span.write_marker_now();
}

impl Opened {
    pub fn new(name: Name, link: table::Link) -> Self {
        Self {
            name: name.as_str().to_owned(),
            depth: link.inner_depth.saturating_sub(1),
            round: link.round(),
            attributes: Vec::new(),
            forks: fork_count(),
            start_ns: (mode::get() & mode::MARKERS != 0).then(logger::monotonic_ns),
        }
    }

    pub fn set(&mut self, key: Name, value: Value) {
        if self.attributes.len() < MAX_ATTRIBUTES as usize {
            (self.attributes).push((key.as_str().to_owned(), value.to_string()));
        }
    }

    pub fn write_marker_now(&self) {
        if let Some(start_ns) = self.start_ns {
            self.write_marker(None, start_ns, logger::monotonic_ns());
        }
    }

    pub fn write_marker(&self, clock: Option<&str>, start_ns: u64, end_ns: u64) {
        if self.start_ns.is_none() || self.forks != fork_count() {
            return;
        }
        let attributes = self.attributes.iter();
        let attributes = attributes.map(|(key, value)| (key.as_str(), value as &dyn Display));
        // A full or closed log is not the program's failure.
        let _ = logger::write_span(&EndedSpan {
            name: &self.name,
            depth: self.depth,
            round: self.round,
            start_ns,
            duration_ns: end_ns.saturating_sub(start_ns),
            clock,
            attributes: &attributes.collect::<Vec<_>>(),
        });
    }
}

/// The link to a span that no recorder knows of, inside `parent` or else the thread's innermost.
pub(crate) fn unrecorded_link(parent: Option<table::Link>, round: Option<u64>) -> table::Link {
    static NEXT: AtomicU64 = AtomicU64::new(FIRST_UNRECORDED);
    let around = parent.or_else(|| link(0)).unwrap_or_default();
    around.in_round(round).child(NEXT.fetch_add(1, Relaxed))
}

/// Puts the thread in a span, which it owns if it gives a name, and returns the token to leave by.
pub(crate) fn enter(link: table::Link, name: Option<Name>) -> u64 {
    let opened = name.map(|name| Opened::new(name, link));
    let entered = with_frames(|frames| {
        opened.as_ref().inspect(|span| span_began(span, link.token));
        frames.push(Frame {
            link,
            opened,
            is_inherited: false,
        });
        Some(link.token | OBSERVED)
    });
    entered.unwrap_or(link.token)
}

fn position(frames: &[Frame], token: u64) -> Option<usize> {
    (frames.iter()).rposition(|frame| match token {
        0 => !frame.is_inherited,
        _ => frame.link.token == token,
    })
}

/// The link to a span that the thread is in; for the token 0, to the innermost.
pub(crate) fn link(token: u64) -> Option<table::Link> {
    with_frames(|frames| Some(frames[position(frames, token)?].link))
}

/// Gives a span an attribute, and says whether the thread may.
pub(crate) fn set(token: u64, key: Name, value: Value) -> bool {
    let found = with_frames(|frames| {
        let own = frames.iter_mut().rev().filter(|it| it.link.token == token);
        let span = own.filter_map(|frame| frame.opened.as_mut()).next();
        Some(span.map(|span| span.set(key, value)).is_some())
    });
    found.unwrap_or(true)
}

/// Takes the thread out of a span, and says whether it may. While the thread is being torn down its
/// stack is gone, and `otherwise` is the answer.
pub(crate) fn leave(token: u64, otherwise: bool) -> bool {
    let found = with_frames(|frames| Some(position(frames, token).map(|at| frames.remove(at))));
    let Some(frame) = found else { return otherwise };
    if let Some(Frame {
        opened: Some(span),
        is_inherited: false,
        ..
    }) = &frame
    {
        span_ending(span, token);
    }
    frame.is_some()
}

/// How many frames the thread has.
pub(crate) fn height() -> usize {
    with_frames(|frames| Some(frames.len())).unwrap_or(0)
}

/// Moves the frames above `height` to `lifted`, and ends no span.
pub(crate) fn lift(height: usize, lifted: &mut Vec<Frame>) {
    with_frames(|frames| {
        lifted.extend(frames.drain(height.min(frames.len())..));
        Some(())
    });
}

/// Puts the thread back in frames that were lifted.
pub(crate) fn restore(lifted: &mut Vec<Frame>) {
    with_frames(|frames| {
        frames.append(lifted);
        Some(())
    });
}

impl Frame {
    /// The place of a thread that only visits the span.
    pub fn visit(link: table::Link) -> Self {
        Self {
            link,
            opened: None,
            is_inherited: false,
        }
    }
}
