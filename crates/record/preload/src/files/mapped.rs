//! Where recorded files are mapped, so that a page fault can be given its file.

use core::iter::successors;
use core::ops::Range;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

use wakeline_recorder::SharedPath;
use wakeline_unwind::heap::Lazy;

const ENTRIES: usize = u64::BITS as usize;

/// Zero bytes are an empty one.
struct Chunk {
    /// A bit for each entry that is in use.
    used: AtomicU64,
    /// The bounds of all that it has held, with the lower one inverted.
    bounds: [AtomicUsize; 2],
    /// The end is 0 while the rest is being written.
    ranges: [[AtomicUsize; 2]; ENTRIES],
    next: Lazy<Chunk>,
    /// Copies, which outlive the program's descriptors, as the mappings do.
    files: [SharedPath; ENTRIES],
}

// SAFETY: zero bytes are a valid chunk, which is all atomics.
static FIRST: Lazy<Chunk> = unsafe { Lazy::zeroed() };

/// The entries that overlap `range`, each with its own range.
fn overlapping(range: Range<usize>) -> impl Iterator<Item = (&'static Chunk, usize, Range<usize>)> {
    let overlaps = move |other: &Range<usize>| other.start < range.end && range.start < other.end;
    successors(FIRST.existing(), |chunk| chunk.next.existing())
        .filter(move |chunk| {
            overlaps(&(!chunk.bounds[0].load(Relaxed)..chunk.bounds[1].load(Relaxed)))
        })
        .flat_map(|chunk| {
            (chunk.ranges.iter().enumerate()).map(move |(index, [start, end])| {
                let end = end.load(Acquire);
                (chunk, index, start.load(Relaxed)..end)
            })
        })
        .filter(move |entry| overlaps(&entry.2))
}

/// To be called once `file` has been mapped at `range`.
#[inline(never)]
pub fn note_mapped(range: Range<usize>, file: &SharedPath) -> Option<()> {
    let claim = |chunk: &'static Chunk| {
        let take_first = |used: u64| used.checked_add(1).map(|next| used | next);
        let used = chunk.used.fetch_update(AcqRel, Relaxed, take_first).ok()?;
        Some((chunk, used.trailing_ones() as usize))
    };
    let mut chunk = FIRST.get()?;
    let (chunk, index) = loop {
        match claim(chunk) {
            Some(place) => break place,
            None => chunk = chunk.next.get()?,
        }
    };
    chunk.files[index].copy_from(file);
    chunk.bounds[0].fetch_max(!range.start, Relaxed);
    chunk.bounds[1].fetch_max(range.end, Relaxed);
    chunk.ranges[index][0].store(range.start, Relaxed);
    chunk.ranges[index][1].store(range.end, Release);
    Some(())
}

/// To be called before `range` is unmapped, as another thread may map something there at once.
#[inline(never)]
pub fn note_unmapped(range: Range<usize>) {
    for (chunk, index, mapped) in overlapping(range.clone()) {
        for kept in [mapped.start..range.start, range.end..mapped.end] {
            if !kept.is_empty() {
                note_mapped(kept, &chunk.files[index]);
            }
        }
        if (chunk.ranges[index][1].compare_exchange(mapped.end, 0, AcqRel, Relaxed)).is_ok() {
            chunk.used.fetch_and(!(1 << index), Release);
        }
    }
}

/// The file that is mapped at `address`.
pub fn mapped_at(address: usize) -> Option<&'static SharedPath> {
    let (chunk, index, _) = overlapping(address..address.checked_add(1)?).next()?;
    Some(&chunk.files[index])
}
