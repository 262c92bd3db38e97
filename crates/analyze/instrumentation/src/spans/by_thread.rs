//! Nesting spans that name no parent. A span's parent is the one of its thread and clock that is
//! one level up and covers it in time. Spans may come in the order of their ends or of their starts.

use rustc_hash::FxHashMap;
use wakeline_model::{NameId, ProcessId, Span};

use super::totals::{Children, Interval, SpanTotals};

/// At this many, the older half of the spans that wait for one parent are merged.
const MAX_WAITING: usize = 256;
/// From this many threads on, those that are between outermost spans are forgotten.
const MANY_THREADS: usize = 32_768;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Thread {
    process: ProcessId,
    pub tid: u32,
    clock: Option<NameId>,
}

impl Thread {
    pub fn of(span: &Span) -> Self {
        Self {
            process: span.process,
            tid: span.tid,
            clock: span.clock,
        }
    }
}

#[derive(Default)]
pub(super) struct ByThread {
    /// Each thread's levels, outermost first.
    threads: FxHashMap<Thread, Vec<Level>>,
    left_by_last_sweep: usize,
    /// Empty lists, kept for their allocations.
    spare: Vec<Vec<Piece>>,
}

struct Level {
    /// The latest span of this depth, whose children may yet come.
    interval: Interval,
    children: Children,
    /// Earlier ones, whose parent may yet come.
    waiting: Vec<Piece>,
}

/// One or more counted spans in a row.
struct Piece {
    start_ns: u64,
    end_ns: u64,
    is_merged: bool,
    spans: Children,
}

impl Piece {
    #[inline(always)]
    fn count(interval: &Interval, children: Children, totals: &mut SpanTotals) -> Self {
        Self {
            start_ns: interval.start_ns,
            end_ns: interval.end_ns(),
            is_merged: false,
            spans: totals.count(interval, children),
        }
    }

    /// A merged piece may begin with the children of a parent that was lost. The rest outweigh them.
    fn is_within(&self, parent: &Interval) -> bool {
        let anchor_ns = if self.is_merged {
            self.end_ns
        } else {
            self.start_ns
        };
        parent.start_ns <= anchor_ns && self.end_ns <= parent.end_ns()
    }

    fn join(mut self, other: Self) -> Self {
        self.start_ns = self.start_ns.min(other.start_ns);
        self.end_ns = self.end_ns.max(other.end_ns);
        self.is_merged = true;
        self.spans.absorb(other.spans);
        self
    }
}

impl Level {
    /// Takes a piece of this depth if it is this span's child.
    #[inline]
    fn adopt(&mut self, depth: u32, piece: Piece) -> Option<Piece> {
        if depth - 1 == self.interval.depth && piece.is_within(&self.interval) {
            self.children.absorb(piece.spans);
            return None;
        }
        Some(piece)
    }
}

impl ByThread {
    /// `children` are those that named it as their parent.
    #[inline]
    pub fn add(
        &mut self,
        thread: Thread,
        interval: Interval,
        children: Children,
        totals: &mut SpanTotals,
    ) {
        if self.threads.len() >= MANY_THREADS.max(2 * self.left_by_last_sweep) {
            self.sweep(totals, |levels| {
                levels.len() == 1 && levels[0].interval.depth == 0
            });
        }
        let levels = self.threads.entry(thread).or_default();
        let mut new = Level {
            interval,
            children,
            waiting: Vec::new(),
        };
        while let Some(deeper) = levels.pop_if(|level| level.interval.depth > interval.depth) {
            let emptied = close(deeper, levels.last_mut(), Some(&mut new), totals);
            self.spare
                .extend((emptied.capacity() > 0).then_some(emptied));
        }
        if let Some(sibling) = levels.pop_if(|level| level.interval.depth == interval.depth) {
            new.waiting = sibling.waiting;
            let piece = Piece::count(&sibling.interval, sibling.children, totals);
            match offer(levels.last_mut(), interval.depth, piece) {
                None => {}
                Some(piece) if interval.depth == 0 => totals.roots.absorb(piece.spans),
                Some(piece) => wait(&mut new.waiting, piece, &mut self.spare),
            }
        }
        levels.push(new);
    }

    /// Counts every span.
    pub fn finish(&mut self, totals: &mut SpanTotals) {
        self.sweep(totals, |_| true);
    }

    fn sweep(&mut self, totals: &mut SpanTotals, is_done: impl Fn(&[Level]) -> bool) {
        for (_, mut levels) in self.threads.extract_if(|_, levels| is_done(levels)) {
            while let Some(level) = levels.pop() {
                close(level, levels.last_mut(), None, totals);
            }
        }
        self.left_by_last_sweep = self.threads.len();
    }
}

/// Gives the piece back unless `parent` takes it.
#[inline]
fn offer(parent: Option<&mut Level>, depth: u32, piece: Piece) -> Option<Piece> {
    match parent {
        Some(parent) => parent.adopt(depth, piece),
        None => Some(piece),
    }
}

#[inline]
fn wait(waiting: &mut Vec<Piece>, piece: Piece, spare: &mut Vec<Vec<Piece>>) {
    if waiting.capacity() == 0 {
        *waiting = spare.pop().unwrap_or_default();
    } else if waiting.len() == MAX_WAITING {
        let merged = waiting.drain(..MAX_WAITING / 2).reduce(Piece::join);
        waiting.splice(..0, merged);
    }
    waiting.push(piece);
}

/// Hands a level's spans to the parent that came `before` or `after` them, and returns its list.
#[inline]
fn close(
    mut level: Level,
    before: Option<&mut Level>,
    mut after: Option<&mut Level>,
    totals: &mut SpanTotals,
) -> Vec<Piece> {
    let depth = level.interval.depth;
    let last = Piece::count(&level.interval, level.children, totals);
    for piece in level.waiting.drain(..).chain(offer(before, depth, last)) {
        if let Some(orphan) = offer(after.as_deref_mut(), depth, piece) {
            totals.roots.absorb(orphan.spans);
        }
    }
    level.waiting
}
